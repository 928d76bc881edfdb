from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from remedy.engine.results import TaskReport
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.playbook.plays import Task
from remedy.resources.base import Resource


class Invocation(Struct, eq=False):
    """One call of a resource: a task on a node, for one item of its loop."""

    task: Task
    resource: Resource
    view: View
    report: TaskReport
    owes: Sequence[str] = ()  # the marks of the handlers that it notifies
    quiet: bool = False  # `changed_when` says that its edits do not count
    edited: bool = False
    held: bool = False  # it will not reach its goal, so there is no effect to try
    proofs: Sequence[Read[Any]] = ()

    @property
    def verifies(self) -> bool:
        return type(self.resource).verify is not Resource.verify and not self.held
