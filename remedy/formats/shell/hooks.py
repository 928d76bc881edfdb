"""The lines in a shell's start-up file that read remedy's file, or apply it once more."""

from __future__ import annotations

import re
from functools import lru_cache

from remedy.formats.shell.lines import ends_a_command

_MARK = " # remedy: keep "
# After one of these, the next line belongs to the same command or block.
_GOES_ON = re.compile(r"(\b(then|do|else)|[{(|\\]|&&)\s*(#.*)?$")
# After one of these, the next line is no place for a command of its own.
_NO_PLACE = re.compile(r"(;;&?|;&|\bin|\||&&|\(\))\s*(#.*)?$|(?<!<)<<(?!<)")


def first_hook(file: str) -> str:
    """`file` is a shell word. The comment also keeps a CRLF file's carriage return out of the path."""
    return f"[ ! -r {file} ] || . {file}{_MARK}first"


def later_hook(memory: str) -> str:
    """Puts back what the first hook decided, after a command that remedy may not mend."""
    return f'eval "${{{memory}_again-}}"{_MARK}after the lines above'


def format_1_hooks(file: str, memory: str) -> tuple[str, str]:
    return f"{memory}=; {first_hook(file)}", first_hook(file).removesuffix("first") + "last"


def is_hook(line: str) -> bool:
    return _MARK in line


@lru_cache(maxsize=16)  # a fleet's start-up files are alike
def without_hooks(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not is_hook(line))


@lru_cache(maxsize=16)
def with_first(text: str, hook: str, *, behind_others: bool = False) -> str:
    """`text` with no command ahead of `hook`, other hooks apart. Every other line stays."""
    for line in filter(_is_command, _lines(text)):
        if line.strip() == hook:
            return text
        if not is_hook(line):
            break
    lines = _lines(without(text, hook))
    at = int(bool(lines) and lines[0].startswith("#!") and lines[0].endswith("\n"))
    while behind_others and at < len(lines) and is_hook(lines[at]):
        at += 1
    return _inserted(lines, at, hook)


def with_last(text: str, hook: str) -> str:
    lines = _lines(text)
    if next(filter(_is_command, reversed(lines)), "").strip() == hook:
        return text
    return _inserted(lines, len(lines), hook)


def with_hook_after(text: str, line: int, hook: str) -> str:
    """At the first place behind that line where a command can stand."""
    lines = _lines(text)
    while line < len(lines) and (
        not _is_command(lines[line - 1])
        or _NO_PLACE.search(lines[line - 1][-200:])
        or next(filter(_is_command, lines[line:]), "").lstrip().startswith(("then", "do ", "do\n"))
        or not ends_a_command("".join(lines[:line]).rstrip("\r\n"))
    ):
        if document := re.search(r"(?<!<)<<-?\s*['\"\\]?(\w+)", lines[line - 1]):
            line = next((at for at in range(line, len(lines)) if lines[at].strip() == document[1]), line)
        line += 1
    if next(filter(_is_command, lines[line:]), "").strip() == hook:
        return text
    return _inserted(lines, line, hook)


def without(text: str, *hooks: str) -> str:
    """A hook that someone has wrapped in a block stays, since an empty block is a syntax error."""
    kept, previous = [], ""
    for line in _lines(text):
        if line.rstrip() not in hooks or _GOES_ON.search(previous[-200:]):
            kept.append(line)
            previous = line if _is_command(line) else previous
    return "".join(kept)


def _inserted(lines: list[str], at: int, hook: str) -> str:
    end = "\r\n" if sum(line.endswith("\r\n") for line in lines) * 2 > len(lines) else "\n"
    above = "".join(lines[:at])
    above += end if above and not above.endswith("\n") else ""
    above += end if above.endswith("\\\n") else ""
    return "".join([above, hook, end, *lines[at:]])


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _is_command(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")
