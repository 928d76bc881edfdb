"""The fleet as a whole: which nodes fare alike, which stand out, and who reaches whom."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from remedy.engine.results import RunReport
from remedy.report.diffs import DiffFamily
from remedy.report.grouping import STATES, TaskGroup, host_state, task_state

MOST_SINGLE_COLUMNS = 24

Families = Mapping[str, Sequence[DiffFamily]]  # by target


class Column(Struct, frozen=True):
    hosts: list[str]
    state: str
    cells: tuple[str, ...]  # a state for each task; nothing where the task was not reached


class Oddity(Struct, frozen=True):
    task: int | None  # None: the node as a whole
    what: str


def columns(report: RunReport, groups: Sequence[TaskGroup]) -> list[Column]:
    """One for each node of a small fleet. In a large one, those that fare alike share one, worst first."""
    found: dict[object, Column] = {}
    merge = len(report.hosts) > MOST_SINGLE_COLUMNS
    for name, host in report.hosts.items():
        cells = tuple(task_state(group.reports[name]) if name in group.reports else "" for group in groups)
        state = host_state(host)
        found.setdefault((state, cells) if merge else name, Column([], state, cells)).hosts.append(name)
    if not merge:
        return list(found.values())
    return sorted(found.values(), key=lambda each: (-STATES.index(each.state), -len(each.hosts)))


def odd_nodes(
    report: RunReport, groups: Sequence[TaskGroup], diffs: Sequence[Families]
) -> list[tuple[list[str], tuple[Oddity, ...]]]:
    """The nodes that differ from a majority, with those that differ in the same ways together."""
    found: dict[str, list[Oddity]] = {
        name: [Oddity(None, f"{host.trouble}: {host.message}")] if host.trouble else []
        for name, host in report.hosts.items()
    }
    for index, (group, families) in enumerate(zip(groups, diffs, strict=True)):
        for name, what in (*_standing_out(group, families), *_cut_off(reach_map(report, group))):
            if name in found:  # a peer may be outside --limit
                found[name].append(Oddity(index, what))
    alike: dict[object, tuple[list[str], tuple[Oddity, ...]]] = {}
    for name, oddities in found.items():
        trouble = report.hosts[name].trouble
        key = (trouble, *(each for each in oddities if each.task is not None))
        if oddities:
            alike.setdefault(key, ([], tuple(oddities)))[0].append(name)
    return sorted(alike.values(), key=lambda each: (each[1][0].task is not None, -len(each[1]), len(each[0])))


def _cut_off(pairs: ReachMap | None) -> Iterable[tuple[str, str]]:
    if pairs and 2 * len(names := pairs.reached_by_nobody) < len(pairs.targets):
        yield from ((name, "reached by nobody") for name in names)


def _standing_out(group: TaskGroup, families: Families) -> Iterable[tuple[str, str]]:
    for name, task in group.reports.items():
        yield from ((name, f"has {value}") for value in task.data.get("odd_value", ()))
    states = {state: hosts for state, hosts in group.by_state().items() if state != "skipped"}
    total = sum(map(len, states.values()))
    usual = max(states, key=lambda state: len(states[state]), default="")
    if not usual or 2 * len(states[usual]) <= total:
        return
    for state, hosts in states.items():
        if state != usual:
            yield from ((name, f"{state}, where most are {usual}") for name in hosts)
    peers = set(states[usual])
    for target, found in families.items():
        members = sorted((family.everyone for family in found), key=len, reverse=True)
        if len(found) > 1 and 2 * len(members[0]) > total:
            others = dict.fromkeys(name for hosts in members[1:] for name in hosts if name in peers)
            yield from ((name, f"its diff of {target} is unlike most") for name in others)


class ReachMap(Struct):
    """What one `check_reachable` task tried: a row for each source, and a column for each target."""

    sources: list[str]
    targets: list[str]
    reached: dict[str, set[str]]
    unreached: dict[str, set[str]]

    @property
    def counts(self) -> tuple[int, int]:
        return sum(map(len, self.reached.values())), sum(map(len, self.unreached.values()))

    @property
    def reach_nobody(self) -> list[str]:
        return [name for name in self.sources if self.unreached[name] and not self.reached[name]]

    @property
    def reached_by_nobody(self) -> list[str]:
        return list(set().union(*self.unreached.values()).difference(*self.reached.values()))

    def runs(self, pairs: Mapping[str, set[str]]) -> Iterable[tuple[int, int, int]]:
        """Row, first column and length of each stretch of `pairs`."""
        place = {name: index for index, name in enumerate(self.targets)}
        for row, source in enumerate(self.sources):
            # Along a stretch, a column's number less its rank stays the same.
            numbers = sorted(place[target] for target in pairs[source])
            rank = 0
            for offset, length in Counter(number - at for at, number in enumerate(numbers)).items():
                yield row, offset + rank, length
                rank += length


def reach_map(report: RunReport, group: TaskGroup) -> ReachMap | None:
    reached, unreached = {}, {}
    for name, task in group.reports.items():
        failed, passed = set(task.data.get("unreached", ())), set(task.data.get("reached", ()))
        if failed or passed:
            reached[name], unreached[name] = passed - failed, failed  # a loop may have tried a pair twice
    if not reached:
        return None
    tried = set().union(*reached.values(), *unreached.values())
    targets = [name for name in report.hosts if name in tried] + sorted(tried - report.hosts.keys())
    return ReachMap(list(reached), targets, reached, unreached)
