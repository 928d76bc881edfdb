"""Netplan's YAML. Its files merge in the order of their names, and an ID is unique among all sections."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from remedy.formats.container.edits import Ambiguous, Unusable, spliced
from remedy.formats.container.yaml_splices import Node, appended, block, parse
from remedy.formats.network.text import number, replaced


class Definition(Struct, frozen=True):
    section: str  # ethernets, bonds, vlans...
    node: Node
    is_shared: bool  # through an anchor, with whatever else

    @property
    def mtu(self) -> int | None:
        value = self.node.at("mtu")
        return number(value.text) if value else None


def _pairs(table: Node) -> Iterator[tuple[str, Node]]:
    """Netplan merges the values of a key that is given twice."""
    children = table.real.children if table.real.kind == "table" else []
    return ((key.text, value) for key, value in zip(children[::2], children[1::2], strict=True))


def definition(text: str, name: str) -> Definition | None:
    """Raises Unusable for what is no YAML."""
    if name not in text:
        return None
    try:
        document = parse(text, repeats=True)
    except Unusable:
        if all(line.lstrip("\ufeff \t\r")[:1] in ("", "#") for line in text.split("\n")):
            return None
        raise
    found = [
        Definition(section, node, any(each.alias_of or each.is_shared for each in (network, members, node)))
        for key, network in _pairs(document)
        if key == "network"
        for section, members in _pairs(network)
        for each, node in _pairs(members)
        if each == name and node.real.kind == "table"
    ]
    return max(reversed(found), key=lambda each: each.mtu is not None, default=None)


def with_mtu(text: str, found: Definition, mtu: int) -> str | None:
    """None where no edit of this text would set that definition's MTU alone."""
    value = found.node.own.get("mtu")
    if found.is_shared or (value and (value.alias_of or value.is_shared or not value.text.isdecimal())):
        return None
    if value:
        start = text.rindex(value.text, value.start, value.end)
        return replaced(text, start, start + len(value.text), mtu)
    try:
        return spliced(text, [appended(text, found.node, {"mtu": mtu}, 2)])
    except Ambiguous:
        return None


def overlay(section: str, name: str, mtu: int) -> str:
    return "".join(f"{line}\n" for line in block({"network": {"version": 2, section: {name: {"mtu": mtu}}}}))
