"""The edits planned since the last write: folded into changes, written in one request, and verified."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct, field

from remedy.common.errors import NodeLost, TaskError
from remedy.common.masking import redact
from remedy.engine.changes.approval import approve
from remedy.engine.changes.verification import Turn, differences_left, findings_of, foresee_proofs
from remedy.engine.host import Failed, Halted, Host
from remedy.engine.journal.writer import Write, Written
from remedy.engine.results import ChangeReport, TaskReport, TaskStatus
from remedy.node.changes import Change, Target
from remedy.node.outcomes import Edit, Problem

NO_WAY_BACK = "cannot be undone"


class Share(Struct, eq=False):
    """One task's part in a change."""

    turns: list[Turn]
    before: Any
    after: Any
    diff: str | None = None

    def seal(self, target: Target[Any]) -> None:
        """Trades the states for their diff, or many edits of a large file would each hold a copy of it."""
        if self.before != self.after:
            self.diff = target.diff(self.before, self.after)
        self.before = self.after = None


class Folded(Struct, eq=False):
    target: Target[Any]
    before: Any
    after: Any
    shares: dict[TaskReport, Share] = field(default_factory=dict)

    @property
    def turns(self) -> Iterator[Turn]:
        return (turn for share in self.shares.values() for turn in share.turns)

    def mark(self, status: TaskStatus, message: str = "") -> None:
        for report, share in self.shares.items():
            quiet = status in ("changed", "drifted") and all(turn.quiet for turn in share.turns)
            report.reach("ok" if quiet else status, message)


class Batch:
    def __init__(self, host: Host, before_writing: Callable[[], None]) -> None:
        self.host = host
        self.notified: set[str] = set()
        self._before_writing = before_writing
        self._turns: list[Turn] = []
        self._folded: dict[Target[Any], Folded] = {}
        self._of_outcomes: dict[Folded, Written] = {}  # what stands of the changes of tasks that advise

    @property
    def would_notify(self) -> bool:
        return any(turn.task.notify for folded in self._folded.values() for turn in folded.turns)

    @property
    def has_edits(self) -> bool:
        return bool(self._folded)

    def add(self, turn: Turn, edits: Iterable[tuple[Edit, Any]]) -> None:
        """`edits` come with the state before each, and are in the view already."""
        self._turns.append(turn)
        for edit, before in edits:
            target = edit.target
            folded = self._folded.get(target) or Folded(target, before, before)
            folded.before = target.completed(folded.before, before)
            if not target.keeps_place(before, edit.after):
                self._folded.pop(target, None)
            self._folded[target] = folded
            if folded.shares and turn.report not in folded.shares:
                next(reversed(folded.shares.values())).seal(target)
            share = folded.shares.setdefault(turn.report, Share([], before, before))
            if not share.turns or share.turns[-1] is not turn:
                share.turns.append(turn)
            folded.after = share.after = edit.after

    def drop(self, reason: str) -> None:
        """Reports what was planned as still to do, and writes none of it."""
        folded, self._folded, self._turns = self._folded, {}, []
        for each in folded.values():
            if each.before != each.after:
                self._show(each, Change(steps=()))
                each.mark("drifted", f"not applied: {reason}" if self.host.writes else "")

    def close(self) -> None:
        """Raises `Failed` where a change or its verification failed; the changes before it stay."""
        host, turns = self.host, self._turns
        pending = [each for each in self._folded.values() if each.before != each.after]
        self._folded, self._turns = {}, []
        writes, failure = self._changes(pending)
        made: dict[Folded, Written] = {}
        if not host.writes:
            for folded in writes:
                host.unwritten.add(folded.target)
                self._took_effect(folded, "drifted")
        elif writes:
            foresee_proofs(turns)
            made, write_failure = self._write(writes)
            failure = write_failure or failure
        failure = self._verify(turns, made) or failure
        if failure:
            raise failure

    def _changes(self, pending: Sequence[Folded]) -> tuple[dict[Folded, Write], Failed | None]:
        host = self.host
        changes: dict[Folded, Change | TaskError] = {}

        def work_out(folded: Folded) -> None:
            try:
                changes[folded] = folded.target.change(next(folded.turns).view, folded.before, folded.after)
            except TaskError as error:
                changes[folded] = error

        if pending:
            host.seen.together([partial(work_out, folded) for folded in pending])
        writes: dict[Folded, Write] = {}
        failure = None
        for folded in pending:
            change = changes[folded]
            host.unwritten.add(folded.target)
            hidden = self._show(folded, change if isinstance(change, Change) else Change(steps=()))
            if failure:
                folded.mark("drifted", "not applied: an earlier change failed" if host.writes else "")
            elif isinstance(change, TaskError):
                folded.mark("failed", str(change))
                failure = Failed(*folded.shares)
            elif not self._approved(folded):
                for unwritten in writes:
                    unwritten.mark("drifted", "not applied: the node no longer matches the plan")
                folded.mark("failed", "this change is not in the plan that was approved; audit again")
                writes, failure = {}, Failed(*folded.shares)
            elif (hold := change.hold) and hold.binds(host.disrupt):
                folded.mark("held", hold.reason)
                for report in folded.shares:
                    report.disruptive |= hold.until_disrupt
            else:
                label = redact(folded.target.label, host.secrets, by_name=False)
                writes[folded] = Write(
                    label="(hidden)" if any(report.no_log for report in folded.shares) else label,
                    change=change,
                    tasks=[redact(report.name, host.secrets, by_name=False) for report in folded.shares],
                    target=folded.target,
                    before=folded.before,
                    after=folded.after,
                    hidden=hidden,
                    owes=sorted({mark for turn in folded.turns if not turn.quiet for mark in turn.owes}),
                )
        return writes, failure

    def _approved(self, folded: Folded) -> bool:
        identity = partial(folded.target.identify, folded.before, folded.after)
        return approve(self.host, folded.shares, folded.target.label, identity)

    def _show(self, folded: Folded, change: Change) -> bool:
        """Gives each task its own part of the diff. Tells whether a rollback must hide it."""
        notes = change.notes if change.reversible else (*change.notes, NO_WAY_BACK)
        hidden = False
        for report, share in folded.shares.items():
            share.seal(folded.target)
            if (diff := share.diff) is not None:
                report.changes.append(ChangeReport(folded.target.label, diff, notes))
                hidden |= report.no_log or not report.show_diff
                hidden |= redact(diff, self.host.secrets, by_name=False) != diff
        return hidden

    def _took_effect(self, folded: Folded, status: TaskStatus) -> None:
        folded.mark(status)
        self.notified.update(name for turn in folded.turns if not turn.quiet for name in turn.task.notify)

    def _write(self, writes: dict[Folded, Write]) -> tuple[dict[Folded, Written], Failed | None]:
        host, pending = self.host, list(writes)
        try:
            self._before_writing()
            results = host.journal.write(list(writes.values()))
        except Halted as halt:
            for folded in pending:
                folded.mark("drifted", f"not applied: {halt}")
            raise
        except NodeLost:
            for folded in pending:
                folded.mark("undetermined", "the node was lost during the write; the next run will tell")
            raise
        except TaskError as error:
            first, *others = pending
            first.mark("failed", str(error))
            for folded in others:
                folded.mark("drifted", "not applied: an earlier change failed")
            return {}, Failed(*first.shares)
        finally:
            host.seen.forget()
        made, failure = {}, None
        for folded, written in zip(pending, results, strict=False):
            if written.error is None:
                made[folded] = written
                if any(turn.task.resource.advises for turn in folded.turns):
                    self._of_outcomes[folded] = written
                host.unwritten.discard(folded.target)
                self._took_effect(folded, "changed")
            else:
                folded.mark("failed", written.error)
                failure = Failed(*folded.shares)
        for folded in pending[len(results) :]:
            folded.mark("drifted", f"not applied: {'an earlier change failed' if failure else 'interrupted'}")
        return made, failure

    def _verify(self, turns: Sequence[Turn], made: dict[Folded, Written]) -> Failed | None:
        host = self.host
        changed = {turn for folded in made for turn in folded.turns}
        ready = [turn for turn in turns if turn.verifies and host.unwritten.isdisjoint(turn.view.looked_at)]
        host.seen.announce(read for turn in ready for read in turn.proofs)
        findings, jobs = findings_of(ready)
        failed: dict[TaskReport, None] = {}
        left = differences_left(host, turns, {each.target: each.after for each in made}, jobs)
        for folded in made:
            if folded.target in left:
                folded.mark(
                    "failed", f"{folded.target.label} still differs after the change{left[folded.target]}"
                )
                failed.update(dict.fromkeys(folded.shares))
        to_undo = set()
        for turn in ready:
            for finding in findings.get(turn, ()):
                turn.report.reach("failed" if isinstance(finding, Problem) else "ok", finding.message)
                if isinstance(finding, Problem) and turn in changed:
                    failed[turn.report] = None
                    to_undo |= {turn} if finding.undo else set()
                elif isinstance(finding, Problem):
                    turn.report.is_check = True
        for report in failed:
            report.is_check = False
        if to_undo:
            self._take_back([each for each in made.items() if not to_undo.isdisjoint(each[0].turns)])
        return Failed(*failed) if failed else None

    def take_back_outcomes(self) -> bool:
        """Tells whether there was anything to take back."""
        if changes := list(self._of_outcomes.items()):
            self._take_back(changes)
        return bool(changes)

    def _take_back(self, changes: Sequence[tuple[Folded, Written]]) -> None:
        journal = self.host.journal
        assert journal.folder
        changes = changes[::-1]
        results = journal.undo(journal.folder, [written.entry for _, written in changes])
        self.host.seen.forget()
        for (folded, _), result in zip(changes, results, strict=False):
            said = "the change was taken back" if result.error is None else f"not taken back: {result.error}"
            folded.mark("drifted", said)
            self._of_outcomes.pop(folded, None)
