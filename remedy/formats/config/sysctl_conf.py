"""sysctl.conf and sysctl.d: `key = value` lines, of which the last for a key counts."""

from __future__ import annotations

import re

from msgspec import Struct

from remedy.formats.config.lines import Lines
from remedy.formats.config.port_ranges import parse_ports, ports_text

RESERVED_PORTS = "net/ipv4/ip_local_reserved_ports"

_SETTING = re.compile(r"([ \t\r]*-?([^\s#;=][^\s=]*)[ \t]*=[ \t]*)(.*)")
_NUMBER = re.compile(r"-?(?:(0[xX][0-9a-fA-F]{1,32})|(0[0-7]{0,32})|[1-9][0-9]{0,32})")


class Setting(Struct, frozen=True):
    line: int  # from 0
    lead: str  # all that stands before the value
    value: str


def key_path(key: str) -> str:
    """Below /proc/sys. Where dots separate, a slash stands for a dot in a name, as in `eth0/100`."""
    return key if "/" in key.partition(".")[0] else key.translate(str.maketrans("./", "/."))


def kernel_spelling(path: str, value: str) -> str:
    """The value as the kernel prints it back, with spaces for its tabs."""
    if path == RESERVED_PORTS:
        try:
            return ports_text(parse_ports(value))
        except ValueError:
            return value
    numbers = [_NUMBER.fullmatch(word) for word in value.split()]
    if not all(numbers):
        return value.strip().replace("\t", " ")
    return " ".join(str(int(each[0], 16 if each[1] else 8 if each[2] else 10)) for each in numbers if each)


def settings_of(text: str, path: str) -> list[Setting]:
    matches = enumerate(map(_SETTING.match, Lines(text).as_read))
    return [
        Setting(at, each[1], each[3].strip()) for at, each in matches if each and key_path(each[2]) == path
    ]


def with_setting(text: str, key: str, value: str) -> str:
    """Only the line that counts is changed, and only its value."""
    path, file = key_path(key), Lines(text)
    if not (found := settings_of(text, path)):
        return file.appended([f"{key}={value}"])
    last = found[-1]
    if kernel_spelling(path, last.value) == kernel_spelling(path, value):
        return text
    return file.splice(last.line, last.line + 1, [last.lead + value])


def without_setting(text: str, key: str) -> str:
    return Lines(text).without({each.line for each in settings_of(text, key_path(key))})
