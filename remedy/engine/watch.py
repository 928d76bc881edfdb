"""`--watch`: one audit after another, on connections that stay open."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator

from remedy.engine.fleet.fleet import Fleet
from remedy.engine.journal.writer import RunIdentity
from remedy.engine.operations import Playbooks, prepare
from remedy.engine.results import RunReport
from remedy.engine.run import Run


def rounds(playbooks: Playbooks, fleet: Fleet, seconds: float) -> Iterator[RunReport]:
    """A round starts every `seconds`, or when the one before it has ended. An interrupted one is the last."""
    # One identity for all rounds: names that are planned from the run's id would make a diff look new.
    plays, identity = prepare(playbooks, fleet), RunIdentity(playbooks.names)
    while True:
        due = time.monotonic() + seconds
        report = Run(plays, fleet, identity, writes=False, keep_links=True).run()
        yield report
        if report.interrupted:
            return
        gc.collect()  # a run is full of cycles, and the command line collects seldom
        time.sleep(max(due - time.monotonic(), 0))
        fleet.renew()
