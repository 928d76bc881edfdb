"""The devices and files of the node that a training container needs and does not have."""

from __future__ import annotations

import glob
import posixpath
from collections.abc import Sequence

from msgspec import Struct

from remedy.facts import ascend
from remedy.formats.container.settings import ContainerSettings, Device, Mount, is_within
from remedy.job.containers import Trainer, has_accelerators
from remedy.job.site import Site
from remedy.node.reads import Matches
from remedy.node.view import View

HCCN_CONF = "/etc/hccn.conf"
SETS_UP = "this run gives containers their accelerators"  # a key for `Fleet.fixed`
_NPU_SMI = ("/usr/local/bin/npu-smi", "/usr/local/sbin/npu-smi")
_COMFORTS = ("/usr/local/dcmi", "/etc/ascend_install.info")


class Kit(Struct, frozen=True):
    devices: Sequence[str] = ()
    mounts: Sequence[str] = ()
    gpus: str | None = None
    vital: Sequence[str] = ()  # in words, those without which its jobs cannot run


def sets_up(site: Site) -> bool:
    """Whether a named container is yet to get its NPUs, so that no job can have run in it."""
    named = (each.settings for each in site.roster.trainers if each.named)
    return any(not (each.chooses_npus or each.privileged) for each in named)


def kit_for(node: View, site: Site, trainer: Trainer) -> Kit:
    """A container that has a share of the accelerators keeps that share, and each keeps its own mounts."""
    settings = trainer.settings
    if not site.ascend:
        is_bare = site.nvidia and trainer.named and not has_accelerators(settings) and not settings.privileged
        return Kit(gpus="all", vital=["GPUs"]) if is_bare else Kit()
    if settings.chooses_npus and not settings.npus:
        return Kit()
    node.announce(Matches(path) for path in (*_NPU_SMI, *_COMFORTS, HCCN_CONF))
    found, driver = ascend.device_facts(node), ascend.driver_folder(node)
    npus = [] if settings.chooses_npus or not trainer.named else found["devices"]
    npus, controls = (
        [each for each in paths if not settings.has_device(Device(each, each))]
        for paths in (npus, found["control_devices"])
    )
    parts = (f"{driver}/lib64", f"{driver}/version.info")
    reads = {path: Matches(glob.escape(path)) for path in (driver, *parts, *_NPU_SMI, *_COMFORTS, HCCN_CONF)}
    node.load(reads.values())
    inside = {path for place in site.places if place.container == trainer for path in place.sight.paths}

    def lacks(path: str) -> bool:
        return bool(node.get(reads[path])) and path not in inside and not _is_taken(settings, path)

    is_baked_in = any(path.endswith("/libascend_hal.so") for path in inside)
    of_driver = [] if is_baked_in else [driver] if lacks(driver) else list(filter(lacks, parts))
    has_tool = any(_is_taken(settings, path) for path in _NPU_SMI)
    tool = [] if has_tool else list(filter(lacks, _NPU_SMI))[:1]
    mounts = [*of_driver, *tool, *filter(lacks, (*_COMFORTS, HCCN_CONF))]
    spans_nodes = trainer.named and len(node.fleet.members(site.settings.group)) > 1
    vital = [
        *["NPUs"] * bool(npus),
        *[posixpath.basename(each) for each in controls],
        *["the driver"] * any(path in of_driver for path in (driver, parts[0])),
        *[HCCN_CONF] * (spans_nodes and HCCN_CONF in mounts),
    ]
    return Kit([*npus, *controls], [f"{path}:{path}:ro" for path in mounts], None, vital)


def _is_taken(settings: ContainerSettings, path: str) -> bool:
    """Whether the container has something there, or would lose a mount below it."""
    return settings.has_mount(Mount(path, path)) or any(
        is_within(path, at) or is_within(at, path) for at in settings.mounts
    )
