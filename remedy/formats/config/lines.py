"""Text edits that keep every other byte, and the file's own line ends.

Patterns see each line end as "\\n", so that `$` and `.*` mean the same in a file with CRLF.
"""

from __future__ import annotations

import io
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count, pairwise

from msgspec import Struct

BOM = "\ufeff"
UTF16_BOMS = ("\udcff\udcfe", "\udcfe\udcff")  # as a node's bytes are decoded
_MENTIONS_CR = re.compile(r"\r|\\r|\\x0[dD]|\\015")


class MarkerError(ValueError):
    """A block's marker stands without its partner, so the block's extent is unknown."""


def flaw_of(text: str) -> str:
    """Why the file cannot be edited line by line, as the tail of a message; or nothing."""
    if text.startswith(UTF16_BOMS):
        return "is UTF-16, which a line's edit would garble; save it as UTF-8"
    if "\n" not in text and "\r" in text[:-1]:
        return "ends its lines with CR alone, so it reads as one; save it with LF"
    return ""


def line_with_lone_cr(text: str) -> int | None:
    """The number of the first line that has a CR between its words."""
    return next((number for number, line in enumerate(text.split("\n"), 1) if "\r" in line.strip()), None)


def _split(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _usual_ending(text: str) -> str:
    return "\r\n" if "\r" in text and 2 * text.count("\r\n") > text.count("\n") else "\n"


def _parts(text: str) -> list[str]:
    """The lines of a parameter, without their ends."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


class Lines:
    def __init__(self, text: str) -> None:
        self.bom = BOM if text.startswith(BOM) else ""
        body = text.removeprefix(BOM)
        self.whole = _split(body)
        self.plain = _split(body.replace("\r\n", "\n")) if "\r" in body else self.whole
        self.ending = _usual_ending(body)

    @property
    def as_read(self) -> list[str]:
        """To sysctl, systemd, PAM and modprobe, a BOM is part of the first word, and spoils that line."""
        return [self.bom + line for line in self.plain[:1]] + self.plain[1:]

    def seen_by(self, pattern: re.Pattern[str]) -> list[str]:
        return self.whole if _MENTIONS_CR.search(pattern.pattern) else self.plain

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return list(compress(count(), map(pattern.search, self.seen_by(pattern))))

    def holds_at(self, start: int, parts: Sequence[str]) -> bool:
        found = self.plain[start : start + len(parts)] if start >= 0 else []
        return [line.removesuffix("\n") for line in found] == list(parts)

    def starts_of(self, parts: Sequence[str]) -> list[int]:
        """Where these lines stand, one after another."""
        firsts = compress(count(), map({parts[0], parts[0] + "\n"}.__contains__, self.plain))
        return [start for start in firsts if self.holds_at(start, parts)]

    def splice(self, start: int, end: int, new: Sequence[str]) -> str:
        """The text with lines `start` to `end` replaced by `new`, which come without line ends."""
        before = "".join(self.whole[:start])
        added = ""
        if new:
            last = self.whole[end - 1] if end > start else self.ending
            kept = "\r\n" if last.endswith("\r\n") else "\n" if last.endswith("\n") else ""
            ending = kept or self.ending
            # An empty last line exists only by its line end.
            added = ending.join(new) + (kept if new[-1] else ending)
            if before and not before.endswith("\n"):
                added = self.ending + added
        return "".join([self.bom, before, added, *self.whole[end:]])

    def appended(self, new: Sequence[str]) -> str:
        """Never right behind a BOM: see `as_read`."""
        gap = [""] if self.bom and not self.whole else []
        return self.splice(len(self.whole), len(self.whole), [*gap, *new])

    def rewritten(self, new: Mapping[int, str]) -> str:
        """The text with some lines replaced, each keeping its line end."""
        lines = list(self.whole)
        for index, line in new.items():
            lines[index] = line + lines[index][len(self.plain[index].removesuffix("\n")) :]
        return self.bom + "".join(lines)

    def without(self, gone: set[int]) -> str:
        return self.bom + "".join(line for index, line in enumerate(self.whole) if index not in gone)


class Anchor(Struct, frozen=True, kw_only=True):
    """Where new lines go: `EOF`, `BOF`, or beside the last line that a pattern finds (else at the end)."""

    after: str | None = None
    before: str | None = None
    first_match: bool = False
    across_lines: bool = False  # a pattern with (?m) is then matched against the whole text

    def index(self, file: Lines) -> int:
        if "BOF" in (self.before, self.after):
            return 0
        if not self.before and self.after in (None, "", "EOF"):
            return len(file.whole)
        pattern = re.compile(self.before or self.after or "")
        if self.across_lines and pattern.flags & re.MULTILINE:
            text = "".join(file.seen_by(pattern))
            if not (match := pattern.search(text)):
                return len(file.whole)
            edge = match.start() if self.before else max(match.start(), match.end() - 1)
            return min(text.count("\n", 0, edge) + (not self.before), len(file.whole))
        found = file.matching(pattern)
        return found[0 if self.first_match else -1] + (not self.before) if found else len(file.whole)


def with_line(
    text: str, line: str, wanted: re.Pattern[str] | None, anchor: Anchor, backrefs: bool = False
) -> tuple[str, bool]:
    """Replaces the last line that `wanted` finds, or else adds `line` unless it is there.

    Also tells whether `wanted` found one.
    """
    file = Lines(text)
    if wanted and (found := file.matching(wanted)):
        index = found[0 if anchor.first_match else -1]
        match = wanted.search(file.seen_by(wanted)[index])
        parts = _parts(match.expand(line) if backrefs and match else line)
        there = any(file.holds_at(index - offset, parts) for offset in range(len(parts)))
        return text if there else file.splice(index, index + 1, parts), True
    if backrefs or file.starts_of(_parts(line)):
        return text, False
    index = anchor.index(file)
    return file.splice(index, index, _parts(line)), False


def without_lines(text: str, unwanted: re.Pattern[str] | str) -> tuple[str, int]:
    """Takes out the lines that a pattern finds, or that equal a text, and counts them."""
    file = Lines(text)
    if isinstance(unwanted, str):
        parts = _parts(unwanted)
        gone = {start + offset for start in file.starts_of(parts) for offset in range(len(parts))}
    else:
        gone = set(file.matching(unwanted))
    return file.without(gone), len(gone)


def _blocks(file: Lines, markers: tuple[str, str]) -> list[range]:
    marks = sorted((index, side) for side, marker in enumerate(markers) for index in file.starts_of([marker]))
    for position, (index, side) in enumerate(marks):
        if side != position % 2 or (side == 0 and position == len(marks) - 1):
            lone = marks[position - 1][0] if side == 0 and position % 2 else index
            raise MarkerError(f"line {lone + 1} has '{markers[side]}' without '{markers[1 - side]}'")
    return [range(begin, end + 1) for (begin, side), (end, _) in pairwise(marks) if side == 0]


def with_block(
    text: str,
    block: str,
    markers: tuple[str, str],
    anchor: Anchor,
    *,
    blank_before: bool = False,
    blank_after: bool = False,
) -> str:
    """Puts `block` between the last pair of markers, or adds it with them."""
    file = Lines(text)
    if found := _blocks(file, markers):
        start, end = found[-1].start, found[-1].stop
    else:
        start = end = anchor.index(file)
    parts = [markers[0], *_parts(block), markers[1]]
    if blank_before and start and file.plain[start - 1] != "\n":
        parts.insert(0, "")
    if blank_after and end < len(file.plain) and file.plain[end] != "\n":
        parts.append("")
    return text if found and file.holds_at(start, parts) else file.splice(start, end, parts)


def without_block(text: str, markers: tuple[str, str]) -> str:
    file = Lines(text)
    return file.without({index for block in _blocks(file, markers) for index in block})


def replaced(
    text: str, pattern: str, replacement: str, after: str | None = None, before: str | None = None
) -> tuple[str, int]:
    """Replaces every match between `after` and `before`, and counts them."""
    body = text.removeprefix(BOM)
    as_it_is = any(_MENTIONS_CR.search(each or "") for each in (pattern, replacement, after, before))
    plain = body if as_it_is else body.replace("\r\n", "\n")
    if not (section := _section(plain, after, before)):
        return text, 0
    start, end = section
    compiled = re.compile(pattern, re.MULTILINE)
    if len(plain) == len(body):
        middle, total = compiled.subn(replacement, plain[start:end])
        pieces = [plain[:start], middle, plain[end:]]
    else:
        matches = list(compiled.finditer(plain[start:end]))
        edits = [(start + each.start(), start + each.end(), each.expand(replacement)) for each in matches]
        pieces, total = list(_between_crlf(body, plain, edits)), len(matches)
    return "".join([text[: len(text) - len(body)], *pieces]), total


def _section(text: str, after: str | None, before: str | None) -> tuple[int, int] | None:
    start = 0
    if after:
        if not (match := re.search(after, text, re.DOTALL)):
            return None
        start = match.end()
    if not before:
        return start, len(text)
    # With `after`, the nearest `before` ends the section; alone, the last.
    search, end = re.compile(before, re.DOTALL).search, None
    match = search(text, start)
    while match:
        end = match.start()
        match = None if after or end == len(text) else search(text, end + 1)
    return None if end is None else (start, end)


def _between_crlf(body: str, plain: str, edits: list[tuple[int, int, str]]) -> Iterator[str]:
    """The pieces of `body` with `edits` made, whose offsets are those of `plain`, which lacks the CRs."""
    returns = [match.start() - index for index, match in enumerate(re.finditer("\r\n", body))]
    ending, position = _usual_ending(body), 0
    for start, end, new in edits:
        if new != plain[start:end]:
            yield body[position : start + bisect_left(returns, start)]
            yield new.replace("\n", ending)
            position = end + bisect_left(returns, end)
    yield body[position:]
