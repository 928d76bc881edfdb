"""`python -m lab.clusters`: examines remedy on the clusters of a range of seeds."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import count
from queue import SimpleQueue
from textwrap import indent

import click

from lab.clusters.build import build
from lab.clusters.diagnosis import examine_diagnosis
from lab.clusters.exam import GOOD, PATIENT, Outcome, Result, examine, first_failure, job_failure
from lab.clusters.faults import draw
from lab.clusters.gloo import Gloo
from lab.clusters.plan import Cluster
from lab.fleet import Lab
from lab.machine import LabError
from lab.staying import start_staying

LEAST_SHARE = 0.95


@click.command()
@click.argument("first", type=click.IntRange(0))
@click.argument("last", type=click.IntRange(0), required=False)
@click.option("--jobs", type=click.IntRange(1, 16), default=4, help="Seeds at a time. Default: 4.")
@click.option("--keep", is_flag=True, help="Build one seed's cluster, run its job, and leave it up.")
@click.option("--job-only", is_flag=True, help="Leave remedy out: see that each job ends as it was drawn to.")
@click.option("--diagnose", is_flag=True, help="Examine `remedy diagnose`, and not the playbooks.")
@click.option("--broken", type=click.IntRange(1), help="In place of LAST: go on until so many are broken.")
@click.option("--verbose", "-v", is_flag=True, help="Tell what happened on the good seeds too.")
def main(
    first: int,
    last: int | None,
    jobs: int,
    keep: bool,
    job_only: bool,
    diagnose: bool,
    broken: int | None,
    verbose: bool,
) -> None:
    """Build the clusters of the seeds FIRST to LAST, and judge remedy on each by a real job. Needs root."""
    if broken and last is not None:
        raise click.UsageError("--broken takes the place of LAST")
    seeds_drawn = range(first, (first if last is None else last) + 1)
    clusters = list(_until_broken(first, broken) if broken else map(draw, seeds_drawn))
    if not clusters or (keep and len(clusters) > 1):
        raise click.UsageError("--keep takes one seed" if clusters else "LAST is less than FIRST")
    if keep:
        start_staying(f"seed{first}", lambda lab: _show(lab, clusters[0]))
    servers: SimpleQueue[Gloo] = SimpleQueue()

    def take(cluster: Cluster) -> Result:
        gloo = servers.get()
        try:
            with Lab(f"seed{cluster.seed}-{os.getpid()}") as lab:
                build(lab, cluster)
                if job_only:
                    return Result(
                        Outcome.AS_DRAWN, (first_failure(lab, cluster, gloo, PATIENT) or "it runs",)
                    )
                return (examine_diagnosis if diagnose else examine)(lab, cluster, gloo)
        except (LabError, subprocess.TimeoutExpired) as error:
            return Result(Outcome.UNTRIED, (str(error),))
        finally:
            servers.put(gloo)

    seeds: dict[Outcome, list[int]] = {outcome: [] for outcome in Outcome}
    with ExitStack() as stack:
        for _ in clusters[:jobs]:
            servers.put(stack.enter_context(Gloo()))
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        taken = {pool.submit(take, cluster): cluster for cluster in clusters}
        for future in as_completed(taken):
            cluster, (outcome, reasons) = taken[future], future.result()
            seeds[outcome].append(cluster.seed)
            print(f"{cluster.seed}: {outcome.value}: {cluster}", flush=True)
            if verbose or outcome not in GOOD:
                print(indent("\n".join(reasons), "    "), flush=True)
    sys.exit(0 if _sum_up(seeds, clusters, diagnose) else 1)


def _until_broken(first: int, wanted: int) -> Iterator[Cluster]:
    for cluster in map(draw, count(first)):
        yield cluster
        if not (wanted := wanted - cluster.is_broken):
            return


def _show(lab: Lab, cluster: Cluster) -> None:
    build(lab, cluster)
    with Gloo() as gloo:
        print(cluster, job_failure(lab, cluster, gloo) or "The job runs.", sep="\n")
    print(f"Try: python -m lab run {lab.name} remedy audit {' '.join(cluster.hardware.playbooks)}")


def _sum_up(seeds: dict[Outcome, list[int]], clusters: list[Cluster], diagnose: bool) -> bool:
    """Prints the counts, and says whether they are good enough."""
    broken = [cluster for cluster in clusters if cluster.is_broken]
    kinds = Counter("incurable" if each.incurable else bool(each.gloo_faults) for each in broken)
    print(f"\nWorking: {len(clusters) - len(broken)}. Broken: {len(broken)}", end=" ")
    print(f"({kinds[False]} for NCCL or HCCL alone, {kinds['incurable']} incurable).")
    for outcome, found in seeds.items():
        if found:
            which = f": {' '.join(map(str, sorted(found)))}" if found and outcome not in GOOD else ""
            print(f"{len(found):5} {outcome.value.lower()}{which}")
    if diagnose:
        first = len(seeds[Outcome.NAMED]) + len(seeds[Outcome.MISSED_WITHOUT])
        among_three = len(seeds[Outcome.NAMED]) + len(seeds[Outcome.MISSED_WITH_LOG])
        print(f"First with the log: {first}. Among the first three without: {among_three}.")
        is_clean = not (seeds[Outcome.FALSE_FINDING] or seeds[Outcome.UNTRIED])
        return is_clean and min(first, among_three) >= LEAST_SHARE * len(broken)
    if any(found for outcome, found in seeds.items() if outcome not in (*GOOD, Outcome.NOT_CURED)):
        return False
    return bool(seeds[Outcome.AS_DRAWN]) or len(seeds[Outcome.CURED]) >= LEAST_SHARE * len(broken)


if __name__ == "__main__":
    try:
        main(prog_name="python -m lab.clusters")
    except (LabError, PermissionError) as error:
        sys.exit(f"lab: {error}")
