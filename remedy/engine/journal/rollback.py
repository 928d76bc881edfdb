"""Undoes a run from the nodes' journals alone, so that any controller can."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from msgspec import Struct, field

from remedy.common.errors import InputError, TaskError
from remedy.common.hints import suggestion
from remedy.common.hostlist import fold
from remedy.engine.fleet.fleet import Fleet
from remedy.engine.fleet.scheduler import Scheduler
from remedy.engine.journal.history import History, Recorded, read_history
from remedy.engine.journal.latest_run import noted_run
from remedy.engine.journal.log import Entry
from remedy.engine.journal.writer import RunIdentity
from remedy.engine.options import Options
from remedy.engine.results import ChangeReport, HostReport, RunReport, TaskReport
from remedy.engine.variables.secrets import redact_reports
from remedy.inventory import Inventory
from remedy.node.changes import Target
from remedy.node.observations import Observations
from remedy.node.view import View


class _Undo(Struct, eq=False):
    entry: Entry
    report: TaskReport
    target: Target[Any] | None = None
    due: bool = False  # its undo is to be run, if only to record that it no longer stands


class _NodeRollback(Struct, dict=True):
    name: str
    recorded: Recorded
    disrupt: bool
    undos: list[_Undo] = field(default_factory=list)
    _recorded: dict[Target[Any], list[Any]] = field(default_factory=dict)  # by all the changes to a target

    @cached_property
    def view(self) -> View:
        return View.of_targets(self.name, Observations(self.recorded.journal.ask))

    def plan(self) -> list[TaskReport]:
        for entry in reversed(self.recorded.run.entries):
            if entry.stands:
                report = TaskReport(", ".join(entry.tasks), show_diff=not entry.hidden)
                self.undos.append(_Undo(entry, report, target := entry.target()))
                if target:
                    self._recorded.setdefault(target, []).extend((entry.before, entry.after))
        # A first pass gathers the reads of all; the second, in order, finds them answered.
        self.view.seen.together([partial(self._rehearse, undo) for undo in self.undos])
        records: dict[Target[Any], Any] = {}
        going: set[Target[Any]] = set()
        for undo in self.undos:
            try:
                self._judge(undo, records, going)
            except TaskError as error:
                undo.report.reach("failed", str(error))
        return [undo.report for undo in self.undos]

    def _rehearse(self, undo: _Undo) -> None:
        try:
            self._judge(_Undo(undo.entry, TaskReport(""), undo.target), {}, set())
        except TaskError:
            return

    def _judge(self, undo: _Undo, records: dict[Target[Any], Any], going: set[Target[Any]]) -> None:
        """`records` and `going` say how the targets will stand once the later changes are undone."""
        entry, report, target, view = undo.entry, undo.report, undo.target, self.view
        if entry.undo is None:
            report.reach("skipped", f"{entry.label} cannot be undone")
            undo.due = True
            return
        if target is None:
            raise TaskError(f"this release of remedy does not know how to undo a '{entry.kind}'; upgrade")
        found = records[target] if target in records else target.record_now(view, *self._recorded[target])
        restored = target.undone(found, entry.before)
        partial_state = entry.state != "done"
        if target.fits(found, entry.before) and not target.fits(found, entry.after) and not partial_state:
            report.reach("ok", f"{entry.label} is as it was before the run already")
            entry.undo, undo.due = [], True
            return
        # A file's undo checks for itself whether an unknown content is this run's doing.
        if not target.fits(found, entry.after) and not partial_state:
            report.reach("held", f"conflict: {entry.label} was changed since the run, and is left alone")
            return
        if obstacle := target.undo_obstacle(view, entry.before, going):
            report.reach("held", f"conflict: {entry.label} is left alone, because {obstacle}")
            return
        report.changes.append(ChangeReport(entry.label, target.undo_diff(view, found, restored, self._path)))
        if (hold := target.undo_hold(view)) and hold.binds(self.disrupt):
            report.reach("held", hold.reason)
            report.disruptive = hold.until_disrupt
            return
        records[target] = restored
        going.add(target)
        report.reach("drifted")
        undo.due = True

    @property
    def _path(self) -> str:
        return self.recorded.run.path

    def look_again(self) -> None:
        """Work may have started while the question stood."""
        self.view.seen.forget()
        for undo in self.undos:
            hold = (
                undo.target.undo_hold(self.view) if undo.target and undo.report.status == "drifted" else None
            )
            if hold and hold.binds(self.disrupt):
                undo.report.reach("held", hold.reason)
                undo.report.disruptive, undo.due = hold.until_disrupt, False

    def carry_out(self) -> None:
        run, journal = self.recorded
        due = [undo for undo in self.undos if undo.due]
        results = journal.undo(run.folder, [undo.entry for undo in due]) if due else []
        restored: dict[Target[Any], _Undo] = {}
        for undo, result in zip(due, results, strict=False):
            if result.error:
                undo.report.reach("failed", result.error)
            elif undo.target and undo.report.status == "drifted":
                undo.report.status = "changed"
                restored[undo.target] = undo
        self.view.seen.forget()
        self.view.seen.together([partial(self._verify, target, undo) for target, undo in restored.items()])
        if all(undo.report.status in ("changed", "ok", "skipped") for undo in self.undos):
            journal.settle(
                marks.get(run.run, "") for marks in (journal.cut_off(), journal.cut_off_rollbacks())
            )

    def _verify(self, target: Target[Any], undo: _Undo) -> None:
        try:
            if not target.fits(target.record_now(self.view, undo.entry.before), undo.entry.before):
                raise TaskError(f"{target.label} is not as it was before the run, although its undo ran")
        except TaskError as error:
            undo.report.reach("failed", str(error))


def _choose(history: History, wanted: str | None) -> str | None:
    runs = [[each.run for each in recorded] for recorded in history.runs.values()]
    if wanted is None:
        newest = [standing[-1] for own in runs if (standing := [run for run in own if run.stands])]
        if not newest:
            return None
        chosen = max(newest, key=lambda run: run.started)
        undone = (
            run.run for own in runs for run in own if run.state == "undone" and run.started > chosen.started
        )
        # A node that is down must not take the others one run further back.
        if history.troubles and (
            later := noted_run(history.troubles, chosen.started) or max(undone, default="")
        ):
            raise InputError(
                f"{fold(list(history.troubles))} cannot be read, and may still have run {later}; "
                f"name the run to undo: that one, or {chosen.run} before it"
            )
        return chosen.run
    known = {run.run for own in runs for run in own}
    matches = [wanted] if wanted in known else sorted(run for run in known if run.startswith(wanted))
    if len(matches) > 1:
        raise InputError(f"{wanted} fits several runs: {', '.join(matches[:5])}")
    if not matches and not history.troubles:
        raise InputError(
            f"no node has a run {wanted}{suggestion(wanted, known)}; `remedy history` lists them"
        )
    return matches[0] if matches else None


def _parts_of(run: str | None, history: History, options: Options) -> dict[str, list[_NodeRollback]]:
    return {
        name: [
            _NodeRollback(name, each, options.disrupt) for each in reversed(recorded) if each.run.run == run
        ]
        for name, recorded in history.runs.items()
    }


def _container_hosts(fleet: Fleet, nodes: dict[str, list[_NodeRollback]]) -> dict[str, None]:
    """These go first, where the rollback replaces a container."""
    entries = (entry for parts in nodes.values() for part in parts for entry in part.recorded.run.entries)
    if not any(entry.stands and entry.kind == "container.live" for entry in entries):
        return {}
    return dict.fromkeys(filter(fleet.is_container, nodes))


def rollback(
    inventory: Inventory,
    options: Options,
    wanted: str | None = None,
    *,
    dry_run: bool = False,
    confirm: Callable[[RunReport], bool] | None = None,
) -> RunReport:
    """Undoes the run `wanted`, or the newest that changed something and still stands."""
    started, scheduler = time.monotonic(), Scheduler(options.forks)
    with Fleet(inventory, options) as fleet:
        history = read_history(fleet, RunIdentity())
        run = _choose(history, wanted)
        hosts = {name: history.troubles.get(name) or HostReport(name) for name in fleet.everyone()}
        for name, note in history.notes.items():
            hosts[name].notes.append(note)
        nodes = _parts_of(run, history, options)
        inner = _container_hosts(fleet, nodes)
        outer = [name for name in nodes if name not in inner]

        def on_each(work: Callable[[_NodeRollback], None], names: Sequence[str]) -> None:
            def one(name: str) -> None:
                try:
                    for node in nodes[name] if not scheduler.interrupted else ():
                        work(node)
                except Exception as error:
                    hosts[name].give_up(error)

            scheduler.each(
                [name for name in names if nodes[name] and not hosts[name].trouble], one, fleet.interrupt
            )
            for name in inner:
                fleet.link(name).close()  # or its agent would make the container busy
            redact_reports(hosts.values(), {"": fleet.passwords()})

        def plan(node: _NodeRollback) -> None:
            hosts[node.name].tasks.extend(node.plan())

        on_each(plan, list(inner))
        on_each(plan, outer)
        report = RunReport(run or "", "rollback", hosts, wrote=False)
        to_do = any(task.status == "drifted" for host in hosts.values() for task in host.tasks)
        if not dry_run and not scheduler.interrupted:
            report.declined = bool(to_do and confirm and not confirm(report))
            if not report.declined:
                for names in (list(inner), outer):
                    on_each(_NodeRollback.look_again, names if confirm else [])
                    on_each(_NodeRollback.carry_out, names)
                # An old container that is back has the edits made before it was replaced, and their journal.
                if again := [name for name in inner if nodes[name] and not hosts[name].trouble]:
                    history = read_history(fleet, RunIdentity(), again)
                    hosts.update(history.troubles)
                    nodes.update(_parts_of(run, history, options))
                    for name in filter(nodes.get, history.runs):  # what is still held is said again
                        hosts[name].tasks[:] = [task for task in hosts[name].tasks if task.status != "held"]
                    on_each(plan, again)
                    on_each(_NodeRollback.carry_out, again)
                report.wrote = True
    report.interrupted, report.seconds = scheduler.interrupted, time.monotonic() - started
    return report
