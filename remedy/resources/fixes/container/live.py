"""A live container as a target."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from remedy.common.errors import TaskError
from remedy.common.hints import suggestion
from remedy.facts.container_engines import (
    DOCKER_SOCKET,
    DOCKERD,
    PODMAN,
    PROGRAMS,
    Docker,
    other_containers,
    other_engines,
)
from remedy.formats.container.inspect import CHANGE_LABEL, WHOLE_LABEL, Container
from remedy.formats.container.settings import NO_GPUS, ContainerSettings
from remedy.node.changes import Change, Hold, Target
from remedy.node.files import FileRead
from remedy.node.outcomes import Edit, Note, Planned
from remedy.node.reads import Program, Read
from remedy.node.view import View
from remedy.resources.fixes.container import activity, holds
from remedy.resources.fixes.container.layer import WrittenFiles
from remedy.resources.fixes.container.recreation import Recreation, with_policies_set_at_rest
from remedy.resources.fixes.container.state import ContainerState, Recipe

_GPU_HOOKS = (Program("nvidia-container-runtime-hook"), Program("nvidia-cdi-hook"))
_CGROUP_RULE = re.compile(r"[ac] (\*|\d+):(\*|\d+) (?=.*r)(?=.*w)[rwm]+")


class LiveContainer(Target[ContainerState], frozen=True):
    kind = "container.live"
    name: str
    socket: str = DOCKER_SOCKET

    @property
    def label(self) -> str:
        return f"container {self.name}"

    @property
    def docker(self) -> Docker:
        return Docker(self.socket)

    def first_reads(self, node: View) -> tuple[Read[Any], ...]:
        return self.docker.inspection(self.name), self.docker.listing, *PROGRAMS

    def further_reads(
        self, node: View, wanted: ContainerSettings, recipe: Recipe | None
    ) -> Iterator[Read[Any]]:
        """What only a change needs. A container that is right costs nothing more."""
        found = self._in_docker(node)
        yield from () if found else other_engines(node).values()
        lacking = (found.settings if found else ContainerSettings()).lacking(wanted)
        if found and not lacking:
            return
        yield from (_device_read(device.source) for device in lacking.devices.values())
        yield from (*_GPU_HOOKS, self.docker.version) if lacking.gpus != NO_GPUS else ()
        if found:
            yield from holds.reads(node, self.docker, found)
        elif recipe:
            yield self.docker.image(recipe.image)

    def observe(self, node: View) -> ContainerState:
        node.load(self.first_reads(node))
        found = self._in_docker(node)
        if not found and not self._is_without_docker(node):
            self.docker.ask(node, self.docker.listing)  # an engine that is down is not one without containers
        return ContainerState.of(
            found or next((c for c in other_containers(node) if c.name == self.name), None)
        )

    def plan(self, node: View, wanted: ContainerSettings, recipe: Recipe | None) -> Iterator[Planned]:
        state = node.state(self)
        if not state.exists and self._is_without_docker(node) and not node.get(self.docker.listing):
            engines = " or ".join(other_engines(node))
            raise TaskError(
                f"there is no container {self.name}; make it with {engines}, which is only audited"
            )
        if not state.exists and not recipe:
            raise TaskError(
                f"there is no container {self.name}{self._hint(node) or '; give image to create it'}"
            )
        if state.found and recipe and _tagged(recipe.image) != _tagged(state.found.original_image):
            yield Note(f"{self.name} exists, and keeps its image {state.found.original_image}")
        settings = state.settings
        if state.found and settings.lacking(wanted).devices:
            settings = replace(settings, permitted=_permitted(node, state.found, settings.lacking(wanted)))
        lacking = settings.lacking(wanted)
        if state.exists and not lacking:
            return
        if not state.found or state.found.engine == "docker":
            _require_hardware(node, lacking)
        after = replace(
            state,
            exists=True,
            settings=state.settings.plus(lacking),
            added=(state.added or ContainerSettings()).plus(lacking),
            recipe=state.recipe if state.exists else recipe,
        )
        yield Edit(self, after)

    def describe(self, state: ContainerState) -> str:
        lines = list(map(str, state.settings.options()))
        # A value's later lines would escape the masking of its name.
        lines = [line.replace("\n", "\\n").replace("\r", "\\r") for line in lines]
        if state.recipe:
            lines[:0] = state.recipe.lines()
        elif state.found:
            lines[:0] = [f"image {state.found.original_image}"]
        return "".join(f"{line}\n" for line in lines)

    def diff(self, before: ContainerState, after: ContainerState) -> str:
        """Without context, which would hold volumes' ids and other people's variables."""
        old, new = (dict.fromkeys(self.describe(state).split("\n")[:-1]) for state in (before, after))
        lines = [f"-{line}" for line in old if line not in new] + [
            f"+{line}" for line in new if line not in old
        ]
        # Without the space, a removed option would read as a diff's header.
        return "".join(f"{line[0]} {line[1:]}\n" for line in lines)

    def change(self, node: View, before: ContainerState, after: ContainerState) -> Change:
        old, added = before.found, after.added or ContainerSettings()
        if old and old.engine != "docker":
            engine = "Podman" if old.engine == "podman" else old.engine
            reason = f"{engine}'s containers are only audited; add these options where it is launched"
            return Change(steps=(), hold=Hold(reason, until_disrupt=False))
        if added.gpus != NO_GPUS and (lack := holds.lack_of_gpus(node, self.docker)):
            return Change(steps=(), hold=Hold(lack, until_disrupt=False))
        recreation = Recreation(node, self.docker, self.name, old)
        if not old:
            assert after.recipe
            return recreation.from_image(after.recipe, added)
        node.load(holds.reads(node, self.docker, old))
        if obstacle := holds.obstacle(node, self.docker, old, added):
            return Change(steps=(), hold=Hold(obstacle, until_disrupt=False))
        return recreation.with_more(added)

    def record(self, state: ContainerState) -> dict[str, Any]:
        """A container's settings cannot change, so it is enough to know which container it is."""
        found = state.found
        if state.added is not None:
            return {"exists": True, "replaces": found.short_id if found else "nothing"}
        if not found:
            return {"exists": False}
        made_anew = "nothing" if CHANGE_LABEL in found.labels else None
        return {"exists": True, "id": found.id, "replaces": next(iter(found.forebears), made_anew)}

    def fits(self, found: Any, recorded: Any) -> bool:
        return all(found.get(key) == value for key, value in recorded.items())

    def undo_diff(self, node: View, found: Any, recorded: Any, journal: str) -> str:
        now = self.observe(node)
        old = self.docker.container(node, recorded["id"]) if recorded["exists"] else None
        diff = self.diff(now, ContainerState.of(old))
        if now.found and now.found.id != recorded.get("id") and self._is_used(node, now.found):
            kept = f"{self.name}-remedy-new-{now.found.labels.get(CHANGE_LABEL)}"
            diff += f"  files written since, outside its volumes, stay in the stopped container {kept}\n"
        return diff

    def undo_obstacle(self, node: View, recorded: Any, going: object) -> str | None:
        now = self.observe(node).found
        everyone = self.docker.containers(node)
        if now:
            node.load(activity.reads(node, self.docker, now))
        if recorded["exists"] and all(each.id != recorded["id"] for each in everyone):
            return "the old container has been removed"
        # The undo that an earlier release stored deletes a container that has never run, whatever is in it.
        is_doomed = (
            now and now.status == "created" and CHANGE_LABEL in now.labels and WHOLE_LABEL not in now.labels
        )
        if now and is_doomed and now.id != recorded.get("id") and self._is_used(node, now):
            return "files were copied into it, and would be deleted; start it once, and they will be kept"
        return (holds.dependents(everyone, now) or holds.running_forebear(everyone, now)) if now else None

    def revised_undo(self, calls: list[Any]) -> list[Any]:
        return with_policies_set_at_rest(calls)

    def undo_hold(self, node: View) -> Hold | None:
        now = self.observe(node).found
        return holds.at_stake_in_return(node, self.docker, now) if now else None

    def _is_used(self, node: View, container: Container) -> bool:
        return container.status != "created" or bool(node.get(WrittenFiles.of(self.docker, container)))

    def _is_without_docker(self, node: View) -> bool:
        return not node.get(DOCKERD) and bool(other_engines(node)) and self.socket == DOCKER_SOCKET

    def _in_docker(self, node: View) -> Container | None:
        if node.get(PODMAN) and self._is_without_docker(node):
            return None  # if anything answers there, it is Podman
        return self.docker.named(node, self.name) if self.docker.answers(node, self.docker.listing) else None

    def _hint(self, node: View) -> str:
        listed = self.docker.ask(node, self.docker.listing) if node.get(self.docker.listing) else ()
        return suggestion(self.name, (name[1:] for entry in listed for name in entry.get("Names") or ()))


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def _device_read(path: str) -> FileRead:
    return FileRead(path, limit=-1)


def _require_hardware(node: View, lacking: ContainerSettings) -> None:
    """Docker would notice only at `start`, with the old container already stopped."""
    node.load(_device_read(device.source) for device in lacking.devices.values())
    for device in lacking.devices.values():
        if node.get(_device_read(device.source)).state.kind not in ("special", "directory"):
            raise TaskError(f"{device.source} is not a device; a file goes under mounts")
    if lacking.gpus != NO_GPUS:
        node.load(_GPU_HOOKS)
        if not any(map(node.get, _GPU_HOOKS)):
            raise TaskError(
                "Docker cannot give GPUs here; install the NVIDIA Container Toolkit and restart Docker"
            )


def _permitted(node: View, container: Container, lacking: ContainerSettings) -> frozenset[str]:
    """The devices that `--device-cgroup-rule` opens."""
    rules = [
        match.groups()
        for rule in container.listed("DeviceCgroupRules")
        if (match := _CGROUP_RULE.match(rule))
    ]
    permitted = set()
    for device in lacking.devices.values() if rules else ():
        if found := node.get(_device_read(device.source)).state.device:
            # Linux's own packing, which the controller's os.major need not share.
            major, minor = str(found[1] >> 8 & 0xFFF), str(found[1] & 0xFF | found[1] >> 12 & 0xFFF00)
            if any(first in ("*", major) and second in ("*", minor) for first, second in rules):
                permitted.add(device.source)
    return frozenset(permitted)
