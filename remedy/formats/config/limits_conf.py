"""limits.conf: lines of domain, type, item and value."""

from __future__ import annotations

import math
import re

from msgspec import Struct

from remedy.formats.config.lines import Lines

PRIORITIES = ("nice", "priority")

# To PAM a CR is a space, and what follows the fourth word is nothing.
_LIMIT = re.compile(r"(\s*([^\s#]+)\s+([^\s#]+)\s+([^\s#]+)\s+)([^\s#]+)(.*)", re.ASCII)


class LimitLine(Struct, frozen=True):
    line: int  # from 0
    lead: str  # all that stands before the value
    type: str
    value: str
    tail: str


def amount(item: str, value: str) -> float | None:
    """None where the value is no quantity."""
    if value.lower() in ("unlimited", "infinity", "-1") and item not in PRIORITIES:
        return math.inf
    return int(value) if re.fullmatch(r"-?[0-9]{1,30}", value) else None


def limits_of(text: str, domain: str, item: str) -> list[LimitLine]:
    """PAM reads the type and the item in any letter case."""
    return [
        LimitLine(at, each[1], each[3].lower(), each[5], each[6])
        for at, each in enumerate(map(_LIMIT.match, Lines(text).as_read))
        if each and each[2] == domain and each[4].lower() == item
    ]


def with_new_limit(text: str, fields: tuple[str, str, str, str], comment: str) -> str:
    return Lines(text).appended(["\t".join(fields) + _remark(comment)])


def with_value(text: str, limits: list[LimitLine], value: str, comment: str) -> str:
    return Lines(text).rewritten(
        {each.line: each.lead + value + (_remark(comment) or each.tail) for each in limits}
    )


def _remark(comment: str) -> str:
    return f"\t#{comment}" if comment else ""
