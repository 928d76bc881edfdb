"""The addresses and routes in a container's own network namespace that Docker did not put there."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from ipaddress import ip_address, ip_interface
from typing import Any

from msgspec import Struct

from remedy.formats.hardware.netlink import attributes_in, parse_addresses, records

_GET_ROUTE, _NEW_ROUTE, _REQUEST_DUMP = 26, 24, 0x301
_RTA_DESTINATION, _RTA_GATEWAY = 1, 5
_AUTOMATIC = (1, 2, 9)  # by a redirect, by the kernel, by a router's advertisement
_MAIN, _LOCAL, _CACHED = 254, 255, 0x200

ROUTE_DUMP = struct.pack("<IHHII12x", 28, _GET_ROUTE, _REQUEST_DUMP, 1, 0)


class _Route(Struct, frozen=True):
    destination: str
    gateway: str
    table: int

    def __str__(self) -> str:
        via, table = f" via {self.gateway}" * bool(self.gateway), f" table {self.table}"
        return f"the route {self.destination}{via}{table * (self.table != _MAIN)}"


def added_by_hand(networks: Mapping[str, Any], address_dump: bytes, route_dump: bytes) -> list[str]:
    """`networks` are the container's, from `inspect`."""
    own, gateways = {"127.0.0.1", "::1"}, set()
    for each in networks.values():
        own |= {each.get("IPAddress"), each.get("GlobalIPv6Address")}
        own |= set((each.get("IPAMConfig") or {}).get("LinkLocalIPs") or ())
        gateways |= {each.get("Gateway"), each.get("IPv6Gateway")} - {"", None}
    routes = list(_routes(route_dump))
    unlisted = []
    if not gateways and networks.keys() - {"none"}:
        # An overlay network's way out is a bridge that `inspect` does not list.
        gateways = {route.gateway for route in routes if route.destination == "default"}
        unlisted = [ip_address(each) for each in gateways if each]
    found = [
        f"the address {each.address}/{each.prefix}"
        for each in parse_addresses(address_dump)
        if each.address not in own
        and not each.address.startswith("fe80:")
        and not any(way in ip_interface((each.address, each.prefix)).network for way in unlisted)
    ]
    dockers = {_Route("default", gateway, _MAIN) for gateway in gateways}
    return found + [str(route) for route in routes if route not in dockers]


def _routes(dump: bytes) -> Iterator[_Route]:
    for kind, body in records(dump, "<IH10x"):
        if kind != _NEW_ROUTE or body[0] not in (2, 10):
            continue
        prefix, table, origin, flags = struct.unpack_from("<xBxxBBxxI", body)
        if origin in _AUTOMATIC or table in (0, _LOCAL) or flags & _CACHED:
            continue
        attributes = attributes_in(body[12:])
        to, via = (attributes.get(key) for key in (_RTA_DESTINATION, _RTA_GATEWAY))
        yield _Route(
            f"{ip_address(to)}/{prefix}" if to else "default", str(ip_address(via or 0)) * bool(via), table
        )
