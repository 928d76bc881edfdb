"""A task's wishes on one node: the traffic that they stand for, and what the saved files must hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

from msgspec.structs import replace

from remedy.common.errors import CannotTell, Contradiction
from remedy.formats.firewall.bans import (
    banned_ports,
    bans_addresses,
    ports_with_a_ban,
)
from remedy.formats.firewall.forwarding import arrivals, redirected_to
from remedy.formats.firewall.openings import Chain, Opening, Openings
from remedy.formats.firewall.regions import Box, Region, inside
from remedy.formats.firewall.routes import NO_PEER
from remedy.formats.firewall.rules import ALL, ANY, PUBLISHED, Hook, Packet, Rule, Stage
from remedy.formats.firewall.spans import ALL_PORTS, FAMILIES, NONE, Spans, port_words
from remedy.formats.firewall.walk import Counts, Traffic, Walk, walk
from remedy.node.view import View
from remedy.resources.fixes.firewall.stopped import foreseen
from remedy.resources.fixes.firewall.survey import tables, ways
from remedy.resources.fixes.firewall.wishes import PLAIN_TAG, Bans, PortWish, without

Chains = Mapping[str, Sequence[Rule]]


class Goal:
    def __init__(self, node: View, wishes: Sequence[PortWish], address: Spans = NONE) -> None:
        self.node = node
        self.address = address  # the node's own in the group, which is the one that its peers call
        self.wishes = [self._with_redirections(wish) for wish in wishes]
        claims = self.node.claims
        others = [(wish, task) for wish, task in claims.values() if isinstance(wish, PortWish)]
        for wish in self.wishes:
            for other, task in others:
                if wish.denies(other) or other.denies(wish):
                    common = ",".join(port_words(wish.ports & other.ports))
                    raise Contradiction(
                        f"{task} and {self.node.task} want different things of {wish.protocol} port {common}"
                    )
            self.node.claim(f"firewall wish {hash(wish)}", wish)
        self._spared = [wish for wish, _ in others if wish.opens]
        self.to_open = [wish for wish in self.wishes if wish.opens]
        self.bans: dict[PortWish, Region] = {}  # in the running firewall
        self.overridden: dict[
            PortWish, Region
        ] = {}  # those of them that a rule for all ports stands ahead of

    def _with_redirections(self, wish: PortWish) -> PortWish:
        """The firewall sees the port that NAT leads to, and not the one that the peer called."""
        if wish.ports == ALL_PORTS or not (found := list(tables(self.node).values())):
            return wish
        traffic = self.traffic(wish.protocol, wish.region.boxes)
        return replace(wish, ports=wish.ports | redirected_to(traffic, found, ways(self.node)))

    def uphold_other_tasks(self) -> None:
        """What this task takes away may be what made an earlier one needless."""
        self.to_open = list(dict.fromkeys([*self.to_open, *self._spared]))

    @property
    def may_take_away(self) -> bool:
        return any(not wish.opens or wish.owner != PLAIN_TAG or wish.kind == ALL for wish in self.wishes)

    def opening(self, kind: str) -> list[PortWish]:
        return [wish for wish in self.to_open if wish.kind == kind]

    def joined(self, saved: Openings, live: Openings) -> Openings:
        """For a file that cannot be walked. An opening for anyone must be no wider there than it runs."""
        for wish in self.opening(ANY):
            if any(map(wish.share, live)):
                saved = wish.taken_out_of(saved)
        return Openings.of([*saved, *live])

    def trimmed(self, openings: Openings) -> Openings:
        def left_of(opening: Opening) -> Region:
            region = opening.region
            for wish in self.wishes:
                region -= wish.takes_from(opening)
            for wish in self._spared:
                if region != opening.region and wish.owns(opening):
                    region |= opening.region & wish.region
            return region

        return without(openings.changed(left_of), self.overridden)

    def bans_in(self, wish: PortWish, chains: Chains, hook: Hook, traffic: Traffic) -> Region:
        with _following():
            found = banned_ports(chains, hook, traffic).boxes
        # The node's own addresses come in by loopback, where no ban meets them. They need no rule apart.
        outside = Spans.union(
            box[0] for packet, boxes in traffic if packet.interface != "lo" for box in boxes
        )
        seen = Spans.union(each for each in FAMILIES.values() if any(each & peers for peers, _ in found))
        return Region.of([*found, (seen & wish.peers - outside, Spans.union(ports for _, ports in found))])

    def bans_among(self, drops: Sequence[Rule]) -> Bans:
        """Of the drops in a file that cannot be walked."""
        return {
            wish: self._confirmed(wish, Region.of([(wish.peers, ports_with_a_ban(drops, wish.protocol))]))
            for wish in self.opening(ALL)
        }

    def _confirmed(self, wish: PortWish, saved: Region) -> Region:
        """The running firewall tells better than a file whom a ban is for, since it has the sets."""
        if not saved:
            return saved
        running = Region.of(
            (table.peers, ports_with_a_ban(rules, wish.protocol))
            for table in tables(self.node).values()
            for rules in table.chains.values()
        )
        return saved - (running - self.bans.get(wish, Region()))

    def share_of(self, openings: Openings) -> Openings:
        """The part of a chain's openings that this task asks for."""
        parts = (
            replace(opening, at=0, region=wish.share(opening))
            for wish in self.to_open
            for opening in openings
        )
        return Openings.of(part for part in parts if part.region)

    def traffic(self, protocol: str, boxes: Sequence[Box], *, replies: bool = False) -> Traffic:
        key = "firewall traffic", protocol, tuple(boxes), replies, self.address
        return self.node.derive(key, lambda: list(self._traffic(protocol, boxes, replies)))

    def _traffic(
        self, protocol: str, boxes: Sequence[Box], replies: bool
    ) -> Iterator[tuple[Packet, Sequence[Box]]]:
        for way in ways(self.node):
            if arriving := _arriving(tuple(boxes), way.peers, way.interface is not None):
                packet = Packet(protocol, way.interface, way.local & self.address or way.local)
                with _following():
                    firsts = arrivals(packet, arriving, list(tables(self.node).values()), ways(self.node))
                later = [sent_on for first in firsts for sent_on in foreseen(self.node, *first)]
                for first, each in (*firsts, *later):
                    yield from ((replace(first, stage=stage), each) for stage in _stages(first, replies))

    def saved(
        self, name: str, chain: Chain, chains: Mapping[str, Sequence[Rule]], live: Openings
    ) -> Openings:
        """What a chain in a file must hold, so that `live` wins there too."""
        forwards = any(PUBLISHED in opening.tag for opening in (*live, *chain.openings))
        hook = Hook(name, "forward" if forwards else "prerouting")
        openings = self.trimmed(chain.openings)
        bans = {}
        for wish in self.opening(ALL):
            traffic = self.traffic(wish.protocol, wish.region.boxes)
            meant, in_force = (
                self.bans_in(wish, {**chains, name: chain.holding(each)}, hook, traffic)
                for each in (Openings(), wish.alone_in(openings))
            )
            bans[wish] = self._confirmed(wish, meant)
            openings = without(openings, {wish: bans[wish] - in_force})

        def overridden(wish: PortWish) -> Region:
            traffic = self.traffic(wish.protocol, wish.region.boxes)
            before, after = (
                walked({**chains, name: chain.holding(each)}, hook, traffic, bans_addresses).blocked
                for each in (wish.taken_out_of(openings), openings)
            )
            return before - after

        for wish in self.opening(ANY):
            if any(map(wish.share, live)) and overridden(wish):
                openings = wish.taken_out_of(openings)
        for opening in without(live, bans):
            traffic = self.traffic(opening.protocol, opening.region.boxes)
            counts = next((wish.counts for wish in self.to_open if wish.share(opening)), None)
            found = walked({**chains, name: chain.holding(openings)}, hook, traffic, counts)
            openings = openings.adding(replace(opening, at=chain.index_in(name, found)), chain.openings)
        for wish in self.opening(ANY):
            if banned_addresses := overridden(wish):
                openings = wish.taken_out_of(openings, banned_addresses)
        return openings


def _stages(packet: Packet, replies: bool) -> Sequence[Stage]:
    """The answers to what is sent on pass the same chains as the calls."""
    if packet.forward:
        return () if replies else ("first", "later", "reply")
    return ("reply",) if replies else ("first", "later")


@lru_cache(256)  # tasks, and nodes on one network, ask the same again and again
def _arriving(boxes: tuple[Box, ...], way: Spans, routed: bool) -> list[Box]:
    # Of "anyone", those whom the node cannot answer do not count.
    if not routed and any(peers.covers(way) for peers, _ in boxes):
        return []
    return inside(_possible(boxes), way, None)


@lru_cache(32)
def _possible(boxes: tuple[Box, ...]) -> list[Box]:
    return [(peers - NO_PEER or peers, ports) for peers, ports in boxes]


@contextmanager
def _following() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise CannotTell(f"cannot follow the firewall's rules: {error}") from None


def walked(chains: Chains, hook: Hook, traffic: Traffic, counts: Counts | None = None) -> Walk:
    with _following():
        return walk(chains, hook, traffic, counts)
