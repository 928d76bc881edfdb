"""Interfaces, less those of containers; the hosts file; and the node's own names and addresses."""

from __future__ import annotations

import re
from functools import lru_cache

from remedy.common.escapes import printable
from remedy.comparison.guard import Readings, words_in
from remedy.comparison.readers.base import KEPT, Values, reader
from remedy.comparison.state import OF
from remedy.facts.address import Addresses
from remedy.facts.network import Links, interfaces
from remedy.facts.parts import get_or
from remedy.formats.config.hosts_file import addresses_by_name, is_own_name
from remedy.node.reads import Contents, Identity, bytes_of
from remedy.node.view import View

_OF_A_WORKLOAD = re.compile(r"veth|cali|lxc|br-[0-9a-f]{12}|(?:tap|vnet|cni|podman)\d|kube-ipvs")
_NAMED_BY_MAC = re.compile(r"(?<=^enx)[0-9a-f]{12}")
_HARDWARE = (None, "ipoib", "bond", "team", "vlan")
_SYSCTLS = ("rp_filter", "arp_ignore", "arp_announce", "arp_filter", "accept_local")
_SETTINGS = Readings(
    (
        *(
            f"/sys/class/net/*/{name}"
            for name in ("speed", "mode", "bonding/mode", "bonding/xmit_hash_policy")
        ),
        *(f"/proc/sys/net/ipv4/conf/*/{name}" for name in _SYSCTLS),
    )
)
_SETTING = re.compile(r"/(?:sys/class/net|proc/sys/net/ipv4/conf)/([^/]+)/(.*)")


@reader("interfaces")
def _interfaces(node: View) -> Values:
    node.announce([_SETTINGS])
    facts = interfaces(node)
    networks: dict[str, set[str]] = {}
    names = {link.number: name for name, link in node.get(Links()).items()}
    for held in node.get(Addresses()):
        if held.is_global and held.interface_index in names:
            family = "IPv6" if ":" in held.address else "IPv4"
            networks.setdefault(names[held.interface_index], set()).add(f"{family} /{held.prefix}")
    properties: dict[str, dict[str, object]] = {}
    for name, each in facts["interfaces"].items():
        if not _OF_A_WORKLOAD.match(name) and (each["kind"] in _HARDWARE or name in networks):
            # A bridge runs, and has a speed, only while a container does.
            is_running = each["running"] or each["kind"] == "bridge"
            properties[name] = {
                "state": "down" if not each["up"] else "up" if is_running else "no carrier",
                "addresses": ", ".join(sorted(networks.get(name, ()))) or "none",
                **{fact: each[fact] or "none" for fact in ("mtu", "master", "driver", "firmware")},
            }
    for path, word in words_in(node.get(_SETTINGS)).items():
        if (match := _SETTING.match(path)) and match[1] in properties:
            link = facts["interfaces"][match[1]]
            if match[2] != "speed" or (link["running"] and link["kind"] != "bridge"):
                properties[match[1]][match[2].replace("/", " ")] = word
    found = {"default route": _general(facts["default_interface"] or "none")}
    for name, own in properties.items():
        found[_general(name)] = "present"
        found |= {f"{_general(name)}{OF}{key}": printable(str(value)) for key, value in own.items()}
    return found


def _general(interface: str) -> str:
    return printable(_NAMED_BY_MAC.sub("<id>", interface))


@lru_cache(KEPT)
def _parsed_hosts(text: str) -> Values:
    """By name, for the order of lines about different names means nothing."""
    found: dict[str, str] = {}
    for name, addresses in addresses_by_name(bytes_of(text)).items():
        own = [each for each in addresses if each.startswith("127.") or each == "::1"]
        found |= {f"{printable(name)} at {each}": "listed" for each in own}
        if others := [each for each in dict.fromkeys(addresses) if each not in own]:
            found[printable(name)] = ", ".join(others)
    return found


def own_words(node: View) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its names and its addresses."""
    agent = get_or(node, Identity(), None)
    full = (node.name, agent.hostname if agent else "")
    names = {form for name in filter(is_own_name, full) for form in (name, name.partition(".")[0])}
    addresses = {held.address for held in get_or(node, Addresses(), []) if held.is_global}
    return tuple(sorted(names | {name.lower() for name in names})), tuple(sorted(addresses))


READERS = (_interfaces, reader("hosts")(lambda node: _parsed_hosts(node.get(Contents("/etc/hosts")) or "")))
