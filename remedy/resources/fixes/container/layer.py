"""A container's writable layer: what its snapshot would cost, and what a snapshot would not hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from remedy.common.errors import CannotTell, TaskError
from remedy.facts.container_engines import Docker
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import ContainerSettings
from remedy.node.changes import Hold
from remedy.node.reads import Read, text_of
from remedy.node.view import View
from remedy.resources.shared.messages import abridged

ROOM_TO_SPARE = 5  # a snapshot must leave as much as it takes, or one part in so many of the disk


class WritableLayer(Struct, frozen=True):
    size: int  # that a snapshot takes, in bytes
    free: int
    disk: int
    changed: float  # when anything in it last did
    has_odd_files: bool  # with an ACL, attributes or holes, which a commit drops
    stranded: list[str]  # the files that nothing can carry over as they are
    is_open: bool  # whether the agent can write to such a layer
    empty_volumes: list[str]  # by the path inside


class Survey(Read[WritableLayer], frozen=True):
    op = "survey_layer"
    socket: str
    container: str

    def parse(self, answer: Any) -> WritableLayer:
        layer = WritableLayer(*answer)
        return replace(layer, stranded=list(map(text_of, answer[5])))


class WrittenFiles(Read[list[str]], frozen=True):
    """Some of the files that it has and the container that it replaced has not."""

    op = "written_files"
    socket: str
    container: str
    origin: str

    @classmethod
    def of(cls, docker: Docker, container: Container) -> WrittenFiles:
        return cls(docker.socket, container.id, next(iter(container.forebears), ""))

    def parse(self, answer: Any) -> list[str]:
        return list(answer)


class _FilesBelow(Read[list[str]], frozen=True):
    op = "files_below"
    socket: str
    container: str
    places: tuple[str, ...]

    def parse(self, answer: Any) -> list[str]:
        return list(answer)


def unseen(error: TaskError) -> str:
    return "only root may look (set become: true)" if isinstance(error, CannotTell) else str(error)


def layer_of(node: View, docker: Docker, container: Container) -> WritableLayer | str:
    """Or why it cannot be seen."""
    try:
        return node.get(Survey(docker.socket, container.id))
    except TaskError as error:
        return unseen(error)


def holds_of(node: View, docker: Docker, container: Container, added: ContainerSettings) -> Iterator[Hold]:
    name, layer = container.name, layer_of(node, docker, container)
    if isinstance(layer, str):
        yield Hold(f"the files of {name} may have ACLs or attributes that would be lost: {layer}")
        return
    if layer.stranded:
        yield Hold(f"a snapshot of {name} would not keep {abridged(layer.stranded)} as they are")
    places = tuple(sorted(added.mounts.keys() - container.settings.mounts.keys()))
    if places and (hidden := node.get(_FilesBelow(docker.socket, container.id, places))):
        yield Hold(f"a new mount would hide {abridged(hidden)}, written in {name}; move that away first")
    # The node's containers are made again one after another, on the same disk.
    promised: dict[str, int] = node.derive("room for snapshots", dict)
    promised.pop(container.id, None)
    free = layer.free - sum(promised.values())
    if free - layer.size < min(layer.size, layer.disk // ROOM_TO_SPARE):
        room = (
            f"the snapshot of {name} takes {amount(layer.size)}, and its disk has {amount(max(free, 0))} free"
        )
        yield Hold(f"{room}; make room first", until_disrupt=layer.size < free)
    else:
        promised[container.id] = layer.size


def amount(size: int) -> str:
    if size < 2**20:
        return "under 1 MiB"
    return f"{size / 2**20:.0f} MiB" if size < 2**30 else f"{size / 2**30:.1f} GiB"
