"""The controller's hold on a node's journal. Every write to a node goes through it."""

from __future__ import annotations

import getpass
import hashlib
import os
import time
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict

from remedy.common.errors import TaskError
from remedy.engine.fleet.link import Link
from remedy.engine.journal.log import FORMAT, Entry, LoggedRun, event_line, parse_log
from remedy.node.changes import Change, Target
from remedy.node.reads import Call, Refusal


def short_key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


@lru_cache(1024)  # every node numbers its changes from 1
def _endings(number: int) -> dict[str, bytes]:
    return {event: event_line(event, change=number) for event in ("done", "found", "failed")}


def _operator() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = str(os.getuid())
    return f"{user}@{os.uname().nodename}"


class RunIdentity(Struct, frozen=True, eq=False):
    playbooks: tuple[str, ...] = ()
    started: float = field(default_factory=time.time)
    salt: str = field(default_factory=lambda: os.urandom(2).hex())
    fixed: dict[Hashable, Any] = field(default_factory=dict)  # see `Fleet.fixed`

    @property
    def id(self) -> str:
        return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(self.started))}-{self.salt}"

    @property
    def mark_prefix(self) -> str:
        """Shared by runs of the same playbooks: one that ends well finishes those that were cut off."""
        return f"run-{short_key(*map(os.path.basename, self.playbooks))}-"


class Write(Struct, frozen=True, kw_only=True):
    label: str
    change: Change
    tasks: Sequence[str]
    target: Target[Any] | None = None  # None for an action
    before: Any = None
    after: Any = None
    hidden: bool = False
    owes: Sequence[str] = ()


class Written(NamedTuple):
    entry: Entry
    value: Any  # what the last step answered
    error: str | None


class Journal:
    def __init__(self, link: Link, identity: RunIdentity, *, become: bool, state: str | None) -> None:
        self.link = link
        self.identity = identity
        self.become = become
        self.marks: set[str] = set()
        self.folder: str | None = None
        self._state = state
        self._last_writer: str | None = None
        self.changes = 0  # how many this run has sent
        self.writes = 0  # the requests that may have changed the node, those that undo too

    def ask(self, calls: Sequence[Call]) -> list[Any]:
        """The first request also learns what earlier runs left open, and who wrote last."""
        if self._last_writer is not None:
            return self.link.ask(calls, become=self.become)
        found, *answers = self.link.ask(
            [Call("unfinished", {"state": self._state}), *calls], become=self.become
        )
        match found:
            case Refusal(message):
                raise TaskError(message)
            case [str(writer), list(marks)]:
                self._last_writer, self.marks = writer, set(map(str, marks))
        return answers

    def cut_off(self) -> dict[str, str]:
        """The marks of runs that never ended, by run id."""
        return {mark.split("-", 2)[-1]: mark for mark in sorted(self.marks) if mark.startswith("run-")}

    def cut_off_rollbacks(self) -> dict[str, str]:
        return {mark.removeprefix("undo-"): mark for mark in sorted(self.marks) if mark.startswith("undo-")}

    def history(self) -> list[LoggedRun]:
        state_folder, logs = self._call("history")
        return [run for name, log in logs if (run := parse_log(state_folder, name, log))]

    def write(self, writes: Sequence[Write]) -> list[Written]:
        """The result is shorter than `writes` where the agent stopped: after a failure, or when told to."""
        entries = [self._entry(write) for write in writes]
        changes = []
        for write, entry in zip(writes, entries, strict=True):
            logged = asdict(entry)
            number, _ = logged.pop("number"), logged.pop("state")
            self.marks.update(write.owes)
            changes.append(
                {
                    "steps": [(tuple(do), undo and tuple(undo)) for do, undo in write.change.steps],
                    "owes": write.owes,
                    "begin": event_line("begin", change=number, **logged),
                    **_endings(number),
                }
            )
        identity = self.identity
        header = event_line(
            "run",
            format=FORMAT,
            run=identity.id,
            host=self.link.name,
            playbooks=identity.playbooks,
            operator=_operator(),
            started=identity.started,
        )
        self.folder, written = self._apply(
            entries, changes, header=header, mark=identity.mark_prefix + identity.id
        )
        return written

    def undo(self, folder: str, entries: Sequence[Entry]) -> list[Written]:
        """Runs the entries' undo, in the order given. One that fails does not stop the others."""
        changes = [
            {
                "steps": [(call, None) for call in entry.undo or ()],
                "owes": (),
                "begin": event_line("undoing", change=entry.number),
                "done": event_line("undone", change=entry.number),
                "found": event_line("undone", change=entry.number),
                "failed": event_line("undo-failed", change=entry.number),
            }
            for entry in entries
        ]
        mark = "undo-" + folder.partition("-")[2]
        return self._apply(entries, changes, folder=folder, mark=mark)[1]

    def settle(self, marks: Iterable[str]) -> None:
        if gone := sorted(self.marks.intersection(marks)):
            self._call("settle", marks=gone)
            self.marks.difference_update(gone)

    def end(self, *, complete: bool) -> None:
        """`complete`: every task was run, so earlier attempts at these playbooks are finished too."""
        prefix = self.identity.mark_prefix
        marks = [mark for mark in self.marks if complete and mark.startswith(prefix)]
        if marks or self.folder:
            own = prefix + self.identity.id
            self._call("settle", marks=[*marks, own], run=self.identity.id, line=event_line("end"))
            self.marks.difference_update(marks)

    def _entry(self, write: Write) -> Entry:
        self.changes += 1
        target, change = write.target, write.change
        undo = (
            [tuple(step.undo) for step in reversed(change.steps) if step.undo] if change.reversible else None
        )
        kind, fields = (target.kind, asdict(target)) if target else ("", {})
        before, after = (target.record(state) if target else None for state in (write.before, write.after))
        return Entry(
            self.changes, list(write.tasks), kind, fields, write.label, before, after, undo, write.hidden
        )

    def _apply(self, entries: Sequence[Entry], changes: object, **more: object) -> tuple[str, list[Written]]:
        # A file checks for itself that it is still as read; any other target trusts that no run came between.
        trusting = any(entry.kind not in ("file", "") for entry in entries)
        last_writer = self._last_writer if trusting else None
        self.link.writing = True
        try:
            answer = self._call(
                "apply", run=self.identity.id, changes=changes, last_writer=last_writer, **more
            )
        finally:
            self.link.writing = False
            self.writes += 1
        writer, folder, outcomes = answer
        self._last_writer = writer
        written = []
        for entry, outcome in zip(entries, outcomes, strict=False):
            error = outcome.get("error")
            if stuck := outcome.get("stuck"):
                error = f"{error}; undoing it failed too ({stuck[0]}): `remedy rollback` tries again"
            written.append(Written(entry, outcome.get("value"), error))
        return folder, written

    def _call(self, op: str, **arguments: object) -> Any:
        (answer,) = self.ask([Call(op, {"state": self._state, **arguments})])
        if isinstance(answer, Refusal):
            raise TaskError(answer.message)
        return answer
