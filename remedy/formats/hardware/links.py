"""Network interfaces, from an rtnetlink dump."""

from __future__ import annotations

import struct

from msgspec import Struct

from remedy.formats.hardware.netlink import attributes_in, records

_GET_LINK, _NEW_LINK = 18, 16
_MAC, _NAME, _MTU, _PARENT, _MASTER, _STATE, _INFO, _PARENT_ELSEWHERE = 1, 3, 4, 5, 10, 16, 18, 37
_INFO_KIND = 1
_UP, _RUNNING = 0x1, 0x40
_STATES = ("unknown", "notpresent", "down", "lowerlayerdown", "testing", "dormant", "up")

LINK_DUMP = struct.pack("<IHHII16x", 32, _GET_LINK, 0x301, 1, 0)


class Link(Struct, frozen=True):
    number: int
    name: str
    state: str
    up: bool
    running: bool
    mtu: int
    mac: str | None
    kind: str | None
    master: int | None  # the bond or bridge that it belongs to
    parent: int | None  # what a VLAN or the like sits on


def parse_links(dump: bytes) -> list[Link]:
    return [_link(body) for kind, body in records(dump, "<IH10x") if kind == _NEW_LINK and len(body) >= 16]


def _word(data: bytes) -> str:
    return data.rstrip(b"\0").decode(errors="surrogateescape")


def _link(body: bytes) -> Link:
    number, flags = struct.unpack_from("<4xiI", body)
    found = attributes_in(body[16:])
    mtu, master, parent, state = (
        int.from_bytes(found.get(key, b""), "little") for key in (_MTU, _MASTER, _PARENT, _STATE)
    )
    kind = _word(attributes_in(found.get(_INFO, b"")).get(_INFO_KIND, b"")) or None
    stacked = parent not in (0, number) and kind != "veth" and _PARENT_ELSEWHERE not in found
    return Link(
        number=number,
        name=_word(found[_NAME]),
        state=_STATES[state] if state < len(_STATES) else "unknown",
        up=bool(flags & _UP),
        running=bool(flags & _RUNNING),
        mtu=mtu,
        mac=found.get(_MAC, b"").hex(":") or None,
        kind=kind,
        master=master or None,
        parent=parent if stacked else None,
    )
