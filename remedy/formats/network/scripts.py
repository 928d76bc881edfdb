"""MTUs that commands, udev's rules and dhclient's leases set."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase

_COMMAND = re.compile(r"[^;&|\n]+")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_BY_PROGRAM = re.compile(r"\b(?:ip\s+l\w*\s+(?:s|ch)\w*|ifconfig)\s(?:.*\s)?mtu\s+([0-9]{1,6})\b")
_BY_FILE = re.compile(r"""\becho\s+["']?([0-9]{1,6})["']?\s*>\s*["']?/sys/class/net/[^/\s]+/mtu""")
_BY_RULE = re.compile(r'ATTR\{mtu\}\s*:?=\s*"([0-9]{1,6})"')
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_ASSIGNMENT = re.compile(r"\s*(?:(?:export|local|readonly)\s+)?(\w+)=\(?([^)]*)")
_LOOP = re.compile(r"\bfor\s+(\w+)\s+in\s(.*)")
_TEST = re.compile(r"\$\{?(\w+)\}?\s+[!=]?=\s+(\S+)")
_CASE = re.compile(r"\s*case\s+\$\{?(\w+)\}?\s+in\b")
_ARM = re.compile(r"\s*\(?([^\s()=$]+(?:\s*\|\s*[^\s()]+)*)\)")
_AT_THE_END = {"stop", "down", "pre-down"}


def settings_in(line: str, names: Collection[str]) -> Iterator[tuple[int, int]]:
    """Where a line of shell or of udev's rules gives the number for an interface that has one of `names`."""
    for command in _COMMAND.finditer(_COMMENT.sub("", line)):
        if any(word in names for word in re.findall(r"""[^\s"'/=,]+""", command[0])):
            for pattern in (_BY_PROGRAM, _BY_FILE, _BY_RULE):
                if found := pattern.search(line, *command.span()):
                    yield found.span(1)


def mtus_of_script(lines: Mapping[str, str], interface: str) -> dict[str, int]:
    """The MTUs that a script's lines give the interface, under those lines' keys.

    A variable stands for the words that it was last given, looped over or compared with.
    """
    found: dict[str, int] = {}
    values = {"IFACE": [interface]}
    subject, depth, is_stopping = "", 0, False

    def expanded(variable: re.Match[str]) -> str:
        words = values.get(variable[1], [])
        if any(fnmatchcase(interface, word) for word in words):
            return interface
        return " ".join(words) or variable[0]

    for place, line in lines.items():
        line = re.sub(r"""["']|\[@\]""", "", _COMMENT.sub("", line))
        if not depth and re.match(r"exit\b", line):
            break
        for command in re.split(r"[;&]+|\|\|", line):
            depth += len(re.findall(r"^\s*(?:if|case|for|while|until)\b|(?<!\$)\{\s*$", command))
            depth -= bool(depth and re.match(r"\s*(?:fi|esac|done|\})(?!\S)", command))
            if case := _CASE.match(command):
                subject, command = case[1], command[case.end() :]
            if arm := _ARM.match(command):
                values[subject] = [word.strip() for word in arm[1].split("|") if word != "*"]
                is_stopping = bool(values[subject]) and _AT_THE_END.issuperset(values[subject])
            is_stopping &= command.strip() != "esac"
            if given := _ASSIGNMENT.match(command) or _LOOP.search(command) or _TEST.search(command):
                is_computed = "$(" in given[2] or "`" in given[2]
                values[given[1]] = [] if is_computed else _VARIABLE.sub(expanded, given[2]).split()
            command = _VARIABLE.sub(expanded, command)
            for start, end in () if is_stopping else settings_in(command, (interface,)):
                found[place] = int(command[start:end])
    return found


def leased_mtu(leases: str) -> int | None:
    """Of the last lease in dhclient's file."""
    found = re.search(r"option interface-mtu ([0-9]{1,6});", leases.rpartition("lease {")[2])
    return int(found[1]) if found and int(found[1]) > 576 else None
