"""One node's way through one play."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from remedy.common.errors import InputError, LeftOut, NodeLost, Origin, TaskError, Undetermined
from remedy.common.hostlist import fold
from remedy.engine.changes.approval import leave_gap, notice_gap
from remedy.engine.changes.batch import Batch
from remedy.engine.fleet.peers import Peers, Stage
from remedy.engine.fleet.scheduler import FINISHED, Position
from remedy.engine.host import Failed, Halted, Host
from remedy.engine.journal.recovery import deal_with_cut_off_runs
from remedy.engine.options import Options
from remedy.engine.play.handlers import Handlers
from remedy.engine.play.prefetch import Lookahead
from remedy.engine.play.rendering import Bound, flag, loop_values
from remedy.engine.play.tasks import TaskRunner
from remedy.engine.variables.layers import LEFT_OUT, UNKNOWN
from remedy.facts.lazy import FACT_SETTINGS, Reader
from remedy.node.view import View
from remedy.playbook.plays import Entry, Guarded, Include, Meta, Step, Task, names_set_by, walk
from remedy.playbook.tags import is_selected
from remedy.playbook.templating.scope import Scope

# The moments of one step, as the last part of a position.
ARRIVED, WRITTEN, INSIDE, DONE = range(4)
MAX_INCLUDE_DEPTH = 32
# Stands for a step that the tags leave out, so that the others keep their positions.
_NOTHING = Meta(name="", origin=Origin(""), action="noop")


class _EndOfHost(Exception):
    pass


class _Shared(NamedTuple):
    """What the host that ran a `run_once` task hands to the others."""

    host: str
    variables: Mapping[str, object]
    failed: bool


class NodeRun:
    def __init__(self, host: Host, stage: Stage, options: Options) -> None:
        self.host = host
        self.stage = stage
        self.options = options
        self.play = stage.variables.play
        self.position: Position = ()
        self.batch = Batch(host, self._before_writing)
        self._handlers = Handlers(host, self.play, stage.variables.run, self.batch.notified)
        self.tasks = TaskRunner(host, stage, options, self.batch, self._handlers, self._before_writing)
        self._scope = stage.own_scope(host, self._look)
        self._facts = View(host.name, host.seen, stage.variables.in_task(self._scope, None), Peers(stage))
        self._guards = 0  # the blocks with `rescue` or `always` around the step at hand

    def run(self) -> None:
        host = self.host
        self.stage.read_as(host, self._catch_up)
        host.seen.forget_derived()
        self._forget_after_peers()
        try:
            if host.out:
                raise Failed  # it was left out for not matching the plan, and counts as a failed canary
            try:
                self._steps(self.play.steps, (), {})
            except (Failed, _EndOfHost):
                self.batch.close()
                raise
            self._reach((len(self.play.steps),))
            self._greet()
            self.batch.close()
        except _EndOfHost:
            pass
        except Failed:
            self._leave(failed=True)
        except Halted as halt:
            self.batch.drop(str(halt))
            host.report.stopped = str(halt)
            self._leave(failed=False)
        except Exception as error:  # whatever it is, it is this node's trouble alone
            self.batch.drop("the node was given up")
            if self.stage.scheduler.interrupted and isinstance(error, NodeLost):
                host.report.stopped = "interrupted"
            else:
                host.report.give_up(error)
            self._leave(failed=True)
        finally:
            self._reach(FINISHED)

    def _forget_after_peers(self) -> None:
        """What other nodes did meanwhile may show on this one: on a shared disk, or in its containers."""
        if self.host.writes and self.host.greeted:
            self.host.seen.forget()

    def _leave(self, *, failed: bool) -> None:
        self.host.out = True
        self.host.kept.cut_off(self.position, f"{self.host.name}, which did not get that far")
        if failed:
            self.stage.cohort.failed.append(self.host.name)

    def _steps(self, steps: Sequence[Step], at: Position, outer: Mapping[str, object]) -> None:
        steps = [step if self._selected(step) else _NOTHING for step in steps]

        def bind(index: int, hidden: Mapping[str, object]) -> Iterable[Bound]:
            task = steps[index]
            assert isinstance(task, Task)
            if task.run_once and self.stage.cohort.names[0] != self.host.name:
                raise Undetermined  # most likely another host's to run
            return self.tasks.bind(task, self._scope_in(task, outer).over(hidden), (*at, index))

        host = self.host
        ahead = Lookahead(steps, host.seen, bind, lambda task: host.writes and self._stands_apart(task))
        for index, step in enumerate(steps):
            here = (*at, index)
            self._reach((*here, ARRIVED))
            if self.stage.scheduler.interrupted:
                raise Halted("interrupted")
            if isinstance(step, Task):
                self._task(step, here, outer, ahead)
                if not FACT_SETTINGS.isdisjoint(names_set_by(step)):
                    host.seen.forget_derived()
            elif isinstance(step, Guarded):
                self._guarded(step, here, outer)
            elif isinstance(step, Meta) and step.role:
                self._handlers.include(step.role)
            elif step is not _NOTHING:
                self._control(step, here, outer)

    def _selected(self, step: Step) -> bool:
        return isinstance(step, Guarded) or is_selected(step, self.stage.tags, self.options.skip_tags)

    def _task(self, task: Task, here: Position, outer: Mapping[str, object], ahead: Lookahead | None) -> None:
        notice_gap(self.host, task)
        if self._stands_apart(task):
            self.batch.close()
        self._reach((*here, WRITTEN))
        if task.resource.nature == "fleet":
            self.stage.cohort.meet(self.position)
        scope = self._scope_in(task, outer)
        shared = self._run_elsewhere(here) if task.run_once else None
        variables: Mapping[str, object] = {}
        try:
            if shared:
                self._take_over(task, scope, shared)
                return
            bound = ahead.take(int(here[-1])) if ahead else None
            if self._greet() and ahead:
                bound = ahead.take(int(here[-1]))
            turns = self.tasks.bind(task, scope, here) if bound is None else bound
            variables = self.tasks.run(task, scope, turns, self.position)
            if self._judged_alone(task):
                self.batch.close()
        except Failed as failure:
            if task.register and isinstance(planned := variables.get(task.register), dict):
                self.host.kept.set(task.register, planned | failure.registered(), self.position)
            variables = self.host.kept.latest(names_set_by(task))
            if not self._ignores(task, scope):
                self._publish(task, here, _Shared(self.host.name, variables, True))
                raise
            for report in failure.reports:
                report.ignored = True
        self._publish(task, here, _Shared(self.host.name, variables, False))
        if self._ignores(task, scope):
            self.host.report.tasks[-1].ignored = True

    def _judged_alone(self, task: Task) -> bool:
        """Whether something reads how the task's own write ends."""
        read_in_rescue = bool(task.register) and self._guards > 0 and task.resource.nature == "state"
        return task.ignore_errors is not None or bool(task.failed_when) or task.run_once or read_in_rescue

    def _stands_apart(self, task: Task) -> bool:
        """Whether the changes before the task must be written first."""
        return self._judged_alone(task) or task.resource.nature not in ("state", "note")

    def _ignores(self, task: Task, scope: Scope) -> bool:
        try:
            return task.ignore_errors is not None and flag(scope, task.ignore_errors, task.origin)
        except (InputError, Undetermined):
            return False

    def _run_elsewhere(self, here: Position) -> _Shared | None:
        """A `run_once` task is the first living host's to run."""
        cohort = self.stage.cohort
        for name in cohort.names:
            if name == self.host.name or here in cohort.published:
                break
            cohort.wait_for(name, (*here, DONE))
        shared: _Shared | None = cohort.published.get(here)
        return shared

    def _publish(self, task: Task, here: Position, shared: _Shared) -> None:
        if task.run_once:
            self.stage.cohort.published.setdefault(here, shared)
            self._reach((*here, DONE))

    def _take_over(self, task: Task, scope: Scope, shared: _Shared) -> None:
        report = self.tasks.open_report(task, scope)
        self.host.secrets |= self.stage.host(shared.host).secrets
        if task.resource.nature != "note":
            self._forget_after_peers()
        for name, value in shared.variables.items():
            self.host.kept.set(name, value, self.position)
        if shared.failed:
            report.reach("failed", f"it runs once, and failed on {shared.host}")
            raise Failed(report)

    def _guarded(self, block: Guarded, here: Position, outer: Mapping[str, object]) -> None:
        self.batch.close()
        try:
            try:
                self._part(block.body, (*here, INSIDE, 0), outer)
            except Failed as failure:
                if not block.rescue:
                    raise
                for report in failure.reports:
                    report.ignored = True
                told = {
                    "ansible_failed_task": {"name": failure.reports[0].name},
                    "ansible_failed_result": failure.registered(),
                }
                self._part(block.rescue, (*here, INSIDE, 1), {**outer, **told})
        except Failed:
            self._part(block.always, (*here, INSIDE, 2), outer)
            raise
        self._part(block.always, (*here, INSIDE, 2), outer)

    def _part(self, steps: Sequence[Step], at: Position, outer: Mapping[str, object]) -> None:
        self._guards += 1
        try:
            self._steps(steps, at, outer)
        except Failed:
            self.batch.close()
            raise
        finally:
            self._guards -= 1
        self.batch.close()

    def _control(self, step: Meta | Include, here: Position, outer: Mapping[str, object]) -> None:
        scope = self._scope_in(step, outer)
        notice_gap(self.host, step)
        if isinstance(step, Include) and (not step.known or any(map(_meets_fleet, walk(step.known)))):
            self.batch.close()  # peers that take the include may wait for this node's changes
        try:
            turns = [values for values in loop_values(step, scope) if scope.over(values).holds(step.when)]
            if isinstance(step, Include):
                if len(here) > 3 * MAX_INCLUDE_DEPTH:
                    raise InputError(f"includes nested deeper than {MAX_INCLUDE_DEPTH} levels", step.origin)
                included = [step.load(str(scope.over(values).value(step.file))) for values in turns]
        except Undetermined as error:
            report, left_out = self.tasks.open_report(step, scope), isinstance(error, LeftOut)
            report.reach("skipped" if left_out else "undetermined", str(error))
            if not left_out:
                leave_gap(self.host, step)
            self._handlers.unsure |= isinstance(step, Include)
            for task in walk(step.known if isinstance(step, Include) else ()):
                for name in names_set_by(task) if isinstance(task, Task) else ():
                    self.host.kept.set(name, LEFT_OUT if left_out else UNKNOWN, self.position)
            # The host may have ended here, or got variables whose names are not known.
            if left_out and (not step.known if isinstance(step, Include) else step.action == "end_host"):
                report.say("so is the rest of the play")
                raise _EndOfHost from None
            return
        except (InputError, TaskError) as error:
            report = self.tasks.open_report(step, scope)
            report.reach("failed", str(error))
            self.tasks.learn_secrets(step, scope, {})
            raise Failed(report) from None
        if isinstance(step, Include):
            for index, values in enumerate(turns):
                self._steps(included[index], (*here, INSIDE, index), {**outer, **values})
        elif turns and step.action == "end_host":
            raise _EndOfHost
        elif turns and step.action == "flush_handlers" and self.play.handlers:
            self._flush_handlers(here, last=here == (len(self.play.steps) - 1,))

    def _flush_handlers(self, here: Position, *, last: bool) -> None:
        def run(handler: Task, sweep: int, index: int) -> None:
            self._task(handler, (*here, INSIDE, sweep, index), {}, None)
            self.batch.close()

        self._greet()
        if self.batch.would_notify:
            self.batch.close()
        self._handlers.flush(run, last=last)

    def _greet(self) -> bool:
        """At the first contact with the node. Tells whether that changed it."""
        host = self.host
        if host.greeted:
            return False
        host.seen.together([])
        host.greeted = True
        host.owed = frozenset(host.journal.marks)
        generation = host.seen.generation
        deal_with_cut_off_runs(host)
        return host.seen.generation != generation

    def _scope_in(self, entry: Entry, outer: Mapping[str, object]) -> Scope:
        scope = self.stage.variables.in_task(self._scope, entry)
        return scope.over(outer) if outer else scope

    def _look(self, reader: Reader) -> object:
        return self._facts.derive(reader, lambda: reader(self._facts))

    def _reach(self, position: Position) -> None:
        self.position = position
        self.stage.cohort.reach(self.host.name, position)

    def _catch_up(self, peer: str) -> Position:
        if self.host.seen.collecting:
            raise Undetermined  # a task that is bound early would see the peer's variables too soon
        if peer not in self.stage.cohort:
            return FINISHED
        self.stage.cohort.wait_for(peer, self.position)
        return self.position

    def _before_writing(self) -> None:
        cohort = self.stage.cohort
        goes_on = cohort.tolerated is None or cohort.meet(self.position)
        if self.stage.scheduler.interrupted:
            raise Halted("interrupted")
        if not goes_on:
            raise Halted(f"the play was stopped, because {fold(cohort.failed)} failed")


def _meets_fleet(entry: Entry) -> bool:
    return isinstance(entry, Task) and entry.resource.nature == "fleet"
