"""Why a container must not be made again: not now, or not by remedy."""

from __future__ import annotations

import glob
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from remedy.facts.container_engines import UNIT_FILES, Docker, owner_of, script_owner_of, unit_scripts
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import NO_GPUS, ContainerSettings
from remedy.node.changes import Hold
from remedy.node.reads import Identity, Matches, MatchingContents, Read
from remedy.node.view import View
from remedy.resources.fixes.container import activity, clients
from remedy.resources.fixes.container.layer import Survey, holds_of
from remedy.resources.fixes.container.start_files import StartFiles
from remedy.resources.shared.messages import abridged

MAX_LAYERS = 124  # a snapshot adds one, and Docker stacks 125
_GPUS_API = (1, 40)
_SHARED = {"NetworkMode": "network", "IpcMode": "IPC namespace", "PidMode": "process namespace"}


def daemon_record(container: Container) -> MatchingContents:
    folder = posixpath.dirname(
        container.document.get("LogPath") or container.document.get("HostnamePath") or ""
    )
    return MatchingContents(f"{glob.escape(posixpath.dirname(folder))}/{container.id}/config.v2.json")


def reads(node: View, docker: Docker, container: Container) -> Iterator[Read[Any]]:
    yield from docker.inspections(node)
    yield from UNIT_FILES
    yield from (Matches(glob.escape(path)) for path in _sources(container).values())
    yield from (docker.image(container.document["Image"]), docker.version)
    yield from (
        daemon_record(container),
        Survey(docker.socket, container.id),
        clients.tcp_table(container.pid),
    )
    yield from StartFiles(node, docker, container).reads()
    yield from activity.reads(node, docker, container)
    yield from unit_scripts(node)


def at_stake(node: View, docker: Docker, container: Container, added: ContainerSettings) -> Hold | None:
    """All that a recreation would lose or run again. Where there is none, that has been seen."""
    found = [activity.busy(node, docker, container)]
    if added.network and container.has_processes:
        published = (container.document["NetworkSettings"].get("Ports") or {}).values()
        freed = {int(each["HostPort"]) for bindings in published for each in bindings or ()}
        if taken := sorted(clients.listening(node, container.pid) & clients.listening(node) - freed):
            found.append(Hold(f"{container.name} listens on port {taken[0]}, which is taken on the node"))
    return Hold.of_all([*found, *holds_of(node, docker, container, added)])


def at_stake_in_return(node: View, docker: Docker, container: Container) -> Hold | None:
    """The same for a rollback, which stops `container` and keeps it, and starts the one that it replaced."""
    old = next((each for each in docker.containers(node) if each.short_id in container.forebears[:1]), None)
    found = [activity.busy(node, docker, container)]
    if container.has_processes:
        files = StartFiles(node, docker, container)
        node.load([*files.reads(), *(StartFiles(node, docker, old).reads() if old else ())])
        if edits := files.newer_than(old):
            found.append(Hold(f"stopping {container.name} would forget the edits to {abridged(edits)}"))
    if old and not any(found) and container.status not in ("created", "restarting"):
        found.append(activity.repetition(node, docker, old, container.name))
    return Hold.of_all(found)


def obstacle(node: View, docker: Docker, container: Container, added: ContainerSettings) -> str | None:
    """What not even --disrupt gets past, and what to do instead."""
    name = container.name
    if owner := owner_of(node, container) or script_owner_of(node, container):
        return f"{owner.kind} owns {name} and would undo the change; {owner.instead}"
    if container.host_config.get("AutoRemove"):
        return (
            f"{name} was started with --rm, so stopping it would delete its files and anonymous volumes; "
            "add the options where it is launched (`script:` does that)"
        )
    if container.status in ("dead", "removing"):
        return f"{name} is {container.status}; remove it and make it again"
    everyone = docker.containers(node)
    if reason := dependents(everyone, container):
        return reason
    if added.hosts and not added.network and _borrowed(container, "NetworkMode"):
        return f"{name} has the /etc/hosts of the container whose network it shares; give that one the names"
    if lack := next(_lacks(node, everyone, container, added), None):
        return f"{name} could not start again: {lack}"
    image = docker.ask(node, docker.image(container.document["Image"]))
    if image is None:
        return f"the image of {name} is gone, so its files cannot be carried over; pull or load it again"
    if len((image.get("RootFS") or {}).get("Layers") or ()) >= MAX_LAYERS:
        return (
            f"the image of {name} has all the layers that Docker stacks; flatten it (docker export, import)"
        )
    return None


def lack_of_gpus(node: View, docker: Docker) -> str | None:
    """Its API would drop the request without a word, and its command line has no such option."""
    if docker.speaks(node, _GPUS_API) is not False:
        return None
    return (
        "this Docker is older than 19.03, and has no --gpus; upgrade it, "
        "or launch with `--runtime nvidia -e NVIDIA_VISIBLE_DEVICES=all`"
    )


def running_forebear(everyone: Sequence[Container], container: Container) -> str | None:
    """A rollback gives the old one its restart policy back, which is safe for its GPUs only at rest."""
    old = next((each for each in everyone if each.short_id in container.forebears[:1]), None)
    if not old or not old.has_processes or old.settings.visible_gpus == NO_GPUS:
        return None
    if old.host_config.get("RestartPolicy") == container.host_config.get("RestartPolicy"):
        return None
    return f"{old.name} runs, and could lose its GPUs as it gets its restart policy back; stop it first"


def _lacks(
    node: View, everyone: Sequence[Container], container: Container, added: ContainerSettings
) -> Iterator[str]:
    """What it had at its last start, and neither it nor its successor would have at the next."""
    for key, what in _SHARED.items():
        is_left = {"NetworkMode": added.network, "IpcMode": added.ipc}.get(key)
        host = "" if is_left else _borrowed(container, key)
        if host and container.is_up and not any(c.is_called(host) and c.has_processes for c in everyone):
            yield f"its {what} is that of {host[:64]}, which is not running"
    for inside, path in _sources(container).items():
        # Only root can tell a path that is gone from one that it may not see.
        is_visible = path.startswith("/dev/") or node.get(Identity()).uid == 0
        is_replaced = inside in (*added.devices, *added.mounts)
        if is_visible and not is_replaced and not node.get(Matches(glob.escape(path))):
            yield f"{path} is gone from the node; restore it first"


def dependents(everyone: Sequence[Container], container: Container) -> str | None:
    """Docker ties these to the container's id, so they would stay with the stopped one."""
    for other in everyone:
        ties = [
            f"shares the {what} of"
            for key, what in _SHARED.items()
            if container.is_called(_borrowed(other, key))
        ]
        ties += [
            "is linked to" for link in other.listed("Links") if container.is_called(link.partition(":")[0])
        ]
        if ties and (other.is_up or not other.leftover_role):
            return f"{other.name} {ties[0]} {container.name} and would be cut off; make both again by hand"
    return None


def _borrowed(container: Container, key: str) -> str:
    """The container whose namespace it joins, if any."""
    kind, _, other = str(container.host_config.get(key) or "").partition(":")
    return other if kind == "container" else ""


def _sources(container: Container) -> dict[str, str]:
    """The node's paths that the container needs at each start, by the path inside."""
    settings = container.settings
    mounts = {path: mount.source for path, mount in settings.mounts.items() if mount.source.startswith("/")}
    return {path: device.source for path, device in settings.devices.items()} | mounts
