"""Tools that are run for a task: pip, a package manager, systemctl."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping, Sequence

from remedy.node.changes import Hold
from remedy.node.files import File
from remedy.node.outcomes import Action, Result
from remedy.node.paths import NodePath
from remedy.node.reads import Command, Ran
from remedy.node.view import View
from remedy.resources.shared.expansion import located

INSTALL_SECONDS = 3600
NOTHING_RAN = Result(values={"rc": 0, "stdout": "", "stderr": "", "stdout_lines": [], "stderr_lines": []})

_ERRORS = ("E: ", "ERROR: ", "error: ", "Error", "Job for ", "Failed to ")

Words = Sequence[str]


def absolute(node: View, path: str) -> str:
    """With `~` and `$NAME` replaced. Links stay: a venv's Python is one."""
    path = located(node, path)
    if not path.startswith("~"):
        return path
    home, slash, rest = path.partition("/")
    return NodePath(node, home).glimpse().path + slash + rest


def is_unwritten(node: View, path: str) -> bool:
    """Whether an earlier task of an audit would write the file, so that no tool can read it yet."""
    return File(NodePath(node, path).glimpse().path) in node.planned


def as_task(
    node: View, words: Words, *, env: Mapping[str, str] | None = None, cwd: str = "/", timeout: float = 60
) -> Command:
    """With the task's user and environment, and with messages in English, since they are read."""
    variables = {"LANGUAGE": "en", "LC_MESSAGES": "C", **(env or {}), **node.environment}
    return Command(tuple(words), node.user, tuple(variables.items()), cwd=cwd, timeout=timeout)


def in_turn(commands: Sequence[Words]) -> Words:
    """One command that runs these, up to the first that fails."""
    return commands[0] if len(commands) == 1 else ("sh", "-c", " && ".join(map(shlex.join, commands)))


def complaint_of(ran: Ran) -> str:
    """These tools end with advice, so the lines that they mark as errors say more than the last one."""
    errors = [line for line in ran.stderr.splitlines() if line.startswith(_ERRORS)]
    missing = [line for line in ran.stdout.splitlines() if line.startswith("No package ")]  # yum 3's
    return " ".join(missing + errors)[:600] if errors and not ran.timed_out else ran.complaint


def tool_action(
    target: str,
    shown: Sequence[Words],
    command: Command,
    *,
    settles: bool,
    changed: Callable[[Ran], bool] = lambda ran: True,
    hold: Hold | None = None,
) -> Action:
    def judge(ran: Ran) -> Result:
        values: dict[str, object] = {"rc": ran.status}
        for name, text in (("stdout", ran.stdout), ("stderr", ran.stderr)):
            values |= {name: text, f"{name}_lines": text.splitlines()}
        if ran.ok:
            return Result(values=values, changed=changed(ran))
        return Result(values=values, failed=True, message=complaint_of(ran))

    summary = "\n".join(map(shlex.join, shown))
    return Action(
        target=target, summary=summary, command=command, judge=judge, settles=settles, writes=True, hold=hold
    )
