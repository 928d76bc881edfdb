"""What `command` and `shell` share."""

from __future__ import annotations

import glob
import posixpath
from collections.abc import Iterator
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any, ClassVar

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.node.files import File
from remedy.node.outcomes import Action, Planned, Result
from remedy.node.paths import NodePath
from remedy.node.reads import LOGIN, Command, Matches, Ran, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.expansion import located, with_variables
from remedy.resources.types import Line, Str


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


class ProgramResource(Resource):
    nature: ClassVar = "action"
    free_form: ClassVar = "cmd"

    chdir: Line | None = Field(None, description="The directory to run it in.")
    creates: Line | None = Field(None, description="A path or pattern. Where it exists, nothing is run.")
    removes: Line | None = Field(None, description="A path or pattern. Unless it exists, nothing is run.")
    stdin: Str | None = Field(None, description="Its input.")
    stdin_add_newline: bool = Field(True, description="End `stdin` with a line break.")
    strip_empty_ends: bool = Field(True, description="Take the last line breaks off `stdout` and `stderr`.")
    timeout: float = Field(
        3600, gt=0, allow_inf_nan=False, description="Seconds until it is killed, and the task fails."
    )

    @property
    def written(self) -> str | list[str]:
        """The command as `register` has it."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        raise NotImplementedError

    def words(self, node: View) -> tuple[str, ...]:
        raise NotImplementedError

    def reads(self, node: View) -> Iterator[Read[Any]]:
        if self.chdir:
            yield NodePath(node, located(node, self.chdir)).glance
        for pattern in filter(None, (self.creates, self.removes)):
            yield _start_of(node, self._located(node, pattern)).glance

    def plan(self, node: View) -> Iterator[Planned]:
        folder = self.chdir and located(node, self.chdir)
        if folder and NodePath(node, folder).glimpse().state.kind != "directory":
            raise TaskError(f"chdir: there is no directory {self.chdir}")
        if self.creates and _will_match(node, self._located(node, self.creates)):
            yield self._not_run(f"{self.creates} exists")
        elif self.removes and not _will_match(node, self._located(node, self.removes)):
            yield self._not_run(f"{self.removes} does not exist")
        else:
            command = Command(
                self.words(node),
                user=node.user,
                env=tuple(node.environment.items()),
                cwd=folder or LOGIN,
                stdin=self.stdin + "\n" * self.stdin_add_newline if self.stdin else "",
                timeout=self.timeout,
            )
            summary = f"cd {self.chdir}\n{self.summary}" if self.chdir else self.summary
            yield Action(target="command", summary=summary, command=command, judge=self._judge)

    def _located(self, node: View, path: str) -> str:
        path = with_variables(node, path)
        return located(node, path if path.startswith("~") else posixpath.join(self.chdir or "", path))

    def _not_run(self, reason: str) -> Result:
        untimed = {"start": None, "end": None, "delta": None, "msg": f"Did not run command since {reason}"}
        return Result(values=self._values(0, f"skipped, since {reason}", "") | untimed)

    def _judge(self, ran: Ran) -> Result:
        if ran.missing:
            return Result(values=self._values(2, "", ""), failed=True, message=ran.complaint)
        end, delta = datetime.now(), timedelta(seconds=ran.seconds)
        values = self._values(ran.status, ran.stdout, ran.stderr)
        values |= {"start": str(end - delta), "end": str(end), "delta": str(delta), "msg": ""}
        if ran.ok:
            return Result(values=values, changed=True)
        message = ran.complaint
        if ran.timed_out:
            message += "; `timeout` sets the limit"
        elif (ran.stderr + ran.stdout).strip():
            message = f"exit status {ran.status}: {message}"
        return Result(values=values | {"msg": message}, changed=True, failed=True, message=message)

    def _values(self, status: int, stdout: str, stderr: str) -> dict[str, object]:
        values: dict[str, object] = {"cmd": self.written, "rc": status}
        for name, text in (("stdout", stdout), ("stderr", stderr)):
            kept = text.rstrip("\r\n") if self.strip_empty_ends else text
            values |= {name: kept, f"{name}_lines": kept.splitlines()}
        return values


def _start_of(node: View, pattern: str) -> NodePath:
    """The path up to the first name with a wildcard."""
    path = pattern
    while glob.has_magic(path):
        path = posixpath.dirname(path)
    return NodePath(node, path, follow=path != pattern)


def _will_match(node: View, pattern: str) -> bool:
    """Whether anything fits the pattern, once the edits so far are written."""
    start = _start_of(node, pattern)
    found = start.glimpse()
    if not glob.has_magic(pattern):
        return found.state.kind != "absent"
    if found.state.kind != "directory":
        return False
    whole = posixpath.join(glob.escape(found.path), posixpath.relpath(pattern, start.read.path))
    planned = {each.path: state for each, state in node.planned.items() if isinstance(each, File)}
    paths = [*node.get(Matches(whole)), *(path for path in planned if _fits(path, whole))]
    return any(path not in planned or planned[path].kind != "absent" for path in paths)


def _fits(path: str, pattern: str) -> bool:
    names, parts = path.split("/"), pattern.split("/")
    return len(names) == len(parts) and all(
        fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
        for name, part in zip(names, parts, strict=True)
    )
