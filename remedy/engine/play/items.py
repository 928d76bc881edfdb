"""One turn of a task: its plan goes into the batch, or its action is run, and the outcome is judged."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msgspec import Struct, field

from remedy.common.errors import Contradiction, InputError, TaskError, Undetermined
from remedy.common.masking import redact
from remedy.common.source import BOOLEANS
from remedy.engine.changes.approval import approve, identify
from remedy.engine.changes.batch import NO_WAY_BACK, Batch
from remedy.engine.changes.verification import Turn, lay
from remedy.engine.journal.writer import Write
from remedy.engine.results import ChangeReport
from remedy.node.changes import Change, Step
from remedy.node.outcomes import Action, Edit, Held, Note, Problem, Result, TakeBack, Variables
from remedy.node.reads import Refusal
from remedy.node.view import View
from remedy.playbook.plays import Task
from remedy.resources.base import Resource


class NotRun(Undetermined):
    """The turn is an action, which an audit only reports."""


class Outcome(Struct):
    values: dict[str, object] = field(default_factory=dict)
    variables: dict[str, object] = field(default_factory=dict)
    message: str = ""
    changed: bool = False
    failed: bool = False
    check_failed: bool = False
    probed: bool = False

    def take(self, result: Result) -> None:
        self.values |= result.values
        self.message = result.message or self.message
        self.changed |= result.changed
        self.failed |= result.failed

    def registered(self) -> dict[str, object]:
        said = {"msg": self.message} if self.message else {}
        return {**said, **self.values, "changed": self.changed, "failed": self.failed or self.check_failed}


def only_looks(task: Task) -> bool:
    """Whether the playbook vouches that the task's command changes nothing."""
    return any(BOOLEANS.get(condition) is False for condition in task.changed_when)


def take_turn(turn: Turn, batch: Batch, before_writing: Callable[[], None]) -> Outcome:
    outcome = Outcome()
    edits: list[tuple[Edit, Any]] = []
    try:
        try:
            later = _plan(turn, edits, outcome)
        except BaseException:
            for edit, before in reversed(edits):
                turn.view.seen.planned[edit.target] = before
            edits.clear()
            raise
        finally:
            batch.add(turn, edits)
        turn.edited = bool(edits)
        if parts := [each for each in later if isinstance(each, Resource)]:
            turn.view.seen.together([partial(_announce, turn.view, part) for part in parts])
        for each in later:
            if outcome.failed:
                break
            if isinstance(each, Action):
                _act(turn, each, batch, before_writing, outcome)
            elif isinstance(each, TakeBack):
                if batch.take_back_outcomes():
                    outcome.take(Result(failed=True, message=f"{each.message}\n{outcome.message}".strip()))
            else:
                part = Turn(turn.task, each, turn.view, turn.report, turn.owes)
                _add_part(outcome, take_turn(part, batch, before_writing))
                turn.edited |= part.edited
                turn.held |= part.held
    except TaskError as error:
        if isinstance(error, Contradiction) or not turn.task.failed_when:
            turn.held = True
            raise
        outcome.take(Result(failed=True, message=str(error)))
    outcome.changed |= turn.edited
    _judge(turn, outcome)
    turn.quiet = not outcome.changed
    return outcome


def _announce(view: View, part: Resource) -> None:
    with contextlib.suppress(TaskError, InputError):  # its `plan` meets it again
        view.announce(part.reads(view))


def _add_part(outcome: Outcome, part: Outcome) -> None:
    outcome.failed |= part.failed
    outcome.check_failed |= part.check_failed
    outcome.message = f"{outcome.message}\n{part.message}".strip()


def _plan(turn: Turn, edits: list[tuple[Edit, Any]], outcome: Outcome) -> list[Action | Resource | TakeBack]:
    """Lays the edits, and returns what comes after them."""
    later: list[Action | Resource | TakeBack] = []
    report = turn.report
    for planned in turn.resource.plan(turn.view):
        match planned:
            case Edit():
                edits += filter(None, [lay(turn.view, planned)])
            case Action() | Resource() | TakeBack():
                later.append(planned)
            case Result():
                outcome.take(planned)
            case Variables(values):
                outcome.variables |= values
            case Note(message):
                report.say(message)
            case Problem(message):
                outcome.check_failed = True
                outcome.message = f"{outcome.message}\n{message}".lstrip("\n")
            case Held(message, target, diff):
                turn.held = True
                report.reach("held", message)
                report.changes += [ChangeReport(target, diff)] if diff else []
    return later


def _act(
    turn: Turn, action: Action, batch: Batch, before_writing: Callable[[], None], outcome: Outcome
) -> None:
    host, task, report = batch.host, turn.task, turn.report
    if batch.has_edits:
        batch.close()
    if not (action.settles or action.writes) and (only_looks(task) or task.runs_in_audit):
        (answer,) = host.journal.ask([action.command.call()])
        if isinstance(answer, Refusal):
            raise TaskError(answer.message)
        if host.writes:
            host.seen.forget()
        outcome.probed = True
        # What it registers may differ between an audit and an apply, if changes come before it.
        host.past_action |= bool(task.register and (host.unwritten or host.journal.folder))
        outcome.take(action.judge(action.command.parse(answer)))
        return
    diff = "".join(f"+{line}\n" for line in action.summary.splitlines())
    report.changes.append(ChangeReport(action.target, diff, (NO_WAY_BACK,)))
    if not approve(host, [report], action.target, lambda: identify(action)):
        raise TaskError("this action is not in the plan that was approved; audit again")
    if (hold := action.hold) and hold.binds(host.disrupt):
        turn.held = True
        report.reach("held", hold.reason)
        report.disruptive |= hold.until_disrupt
        return
    host.past_action = True
    if not host.writes:
        batch.notified.update(task.notify)
        raise NotRun
    before_writing()
    change = Change(steps=(Step(action.command.call()),), reversible=False)
    name = redact(report.name, host.secrets, by_name=False)
    try:
        results = host.journal.write(
            [Write(label=action.target, change=change, tasks=[name], owes=turn.owes)]
        )
    finally:
        host.seen.forget()
    if not results or results[0].error:
        raise TaskError(results[0].error if results else "interrupted before it ran")
    outcome.take(action.judge(action.command.parse(results[0].value)))
    if action.settles and not outcome.failed:
        _expect_settled(turn, action)


def _expect_settled(turn: Turn, done: Action) -> None:
    turn.view.seen.announce(turn.view.asked)
    for planned in turn.resource.plan(turn.view):
        if isinstance(planned, Action) and done.summary.endswith(planned.summary):
            raise TaskError(f"`{done.summary}` succeeded, and is still needed")


def _judge(turn: Turn, outcome: Outcome) -> None:
    task = turn.task

    def holds(conditions: Any) -> bool:
        own: Mapping[str, object] = {task.register: outcome.registered()} if task.register else {}
        return turn.view.variables.over(own).holds(conditions)

    if task.changed_when:
        outcome.changed = holds(task.changed_when)
    if task.failed_when:
        was_failed = outcome.failed or outcome.check_failed
        outcome.failed, outcome.check_failed = holds(task.failed_when), False
        if outcome.failed and not was_failed:
            outcome.message = f"failed_when holds: {' and '.join(map(str, task.failed_when))}"
        elif was_failed and not outcome.failed:
            outcome.values.setdefault("msg", outcome.message)
            outcome.message = ""
