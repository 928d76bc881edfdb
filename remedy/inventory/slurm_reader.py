"""`slurm:PARTITION` and `slurm:`, the nodes of the current job."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from remedy.common import hostlist
from remedy.common.errors import InputError, Origin
from remedy.common.hints import suggestion
from remedy.common.source import Text
from remedy.inventory.graph import Graph
from remedy.inventory.program import output_of

# Each option also overrides a SINFO_* variable, by which a user's taste would change the list or its order.
_SINFO = ["sinfo", "--all", "--noheader", "--Node", "--sort=N", "--format=%R|%N|%o"]

_Partitions = dict[str, dict[str, dict[str, object]]]  # each one's nodes, with their variables


def read_slurm(graph: Graph, partitions: str) -> None:
    origin = Origin(f"-i slurm:{partitions}")
    if partitions:
        _read_partitions(graph, hostlist.split(partitions), origin)
    else:
        _read_job(graph, origin)


def _read_partitions(graph: Graph, wanted: list[str], origin: Origin) -> None:
    """Each partition becomes a group. Drained and down nodes belong to it too: they need the audit most."""
    listed = _ask_sinfo(origin)
    for partition in wanted:
        if partition not in listed:
            hint = suggestion(partition, listed) or f"; it has {', '.join(listed) or 'none'}"
            raise InputError(f"Slurm has no partition '{partition}' with nodes{hint}", origin)
        graph.add_group(partition, origin)
        for name, variables in listed[partition].items():
            graph.add_hosts(name, partition, variables, origin)


def _read_job(graph: Graph, origin: Origin) -> None:
    parts = list(_job_parts())
    if not parts:
        raise InputError("not inside a Slurm job (no SLURM_JOB_NODELIST); use slurm:PARTITION", origin)
    # A job in a container has Slurm's variables, and not its programs.
    listed = _ask_sinfo(origin) if shutil.which("sinfo", path=os.pathsep.join(os.get_exec_path())) else {}
    known = {name: variables for nodes in listed.values() for name, variables in nodes.items()}
    for nodes, asked_for in parts:
        choices = asked_for.split(",")  # salloc passes on all that were asked for, not the one given
        for name in hostlist.expand(Text(nodes, origin)):
            groups = [each for each in choices if len(choices) == 1 or name in listed.get(each, ())]
            for group in list(filter(None, groups)) or ["ungrouped"]:
                graph.add_group(group, origin)
                graph.add_hosts(name, group, known.get(name, {}), origin)


def _job_parts() -> Iterator[tuple[str, str]]:
    """The nodes and the partitions of the job, or of each part of a heterogeneous one."""
    given, number = os.environ.get, 0
    while nodes := given(f"SLURM_JOB_NODELIST_HET_GROUP_{number}"):
        yield nodes, given(f"SLURM_JOB_PARTITION_HET_GROUP_{number}", "")
        number += 1
    # A prolog has only the older name.
    if not number and (nodes := given("SLURM_JOB_NODELIST") or given("SLURM_NODELIST")):
        yield nodes, given("SLURM_JOB_PARTITION", "")


def _ask_sinfo(origin: Origin) -> _Partitions:
    listed: _Partitions = {}
    for line in output_of(_SINFO, origin).split():
        if line.count("|") != 2:
            raise InputError(f"sinfo printed {line[:60]!r}, not PARTITION|NODE|ADDRESS", origin)
        partition, name, address = line.split("|")
        reached: dict[str, object] = {} if address in (name, "", "(null)") else {"ansible_host": address}
        listed.setdefault(partition, {})[name] = reached
    return listed
