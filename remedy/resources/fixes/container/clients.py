"""Who is attached to a container, or waits for its end."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from remedy.common.errors import TaskError
from remedy.facts.container_engines import Docker
from remedy.formats.container.clients import Client, may_be_attached
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import is_within
from remedy.node.reads import MatchingContents, Read, Request, text_of
from remedy.node.view import View

_DOCKER_PORTS = (2375, 2376)
_ESTABLISHED, _LISTENING = "01", "0A"


class DockerClients(Struct, frozen=True):
    clients: list[Client]
    now: float  # by the node's clock


class _Connections(Read[DockerClients], frozen=True):
    op = "socket_clients"
    socket: str

    def parse(self, answer: Any) -> DockerClients:
        clients, now = answer
        return DockerClients(
            [
                Client(text_of(command).replace("\0", " ").strip(), f"pid {pid}")
                if pid
                else Client("a client", "another user's")
                for pid, command in clients
            ],
            now,
        )


def tcp_table(pid: int | str = "self") -> MatchingContents:
    return MatchingContents(f"/proc/{pid}/net/tcp*")


def _ports(node: View, table: MatchingContents, state: str) -> set[int]:
    rows = (line.split() for text in node.get(table).values() for line in text.splitlines()[1:])
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == state}


def listening(node: View, pid: int | str = "self") -> set[int]:
    return _ports(node, tcp_table(pid), _LISTENING)


def reads(docker: Docker) -> list[Read[Any]]:
    return [_Connections(docker.socket), tcp_table()]


def attached(node: View, docker: Docker, container: Container) -> list[str]:
    try:
        found = node.get(_Connections(docker.socket))
    except TaskError as error:
        return [f"any client that is attached, for they cannot be listed: {error}"]
    verdicts = {client: client.hangs_on(container) for client in (*found.clients, *_from_afar(node, docker))}
    sure = [f"an attached {client}" for client, verdict in verdicts.items() if verdict]
    doubtful = [client for client, verdict in verdicts.items() if verdict is None]
    if sure or not doubtful:
        return sure
    events = node.get(Request(docker.socket, f"/events?since=1&until={found.now:.9f}"))
    if events and events.status == 200 and not may_be_attached(container, text_of(events.body)):
        return []
    return [f"the session of {client}, which may be attached" for client in doubtful]


def _from_afar(node: View, docker: Docker) -> Iterator[Client]:
    """The kernel lists a connection in its client's network namespace alone."""
    for port in sorted(_ports(node, tcp_table(), _ESTABLISHED).intersection(_DOCKER_PORTS)):
        yield Client("a client", f"on port {port}")
    spellings = (docker.socket, docker.socket.removeprefix("/var"))
    tables = {
        each: MatchingContents(f"/proc/{each.pid}/net/unix")
        for each in docker.containers(node)
        if each.has_processes
        and each.settings.network != "host"
        and any(
            is_within(path, mount.source)
            for path in spellings
            for mount in each.settings.mounts.values()
            if mount.source
        )
    }
    node.load(tables.values())
    for each, table in tables.items():
        if f"/{posixpath.basename(docker.socket)}\n" in "".join(node.get(table).values()):
            yield Client(each.original_image, f"in {each.name}")
