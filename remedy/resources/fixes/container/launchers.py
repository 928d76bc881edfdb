"""The file that a container is launched from: a script with a `docker run`, or a compose file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from remedy.common.errors import TaskError
from remedy.facts.container_engines import Docker
from remedy.formats.container.edits import Ambiguous, Unusable
from remedy.formats.container.settings import NO_GPUS, ContainerSettings
from remedy.node.outcomes import Held, Note, Planned
from remedy.node.paths import NodePath
from remedy.node.reads import MatchingContents, Read, bytes_of
from remedy.node.view import View
from remedy.resources.fixes.container.holds import lack_of_gpus
from remedy.resources.shared.secrecy import secrets_of

_DAEMON_SETTINGS = MatchingContents("/etc/docker/daemon.json")
_OVERRIDES = [f"{stem}.override.{end}" for stem in ("compose", "docker-compose") for end in ("yml", "yaml")]


class Launcher(Struct, frozen=True):
    path: str
    which: str | None  # the service, or the --name
    is_compose: bool
    docker: Docker

    @property
    def label(self) -> str:
        return f"{self.which} in {self.path}" if self.which else self.path

    def first_reads(self, node: View) -> tuple[Read[Any], ...]:
        return *(file.read for file in (NodePath(node, self.path), *self._overrides(node))), _DAEMON_SETTINGS

    def _overrides(self, node: View) -> list[NodePath]:
        """Compose reads one of these unasked, beside a file with one of its usual names."""
        folder, name = posixpath.split(self.path)
        if not self.is_compose or not re.fullmatch(r"(docker-)?compose\.ya?ml", name):
            return []
        return [NodePath(node, posixpath.join(folder, each)) for each in _OVERRIDES]

    def plan(self, node: View, wanted: ContainerSettings) -> Iterator[Planned]:
        from remedy.formats.container import compose, docker_run

        override = next((each.text for each in self._overrides(node) if each.exists), "")
        with_settings = (
            partial(compose.with_settings, override=override) if self.is_compose else docker_run.with_settings
        )
        file = NodePath(node, self.path)
        if not file.exists:
            raise TaskError(f"{self.path} does not exist")
        default = re.search(
            r'"default-runtime"\s*:\s*"([^"]*)"', "".join(node.get(_DAEMON_SETTINGS).values())
        )
        text, runtime = file.text, default[1] if default else ""
        try:
            edited = with_settings(text, self.which, wanted, runtime)
            lack = edited != text and wanted.gpus != NO_GPUS and lack_of_gpus(node, self.docker)
            if lack and edited != with_settings(text, self.which, replace(wanted, gpus=NO_GPUS), runtime):
                yield Held(f"{self.path}: {lack}", self.path, f"+ --gpus {wanted.gpus}\n")
                return
        except Unusable as error:
            raise TaskError(f"{self.path}{error.place}: {error}") from None
        except Ambiguous as error:
            diff = "".join(f"+ {line}\n" for line in error.edit)
            yield Held(f"{self.path}{error.place}: {error}; make this edit by hand", self.path, diff)
            return
        for name, value in wanted.env.items() if edited != text and not file.state.private else ():
            is_secret = secrets_of(file, bytes_of(f"{name}={value}"))
            if (
                is_secret
                and with_settings(text, self.which, ContainerSettings(env={name: value}), "") != text
            ):
                raise TaskError(
                    f"this would put the secret {name} into {self.path}, which every account can read; "
                    'close the file first, with a `file` task that says `mode: "o-rwx"`'
                )
        if edited != text:
            yield from file.write(edited)
            yield Note(f"a container gains this when it is next made from {self.path}")
