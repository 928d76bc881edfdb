"""This controller's note of its latest run that wrote. It is a cache: the nodes' journals hold the runs.

A run that cut a node off may be recorded on that node alone, and then only this note tells of it.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection
from pathlib import Path

from remedy.engine.journal.writer import RunIdentity


def _path() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "remedy/latest-run.json")


def note_run(identity: RunIdentity, hosts: Collection[str]) -> None:
    with contextlib.suppress(OSError):
        _path().parent.mkdir(0o700, parents=True, exist_ok=True)
        _path().write_text(json.dumps([identity.id, identity.started, list(hosts)]))


def noted_run(hosts: Collection[str], after: float) -> str | None:
    """Its id, if it wrote to one of these hosts, and started after that time."""
    try:
        run, started, written = json.loads(_path().read_bytes())
        return str(run) if started > after and any(name in hosts for name in written) else None
    except (OSError, ValueError, TypeError):
        return None
