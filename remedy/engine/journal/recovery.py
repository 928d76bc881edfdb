"""What a run does about earlier ones that were cut off on this node."""

from __future__ import annotations

from remedy.common.errors import TaskError
from remedy.engine.host import Host
from remedy.engine.journal.log import Entry, LoggedRun
from remedy.engine.results import TaskReport
from remedy.node.view import View

# The whole node's trouble, not a task's, so that no `ignore_errors`, `rescue` or `always` goes on to write.
_STUCK = "no task was run, because a half-made change could not be taken back"


def recover(host: Host) -> None:
    """Once a run, before its first task. An apply takes back a half-made change, as the agent would have."""
    journal = host.journal
    if journal.recovered:
        return
    host.seen.together([])  # makes the first request, unless that has been made
    journal.recovered = True
    cut_off, rollbacks = journal.cut_off(), journal.cut_off_rollbacks()
    if not cut_off and not rollbacks:
        return
    open_runs = set()
    for run in journal.history():
        undo = f"`remedy rollback {run.run}`"
        if run.run in cut_off and not run.ended:
            open_runs.add(run.run)
            made = sum(entry.state == "done" for entry in run.entries)
            ways_on = f"applying {' '.join(run.playbooks)} finishes it, and {undo} undoes it"
            _report(host, run, f"Run {run.run}", f"it had made {made} of its changes here; {ways_on}")
        elif run.run in rollbacks:
            _report(host, run, f"The rollback of {run.run}", f"{undo} finishes it")
    if host.writes:
        journal.settle([*rollbacks.values(), *(cut_off[run] for run in cut_off.keys() - open_runs)])


def _report(host: Host, run: LoggedRun, what: str, advice: str) -> None:
    report = TaskReport(f"{what} was cut off", "ok", advice, resource="journal")
    host.report.tasks.append(report)
    half_made = [entry for entry in reversed(run.entries) if entry.half_made]
    for entry in half_made:
        if entry.undo is None:
            report.say(f"its {entry.label} ({', '.join(entry.tasks)}) may not have run to the end")
        elif not host.writes:
            report.reach(
                "drifted", f"its change to {entry.label} may be half made; apply takes it back first"
            )
    if host.writes and (undoable := [entry for entry in half_made if entry.undo is not None]):
        _take_back(host, run, undoable, report)


def _take_back(host: Host, run: LoggedRun, entries: list[Entry], report: TaskReport) -> None:
    _spare_work(host, entries, report)
    for entry, result in zip(entries, host.journal.undo(entries, run.folder), strict=False):
        if (error := result.error) is None:
            report.reach("changed", f"its half-made change to {entry.label} was taken back")
        elif entry.kind == "file":
            report.say(error)  # someone's later edit, which the tasks will build on
        else:
            report.reach("failed", f"its half-made change to {entry.label} cannot be undone: {error}")
    if report.status == "failed":
        raise TaskError(_STUCK)


def _spare_work(host: Host, entries: list[Entry], report: TaskReport) -> None:
    """A job may have started since, in the very container that the undo would stop."""
    for entry in entries if not host.disrupt else ():
        target = entry.target()
        if target and (hold := target.undo_hold(View.of_targets(host.name, host.seen))):
            report.reach("failed", f"its half-made change is taken back only with --disrupt: {hold.reason}")
            raise TaskError(_STUCK)
