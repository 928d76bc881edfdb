"""Packet and connection marks, as the bits that a rule on the way may have set.

The two kinds are one here, so a rule that copies one to the other, or only clears bits, sets none.
"""

from __future__ import annotations

from typing import Any

from remedy.formats.firewall.rules import Packet, Test

ANY_BITS = 2**32 - 1


def has_mark(value: int, mask: int) -> Test:
    def test(packet: Packet) -> bool | None:
        possible = packet.marks & mask
        return False if value & ~possible else None if possible else True

    return test


def set_by_iptables(option: str, values: list[str]) -> int:
    """Of one option of the targets MARK and CONNMARK."""
    if option in ("--set-xmark", "--set-mark", "--or-mark", "--xor-mark"):
        return int(values[0].partition("/")[0], 0)
    return ANY_BITS if "shift" in option else 0


def set_by_nftables(value: Any) -> int:
    """Of the expression in `meta mark set`."""
    match value:
        case int():
            return value
        case {"meta": {"key": "mark"}} | {"ct": {"key": "mark"}}:
            return 0
        case {"&": [left, right]}:
            return set_by_nftables(left) & set_by_nftables(right)
        case {"|": [left, right]} | {"^": [left, right]}:
            return set_by_nftables(left) | set_by_nftables(right)
    return ANY_BITS
