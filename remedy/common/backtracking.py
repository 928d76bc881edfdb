"""Whether a regular expression is sure to be done soon with a text, by an upper bound on `re`'s steps."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

MAX_STEPS = 5 * 10**7  # a fraction of a second
_MOST_UNROLLED = 64
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")

LongestRun = Callable[[Any, int], int]  # of the characters that a repeat takes, under these flags


def is_quick(pattern: re.Pattern[str], text: str, *, by_line: bool = False) -> bool:
    """With `by_line`, it is tried on each line of the text by itself."""
    if len(text) <= _harmless_length(pattern):
        return True
    tree = _tree(pattern)
    longest = max(map(len, text.split("\n"))) + 1 if by_line else len(text)
    anchored = len(tree) > 0 and (tree[0][0].name, str(tree[0][1])) == ("AT", "AT_BEGINNING")
    starts = text.count("\n") + 1 if anchored else len(text) + 1
    # The second bound is the closer one, but reads the text once for each repeat.
    for run in (lambda *_: longest, cache(partial(_longest_run, text))):
        if starts * _steps(tree, 0, pattern.flags, run, longest) <= MAX_STEPS:
            return True
    return False


def groups_found(find: Callable[[str], re.Match[str] | None], text: str) -> dict[int | str, Any] | None:
    """A match as plain data, by the groups' numbers and names, which can go from one process to another."""
    match = find(text)
    if match is None:
        return None
    groups: list[int | str] = [*range(match.re.groups + 1), *match.re.groupindex]
    return {group: match[group] for group in groups}


@lru_cache(1024)
def _tree(pattern: re.Pattern[str]) -> Any:
    return _parser.parse(pattern.pattern, pattern.flags)


@lru_cache(1024)
def _harmless_length(pattern: re.Pattern[str]) -> int:
    """Up to it, no text is any trouble."""

    def fits(length: int) -> bool:
        return (length + 1) * _steps(_tree(pattern), 0, pattern.flags, lambda *_: length, length) <= MAX_STEPS

    return next((4**power for power in range(11, -1, -1) if fits(4**power)), -1)


def _longest_run(text: str, body: Any, flags: int) -> int:
    repeated = _parser.SubPattern(_parser.State(), [(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, body))])
    return max(map(len, _compiler.compile(repeated, flags).findall(text)), default=0)


def _steps(items: Any, rest: float, flags: int, run: LongestRun, length: int) -> float:
    """From one start. `rest` is the most that what follows can take, each time that it is tried."""
    inner = partial(_steps, flags=flags, run=run, length=length)
    for operation, value in reversed(list(items)):
        match operation.name:
            case name if name in _ONE_CHARACTER or name in ("AT", "FAILURE"):
                rest += 1
            case "SUBPATTERN":
                rest = inner(value[3], rest, flags=(flags | value[1]) & ~value[2])
            case "ATOMIC_GROUP":
                rest += inner(value, 0)
            case "ASSERT" | "ASSERT_NOT":
                rest += inner(value[1], 0)
            case "GROUPREF":
                rest += length
            case "BRANCH":
                rest = sum(inner(each, rest) + 1 for each in value[1])
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = value
                if len(body) == 1 and body[0][0].name in _ONE_CHARACTER:
                    taken = min(most, length, run(body, flags))
                    rest = taken + 1 + rest * (max(taken - least, 0) + 1)
                elif (turns := min(most, least + length + 1)) > _MOST_UNROLLED:
                    return math.inf
                else:
                    after = rest
                    for _ in range(turns):
                        if (rest := inner(body, rest) + after + 1) > MAX_STEPS:
                            return math.inf
            case _:
                return math.inf
        if rest > MAX_STEPS:
            return math.inf
    return rest
