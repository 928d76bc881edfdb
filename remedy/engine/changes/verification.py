"""Looking at the node again after a write: are the targets as planned, and is the effect there?"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from remedy.common.errors import CannotTell, InputError, TaskError
from remedy.engine.changes.invocation import Invocation
from remedy.node.changes import Target
from remedy.node.files import File, FileRead
from remedy.node.observations import Observations
from remedy.node.outcomes import Edit, Finding, Note, Problem
from remedy.node.reads import Command

Differences = dict[Target[Any], str]  # the targets that are not as planned, each with a message's tail


def foresee_proofs(invocations: Sequence[Invocation]) -> None:
    """Before a write, while the view still shows its outcome."""
    for each in invocations:
        if each.verifies:
            with contextlib.suppress(TaskError, InputError):  # `verify` meets it again
                each.proofs = list(each.resource.proofs(each.view))


def verify(
    seen: Observations, invocations: Sequence[Invocation], written: Mapping[Target[Any], Any]
) -> tuple[Differences, Iterable[tuple[Invocation, Finding]]]:
    """Reads files back, plans again for other targets, and tries each effect. All share their requests."""
    files = {
        target: FileRead(target.path, False, target.user, 0 if state.digest else -1)
        for target, state in written.items()
        if isinstance(target, File)
    }
    others = written.keys() - files.keys()
    again = [each for each in invocations if not others.isdisjoint(each.view.looked_at)]
    ready = [each for each in invocations if each.verifies and seen.unwritten.isdisjoint(each.view.looked_at)]
    seen.announce(read for each in ready for read in each.proofs)
    seen.announce(files.values())
    seen.announce(read for each in again for read in each.view.asked)
    for each in invocations if written else ():
        if each.verifies:  # it will want most of what it read before, but not to run the same programs
            seen.announce(read for read in each.view.asked if not isinstance(read, Command))
    findings: dict[Invocation, list[Finding]] = {}

    def try_effect(each: Invocation) -> None:
        try:
            findings[each] = list(each.resource.verify(each.view))
        except CannotTell as error:
            findings[each] = [Note(f"the effect could not be tried: {error}")]
        except (TaskError, InputError) as error:
            findings[each] = [Problem(str(error))]

    if written or ready:
        seen.together([partial(try_effect, each) for each in ready])
    left: Differences = {}
    for file, read in files.items():
        try:
            if not file.fits(file.record(file.state_in(seen.get(read))), file.record(written[file])):
                left[file] = ": something else rewrote it, or its file system does not keep what was set"
        except TaskError as error:
            left[file] = f": {error}"
    if again:
        try:
            left |= _planned_again(seen, again, others)
        finally:
            seen.forget_plans()
    return left, [(each, finding) for each in ready for finding in findings.get(each, ())]


def _planned_again(
    seen: Observations, invocations: Sequence[Invocation], targets: set[Target[Any]]
) -> Differences:
    found: dict[Target[Any], Any] = {}
    for each in invocations:
        try:
            for edit in each.resource.plan(each.view):
                if isinstance(edit, Edit) and (before := each.view.state(edit.target)) != edit.after:
                    seen.lay(edit.target, before, edit.after)
                    found.setdefault(edit.target, before)
        except (TaskError, InputError) as error:
            return dict.fromkeys(targets & each.view.looked_at, f": {error}")
    return {
        target: ":\n" + target.diff(state, seen.planned[target]).rstrip()
        for target, state in found.items()
        if target in targets and state != seen.planned[target]
    }
