"""What a shell did at its start, read from its `set -x` output."""

from __future__ import annotations

import posixpath
import re
from typing import Literal

from msgspec import Struct

# The depth, the file and line, the function if any, and what tells a subshell.
BASH_PROMPT = "+@@${BASH_SOURCE-}:$LINENO@${FUNCNAME-}@${BASH_SUBSHELL#0}@ "
ZSH_PROMPT = "+@%e@%x:%I@%N@${ZSH_SUBSHELL#0}@ "

_TRACED = re.compile(r"^(\++)@(\d*)@([^\n]+?):(\d+)@([^\n]*?)@([^\n@]*)@ (.*)", re.MULTILINE)
_LOCKS = re.compile(r"readonly |(declare|typeset) (-\w+ )*-\w*r")
_WORD = re.compile(r"""(?:'[^']*'?|\\.|[^\s'\\])+""")

Effect = Literal["sets", "unsets", "locks"]


class TracedCommand(Struct, frozen=True):
    """One command that ran."""

    file: str
    line: int
    command: str  # expanded; only its first line
    depth: int  # of `source` and `eval`
    direct: bool  # it stands at that line, outside any function or `eval`

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"

    def effect_on(self, name: str) -> Effect | None:
        if name not in self.command:
            return None
        first, *names = (word.lstrip("$'") for word in _WORD.findall(self.command))
        assigned = f"{name}=", f"{name}+="
        if first == "unset":
            return "unsets" if name in names and "-f" not in names else None
        if first in ("export", "declare", "typeset", "readonly"):
            is_assigned = any(word.startswith(assigned) for word in names)
            if _LOCKS.match(self.command) and (is_assigned or name in names):
                return "locks"
            return "sets" if is_assigned else None
        # zsh shows `A=1 B=2` as one command.
        return "sets" if "=" in first and any(word.startswith(assigned) for word in (first, *names)) else None


def steps_of(trace: str, home: str) -> list[TracedCommand]:
    """Those of the shell itself: what a subshell sets is gone when it ends."""
    steps = []
    files: dict[int, str] = {}
    for pluses, level, file, line, function, subshell, command in _TRACED.findall(trace):
        if not subshell.isdecimal():
            depth = int(level or len(pluses))
            files = {above: name for above, name in files.items() if above < depth} | {depth: file}
            direct = function in ("", "source", file) and files.get(depth - 1) != file
            path = posixpath.normpath(posixpath.join(home, file))
            # zsh goes on with a command substitution's steps in the same line.
            steps.append(TracedCommand(path, int(line), command.partition("+@")[0], depth, direct))
    return steps


def has_syntax_error(trace: str, path: str) -> bool:
    """Whether the shell gave that file up before its end."""
    return bool(re.search(rf"{re.escape(path)}:(?: line )?\d+: (?:syntax|parse) error", trace))
