"""Bans: the drops that single out ports or addresses, as against the catch-all that drops the rest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from remedy.formats.firewall.regions import Region
from remedy.formats.firewall.rules import Hook, Rule
from remedy.formats.firewall.spans import ALL_PORTS, FAMILIES, Spans
from remedy.formats.firewall.walk import Drop, Traffic, walk

MOST_PORTS = 1024
MOST_LEFT_OUT = 64
_BLACKLISTS = ("IN_drop", "IN_block")  # firewalld's zones


def is_few(peers: Spans) -> bool:
    """As against everyone, or everyone but some."""
    return all((peers & family).size * 2 <= family.size for family in FAMILIES.values())


def bans_addresses(drop: Drop) -> bool:
    """A drop of the node's own network is a catch-all, and so is the end of a chain for some sources."""
    for rule in reversed(drop.path):
        sources = rule.original_sources or rule.sources
        if sources and is_few(sources) and not sources & drop.packet.local:
            inside = drop.chains.get(rule.target, ())
            only_drops = all(each.action in (None, "drop") or each.target == "LOG" for each in inside)
            if only_drops or rule.target.endswith(_BLACKLISTS):
                return True
    return False


def is_no_ban_of_addresses(drop: Drop) -> bool:
    return not bans_addresses(drop)


def _names_few_ports(path: Sequence[Rule]) -> bool:
    ports = ALL_PORTS
    for named in (each for rule in path for each in (rule.ports, rule.original_ports) if each is not None):
        ports &= named
    return ports.size <= MOST_PORTS


def banned_ports(chains: Mapping[str, Sequence[Rule]], hook: Hook, traffic: Traffic) -> Region:
    """What of traffic to all ports a ban drops, or would drop if no catch-all stood ahead of it."""
    # A ban that NAT leads past is still meant.
    meant = [(replace(packet, diverted=False), boxes) for packet, boxes in traffic]
    found = walk(chains, hook, meant, counts=lambda drop: _names_few_ports(drop.path))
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
        if rule.action == "drop"
        and rule.protocol in (None, protocol)
        and rule.ports
        and _names_few_ports([rule])
    )
