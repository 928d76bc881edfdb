"""What a plan or the prompt approves: a digest for each change that the audit found, and each gap in it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable

from remedy.engine.host import Host
from remedy.engine.results import TaskReport
from remedy.node.outcomes import Action
from remedy.node.reads import bytes_of
from remedy.playbook.plays import Entry
from remedy.playbook.titles import title_of


def _fingerprint(label: str, identity: str) -> str:
    return hashlib.sha256(bytes_of(f"{label}\0{identity}")).hexdigest()


def _gap(entry: Entry) -> str:
    return _fingerprint("undetermined", f"{entry.origin.line} {title_of(entry)}")


def approve(host: Host, tasks: Iterable[TaskReport], label: str, identity: Callable[[], str]) -> bool:
    """Notes a change for the plan, and tells whether it may be made."""
    if not host.takes_fingerprints and host.approved is None:
        return True
    fingerprint = _fingerprint(label, identity())
    host.report.fingerprints.append(fingerprint)
    if host.approved is None or fingerprint in host.approved:
        return True
    return host.past_action or any(task.unbound for task in tasks)


def identify(action: Action) -> str:
    """Its diff, and what else decides its effect."""
    command = action.command
    more = command.user, command.env, command.stdin
    return f"{action.summary}\0{more!r}" if any(more) else action.summary


def leave_gap(host: Host, entry: Entry) -> None:
    """An audit cannot tell what `entry` would change, so what follows is provisional, as after an action."""
    if host.takes_fingerprints and not host.past_action:
        host.report.fingerprints.append(_gap(entry))
    host.past_action = True


def notice_gap(host: Host, entry: Entry) -> None:
    """An apply may come to an approved gap with no action of its own before it: a peer ran that."""
    if host.approved and not host.past_gap:
        host.past_gap = _gap(entry) in host.approved
