"""Which line of which start-up file gives a variable its value."""

from __future__ import annotations

import posixpath
import re

from msgspec.structs import replace

from remedy.facts.shell import environment_command, login_command, session_lines
from remedy.formats.shell.trace import BASH_PROMPT, ZSH_PROMPT, TracedCommand, steps_of
from remedy.node.files import FileRead
from remedy.node.paths import account_of
from remedy.node.reads import Command, text_of
from remedy.node.view import View

SETTINGS_NAME = "remedy-env.sh"


def traced(command: Command) -> Command:
    """The start of the shell in `command`, with the file and line of each step on standard error."""
    shell, flags, _ = command.argv
    kind = posixpath.basename(shell)
    if kind == "zsh":
        env = (*command.env, ("PS4", ZSH_PROMPT))
        return replace(command, argv=(shell, "-xo", "promptsubst", flags, ":"), env=env, stdin="")
    # Root's bash takes no PS4 from the environment, and dash knows no file names: bash reads them by hand.
    if "l" in flags:
        files = [
            "/etc/profile",
            "~/.bash_profile ~/.bash_login ~/.profile" if kind == "bash" else "~/.profile",
        ]
    else:
        files = ["/etc/bash.bashrc", "~/.bashrc"] if kind == "bash" else []
    code = [
        *([] if kind == "bash" else ["unset BASH BASH_VERSION"]),
        # A descriptor of its own outlasts `source FILE 2>/dev/null`.
        f"exec 18>&2; BASH_XTRACEFD=18 PS4='{BASH_PROMPT}'; set -x",
        *(f'for _r in {each}; do [ -r "$_r" ] && break; done; [ ! -r "$_r" ] || . "$_r"' for each in files),
    ]
    return replace(command, argv=("bash", "--norc", "--noprofile", flags, "\n".join(code)), stdin="")


def origin_of_variable(node: View, user: str | None, name: str, *, prompt: bool) -> str | None:
    """The "FILE:LINE" that has the last word on a variable in `ssh host cmd`, or at the prompt.

    None where no file sets or unsets it. It costs a traced shell, so ask only when something is wrong.
    """
    command = traced(login_command(node, user) if prompt else environment_command(node, user))
    lines = [line for line in session_lines(node, user) if line.name == name]
    origin = f"{lines[-1].file}:{lines[-1].number}" if lines else None
    setting = None
    for step in steps_of(node.get(command).stderr, account_of(node, user).home):
        if re.match(rf"_remedy_(export|unset|prepend) '?{name}\b", step.command):
            setting = step.where
        elif step.effect_on(name) and step.file.endswith(SETTINGS_NAME):
            origin = setting or step.where
        elif step.effect_on(name) and not (origin and _is_only_a_default(node, command, step, name)):
            origin = step.where
    return origin


def _is_only_a_default(node: View, command: Command, step: TracedCommand, name: str) -> bool:
    content = node.get(FileRead(step.file, user=command.user)).state.content or b""
    line = "".join(text_of(content).split("\n")[step.line - 1 : step.line])
    return bool(re.search(rf'\b{name}="?\$\{{{name}:?[-=][^}}]*\}}"?(?![^\s;])', line))
