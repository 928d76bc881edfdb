"""Bans: the drops that single out ports, as against the catch-all that drops whatever is left."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from remedy.formats.firewall.regions import Region
from remedy.formats.firewall.rules import Hook, Rule
from remedy.formats.firewall.spans import ALL_PORTS, Spans
from remedy.formats.firewall.walk import Traffic, walk

MOST_PORTS = 1024
MOST_LEFT_OUT = 64


def bans_ports(path: Sequence[Rule]) -> bool:
    """Of a rule that drops, after the jumps that led to it."""
    ports = ALL_PORTS
    for named in (each for rule in path for each in (rule.ports, rule.original_ports) if each is not None):
        ports &= named
    return ports.size <= MOST_PORTS


def banned_ports(chains: Mapping[str, Sequence[Rule]], hook: Hook, traffic: Traffic) -> Region:
    """What of traffic to all ports a ban drops, or would drop if no catch-all stood ahead of it."""
    # A ban that NAT leads past is still meant.
    meant = [(packet._replace(diverted=False), boxes) for packet, boxes in traffic]
    found = walk(chains, hook, meant, counts=bans_ports)
    if hook.kind == "forward":
        return found.blocked
    # `! --dport 2375 -j ACCEPT` bans that port too, by leaving nothing else for the catch-all.
    left_out = (box for box in Region.of(found.passed).boxes if box[1].size <= MOST_LEFT_OUT)
    return Region.of([*found.dropped, *left_out])


def ports_with_a_ban(rules: Iterable[Rule], protocol: str) -> Spans:
    """Whoever it is for."""
    return Spans.union(
        rule.ports
        for rule in rules
        if rule.action == "drop" and rule.protocol in (None, protocol) and rule.ports and bans_ports([rule])
    )
