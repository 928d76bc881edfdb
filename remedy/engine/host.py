"""What a run keeps for one node, from play to play."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field

from remedy.engine.journal.writer import Journal
from remedy.engine.results import HostReport, TaskReport
from remedy.engine.variables.layers import Kept
from remedy.node.changes import Target
from remedy.node.observations import Observations


class Failed(Exception):
    """These tasks failed, and their reports say why. The node stops, unless a `rescue` takes over."""

    def __init__(self, *reports: TaskReport, result: dict[str, object] | None = None) -> None:
        self.reports = reports
        self.result = result  # what the task registered, unless it failed only when its edits were written

    def registered(self) -> dict[str, object]:
        return self.result or {"changed": False, "failed": True, "msg": self.reports[0].message}


class Halted(Exception):
    """The node must stop through no fault of its own."""


class Host(Struct, eq=False):
    name: str
    journal: Journal
    report: HostReport
    seen: Observations
    writes: bool  # False in an audit
    disrupt: bool
    takes_fingerprints: bool = False
    approved: frozenset[str] | None = None
    kept: Kept = field(default_factory=Kept)
    secrets: set[str] = field(default_factory=set)
    searched: set[object] = field(default_factory=set)  # the plays whose secrets are known
    unwritten: set[Target[Any]] = field(default_factory=set)  # what differs from the plan on the real node
    past_action: bool = False  # an action was run or, in an audit, would have been
    past_gap: bool = False  # the approved plan left a task undetermined, and the apply has come to it
    owed: frozenset[str] = frozenset()  # the marks that earlier runs left
    greeted: bool = False
    out: bool = False  # it takes no further part
    plays_left: int = 0

    @property
    def provisional(self) -> bool:
        return self.past_action and not self.writes
