"""Hints at what the user meant, for the tails of messages."""

from __future__ import annotations

import contextlib
import difflib
import itertools
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

# From web pages and Chinese input methods: spaces, quotes, brackets, and full-width ASCII.
_LOOK_ALIKE = re.compile("[\u00a0\u3000\u200b\ufeff]|([‘’“”、。【】\uff01-\uff5e])")
_MOST_COMPARED = 2000  # files in a folder


def suggestion(word: str, known: Iterable[str]) -> str:
    """The tail of a message about a misspelt name: `; did you mean 'x'?`, or nothing."""
    spelt = {name.lower(): name for name in known if name != word}
    nearest = difflib.get_close_matches(word[:300].lower(), spelt, n=1)
    return f"; did you mean '{spelt[nearest[0]]}'?" if nearest else ""


def similar_file(tried: Iterable[Path], others: Iterable[str] = ()) -> str:
    """A `suggestion` for a file that is in none of the places where it was looked for."""
    name, beside = "", list(others)
    for path in tried:
        name = path.name
        with contextlib.suppress(OSError, ValueError), os.scandir(path.parent) as found:
            beside += (entry.name for entry in itertools.islice(found, _MOST_COMPARED))
    return suggestion(name, sorted(beside))


def is_slip(word: str, name: str, slips: int = 1) -> bool:
    """Whether `word` is `name` but for letter case, `-` or `_`, and so many letters wrong or swapped."""
    first, second = (re.sub(r"[\W_]", "", each.lower()) for each in (word, name))
    return _within(first, second, slips)


def _within(first: str, second: str, slips: int) -> bool:
    if first == second or not slips or abs(len(first) - len(second)) > slips:
        return first == second
    same = sum(takewhile(bool, map(str.__eq__, first, second)))
    first, second = first[same:], second[same:]
    mended = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[:2][::-1]:
        mended.append((first[2:], second[2:]))
    return any(_within(*pair, slips - 1) for pair in mended)


def look_alike(text: object) -> str:
    """The tail of a message about text with a character that only looks like the right one, or nothing."""
    if not (found := isinstance(text, str) and _LOOK_ALIKE.search(text)):
        return ""
    if found[1]:
        return f"; it has a full-width or curly {found[1]}: type that in ASCII"
    return f"; it has a no-break, full-width or invisible space (U+{ord(found[0]):04X})"
