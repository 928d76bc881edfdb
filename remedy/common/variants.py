"""Showing how values that should be equal differ. `remedy diff` and `check_same` both do it this way."""

from __future__ import annotations

import re
from collections.abc import Sequence

from remedy.common.diffs import changed_lines

_UP_TO_LAST_PART = re.compile(r".*[\s:,;]", re.S)
_CONTEXT = 20


def has_majority(sizes: Sequence[int]) -> bool:
    """Whether the first of these groups, the largest first, is the usual one. In a tie none is."""
    return len(sizes) == 1 or (len(sizes) > 1 and sizes[0] > sizes[1])


def differing_lines(usual: str, odd: str) -> list[str]:
    """The lines that only `usual` has, after "- ", and those that only `odd` has, after "+ "."""
    texts = (text and f"{text}\n" for text in (usual, odd))
    return [
        f"{sign} {line}"
        for _, gone, come in changed_lines(*texts)
        for sign, lines in (("-", gone), ("+", come))
        for line in lines
    ]


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """At most `most` of `differing_lines`, of both signs where there are both, and a count of the rest."""
    if len(lines) <= most + 1:
        return list(lines)
    gone, come = ([at for at, line in enumerate(lines) if line[0] == sign] for sign in "-+")
    of_gone = gone[: max(most // 2, most - len(come))]
    shown = sorted(of_gone + come[: most - len(of_gone)])
    return [*(lines[at] for at in shown), f"and {len(lines) - most:,} more lines"]


def narrowed(values: Sequence[str], width: int) -> list[str]:
    """Values cut to about `width` around where they part: cut from their start, all might look alike."""
    if max(map(len, values)) <= width:
        return list(values)
    start = _skipped(values) if len(set(values)) > 1 else 0
    rests = [value[start:] for value in values]
    if len(set(rests)) > 1 and max(map(len, rests)) > width:
        end = _skipped([rest[::-1] for rest in rests])
        rests = [rest[: len(rest) - end] + "…" * bool(end) for rest in rests]
    return ["…" * bool(start) + rest[:width] + "…" * (len(rest) > width) for rest in rests]


def _skipped(values: Sequence[str]) -> int:
    """How much of their shared start goes: up to the last entry of a list such as PATH, or nearly all."""
    first, last = min(values), max(values)
    shared = first[: next((at for at, letter in enumerate(first) if letter != last[at]), len(first))]
    boundary = _UP_TO_LAST_PART.match(shared)
    return max(boundary.end() - 1 if boundary else 0, len(shared) - _CONTEXT, 0)
