"""systemd's .network, .netdev and .link files, and NetworkManager's keyfiles and settings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from remedy.formats.network.text import UNCLEAR, number, replaced, with_lines

_LINE = r"^[\ufeff \t]*(?:[#;].*|\[(?P<section>.*)\]|(?P<key>[^=\n]*?)[ \t]*=[ \t]*(?P<value>%s*))"
_SYSTEMD = re.compile(_LINE % r"(?:\\\r?\n|.)", re.MULTILINE)  # only there does a backslash join lines
_KEYFILE = re.compile(_LINE % ".", re.MULTILINE)

# The section of a profile that holds its MTU, by the profile's type. Bonds, bridges and VLANs use Ethernet's.
_ETHERNET = ("ethernet", "802-3-ethernet")
_SECTIONS = {
    "802-11-wireless": ("wifi", "802-11-wireless"),
    **{kind: (kind,) for kind in ("infiniband", "ip-tunnel", "wireguard", "loopback")},
}


class Entry(Struct, frozen=True):
    section: str
    key: str  # empty for the section's own line
    value: str
    start: int


def _entries(text: str, syntax: re.Pattern[str]) -> Iterator[Entry]:
    section = ""
    for line in syntax.finditer(text):
        if line["section"] is not None:
            yield Entry(section := line["section"], "", "", line.end())
        elif line["key"]:
            yield Entry(section, line["key"], line["value"].rstrip(), line.start("value"))


class Setting(Struct, frozen=True):
    sections: tuple[str, ...]  # its usual name, then any other
    key: str
    syntax: re.Pattern[str] = _SYSTEMD

    def _last(self, text: str, key: str) -> Entry | None:
        found = [each for each in _entries(text, self.syntax) if each.section in self.sections]
        return next((each for each in reversed(found) if each.key == key), None)

    def value(self, *texts: str) -> str | None:
        """The last one wins."""
        return next((found.value for text in texts[::-1] if (found := self._last(text, self.key))), None)

    def mtu(self, *texts: str) -> int | None:
        value = self.value(*texts) or "0"
        if size := re.fullmatch(r"([0-9]{1,2})K", value):
            return int(size[1]) * 1024
        return number(value) or None

    def with_mtu(self, text: str, mtu: int) -> str:
        if found := self._last(text, self.key):
            return replaced(text, found.start, found.start + len(found.value), mtu)
        if found := self._last(text, ""):
            return with_lines(text, found.start, f"{self.key}={mtu}")
        gap = [""] if text.strip("\ufeff \r\n") else []
        return with_lines(text, len(text), *gap, f"[{self.sections[0]}]", f"{self.key}={mtu}")


LINK_MTU = Setting(("Link",), "MTUBytes")
NETDEV_MTU = Setting(("NetDev",), "MTUBytes")
NETDEV_NAME = Setting(("NetDev",), "Name")
SHADOWED_FILE = Setting((".nmmeta",), "shadowed-storage", _KEYFILE)
_USE_MTU = Setting(("DHCPv4", "DHCP"), "UseMTU")


def takes_leased_mtu(*texts: str) -> bool:
    """Of a .network file and its drop-ins. networkd ignores UseMTU= beside MTUBytes=."""
    is_on = (_USE_MTU.value(*texts) or "").lower() in ("1", "yes", "y", "true", "t", "on")
    return is_on and LINK_MTU.mtu(*texts) is None


def profile_mtu(kind: str) -> Setting:
    return Setting(_SECTIONS.get(kind, _ETHERNET), "mtu", _KEYFILE)


def default_mtu(texts: Sequence[str], kind: str, interface: str, mac: str | None) -> int | None:
    """What NetworkManager's settings give a profile with none: later files first, each from its top."""
    key = f"{profile_mtu(kind).sections[0]}.mtu"
    for text in reversed(texts):
        sections: dict[str, dict[str, str]] = {}
        for entry in _entries(text, _KEYFILE):
            if entry.section.startswith("connection"):
                sections.setdefault(entry.section, {})[entry.key] = entry.value
        for _, values in sorted(sections.items(), key=lambda each: each[0] == "connection"):
            if key in values:
                fits = _fits(values.get("match-device", "*"), interface, mac)
                if fits is not False:
                    return (number(values[key]) or None) if fits else UNCLEAR
    return None


def _fits(devices: str, interface: str, mac: str | None) -> bool | None:
    """None where the list goes by something other than names and addresses."""
    fits = False
    for device in re.split(r"\s*[,;]\s*", devices):
        kind, _, wanted = device.partition(":") if ":" in device else ("interface-name", "", device)
        if kind == "interface-name":
            fits |= wanted == f"={interface}" or fnmatchcase(interface, wanted.removeprefix("~"))
        elif kind == "mac":
            fits |= wanted.lower() == mac
        else:
            return None
    return fits
