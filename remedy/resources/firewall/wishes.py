"""What one task wants of the firewall, and what that means for the openings that remedy made before."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from remedy.formats.firewall.bans import banned_ports, ports_with_a_ban
from remedy.formats.firewall.forwarding import arrivals
from remedy.formats.firewall.openings import Chain, Opening, Openings
from remedy.formats.firewall.regions import Box, Region, inside
from remedy.formats.firewall.routes import NO_PEER
from remedy.formats.firewall.rules import ALL, PUBLISHED, Hook, Packet, Rule, Stage
from remedy.formats.firewall.spans import ALL_PORTS, ANYONE, FAMILIES, NONE, Spans, port_words
from remedy.formats.firewall.walk import Traffic, Walk, walk
from remedy.node.errors import CannotTell, Contradiction
from remedy.node.view import View
from remedy.resources.firewall.survey import tables, ways

PLAIN_TAG = "remedy"

Chains = Mapping[str, Sequence[Rule]]


class Wish(NamedTuple):
    opens: bool
    owner: str
    protocol: str
    peers: Spans
    ports: Spans
    kind: str = ""  # ALL, or empty for ports that the task names

    @property
    def tag(self) -> str:
        return self.owner + self.kind

    @property
    def region(self) -> Region:
        return Region.of([(self.peers, self.ports)])

    def owns(self, opening: Opening) -> bool:
        return (opening.owner, opening.protocol) == (self.owner, self.protocol)

    def made(self, opening: Opening) -> bool:
        return self.owns(opening) and (ALL in opening.tag) == bool(self.kind)

    def giving_way(self, opening: Opening, bans: Region) -> Iterator[Opening]:
        """What is left of an opening for all ports, beside these bans."""
        if self.made(opening):
            yield opening._replace(region=opening.region - bans)
        elif self.owns(opening) and (whole := _end_to_end(opening.region)) & bans:
            # Earlier releases gave such an opening the tag of named ports.
            yield opening._replace(region=opening.region - whole)
            yield opening._replace(tag=self.tag, region=whole - bans)
        else:
            yield opening

    def takes_from(self, opening: Opening) -> Region:
        """A group's ports close to those who have left it. Sources are taken from every opening."""
        if self.opens:
            gone = ANYONE - self.peers if self.owner != PLAIN_TAG and self.owns(opening) else NONE
        else:
            applies = self.owns(opening) or (self.owner == PLAIN_TAG and self.protocol == opening.protocol)
            gone = self.peers if applies else NONE
        return Region.of([(gone, self.ports)])

    def denies(self, other: Wish) -> bool:
        """Taking everything back, and then opening to fewer, is no contradiction."""
        if self.opens or not other.opens or self.protocol != other.protocol or not self.ports & other.ports:
            return False
        if self.owner != PLAIN_TAG:
            return self.owner == other.owner
        return other.peers == ANYONE if self.peers == ANYONE else bool(self.peers & other.peers)


Bans = Mapping[Wish, Region]  # what each wish for all ports leaves shut


def _end_to_end(region: Region) -> Region:
    first, end = ALL_PORTS.edges
    return Region.of(box for box in region.boxes if first in box[1] and end - 1 in box[1])


def without(openings: Openings, bans: Bans) -> Openings:
    for wish, banned in bans.items():
        openings = Openings.of(part for opening in openings for part in wish.giving_way(opening, banned))
    return openings


class Goal:
    """A task's wishes on one node."""

    def __init__(self, node: View, wishes: Sequence[Wish], address: Spans = NONE) -> None:
        self.node = node
        self.wishes = wishes
        self.address = address  # the node's own in the group, which is the one that its peers call
        claims = self.node.seen.claims
        others = [(wish, task) for wish, task in claims.values() if isinstance(wish, Wish)]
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
        self.bans: dict[Wish, Region] = {}  # in the running firewall

    def uphold_other_tasks(self) -> None:
        """What this task takes away may be what made an earlier one needless."""
        self.to_open = list(dict.fromkeys([*self.to_open, *self._spared]))

    @property
    def may_take_away(self) -> bool:
        return any(not wish.opens or wish.owner != PLAIN_TAG or wish.kind for wish in self.wishes)

    def trimmed(self, openings: Openings) -> Openings:
        def left_of(opening: Opening) -> Region:
            region = opening.region
            for wish in self.wishes:
                region -= wish.takes_from(opening)
            for wish in self._spared:
                if region != opening.region and wish.owns(opening):
                    region |= opening.region & wish.region
            return region

        return without(openings.changed(left_of), self.bans)

    def bans_in(self, wish: Wish, chains: Chains, hook: Hook, traffic: Traffic) -> Region:
        """`chains` are without remedy's own rules."""
        with _following():
            found = banned_ports(chains, hook, traffic).boxes
        # The node's own addresses come in by loopback, where no ban meets them. They need no rule apart.
        outside = Spans.union(
            box[0] for packet, boxes in traffic if packet.interface != "lo" for box in boxes
        )
        seen = Spans.union(each for each in FAMILIES.values() if any(each & peers for peers, _ in found))
        return Region.of([*found, (seen & wish.peers - outside, Spans.union(ports for _, ports in found))])

    def bans_to_come(self, drops: Sequence[Rule]) -> Bans:
        """Of the drops in a file that cannot be walked."""
        return {
            wish: self._not_running(wish, Region.of([(wish.peers, ports_with_a_ban(drops, wish.protocol))]))
            for wish in self.to_open
            if wish.kind
        }

    def _not_running(self, wish: Wish, saved: Region) -> Region:
        """The running firewall tells better than a file whom a ban is for, since it has the sets."""
        if not saved:
            return saved
        chains = (rules for table in tables(self.node).values() for rules in table.chains.values())
        running = ports_with_a_ban((rule for rules in chains for rule in rules), wish.protocol)
        return saved - Region.of([(ANYONE, running)])

    def share_of(self, openings: Openings) -> Openings:
        """The part of a chain's openings that this task asks for."""
        return Openings.of(
            opening._replace(at=0, region=opening.region & wish.region)
            for wish in self.to_open
            for opening in openings
            if wish.made(opening) or (wish.kind and wish.owns(opening) and _end_to_end(opening.region))
        )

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
                for first, each in firsts:
                    yield from ((first._replace(stage=stage), each) for stage in _stages(first, replies))

    def saved(
        self, name: str, chain: Chain, chains: Mapping[str, Sequence[Rule]], live: Openings
    ) -> Openings:
        """What a chain in a file must hold, so that `live` wins there too."""
        forwards = any(PUBLISHED in opening.tag for opening in (*live, *chain.openings))
        hook = Hook(name, "forward" if forwards else "prerouting")
        theirs = {**chains, name: chain.others}
        bans = {}
        for wish in (wish for wish in self.to_open if wish.kind):
            banned = self.bans_in(wish, theirs, hook, self.traffic(wish.protocol, wish.region.boxes))
            bans[wish] = self._not_running(wish, banned)
        openings = without(self.trimmed(chain.openings), bans)
        for opening in without(live, bans):
            traffic = self.traffic(opening.protocol, opening.region.boxes)
            found = walked({**chains, name: chain.holding(openings)}, hook, traffic)
            openings = openings.adding(opening._replace(at=chain.place_in(name, found)), chain.openings)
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


def walked(chains: Chains, hook: Hook, traffic: Traffic) -> Walk:
    with _following():
        return walk(chains, hook, traffic)
