"""A script that systemd runs late in each boot, for a setting that the node keeps in no file of its own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from remedy.node.outcomes import Edit
from remedy.node.paths import Attributes, NodePath
from remedy.node.reads import Matches, Read
from remedy.node.view import View

_BOOTED = Matches("/run/systemd/system")
_UNITS = "/etc/systemd/system"
_READABLE = Attributes(0o644)
# It comes after the target that wants it, and so after rc.local and whatever else sets the node up.
_UNIT = """\
[Unit]
Description={description}
After=multi-user.target

[Service]
Type=oneshot
ExecStart=/bin/sh {script}

[Install]
WantedBy=multi-user.target
"""


class BootScript:
    def __init__(self, node: View, name: str, description: str) -> None:
        self.node = node
        self.description = description
        self.unit = f"remedy-{name}.service"
        self.file = NodePath(node, f"/etc/remedy/boot-{name}.sh")
        self._unit = NodePath(node, f"{_UNITS}/{self.unit}", follow=False)
        self._link = NodePath(node, f"{_UNITS}/multi-user.target.wants/{self.unit}", follow=False)

    def reads(self) -> Iterator[Read[Any]]:
        yield from (_BOOTED, self.file.read, self._unit.read, self._link.read)

    @property
    def can_run(self) -> bool:
        """Not without systemd, nor where somebody has masked the unit."""
        return bool(self.node.get(_BOOTED)) and self._unit.state.kind != "link"

    def keep(self, script: str) -> Iterator[Edit]:
        yield from self.file.write(script, parents=True)
        if not self._unit.exists:
            unit = _UNIT.format(description=self.description, script=self.file.read.path)
            yield from self._unit.write(unit, _READABLE)
        if not self._link.exists:
            yield from NodePath(self.node, self._link.read.path.rpartition("/")[0]).make_folder()
            yield from self._link.make_link(self._unit.read.path)

    def remove(self) -> Iterator[Edit]:
        if self._unit.state.kind == "file":
            yield from self._link.remove()
            yield from self._unit.remove()
        yield from self.file.remove()
