"""A run as gauges in Prometheus's text format, for node_exporter's textfile collector."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from remedy.common.escapes import printable
from remedy.engine.results import HostStatus, RunReport, TaskStatus
from remedy.report.grouping import task_groups, task_state

_TASK_STATES = (*get_args(TaskStatus), "ignored")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def render(report: RunReport, playbooks: Sequence[str]) -> str:
    # The collector reads a whole folder, and refuses a series that two files share.
    run = {"command": report.command, "playbook": " ".join(playbooks)}

    def gauge(name: str, meaning: str, samples: Iterable[tuple[Mapping[str, str], float]]) -> Iterator[str]:
        yield f"# HELP remedy_{name} {meaning}\n# TYPE remedy_{name} gauge\n"
        for own, value in samples:
            labels = (
                f'{key}="{printable(text).translate(_ESCAPES)}"' for key, text in {**run, **own}.items()
            )
            yield f"remedy_{name}{{{','.join(labels)}}} {value}\n"

    statuses = {name: host.status for name, host in report.hosts.items()}
    on_node = {name: Counter(map(task_state, host.tasks)) for name, host in report.hosts.items()}
    of_task: dict[str, dict[str, set[str]]] = {}
    for group in task_groups(report):
        for state, hosts in group.by_state().items():
            of_task.setdefault(group.name, {}).setdefault(state, set()).update(hosts)
    gauges = [
        gauge("run_timestamp_seconds", "When the run ended.", [({}, int(time.time()))]),
        gauge("run_duration_seconds", "How long the run took.", [({}, round(report.seconds, 3))]),
        gauge(
            "run_exit_status", "The run's exit status; 0 where all holds.", [({}, int(report.exit_status))]
        ),
        gauge(
            "node_status",
            "1 for the status that the node has.",
            (
                ({"node": name, "status": status}, int(status == own))
                for name, own in statuses.items()
                for status in get_args(HostStatus)
            ),
        ),
        gauge(
            "node_tasks",
            "How many of the node's tasks have the status.",
            (({"node": name, "status": s}, own[s]) for name, own in on_node.items() for s in _TASK_STATES),
        ),
        gauge(
            "task_nodes",
            "On how many nodes the task has the status.",
            (
                ({"task": name, "status": state}, len(own.get(state, ())))
                for name, own in of_task.items()
                for state in _TASK_STATES
            ),
        ),
    ]
    return "".join(line for lines in gauges for line in lines)
