"""By which interface, and to which address, a peer's packets reach a node. Read from /proc/net."""

from __future__ import annotations

import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from remedy.formats.firewall.spans import ANYONE, FAMILIES, NONE, Spans, addresses

LOOPBACK = addresses(["127.0.0.0/8", "::1"])
LINK_LOCAL = addresses(["fe80::/10"])
# No packet from another machine has such a source.
NO_PEER = LOOPBACK | addresses(["0.0.0.0/8", "224.0.0.0/3", "::/8", "ff00::/8"])
_UP, _GATEWAY, _REJECT, _LOCAL = 0x1, 0x2, 0x200, 0x80000000


class Way(Struct, frozen=True):
    interface: str | None  # None: the node has no route back
    local: Spans
    peers: Spans


class _Route(Struct, frozen=True):
    length: int
    metric: int
    interface: str
    direct: bool
    peers: Spans


def ways_in(own_addresses: Iterable[str], route: str, ipv6_route: str) -> list[Way]:
    """Each peer is taken to come in where the node's answer to it goes out. Every address is in one way."""
    own = addresses(own_addresses) - LOOPBACK
    routes = sorted(_routes(route, ipv6_route), key=lambda each: (-each.length, each.metric))
    held: dict[str, Spans] = defaultdict(Spans)
    for each in routes:
        if each.direct:
            held[each.interface] |= own & each.peers

    found = defaultdict(list)
    left = ANYONE - own - LOOPBACK
    for each in routes:
        if peers := left & each.peers:
            left -= peers
            local = (own & each.peers if each.direct else NONE) or held[each.interface] - LINK_LOCAL
            found[each.interface, local].append(peers)
    ways = [Way(interface, local, Spans.union(peers)) for (interface, local), peers in found.items()]
    ways += [Way("lo", own, own), Way("lo", LOOPBACK, LOOPBACK), Way(None, NONE, left)]
    return [
        Way(way.interface, way.local & family or own & family or family, way.peers & family)
        for way in ways
        for family in FAMILIES.values()
        if way.peers & family
    ]


def _routes(route: str, ipv6_route: str) -> Iterator[_Route]:
    for line in route.splitlines()[1:]:
        interface, destination, _, flags, _, _, metric, mask, *_ = line.split()
        base = bytes.fromhex(destination)[::-1]  # x86 and Arm are little-endian
        length = int(mask, 16).bit_count()
        if int(flags, 16) & (_UP | _REJECT) == _UP and interface != "*":
            peers = addresses([f"{socket.inet_ntoa(base)}/{length}"])
            yield _Route(length, int(metric), interface, not int(flags, 16) & _GATEWAY, peers)
    for line in ipv6_route.splitlines():
        destination, bits, _, _, _, metric, _, _, flags, *name = line.split()
        if int(flags, 16) & (_UP | _REJECT | _LOCAL) == _UP and name not in ([], ["lo"]):
            peers = addresses([f"{_ipv6(destination)}/{int(bits, 16)}"])
            yield _Route(int(bits, 16), int(metric, 16), name[0], not int(flags, 16) & _GATEWAY, peers)


def _ipv6(digits: str) -> str:
    return socket.inet_ntop(socket.AF_INET6, bytes.fromhex(digits))
