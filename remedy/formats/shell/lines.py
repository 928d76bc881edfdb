"""Mends or disables what one line of a start-up file says of a variable. No line moves."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from remedy.formats.shell.words import ShellSyntaxError, Word, commands_of

_WAS = "# remedy: was: "
_LEADS = {"if", "elif", "then", "else", "while", "do", "{", "!"}
_DECLARERS = {"export", "declare", "typeset", "readonly", "unset"}
_SUBJECT = re.compile(r"([A-Za-z_]\w*)(\+?=|$)")
_PLAIN = re.compile(r"[\w@%+=:,./^*\[\] -]*", re.ASCII)


class Mention(Struct, frozen=True):
    """A word that assigns, unsets or merely exports a variable."""

    name: str
    lines: range  # of its command, from 1
    word: slice
    command: slice | None  # where the word is all that the command is about
    assigns: bool
    unsets: bool
    locks: bool
    conditions: str  # the text of those that it stands under; none inside a function


def fits_in_a_line(value: str) -> bool:
    """Whether it is the same text in every shell inside `"${NAME-...}"`, and in /etc/environment."""
    return bool(_PLAIN.fullmatch(value))


@lru_cache(maxsize=64)  # a fleet's start-up files are alike
def mentions_in(text: str) -> tuple[Mention, ...]:
    try:
        return tuple(_mentions(text))
    except ShellSyntaxError as error:
        # A shell runs what comes before the error, and zsh has words that this reader does not know.
        return mentions_in(text[: text.rfind("\n", 0, error.position) + 1][: len(text) - 1])


def _commands(text: str) -> Iterator[tuple[list[Word], str]]:
    """Each command without its keywords, and the conditions that lead to it."""
    blocks: list[str] = []  # the first line of each that is open
    returns = ""
    for words in commands_of(text):
        start = text.rfind("\n", 0, words[0].start) + 1
        line = text[start : words[-1].end + 200].partition("\n")[0]
        while words and (first := text[words[0].start : words[0].end]):
            if first in ("if", "case"):
                blocks.append(line)
            elif first == "{" or (first == "function" and line.rstrip().endswith("{") and "()" not in line):
                blocks.append("{")
            elif first == "elif" and blocks:
                blocks[-1] += line
            elif first in ("fi", "esac", "}"):
                del blocks[-1:]
            if first not in _LEADS:
                break
            words = words[1:]
        if words:
            conditions = "" if "{" in blocks else " ".join([*blocks, text[start : words[0].start]])
            returns += conditions if first == "return" else ""
            yield words, "" if "{" in blocks else returns + conditions


@lru_cache(maxsize=64)
def sources_in(text: str) -> tuple[tuple[str, str], ...]:
    """The word for each file that is sourced, and the conditions that lead there."""
    try:
        return tuple(
            (text[words[1].start : words[1].end], conditions)
            for words, conditions in _commands(text)
            if len(words) > 1 and text[words[0].start : words[0].end] in ("source", ".")
        )
    except ShellSyntaxError as error:
        return sources_in(text[: text.rfind("\n", 0, error.position) + 1][: len(text) - 1])


def _mentions(text: str) -> Iterator[Mention]:
    for words, conditions in _commands(text):
        written = [text[word.start : word.end] for word in words]
        head = written[0] if written and written[0] in _DECLARERS else ""
        flags = "".join(each for each in written if each.startswith("-"))
        subjects = [
            (word, _SUBJECT.match(each))
            for word, each in list(zip(words, written, strict=True))[bool(head) :]
            if not (head and each.startswith("-"))
        ]
        if not head and not all(found and found[2] for _, found in subjects):
            continue
        for word, found in subjects:
            if found:
                start, end = words[0].start, words[-1].end
                lines = range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 2)
                command = slice(start, end) if len(subjects) == 1 else None
                kind = bool(found[2]), head == "unset", head == "readonly" or "r" in flags
                yield Mention(found[1], lines, slice(word.start, word.end), command, *kind, conditions)


def mended(text: str, line: int, name: str, value: str | None) -> str | None:
    """`text`, where the line gives `name` this value unless it has one, or for None leaves it alone.

    None where the line does not plainly set or unset it.
    """
    about = [each for each in mentions_in(text) if each.name == name]
    found = [each for each in about if line in each.lines and (each.assigns or each.unsets)]
    if not found:
        was = "".join(text.split("\n")[line - 1 : line]).partition(_WAS)[2]
        return text if any(each.name == name for each in mentions_in(was)) else None
    if any("\n" in text[each.word] for each in found):
        return None
    if value is None:  # zsh's bare `export NAME` would make an empty variable
        found += [
            each for each in about if each.lines[0] - line in (0, 1) and not (each.assigns or each.unsets)
        ]
    for each in sorted(found, key=lambda each: -each.word.start):
        if value is not None and each.assigns and not each.locks:
            if not re.fullmatch(rf'{name}=("?)\$\{{{name}:?[-=]{re.escape(value)}\}}\1', text[each.word]):
                text = _replaced(text, each.word, f'{name}="${{{name}-{value}}}"')
        elif each.command and "\n" not in text[each.command]:
            text = _replaced(text, each.command, ":")  # a block may not be left empty
        elif each.command:
            return None
        else:
            text = _replaced(
                text, slice(each.word.start, each.word.stop + (text[each.word.stop :][:1] == " ")), ""
            )
    return text


def _replaced(text: str, span: slice, new: str) -> str:
    """A comment keeps the line as it was, unless the line goes on in the next."""
    start = text.rfind("\n", 0, span.start) + 1
    old = text[start:].partition("\n")[0].removesuffix("\r")
    head, tail = text[: span.start] + new + text[span.stop : start + len(old)], text[start + len(old) :]
    if _WAS in old or not ends_a_command(head):
        return head + tail
    return f"{head} {_WAS}{old.lstrip()}{tail}"


def ends_a_command(text: str) -> bool:
    """Whether the last line of `text` ends outside any quote, and with no backslash."""
    try:
        commands_of(text)
    except ShellSyntaxError:
        return False
    return not text.endswith("\\")


def as_it_was(line: str) -> str:
    now, marked, was = line.partition(_WAS)
    return now[: len(now) - len(now.lstrip())] + was if marked else line


def restored(text: str, name: str) -> str:
    """`text` without what `mended` did to this variable."""
    return "\n".join(_restored(line, name) if _WAS in line else line for line in text.split("\n"))


def _restored(line: str, name: str) -> str:
    now, old = line.partition(_WAS)[0], as_it_was(line)
    mentions = mentions_in(old)
    if not any(each.name == name for each in mentions):
        return line
    kept = {now[each.word] for each in mentions_in(now)}
    for other in dict.fromkeys(each.name for each in mentions if old[each.word] not in kept):
        if other != name:
            value = re.search(rf'\b{other}="\$\{{{other}-([^}}]*)\}}"', now)
            old = mended(old, 1, other, value[1] if value else None) or old
    return old


def mended_for_pam(text: str, name: str, value: str | None) -> str:
    """The same for /etc/environment, which has no conditions, and no comments at a line's end."""

    def mend(found: re.Match[str]) -> str:
        return (found[1] or f"{_WAS}{found[2]}\n") + ("" if value is None else f'{name}="{value}"\n')

    return re.sub(rf"^({_WAS}{_pam(name)}\n)?({_pam(name)})\n?", mend, text, flags=re.MULTILINE)


def restored_for_pam(text: str, name: str) -> str:
    return re.sub(rf"^{_WAS}({_pam(name)}\n)(?:{name}=.*\n)?", r"\1", text, flags=re.MULTILINE)


def _pam(name: str) -> str:
    return rf"[ \t]*(?:export )?{name}=.*"
