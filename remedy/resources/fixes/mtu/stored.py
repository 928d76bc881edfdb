"""Makes a boot give an interface, and those that it stands on or carries, the MTUs that they have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from remedy.common.errors import CannotTell
from remedy.facts.network import Links
from remedy.formats.hardware.links import Link
from remedy.formats.network import stacks
from remedy.node.outcomes import Held, Note, Planned
from remedy.node.reads import Identity, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.fixes.mtu import network_manager, networkd, scripts
from remedy.resources.fixes.mtu.drafts import Drafts
from remedy.resources.fixes.mtu.keeper import Keeper, NotStored

ETHERNET_MTU = 1500
_MANAGERS = (networkd.keeper, network_manager.keeper, scripts.ifupdown_keeper, scripts.network_scripts_keeper)
_FIRST_READS: tuple[Read[Any], ...] = (
    *(Links(), networkd.LINKS, networkd.LEASES, network_manager.HAS_RUN),
    *(scripts.NETWORKING, scripts.IFSTATE, scripts.NETWORK_SCRIPTS, scripts.IFCFG_FILES),
    *(scripts.UDEV, scripts.BOOT_LINES),
)


class Boot:
    """The MTUs that the next boot would give, and the drafts that change them."""

    def __init__(self, node: View, wanted: Mapping[str, int]) -> None:
        self.drafts = Drafts(node)
        self.links = node.get(Links()).values()
        self.wanted = dict(wanted)
        self.stored: dict[str, int] = {}
        self.notes: list[str] = []

    def managers(self, link: Link) -> list[Keeper]:
        found = (each for manager in _MANAGERS if (each := manager(self.drafts, link)))
        by_source: dict[str, Keeper] = {}
        for each in found:  # network-scripts hands its file to NetworkManager, where that runs
            by_source.setdefault(each.source, each)
        return list(by_source.values())

    def mtus(self, link: Link, default: int | None = ETHERNET_MTU) -> set[int]:
        """More than one where those who set it disagree, and none where nothing tells."""
        if link.name in self.stored:
            return {self.stored[link.name]}
        stated = {each.mtu for each in self.managers(link) if each.mtu}
        if found := stated | {*scripts.set_by_scripts(self.drafts, link).values()}:
            return found
        if bond := stacks.bond_of(link, self.links):
            return self.mtus(bond, default)
        rule = scripts.udev_keeper(self.drafts, link)
        if early := (rule and rule.mtu) or networkd.mtu_when_made(self.drafts, link):
            return {early}
        if lower := stacks.just_below(link, self.links):
            lowest = min(min(self.mtus(each, default), default=0) for each in lower)
            return {lowest} - {0}
        return {default} if default and len(link.mac or "") == len("00:00:00:00:00:00") else set()

    def store(self, link: Link, mtu: int) -> None:
        for place, other in scripts.set_by_scripts(self.drafts, link).items():
            if other != mtu:
                raise NotStored(f"{place} gives {link.name} the MTU {other}: change that line")
        managers = self.managers(link)
        for keeper in [each for each in managers if each.mtu not in (None, mtu)] or managers[:1]:
            if not (others := [name for name in keeper.shared_with if self.wanted.get(name) != mtu]):
                keeper.store(mtu)
            elif not keeper.mtu and (rule := scripts.udev_keeper(self.drafts, link)):
                rule.store(mtu)
            else:
                raise NotStored(
                    f"{keeper.source} also sets up {', '.join(others)}: define {link.name} on its own"
                )
        if not managers and (rule := scripts.udev_keeper(self.drafts, link)):
            rule.store(mtu)
        elif not managers:
            self.notes.append(
                f"{link.name} has the MTU {mtu} until reboot: neither a manager nor udev sets it up"
            )
        self.stored[link.name] = mtu
        members = stacks.members(link, self.links) if link.kind in stacks.BONDS else []
        self.wanted |= {member.name: mtu for member in members}
        for member in members:
            if self.mtus(member) != {mtu}:
                self.store(member, mtu)

    def keep(self, link: Link, default: int | None) -> None:
        mtu = self.wanted[link.name]
        if (bond := stacks.bond_of(link, self.links)) and self.mtus(bond) != {mtu}:
            raise NotStored(f"it takes the MTU of {bond.name}: set that one")
        lower = stacks.below(link, self.links)
        upper = {each.name: each for base in (*lower, link) for each in stacks.above(base, self.links)}
        riders = [each for each in upper.values() if each not in (*lower, link) and self.managers(each)]
        before = [self.mtus(each) for each in riders]
        for each in lower:
            if min(self.mtus(each), default=0) < mtu <= self.wanted.get(each.name, 0):
                self.store(each, self.wanted[each.name])
        if self.mtus(link, default) != {mtu}:
            self.store(link, mtu)
        # A VLAN that states no MTU would take on the new one, and one that states more would not come up.
        names = {each.number: each.name for each in self.links}
        for each, was in zip(riders, before, strict=True):
            now, limit = self.mtus(each), self.stored.get(names.get(each.parent or 0, ""))
            wanted = self.wanted.get(each.name, each.mtu)
            if limit and now != {wanted} and (now != was or max(now, default=0) > limit):
                self.store(each, wanted)


class StoredMtu(Resource):
    """As a probe it waits until the watchdog is called off, so no boot gets an MTU that was taken back."""

    nature: ClassVar = "probe"

    interface: str
    mtus: dict[str, int]  # every interface's, once this one's is set
    moved: bool  # if so, the MTU that was found may have been the driver's own

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from _FIRST_READS

    def plan(self, node: View) -> Iterator[Planned]:
        if node.get(Identity()).uid:
            yield Note("whether the MTU lasts was not looked at: say `become: true`")
            return
        node.load(_FIRST_READS)
        boot = Boot(node, self.mtus)
        try:
            boot.keep(node.get(Links())[self.interface], None if self.moved else ETHERNET_MTU)
        except NotStored as why:
            yield Held(f"the MTU of {self.interface} would be lost at boot; {why}")
        except CannotTell as error:
            yield Note(f"whether the MTU lasts could not be told: {error}")
        else:
            yield from boot.drafts.edits()
            yield from map(Note, boot.notes)
