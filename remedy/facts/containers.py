"""The node's containers, so that a playbook can find those that train."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import Any

from remedy.common.errors import TaskError
from remedy.facts.container_engines import (
    DOCKERD,
    PROGRAMS,
    UNIT_FILES,
    Docker,
    other_containers,
    other_engines,
    owner_of,
)
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import DEFAULT_SHM, NO_GPUS, is_within
from remedy.node.view import View

_ASCEND = "/usr/local/Ascend"
_USUAL_NAME = "train"
# These have the accelerators only to watch them or to hand them out.
_WATCHER = re.compile(r"exporter|device-plugin|dcgm|monitor|cadvisor|telegraf|netdata|datadog", re.I)


def containers(node: View) -> dict[str, Any]:
    """Where an engine cannot be read, `all` is None and `unknown` says why: a short list would mislead.

    What remedy left behind is not listed, and neither are variables, which may be secret.
    """
    engines: list[str] = []
    try:
        found = every_container(node, engines)
    except TaskError as error:
        return {"engines": engines, "all": None, "training": None, "unmatched": None, "unknown": str(error)}
    listed = [_described(node, each) for each in found if not each.leftover_role]
    training, unmatched = choose_training(listed, node.variables.get("training_containers"))
    return {"engines": engines, "all": listed, "training": training, "unmatched": unmatched, "unknown": None}


def every_container(node: View, engines: list[str]) -> list[Container]:
    """Adds the engines that the node has to `engines`, even where one of them cannot be read."""
    docker = Docker()
    node.load([docker.listing, *PROGRAMS])
    others = other_engines(node)
    engines += ["docker"] * bool(node.get(DOCKERD)) + list(others)
    if docker.answers(node, docker.listing) and "docker" not in engines:
        engines.insert(0, "docker")
    inspections = docker.inspections(node) if "docker" in engines else []
    node.load([*inspections, *UNIT_FILES * bool(inspections), *others.values()])
    # Podman can stand behind Docker's socket too.
    found = {each.id: each for each in docker.containers(node)} if inspections else {}
    return list((found | {each.id: each for each in other_containers(node)}).values())


def choose_training(listed: list[dict[str, Any]], wanted: object) -> tuple[list[dict[str, Any]], list[str]]:
    """Those that `wanted` names, else those that seem to train; and the names that no container has."""
    if wanted is None:
        return [each for each in listed if each["name"] == _USUAL_NAME or _seems_to_train(each)], []
    words = map(str, wanted) if isinstance(wanted, list | tuple) else re.split(r"[\s,]+", str(wanted))
    matches = {
        word: {each["name"] for each in listed if fnmatchcase(each["name"], word)} for word in words if word
    }
    chosen = [each for each in listed if any(each["name"] in found for found in matches.values())]
    return chosen, [word for word, found in matches.items() if not found and not set(word) & set("*?[")]


def _seems_to_train(container: dict[str, Any]) -> bool:
    """It runs, was meant to have accelerators, and is nobody else's to make again."""
    return (
        container["state"] == "running"
        and (container["ascend"] or container["nvidia"])
        and container["engine"] == "docker"
        and not (container["owner"] or container["auto_remove"])
        and not _WATCHER.search(f"{container['name']} {container['image']}")
    )


def _described(node: View, container: Container) -> dict[str, Any]:
    settings, owner = container.settings, owner_of(node, container)
    sources = [mount.source for mount in settings.mounts.values()]
    driver = any(source == _ASCEND or is_within(source, f"{_ASCEND}/driver") for source in sources)
    devices = [device.source for device in settings.devices.values()]
    visible = [f"/dev/davinci{number}" for number in sorted(settings.visible_npus, key=int)]
    gpu_devices = any(device.source.startswith("/dev/nvidia") for device in settings.devices.values())
    return {
        "name": container.name,
        "id": container.short_id,
        "engine": container.engine,
        "image": container.original_image,
        "state": container.status,
        "owner": owner.kind if owner else None,
        "auto_remove": bool(container.host_config.get("AutoRemove")),
        "privileged": settings.privileged,
        "runtime": settings.runtime,
        "network": container.host_config.get("NetworkMode"),
        "devices": devices,
        "npus": sorted(settings.npus, key=lambda path: (len(path), path)),
        "runtime_gives_npus": bool(visible),
        "mounts": [str(mount) for mount in settings.mounts.values()],
        "shm_size": (settings.shm_size or DEFAULT_SHM) if settings.owns_shm else None,
        "ulimits": {name: str(limit) for name, limit in settings.ulimits.items()},
        "gpus": str(settings.visible_gpus) if settings.visible_gpus != NO_GPUS else None,
        "ascend_driver": driver,
        "ascend": driver or bool(visible) or any(path.startswith("/dev/davinci") for path in devices),
        "nvidia": gpu_devices or settings.visible_gpus != NO_GPUS,
    }
