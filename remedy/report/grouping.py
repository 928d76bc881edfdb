"""A run by task instead of by node, with the nodes that share an outcome put together."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct, field

from remedy.common.escapes import printable
from remedy.common.hostlist import fold
from remedy.engine.results import HostReport, RunReport, TaskReport

# Worst last. "ignored" is a failure that the playbook took care of; "stopped", a node that was cut short.
STATES = (
    *("skipped", "ok", "ignored", "changed", "drifted"),
    *("undetermined", "held", "stopped", "failed", "unreachable"),
)
TROUBLES = ("undetermined", "held", "failed")
# What differs from node to node in one kind of message: numbers, addresses, ids and ranges of names.
_PARTICULARS = re.compile(r"\[[\d,-]+\]|\b(?=[a-f]*\d)[\da-f]{6,}\b|\d+")


def task_state(task: TaskReport) -> str:
    return "ignored" if task.ignored and task.status == "failed" else task.status


def host_state(host: HostReport) -> str:
    status = host.status
    return "stopped" if host.stopped and status == "drifted" else status


def brief_names(hosts: list[str], width: int = 40) -> str:
    folded = fold(hosts)
    if len(folded) <= width or len(hosts) == 1:
        return folded
    count = f" ({len(hosts):,} nodes)"
    head = folded[: width - len(count) - len("...]")].rpartition(",")[0] or hosts[0]
    return f"{head},...{']' * (head.count('[') > head.count(']'))}{count}"


def said_lines(messages: Mapping[str, str]) -> Iterator[str]:
    """Each message once, after the hosts that have it."""
    hosts: dict[str, list[str]] = {}
    for host, message in messages.items():
        hosts.setdefault(message, []).append(host)
    return (printable(f"{fold(names)}: {message}") for message, names in hosts.items())


def alike(messages: Iterable[tuple[str, str]]) -> list[dict[str, list[str]]]:
    """Sorts pairs of host and message into kinds, each with the hosts of each wording."""
    kinds: dict[str, dict[str, list[str]]] = {}
    wordings: dict[str, list[str]] = {}
    for host, message in messages:
        wordings.setdefault(message, []).append(host)
    for message, hosts in wordings.items():
        general = message.replace(hosts[0], "0") if len(hosts) == 1 else message
        kinds.setdefault(_PARTICULARS.sub("0", general), {})[message] = hosts
    return list(kinds.values())


def hosts_of(kind: dict[str, list[str]]) -> list[str]:
    return [host for hosts in kind.values() for host in hosts]


class TaskGroup(Struct):
    name: str
    origin: str
    reports: dict[str, TaskReport] = field(default_factory=dict)  # by host

    @property
    def provisional(self) -> bool:
        return any(each.provisional and each.status != "skipped" for each in self.reports.values())

    def by_state(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for host, report in self.reports.items():
            groups.setdefault(task_state(report), []).append(host)
        return groups

    def by_message(self) -> list[tuple[str, dict[str, list[str]]]]:
        """Each kind of message with its state; the worst first."""
        said: dict[str, list[tuple[str, str]]] = {}
        for host, report in self.reports.items():
            if report.message:
                said.setdefault(task_state(report), []).append((host, report.message))
        return [(state, kind) for state in reversed(STATES) for kind in alike(said.get(state, ()))]

    def by_change(self) -> dict[str, dict[tuple[str, tuple[str, ...]], list[str]]]:
        """For each target, the hosts of each diff with its notes; the most shared first."""
        targets: dict[str, dict[tuple[str, tuple[str, ...]], list[str]]] = {}
        for host, report in self.reports.items():
            for change in report.changes:
                hosts = targets.setdefault(change.target, {}).setdefault((change.diff, change.notes), [])
                if host not in hosts[-1:]:
                    hosts.append(host)
        return {
            target: dict(sorted(diffs.items(), key=lambda item: -len(item[1])))
            for target, diffs in targets.items()
        }


def task_groups(report: RunReport) -> list[TaskGroup]:
    """In the order run. A task that only some nodes had stands after the one that came before it there."""
    groups: dict[tuple[str, int], TaskGroup] = {}
    following: dict[tuple[str, int] | None, tuple[str, int] | None] = {None: None}
    for host in report.hosts.values():
        seen: Counter[str] = Counter()
        previous = None
        for task in host.tasks:
            # Several tasks can stand on one line, and a name can differ from host to host.
            place = task.origin or task.name
            key = place, seen[place]
            seen[place] += 1
            if key not in groups:
                groups[key] = TaskGroup(task.name, task.origin)
                following[key], following[previous] = following[previous], key
            groups[key].reports[host.name] = task
            previous = key
    ordered, current = [], following[None]
    while current:
        ordered.append(groups[current])
        current = following[current]
    return ordered


def node_troubles(report: RunReport) -> list[tuple[str, dict[str, list[str]]]]:
    """Why nodes as a whole failed, were not reached or were cut short: each kind of cause with its state."""
    said: dict[str, list[tuple[str, str]]] = {}
    for host in report.hosts.values():
        if cause := host.message or host.stopped:
            said.setdefault(host.trouble or "stopped", []).append((host.name, cause))
    return [(state, kind) for state in reversed(STATES) for kind in alike(said.get(state, ()))]


def node_notes(report: RunReport) -> list[dict[str, list[str]]]:
    return alike((host.name, note) for host in report.hosts.values() for note in host.notes)


def run_title(report: RunReport) -> str:
    if report.command == "rollback":
        what = f"the rollback of run {report.run}" if report.run else "the rollback: no run is left to undo"
        return what if report.wrote else f"{what} (dry run)"
    changed = any(task.status == "changed" for host in report.hosts.values() for task in host.tasks)
    return f"run {report.run}" if report.wrote and changed else f"the {report.command}"
