"""What was set up in a running container's namespaces: mounts, System V objects, addresses and routes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from remedy.common.errors import TaskError
from remedy.facts.container_engines import Docker
from remedy.formats.container.inspect import Container
from remedy.formats.container.network import ROUTE_DUMP, added_by_hand
from remedy.formats.container.settings import NO_GPUS
from remedy.formats.hardware.netlink import ADDRESS_DUMP
from remedy.job.namespace import within
from remedy.node.changes import Hold
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.fixes.container.layer import unseen
from remedy.resources.shared.messages import abridged


class KernelState(Read[list[str]], frozen=True):
    op = "kernel_state"
    socket: str
    container: str
    has_hook: bool  # of a vendor's, which mounts the driver's files at each start
    owns_ipc: bool
    complaint: str = ""

    @classmethod
    def of(cls, docker: Docker, container: Container) -> KernelState:
        settings = container.settings
        has_hook = settings.gpus != NO_GPUS or settings.runtime not in ("", "runc", "io.containerd.runc.v2")
        return cls(docker.socket, container.id, has_hook, owns_ipc(container))

    def parse(self, answer: Any) -> list[str]:
        return list(answer)


class _Dump(Read[bytes], frozen=True):
    op = "netlink"
    request: bytes

    def parse(self, answer: Any) -> bytes:
        return bytes(answer)


def owns_ipc(container: Container) -> bool:
    return _is_own(container.settings.ipc)


def reads(docker: Docker, container: Container) -> Iterator[Read[Any]]:
    yield KernelState.of(docker, container)
    yield from _dumps(container)


def addresses(container: Container) -> Read[bytes]:
    return within(container.pid, _Dump(ADDRESS_DUMP))


def hold(node: View, docker: Docker, container: Container) -> Hold | None:
    try:
        found = node.get(KernelState.of(docker, container))
        if dumps := _dumps(container):
            found = found + added_by_hand(container.networks, *map(node.get, dumps))
    except TaskError as error:
        return Hold(f"{container.name} may have mounts, addresses or routes of its own: {unseen(error)}")
    return Hold(f"stopping {container.name} would lose {abridged(found)}") if found else None


def _dumps(container: Container) -> list[Read[bytes]]:
    dumps = [addresses(container), within(container.pid, _Dump(ROUTE_DUMP))]
    return dumps if _is_own(container.settings.network) else []


def _is_own(mode: str) -> bool:
    return mode != "host" and not mode.startswith("container:")
