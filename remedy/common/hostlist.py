"""Slurm's host lists, such as `node[1-16,20],gpu[01-04]`."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence

from remedy.common.errors import InputError
from remedy.common.source import origin_of

MAX_HOSTS = 100_000
MAX_NAME = 253

_BRACKET = re.compile(r"\[([^\[\]]*)\]")
_SPAN = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_DIGITS = re.compile(r"([0-9]{1,18})")


def split(text: str, separators: str = ",") -> list[str]:
    """The parts of `text` between white space and `separators`, neither of which counts inside brackets."""
    return re.findall(rf"(?:\[[^\[\]]*+\]|[^\s{separators}])++", text)


def expand(text: str) -> list[str]:
    """The names in a list, in its order."""
    names: list[str] = []
    try:
        for part in split(text):
            names += expand_name(part)
            check_count(len(names))
    except InputError as error:
        raise InputError(error.cause, origin_of(text)) from None
    return names


def check_count(hosts: int) -> None:
    if hosts > MAX_HOSTS:
        raise InputError(f"more than the limit of {MAX_HOSTS:,} hosts")


def numbers(first: str, last: str, step: int = 1) -> list[str]:
    """From `first` to `last`, padded to the width of `first`."""
    span = range(int(first), int(last) + 1, step)
    if not span:
        raise InputError(f"the range from {first} to {last} runs backwards")
    check_count(len(span))
    return [str(number).zfill(len(first)) for number in span]


def spans(inside: str) -> list[str]:
    """What stands between one pair of brackets: `1-16,20`."""
    found: list[str] = []
    for part in inside.split(","):
        if not (span := _SPAN.fullmatch(part.strip())):
            raise InputError(f"[{inside[:60]}] is not a range such as [01-16,20]")
        found += numbers(span[1], span[2] or span[1])
        check_count(len(found))
    return found


def expand_name(name: str, read_range: Callable[[str], Sequence[str]] = spans) -> list[str]:
    """Every combination of the ranges in one name."""
    pieces = _BRACKET.split(name)
    if any("[" in piece or "]" in piece for piece in pieces[::2]):
        raise InputError(f"the brackets in '{name[:60]}' do not pair up")
    choices: list[Sequence[str]] = []
    length = 0
    for index, piece in enumerate(pieces):
        choices.append(read_range(piece) if index % 2 else [piece])
        check_count(math.prod(map(len, choices)))
        length += max(map(len, choices[-1]))
        if length > MAX_NAME:
            raise InputError(f"'{name[:30]}...' is longer than the limit of {MAX_NAME} characters")
    return ["".join(choice) for choice in itertools.product(*choices)]


def fold(names: Iterable[str]) -> str:
    """A short list of these names, each once, in natural order. A name's last number is the one folded."""
    families: dict[tuple[str, str | None], list[str]] = {}
    for name in set(names):
        pieces = _DIGITS.split(name)
        if len(pieces) == 1:
            families[name, None] = []
        else:
            families.setdefault(("".join(pieces[:-2]), pieces[-1]), []).append(pieces[-2])
    folded = []
    for (prefix, suffix), found in families.items():
        found.sort(key=lambda digits: (len(digits), digits))
        first = prefix + "".join(found[:1]) + (suffix or "")
        whole = f"{prefix}[{_runs(found)}]{suffix}" if len(found) > 1 else first
        folded.append((_natural(first), first, whole))
    return ",".join(whole for _, _, whole in sorted(folded))


def _runs(found: list[str]) -> str:
    runs: list[list[str]] = []
    for digits in found:
        if runs and digits == str(int(runs[-1][1]) + 1).zfill(len(runs[-1][0])):
            runs[-1][1] = digits
        else:
            runs.append([digits, digits])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs)


def _natural(name: str) -> list[str | int]:
    return [int(piece) if index % 2 else piece for index, piece in enumerate(_DIGITS.split(name))]
