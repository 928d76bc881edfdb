"""The nodes' recorded runs, for people and for programs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from remedy.common.escapes import printable
from remedy.common.hostlist import fold
from remedy.engine.journal.history import History
from remedy.engine.journal.log import LoggedRun
from remedy.report.document import FORMAT, host_document
from remedy.report.grouping import said_lines
from remedy.report.style import Style

_MOST_TARGETS = 4


def _targets(run: LoggedRun) -> list[str]:
    labels = ("(hidden)" if entry.hidden else entry.label for entry in run.entries if entry.state != "failed")
    return list(dict.fromkeys(labels))


def history_document(history: History) -> dict[str, Any]:
    hosts: dict[str, Any] = {
        name: host_document(report) | {"runs": []} for name, report in history.troubles.items()
    }
    for name, recorded in history.runs.items():
        runs = [
            {
                "run": run.run,
                "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.started)),
                "operator": run.operator,
                "playbooks": run.playbooks,
                "state": run.state,
                "targets": _targets(run),
            }
            for run, _ in reversed(recorded)
        ]
        hosts[name] = {"status": "ok", "message": history.notes.get(name, ""), "runs": runs}
    return {"format": FORMAT, "hosts": hosts}


def history_lines(history: History, style: Style) -> Iterator[str]:
    """Oldest first, so that the newest is on the last screen."""
    runs: dict[str, dict[str, LoggedRun]] = {}
    for name, recorded in history.runs.items():
        for run, _ in recorded:
            runs.setdefault(run.run, {})[name] = run
    for parts in sorted(runs.values(), key=lambda parts: next(iter(parts.values())).started):
        first = next(iter(parts.values()))
        yield printable(f"{first.run}  {' '.join(first.playbooks)}  by {first.operator}")
        states: dict[str, list[str]] = {}
        for name, run in parts.items():
            states.setdefault(run.state, []).append(name)
        yield "  " + "; ".join(f"{state} on {fold(names)}" for state, names in states.items())
        targets = list(dict.fromkeys(target for run in parts.values() for target in _targets(run)))
        shown = targets if style.verbose else targets[:_MOST_TARGETS]
        more = f" and {len(targets) - len(shown)} more" if len(targets) > len(shown) else ""
        yield from style.prose("  ", None, printable(", ".join(shown) + more))
    if not runs:
        yield "No run is recorded on these nodes."
    for line in said_lines(history.notes | {name: each.message for name, each in history.troubles.items()}):
        yield from style.prose("", None, line)
