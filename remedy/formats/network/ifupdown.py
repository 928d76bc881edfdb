"""Debian's /etc/network/interfaces."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from remedy.formats.network.scripts import settings_in
from remedy.formats.network.text import number, replaced, with_lines

_LINE = re.compile(r"^([\ufeff \t]*)(?:#.*|(\S+)[ \t]*((?:\\\r?\n|.)*))", re.MULTILINE)
_STANZA = re.compile(r"iface|mapping|auto|allow-.*|source|source-dir.*|rename|no-auto-down|no-scripts")
_COMMANDS = ("pre-up", "up", "post-up")
_OWN_NAME = ("$IFACE", "${IFACE}")


class Stanza(Struct):
    words: list[str]
    end: int  # of its last line
    options: list[re.Match[str]] = []

    def defines(self, name: str) -> bool:
        return self.words[:2] == ["iface", name]

    @property
    def takes_mtu(self) -> bool:
        """The other methods ignore the option, or only ever raise the MTU."""
        return self.words[2:4] in (["inet", "static"], ["inet", "manual"], ["inet", "tunnel"])


def stanzas(text: str) -> list[Stanza]:
    found: list[Stanza] = []
    for line in _LINE.finditer(text):
        if line[2] and _STANZA.fullmatch(line[2]):
            found.append(Stanza([line[2], *(word for word in line[3].split() if word != "\\")], line.end()))
        elif line[2] and found:
            found[-1].options.append(line)
            found[-1].end = line.end()
    return found


def sources(path: str, text: str) -> Iterator[tuple[str, bool]]:
    """The patterns of the files that it reads in, each with whether it is that of a `source-directory`."""
    for keyword, *patterns in (stanza.words for stanza in stanzas(text)):
        for pattern in patterns if keyword.startswith("source") else ():
            whole = posixpath.normpath(posixpath.join(posixpath.dirname(path), pattern.strip("\"'")))
            yield (whole, False) if keyword == "source" else (f"{whole}/*", True)


def starts_at_boot(text: str, interface: str) -> bool:
    lists = (
        each.words[1:] for each in stanzas(text) if each.words[0] in ("auto", "allow-auto", "allow-hotplug")
    )
    return any(interface == word.partition("=")[0] for words in lists for word in words)


def aliases(text: str, interface: str) -> list[str]:
    """Such as eth0:1, whose MTU is the interface's own."""
    names = (word for each in stanzas(text) if each.words[0] == "iface" for word in each.words[1:2])
    return [name for name in names if name.startswith(f"{interface}:")]


def methods(text: str, name: str) -> list[str]:
    return [" ".join(each.words[2:4]) for each in stanzas(text) if each.defines(name)]


def _settings(text: str, name: str, interface: str) -> list[tuple[int, int]]:
    """In the order in which they take effect. `name` is the stanza's, which a mapping may choose."""
    found = []
    for place, stanza in enumerate(stanzas(text)):
        names: Sequence[str] = (interface, *_OWN_NAME) if stanza.defines(name) else (interface,)
        for line in stanza.options:
            at = line.start(3)
            if line[2] == "mtu" and stanza.defines(name) and stanza.takes_mtu:
                found.append((place, 1, at, at + len("".join(line[3].split()[:1]))))
            elif line[2] in _COMMANDS:
                turn = 0 if line[2] == "pre-up" else 2
                found += [(place, turn, at + start, at + end) for start, end in settings_in(line[3], names)]
    return [(start, end) for *_, start, end in sorted(found)]


def mtu(text: str, name: str, interface: str) -> int | None:
    return next((number(text[start:end]) for start, end in _settings(text, name, interface)[::-1]), None)


def with_mtu(text: str, name: str, interface: str, mtu: int) -> str:
    """Without a stanza of that name, it adds one: ifup runs all that an interface has."""
    if settings := _settings(text, name, interface):
        return replaced(text, *settings[-1], mtu)
    own = [stanza for stanza in stanzas(text) if stanza.defines(name)]
    if not own:
        return with_lines(text, len(text), "", f"iface {name} inet manual", f"    mtu {mtu}")
    stanza = next((each for each in own if each.takes_mtu), own[0])
    indent = stanza.options[-1][1] if stanza.options else "    "
    command = "" if stanza.takes_mtu else "post-up ip link set dev $IFACE "
    return with_lines(text, stanza.end, f"{indent}{command}mtu {mtu}")
