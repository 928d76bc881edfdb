"""One task on one node: every turn of its loop, its report, and what it registers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from msgspec import Struct

from remedy.common.errors import (
    CannotTell,
    Contradiction,
    InputError,
    Interruption,
    LeftOut,
    NodeLost,
    TaskError,
    Undetermined,
)
from remedy.common.masking import is_secret_name
from remedy.engine.changes.approval import leave_gap
from remedy.engine.changes.batch import Batch
from remedy.engine.changes.verification import Turn
from remedy.engine.fleet.peers import Peers, Stage
from remedy.engine.fleet.scheduler import Position
from remedy.engine.host import Failed, Host
from remedy.engine.options import Options
from remedy.engine.play.handlers import Handlers
from remedy.engine.play.items import NotRun, Outcome, take_turn
from remedy.engine.play.rendering import Bound, acting_user, environment_of, flag, loop_values
from remedy.engine.results import TaskReport
from remedy.engine.variables.layers import LEFT_OUT, UNKNOWN
from remedy.engine.variables.secrets import NamesRead, leaves, secrets_in, secrets_within, without_secrets
from remedy.node.view import View
from remedy.playbook.arguments import bind
from remedy.playbook.plays import Entry, Task, names_set_by
from remedy.playbook.templating.scope import Scope, is_template
from remedy.playbook.titles import title_of

_SKIPPED = {"changed": False, "failed": False, "skipped": True, "skip_reason": "Conditional result was False"}


class TaskRunner(Struct):
    host: Host
    stage: Stage
    options: Options
    batch: Batch
    handlers: Handlers
    before_writing: Callable[[], None]

    def open_report(self, entry: Entry, scope: Scope) -> TaskReport:
        name = title_of(entry)
        with contextlib.suppress(InputError, Interruption):
            name = str(scope.value(entry.name)) if is_template(entry.name) else name
        report = TaskReport(name, origin=str(entry.origin), tags=entry.tags, show_diff=entry.show_diff)
        report.provisional, report.unbound = self.host.provisional, self.host.past_gap
        report.no_log = _no_log(entry, scope)
        self.host.report.tasks.append(report)
        return report

    def bind(self, task: Task, scope: Scope, position: Position) -> Iterator[Bound]:
        """Lazily, so that each turn sees the variables that the one before it set."""
        if task.run_once:
            self.stage.variables.run.require(self.stage.variables.batch[:1], "it runs once, on")
        try:
            turns = list(loop_values(task, scope))
        except InputError:
            # `when: xs is defined` guards `loop: "{{ xs }}"`.
            with contextlib.suppress(InputError):
                if not scope.holds(task.when):
                    return
            raise
        for index, values in enumerate(turns):
            inner = scope.over(values) if values else scope
            try:
                yield self._bind_item(task, inner, values, index, position)
            except InputError as error:
                if task.loop is None:
                    raise
                yield Bound(inner, values, error=error)  # the other items are still tried

    def _bind_item(
        self, task: Task, scope: Scope, values: Mapping[str, object], index: int, position: Position
    ) -> Bound:
        if not scope.holds(task.when):
            return Bound(scope, values)
        host, read = self.host, NamesRead()
        watched = scope.over(read)
        view = View(
            host.name,
            host.seen,
            watched,
            Peers(self.stage, task, values, index, position),
            user=acting_user(task, scope, self.options.become, host.journal.become),
            environment=environment_of(task, scope),
            task=f"'{task.name}' ({task.origin})",
            secrets=partial(self._secrets, task, scope, values),
            secrets_read=partial(read.secrets, scope),
            no_log=_no_log(task, scope),
        )
        return Bound(scope, values, bind(task, watched), view)

    def run(self, task: Task, scope: Scope, bound: Iterable[Bound], position: Position) -> dict[str, object]:
        """Returns the variables that the task set. Raises `Failed`, unless the failure is ignored."""
        host, report = self.host, self.open_report(task, scope)
        report.resource = task.action
        results: list[dict[str, object]] = []
        variables: dict[str, object] = {}
        stops = unknown = False
        missing = UNKNOWN
        try:
            for each in bound:
                outcome = self._turn(task, each, report)
                if task.loop and task.register:  # the next item sees this one's result
                    latest = {**outcome.registered(), **each.loop_values} if outcome else UNKNOWN
                    self._keep({task.register: latest}, report, position)
                if outcome is None:
                    unknown = True
                    continue
                results.append({**outcome.registered(), **each.loop_values})
                stops |= outcome.failed
                variables |= outcome.variables
                self._keep(outcome.variables, report, position)
        except LeftOut as error:
            report.status = "skipped" if report.status == "ok" else report.status
            report.say(str(error))
            unknown, missing = True, LEFT_OUT
        except (TaskError, InputError, Undetermined) as error:
            if self._cannot_know(error):
                report.reach("undetermined", str(error))
                unknown = True
            else:
                report.reach("failed", str(error))
                results.append({"changed": False, "failed": True, "msg": str(error)})
                stops = True
        if unknown:
            if report.status == "undetermined" and task.resource.nature in ("state", "action"):
                leave_gap(host, task)
            variables = dict.fromkeys(names_set_by(task), missing)
        elif task.register:
            variables[task.register] = _summary(results) if task.loop else results[0]
        self._keep(variables, report, position)
        if report.message or is_template(task.name):
            self.learn_secrets(task, scope, {})
        if stops:
            report.is_check = False
            raise Failed(report, result=_summary(results) if task.loop else results[0])
        return variables

    def _turn(self, task: Task, bound: Bound, report: TaskReport) -> Outcome | None:
        """None where an audit cannot know the outcome."""
        if bound.error:
            self.learn_secrets(task, bound.scope, bound.loop_values)
            report.reach("failed", f"{self._about_item(task, bound)}{bound.error}")
            return Outcome(message=str(bound.error), failed=True)
        if not (bound.resource and bound.view):
            return Outcome(values=dict(_SKIPPED))
        host = self.host
        owes = self.handlers.owes(task.notify)
        turn = Turn(task, bound.resource, bound.view, report, owes)
        acts = task.resource.nature == "action"
        if acts:
            self.learn_secrets(task, bound.scope, bound.loop_values)
        shown = len(report.changes)
        host.journal.link.task = "" if task.resource.nature in ("state", "note") else title_of(task)
        try:
            outcome = take_turn(turn, self.batch, self.before_writing)
        except NotRun:
            report.reach("drifted")
            return None
        except NodeLost:
            report.reach("undetermined", "it was cut off, and how it ended is not known")
            raise
        except Contradiction as error:
            report.reach("failed", str(error))
            self.batch.drop("two tasks contradict each other")
            raise Failed(report) from None
        except (TaskError, InputError) as error:
            if self._cannot_know(error):
                raise
            outcome = Outcome(message=str(error), failed=True)
        finally:
            host.journal.link.task = ""
        for name in task.resource.reported & outcome.values.keys():
            report.add_data(name, outcome.values[name])
        too_early = host.provisional or (outcome.probed and host.unwritten)
        if outcome.failed and too_early and not host.writes and not task.ignore_errors:
            raise Undetermined(f"fails now, before the changes above are made: {outcome.message}")
        if outcome.changed or outcome.message or turn.verifies:
            self.learn_secrets(task, bound.scope, bound.loop_values)
        if outcome.check_failed and "stderr" in outcome.values:
            outcome.message += self.options.explain("{stdout}\n{stderr}".format_map(outcome.values))
        if outcome.failed or outcome.check_failed:
            report.is_check = not outcome.failed
            report.reach("failed", self._about_item(task, bound) + outcome.message)
        elif outcome.changed and (len(report.changes) > shown or not turn.edited):
            # Edits get their status when the batch is closed; they may yet cancel out.
            report.reach("changed" if host.writes else "ok", outcome.message)
            self.batch.notified.update(task.notify)
        else:
            report.reach("skipped" if outcome.values.get("skipped") else "ok", outcome.message)
            if acts and not turn.held:
                del report.changes[shown:]
        if acts and turn.edited:
            self.batch.close()
            host.past_action = True
        elif turn.edited and task.resource.nature == "probe":
            self.batch.close()
        return outcome

    def _cannot_know(self, error: Exception) -> bool:
        if isinstance(error, Undetermined):
            return True
        if self.host.writes or isinstance(error, InputError):
            return False
        return isinstance(error, CannotTell) or self.host.provisional

    def _about_item(self, task: Task, bound: Bound) -> str:
        if task.loop is None:
            return ""
        item = bound.loop_values[task.loop.variable]
        with contextlib.suppress(InputError):
            item = item if task.loop.label is None else bound.scope.value(task.loop.label)
        return f"{without_secrets(item)!s:.200}: "

    def _keep(self, variables: Mapping[str, object], report: TaskReport, position: Position) -> None:
        for name, value in variables.items():
            self.host.kept.set(name, value, position)
            hidden = report.no_log or is_secret_name(name)
            if not (isinstance(value, dict) and "changed" in value):
                self.host.secrets.update(leaves(value) if hidden else secrets_within(value))
            elif hidden:  # a task's result, with one for each item of a loop
                results = value.get("results")
                for result in results if isinstance(results, list) else [value]:
                    self.host.secrets.update(
                        leaves(result.get("stdout") if isinstance(result, dict) else result)
                    )

    def _secrets(
        self, task: Task, scope: Scope, values: Mapping[str, object], *peers: View
    ) -> frozenset[str]:
        self.learn_secrets(task, scope, values)
        run, play = self.stage.variables.run, self.stage.variables.play
        for peer in peers:
            tables = [run.extra, run.inventory.variables(peer.name), play.variables, play.defaults]
            theirs = secrets_in(peer.variables, [*tables, task.variables, task.parameters])
            self.host.secrets.update(self.stage.host(peer.name).secrets, theirs)
        return frozenset(self.host.secrets)

    def learn_secrets(self, entry: Entry, scope: Scope, values: Mapping[str, object]) -> None:
        run, play = self.stage.variables.run, self.stage.variables.play
        tables = [entry.variables, entry.parameters, *entry.environment]
        tables += [entry.arguments] if isinstance(entry, Task) else []
        self.host.secrets.update(
            secrets_within([each for name, each in values.items() if name != "ansible_loop"])
        )
        if play not in self.host.searched:
            self.host.searched.add(play)
            tables += [run.extra, run.inventory.variables(self.host.name), play.variables, play.defaults]
        self.host.secrets.update(secrets_in(scope, [table for table in tables if isinstance(table, Mapping)]))


def _no_log(entry: Entry, scope: Scope) -> bool:
    try:
        return flag(scope, entry.no_log, entry.origin)
    except (InputError, Interruption):
        return True


def _summary(results: list[dict[str, object]]) -> dict[str, object]:
    failed = any(result["failed"] for result in results)
    return {
        "results": results,
        "msg": "One or more items failed" if failed else "All items completed",
        "changed": any(result["changed"] for result in results),
        "failed": failed,
        "skipped": all(result.get("skipped") for result in results),
    }
