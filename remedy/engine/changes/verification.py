"""Looking at the node again after a write: are the targets as planned, and is the effect there?"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from remedy.common.errors import CannotTell, InputError, TaskError
from remedy.engine.host import Host
from remedy.engine.results import TaskReport
from remedy.node.changes import Target
from remedy.node.files import File, FileRead
from remedy.node.outcomes import Edit, Finding, Note, Problem
from remedy.node.reads import Command, Read
from remedy.node.view import View
from remedy.playbook.plays import Task
from remedy.resources.base import Resource

Job = Callable[[], None]


class Turn(Struct, eq=False):
    """One task on one node, for one item of its loop."""

    task: Task
    resource: Resource
    view: View
    report: TaskReport
    owes: Sequence[str] = ()  # the marks of the handlers that it notifies
    quiet: bool = False  # `changed_when` says that its edits do not count
    edited: bool = False
    held: bool = False  # it will not reach its goal, so there is no effect to try
    proofs: Sequence[Read[Any]] = ()

    @property
    def verifies(self) -> bool:
        return type(self.resource).verify is not Resource.verify and not self.held


def lay(view: View, edit: Edit) -> tuple[Edit, Any] | None:
    """Puts an edit into the view. Returns it with the state before it, unless it changes nothing."""
    before = view.state(edit.target)
    if before == edit.after:
        return None
    view.seen.planned[edit.target] = edit.after
    return edit, before


def foresee_proofs(turns: Sequence[Turn]) -> None:
    """Before a write, while the view still shows its outcome."""
    for turn in turns:
        if turn.verifies:
            with contextlib.suppress(TaskError, InputError):  # `verify` meets it again
                turn.proofs = list(turn.resource.proofs(turn.view))


def findings_of(turns: Sequence[Turn]) -> tuple[dict[Turn, list[Finding]], list[Job]]:
    """What each turn's `verify` finds, filled in as the jobs are run."""
    findings: dict[Turn, list[Finding]] = {}

    def verify(turn: Turn) -> None:
        try:
            findings[turn] = list(turn.resource.verify(turn.view))
        except CannotTell as error:
            findings[turn] = [Note(f"the effect could not be tried: {error}")]
        except (TaskError, InputError) as error:
            findings[turn] = [Problem(str(error))]

    return findings, [partial(verify, turn) for turn in turns]


def differences_left(
    host: Host, turns: Sequence[Turn], written: Mapping[Target[Any], Any], more: Sequence[Job]
) -> dict[Target[Any], str]:
    """Those of `written` that are not as planned, each with a message's tail. `more` shares the trips."""
    seen = host.seen
    files = {
        target: FileRead(target.path, False, target.user, 0 if state.digest else -1)
        for target, state in written.items()
        if isinstance(target, File)
    }
    others = written.keys() - files.keys()
    again = [turn for turn in turns if not others.isdisjoint(turn.view.looked_at)]
    seen.announce(files.values())
    for turn in again:
        seen.announce(turn.view.asked)
    for turn in turns if written else ():
        if turn.verifies:  # it will want most of what it read before, but not to run the same programs
            seen.announce(read for read in turn.view.asked if not isinstance(read, Command))
    if written or more:
        seen.together(more)
    left: dict[Target[Any], str] = {}
    for file, read in files.items():
        try:
            if not file.fits(file.record(file.state_in(seen.get(read))), file.record(written[file])):
                left[file] = ": something else rewrote it, or its file system does not keep what was set"
        except TaskError as error:
            left[file] = f": {error}"
    if again:
        try:
            left |= _planned_again(again, others)
        finally:
            seen.planned.clear()
            seen.links_planned = False
    return left


def _planned_again(turns: Sequence[Turn], targets: set[Target[Any]]) -> dict[Target[Any], str]:
    found: dict[Target[Any], Any] = {}
    for turn in turns:
        try:
            for planned in turn.resource.plan(turn.view):
                if isinstance(planned, Edit) and (laid := lay(turn.view, planned)):
                    found.setdefault(planned.target, laid[1])
        except (TaskError, InputError) as error:
            return dict.fromkeys(targets & turn.view.looked_at, f": {error}")
    wanted = turns[0].view.seen.planned
    return {
        target: ":\n" + target.diff(state, wanted[target]).rstrip()
        for target, state in found.items()
        if target in targets and state != wanted[target]
    }
