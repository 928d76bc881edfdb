"""Reading the containers of Docker, Podman and containerd, and telling who owns one."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from remedy.common.errors import CannotTell, TaskError
from remedy.formats.container.clients import names_in_command
from remedy.formats.container.inspect import Container
from remedy.node.reads import Command, MatchingContents, Program, Request
from remedy.node.view import View

DOCKER_SOCKET = "/var/run/docker.sock"
DOCKERD = Program("dockerd")
PODMAN = Program("podman")
CTR, NERDCTL = Program("ctr"), Program("nerdctl")
PROGRAMS = (DOCKERD, PODMAN, CTR, NERDCTL)
UNIT_FILES = (
    MatchingContents("/etc/systemd/system/*.service"),
    MatchingContents("/etc/systemd/system/*.wants/*.service"),
)

# Even `podman ps` would create the storage, so it is not run where there is none.
_PODMAN_INSPECT = """
default=/var/lib/containers/storage
[ "$(id -u)" = 0 ] && storage=$default || storage=${XDG_DATA_HOME:-$HOME/.local/share}/containers/storage
if [ -d "$storage" ] || cat /etc/containers/storage.conf "$HOME/.config/containers/storage.conf" 2>/dev/null |
    grep -E '^ *(graphroot|rootless_storage_path) *=' | grep -qvF "\\"$default\\""; then
    ids=$(podman ps -aq) || exit
    [ -z "$ids" ] || exec podman container inspect $ids
fi
echo []
"""
# Docker's own are in the namespace moby. Kubernetes' may be hundreds, and are their pods' to describe.
# Beside Docker ($1), whoever may use Docker alone is not told of containerd's.
_CONTAINERD_LIST = """
socket=${CONTAINERD_ADDRESS:-/run/containerd/containerd.sock}
[ -S "$socket" ] || exit 0
[ -w "$socket" ] || { [ "$1" ] && exit; echo "no right to use its socket; set become: true" >&2; exit 1; }
ask() { ctr --connect-timeout 3s --namespace "$space" "$@"; }
spaces=$(space=default ask namespaces ls -q) || exit
for space in $spaces; do
    case $space in
        moby | plugins.moby | buildkit*) continue ;;
        k8s.io) set -- 'labels."nerdctl/name"' ;;
        *) set -- ;;
    esac
    ids=$(ask containers ls -q "$@") || exit
    [ "$ids" ] || continue
    echo "$space"
    ask tasks ls || exit
    printf '\\0'
    for id in $ids; do
        ask containers info "$id" && printf '\\0' && continue
        ! ask containers ls -q | grep -qxF "$id" || exit  # else it has just been removed
    done
done
"""
_UNIT_COMMAND = re.compile(r"^[ \t]*ExecStart\w*[ \t]*=(.*)", re.M)
_STARTING = re.compile(r"\bdocker[ \t]+(?:container[ \t]+)?(run|create|start|restart|attach)\b(.*)")
_SCRIPT_ENDINGS = (".sh", ".py", ".pl", ".rb", ".js")
_RELATIVE_SCRIPT = re.compile(r"(?<=\s)(?:\./)?(\w[\w./-]*\.(?:sh|py|pl|rb|js))\b")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|a|z|k)?sh\b")
# In another language: a command line, a list of its words, Docker's library, or its API.
_MAKING = re.compile(
    r"""docker\s+(container\s+)?(run|create)\b|["'](run|create)["']|containers[./](run|create)\b"""
    r"|create_?[cC]ontainer"
)
_PATH = re.compile(r"(?<![\w$}:.])/(?!proc/|sys/|dev/)[\w./@+-]+")


class Docker(Struct, frozen=True):
    """Paths carry no API version, so that on any release `create` takes just what `inspect` says."""

    socket: str = DOCKER_SOCKET

    @property
    def listing(self) -> Request:
        return Request(self.socket, "/containers/json?all=1")

    @property
    def version(self) -> Request:
        return Request(self.socket, "/version")

    def speaks(self, node: View, api: tuple[int, int]) -> bool | None:
        """Whether its API is that version or a later one. None where it does not say."""
        try:
            return tuple(map(int, self.ask(node, self.version)["ApiVersion"].split("."))) >= api
        except (TaskError, KeyError, TypeError, ValueError):
            return None

    def inspection(self, reference: str) -> Request:
        return Request(self.socket, f"/containers/{quote(reference, safe='')}/json")

    def image(self, reference: str) -> Request:
        return Request(self.socket, f"/images/{quote(reference, safe='/:@')}/json")

    def answers(self, node: View, request: Request) -> bool:
        try:
            return node.get(request) is not None
        except CannotTell:
            raise CannotTell(f"no right to use {self.socket}; set become: true, or join its group") from None

    def ask(self, node: View, request: Request, absent: tuple[int, ...] = (404,)) -> Any:
        """The answer's JSON, or None where there is no such thing."""
        response = node.get(request) if self.answers(node, request) else None
        if response is None:
            raise TaskError(f"Docker does not answer at {self.socket}; install or start it")
        if response.status in absent:
            return None
        try:
            answer = node.derive(("json", request), response.json)
            if response.status != 200:
                raise TaskError(f"Docker refused {request.path}: {str(answer['message'])[:300]}")
        except (ValueError, KeyError, TypeError):
            raise TaskError(f"what answers at {self.socket} is not Docker") from None
        return answer

    def container(self, node: View, reference: str) -> Container | None:
        request = self.inspection(reference)
        document = self.ask(node, request)
        return None if document is None else node.derive(("read", request), lambda: _read(document, "docker"))

    def named(self, node: View, name: str) -> Container | None:
        """Docker takes a name that no container has for the start of an id."""
        ambiguous = (response := node.get(self.inspection(name))) and b"ultiple IDs" in response.body[:60]
        found = None if ambiguous else self.container(node, name)
        return found if found and found.name == name else None

    def inspections(self, node: View) -> list[Request]:
        return [self.inspection(entry["Id"]) for entry in self.ask(node, self.listing) or ()]

    def containers(self, node: View) -> list[Container]:
        def read_all() -> list[Container]:
            node.load(self.inspections(node))
            found = (self.container(node, entry["Id"]) for entry in self.ask(node, self.listing) or ())
            return sorted(filter(None, found), key=lambda container: container.name)

        return node.derive(("containers", self.socket), read_all)


def _read(document: Any, engine: str) -> Container:
    try:
        container = Container(document, engine)
        _ = container.settings, container.original_image
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise TaskError(f"{engine}'s description of a container makes no sense: {error!r}") from None
    return container


def other_engines(node: View) -> dict[str, Command]:
    """Those that are only audited, each with the command that lists its containers."""
    node.load(PROGRAMS)
    engines, has_docker = {}, bool(node.get(DOCKERD))
    if node.get(PODMAN):  # it has no daemon as a rule: its containers are those of the user who asks
        engines["podman"] = Command(("sh", "-c", _PODMAN_INSPECT), user=node.user)
    if node.get(CTR) and (node.get(NERDCTL) or not has_docker):  # every Docker comes with a ctr
        engines["containerd"] = Command(("sh", "-c", _CONTAINERD_LIST, "sh", "docker" * has_docker))
    return engines


def other_containers(node: View) -> list[Container]:
    def read_all(engine: str, listing: Command) -> list[Container]:
        from remedy.formats.container import containerd

        ran, parse = node.get(listing), json.loads if engine == "podman" else containerd.inspections
        if ran.ok:
            with suppress(ValueError, TypeError, KeyError):
                return [_read(document, engine) for document in parse(ran.stdout)]
        cause = "its answer makes no sense" if ran.ok else ran.complaint
        raise CannotTell(f"cannot list the containers of {engine}: {cause}")

    listings = other_engines(node).items()
    return [each for pair in listings for each in node.derive(pair, partial(read_all, *pair))]


class Owner(Struct, frozen=True):
    kind: str  # compose, systemd, kubernetes or swarm
    name: str
    instead: str  # what to change in place of the container


def owner_of(node: View, container: Container) -> Owner | None:
    """What would make the container again, as it was, behind remedy's back."""
    labels = container.labels
    if pod := labels.get("io.kubernetes.pod.name"):
        pod = f"{labels.get('io.kubernetes.pod.namespace', 'default')}/{pod}"
        return Owner("kubernetes", pod, f"change the spec of the pod {pod}")
    if service := labels.get("com.docker.swarm.service.name"):
        return Owner("swarm", service, f"change it with `docker service update {service}`")
    # An image that compose built hands down the project's label, but not this one.
    if "com.docker.compose.config-hash" in labels:
        service = labels.get("com.docker.compose.service", "")
        file = labels.get("com.docker.compose.project.config_files", "").split(",")[0] or "compose.yaml"
        file = posixpath.join(labels.get("com.docker.compose.project.working_dir", ""), file)
        return Owner("compose", service, f"use `compose: {file}` with `service: {service}`, then compose up")
    if unit := labels.get("PODMAN_SYSTEMD_UNIT"):
        return Owner("systemd", unit, f"change the unit {unit}")
    if path := node.derive("containers of units", lambda: _units(node)).get(container.name):
        unit = posixpath.basename(path)
        return Owner("systemd", unit, f"change the `docker run` behind {path}, then restart {unit}")
    return None


def script_owner_of(node: View, container: Container) -> Owner | None:
    """A unit that makes it in a script. That takes more reads, so it is asked only before a recreation."""
    from remedy.formats.container.docker_run import names_run

    for path, commands in _unit_commands(node).items():
        unit, scripts = posixpath.basename(path), _scripts_of(node, commands)
        for script, text in scripts.items():
            is_shell = script.endswith(".sh") or _SHELL_SCRIPT.match(text)
            if not is_shell and "docker" in text.lower() and _MAKING.search(text):
                mention = rf"(?<![\w./-]){re.escape(container.name)}(?![\w.:/-])"
                if re.search(mention, "\n".join([commands, *scripts.values()])):
                    return Owner("systemd", unit, f"change how {script} makes it, then restart {unit}")
            names = names_run(text) if "docker" in text else []
            # A name that only the launch will know may be an argument, or a variable of the unit's.
            is_passed = None in names and container.name in re.findall(r"[\w.-]+", commands)
            if container.name in names or is_passed:
                return Owner("systemd", unit, f"use `script: {script}`, then restart {unit}")
    return None


def unit_scripts(node: View) -> Iterator[Command]:
    """The text files that units name, and then the scripts that those name."""
    paths = set(_PATH.findall(" ".join(_unit_commands(node).values())))
    if paths:
        yield _texts(paths)
        texts = "\n".join(_by_file(node, _texts(paths)).values())
        if inner := {path for path in _PATH.findall(texts) if path.endswith(_SCRIPT_ENDINGS)} - paths:
            yield _texts(inner)


def _scripts_of(node: View, commands: str) -> dict[str, str]:
    known = node.derive(
        "scripts of units",
        lambda: dict(each for read in unit_scripts(node) for each in _by_file(node, read).items()),
    )
    outer = [path for path in _PATH.findall(commands) if path in known]
    inner = [path for each in outer for path in _PATH.findall(known[each]) if path in known]
    return {path: known[path] for path in (*outer, *inner)}


def _texts(paths: set[str]) -> Command:
    """grep leaves out programs, folders and devices."""
    options = ("-IsHZ", "-m2000", "--devices=skip", "--directories=skip")
    return Command(("grep", *options, "", *sorted(paths)), env=(("LC_ALL", "C"),))


def _by_file(node: View, read: Command) -> dict[str, str]:
    texts: dict[str, str] = {}
    for path, _, line in (each.partition("\0") for each in node.get(read).stdout.split("\n")[:-1]):
        texts[path] = f"{texts.get(path, '')}{line}\n"
    return texts


def _unit_commands(node: View, mentioning: str = "") -> dict[str, str]:
    """What each unit file runs at its start, a command to a line, and then its variables' values."""
    node.load(UNIT_FILES)
    commands = {}
    for path, text in (entry for read in UNIT_FILES for entry in node.get(read).items()):
        if mentioning not in text:
            continue
        unit = posixpath.basename(path)
        stem = unit.removesuffix(".service")
        prefix, _, instance = stem.partition("@")
        values = dict(re.findall(r"^Environment=\"?(\w+)=([\w.-]+)", text, re.M))
        lines = [*_UNIT_COMMAND.findall(re.sub(r"\\\r?\n", " ", text)), *values.values()]
        if folder := re.search(r"^WorkingDirectory=-?(/\S*)", text, re.M):
            lines += [posixpath.join(folder[1], each) for each in _RELATIVE_SCRIPT.findall("\n".join(lines))]
        values |= {"%n": unit, "%N": stem, "%p": prefix, "%i": instance, "%I": instance}
        commands[path] = _expanded("\n".join(lines), values)
    return commands


def _units(node: View) -> dict[str, str]:
    """The unit file that starts each container, by the container's name."""
    starters: dict[str, str] = {}
    for path, commands in _unit_commands(node, "docker").items():
        for verb, rest in _STARTING.findall(commands):
            for name in names_in_command(verb, rest):
                starters.setdefault(name, path)
    return starters


def _expanded(text: str, values: dict[str, str]) -> str:
    return re.sub(r"(%\w)|\$\{?(\w+)\}?", lambda match: values.get(match[1] or match[2], match[0]), text)
