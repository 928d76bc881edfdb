"""Interfaces that stand on one another, and how the kernel hands an MTU between them."""

from __future__ import annotations

from collections.abc import Callable, Collection

from remedy.formats.hardware.links import Link

INHERITING = ("vlan", "macvlan", "macvtap", "ipvlan")  # made with their parent's MTU, and never exceed it
BONDS = ("bond", "team")  # give theirs to their members
_GUESTS = ("veth", "tun")  # a bridge's ports that lead to containers and virtual machines


def _reach(start: Link, step: Callable[[Link], list[Link]]) -> list[Link]:
    found = [start]
    for link in found:
        found += [each for each in step(link) if each not in found]
    return found[1:]


def members(link: Link, links: Collection[Link]) -> list[Link]:
    return [each for each in links if each.master == link.number]


def just_below(link: Link, links: Collection[Link]) -> list[Link]:
    """What must carry frames as large as the link's own."""
    if link.kind == "bridge":
        return [port for port in members(link, links) if port.kind not in _GUESTS]
    return [each for each in links if link.kind in INHERITING and each.number == link.parent]


def below(link: Link, links: Collection[Link]) -> list[Link]:
    """Lower ones first."""
    return _reach(link, lambda upper: just_below(upper, links))[::-1]


def above(link: Link, links: Collection[Link]) -> list[Link]:
    """Lower ones first."""
    return _reach(link, lambda lower: [each for each in links if each.parent == lower.number])


def bond_of(link: Link, links: Collection[Link]) -> Link | None:
    return next((each for each in links if each.number == link.master and each.kind in BONDS), None)


def after_setting(link: Link, mtu: int, links: Collection[Link]) -> dict[str, int]:
    """The MTUs that change with the link's, in the order in which they are set."""
    raised = {each.name: mtu for each in below(link, links) if each.mtu < mtu}
    return raised | {link.name: mtu} | {each.name: mtu for each in above(link, links) if each.mtu > mtu}
