"""The real PyTorch Gloo job that says whether a cluster works."""

import json
import subprocess
from pathlib import Path
from typing import Self

from lab.clusters.places import Place
from lab.clusters.plan import RENDEZVOUS_PORT
from lab.machine import CACHE, SCRIPTS, LabError
from lab.pythons import conda_environment

VERSION = "2.13.0"


def pytorch() -> Path:
    """The prefix of a PyTorch for the CPU: 200 MB to fetch, where PyPI's takes several GB."""
    return conda_environment(
        CACHE / f"pytorch-{VERSION}-cpu", "python=3.11", f"pytorch =={VERSION} cpu_generic*"
    )


class Gloo:
    """A process that has imported torch, and runs one job at a time."""

    def __init__(self) -> None:
        self.logs: Path | None = None  # a folder for the output of the last job's ranks
        self._server = subprocess.Popen(
            [pytorch() / "bin/python", "-I", SCRIPTS / "gloo_server.py"],
            env={"OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.communicate()

    def failure(self, place: Place, seconds: int) -> str | None:
        """Why the job fails there. Each node is rank 0 once, so that every name and rendezvous is tried."""
        assert self._server.stdin and self._server.stdout
        nodes = list(place.processes)
        for first, master in enumerate(nodes):
            ranks = [place.processes[node] for node in nodes[first:] + nodes[:first]]
            job = {"master": master.name, "port": RENDEZVOUS_PORT, "seconds": seconds, "ranks": ranks}
            print(json.dumps(job | {"logs": str(self.logs or "")}), file=self._server.stdin, flush=True)
            outcome, message = json.loads(self._server.stdout.readline() or '["error", "its server ended"]')
            if outcome == "error":
                raise LabError(f"the Gloo job could not be tried: {message}")
            if outcome == "failed":
                return f"Gloo fails in {place.name}, meeting at {master.name}: {message}"
        return None
