"""JSON whose objects remember their lines."""

from __future__ import annotations

import json
import re
from bisect import bisect
from collections.abc import Callable
from typing import Any

MAX_DEPTH = 32
# Counted before parsing, which takes hundreds of bytes for each.
MAX_SIGNS = {"{": (200_000, "objects"), ",": (1_000_000, "values"), "\n": (1_000_000, "lines")}


class TooLarge(json.JSONDecodeError):
    """Refused before it was parsed, so the position means nothing."""


class Placed(dict[str, Any]):
    __slots__ = ("line", "lines", "repeated")
    line: int
    lines: dict[str, int]  # where each value starts
    repeated: list[tuple[str, int]]  # keys that it had already


def parse_json(text: str) -> Any:
    """Raises `json.JSONDecodeError`."""
    for sign, (most, things) in MAX_SIGNS.items():
        if text.count(sign) > most:
            raise TooLarge(f"more than the limit of {most:,} {things}", text, 0)
    ends = [match.start() for match in re.finditer("\n", text)]
    decoder: Any = json.JSONDecoder(
        parse_int=lambda digits: int(digits) if len(digits) < 30 else float("inf")
    )
    plain_object, plain_array, depth = decoder.parse_object, decoder.parse_array, 0

    def limited(parse: Callable[..., Any]) -> Callable[..., Any]:
        def within_limit(start: tuple[str, int], *rest: Any) -> Any:
            nonlocal depth
            if (depth := depth + 1) > MAX_DEPTH:
                raise json.JSONDecodeError(f"nested deeper than {MAX_DEPTH} levels", text, start[1] - 1)
            found = parse(start, *rest)
            depth -= 1
            return found

        return within_limit

    def placed_object(
        start: tuple[str, int], strict: bool, scan: Any, _hook: Any, _pairs: Any, memo: Any
    ) -> Any:
        offsets = []

        def scan_value(whole: str, offset: int) -> Any:
            offsets.append(offset)
            return scan(whole, offset)

        pairs, end = plain_object(start, strict, scan_value, None, list, memo)
        found = Placed(pairs)
        found.line, found.lines, found.repeated = bisect(ends, start[1] - 1) + 1, {}, []
        for (key, _), offset in zip(pairs, offsets, strict=True):
            line = bisect(ends, offset) + 1
            found.repeated += [(key, line)] * (key in found.lines)
            found.lines[key] = line
        return found, end

    decoder.parse_object, decoder.parse_array = limited(placed_object), limited(plain_array)
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)
