"""modules-load.d, which names the modules to load at boot, and the `options` lines of modprobe.d."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from remedy.formats.config.lines import Lines

_WORD = re.compile(r'(?:[^\s"]|"[^"]*")+')


def kernel_name(name: str) -> str:
    """In the names of modules and of their parameters, `-` and `_` are one."""
    return name.replace("-", "_")


def options_in(params: str) -> dict[str, str]:
    """Each word, by the parameter that it sets."""
    return {kernel_name(word.partition("=")[0]): word for word in _WORD.findall(params)}


def same_option(one: str, other: str) -> bool:
    return one.partition("=")[2].strip('"') == other.partition("=")[2].strip('"')


def loading_lines(text: str, module: str) -> list[int]:
    return [
        at for at, line in enumerate(Lines(text).as_read) if kernel_name(line.strip()) == kernel_name(module)
    ]


def banning_line(text: str, module: str) -> int | None:
    """`modprobe NAME` passes over a blacklist, but the boot does not."""
    lines = (kernel_name(line).split()[:2] for line in Lines(text).as_read)
    return next((at for at, words in enumerate(lines) if words == ["blacklist", kernel_name(module)]), None)


def on_command_line(command_line: str, module: str) -> dict[str, str]:
    """The kernel's `MODULE.NAME=VALUE` words, which modprobe puts after those of all files."""
    words = (word.partition(".") for word in _WORD.findall(command_line))
    return options_in(" ".join(rest for name, _, rest in words if kernel_name(name) == kernel_name(module)))


class OptionLine(Struct, frozen=True):
    line: int  # from 0
    head: str  # `options NAME`, unless it continues the line before
    words: str
    tail: str  # the backslash that continues it


def option_lines(text: str, module: str) -> Iterator[OptionLine]:
    """A line that is continued counts as several, each with its own words."""
    tail, ours = "", False
    for at, line in enumerate(Lines(text).as_read):
        body, head = line.rstrip("\n"), None
        if not tail:
            head = re.match(r"\s*options\s+([\w-]+)", body)
            ours = head is not None and kernel_name(head[1]) == kernel_name(module)
        start, tail = head.end() if head else 0, "\\" * body.endswith("\\")
        if ours:
            yield OptionLine(at, body[:start], body[start:].removesuffix(tail), tail)


def commented_out(text: str, lines: list[int]) -> str:
    file = Lines(text)
    return file.rewritten({at: "#" + file.plain[at].rstrip("\n") for at in lines})


def with_options(text: str, module: str, wanted: dict[str, str]) -> str:
    """Those of `wanted` that the text sets get their value in place."""

    def corrected(word: re.Match[str]) -> str:
        new = wanted.get(kernel_name(word[0].partition("=")[0]), word[0])
        return word[0] if same_option(new, word[0]) else new

    return Lines(text).rewritten(
        {
            each.line: each.head + _WORD.sub(corrected, each.words) + each.tail
            for each in option_lines(text, module)
        }
    )
