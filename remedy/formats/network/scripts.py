"""MTUs that commands, udev's rules and dhclient's leases set."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

_COMMAND = re.compile(r"[^;&|\n]+")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_BY_PROGRAM = re.compile(r"\b(?:ip\s+l\w*\s+(?:s|ch)\w*|ifconfig)\s(?:.*\s)?mtu\s+([0-9]{1,6})\b")
_BY_FILE = re.compile(r"""\becho\s+["']?([0-9]{1,6})["']?\s*>\s*["']?/sys/class/net/[^/\s]+/mtu""")
_BY_RULE = re.compile(r'ATTR\{mtu\}\s*:?=\s*"([0-9]{1,6})"')


def settings_in(line: str, names: Collection[str]) -> Iterator[tuple[int, int]]:
    """Where a line of shell or of udev's rules gives the number for an interface that has one of `names`."""
    for command in _COMMAND.finditer(_COMMENT.sub("", line)):
        if any(word in names for word in re.findall(r"""[^\s"'/=,]+""", command[0])):
            for pattern in (_BY_PROGRAM, _BY_FILE, _BY_RULE):
                if found := pattern.search(line, *command.span()):
                    yield found.span(1)


def leased_mtu(leases: str) -> int | None:
    """Of the last lease in dhclient's file."""
    found = re.search(r"option interface-mtu ([0-9]{1,6});", leases.rpartition("lease {")[2])
    return int(found[1]) if found and int(found[1]) > 576 else None
