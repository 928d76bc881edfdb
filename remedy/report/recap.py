"""The end of a run's text. It fits the last screen, and says how the nodes stand and what is wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct

from remedy.engine.results import HostReport, RunReport
from remedy.report.grouping import (
    STATES,
    TROUBLES,
    TaskGroup,
    brief_names,
    host_state,
    hosts_of,
    node_notes,
    node_troubles,
    run_title,
    task_state,
)
from remedy.report.style import BOLD, DIM, STATE_COLOURS, YELLOW, Style, clip

NODE_TROUBLES_IN_RECAP = 5  # up to so many kinds come before all else, and so are sure of a place
_MOST_ROWS, _NAME_WIDTH, _FEWEST_TROUBLE_ROWS = 6, 32, 6
_MOST_TARGETS = 10
_CHECKS_FOLLOW = "The checks saw the nodes as they are; apply tries them after the changes."


class _Trouble(Struct, frozen=True):
    state: str
    task: str
    kind: dict[str, list[str]]  # the hosts of each wording


def recap_lines(report: RunReport, groups: Sequence[TaskGroup], style: Style, spare: int = 0) -> list[str]:
    """`spare` rows of the screen are left for what follows."""
    took = f", {report.seconds:.1f} s" if report.seconds else ""
    lines = [style.paint(f"Recap of {run_title(report)}{took}", BOLD)]
    lines += _standings(report, style)
    ending = [style.paint(f"  {_CHECKS_FOLLOW}", DIM)] * _checks_follow(report)
    room = max(style.rows - style.rows_of([*lines, *ending]) - spare - 2, _FEWEST_TROUBLE_ROWS)
    return [*lines, *_trouble_lines(_troubles(report, groups), style, room), *ending]


def _checks_follow(report: RunReport) -> bool:
    tasks = [task for host in report.hosts.values() for task in host.tasks]
    failing = any(task.is_check and task_state(task) == "failed" for task in tasks)
    return failing and not report.wrote and any(task.status == "drifted" for task in tasks)


def _standings(report: RunReport, style: Style) -> Iterator[str]:
    rows: dict[tuple[str, str], list[str]] = {}
    causes_follow = len(node_troubles(report)) <= NODE_TROUBLES_IN_RECAP
    for host in report.hosts.values():
        if host.tasks or not (host.trouble and host.message and causes_follow):  # else its cause says it all
            rows.setdefault((host_state(host), _summary(host, report.wrote)), []).append(host.name)
    if len(rows) > _MOST_ROWS and not style.verbose:
        ways = Counter(state for state, _ in rows)
        merged: dict[tuple[str, str], list[str]] = {}
        for (state, summary), hosts in rows.items():
            merged.setdefault((state, summary if ways[state] == 1 else "in various tasks"), []).extend(hosts)
        rows = merged
    names = {key: brief_names(hosts, 10**9 if style.verbose else _NAME_WIDTH) for key, hosts in rows.items()}
    width = min(max(map(len, names.values()), default=0), _NAME_WIDTH)
    state_width = max((len(state) for state, _ in rows), default=0)
    for state, summary in sorted(rows, key=lambda key: STATES.index(key[0])):
        word = style.state(state, state_width if summary else 0)
        lead = f"  {names[state, summary]:<{width}}  {word}  "
        while style.abridged and style.rows_of([lead + summary]) > 1 and "," in summary:
            summary = summary.rpartition(",")[0]  # the last counts matter least
        yield (lead + summary).rstrip()


def _summary(host: HostReport, wrote: bool) -> str:
    counts = Counter(map(task_state, host.tasks))
    words = {"drifted": _drift_word(wrote)}
    parts = [f"{counts[state]} {words.get(state, state)}" for state in reversed(STATES) if counts[state]]
    return ", ".join(parts) or ("" if host.message or host.stopped else "nothing to do")


def _drift_word(wrote: bool) -> str:
    return "not applied" if wrote else "to change"


def _drifts(report: RunReport) -> list[_Trouble]:
    """The targets that differ, those of the same nodes together; the most shared first."""
    targets: dict[str, dict[str, None]] = {}
    for host in report.hosts.values():
        for task in host.tasks:
            if task.status == "drifted":
                for target in [change.target for change in task.changes] or [task.name]:
                    targets.setdefault(target, {})[host.name] = None
    shared: dict[tuple[str, ...], list[str]] = {}
    for target, on in targets.items():
        shared.setdefault(tuple(on), []).append(clip(" ".join(target.split()), 60))
    drifts = []
    for hosts, names in sorted(shared.items(), key=lambda entry: -len(entry[0])):
        more = f" and {len(names) - _MOST_TARGETS:,} more" * (len(names) > _MOST_TARGETS)
        drifts.append(
            _Trouble(_drift_word(report.wrote), "", {", ".join(names[:_MOST_TARGETS]) + more: [*hosts]})
        )
    return drifts


def _troubles(report: RunReport, groups: Sequence[TaskGroup]) -> list[_Trouble]:
    """Every task's commonest trouble comes before any task's second, so that no one task fills the screen."""
    subjects: dict[tuple[str, int], list[_Trouble]] = {}
    of_nodes = [_Trouble(state, "", kind) for state, kind in node_troubles(report)]
    first = [each for each in of_nodes if each.state != "stopped"]
    first = first if len(of_nodes) <= NODE_TROUBLES_IN_RECAP else []
    for trouble in of_nodes[len(first) :]:
        subjects.setdefault((trouble.state, -1), []).append(trouble)
    for index, group in enumerate(groups):
        for state, kind in group.by_message():
            if state in TROUBLES:
                subjects.setdefault((state, index), []).append(_Trouble(state, group.name, kind))
    worst_first = sorted(subjects, key=lambda key: (key[0] == "stopped", -STATES.index(key[0])))
    columns = [sorted(subjects[key], key=lambda each: -len(hosts_of(each.kind))) for key in worst_first]
    columns += [_drifts(report), [_Trouble("note", "", kind) for kind in node_notes(report)]]
    return first + [trouble for row in zip_longest(*columns) for trouble in row if trouble]


def _trouble_lines(troubles: Sequence[_Trouble], style: Style, room: int) -> Iterator[str]:
    share = max(room // max(len(troubles), 1), 4)
    for index, trouble in enumerate(troubles):
        state, task, kind = trouble.state, trouble.task, trouble.kind
        message, hosts = next(iter(kind.items()))
        where = f" on {brief_names(hosts_of(kind))}: " + (f"{clip(task, 50)}: " if task else "")
        example = "such as " if message.startswith(f"{hosts[0]} ") else f"as on {brief_names(hosts)}: "
        text = where + example * (len(kind) > 1) + _gist(message)
        lines = style.prose(f"  {state}", STATE_COLOURS.get(state, YELLOW), text, share)
        room -= style.rows_of(lines) if style.abridged else 1
        if room < (index < len(troubles) - 1) and not style.verbose:
            others = list({host: 0 for each in troubles[index:] for host in hosts_of(each.kind)})
            left = len(troubles) - index
            yield style.paint(f"  ... and {left} more on {brief_names(others)}; -v shows them", DIM)
            return
        yield from lines


def _gist(message: str) -> str:
    """One line. Of a program's output, which is indented, the last line most likely names the cause."""
    lines = [" ".join(line.split()) for line in message.split("\n") if line.strip()] or [""]
    if len(lines) > 1 and message.rpartition("\n")[2].startswith("  "):
        return f"{clip(lines[0], 40)} ... {lines[-1]}"
    return lines[0] + (f" (and {len(lines) - 1} more)" if len(lines) > 1 else "")
