"""Edits to /etc/hosts, /etc/resolv.conf and /etc/hostname, which are mounts and so in no snapshot."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from remedy.facts.container_engines import Docker
from remedy.formats.container_hosts import HandMade, entries_of, hand_made, names_of
from remedy.formats.container_inspect import Container
from remedy.formats.container_settings import Settings
from remedy.node.errors import CannotTell
from remedy.node.files import MAX_EDITED, File, FileRead, FileState
from remedy.node.reads import Read, text_of
from remedy.node.view import View

_HOSTS = "HostsPath"
_PLACES = {_HOSTS: "/etc/hosts", "ResolvConfPath": "/etc/resolv.conf", "HostnamePath": "/etc/hostname"}
_DEBIANS_OWN_ADDRESS = "127.0.1.1"  # of the node's name, which the node may since have left to DNS
_NODE_HOSTS = FileRead("/etc/hosts", limit=MAX_EDITED)


class FileEdit(NamedTuple):
    """For the agent's `start_container`."""

    key: str
    head: str
    tail: str = ""
    stale: list[str] | None = None


class StartFiles(NamedTuple):
    node: View
    docker: Docker
    container: Container

    def reads(self) -> Iterator[Read[Any]]:
        yield _NODE_HOSTS
        yield from map(self._read, self._own())

    def edits(self, added: Settings | None = None) -> list[FileEdit]:
        """What brings its edits to a successor with `added`, or without that back to itself."""
        then = self.container.settings.plus(added or Settings())
        edits = [FileEdit(key, text) for key, text in self._edited().items() if key != _HOSTS]
        if added and added.network:
            edits = []  # the node's own name and resolver go with its network
        lines, head, stale = self._lines(added), "", []
        found, planned = self._of_node()
        if added and then.network == "host" and found != planned and not self._is_unseen():
            # The node's file may be written after the container has taken its copy.
            head, stale = planned + "\n" * (planned[-1:] not in "\n"), [found, planned]
        if any(lines) or stale:
            edits.append(FileEdit(_HOSTS, lines.head + head, lines.tail, stale))
        return [edit for edit in edits if _PLACES[edit.key] not in then.mounts]

    def notes(self, added: Settings) -> Iterator[str]:
        kept = names_of(*self._lines(added))
        found, planned = map(entries_of, self._of_node())
        ceded = {name for name, _ in entries_of("".join(self._hand_made())) - found - planned} - kept
        if names := sorted(ceded - {host.name for host in added.hosts}):
            yield f"in its /etc/hosts, the node's own file now decides {', '.join(names)}"
        for key in self._edited().keys() - {_HOSTS} if added.network else ():
            yield f"its own {_PLACES[key]} falls away"

    def newer_than(self, old: Container | None) -> list[str]:
        """The edits that `old` lacks, and that a return to it would forget."""
        former = self._replace(container=old or self.container)
        texts = {key: text_of(former._state(key).content or b"") for key in former._own() if old}
        edited = self._edited()
        names = {
            name for name, _ in entries_of("".join(self._lines(None))) - entries_of(texts.get(_HOSTS, ""))
        }
        return [f"{name} in /etc/hosts" for name in sorted(names)] + [
            _PLACES[key] for key, text in edited.items() if key != _HOSTS and text != texts.get(key)
        ]

    def _lines(self, added: Settings | None) -> HandMade:
        """A name that the task gives takes the task's value, and on the node's network the node's."""
        then = self.container.settings.plus(added or Settings())
        decided = {host.name for host in added.hosts} if added else set()
        lines = self._hand_made()
        if then.network == "host":
            copied = {name for name, address in entries_of("".join(lines)) if address == _DEBIANS_OWN_ADDRESS}
            decided |= names_of(*self._of_node()) | copied
        return lines.without(decided)

    def _hand_made(self) -> HandMade:
        if not (text := self._edited().get(_HOSTS)):
            return HandMade()
        copied = self._of_node()[0] if self.container.settings.network == "host" else ""
        return hand_made(text, self.container, copied, self.docker.containers(self.node))

    def _of_node(self) -> tuple[str, str]:
        """The node's /etc/hosts, as it is and as it will be."""
        found = self.node.get(_NODE_HOSTS)
        planned = self.node.seen.planned.get(File(found.path), found.state)
        return text_of(found.state.content or b""), text_of(planned.content or found.state.content or b"")

    def _edited(self) -> dict[str, str]:
        """Docker writes them before a start, and so would forget a stopped container's edits by itself."""
        states = {key: self._state(key) for key in self._own() if self.container.has_processes}
        started = self.container.started * 1e9
        return {key: text_of(it.content or b"") for key, it in states.items() if (it.mtime or 0) > started}

    def _own(self) -> list[str]:
        """Not those of another container, nor those that it mounts from the node."""
        document, mounts = self.container.document, self.container.settings.mounts
        return [
            key
            for key in _PLACES
            if self.container.id in (document.get(key) or "") and _PLACES[key] not in mounts
        ]

    def _read(self, key: str) -> FileRead:
        return FileRead(self.container.document[key], limit=MAX_EDITED)

    def _state(self, key: str) -> FileState:
        try:
            return self.node.get(self._read(key)).state
        except CannotTell:
            return FileState()  # then its layer cannot be seen either, which holds the change

    def _is_unseen(self) -> bool:
        return any(self._state(key).kind == "absent" for key in self._own())
