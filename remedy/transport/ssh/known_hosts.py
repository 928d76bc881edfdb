"""known_hosts files, read once and indexed."""

from __future__ import annotations

import base64
import contextlib
import fcntl
import hashlib
import hmac
import itertools
import os
import threading
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from remedy.transport.ssh.patterns import has_wildcard, matches_list

REVOKED = "@revoked"
AUTHORITY = "@cert-authority"
_LOOK_BACK = 64


class Record(Struct, frozen=True):
    marker: str
    kind: str
    key: bytes
    place: str  # file:line


class _HashedName:
    """`|1|salt|digest`. Testing a name costs an HMAC, so the two keyed states are made only once."""

    __slots__ = ("_digest", "_inner", "_outer")

    def __init__(self, text: str) -> None:
        _, _, salt, digest = text.split("|")
        padded = base64.b64decode(salt).ljust(64, b"\0")
        self._digest = base64.b64decode(digest)
        self._inner = hashlib.sha1(padded.translate(hmac.trans_36))
        self._outer = hashlib.sha1(padded.translate(hmac.trans_5C))

    def is_for(self, name: bytes) -> bool:
        inner, outer = self._inner.copy(), self._outer.copy()
        inner.update(name)
        outer.update(inner.digest())
        return outer.digest() == self._digest


class KnownHosts:
    """The records in a list of files. Thread-safe."""

    def __init__(self, files: Iterable[str]) -> None:
        self._lock = threading.Lock()
        self._named: dict[str, list[Record]] = {}
        self._patterns: list[tuple[list[str], Record]] = []
        self._hashed_markers: list[tuple[_HashedName, Record]] = []
        self._hashed: list[tuple[_HashedName, Record]] = []  # Each moves to `_named` when its name is found.
        self._last_hit = 0
        self._searched: set[str] = set()
        for file in files:
            with contextlib.suppress(OSError):  # ssh, too, passes over files and lines that it cannot read.
                text = Path(file).read_text("utf-8-sig", errors="replace")
                for number, line in enumerate(text.split("\n"), 1):
                    with contextlib.suppress(ValueError):
                        self._index(line.split(), f"{file}:{number}")

    def records(self, name: str, *, thorough: bool = False) -> list[Record]:
        """The records for a name. Unless `thorough`, hashed keys are only searched until some are found."""
        with self._lock:
            if name not in self._searched and (thorough or name not in self._named):
                self._search_hashed(name, thorough)
            return [
                *self._named.get(name, ()),
                *(record for patterns, record in self._patterns if matches_list(name, patterns)),
                *(record for hashed, record in self._hashed_markers if hashed.is_for(name.encode())),
            ]

    def add(self, name: str, kind: str, key: bytes, file: str | None, *, hashed: bool) -> None:
        """Trust a key from now on. If the file cannot be written, that lasts for this run, as with ssh."""
        with self._lock:
            records = self._named.setdefault(name, [])
            if any(record.key == key for record in records):
                return
            records.append(Record("", kind, key, file or "this run"))
        if not file:
            return
        if hashed:
            salt = os.urandom(20)
            name = f"|1|{_base64(salt)}|{_base64(hmac.digest(salt, name.encode(), 'sha1'))}"
        with contextlib.suppress(OSError):
            Path(file).parent.mkdir(mode=0o700, exist_ok=True)
            with open(file, "a+b") as out:
                fcntl.flock(out, fcntl.LOCK_EX)
                size = os.fstat(out.fileno()).st_size
                unfinished = size and os.pread(out.fileno(), 1, size - 1) != b"\n"
                out.write((b"\n" if unfinished else b"") + f"{name} {kind} {_base64(key)}\n".encode())

    def _index(self, words: list[str], place: str) -> None:
        if not words or words[0].startswith("#"):
            return
        marker = words.pop(0) if words[0].startswith("@") else ""
        if marker not in ("", REVOKED, AUTHORITY):
            return
        names, kind, key, *_ = words
        record = Record(marker, kind, base64.b64decode(key, validate=True), place)
        if names.startswith("|1|"):
            (self._hashed_markers if marker else self._hashed).append((_HashedName(names), record))
        elif marker or has_wildcard(names) or "!" in names:
            self._patterns.append((names.lower().split(","), record))
        else:
            for name in names.lower().split(","):
                self._named.setdefault(name, []).append(record)

    def _search_hashed(self, name: str, thorough: bool) -> None:
        # A fleet's keys mostly stand in the order in which its hosts are looked up, and one host's keys
        # together. So start near the last hit and stop after the first run, or the cost is hosts times lines.
        start = min(max(0, self._last_hit - _LOOK_BACK), len(self._hashed))
        wanted, hashed = name.encode(), self._hashed
        hits: list[int] = []
        for index in itertools.chain(range(start, len(hashed)), range(start)):
            if hashed[index][0].is_for(wanted):
                hits.append(index)
            elif hits and not thorough:
                break
        else:
            self._searched.add(name)
        for index in sorted(hits, reverse=True):
            self._named.setdefault(name, []).append(hashed.pop(index)[1])
            self._last_hit = index


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
