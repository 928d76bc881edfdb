"""Why a container must not be made again: not now, or not by remedy."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from remedy.facts.container_engines import UNIT_FILES, Docker, names_in_command, owner_of
from remedy.formats.container_activity import AGENT, PS_COLUMNS, Process, at_work, parse_processes
from remedy.formats.container_inspect import Container
from remedy.formats.container_settings import Settings
from remedy.node.changes import Hold
from remedy.node.errors import TaskError
from remedy.node.reads import Command, Identity, Matches, MatchingContents, Read, Request
from remedy.node.view import View
from remedy.resources.shared.messages import abridged

MAX_LAYERS = 124  # a snapshot adds one, and Docker stacks 125
_SHARED = {"NetworkMode": "network", "IpcMode": "IPC namespace", "PidMode": "process namespace"}
# The API does not say who is attached, but the clients on the node do.
_CLIENTS = Command(("ps", "-ww", "-C", "docker", "-o", "pid=,args="))
_CLIENT = re.compile(r"^ *(\d+) \S*docker (?:container )?(\w+) (.*)", re.M)


class _Top(Request, frozen=True):
    outwait: str = AGENT  # one that was just dismissed takes a moment to go


def top(docker: Docker, reference: str) -> Request:
    return _Top(docker.socket, f"/containers/{reference}/top?ps_args={quote(f'-ww -eo {PS_COLUMNS}')}")


def hosts_file(container: Container) -> MatchingContents:
    return MatchingContents(glob.escape(container.document.get("HostsPath") or ""))


def daemon_record(container: Container) -> MatchingContents:
    folder = posixpath.dirname(
        container.document.get("LogPath") or container.document.get("HostnamePath") or ""
    )
    return MatchingContents(f"{glob.escape(posixpath.dirname(folder))}/{container.id}/config.v2.json")


def activity_reads(docker: Docker, container: Container) -> list[Read[Any]]:
    return [top(docker, container.id), _CLIENTS] if container.has_processes else []


def reads(node: View, docker: Docker, container: Container) -> Iterator[Read[Any]]:
    yield from activity_reads(docker, container)
    yield from docker.inspections(node)
    yield from UNIT_FILES
    yield from (Matches(glob.escape(path)) for path in _sources(container).values())
    yield docker.image(container.document["Image"])
    yield from (hosts_file(container), daemon_record(container))


def processes(node: View, docker: Docker, container: Container) -> list[Process] | None:
    """None where Docker cannot list them."""
    if not container.has_processes:
        return []
    try:
        return parse_processes(docker.ask(node, top(docker, container.id))["Processes"] or ())
    except (TaskError, KeyError, TypeError, ValueError):
        return None


def busy(node: View, docker: Docker, container: Container) -> Hold | None:
    if not container.has_processes:
        return None
    if (running := processes(node, docker, container)) is None:
        return Hold(f"{container.name} may be busy: `docker top` fails, as it does on a node without ps")
    check = " ".join(((container.config.get("Healthcheck") or {}).get("Test") or ())[1:])
    work = [*map(str, at_work(running, container.pid, check)), *_attached(node, container)]
    if work:
        return Hold(f"{container.name} is busy; stopping it would end {abridged(work)}")
    return Hold(f"{container.name} is paused") if container.status == "paused" else None


def obstacle(node: View, docker: Docker, container: Container, added: Settings) -> str | None:
    """What not even --disrupt gets past, and what to do instead."""
    name = container.name
    if owner := owner_of(node, container):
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


def _lacks(node: View, everyone: Sequence[Container], container: Container, added: Settings) -> Iterator[str]:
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


def _attached(node: View, container: Container) -> Iterator[str]:
    for pid, verb, arguments in _CLIENT.findall(node.get(_CLIENTS).stdout):
        if any(map(container.is_called, names_in_command(verb, arguments))):
            yield f"an attached docker {verb} (pid {pid})"
