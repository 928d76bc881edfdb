"""The stopped containers and the snapshot images that recreations leave, and which of them can go."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from remedy.facts.container_engines import DOCKERD, Docker
from remedy.formats.container.inspect import SNAPSHOT_LABEL, SNAPSHOTS, WHOLE_LABEL, Container
from remedy.node.reads import Call, Read, Refusal, Request
from remedy.node.view import View
from remedy.resources.fixes.container.layer import Survey, WrittenFiles, layer_of

SLOW_SECONDS = 3600  # removing walks every file


class Leftover(Struct, frozen=True):
    kind: Literal["container", "image"]
    name: str
    path: str  # in Docker's API
    kept: str = ""  # why it must stay
    draft: str = ""  # the path of the untagged image below a snapshot, which holds its layer too
    removed: bool = False
    error: str = ""


def find_leftovers(node: View, docker: Docker, force: bool) -> list[Leftover]:
    """In an order in which they can be removed. With `force`, files and logs that are nowhere else go too."""
    images = Request(docker.socket, "/images/json?all=1")
    node.load([docker.listing, images, DOCKERD])
    if not docker.answers(node, docker.listing) and not node.get(DOCKERD) and docker == Docker():
        return []
    everyone = docker.containers(node)
    node.load(read for each in everyone if not force for read in _reads(docker, each))
    leftovers, staying = [], []
    for each in everyone:
        if each.leftover_role:
            kept = (
                "it is running" if each.is_up else "" if force else _only_copy(node, docker, each, everyone)
            )
            leftovers.append(Leftover("container", each.name, f"/containers/{each.id}", kept))
        if not each.leftover_role or leftovers[-1].kept:
            staying.append(each)
    return [*leftovers, *_snapshots(docker.ask(node, images), staying)]


def prune(
    discard: Callable[[Sequence[Call]], list[Any]],
    docker: Docker,
    leftovers: Sequence[Leftover],
    chosen: Collection[str],
) -> list[Leftover]:
    """Removes those whose path is in `chosen`. Never by force, and never a volume."""
    going = [each for each in leftovers if not each.kept and each.path in chosen]

    def removal(path: str, *also: int) -> Call:
        return Request(docker.socket, path, "DELETE", timeout=SLOW_SECONDS).expecting(200, 204, 404, *also)

    calls = {}
    for each in going:
        calls[each.path] = removal(each.path)
        if each.draft:
            calls[each.draft] = removal(each.draft, 409)  # 409: the snapshot lives on under another tag
    answers = dict(zip(calls, discard(list(calls.values())), strict=True)) if calls else {}

    def outcome(each: Leftover) -> Leftover:
        refusals = [it for it in (answers[each.path], answers.get(each.draft)) if isinstance(it, Refusal)]
        return replace(each, error=refusals[0].message) if refusals else replace(each, removed=True)

    return [outcome(each) if each.path in answers else each for each in leftovers]


def _reads(docker: Docker, container: Container) -> Iterator[Read[Any]]:
    if container.leftover_role:
        is_new = container.leftover_role == "new"
        yield WrittenFiles.of(docker, container) if is_new else Survey(docker.socket, container.id)
        yield _last_log_line(docker, container)


def _last_log_line(docker: Docker, container: Container) -> Request:
    return Request(docker.socket, f"/containers/{container.id}/logs?stdout=1&stderr=1&tail=1")


def _only_copy(node: View, docker: Docker, container: Container, everyone: Sequence[Container]) -> str:
    """Why it may hold something that no other container has."""
    if container.leftover_role == "old":
        reason = _not_taken_over(node, docker, container, everyone)
    elif written := node.get(WrittenFiles.of(docker, container)):
        reason = f"files were written in it before it was rolled back, such as {written[0]}"
    else:
        reason = ""
    driver = (container.host_config.get("LogConfig") or {}).get("Type")
    if not reason and driver in ("json-file", "local"):  # other drivers keep the log elsewhere
        log = node.get(_last_log_line(docker, container))
        return "it has the only copy of its `docker logs`" if not log or log.body else ""
    return reason


def _not_taken_over(node: View, docker: Docker, container: Container, everyone: Sequence[Container]) -> str:
    heirs = [
        each for each in everyone if container.short_id in each.forebears and each.leftover_role != "new"
    ]
    if all(heir.leftover_role for heir in heirs):
        return "no container has taken its files over"
    replaced = min(heir.created for heir in heirs)
    if container.started > replaced:
        return "it has run again since it was replaced"
    if isinstance(layer := layer_of(node, docker, container), str):
        return f"its files cannot be checked: {layer}"
    if layer.changed > replaced:
        return "files were written in it since it was replaced"
    is_whole = any(
        container.short_id in heir.labels.get(WHOLE_LABEL, "") for heir in heirs if not heir.leftover_role
    )
    if (layer.has_odd_files or layer.stranded) and not is_whole:
        return "it has files, ACLs or attributes that its successor lacks"
    return ""


def _snapshots(images: Sequence[dict[str, Any]], staying: Sequence[Container]) -> Iterator[Leftover]:
    parents = {image["Id"]: image.get("ParentId") for image in images}
    drafts = {
        (image["Id"], (image.get("Labels") or {}).get(SNAPSHOT_LABEL))
        for image in images
        if set(image.get("RepoTags") or ()) <= {"<none>:<none>"}
    }
    users: dict[str, str] = {}
    for container in staying:
        image = container.document["Image"]
        while image and image not in users:
            users[image], image = container.name, parents.get(image)

    def depth(image: dict[str, Any]) -> int:
        count, at = 0, image["Id"]
        while (at := parents.get(at)) and count < len(images):
            count += 1
        return count

    for image in sorted(images, key=depth, reverse=True):
        for tag in image.get("RepoTags") or ():
            if tag.startswith(f"{SNAPSHOTS}:"):
                kept = f"{users[image['Id']]} is built on it" if image["Id"] in users else ""
                parent = parents[image["Id"]]
                draft = _image_path(parent) if parent and (parent, tag.partition(":")[2]) in drafts else ""
                yield Leftover("image", tag, _image_path(tag), kept, draft)


def _image_path(name: str) -> str:
    """Left to prune, Docker would take the user's own image too, where that has lost its tag."""
    return f"/images/{quote(name, safe=':')}?noprune=1"
