"""Other Pythons and their packages, from conda-forge, whose builds run on any Linux and so in nodes too."""

import os
import shutil
import sys
from pathlib import Path

from lab.machine import CACHE, LabError, capture, made_once

CONDA_CLIENT = "py-rattler==0.30.0"
INSTALL = """
import asyncio, os, sys, rattler
async def install(prefix, *packages):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # The client's threads can crash an orderly exit.
"""


def uv(*arguments: str | Path) -> None:
    program = os.environ.get("UV") or shutil.which("uv")
    if not program:
        raise LabError("uv is not installed: run ./check, which sets the machine up")
    capture([program, "--quiet", *map(str, arguments)], timeout=None)


def python(version: str) -> Path:
    """The interpreter of a version such as "3.6", fetched if it is not there yet."""
    return conda_environment(CACHE / f"python{version}", f"python={version}") / "bin" / f"python{version}"


def conda_environment(prefix: Path, *packages: str) -> Path:
    """`prefix`, into which these packages are fetched if it is not there yet."""

    def fetch() -> None:
        run = ("run", "--no-project", "--python", sys.executable, "--with", CONDA_CLIENT)
        uv(*run, "python", "-c", INSTALL, prefix, *packages)
        # Nodes cannot write here, and would compile the library again at every start.
        capture([f"{prefix}/bin/python", "-m", "compileall", "-q", f"{prefix}/lib"], check=False)

    return made_once(prefix, fetch)
