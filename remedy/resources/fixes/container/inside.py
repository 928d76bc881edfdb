"""Proof by effect: what a running container really has, as its first process sees it."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator

from remedy.formats.container.inspect import CHANGE_LABEL
from remedy.formats.container.settings import ContainerSettings, size_text
from remedy.node.outcomes import Finding, Note, Problem
from remedy.node.reads import Matches, MatchingContents
from remedy.node.view import View
from remedy.resources.fixes.container.live import LiveContainer

_SHM_SIZE = re.compile(r"^\S+ /dev/shm \S+ (?:\S*\bsize=(\d+)k)?", re.M)


def look_inside(node: View, target: LiveContainer, wanted: ContainerSettings) -> Iterator[Finding]:
    container = node.state(target).found
    if not container:
        return
    is_this_runs = container.labels.get(CHANGE_LABEL, "").startswith(node.fleet.run_id)
    if is_this_runs and container.status in ("exited", "restarting"):
        yield Problem(f"the new {container.name} did not stay up; `remedy leftovers` names it", undo=True)
        return
    if not container.has_processes:
        yield Note(f"{container.name} is {container.status}, so only its settings were checked")
        return
    # These answer with nothing where they may not look, and then nothing is claimed.
    process = f"/proc/{container.pid}"
    groups, mounts = MatchingContents(f"{process}/cgroup"), MatchingContents(f"{process}/mounts")
    witness = Matches(f"{process}/root/dev/null")
    places = map(container.settings.place_of, wanted.devices.values())
    devices = {path: Matches(f"{process}/root{glob.escape(path)}") for path in places}
    if not devices and not wanted.shm_size:
        return
    node.load([groups, mounts, witness, *devices.values()])
    if container.id not in "".join(node.get(groups).values()):
        return  # the engine's process ids are not this namespace's
    missing = [path for path, read in devices.items() if not node.get(read)]
    if missing and node.get(witness):
        yield Problem(
            f"{container.name} is set to have {', '.join(missing)} but does not; "
            "a device that appeared after its start needs a restart of the container"
        )
    sizes = _SHM_SIZE.findall("".join(node.get(mounts).values()))
    if sizes and sizes[-1] and (size := int(sizes[-1]) * 1024) < wanted.shm_size:
        yield Problem(
            f"/dev/shm in {container.name} has {size_text(size)}, not {size_text(wanted.shm_size)}; "
            "it is shared or mounted, so enlarge it where it comes from"
        )
