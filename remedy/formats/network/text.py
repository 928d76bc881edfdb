"""What the editors of network files share."""

from __future__ import annotations

import re

from remedy.common.diffs import NO_NEWLINE, changed_lines

UNCLEAR = -1  # an MTU that is set, but not to a number that can be read here

_SETTING = r"""(?i:["']?mtu(?:bytes)?["']?(?:[ \t]*[:=][ \t]*|[ \t]+)["']?\d{0,6}[K]?["']?)"""
_SHOWN = re.compile(
    rf"\s*(?:\[[\w-]+\]|iface \S+ inet manual|(?:post-up ip link set dev \$IFACE )?{_SETTING})?\s*"
)
_NUMBER = re.compile(rf"(?<![\w-]){_SETTING}(?<!\s)(?![\w])")


def number(value: str) -> int:
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else UNCLEAR


def replaced(text: str, start: int, end: int, mtu: int) -> str:
    return f"{text[:start]}{mtu}{text[end:]}"


def with_lines(text: str, after: int, *lines: str) -> str:
    """Adds lines, with the file's own line ends, below the one that holds the position `after`."""
    newline = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
    at = text.find("\n", after) + 1 or len(text)
    unended = text[:at].removeprefix("\ufeff") and not text[:at].endswith("\n")
    return text[:at] + newline * bool(unended) + "".join(line + newline for line in lines) + text[at:]


def mtu_hunks(before: str, after: str) -> str:
    """A diff that shows the MTU alone: these files hold passwords, also where everybody can read them."""
    return "".join(
        header
        + "".join(f"{sign}{_shown(line)}\n" for sign, side in (("-", old), ("+", new)) for line in side)
        for header, old, new in changed_lines(before, after)
    )


def _shown(line: str) -> str:
    text = line.removesuffix(NO_NEWLINE)
    if _SHOWN.fullmatch(text):
        return line
    return " ".join(["...", *(f"{each} ..." for each in _NUMBER.findall(text))]) + line[len(text) :]
