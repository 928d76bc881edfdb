"""A view of a node in which no read can hang, and the reads that only a comparison needs."""

from __future__ import annotations

import errno
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from remedy.common.errors import TaskError
from remedy.common.escapes import printable
from remedy.node.observations import Ask
from remedy.node.reads import Call, Read, Refusal, text_of
from remedy.node.view import View


class Guard:
    """Sends each request inside `guarded`, whose answers also bound the node's clock."""

    def __init__(self, node: View, patience: float) -> None:
        self._patience = patience
        self.view = node.through(self._send)
        self.ahead = (-math.inf, math.inf)  # the least and the most that its clock is ahead of this one

    def _send(self, ask: Ask, calls: Sequence[Call]) -> list[Any]:
        inner = [
            (call.op, call.arguments | ({"timeout": self._patience} if "timeout" in call.arguments else {}))
            for call in calls
        ]
        sent = time.time()
        (answer,) = ask([Call("guarded", {"calls": inner, "patience": self._patience})])
        if isinstance(answer, Refusal):
            raise TaskError(answer.message)
        started, answers, ended = answer
        self.ahead = max(self.ahead[0], ended - time.time()), min(self.ahead[1], started - sent)
        return [rest[0] if ok else Refusal(*rest) for ok, *rest in answers]


class Reading(Struct, frozen=True):
    path: str
    kind: str  # open, private, device, denied or failed
    text: str  # of a device, its mode and group

    @property
    def has_text(self) -> bool:
        return self.kind in ("open", "private")


class Readings(Read[bytes], frozen=True):
    """Many small files as one answer, which is the same bytes on like nodes and is then parsed once."""

    op = "readings"
    patterns: tuple[str, ...]
    limit: int = 4096
    skipped: tuple[str, ...] | None = None

    def parse(self, answer: Any) -> bytes:
        return bytes(answer)


def readings_in(answer: bytes) -> Iterator[Reading]:
    fields = text_of(answer).split("\0")
    return map(Reading, map(printable, fields[::3]), fields[1::3], fields[2::3])


def words_in(answer: bytes) -> dict[str, str]:
    """By path, for the files of /sys and /proc that hold one value."""
    return {
        each.path: printable(" ".join(each.text.split())) for each in readings_in(answer) if each.has_text
    }


class Hangs(Read[bool], frozen=True):
    """Whether looking for a path gets no answer."""

    op = "glob"
    pattern: str

    def parse(self, answer: Any) -> bool:
        return False

    def refused(self, refusal: Refusal) -> bool:
        return refusal.errno == errno.ETIMEDOUT


class TimeZone(Read[list[str]], frozen=True):
    """In a January and a July, so that summer time is no change."""

    op = "time_zone"
    instants: tuple[int, ...] = (1736899200, 1752537600)

    def parse(self, answer: Any) -> list[str]:
        return list(dict.fromkeys(map(str, answer)))


class SessionLimits(Read[str | None], frozen=True):
    op = "session_limits"

    def parse(self, answer: Any) -> str | None:
        return None if answer is None else text_of(answer)
