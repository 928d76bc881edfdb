"""Ports that NAT sends on to another address, as Docker does with those that it publishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from remedy.formats.firewall.regions import Box, outside
from remedy.formats.firewall.routes import Way
from remedy.formats.firewall.rules import Forward, Packet, Rule, RuleTable
from remedy.formats.firewall.spans import Spans, addresses
from remedy.formats.firewall.walk import Traffic, walk

# What reaches a pod is for Kubernetes' own network policies to say.
_KUBERNETES = ("KUBE-", "CNI-")


def arrivals(
    packet: Packet, boxes: Sequence[Box], tables: Sequence[RuleTable], ways: Sequence[Way]
) -> Traffic:
    """The first packets of these connections: to the node itself, and before and after each translation."""
    found: list[tuple[Packet, Sequence[Box]]] = []
    for rule, hit, sure in _translations(packet, boxes, tables):
        if (way := _way_on(rule, ways)) is None:
            continue
        forward = Forward(packet.local, rule.to_port, way.interface)
        sent_on = replace(packet, local=addresses([rule.target]), forward=forward)
        found += [(replace(packet, diverted=True), hit), (sent_on, hit)]
        for box in hit if sure else ():
            boxes = outside(boxes, *box)
    return [(packet, boxes), *found] if boxes else found


def redirected_to(traffic: Traffic, tables: Sequence[RuleTable], ways: Sequence[Way]) -> Spans:
    """The node's own ports to which NAT leads some of this traffic."""
    return Spans.of(
        (rule.to_port, rule.to_port + 1)
        for packet, boxes in traffic
        if packet.stage == "first" and not packet.forward
        for rule, _, _ in _translations(packet, boxes, tables)
        if rule.to_port and _way_on(rule, ways) is None
    )


def _way_on(rule: Rule, ways: Sequence[Way]) -> Way | None:
    """None where the packet stays on the node."""
    to = addresses(filter(None, [rule.target]))
    return next((way for way in ways if way.peers & to and way.interface != "lo"), None)


def _translations(
    packet: Packet, boxes: Sequence[Box], tables: Sequence[RuleTable]
) -> Iterator[tuple[Rule, Sequence[Box], bool]]:
    for table in tables if packet.interface != "lo" else ():
        for hook in (hook for hook in table.hooks if hook.kind == "nat" and packet.local & table.peers):
            for path, hit, sure in walk(table.chains, hook, [(packet, boxes)]).translated:
                if not any(rule.target.startswith(_KUBERNETES) for rule in path):
                    yield path[-1], hit, sure
