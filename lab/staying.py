"""A lab for people, which stays up between commands."""

import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from lab.fleet import Lab, directory_of, is_up
from lab.machine import LabError


def start_staying(name: str, furnish: Callable[[Lab], None]) -> NoReturn:
    """Exits when the lab is up."""
    finished, finish = os.pipe()
    if os.fork():
        os.close(finish)
        sys.exit(0 if os.read(finished, 1) else 1)
    # A lab ends with its owner, so this child stays behind to be that.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with Lab(name) as lab:
        furnish(lab)
        pids = {"owner": os.getpid(), "controller": lab.pid, "nodes": {n.name: n.pid for n in lab.nodes}}
        (lab.directory / "pids.json").write_text(json.dumps(pids))
        print(f"Lab {name} is up. Its inventory is {lab.inventory}", flush=True)
        os.setsid()
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.write(finish, b".")
        while True:
            signal.pause()


def pids_of(name: str) -> Any:
    record = directory_of(name) / "pids.json"
    if not (is_up(record.parent) and record.exists()):
        raise LabError(f"no lab {name} was started by 'python -m lab up'")
    return json.loads(record.read_text())
