"""One pass over logs of any size, in bounded memory, recording where each signature was seen."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

from msgspec import Struct, field

from remedy.common.escapes import printable
from remedy.common.masking import redact
from remedy.diagnose.catalog import Catalog
from remedy.diagnose.endpoints import Endpoints
from remedy.diagnose.model import Signature
from remedy.diagnose.patterns import compile_pattern, compile_set
from remedy.diagnose.tracebacks import fatal_errors

PIECE = 16 * 1024  # small, because each signature that a piece holds is looked for in it again
_LONG_PIECE = 8 * PIECE  # within one long line, where each new start costs the automaton its state
OVERLAP = 2048  # of the pieces of one long line: the longest match that is sure to be seen
EVIDENCE_CHARS = 300
_MARGIN = 1024  # of a line around a match, read for names and for the names of secrets

# Reading names off a line is a hundred times slower than matching it. A signature may spend this
# many lines at first, and earns more as the scan goes on, so a flood is sampled from end to end.
_FIRST_LINES = 4096
_LINES_A_LOG = 16
_PIECES_A_LINE = 16

END_LINES = 3
_CROWD = 4  # signatures in one piece of a line

_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")
# An exception's text that a terminal's width has broken: it goes on in lower case, or after a trailing space.
_WRAPPED = re.compile(
    rb"^[\w.]{1,80}Error: .{1,200}(?:(?: \n|\n(?=[a-z]{1,30}(?![\w:]))).{1,200}){1,8}", re.M
)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Evidence(Struct, frozen=True):
    file: str
    line: int
    text: str


class Sighting(Struct):
    """All that is kept of one signature's lines."""

    evidence: Evidence
    pattern: Any
    endpoints: Endpoints = field(default_factory=Endpoints)
    lines: int = 0
    sampled: bool = False
    last: tuple[int, int] = (0, 0)  # log and line


class Scan:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.sightings: dict[str, Sighting] = {}  # by signature
        self.logs = 0
        self._passed_over: Counter[str] = Counter()
        self._pieces = 0
        self._sought = list(range(len(catalog.signatures)))
        self._in_long_line = catalog.matching

    def read(self, log: Readable, name: str) -> None:
        self.logs += 1
        line, before, last = 1, b"", b""
        for piece in _pieces(log):
            self._pieces += 1
            self._match(piece, name, line, before=last)
            line += piece.count(b"\n")
            before, last = last, piece
        ending = before + last
        for wrapped in _WRAPPED.finditer(ending):
            first = line - ending.count(b"\n", wrapped.start())
            self._match(b" ".join(wrapped[0].split()), name, first, only_new=True)
        lines = ending.split(b"\n")
        filled = [index for index, text in enumerate(lines) if text.strip()]
        last_lines = lines[min(filled[-END_LINES:], default=0) :]
        self._match(b"\n".join(last_lines), name, line - len(last_lines) + 1, at_end=True)

    def _matching(self, piece: bytes, at_end: bool) -> list[int]:
        """Many errors within one line make the joint automaton explode, so there a crowd is sought once."""
        if at_end or len(piece) <= PIECE or b"\n" in piece:
            return sorted(self.catalog.matching(piece) or ())
        found = sorted(self._sought[index] for index in self._in_long_line(piece) or ())
        if spent := found if len(found) > _CROWD else [index for index in found if self._is_spent(index)]:
            self._sought = [index for index in self._sought if index not in spent]
            self._in_long_line = compile_set(self.catalog.signatures[index].pattern for index in self._sought)
        return found

    def _is_spent(self, index: int) -> bool:
        """Whether a further match within a line would tell nothing new. Each one slows the automaton."""
        signature = self.catalog.signatures[index]
        return signature.at_end or (signature.id in self.sightings and not _is_tallied(signature))

    def _match(
        self,
        piece: bytes,
        name: str,
        line: int,
        *,
        at_end: bool = False,
        only_new: bool = False,
        before: bytes = b"",
    ) -> None:
        for index in self._matching(piece, at_end):
            signature = self.catalog.signatures[index]
            sighting = self.sightings.get(signature.id)
            if signature.at_end != at_end or (sighting and (only_new or not _is_tallied(signature))):
                continue
            text = fatal_errors(before, piece) if signature.ends_traceback else piece
            pattern = sighting.pattern if sighting else compile_pattern(signature.pattern)
            found = self._counted(signature, pattern, text)
            if sighting is None:
                if not (first := next(found, None)):
                    continue
                found = chain([first], found)
                quoted = _quote(_line_around(text, *first), pattern)
                evidence = Evidence(name, line + text.count(b"\n", 0, first[0]), quoted)
                sighting = self.sightings[signature.id] = Sighting(evidence, pattern)
            if _is_tallied(signature):
                self._tally(sighting, found, text, line)

    def _counted(self, signature: Signature, pattern: Any, piece: bytes) -> Iterator[tuple[int, int]]:
        """The matches on lines that `except` leaves. That is slow, so a flood of such lines is sampled."""
        excepted = signature.except_ and compile_pattern(signature.excepted)
        for start, end in _matching_lines(pattern, piece):
            if not (excepted and excepted.search(_line_around(piece, start, end).encode())):
                yield start, end
                continue
            self._passed_over[signature.id] += 1
            if self._passed_over[signature.id] > self._allowance():
                return

    def _allowance(self) -> int:
        return _FIRST_LINES + _LINES_A_LOG * self.logs + self._pieces // _PIECES_A_LINE

    def _tally(self, sighting: Sighting, found: Iterable[tuple[int, int]], piece: bytes, line: int) -> None:
        allowed, position = self._allowance(), 0
        if sighting.lines < allowed:
            for start, end in found:
                line, position = line + piece.count(b"\n", position, start), start
                if sighting.last != (self.logs, line):
                    sighting.last = (self.logs, line)
                    sighting.lines += 1
                    sighting.endpoints.add_line(_line_around(piece, start, end))
                if sighting.lines >= allowed:
                    break
            else:
                return
        sighting.sampled = True


def _is_tallied(signature: Signature) -> bool:
    """Of any other signature, the first line is enough."""
    return signature.repeated or bool(signature.causes)


def _matching_lines(pattern: Any, piece: bytes) -> Iterator[tuple[int, int]]:
    """The span of each line's first match."""
    position = 0
    while match := pattern.search(piece, position):
        start, end = match.span()
        yield start, end
        position = piece.find(b"\n", end) + 1
        if not 0 < position < len(piece):
            return


def _pieces(log: Readable) -> Iterator[bytes]:
    """The log as runs of whole lines without colours. A very long line comes in overlapping parts."""
    rest, size = b"", PIECE
    while data := log.read(size):
        text, size = rest + data, PIECE
        if b"\x1b" in text:
            text = _COLOUR.sub(b"", text)
        if b"\r" in text and b"\n" in text:
            text = text.replace(b"\r\n", b"\n")
        if b"\xc2" in text:  # no-break spaces, in a log copied from a web page
            text = text.replace(b"\xc2\xa0", b" ")
        cut = text.rfind(b"\n") + 1
        if cut:
            yield text[:cut]
            rest = text[cut:]
        elif len(text) > PIECE:
            yield text
            rest, size = text[-OVERLAP:], _LONG_PIECE
        else:
            rest = text
    if rest:
        yield rest


def _line_around(piece: bytes, start: int, end: int) -> str:
    """The match's line, as far as the margin. A progress bar's carriage return starts a line too."""
    low, end = max(0, start - _MARGIN), min(end, start + OVERLAP)
    head = piece[low:start].replace(b"\r", b"\n").rpartition(b"\n")[2]
    tail = piece[end : end + _MARGIN].replace(b"\r", b"\n").partition(b"\n")[0]
    if len(head) == _MARGIN:  # the first word may be a secret that has lost its name
        head = head.partition(b" ")[2]
    return (head + piece[start:end] + tail).decode(errors="replace")


def _quote(line: str, pattern: Any) -> str:
    """A line made fit to show: masked first and shortened second, so that no cut hides a secret's name."""
    text = redact(printable(line)).strip().removeprefix("\ufeff")
    if len(text) <= EVIDENCE_CHARS:
        return text
    match = pattern.search(text.encode())
    end = len(text.encode()[: match.end()].decode(errors="ignore")) if match else 0
    start = max(0, min(end + 60, len(text)) - EVIDENCE_CHARS)
    stop = start + EVIDENCE_CHARS
    return ("…" if start else "") + text[start:stop] + ("…" if stop < len(text) else "")
