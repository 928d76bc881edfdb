"""The trial shells read the real files. What earlier tasks of the run plan for those is allowed for here."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from functools import lru_cache

from remedy.formats.shell_hooks import is_hook
from remedy.formats.shell_lines import as_it_was, is_mended, mentions_in
from remedy.formats.shell_settings import Variable
from remedy.node.paths import NodePath
from remedy.node.reads import text_of
from remedy.resources.shell_env.places import Place, has_word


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


def _differences(place: Place) -> list[tuple[NodePath, set[str], set[str]]]:
    """The lines that go from each start-up file and those that come, without what shell_env itself mends."""
    found = []
    for file in place.startup_files():
        if file.target in place.node.seen.planned:
            old, new = (set(text.split("\n")) for text in (_real_text(file), file.text))
            mends = {as_it_was(line) for line in new - old if is_mended(line)}
            gone = {line for line in old - new if as_it_was(line) not in mends}
            found.append((file, gone, {line for line in new - old if not is_mended(line)}))
    return found


def loses_hooks(place: Place) -> bool:
    return any(is_hook(line) for _, gone, _ in _differences(place) for line in gone)


def is_edited(place: Place, name: str) -> bool:
    lines = (line for _, gone, come in _differences(place) for line in gone | come if not is_hook(line))
    return any(has_word(line, name) for line in lines)


def untried_lines(place: Place, wish: Variable) -> list[tuple[NodePath, int, bool]]:
    """Planned lines that go against the wish, and whether each is new, rather than one that was mended."""
    found = []
    for file, gone, come in _differences(place):
        lines = file.text.split("\n")
        for each in mentions_in(file.text) if come else ():
            said = re.sub("[\"']", "", file.text[each.word])
            agrees = each.unsets if wish.value is None else said == f"{wish.name}={wish.value}"
            line = lines[each.lines[0] - 1]
            if each.name == wish.name and (each.assigns or each.unsets) and not agrees and line in come:
                found.append((file, each.lines[0], line not in map(as_it_was, gone)))
    return found
