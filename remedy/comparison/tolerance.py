"""Values that like machines have only nearly the same: their clocks, and what follows the memory's size."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable

from remedy.comparison.state import Section
from remedy.comparison.topics import topic_of

SHARE = 0.02  # one memory module of 32 is 3%
CLOCK_SECONDS = 2
_MOST_DOUBT_SECONDS = 10
_NEIGHBOURS = 8  # an odd list of numbers may sort between two like ones
_CLOCK = "clock"
_NUMBER = re.compile(r"[+-]?\d{1,30}(?:\.\d{1,9})?")

_Numbers = tuple[float, ...]


def clock_section(least: float, most: float) -> Section:
    """From the bounds on how far the node's clock is ahead of the controller's."""
    if not (doubt := abs(most - least) / 2) <= _MOST_DOUBT_SECONDS:
        return Section({}, {_CLOCK: "its answers took too long to tell the time by"})
    return Section({_CLOCK: f"{(least + most) / 2:+.1f} s ±{doubt:.1f}"})


def _clocks_agree(one: _Numbers, other: _Numbers) -> bool:
    return abs(one[0] - other[0]) <= CLOCK_SECONDS + one[-1] + other[-1]


def _sizes_agree(one: _Numbers, other: _Numbers) -> bool:
    return all(abs(a - b) <= SHARE * max(a, b) for a, b in zip(one, other, strict=True))


def representatives(topic: str, key: str, values: Iterable[str | None]) -> dict[str | None, str]:
    """For each value that is as good as a smaller one, the smallest such."""
    agree: Callable[[_Numbers, _Numbers], bool] = _clocks_agree
    if (topic, key) != ("time", _CLOCK):
        if not re.match(topic_of(topic).approximate, key):
            return {}
        agree = _sizes_agree
    ordered = sorted(
        (_NUMBER.split(value), tuple(map(float, _NUMBER.findall(value))), value) for value in values if value
    )
    found: dict[str | None, str] = {}
    latest: deque[tuple[list[str], _Numbers, str]] = deque(maxlen=_NEIGHBOURS)
    for words, numbers, value in ordered:
        for other_words, other_numbers, other in latest:
            if numbers and words == other_words and agree(numbers, other_numbers):
                found[value] = found.get(other, other)
                break
        latest.appendleft((words, numbers, value))
    return found
