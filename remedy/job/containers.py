"""Which of a node's containers train, and which only look as if they should."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from remedy.common.hostlist import fold
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import NO_GPUS, ContainerSettings, is_within

USUAL_NAME = "train"
NOT_NAMED = "name it in training_containers to have it mended"
ASCEND_DRIVER = "/usr/local/Ascend/driver"
_GPU = re.compile(r"/dev/nvidia\d+")
_ORCHESTRATED = ("io.kubernetes.pod.name", "com.docker.swarm.service.name")
# These have the accelerators only to watch them or to hand them out.
_WATCHER = re.compile(r"exporter|device-plugin|dcgm|monitor|cadvisor|telegraf|netdata|datadog", re.I)
_TRAINING_IMAGE = re.compile(
    r"vllm|sglang|cann|ascend|mind(spore|speed|ie)|torch|paddle|deepspeed|megatron|nemo", re.I
)
_TRAINING_VARIABLES = {"ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "CUDA_VERSION"}


class Trainer(Struct, frozen=True):
    """A container in which jobs run."""

    name: str
    named: bool  # by the user, who thereby allows changes that it could do without
    found: Container | None = None  # None: it is yet to be made

    @property
    def settings(self) -> ContainerSettings:
        return self.found.settings if self.found else ContainerSettings()

    @property
    def runs(self) -> bool:
        return bool(self.found and self.found.status == "running")

    @property
    def has_own_network(self) -> bool:
        return bool(self.found and self.found.host_config.get("NetworkMode") != "host")


class Roster(Struct, frozen=True):
    trainers: Sequence[Trainer] = ()
    hopefuls: Sequence[str] = ()  # they look meant for training, have no accelerator, and nobody named them
    missing: Sequence[str] = ()  # named, and not there


def has_accelerators(settings: ContainerSettings) -> bool:
    """By any route, a share of one included."""
    mounted = [mount.source for mount in settings.mounts.values()]
    has_driver = any(is_within(path, ASCEND_DRIVER) or path == "/usr/local/Ascend" for path in mounted)
    return (
        bool(settings.npus)
        or any(_GPU.fullmatch(device.source) for device in settings.devices.values())
        or settings.visible_gpus != NO_GPUS
        or (settings.privileged and has_driver)
    )


def roster(containers: Sequence[Container], wanted: Sequence[str] | None, *, creates: bool = False) -> Roster:
    """With `creates`, a container that is named and not there will be made."""
    patterns = [USUAL_NAME] if wanted is None else wanted
    trainers, hopefuls = [], []
    for each in containers:
        if each.leftover_role:
            continue
        if any(fnmatchcase(each.name, pattern) for pattern in patterns):
            trainers.append(Trainer(each.name, True, each))
        elif wanted is not None or not _is_candidate(each):
            continue
        elif has_accelerators(each.settings):
            trainers.append(Trainer(each.name, False, each))
        elif _looks_meant_for_training(each):
            hopefuls.append(each.name)
    there = {each.name for each in trainers}
    absent = [name for name in patterns if name not in there and not set(name) & set("*?[")]
    if creates:
        return Roster([*trainers, *(Trainer(name, True) for name in absent)], hopefuls)
    return Roster(trainers, hopefuls, [] if wanted is None else absent)


def stragglers(rosters: Mapping[str, Roster]) -> Iterator[tuple[str, str]]:
    """Each node, with the reason, where a named container does not run though it does on half of the nodes.

    Where most are stopped, each job evidently starts its own.
    """
    copies: dict[str, dict[str, Container]] = {}
    for node, each in rosters.items():
        for trainer in each.trainers:
            if trainer.named and trainer.found:
                copies.setdefault(trainer.name, {})[node] = trainer.found
    for name, by_node in copies.items():
        running = [node for node, found in by_node.items() if found.status == "running"]
        if len(by_node) > len(running) >= len(by_node) / 2:
            where = fold(running)
            for node, found in by_node.items():
                if found.status != "running":
                    verb = {"paused": "unpause", "restarting": "logs"}.get(found.status, "start")
                    cure = f"run `{found.engine} {verb} {name}`"
                    yield node, f"container {name} is {found.status}, and runs on {where}; {cure}"


def is_orchestrated(container: Container) -> bool:
    return any(label in container.labels for label in _ORCHESTRATED)


def _is_candidate(container: Container) -> bool:
    return (
        container.status == "running"
        and not is_orchestrated(container)
        and not _WATCHER.search(f"{container.name} {container.original_image}")
    )


def _looks_meant_for_training(container: Container) -> bool:
    settings = container.settings
    # Ascend's manager alone is what a monitor needs, and `void` says "none" in so many words.
    if "/dev/davinci_manager" in settings.devices or settings.chooses_npus:
        return False
    words = f"{container.name} {container.original_image}"
    return bool(_TRAINING_IMAGE.search(words) or _TRAINING_VARIABLES & settings.env.keys())
