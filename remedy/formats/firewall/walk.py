"""Walks packets through a table as the kernel would, for many peers and ports at once.

A match that cannot be judged (a rate, a time of day) is followed both ways: what may be dropped is blocked.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct, field

from remedy.formats.firewall.regions import Box, Region, inside, joined, outside
from remedy.formats.firewall.rules import DOCKER_USER, Hook, Packet, Rule, among, narrowed
from remedy.formats.firewall.spans import Spans

CLIENT_PORTS = Spans((32768, 61000))  # Linux's default range
MAX_DEPTH = 100

Path = tuple[Rule, ...]  # a rule, after the jumps that led to it
Traffic = Sequence[tuple[Packet, Sequence[Box]]]


class Drop(Struct, frozen=True):
    """A packet that meets a rule which drops it. A policy has no path."""

    path: Path
    packet: Packet
    chains: Mapping[str, Sequence[Rule]]


Counts = Callable[[Drop], bool]


class Walk(Struct):
    chains: Mapping[str, Sequence[Rule]]
    counts: Counts | None = None  # with it, packets pass the drops that do not count
    passed: list[Box] = field(default_factory=list)  # what met one of those
    passed_by: str = ""  # the first of them
    dropped: list[Box] = field(default_factory=list)
    cause: str = ""  # the first rule or policy that dropped something
    # For each chain, the first rule past which an accept might come too late.
    obstacles: dict[str, int] = field(default_factory=dict)
    entered: dict[str, list[Box]] = field(default_factory=dict)
    marks: int = 0
    untracked: bool = False
    guessed: bool = False
    translated: list[tuple[Path, Sequence[Box], bool]] = field(default_factory=list)  # and whether surely

    @property
    def blocked(self) -> Region:
        return Region.of(self.dropped)

    def drop(self, boxes: Sequence[Box], cause: str) -> None:
        self.dropped += boxes
        self.cause = self.cause or cause

    def through(self, chain: str, packet: Packet, boxes: Sequence[Box], path: Path = ()) -> Sequence[Box]:
        """What comes back from a chain with no verdict: the same object, if that is everything."""
        if len(path) > MAX_DEPTH:
            raise ValueError(f"chains are nested more than {MAX_DEPTH} deep at {chain}")
        self.entered.setdefault(chain, []).extend(boxes)
        returned: list[Box] = []
        reply = packet.stage == "reply"
        for index, rule in enumerate(self.chains.get(chain, ())):
            if rule.action is None or rule.protocol not in (None, packet.protocol):
                continue
            peers, ports = (rule.destinations, rule.source_ports) if reply else (rule.sources, rule.ports)
            if packet.forward and packet.forward.port and ports is not None:
                if packet.forward.port not in ports:
                    continue
                ports = None  # the boxes have the port that the peer called
            if rule.original_sources is not None:
                peers = narrowed(peers, rule.original_sources)
            if rule.original_ports is not None:
                ports = narrowed(ports, rule.original_ports)
            hit = inside(boxes, peers, ports)
            if not hit or (sure := _matches(rule, packet)) is False:
                continue
            self.guessed |= not sure
            if rule.action in ("mark", "untrack"):
                self.marks |= rule.marks
                self.untracked |= rule.action == "untrack"
                continue
            if (
                rule.action == "drop"
                and self.counts
                and not self.counts(Drop((*path, rule), packet, self.chains))
            ):
                self.passed_by = self.passed_by or rule.text
                self.passed += hit
                continue
            known_drops = len(self.dropped)
            back: Sequence[Box] = ()
            if rule.action == "drop":
                self.drop(hit, rule.text)
            elif rule.action == "dnat":
                self.translated.append(
                    ((*path, rule), hit, all(_matches(each, packet) for each in (*path, rule)))
                )
            elif rule.action == "return":
                returned += hit
            elif rule.action == "goto":
                returned += self.through(rule.target, packet, hit, (*path, rule))
            elif rule.action == "jump":
                back = self.through(rule.target, packet, hit, (*path, rule))
            if len(self.dropped) > known_drops or rule.action in ("return", "goto"):
                self.obstacles[chain] = min(index, self.obstacles.get(chain, index))
            if sure and back is not hit:
                rest = outside(boxes, peers, ports)
                if not (boxes := joined([*rest, *back]) if back else rest):
                    break
        return joined([*boxes, *returned]) if returned else boxes


def walk(
    chains: Mapping[str, Sequence[Rule]],
    hook: Hook,
    traffic: Traffic,
    counts: Counts | None = None,
) -> Walk:
    result = Walk(chains, counts)
    for packet, boxes in traffic:
        if not hook.sees(packet):
            continue
        if packet.forward and packet.forward.foreseen:  # Docker has yet to add its own rules for it
            result.through(DOCKER_USER, packet, boxes)
        elif boxes and (undecided := result.through(hook.chain, packet, boxes)) and hook.drops:
            if counts and not counts(Drop((), packet, chains)):
                result.passed += undecided
            else:
                result.drop(undecided, f"the policy of chain {hook.chain}")
    return result


def _matches(rule: Rule, packet: Packet) -> bool | None:
    """Judges all of a rule but the peer's address and the local port."""
    if rule.translated and not packet.forward:
        return False
    reply = packet.stage == "reply"
    local, client_ports = (rule.sources, rule.ports) if reply else (rule.destinations, rule.source_ports)
    results = [test(packet) for test in rule.tests]
    for wanted, possible in (
        (local, packet.local),
        (rule.family, packet.local),
        (client_ports, CLIENT_PORTS),
    ):
        if wanted is not None:
            results.append(among(possible, wanted))
    return False if False in results else None if None in results else True
