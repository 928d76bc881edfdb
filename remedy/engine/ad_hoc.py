"""Looks at nodes without a playbook."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TypeVar

from remedy.common.errors import NodeLost, Origin
from remedy.common.source import Text
from remedy.engine.fleet.cohorts import Cohort
from remedy.engine.fleet.fleet import Fleet
from remedy.engine.fleet.peers import CohortPlay
from remedy.engine.fleet.scheduler import Scheduler
from remedy.engine.host import Host
from remedy.engine.journal.writer import Journal, RunIdentity
from remedy.engine.options import Options
from remedy.engine.results import HostReport
from remedy.engine.variables.layers import PlayVariables
from remedy.inventory import Inventory
from remedy.node.reads import Identity
from remedy.node.view import View
from remedy.playbook.plays import Play

T = TypeVar("T")

_NO_PLAY = Play(name="", origin=Origin(""), folder=Path(), hosts=Text("all", Origin("")), steps=())


def visit(
    inventory: Inventory, options: Options, look: Callable[[View], T]
) -> tuple[dict[str, T], dict[str, HostReport]]:
    """What `look` finds on each host within the limit, and the trouble of those where it found nothing.

    It looks as root where sudo lets it. `options.become` True insists on that, and False never tries.
    """
    return visit_journals(inventory, options, lambda view, _: look(view))


def visit_journals(
    inventory: Inventory, options: Options, look: Callable[[View, Journal], T]
) -> tuple[dict[str, T], dict[str, HostReport]]:
    identity, scheduler = RunIdentity(), Scheduler(options.forks)

    @cache
    def host(name: str) -> Host:
        return Host(name, fleet.journal(name, identity, become=options.become is not False), HostReport(name))

    def one(name: str) -> T:
        with closing(fleet.link(name)):
            view = play.view_of(name)
            try:
                view.get(Identity())
            except NodeLost as error:
                if error.unreachable or options.become is not None:
                    raise
                host(name).journal.become = False
                view = play.view_of(name)
            return look(view, host(name).journal)

    with Fleet(inventory, options) as fleet:
        fleet.prepare(names := fleet.everyone())
        variables = PlayVariables(fleet.variables, _NO_PLAY, names, names, True)
        with closing(CohortPlay(identity, variables, Cohort(scheduler, (), None), host, names)) as play:
            found = fleet.each(names, one, scheduler)
    if fleet.interrupted:
        raise KeyboardInterrupt
    return found
