"""What a script's words will be, as far as its variables are set once and to known text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from remedy.formats.container.edits import UNKNOWN
from remedy.formats.shell.words import Part, Word

MAX_EXPANDED = 2**20  # characters in all: each assignment could double the one before
MAX_ALTERNATIVES = 256  # that one word's braces may give

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_DECLARERS = {"export", "readonly", "local", "declare", "typeset"}
_SETTERS = {"read", "for", "unset", "mapfile", "readarray", "getopts", "select"}
_BRACES = re.compile(r"\{(?:([0-9]{1,3})\.\.([0-9]{1,3})|([^{},]*,[^{}]*))\}")
_CONDITIONAL = re.compile(r"(?:&&|\|\||\))\s*$")
_OPENERS, _CLOSERS = {"if", "case", "for", "while", "until"}, {"fi", "esac", "done"}
# Never where a driver or a device goes, so they need not count as unknown.
_PLACES = {"PWD": "/$PWD", "$(pwd)": "/$PWD", "`pwd`": "/$PWD", "HOME": "/$HOME"}
_UNKNOWN_WORDS = [[Part("@", expands=True)]]


class Argument(Struct, frozen=True):
    value: str  # with UNKNOWN for each expansion that is not known
    word: Word
    may_split: bool = False  # whether it may turn out to be several arguments, or none

    @property
    def is_literal(self) -> bool:
        return not any(part.expands for part in self.word.parts) and not _has_braces(self.word.parts)


class Constants:
    def __init__(self, text: str, commands: Sequence[Sequence[Word]]) -> None:
        self._values: dict[str, tuple[int, list[Argument]]] = {}
        self._budget = MAX_EXPANDED
        assignments = list(_assignments(text, commands))
        times = Counter(name for name, _ in assignments)
        self._assigned = set(times)
        for name, word in assignments:
            if word is None or times[name] > 1:
                continue
            if word.elements is not None:
                self._values[f"{name}[@]"] = word.end, self.arguments(word.elements)
            else:
                value = "".join(self._text(part, word) for part in word.parts).partition("=")[2]
                self._values[name] = word.end, [Argument(value, word)]

    def arguments(self, words: Sequence[Word]) -> list[Argument]:
        return [
            argument
            for word in words
            for parts in self._alternatives(word.parts)
            for argument in self._expand(word, parts)
        ]

    def _alternatives(self, written: list[Part]) -> list[list[Part]]:
        """What bash makes of `{0..7}` and `{a,b}`. Other braces stand for something unknown."""
        if not _has_braces(written):
            return [written]
        results: list[list[Part]] = [[]]
        for part in written:
            done = 0
            for braces in () if part.quoted or part.expands else _BRACES.finditer(part.text):
                lead, done = part.text[done : braces.start()], braces.end()
                results = [[*parts, Part(lead + each)] for parts in results for each in _choices(braces)]
                self._budget -= sum(len(each.text) + 1 for parts in results for each in parts)
                if len(results) > MAX_ALTERNATIVES or self._budget < 0:
                    return _UNKNOWN_WORDS
            results = [[*parts, replace(part, text=part.text[done:])] for parts in results]
        return _UNKNOWN_WORDS if _has_braces(results[0]) else results

    def _known(self, part: Part, word: Word) -> list[Argument] | None:
        since, values = self._values.get(part.text, (word.end + 1, []))
        if not part.expands or since > word.start or self._budget < 0:
            return None
        self._budget -= sum(len(each.value) + 1 for each in values)
        return values

    def _text(self, part: Part, word: Word) -> str:
        if not part.expands:
            return part.text
        if (known := self._known(part, word)) is not None and len(known) == 1:
            return known[0].value
        return UNKNOWN if part.text in self._assigned else _PLACES.get(part.text, UNKNOWN)

    def _expand(self, word: Word, written: Sequence[Part]) -> Iterator[Argument]:
        parts = [part for part in written if part.text]
        if (
            len(parts) == 1
            and parts[0].text.endswith("[@]")
            and (array := self._known(parts[0], word)) is not None
        ):
            yield from (replace(element, word=word) for element in array)
            return
        fields, may_split = [""], False
        for part in parts:
            text = self._text(part, word)
            splits = part.expands and not part.quoted
            first, *more = re.split(r"[ \t\n]+", text) if splits else [text]
            fields[-1] += first
            fields += more
            may_split |= UNKNOWN in text and (splits or "@" in part.text)
        keeps_empty = len(fields) == 1 and any(part.quoted for part in word.parts)
        yield from (Argument(each, word, may_split) for each in fields if each or keeps_empty)


def _has_braces(parts: Sequence[Part]) -> bool:
    bare = "".join(part.text for part in parts if not part.quoted and not part.expands)
    start, end = bare.find("{"), bare.rfind("}")
    return 0 <= start < end and any(sign in bare[start:end] for sign in (",", ".."))


def _choices(braces: re.Match[str]) -> list[str]:
    first, last, listed = braces.groups()
    if listed is not None:
        return list(listed.split(","))
    step = 1 if int(first) <= int(last) else -1
    is_padded = any(len(end) > 1 and end.startswith("0") for end in (first, last))
    width = max(len(first), len(last)) if is_padded else 0
    return [str(number).zfill(width) for number in range(int(first), int(last) + step, step)]


def _assignments(text: str, commands: Sequence[Sequence[Word]]) -> Iterator[tuple[str, Word | None]]:
    """Each setting of a variable, with its word where it is sure to happen."""
    depth = 0
    for words in commands:
        written = [text[word.start : word.end] for word in words]
        lead = next((each for each in written if each not in ("then", "do", "else", "{", "!")), "")
        depth = max(0, depth + (lead in _OPENERS) - (lead in _CLOSERS))
        if _SETTERS.intersection(written[:3]):
            yield from ((each, None) for each in written if each.isidentifier())
        matches = [_ASSIGNMENT.match(each) for each in written]
        is_sure = not depth and not _CONDITIONAL.search(text[max(0, words[0].start - 40) : words[0].start])
        is_sure &= lead in _DECLARERS or all(matches)
        for word, match in zip(words, matches, strict=True):
            if match and (lead in _DECLARERS or _ASSIGNMENT.match(lead)):
                yield match[1], word if is_sure and not match[2] else None
            elif not match and lead not in _DECLARERS and text[word.start : word.end] == lead:
                break
