"""Ports that NAT sends on to another address, as Docker does with those that it publishes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from remedy.formats.firewall.regions import Box, outside
from remedy.formats.firewall.routes import Way
from remedy.formats.firewall.rules import Forward, Packet, Table
from remedy.formats.firewall.spans import addresses
from remedy.formats.firewall.walk import Traffic, walk

# What reaches a pod is for Kubernetes' own network policies to say.
_KUBERNETES = ("KUBE-", "CNI-")


def arrivals(packet: Packet, boxes: Sequence[Box], tables: Sequence[Table], ways: Sequence[Way]) -> Traffic:
    """The first packets of these connections: to the node itself, and before and after each translation."""
    found: list[tuple[Packet, Sequence[Box]]] = []
    for hit, sent_on, sure in _translations(packet, boxes, tables, ways):
        found += [(packet._replace(diverted=True), hit), (sent_on, hit)]
        for box in hit if sure else ():
            boxes = outside(boxes, *box)
    return [(packet, boxes), *found] if boxes else found


def _translations(
    packet: Packet, boxes: Sequence[Box], tables: Sequence[Table], ways: Sequence[Way]
) -> Iterator[tuple[Sequence[Box], Packet, bool]]:
    if packet.interface == "lo":
        return
    for table in tables:
        for hook in (hook for hook in table.hooks if hook.kind == "nat" and packet.local & table.peers):
            for path, hit, sure in walk(table.chains, hook, [(packet, boxes)]).translated:
                to = addresses([path[-1].target])
                way = next(way for way in ways if way.peers & to)
                if way.interface != "lo" and not any(rule.target.startswith(_KUBERNETES) for rule in path):
                    forward = Forward(packet.local, path[-1].to_port, way.interface)
                    yield hit, packet._replace(local=to, forward=forward), sure
