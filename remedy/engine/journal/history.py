"""The runs that the nodes' journals hold."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from remedy.common.errors import NodeLost
from remedy.engine.fleet.fleet import Fleet
from remedy.engine.journal.log import LoggedRun
from remedy.engine.journal.writer import Journal, RunIdentity
from remedy.engine.results import HostReport
from remedy.node.reads import Identity

# Each with its journal: root's, or the login user's. A run is replayed only by its owner.
Runs = list[tuple[LoggedRun, Journal]]


class History(Struct):
    runs: dict[str, Runs]  # by host, oldest first
    troubles: dict[str, HostReport]
    notes: dict[str, str]


def read_history(fleet: Fleet, only: Sequence[str] = ()) -> History:
    names, identity = only or fleet.everyone(), RunIdentity()
    notes: dict[str, str] = {}
    fleet.prepare(names)
    runs, troubles = fleet.each(names, lambda name: _runs_of(name, fleet, identity, notes))
    if fleet.interrupted:
        raise KeyboardInterrupt
    return History(runs, troubles, notes)


def _runs_of(name: str, fleet: Fleet, identity: RunIdentity, notes: dict[str, str]) -> Runs:
    journals = [fleet.journal(name, identity, become=False)]
    if fleet.options.become is not False and journals[0].seen.get(Identity()).uid != 0:
        root = fleet.journal(name, identity, become=True)
        try:
            root.ask([])
            journals.append(root)
        except NodeLost as error:
            if error.unreachable or fleet.options.become:
                raise
            notes[name] = f"root's runs are not seen, only the login user's: {error}"
    runs = []
    for journal in journals:
        logged = journal.history()
        # Two inventory names for one machine share its journal; each answers for its own part of a run.
        mine = {run.run for run in logged if run.host == name}
        runs += [(run, journal) for run in logged if run.host == name or run.run not in mine]
    return sorted(runs, key=lambda each: each[0].started) if len(journals) > 1 else runs
