"""The diff of a file that others cannot read: remedy's lines, and of the owner's only what explains them.

No list of secrets is complete, so this one is of what may be shown. All else of the owner's text is masked,
also where an edit carries it over into a new line.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import ip_interface
from itertools import groupby

from remedy.common.diffs import NO_NEWLINE, changed_lines
from remedy.common.masking import MASK, PATH, is_secret_name
from remedy.formats.shell.settings import helper_lines

_WORD = re.compile(r"[^\s;&|]+")
_ASSIGNMENT = re.compile(r"""(["']?(?:--?)?([A-Z_][A-Z0-9_]{0,60}|[a-z_][a-z0-9_.-]{0,60})=)([^=].*)""")
_KEYWORD = re.compile(r"[A-Za-z][A-Za-z_.-]{0,60}:?")  # as the first word of `PermitRootLogin no`
_OPENING = re.compile(r"#+|[-:.]|export|setenv|unset|source|_remedy_[a-z]+")
_JOB_SETTING = re.compile(
    r"(?:NCCL|HCCL|GLOO|TP|UCX|OMPI|CUDA|NVIDIA|ASCEND|ATB|TORCH|PADDLE|FLAGS|MASTER)_\w+"
    r"|\w*(?:PATH|_HOME|_IFNAME|_HOST_IP)|no_proxy|NO_PROXY"
)
_PLAIN = re.compile(r"[#=:\\{}-]|\d{1,3}|(?i:yes|no|on|off|true|false|unlimited)|--[a-z]+(?:-[a-z]+)*")
_PIECE = re.compile(r"(?!https?:)\b\w{4,}")
_MASKS = re.compile(rf"{re.escape(MASK)}(?:[\s;&|]+{re.escape(MASK)})+")


def withheld(sign: str, count: int) -> str:
    return f"{sign}{MASK} ({count:,} line{'s' * (count != 1)} of a private file)\n" if count else ""


@lru_cache(maxsize=4)
def private_hunks(before: str, after: str, *, undoing: bool = False) -> str:
    """Hunks without context. The owner's text is `before`, or `after` where remedy's edit is being undone."""
    changes = list(changed_lines(before, after))
    removed, added = ([line for change in changes for line in change[side]] for side in (1, 2))
    veil = _Veil(
        *((added, removed) if undoing else (removed, added)), helper_lines(after if undoing else before)
    )
    old, new = (veil.written, veil.owners) if undoing else (veil.owners, veil.written)
    return "".join(
        header + "".join([*_signed("-", map(old, gone)), *_signed("+", map(new, come))])
        for header, gone, come in changes
    )


def _signed(sign: str, lines: Iterable[str | None]) -> Iterator[str]:
    for hidden, members in groupby(lines, lambda line: line is None):
        run = list(members)
        yield withheld(sign, len(run)) if hidden else "".join(f"{sign}{line}\n" for line in run)


def _bare(line: str) -> str:
    return line.removesuffix(NO_NEWLINE).strip()


def _subject(line: str) -> str | None:
    """What a line sets."""
    words = [word for word in _WORD.findall(line) if not _OPENING.fullmatch(word)]
    if words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        return assignment[1]
    return words[0] if len(words) > 1 and _KEYWORD.fullmatch(words[0]) else None


def _is_place(word: str) -> bool:
    """An address, or paths."""
    word = word.strip("\"'")
    if all(map(PATH.fullmatch, word.split(":"))):
        return True
    try:
        ip_interface(word)
    except ValueError:
        return False
    return True


def _is_job_setting(name: str) -> bool:
    return bool(_JOB_SETTING.fullmatch(name)) and not is_secret_name(name)


class _Veil:
    """Each method gives a line as it may be shown, or None where nothing of it may."""

    def __init__(self, owners: list[str], written: list[str], remedys: set[str]) -> None:
        self._moved = {*map(_bare, owners)} & {*map(_bare, written)}
        self._mended = {_subject(line) for line in map(_bare, written) if line not in self._moved}
        self._owners: dict[str, str | None] = {}
        self._masked: dict[str, str] = {}
        self._pieces: set[str] = set()
        for line in map(_bare, owners):
            self._owners[line] = line if line in remedys else self._veiled(line)

    def owners(self, line: str) -> str | None:
        shown = self._owners[bare := _bare(line)]
        return shown and line.replace(bare, shown, 1)

    def written(self, line: str) -> str | None:
        if _bare(line) in self._moved:
            return self.owners(line)
        text, mark, _ = line.partition(NO_NEWLINE)
        return _MASKS.sub(MASK, _WORD.sub(self._carried_over, text)) + mark

    def _carried_over(self, match: re.Match[str]) -> str:
        if (word := match[0]) in self._masked:
            return self._masked[word]
        if not self._pieces:
            return word
        assignment = _ASSIGNMENT.fullmatch(word)
        name, value = (assignment[1], assignment[3]) if assignment else ("", word)
        if _is_place(value) or (assignment and _is_job_setting(assignment[2])):
            return word
        return name + _PIECE.sub(lambda piece: MASK if piece[0] in self._pieces else piece[0], value)

    def _veiled(self, line: str) -> str | None:
        subject = _subject(line)
        telling = mended = subject is not None and subject in self._mended and line not in self._moved

        def veil(match: re.Match[str]) -> str:
            nonlocal telling
            assignment = _ASSIGNMENT.fullmatch(word := match[0])
            name, value = (assignment[1], assignment[3]) if assignment else ("", word)
            if _is_place(value) or (assignment and _is_job_setting(assignment[2])):
                telling |= line not in self._moved
                return word
            if _OPENING.fullmatch(word) or _PLAIN.fullmatch(value) or (mended and word == subject):
                return word
            self._masked[word] = name + MASK
            self._pieces.update(_PIECE.findall(value))
            return name + MASK

        shown = _MASKS.sub(MASK, _WORD.sub(veil, line))
        return shown if telling or not line else None
