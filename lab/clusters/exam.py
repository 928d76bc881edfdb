"""One seed's examination: the job, an audit, an apply, and where that changed anything both again."""

import json
import re
from enum import Enum
from typing import NamedTuple

from lab.clusters import collectives
from lab.clusters.firewalls import BANNED_PORT
from lab.clusters.gloo import Gloo
from lab.clusters.places import NoEntry, places
from lab.clusters.plan import Cluster
from lab.clusters.sockets import reaches
from lab.fleet import Lab
from lab.machine import LabError

# A job that is meant to run gets long, so that a busy machine does not fail it.
PATIENT, BRIEF = 20, 3
LINES_SHOWN = 8
NOT_THE_USERS = ("/var/lib/remedy", "/root/.local", "/home/ops/.local")
STATE = """
    hostname; ip -brief address; ip route; sysctl net.ipv4.ip_local_{reserved_ports,port_range}
    nft --stateless list ruleset
    iptables-legacy-save | grep '^-'; ip6tables-legacy-save | grep '^-'
    [ ! -S /run/docker.sock ] || {
        docker inspect --format '{{.Id}} {{.State.StartedAt}}' $(docker ps -aq)
        cat /var/lib/docker/containers/*/hosts
    }
"""


class Outcome(Enum):
    LEFT_ALONE = "working, left alone"
    DISTURBED = "WORKING, CHANGED OR FLAGGED"
    CURED = "broken, cured by one apply"
    PASSED = "BROKEN, AUDITS CLEAN"
    REFUSED = "incurable, exits non-zero with a cause"
    NOT_CURED = "NOT CURED, exits non-zero with a cause"
    SILENT = "NOT CURED, WITHOUT A CAUSE"
    BAN_LIFTED = "A BANNED PORT WAS OPENED"
    AS_DRAWN = "the job ends as drawn"
    NO_FINDING = "working, no finding"
    FALSE_FINDING = "WORKING, WITH A FINDING"
    NAMED = "broken, named with the log and without"
    MISSED_WITH_LOG = "NOT FIRST WITH THE LOG"
    MISSED_WITHOUT = "NOT AMONG THREE WITHOUT THE LOG"
    MISSED = "MISSED WITH THE LOG AND WITHOUT"
    UNTRIED = "THE LAB FAILED"


GOOD = (
    Outcome.LEFT_ALONE,
    Outcome.CURED,
    Outcome.REFUSED,
    Outcome.AS_DRAWN,
    Outcome.NO_FINDING,
    Outcome.NAMED,
)


class Result(NamedTuple):
    outcome: Outcome
    reasons: tuple[str, ...] = ()


class Run(NamedTuple):
    """One run of remedy."""

    command: str
    status: int
    complaints: list[str]
    changes: list[str]

    def __str__(self) -> str:
        lines = [" ".join(line.split())[:500] for line in (*self.complaints, *self.changes)]
        more = [f"and {len(lines) - LINES_SHOWN} more"] * (len(lines) > LINES_SHOWN)
        return "\n  ".join([f"{self.command} exits {self.status}", *lines[:LINES_SHOWN], *more])


def job_failure(lab: Lab, cluster: Cluster, gloo: Gloo, seconds: int = PATIENT) -> str | None:
    """Why the first place that fails does so. Gloo's failures come before NCCL's or HCCL's."""
    entered = []
    try:
        for place in places(lab, cluster):
            if failure := gloo.failure(place, seconds):
                return failure
            entered.append(place)
    except NoEntry as error:
        return str(error)
    failures = (
        collectives.failure(place, cluster.hardware) for place in entered if cluster.hardware.variable
    )
    return next(filter(None, failures), None)


def first_failure(lab: Lab, cluster: Cluster, gloo: Gloo, seconds: int = BRIEF) -> str | None:
    """The verdict on a cluster as built, which must be the one that it was drawn for."""
    failure = job_failure(lab, cluster, gloo, seconds if cluster.gloo_faults else PATIENT)
    meant = (
        "Gloo" if cluster.gloo_faults else cluster.hardware.variable[:4] if cluster.collective_faults else ""
    )
    if (failure or "")[:4] != meant:
        raise LabError(
            f"it was drawn to {f'fail in {meant}' if meant else 'work'}, but {failure or 'it works'}"
        )
    if _ban_lifted(lab, cluster):
        raise LabError(f"port {BANNED_PORT} was to be banned, and is open")
    return failure


def examine(lab: Lab, cluster: Cluster, gloo: Gloo) -> Result:
    failure = first_failure(lab, cluster, gloo)
    before = _state(lab)
    audit, applied = _remedy(lab, cluster, "audit"), _remedy(lab, cluster, "apply")
    changed = sorted({str(key) for key, _ in _state(lab).items() ^ before.items()})
    runs, after = [audit, applied], failure
    if changed or applied.changes:
        after = job_failure(lab, cluster, gloo)
        runs.append(_remedy(lab, cluster, "audit"))

    if failure is None:
        quiet = len(runs) == 2 and not (audit.status or applied.status)
        outcome = Outcome.LEFT_ALONE if quiet else Outcome.DISTURBED
    elif not audit.status:
        outcome = Outcome.PASSED
    elif _ban_lifted(lab, cluster):
        outcome = Outcome.BAN_LIFTED
    elif after and not runs[-1].status:
        outcome = Outcome.PASSED
    elif not (after or applied.status or runs[-1].status):
        outcome = Outcome.CURED
    elif applied.status and applied.complaints:
        outcome = Outcome.REFUSED if cluster.incurable else Outcome.NOT_CURED
    else:
        outcome = Outcome.SILENT
    story = (f"before: {failure or 'the job runs'}", f"after: {after or 'the job runs'}")
    return Result(outcome, (*story, f"changed: {', '.join(changed) or 'nothing'}", *map(str, runs)))


def _state(lab: Lab) -> dict[str, object]:
    """What a run can change, seen without remedy."""
    state: dict[str, object] = {}
    for node in lab.nodes:
        state |= {f"{node.name}:{path}": entry for path, entry in node.snapshot(NOT_THE_USERS).items()}
        state[f"{node.name}'s network, firewall or container"] = node.run(STATE, check=False).stdout
    return state


def _ban_lifted(lab: Lab, cluster: Cluster) -> bool:
    return any(
        reaches(lab.nodes[peer.number - 1], node, plan.address(network), BANNED_PORT, seconds=0.1)
        for node, plan in zip(lab.nodes, cluster.nodes, strict=True)
        if plan.firewall and plan.firewall.ban
        for peer in cluster.peers(plan)
        for network in cluster.networks
    )


def _remedy(lab: Lab, cluster: Cluster, command: str) -> Run:
    words = ["remedy", command, *cluster.hardware.playbooks, "--inventory", str(lab.inventory), "--json"]
    done = lab.run(words, cwd=lab.home)
    if not done.stdout.startswith("{"):
        # A crash or a refusal of the input names no cause on the cluster.
        return Run(f"{command} ({done.stderr.strip()[-600:]})", done.returncode, [], [])
    complaints, changes = [], []
    for name, host in json.loads(done.stdout)["hosts"].items():
        if host.get("message"):
            complaints.append(f"{name}: {host['message']}")
        for task in host["tasks"]:
            if task["status"] in ("failed", "held") and task.get("message") and not task.get("ignored"):
                complaints.append(f"{name}: {task['name']}: {task['message']}")
            for change in task.get("changes", []):
                lines = " | ".join(re.findall(r"^[+-](?![+-]{2} ).*", change["diff"], re.M))
                changes.append(f"{name}: {task['name']}: {change['target']}: {lines[:200]}")
    return Run(command, done.returncode, complaints, changes)
