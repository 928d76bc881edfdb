"""The engine's settings, its images, what runs, and each training container from the inside."""

from __future__ import annotations

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from remedy.common.errors import TaskError
from remedy.common.escapes import printable
from remedy.comparison.own_words import OWN_NAME
from remedy.comparison.readers import places
from remedy.comparison.readers.base import Found, Reader, Values, reader
from remedy.comparison.readers.network import own_words
from remedy.comparison.secrets import masked_setting, masked_variables
from remedy.comparison.state import CONTAINER, OF, Section, Subject, unread
from remedy.facts.container_engines import DOCKER_SOCKET, DOCKERD, PODMAN, Docker
from remedy.facts.containers import every_container
from remedy.formats.container.inspect import SNAPSHOTS, Container
from remedy.formats.container.settings import DEFAULT_SHM, size_text
from remedy.job.containers import Trainer, is_orchestrated, roster
from remedy.job.places import container_probe
from remedy.job.settings import settings_of
from remedy.node.reads import Request
from remedy.node.view import View

MAX_IMAGES = 500
_DOCKER = Docker()
_INFO, _IMAGES = Request(DOCKER_SOCKET, "/info"), Request(DOCKER_SOCKET, "/images/json")
_ENGINE = {
    "version": "ServerVersion",
    "storage driver": "Driver",
    "cgroup driver": "CgroupDriver",
    "default runtime": "DefaultRuntime",
    "folder": "DockerRootDir",
}
_ANONYMOUS_VOLUME = re.compile(r"[0-9a-f]{64}")


def _runs(node: View) -> bool:
    """Asked first, so that a daemon that hangs is waited for once."""
    node.load([_DOCKER.listing, DOCKERD, PODMAN])
    return _DOCKER.answers(node, _DOCKER.listing)


def _is_stopped(node: View) -> bool:
    """That is the one difference, and what the engine holds is then not compared."""
    return not _runs(node) and bool(node.get(DOCKERD))


@reader("containers", kind="engine")
def _engine(node: View) -> Values:
    if not _runs(node):
        return {"Docker": "not running"} if _is_stopped(node) else {}
    info = _DOCKER.ask(node, _INFO) or {}
    found = {name: str(info.get(key)) for name, key in _ENGINE.items()}
    found["runtimes"] = " ".join(sorted(info.get("Runtimes") or ()))
    return {"Docker": "running"} | {f"Docker{OF}{name}": printable(value) for name, value in found.items()}


def _image_values(prefix: str, image: Any) -> dict[str, str]:
    """Not its id: the same build on two nodes gives two, and so does one pull into two kinds of store."""
    if not image:
        return {}
    layers = len((image.get("RootFS") or {}).get("Layers") or ())
    found = {f"{prefix}content": f"{image.get('Size') or 0:,} bytes, {layers} layer{'s' * (layers != 1)}"}
    # What came from a registry has the same layers wherever it is.
    name = "layers" if image.get("RepoDigests") else "build"
    return found | {prefix + name: sha256(str(image.get("RootFS")).encode()).hexdigest()[:12]}


def _images(node: View) -> Found:
    if not _runs(node):
        return {}
    listed = _DOCKER.ask(node, _IMAGES) or ()
    tags = {tag: each["Id"] for each in listed for tag in each.get("RepoTags") or ()}
    tags = {tag: found for tag, found in tags.items() if not tag.startswith((f"{SNAPSHOTS}:", "<none>"))}
    if len(tags) > MAX_IMAGES:
        raise TaskError(f"there are more than the limit of {MAX_IMAGES} images")
    node.load(map(_DOCKER.image, tags.values()))
    values = dict.fromkeys(tags, "present")
    for tag, found in tags.items():
        image = _DOCKER.ask(node, _DOCKER.image(found)) or {}
        pairs = (each.partition("=") for each in (image.get("Config") or {}).get("Env") or ())
        variables = masked_variables({name: value for name, _, value in pairs})
        values[f"{tag}{OF}variables"] = "\n".join(f"{name}={value}" for name, value in variables.items())
        values |= _image_values(f"{tag}{OF}", image)
    return {Subject("images"): Section(values)}


def _settings(name: str, container: Container) -> Iterator[tuple[str, str]]:
    """Its variables and limits are told from the inside."""
    settings = container.settings
    mounts = (_ANONYMOUS_VOLUME.sub("<volume>", str(mount)) for mount in settings.mounts.values())
    properties = {
        "state": container.status,
        "image": container.original_image,
        "network": _ANONYMOUS_VOLUME.sub("<id>", settings.network),
        "ipc": _ANONYMOUS_VOLUME.sub("<id>", settings.ipc),
        "runtime": settings.runtime,
        "privileged": str(settings.privileged).lower(),
        "shm size": size_text(settings.shm_size or DEFAULT_SHM) if settings.owns_shm else "the node's",
        "gpus": str(settings.gpus),
        "capabilities": " ".join(sorted(settings.capabilities)) or "none",
        "user": container.config.get("User") or "root",
        "memory limit": size_text(container.host_config.get("Memory") or 0),
        "cpus": container.host_config.get("CpusetCpus") or "all",
    }
    yield name, "present"
    yield from ((f"{name}{OF}{key}", masked_setting("", value)) for key, value in properties.items())
    yield f"{name}{OF}devices", printable("\n".join(sorted(map(str, settings.devices.values()))))
    yield f"{name}{OF}mounts", printable("\n".join(sorted(mounts)))


def _inside(node: View, owner: str, trainer: Trainer) -> Found:
    try:
        ran = node.get(places.with_script(container_probe(trainer), places.IN_CONTAINER))
        runs, cause = places.runs_in(ran.stdout), "" if ran.ok else places.why_silent(ran)
    except TaskError as error:
        runs, cause = [], str(error)
    found: dict[Subject, Section] = {}
    for at, kind in enumerate(places.KINDS):
        if at < len(runs):
            found |= places.place_sections(owner, kind, runs[at])
        elif cause or not runs:  # else it has no bash, and so no prompt
            found |= {
                Subject(topic, owner, kind): unread(cause or "it printed nothing") for topic in places.TOPICS
            }
    return found


def _containers(node: View) -> Found:
    if _is_stopped(node) and not node.get(PODMAN):
        return {}
    everything = every_container(node, [])
    chosen = roster(everything, settings_of(node).training_containers)
    names = {each.name for each in chosen.trainers} | {*chosen.hopefuls}
    trainers = [Trainer(each.name, False, each) for each in everything if each.name in names]
    originals = {
        each.name: _DOCKER.image(each.document["Image"])
        for each in everything
        if each.name in names and each.engine == "docker" and each.original_image == each.config["Image"]
    }
    probes = (
        places.with_script(container_probe(each), places.IN_CONTAINER) for each in trainers if each.runs
    )
    node.load([*originals.values(), *probes])
    # Others go by their image, since Docker makes up a name where nobody gives one.
    values = {
        f"a container of {printable(each.original_image)}": "running"
        for each in everything
        if each.status == "running" and each.name not in names and not is_orchestrated(each)
    }
    own = "|".join(map(re.escape, sorted(own_words(node)[0], key=len, reverse=True))) or "(?!)"
    found: dict[Subject, Section] = {}
    for trainer in trainers:
        assert trainer.found
        name = re.sub(rf"(?<=[_.-])(?:{own})$|^(?:{own})(?=[_.-])", OWN_NAME, trainer.name)
        values |= _settings(name, trainer.found)
        if trainer.name in originals:
            values |= _image_values(f"{name}{OF}image ", _DOCKER.ask(node, originals[trainer.name]))
        if trainer.runs:
            found |= _inside(node, CONTAINER + name, trainer)
    return found | {Subject("containers"): Section(values)}


READERS = (_engine, Reader(_images, [Subject("images")]), Reader(_containers, [Subject("containers")]))
