"""`python -m lab.corpus`: stages the corpus's jobs again, and writes their logs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import click

from lab.corpus import HEALTHY, LOGS
from lab.corpus.cases import CASES
from lab.corpus.pair import Pair
from lab.fleet import Lab
from lab.machine import LabError


def stage(name: str) -> bool:
    case = CASES[name]
    try:
        with Lab(f"corpus{list(CASES).index(name)}-{os.getpid()}") as lab:
            pair = Pair(lab, case.systemd)
            pair.one.run(case.one)
            pair.two.run(case.two)
            job = case.job(pair)
        if job.succeeded != name.startswith(f"{HEALTHY}/"):
            raise LabError(f"the job {'ran' if job.succeeded else 'failed'}:\n{job.log}")
    except (LabError, subprocess.TimeoutExpired) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return False
    log = LOGS / f"{name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(job.log)
    print(name, flush=True)
    return True


@click.command()
@click.argument("prefixes", nargs=-1)
@click.option("--jobs", type=click.IntRange(1, 16), default=2, help="Cases at a time. Default: 2.")
def main(prefixes: tuple[str, ...], jobs: int) -> None:
    """Stage the cases whose names start with one of PREFIXES, or all. Needs root."""
    if not (names := [name for name in CASES if name.startswith(prefixes or "")]):
        raise click.UsageError("no case has such a name")
    with ThreadPoolExecutor(jobs) as pool:
        staged = list(pool.map(stage, names))
    sys.exit(0 if all(staged) else 1)


if __name__ == "__main__":
    main(prog_name="python -m lab.corpus")
