"""The format of a run's log on a node: one JSON object a line, each an event.

run      format, run, host, playbooks, operator, started
begin    change (its number), tasks, kind, fields, label, before, after, undo, hidden
done, failed                   that change was made, or was undone by the agent
found                          another node had made it already, on a shared file system
undoing, undone, undo-failed   as begin, done and failed, for its rollback
end      the controller finished with this node
"""

from __future__ import annotations

import json
from typing import Any

from msgspec import Struct, field

from remedy.common.errors import TaskError
from remedy.node.changes import Target
from remedy.resources import find_resource

FORMAT = 1


def event_line(event: str, **values: object) -> bytes:
    return json.dumps({"event": event, **values}).encode()


class Entry(Struct):
    number: int
    tasks: list[str]
    kind: str  # empty for an action
    fields: dict[str, Any]
    label: str
    before: Any
    after: Any
    undo: list[Any] | None  # calls, in the order to run them; None where there is no way back
    hidden: bool
    state: str = "begin"  # its last event

    def target(self) -> Target[Any] | None:
        """None for an action, and for what only a later release knows."""
        if self.kind not in Target.kinds:
            find_resource(self.kind.partition(".")[0])  # its module defines the target
        kind = Target.kinds.get(self.kind)
        try:
            return kind(**self.fields) if kind else None
        except TypeError:
            return None

    @property
    def half_made(self) -> bool:
        return self.state in ("begin", "undoing")

    @property
    def stands(self) -> bool:
        return self.state not in ("failed", "found", "undone")


class LoggedRun(Struct):
    folder: str  # its name among the runs
    path: str
    run: str
    host: str
    playbooks: list[str]
    operator: str
    started: float
    entries: list[Entry] = field(default_factory=list)
    ended: bool = False

    @property
    def stands(self) -> bool:
        return any(entry.stands for entry in self.entries)

    @property
    def state(self) -> str:
        undone = any(entry.state == "undone" for entry in self.entries)
        if not self.stands:
            return "undone" if undone else "no change"
        return "partly undone" if undone else "applied" if self.ended else "cut off"


def parse_log(state_folder: str, folder: str, log: bytes) -> LoggedRun | None:
    """None where the run died before its first line was whole."""
    run = None
    entries: dict[int, Entry] = {}
    path = f"{state_folder}/runs/{folder}"
    for line in log.split(b"\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue  # cut short by a crash; its change was not begun, or reads as half made
        try:
            if event["event"] == "run":
                if event["format"] > FORMAT:
                    raise TaskError(
                        f"{path} was written by a later remedy (format {event['format']}); upgrade"
                    )
                who = str(event["run"]), str(event["host"]), list(map(str, event["playbooks"]))
                run = LoggedRun(folder, path, *who, str(event["operator"]), float(event["started"]))
            elif event["event"] == "begin":
                what = (
                    list(map(str, event["tasks"])),
                    str(event["kind"]),
                    dict(event["fields"]),
                    str(event["label"]),
                )
                rest = event["before"], event["after"], event["undo"], bool(event["hidden"])
                entries[event["change"]] = Entry(int(event["change"]), *what, *rest)
            elif event["event"] == "end" and run:
                run.ended = True
            elif event["change"] in entries:
                entries[event["change"]].state = str(event["event"])
        except (KeyError, TypeError, ValueError):
            raise TaskError(f"{path}/log is damaged; move that folder away") from None
    if run:
        run.entries = list(entries.values())
    return run
