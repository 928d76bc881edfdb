"""What remedy keeps in a user's shells, and the POSIX file that both records and applies it.

Later releases read the file back: the first line and the commands in `_remedy_variables` and
`_remedy_scripts` are its format. Format 1 had plain `export` and `unset` there. The rest is machinery,
which any release may rewrite.
"""

from __future__ import annotations

import re
import shlex
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import starmap

from msgspec import Struct

from remedy.formats.shell import runtime as shell_runtime

FORMAT = 2
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HEADER = re.compile(r"# remedy shell_env, format (\d+)\b")
_QUOTED = r"""'[^']*'|"'\""""
_COMMAND = re.compile(rf"""[ \t]*((?:{_QUOTED}|[^'"\n])*+)\n""")

Value = str | tuple[str, ...] | None  # a variable's text; or the entries at its front; or None, for unset


class Script(Struct, frozen=True):
    path: str  # absolute, or under `~/`
    arguments: tuple[str, ...]
    timeout: int


class Variable(Struct, frozen=True):
    name: str
    value: Value


class ShellSettings(Struct, frozen=True):
    variables: tuple[Variable, ...] = ()
    scripts: tuple[Script, ...] = ()

    @property
    def values(self) -> dict[str, Value]:
        return {each.name: each.value for each in self.variables}

    def plus(self, more: ShellSettings) -> ShellSettings:
        """What is already as `more` wants it keeps its place."""
        values = self.values
        for name, value in more.values.items():
            old = values.get(name)
            both_lists = isinstance(old, tuple) and isinstance(value, tuple)
            values[name] = _merged(old[::-1], value[::-1])[::-1] if both_lists else value  # type: ignore[index]
        scripts = {script.path: script for script in (*self.scripts, *more.scripts)}
        order = _merged([each.path for each in self.scripts], [each.path for each in more.scripts])
        return ShellSettings(tuple(starmap(Variable, values.items())), tuple(scripts[path] for path in order))

    def less(self, names: Sequence[str]) -> ShellSettings:
        """Without these variables and scripts."""
        return ShellSettings(
            tuple(each for each in self.variables if each.name not in names),
            tuple(each for each in self.scripts if each.path not in names),
        )


def _merged(old: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """`old` with all of `wanted`, in that order. What is new comes as late as it can."""
    items, limit = list(old), len(old)
    for item in reversed(wanted):
        if item in items[:limit]:
            limit = items.index(item)
        else:
            items = [*items[:limit], item, *(later for later in items[limit:] if later != item)]
    return tuple(items)


@lru_cache(maxsize=64)
def render(settings: ShellSettings, memory: str, *, outvotes: bool = True) -> str:
    """`memory` starts the names of the shell variables in which a shell remembers what the file did.

    Unless it `outvotes`, a file of plain variables only fills in those that are not set, with far less code.
    """
    parts = [
        f"# remedy shell_env, format {FORMAT}. Change it with a playbook: other edits are lost.\n",
        _function("_remedy_variables", [_command(each.name, each.value) for each in settings.variables]),
    ]
    scripts = _function(
        "_remedy_scripts",
        [
            f"_remedy_source {each.timeout} {shlex.join([each.path, *each.arguments])}"
            for each in settings.scripts
        ],
    )
    version = None
    if settings.scripts:
        parts.append(scripts)
        version = f"{zlib.crc32(scripts.encode(errors='surrogateescape')):08x}"
    lists = any(isinstance(variable.value, tuple) for variable in settings.variables)
    outvotes |= lists or bool(version) or "PATH" in settings.values
    return "".join(parts) + shell_runtime.helper_code(memory, outvotes=outvotes, lists=lists, scripts=version)


def helper_lines(text: str) -> set[str]:
    """Those lines of a settings file that hold no setting; none for any other text."""
    if not _HEADER.match(text) or not (code := re.search(r"^.*\$\{_REMEDY_(?s:.*)", text, re.MULTILINE)):
        return set()
    return {text.partition("\n")[0], *map(str.strip, code[0].split("\n"))}


def _function(name: str, commands: Sequence[str]) -> str:
    return "".join([f"{name}() {{\n", *(f"  {command}\n" for command in commands or [":"]), "}\n"])


def _command(name: str, value: Value) -> str:
    if value is None:
        return f"_remedy_unset {name}"
    if isinstance(value, tuple):
        return f"_remedy_prepend {name} {_quoted(':'.join(value))}"
    return f"_remedy_export {name}={_quoted(value)}"


def _quoted(text: str) -> str:
    # Always, since zsh expands a bare `=word`, which shlex takes for safe.
    return "'" + text.replace("'", "'\"'\"'") + "'"


@lru_cache(maxsize=64)
def parse(text: str) -> ShellSettings:
    """Raises ValueError, which says what is wrong with the file."""
    if not text.strip():
        return ShellSettings()
    if text.partition("\n")[0].endswith("\r"):
        text = text.replace("\r\n", "\n")
    header = _HEADER.match(text.removeprefix("\ufeff"))
    if not header:
        raise ValueError("was not written by remedy: move it away")
    if int(header[1]) > FORMAT:
        raise ValueError(f"has format {header[1]}, from a newer remedy: upgrade this one")
    variables, scripts = [], []
    for line, words in _commands(text):
        match words:
            case ["_remedy_export" | "export", pair] if "=" in pair and NAME.fullmatch(pair.split("=")[0]):
                variables.append(Variable(*pair.split("=", 1)))
            case ["_remedy_unset" | "unset", name] if NAME.fullmatch(name):
                variables.append(Variable(name, None))
            case ["_remedy_prepend", name, entries] if NAME.fullmatch(name):
                variables.append(Variable(name, tuple(entries.split(":"))))
            case ["_remedy_source", timeout, path, *arguments] if timeout.isdecimal():
                scripts.append(Script(path, tuple(arguments), int(timeout)))
            case _:
                raise ValueError(f"was edited by hand at line {line}: take that line out")
    return ShellSettings(tuple(variables), tuple(scripts))


def _commands(text: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and words of each command in the functions that open the file."""
    at, line, inside = text.find("\n") + 1, 2, False
    while match := _COMMAND.match(text, at):
        command = match[1].rstrip()
        if command in ("_remedy_variables() {", "_remedy_scripts() {", "}"):
            inside = command != "}"
        elif command and not inside:
            break
        elif command not in ("", ":"):
            # What a shell would expand is not remedy's spelling, and must not be frozen as text.
            expands = re.search(r"[$`\\~;]", re.sub(_QUOTED, "", command))
            yield line, [] if expands else shlex.split(command)
        at, line = match.end(), line + match[0].count("\n")
    if inside or line == 2:
        yield line, []
