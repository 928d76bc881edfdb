"""What the trial shells cannot show: lines that earlier tasks only plan, and those that need a terminal."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from functools import lru_cache

from remedy.formats.shell.hooks import is_hook
from remedy.formats.shell.lines import Mention, as_it_was, mentions_in, sources_in
from remedy.formats.shell.settings import ShellSettings, Variable
from remedy.node.paths import NodePath
from remedy.node.reads import text_of
from remedy.resources.fixes.shell_env.setups import ShellSetup
from remedy.resources.fixes.shell_env.wishes import held_by, rehearsed

_AT_A_TERMINAL = re.compile(r"-t [012]\b|\btty\b|\$\{?(?:SSH_TTY|TMUX|STY|TERM)\b")


def _real_text(file: NodePath) -> str:
    state = file.node.get(file.read).state
    return file.text if state.kind == "file" and state.content is None else text_of(state.content or b"")


def line_now(file: NodePath, line: int) -> int | None:
    """Where a line of the real file will be. None where it goes."""
    real = _real_text(file)
    return line if real == file.text else _moves(real, file.text).get(line)


@lru_cache(maxsize=64)
def _moves(real: str, planned: str) -> dict[int, int]:
    old, new = ([as_it_was(line).rstrip() for line in text.split("\n")] for text in (real, planned))
    moves: dict[int, int] = {}
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal" or b - a == d - c:
            moves |= dict(zip(range(a + 1, b + 1), range(c + 1, d + 1), strict=True))
    return moves


def _edited_files(setup: ShellSetup) -> list[NodePath]:
    return [file for file in setup.startup_files() if file.target in setup.node.planned]


def loses_hooks(setup: ShellSetup) -> bool:
    lines = ((line, file) for file in _edited_files(setup) for line in _real_text(file).split("\n"))
    return any(is_hook(line) and line not in file.text for line, file in lines)


def _said_of(text: str, name: str) -> list[tuple[Mention, str, str]]:
    """Each word that sets or unsets the variable, and its line as that was before any mending."""
    lines = text.split("\n")
    return [
        (each, text[each.word], as_it_was(lines[each.lines[0] - 1]))
        for each in (mentions_in(text) if name in text else ())
        if each.name == name and (each.assigns or each.unsets)
    ]


def _texts(text: str, name: str) -> list[tuple[str, str]]:
    return [(word, line) for _, word, line in _said_of(text, name)]


def is_edited(setup: ShellSetup, name: str) -> bool:
    return any(_texts(_real_text(file), name) != _texts(file.text, name) for file in _edited_files(setup))


def untried_lines(setup: ShellSetup, wish: Variable) -> list[tuple[NodePath, int, bool]]:
    """Planned lines that go against the wish, and whether each is new, rather than one that was mended."""
    found = []
    for file in (each for each in _edited_files(setup) if wish.name in each.text):
        real = _real_text(file)
        tried, known = _texts(real, wish.name), set(map(as_it_was, real.split("\n")))
        for each, word, line in _said_of(file.text, wish.name):
            if not _agrees(each, word, wish) and (word, line) not in tried:
                found.append((file, each.lines[0], line not in known))
    return found + [(file, line, False) for file, line in dormant_lines(setup, wish)]


def dormant_lines(setup: ShellSetup, wish: Variable) -> list[tuple[NodePath, int]]:
    """Lines against the wish that run at a terminal, or will once the variable is unset."""
    if isinstance(wish.value, tuple) or wish.name == "PATH":
        return []
    is_default = re.compile(rf'-z "?\$\{{?{wish.name}\b').search
    return [
        (file, each.lines[0])
        for owner in dict.fromkeys([setup, *setup.homes(ShellSettings((wish,)))])
        for file in owner.startup_files()
        for each, word, _ in _said_of(file.text, wish.name)
        if not _agrees(each, word, wish)
        and (_AT_A_TERMINAL.search(each.conditions) or (wish.value is None and is_default(each.conditions)))
    ]


def dormant_files(setup: ShellSetup, own: ShellSettings) -> list[NodePath]:
    """Start-up files that, at a terminal alone, source a file which may go against these settings."""
    sourced = [
        (file, owner.file(re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/)", f"~{owner.user or ''}", path)))
        for owner in dict.fromkeys([setup, *setup.homes(own)])
        for file in owner.startup_files()
        for word, conditions in sources_in(file.text)
        if _AT_A_TERMINAL.search(conditions)
        and re.match(r"(?:~|\$HOME|\$\{HOME\})?/[^$`*]*$", path := re.sub("[\"']", "", word))
        and all(path != each.path for each in own.scripts)
    ]
    if not sourced:
        return []
    setup.node.load(script.read for _, script in sourced)
    runs = rehearsed(setup, ShellSettings((), own.scripts)).values()
    names = [*own.values, *(each.name for run in runs if run for each in held_by(run))]
    return [file for file, script in sourced if any(_said_of(_real_text(script), name) for name in names)]


def _agrees(mention: Mention, word: str, wish: Variable) -> bool:
    if wish.value is None:
        return mention.unsets
    said = re.sub("[\"']", "", word).partition("=")[2]
    return said in (wish.value, *(f"${{{wish.name}{how}{wish.value}}}" for how in ("-", ":-")))
