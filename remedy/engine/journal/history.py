"""The runs that the nodes' journals hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from remedy.common.errors import NodeLost
from remedy.engine.fleet.fleet import Fleet
from remedy.engine.fleet.scheduler import Scheduler
from remedy.engine.journal.log import LoggedRun
from remedy.engine.journal.writer import Journal, RunIdentity
from remedy.engine.results import HostReport
from remedy.node.observations import Observations
from remedy.node.reads import Identity


class Recorded(NamedTuple):
    run: LoggedRun
    journal: Journal  # root's, or the login user's: each is replayed only by its owner


class History(Struct):
    runs: dict[str, list[Recorded]] = field(default_factory=dict)  # by host, oldest first
    troubles: dict[str, HostReport] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


def read_history(fleet: Fleet, identity: RunIdentity, only: Sequence[str] = ()) -> History:
    names = only or fleet.everyone()
    fleet.prepare(names)
    history, scheduler = History(), Scheduler(fleet.options.forks)

    def read(name: str) -> None:
        try:
            history.runs[name] = (
                [] if scheduler.interrupted else _runs_of(name, fleet, identity, history.notes)
            )
        except Exception as error:
            history.troubles[name] = HostReport(name).give_up(error)

    scheduler.each(names, read, fleet.interrupt)
    if scheduler.interrupted:
        raise KeyboardInterrupt
    history.runs = {name: history.runs[name] for name in names if name in history.runs}
    return history


def _runs_of(name: str, fleet: Fleet, identity: RunIdentity, notes: dict[str, str]) -> list[Recorded]:
    own = fleet.journal(name, identity, become=False)
    journals = [own]
    if fleet.options.become is not False and Observations(own.ask).get(Identity()).uid != 0:
        root = fleet.journal(name, identity, become=True)
        try:
            root.ask([])
        except NodeLost as error:
            if error.unreachable or fleet.options.become:
                raise
            notes[name] = f"root's runs are not seen, only the login user's: {error}"
        else:
            journals.append(root)
    runs = []
    for journal in journals:
        logged = journal.history()
        # Two inventory names for one machine share its journal; each answers for its own part of a run.
        mine = {run.run for run in logged if run.host == name}
        runs += [Recorded(run, journal) for run in logged if run.host == name or run.run not in mine]
    return sorted(runs, key=lambda each: each.run.started) if len(journals) > 1 else runs
