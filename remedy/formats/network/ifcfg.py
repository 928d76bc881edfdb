"""Red Hat's ifcfg files, which network-scripts runs as shell and NetworkManager reads as such."""

from __future__ import annotations

import re

from remedy.formats.network.text import number, replaced, with_lines

_ASSIGNMENT = re.compile(
    r"""^[\ufeff \t]*(?:export[ \t]+)?(\w+)=(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s;]*))""", re.MULTILINE
)
_LEFT_OVER = ("~", ".bak", ".old", ".orig", ".rpmnew", ".rpmorig", ".rpmsave")


def _values(text: str) -> dict[str, tuple[int, int]]:
    return {each[1]: each.span(each.lastindex or 0) for each in _ASSIGNMENT.finditer(text)}


def settings(text: str) -> dict[str, str]:
    return {name: text[start:end] for name, (start, end) in _values(text).items()}


def brings_up(name: str, text: str, interface: str, mac: str | None) -> bool:
    """Whether network-scripts configures the interface from the file `name` at boot. Aliases do not count."""
    said = settings(text)
    if name.endswith(_LEFT_OVER) or ":" in name or said.get("ONBOOT", "").lower() == "no":
        return False
    if said.get("DEVICE"):
        return said["DEVICE"] == interface
    return said["HWADDR"].lower() == mac if said.get("HWADDR") else name == f"ifcfg-{interface}"


def mtu(text: str) -> int | None:
    return number(settings(text).get("MTU") or "0") or None


def with_mtu(text: str, mtu: int) -> str:
    if span := _values(text).get("MTU"):
        return replaced(text, *span, mtu)
    gap = [""] if text.rstrip("\r\n").endswith("\\") else []
    return with_lines(text, len(text), *gap, f"MTU={mtu}")
