"""What nf_tables holds, from the kernel itself: it takes no process, and no tool has to be installed."""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Iterator

from msgspec import Struct

from remedy.formats.hardware.netlink import attributes_in, records

NETFILTER = 12
_SUBSYSTEM, _ERROR, _DUMP = 10 << 8, 2, 0x301
TABLE_DUMP, CHAIN_DUMP, SET_DUMP = (
    struct.pack("<IHHII4x", 20, _SUBSYSTEM | get, _DUMP, 1, 0) for get in (1, 4, 10)
)
NOT_BUILT_IN = (errno.EINVAL, errno.EOPNOTSUPP, errno.EPROTONOSUPPORT, errno.EAFNOSUPPORT)

_FAMILIES = {1: "inet", 2: "ip", 5: "netdev", 10: "ip6"}
_PREROUTING, _FORWARD, _EGRESS, _DORMANT = 0, 2, 1, 1

Attributes = dict[int, bytes]


class BaseChain(Struct, frozen=True):
    family: str
    table: str
    name: str
    devices: tuple[str, ...]
    counted: bool  # iptables gives a chain counters of its own, though not in every version; nft never does


def filtering_chains(chain_dump: bytes, table_dump: bytes, legacy: frozenset[str]) -> list[BaseChain]:
    """The hooked chains that may drop a packet to or from this machine, or one that its NAT sends on.

    `legacy` names the legacy tables. OSError where the kernel refused.
    """
    dormant = {
        (family, _text(table[1])) for family, table in _objects(table_dump) if _number(table, 2) & _DORMANT
    }
    found: dict[str, list[BaseChain]] = {"own": [], "nat": [], "forward": []}
    for family, chain in _objects(chain_dump):
        if 4 not in chain or (family, _text(chain[1])) in dormant:
            continue
        hook, accepts, rules = attributes_in(chain[4]), _number(chain, 5), _number(chain, 6)
        number, is_nat = _number(hook, 1), _text(chain.get(7, b"")) == "nat"
        if (
            (accepts and not rules)
            or (is_nat and number != _PREROUTING)
            or (family, number) == ("netdev", _EGRESS)
        ):
            continue
        devices = [name for _, name in records(hook.get(4, b""), "<HH")] or ([hook[3]] if 3 in hook else [])
        found["nat" if is_nat else "forward" if number == _FORWARD else "own"].append(
            BaseChain(family, _text(chain[1]), _text(chain[3]), tuple(map(_text, devices)), 8 in chain)
        )
    # Forward chains matter only behind NAT, and NAT only where something filters.
    filtering = found["own"] + (found["forward"] if found["nat"] or "nat" in legacy else [])
    return filtering + (found["nat"] if filtering or "filter" in legacy else [])


def tables_with_sets(set_dump: bytes) -> set[tuple[str, str]]:
    return {(family, _text(each[1])) for family, each in _objects(set_dump)}


def _objects(dump: bytes) -> Iterator[tuple[str, Attributes]]:
    for kind, body in records(dump, "<IH10x"):
        if kind == _ERROR and (number := -int.from_bytes(body[:4], "little", signed=True)):
            if number not in NOT_BUILT_IN:
                raise OSError(number, os.strerror(number))
        elif kind & 0xFF00 == _SUBSYSTEM and body[0] in _FAMILIES:
            yield _FAMILIES[body[0]], attributes_in(body[4:])


def _number(attributes: Attributes, kind: int) -> int:
    return int.from_bytes(attributes.get(kind, b""))


def _text(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="surrogateescape")
