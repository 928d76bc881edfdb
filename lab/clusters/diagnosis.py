"""One seed's examination of `remedy diagnose`: with the real job's log, and with none."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lab.clusters.exam import Outcome, Result, first_failure
from lab.clusters.gloo import Gloo
from lab.clusters.plan import Cluster, Planted
from lab.fleet import Lab


class Blame(NamedTuple):
    """One finding."""

    cause: str
    nodes: frozenset[str]  # those on which it is confirmed


def is_right(blame: Blame, planted: Sequence[Planted]) -> bool:
    """It has one planted fault's cause and all its nodes, and no node without a fault of that cause."""
    alike = [fault.nodes for fault in planted if blame.cause in fault.causes]
    return any(nodes <= blame.nodes for nodes in alike) and blame.nodes <= frozenset().union(*alike)


def examine_diagnosis(lab: Lab, cluster: Cluster, gloo: Gloo) -> Result:
    gloo.logs = logs = lab.home / "job"
    logs.mkdir()
    try:
        failure = first_failure(lab, cluster, gloo)
    finally:
        gloo.logs = None
    (status, with_log, told), (bare_status, without, bare_told) = _diagnose(lab, logs), _diagnose(lab)
    if failure is None:
        is_quiet = not (status or bare_status or with_log or without)
        outcome = Outcome.NO_FINDING if is_quiet else Outcome.FALSE_FINDING
    else:
        is_first = status == 3 and any(is_right(each, cluster.planted) for each in with_log[:1])
        is_early = bare_status == 3 and any(is_right(each, cluster.planted) for each in without[:3])
        outcome = {
            (True, True): Outcome.NAMED,
            (False, True): Outcome.MISSED_WITH_LOG,
            (True, False): Outcome.MISSED_WITHOUT,
            (False, False): Outcome.MISSED,
        }[is_first, is_early]
    return Result(outcome, (failure or "the job runs", f"with the log, {told}", f"without, {bare_told}"))


def _diagnose(lab: Lab, *logs: Path) -> tuple[int, list[Blame], str]:
    """Its exit status, its findings, and both in words."""
    words = ["remedy", "diagnose", *map(str, logs), "--inventory", str(lab.inventory), "--json"]
    done = lab.run(words, cwd=lab.home)
    if not done.stdout.startswith("{"):
        return done.returncode, [], f"it exits {done.returncode}: {done.stderr.strip()[-600:]}"
    document = json.loads(done.stdout)
    blames, lines = [], [f"it exits {done.returncode}"]
    for finding in document["findings"]:
        hosts = finding["verdict"]["hosts"]
        reasons = {name: each["reason"] for name, each in hosts.items() if each["status"] == "confirmed"}
        blames.append(Blame(finding["cause"], frozenset(reasons)))
        lines += [f"{finding['cause']} on {name}: {reason[:300]!r}" for name, reason in reasons.items()]
    lines += [f"not looked at on {each['host']}: {each['message'][:300]}" for each in document["unseen"]]
    return done.returncode, blames, "\n  ".join(lines)
