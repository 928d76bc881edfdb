"""A text file in a running container, changed where it is, with no restart."""

from __future__ import annotations

from typing import Any

from remedy.common.diffs import hunks
from remedy.common.errors import TaskError
from remedy.formats.container.inspect import Container
from remedy.node.changes import Change, Hold, Step, Target
from remedy.node.files import digest_of
from remedy.node.reads import Call, Command, bytes_of
from remedy.node.view import View

HOSTS = "/etc/hosts"
_READ = '[ ! -e "$1" ] || cat "$1"'
# In place, because /etc/hosts is a mount. The digests are of the text that it must have, and that it will.
_WRITE = f"""
case $({{ {_READ}; }} | sha256sum) in
  "$3"*) ;;
  "$2"*) cat >"$1" && {{ [ -s "$1" ] || rm -f "$1"; }} ;;
  *) echo "$1 has changed since it was read" >&2; exit $4 ;;
esac
"""


class ContainerFile(Target[str], frozen=True):
    kind = "container.file"

    engine: str
    container: str
    path: str
    started: str  # when the container did, since each start gives it a new /etc/hosts

    @classmethod
    def of(cls, container: Container, path: str) -> ContainerFile:
        fields = container.engine, container.name, path, container.document["State"]["StartedAt"]
        return (
            _AuditedFile(*fields, container.entering()) if container.engine == "containerd" else cls(*fields)
        )

    @property
    def label(self) -> str:
        return f"{self.path} in container {self.container}"

    def _exec(self, script: str, *arguments: str, stdin: str = "") -> Command:
        as_root = ["--user=0"] * (self.path == HOSTS)
        argv = (
            self.engine,
            "exec",
            "-i",
            *as_root,
            self.container,
            "sh",
            "-c",
            script,
            "sh",
            self.path,
            *arguments,
        )
        return Command(argv, stdin=stdin)

    def observe(self, node: View) -> str:
        if not (ran := node.get(self._exec(_READ))).ok:
            raise TaskError(f"cannot read {self.label}: {ran.complaint}")
        return ran.stdout

    def describe(self, state: str) -> str:
        return state

    def diff(self, before: str, after: str) -> str:
        """Without the lines around, which in a start-up file may be secret."""
        return "".join(line for line in hunks(before, after).splitlines(True) if not line.startswith(" "))

    def undo_diff(self, node: View, found: Any, recorded: Any, journal: str) -> str:
        return self.diff(found, recorded)

    def change(self, node: View, before: str, after: str) -> Change:
        def writing(old: str, new: str, status: int) -> Call:
            digests = (digest_of(bytes_of(text)) for text in (old, new))
            return self._exec(_WRITE, *digests, str(status), stdin=new).expecting()

        # A container that was made again has a new hosts file, which is as good as the edited one.
        status = int(self.path != HOSTS)
        return Change(steps=(Step(writing(before, after, status), writing(after, before, status)),))

    def record_now(self, node: View, *recorded: Any) -> Any:
        state = "{{.State.Running}} {{.State.StartedAt}}"
        ran = node.get(Command((self.engine, "container", "inspect", "--format", state, self.container)))
        if self.path == HOSTS and self.engine == "docker" and ran.stdout.split() != ["true", self.started]:
            return recorded[0]  # the edit has gone with the file
        return self.observe(node)


class _AuditedFile(ContainerFile, frozen=True):
    entering: tuple[str, ...]

    def _exec(self, script: str, *arguments: str, stdin: str = "") -> Command:
        return Command((*self.entering, "sh", "-c", script, "sh", self.path))

    def change(self, node: View, before: str, after: str) -> Change:
        reason = f"{self.engine}'s containers are only audited; make this edit by hand"
        return Change(steps=(), hold=Hold(reason, until_disrupt=False))
