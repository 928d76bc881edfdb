"""What stopping a container would end or empty, and what starting it would run again."""

from __future__ import annotations

import io
import posixpath
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from remedy.common.errors import TaskError
from remedy.facts.container_engines import Docker
from remedy.formats.container.activity import PS_COLUMNS, Process, at_work, parse_processes
from remedy.formats.container.clients import AGENT
from remedy.formats.container.command import Start, start_of
from remedy.formats.container.edits import MAX_CHARACTERS
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import clean_path
from remedy.node.changes import Hold
from remedy.node.reads import Read, Request, text_of
from remedy.node.view import View
from remedy.resources.fixes.container import clients, namespaces
from remedy.resources.fixes.container.layer import unseen
from remedy.resources.shared.messages import abridged

# What libraries and daemons leave behind, and what means nothing once their processes are gone.
_DEBRIS = (
    # NCCL's six random characters must have a capital past the first, which `nccl-output` has not.
    r"/dev/shm/(nccl-(?=.+[A-Z])[A-Za-z0-9]{6}|torch_[0-9]+_[0-9]{7,10}_[0-9]+|sem\.mp-[a-z0-9_]{8}"
    r"|__KMP_REGISTERED_LIB_[0-9]+(_[0-9]+)?|vader_segment\.[^/]+\.[0-9a-f]+\.[0-9]+)"
    r"|(/var)?/run/(.*\.pid|sshd|lock|utmp)"
)


class _Top(Request, frozen=True):
    outwait: str = AGENT  # one that was just dismissed takes a moment to go


class FilesInMemory(Read[list[str]], frozen=True):
    op = "files_in_memory"
    socket: str
    container: str
    folders: tuple[str, ...]
    ignored: str = _DEBRIS
    complaint: str = ""

    def parse(self, answer: Any) -> list[str]:
        return list(map(text_of, answer))


def top(docker: Docker, reference: str) -> Request:
    return _Top(docker.socket, f"/containers/{reference}/top?ps_args={quote(f'-ww -eo {PS_COLUMNS}')}")


def reads(node: View, docker: Docker, container: Container) -> Iterator[Read[Any]]:
    if container.has_processes:
        yield top(docker, container.id)
        yield from clients.reads(docker)
        yield from docker.inspections(node)
        yield files_in_memory(node, docker, container)
        yield from namespaces.reads(docker, container)


def files_in_memory(node: View, docker: Docker, container: Container) -> FilesInMemory:
    settings = container.settings
    folders = [path for path, mount in settings.mounts.items() if not mount.source]
    folders += ["/dev/shm"] * settings.owns_shm + ["/dev"] * ("/dev" not in settings.mounts)
    folders += ["/dev/mqueue"] * (namespaces.owns_ipc(container) and "/dev" not in settings.mounts)
    # A volume may be a tmpfs too, which is emptied when its last user stops.
    volumes = {
        clean_path(each["Destination"]): Request(docker.socket, f"/volumes/{quote(each['Name'], safe='')}")
        for each in container.mounts
        if each.get("Type") == "volume" and each.get("Driver") == "local"
    }
    node.load(volumes.values())
    for path, request in volumes.items():
        if ((docker.ask(node, request) or {}).get("Options") or {}).get("type") in ("tmpfs", "ramfs"):
            folders.append(path)
    return FilesInMemory(docker.socket, container.id, tuple(folders))


def processes(node: View, docker: Docker, container: Container) -> list[Process] | None:
    """None where Docker cannot list them."""
    if not container.has_processes:
        return []
    try:
        return parse_processes(docker.ask(node, top(docker, container.id))["Processes"] or ())
    except (TaskError, KeyError, TypeError, ValueError):
        return None


def work(node: View, docker: Docker, container: Container) -> Hold | None:
    """Its processes and clients, which end with it."""
    if not container.has_processes:
        return None
    if (running := processes(node, docker, container)) is None:
        return Hold(f"{container.name} may be busy: `docker top` fails, as it does on a node without ps")
    check = " ".join(((container.config.get("Healthcheck") or {}).get("Test") or ())[1:])
    working = at_work(running, container.pid, check, _start(node, docker, container).sshds)
    if ending := [*map(str, working), *clients.attached(node, docker, container)]:
        return Hold(f"{container.name} is busy; stopping it would end {abridged(ending)}")
    return Hold(f"{container.name} is paused") if container.status == "paused" else None


def repetition(node: View, docker: Docker, container: Container, name: str) -> Hold | None:
    if command := _start(node, docker, container).work:
        return Hold(f"starting {name} would run `{command[:100]}{'...' * bool(command[100:])}` again")
    return None


def busy(node: View, docker: Docker, container: Container) -> Hold | None:
    """Why it must not be stopped and started now."""
    if not container.has_processes:
        return None
    node.load(reads(node, docker, container))
    return Hold.of_all(
        [
            work(node, docker, container) or repetition(node, docker, container, container.name),
            _memory(node, docker, container),
            namespaces.hold(node, docker, container),
        ]
    )


def _memory(node: View, docker: Docker, container: Container) -> Hold | None:
    try:
        files = node.get(files_in_memory(node, docker, container))
    except TaskError as error:
        return Hold(f"{container.name} may have files in /dev/shm or a tmpfs: {unseen(error)}")
    return (
        Hold(f"stopping {container.name} would empty a tmpfs that holds {abridged(files)}") if files else None
    )


def _start(node: View, docker: Docker, container: Container) -> Start:
    argv = [container.document["Path"], *(container.document["Args"] or ())]
    files, settings = partial(_files, node, docker, container), container.settings
    return start_of(argv, settings.workdir, files, settings.env, container.config.get("User") or "")


def _files(node: View, docker: Docker, container: Container, path: str, links: int = 8) -> dict[str, str]:
    """Docker's archive shows what a start would see, mounts included, in a stopped container too."""
    address = quote(path, errors="surrogateescape")
    try:
        response = node.get(Request(docker.socket, f"/containers/{container.id}/archive?path={address}"))
    except TaskError:
        response = None  # too large for a script
    if not response or response.status != 200:
        return {} if response and response.status == 404 else {posixpath.basename(path): "\0"}
    with tarfile.open(fileobj=io.BytesIO(response.body), mode="r:") as archive:
        texts: dict[str, str] = {}
        for member in archive:
            if member.issym() and links:
                folder = posixpath.dirname(posixpath.join(posixpath.dirname(path), member.name))
                target = posixpath.normpath(posixpath.join(folder, member.linkname))
                linked = _files(node, docker, container, target, links - 1).get(posixpath.basename(target))
                texts |= {} if linked is None else {posixpath.basename(member.name): linked}
                continue
            # Of a folder or a large file nothing is known, and NUL makes it read as a program.
            opened = archive.extractfile(member) if member.isfile() and member.size < MAX_CHARACTERS else None
            texts[posixpath.basename(member.name)] = (
                text_of(opened.read()) if opened else "\0" * (not member.ischr())
            )
        return texts
