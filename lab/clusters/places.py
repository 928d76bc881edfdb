"""What a process finds in each place where a job starts, learnt from a real login or `docker exec`."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

from lab.clusters.plan import CONTAINER, Cluster
from lab.fleet import Lab
from lab.node import LabNode

REPORT = 'echo "<<$(id -u) $(id -G):$(base64 -w0 /proc/self/environ)>>"; exit\n'


class NoEntry(Exception):
    """No process starts in a place."""


class Process(NamedTuple):
    proc: str  # the folder in /proc of a process that has the place's namespaces
    uid: int
    groups: list[int]  # the primary one first
    environment: dict[str, str]


class Place(NamedTuple):
    name: str
    processes: dict[LabNode, Process]


def places(lab: Lab, cluster: Cluster) -> Iterator[Place]:
    for account in cluster.accounts:
        for prompt in (False, True):
            name = f"{account}'s {'prompt' if prompt else 'ssh command'}"
            yield Place(name, {node: _log_in(lab, node, account, prompt) for node in lab.nodes})
    if cluster.has_containers:
        yield Place("the container", {node: _enter_container(node) for node in lab.nodes})


def _log_in(lab: Lab, node: LabNode, account: str, prompt: bool) -> Process:
    done = lab.ssh(node, "", account, tty=True, input=REPORT) if prompt else lab.ssh(node, REPORT, account)
    return _process(node.pid, done.stdout, f"{account} cannot log in to {node.name}: {done.stderr}")


def _enter_container(node: LabNode) -> Process:
    done = node.run(["docker", "exec", CONTAINER, "sh", "-c", REPORT], check=False)
    process = _process(0, done.stdout, f"no docker exec on {node.name}: {done.stderr}")
    inner = node.sh(["docker", "inspect", "--format={{.State.Pid}}", CONTAINER])
    return process._replace(proc=f"/proc/{node.pid}/root/proc/{inner}")


def _process(pid: int, output: str, complaint: str) -> Process:
    if not (report := re.search(r"<<([\d ]+):([\w+/=]*)>>", output)):
        raise NoEntry(complaint)
    uid, *groups = map(int, report[1].split())
    pairs = (entry.partition("=") for entry in base64.b64decode(report[2]).decode().split("\0") if entry)
    return Process(f"/proc/{pid}", uid, groups, {name: value for name, _, value in pairs})
