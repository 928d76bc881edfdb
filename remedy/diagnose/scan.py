"""One pass over logs of any size, in bounded memory, recording where each signature was seen."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, field

from remedy.common.escapes import printable
from remedy.common.masking import redact
from remedy.diagnose.catalog import Catalog
from remedy.diagnose.cleanup import without_cleanup_errors
from remedy.diagnose.model import Guess, Signature
from remedy.diagnose.patterns import compile_pattern, compile_set
from remedy.diagnose.places import Places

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

# Guessing reads line by line, so it keeps to each log's last lines, and to fewer when logs are many.
GUESS_LINES = 200
_LOGS_GUESSED_IN_FULL = 128

_CROWD = 4  # signatures in one piece of a line

_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")
# An exception's text that a terminal's width has broken: it goes on in lower case, or after a trailing space.
_WRAPPED = re.compile(
    rb"^[\w.]{1,80}Error: .{1,200}(?:(?: \n|\n(?=[a-z]{1,30}(?![\w:]))).{1,200}){1,8}", re.M
)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Evidence(NamedTuple):
    file: str
    line: int
    text: str


class Sighting(Struct):
    """All that is kept of one signature's lines."""

    evidence: Evidence
    pattern: Any
    places: Places = field(default_factory=Places)
    lines: int = 0
    sampled: bool = False
    last: tuple[int, int] = (0, 0)  # log and line


class Scan:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.sightings: dict[str, Sighting] = {}  # by signature, in the order of their first lines
        self.guessed: dict[str, Sighting] = {}  # by guess
        self.relapsed: set[str] = set()  # signatures that a log has below its last line of their `until`
        # By each signature that `stops`: the signatures, and the guesses, that a log has above it.
        self.sighted_above: defaultdict[str, set[str]] = defaultdict(set)
        self.guessed_above: defaultdict[str, set[str]] = defaultdict(set)
        self.logs = 0
        self._passable = [each for each in catalog.signatures if each.until]
        self._followed = {name for each in self._passable for name in (each.id, *each.until)}
        self._latest: dict[str, tuple[Signature, bytes, int]] = {}  # their last pieces in this log
        self._stops = [each.id for each in catalog.signatures if each.stops]
        self._earliest: dict[str, int] = {}  # each signature's first line in this log
        self._excused: Counter[str] = Counter()
        self._pieces = 0
        self._sought = list(range(len(catalog.signatures)))
        self._in_long_line = catalog.matching

    def read(self, log: Readable, name: str) -> None:
        self.logs += 1
        line, before, last = 1, b"", b""
        for piece in _pieces(log):
            self._pieces += 1
            self._match(piece, name, line, at_end=False, before=last)
            line += piece.count(b"\n")
            before, last = last, piece
        ending = before + last
        own_errors = without_cleanup_errors(ending)
        for wrapped in _WRAPPED.finditer(own_errors):
            whole = b" ".join(wrapped[0].split())
            first = line - own_errors.count(b"\n", wrapped.start())
            self._match(whole, name, first, at_end=False, only_new=True)
        count = GUESS_LINES if self.logs <= _LOGS_GUESSED_IN_FULL else _LINES_A_LOG
        guessed = self._guess(own_errors.split(b"\n")[-count:], name, line)
        blank = ending.count(b"\n", len(ending.rstrip()))
        lines = ending.split(b"\n")[-count - blank : -blank or None]
        last_words = self.catalog.guesser.last_words(lines)
        kept = b"\n".join(text if index in last_words else b"" for index, text in enumerate(lines))
        self._match(kept, name, line - blank - len(lines) + 1, at_end=True)
        self._find_relapses()
        self._find_what_precedes_stops(guessed)

    def _find_what_precedes_stops(self, guessed: dict[str, int]) -> None:
        for stop in self._stops:
            if end := self._earliest.get(stop):
                self.sighted_above[stop].update(name for name, line in self._earliest.items() if line < end)
                self.guessed_above[stop].update(name for name, line in guessed.items() if line < end)
        self._earliest.clear()

    def _find_relapses(self) -> None:
        last = {name: self._last_line(*latest) for name, latest in self._latest.items()}
        for signature in self._passable:
            ends = [last[name] for name in signature.until if name in last]
            if ends and last.get(signature.id, 0) >= max(ends):
                self.relapsed.add(signature.id)
        self._latest.clear()

    def _last_line(self, signature: Signature, piece: bytes, line: int) -> int:
        found = self._counted(signature, self.sightings[signature.id].pattern, piece)
        return line + piece.count(b"\n", 0, max((start for start, _ in found), default=0))

    def _guess(self, lines: list[bytes], name: str, last_line: int) -> dict[str, int]:
        """Returns each guess's first line in this log."""
        guesser = self.catalog.guesser
        earliest: dict[str, int] = {}
        for index, text, guesses in guesser.read(lines):
            number, line = last_line - len(lines) + 1 + index, text.decode(errors="replace")
            if self._has_cause(text, guesses):
                guesses = [guess for guess in guesses if not guess.job_error]
            for guess in guesses:
                if guess.id not in self.guessed:
                    pattern = guesser.subject(guess)
                    self.guessed[guess.id] = Sighting(Evidence(name, number, _quote(line, pattern)), pattern)
                sighting = self.guessed[guess.id]
                sighting.lines += 1
                sighting.places.add_line(line)
                earliest.setdefault(guess.id, number)
        return earliest

    def _has_cause(self, line: bytes, guesses: list[Guess]) -> bool:
        """Programs raise a node's fault as ValueError or AssertionError too."""
        signatures = [self.catalog.signatures[index] for index in self.catalog.matching(line) or ()]
        return any(
            rule.causes and (not rule.with_ or any(each in self.sightings for each in rule.with_))
            for rule in (*guesses, *signatures)
        )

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
        return signature.at_end or (not signature.causes and signature.id in self.sightings)

    def _match(
        self, piece: bytes, name: str, line: int, at_end: bool, only_new: bool = False, before: bytes = b""
    ) -> None:
        for index in self._matching(piece, at_end):
            signature = self.catalog.signatures[index]
            if signature.at_end != at_end or (only_new and signature.id in self.sightings):
                continue
            sighting = self.sightings.get(signature.id)
            pattern = sighting.pattern if sighting else compile_pattern(signature.pattern)
            found = self._counted(signature, pattern, piece)
            if signature.id not in self._earliest or (signature.without and signature.id in self._followed):
                start, end = next(found, (-1, -1))
                if start < 0:
                    continue
                found = chain([(start, end)], found)
                number = line + piece.count(b"\n", 0, start)
                if sighting is None:
                    if signature.job_error and not any(
                        self._counted(signature, pattern, without_cleanup_errors(before + piece))
                    ):
                        continue
                    text = _quote(_line_around(piece, start, end), pattern)
                    self.sightings[signature.id] = Sighting(Evidence(name, number, text), pattern)
                self._earliest.setdefault(signature.id, number)
            if signature.id in self._followed:
                self._latest[signature.id] = signature, piece, line
            if signature.causes:
                self._tally(self.sightings[signature.id], found, piece, line)

    def _counted(self, signature: Signature, pattern: Any, piece: bytes) -> Iterator[tuple[int, int]]:
        """The matches on lines with no term of `without`. Reading terms is slow, so a flood counts."""
        for start, end in _matching_lines(pattern, piece):
            if signature.without and self._excused[signature.id] < _FIRST_LINES:
                held = self.catalog.guesser.held(_line_around(piece, start, end).encode())
                if not held.isdisjoint(signature.without):
                    self._excused[signature.id] += 1
                    continue
            yield start, end

    def _tally(self, sighting: Sighting, found: Iterable[tuple[int, int]], piece: bytes, line: int) -> None:
        allowed = _FIRST_LINES + _LINES_A_LOG * self.logs + self._pieces // _PIECES_A_LINE
        position = 0
        if sighting.lines < allowed:
            for start, end in found:
                line, position = line + piece.count(b"\n", position, start), start
                if sighting.last != (self.logs, line):
                    sighting.last = (self.logs, line)
                    sighting.lines += 1
                    sighting.places.add_line(_line_around(piece, start, end))
                if sighting.lines >= allowed:
                    break
            else:
                return
        sighting.sampled = True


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
