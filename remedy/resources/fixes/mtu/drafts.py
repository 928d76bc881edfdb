"""Edits to a network manager's files, with what the running manager must be told of them."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from remedy.formats.network.text import mtu_hunks
from remedy.node.changes import Change, Step
from remedy.node.files import File, FileState
from remedy.node.outcomes import Edit
from remedy.node.paths import AS_FOUND, Attributes, NodePath
from remedy.node.reads import Call, Command, text_of
from remedy.node.view import View


def _script(text: str) -> Call:
    return Command(("sh", "-ec", text), env=(("LC_ALL", "C"),), cwd="/", timeout=90).expecting()


class ManagersFile(File, frozen=True):
    """The scripts run after the file is written, and after it is put back. A rollback may follow a boot."""

    kind = "mtu.file"
    written: str = ""
    restored: str = ""
    note: str = ""

    def __eq__(self, other: object) -> bool:  # other tasks' edits of this path are edits of the same thing
        return isinstance(other, File) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    def change(self, node: View, before: FileState, after: FileState) -> Change:
        steps = super().change(node, before, after).steps
        if self.written:
            # Undo steps run backwards, so the one that must come last belongs to a first step.
            steps = (Step(Call("identity", {}), _script(self.restored)), *steps, Step(_script(self.written)))
        return Change(steps=steps, notes=(self.note,) if self.note else ())

    def diff(self, before: FileState, after: FileState, *, undoing: bool = False) -> str:
        if before.content is None or after.content is None or before.digest == after.digest:
            return super().diff(before, after, undoing=undoing)
        return mtu_hunks(text_of(before.content), text_of(after.content))


class Telling(Struct, frozen=True):
    written: str = ""
    restored: str = ""
    note: str = ""


SILENT = Telling()


class Drafts:
    """Gathers the edits, since one file may hold several of the interfaces."""

    def __init__(self, node: View) -> None:
        self.node = node
        self._files: dict[str, tuple[str, int, dict[Telling, None]]] = {}

    def text(self, path: str) -> str:
        return self._files[path][0] if path in self._files else NodePath(self.node, path).text

    def write(self, path: str, text: str, telling: Telling = SILENT, mode: int = 0o644) -> None:
        """`mode` is for a new file."""
        earlier = self._files[path][2] if path in self._files else {}
        self._files[path] = text, mode, earlier | {telling: None}

    def edits(self) -> Iterator[Edit]:
        files = {path: NodePath(self.node, path) for path in self._files}
        for path, (text, mode, tellings) in self._files.items():
            file = files[path]
            if not file.exists:  # under a strict umask, the manager's own account could not enter it
                folder = NodePath(self.node, path.rpartition("/")[0], content=False)
                yield from () if folder.exists else folder.make_folder(Attributes(mode=0o755))
            target = ManagersFile(
                file.target.path,
                file.target.user,
                "".join(each.written for each in tellings),
                "".join(each.restored for each in tellings),
                ", ".join(each.note for each in tellings if each.note),
            )
            for edit in file.write(text, AS_FOUND if file.exists else Attributes(mode=mode)):
                yield Edit(target, edit.after)
