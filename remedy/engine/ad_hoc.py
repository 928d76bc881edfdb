"""Looks at nodes without a playbook."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from remedy.common.errors import NodeLost, Origin
from remedy.common.source import Text
from remedy.engine.fleet.fleet import Fleet
from remedy.engine.fleet.peers import Peers, Stage
from remedy.engine.fleet.scheduler import Cohort, Scheduler
from remedy.engine.host import Host
from remedy.engine.journal.writer import RunIdentity
from remedy.engine.options import Options
from remedy.engine.results import Exit, HostReport
from remedy.engine.variables.layers import PlayVariables
from remedy.inventory import Inventory
from remedy.node.observations import Observations
from remedy.node.reads import Identity
from remedy.node.view import View
from remedy.playbook.plays import Play

T = TypeVar("T")


def exit_status_of(troubles: dict[str, HostReport]) -> Exit:
    statuses = {report.status for report in troubles.values()}
    return Exit.FAILED if "failed" in statuses else Exit.UNREACHABLE if statuses else Exit.OK


def visit(
    inventory: Inventory, options: Options, look: Callable[[View], T]
) -> tuple[dict[str, T], dict[str, HostReport]]:
    """What `look` finds on each host within the limit, and the trouble of those where it found nothing.

    It looks as root where sudo lets it. `options.become` True insists on that, and False never tries.
    """
    found: dict[str, T] = {}
    troubles: dict[str, HostReport] = {}
    identity, scheduler = RunIdentity(), Scheduler(options.forks)
    hosts: dict[str, Host] = {}
    with Fleet(inventory, options) as fleet:
        names = fleet.everyone()
        fleet.prepare(names)

        def host_of(name: str) -> Host:
            if name not in hosts:
                journal = fleet.journal(name, identity, become=options.become is not False)
                hosts.setdefault(
                    name, Host(name, journal, HostReport(name), Observations(journal.ask), False, False)
                )
            return hosts[name]

        play = Play(name="", origin=Origin(""), folder=Path(), hosts=Text("all", Origin("")), steps=())
        variables = PlayVariables(fleet.variables, play, names, names, True)
        peers = Peers(Stage(identity, variables, Cohort(scheduler, (), None), host_of, names, options))

        def reach(name: str) -> View:
            view = peers.fresh_view(name)
            try:
                view.get(Identity())
            except NodeLost as error:
                if error.unreachable or options.become is not None:
                    raise
                host_of(name).journal.become = False
                return peers.fresh_view(name)
            return view

        def one(name: str) -> None:
            try:
                if not scheduler.interrupted:
                    found[name] = look(reach(name))
            except Exception as error:
                troubles[name] = HostReport(name).give_up(error)
            finally:
                fleet.link(name).close()

        scheduler.each(names, one, fleet.interrupt)
    if scheduler.interrupted:
        raise KeyboardInterrupt
    return {n: found[n] for n in names if n in found}, {n: troubles[n] for n in names if n in troubles}
