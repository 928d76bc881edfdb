"""Edits to /etc/hosts, /etc/resolv.conf and /etc/hostname, which are mounts and so in no snapshot."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from remedy.common.errors import CannotTell
from remedy.facts.container_engines import Docker
from remedy.formats.container.hosts import HandMade, entries_of, hand_made, names_of, without_names
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import ContainerSettings
from remedy.node.files import MAX_EDITED, File, FileRead, FileState
from remedy.node.reads import Read, text_of
from remedy.node.view import View

_HOSTS, _RESOLVER, _HOSTNAME = "HostsPath", "ResolvConfPath", "HostnamePath"
_PATHS = {_HOSTS: "/etc/hosts", _RESOLVER: "/etc/resolv.conf", _HOSTNAME: "/etc/hostname"}
_DEBIANS_OWN_ADDRESS = "127.0.1.1"  # of the node's name, which the node may since have left to DNS
_NODE_HOSTS = FileRead("/etc/hosts", limit=MAX_EDITED)


class FileEdit(Struct, frozen=True):
    """For the agent's `start_container`."""

    key: str
    head: str
    tail: str = ""
    stale: list[str] | None = None


class StartFiles(Struct, frozen=True):
    node: View
    docker: Docker
    container: Container

    def reads(self) -> Iterator[Read[Any]]:
        yield _NODE_HOSTS
        yield from map(self._read, self._own())
        yield from [self._read(_RESOLVER, ".hash")] if _RESOLVER in self._own() else ()

    def edits(self, added: ContainerSettings | None = None) -> list[FileEdit]:
        """What brings its edits to a successor with `added`, or without that back to itself."""
        then = self.container.settings.plus(added or ContainerSettings())
        edits = [FileEdit(key, text) for key, text in self._edited().items() if key != _HOSTS]
        if added and added.network:
            edits = []  # the node's own name and resolver go with its network
        lines, head, stale = self._lines(added), "", []
        found, planned = self._of_node()
        copy = without_names(planned, self._off_loopback())
        if (
            then.network == "host"
            and (added or copy != planned)
            and {found, planned} != {copy}
            and not self._is_unseen()
        ):
            # The node's file may be written after the container has taken its copy.
            head, stale = copy + "\n" * (copy[-1:] not in "\n"), [found, planned]
        if lines.text or stale:
            edits.append(FileEdit(_HOSTS, lines.head + head, lines.tail, stale))
        return [edit for edit in edits if _PATHS[edit.key] not in then.mounts]

    def notes(self, added: ContainerSettings) -> Iterator[str]:
        kept = names_of(self._lines(added).text)
        found, planned = map(entries_of, self._of_node())
        ceded = {name for name, _ in entries_of(self._hand_made().text) - found - planned} - kept
        if names := sorted(ceded - {host.name for host in added.hosts}):
            yield f"in its /etc/hosts, the node's own file now decides {', '.join(names)}"
        for key in self._edited().keys() - {_HOSTS} if added.network else ():
            yield f"its own {_PATHS[key]} falls away"

    def newer_than(self, old: Container | None) -> list[str]:
        """The edits that `old` lacks, and that a return to it would forget."""
        former = replace(self, container=old or self.container)
        texts = {key: text_of(former._state(key).content or b"") for key in former._own() if old}
        edited = self._edited()
        names = {name for name, _ in entries_of(self._lines(None).text) - entries_of(texts.get(_HOSTS, ""))}
        return [f"{name} in /etc/hosts" for name in sorted(names)] + [
            _PATHS[key] for key, text in edited.items() if key != _HOSTS and text != texts.get(key)
        ]

    def _lines(self, added: ContainerSettings | None) -> HandMade:
        """A name that the task gives takes the task's value, and on the node's network the node's."""
        then = self.container.settings.plus(added or ContainerSettings())
        decided = {host.name for host in added.hosts} if added else set()
        lines = self._hand_made()
        if then.network == "host":
            copied = {name for name, address in entries_of(lines.text) if address == _DEBIANS_OWN_ADDRESS}
            decided |= (names_of(*self._of_node()) - self._off_loopback()) | copied
        return HandMade(without_names(lines.head, decided), without_names(lines.tail, decided))

    def _off_loopback(self) -> set[str]:
        """The names that the node will have only at 127.0.1.1, and that were mended in the container."""
        text = self._edited().get(_HOSTS) if self.container.settings.network == "host" else None
        if text is None:
            return set()
        entries = entries_of(self._of_node()[1])
        looping = {name for name, address in entries if address == _DEBIANS_OWN_ADDRESS}
        looping -= {name for name, address in entries if address != _DEBIANS_OWN_ADDRESS}
        return {name for name in looping if (name, _DEBIANS_OWN_ADDRESS) not in entries_of(text)}

    def _hand_made(self) -> HandMade:
        if not (text := self._edited().get(_HOSTS)):
            return HandMade()
        copied = self._of_node()[0] if self.container.settings.network == "host" else ""
        return hand_made(text, self.container, copied, self.docker.containers(self.node))

    def _of_node(self) -> tuple[str, str]:
        """The node's /etc/hosts, as it is and as it will be."""
        found = self.node.get(_NODE_HOSTS)
        planned = self.node.planned.get(File(found.path), found.state)
        return text_of(found.state.content or b""), text_of(planned.content or found.state.content or b"")

    def _edited(self) -> dict[str, str]:
        """Docker writes them at a start, and so would forget a stopped container's edits by itself."""
        keys = self._own() if self.container.has_processes else []
        return {key: text_of(self._state(key).content or b"") for key in keys if self._is_edited(key)}

    def _is_edited(self, key: str) -> bool:
        """Docker 28 writes them after the time of the start, and last of all a digest of resolv.conf."""
        state, since = self._state(key), self.container.started * 1e9
        digest = self._state(_RESOLVER, ".hash") if _RESOLVER in self._own() else FileState()
        content = state.content or b""
        if key == _RESOLVER and hashlib.sha256(content).hexdigest().encode() in (digest.content or b""):
            return False
        if key == _HOSTNAME and text_of(content).strip() in self.container.host_names:
            return False
        if self.container.settings.network == "host":  # elsewhere, `network connect` writes them again
            since = max(since, digest.mtime or 0)
        return (state.mtime or 0) > since

    def _own(self) -> list[str]:
        """Not those of another container, nor those that it mounts from the node."""
        document, mounts = self.container.document, self.container.settings.mounts
        return [
            key
            for key in _PATHS
            if self.container.id in (document.get(key) or "") and _PATHS[key] not in mounts
        ]

    def _read(self, key: str, suffix: str = "") -> FileRead:
        return FileRead(self.container.document[key] + suffix, limit=MAX_EDITED)

    def _state(self, key: str, suffix: str = "") -> FileState:
        try:
            return self.node.get(self._read(key, suffix)).state
        except CannotTell:
            return FileState()  # then its layer cannot be seen either, which holds the change

    def _is_unseen(self) -> bool:
        return any(self._state(key).kind == "absent" for key in self._own())
