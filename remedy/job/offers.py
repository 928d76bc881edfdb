"""Judges what the libraries offer: whether peers have a way there, and whether the user asked for another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from ipaddress import ip_address

from msgspec import Struct

from remedy.common.hostlist import fold
from remedy.job.flaws import Grade, Mend
from remedy.job.libraries import (
    HCCL_IFNAME,
    HCCL_IP,
    NCCL_IFNAME,
    SYSTEM_CONF,
    TITLES,
    Choice,
    Surroundings,
    choose,
)
from remedy.job.mends import mended
from remedy.job.namespace import Namespace, family, is_loopback
from remedy.job.networks import Vote
from remedy.job.paths import Paths
from remedy.job.places import Place
from remedy.job.settings import Library
from remedy.job.site import Site

_WISHES: Mapping[Library, tuple[str, ...]] = {"nccl": (NCCL_IFNAME,), "hccl": (HCCL_IFNAME, HCCL_IP)}

Shape = tuple[int, ...]  # what the ranks of a team must agree on


class Offer(Struct, frozen=True, eq=False):
    """One library in one place."""

    library: Library
    site: Site
    place: Place
    around: Surroundings
    choice: Choice
    across: bool  # whether its jobs span nodes

    @property
    def team(self) -> tuple[object, ...]:
        return self.library, *self.place.team

    def shape(self, choice: Choice) -> Shape:
        """Gloo pairs up the ranks' devices one by one, and no library connects IPv4 to IPv6."""
        return tuple(map(family, choice.addresses[: None if self.library == "gloo" else 1]))

    def ports(self, paths: Paths) -> tuple[int, ...]:
        if not self.across or not (ports := paths.ports.get(self.site.name)):
            return ()
        if self.library == "paddle-ps":
            return ports.rendezvous
        return (ports.hccl if self.library == "hccl" else ()) or ports.ephemeral


class Judge:
    def __init__(self, offers: Sequence[Offer], paths: Paths) -> None:
        self.offers = offers
        self.paths = paths
        self._ways: dict[tuple[str, str], list[str]] = {}
        # Why no job would start from each offer; and why those that would are not what the user asked for.
        self.faults = {offer: fault for offer in offers if (fault := self.fault_of(offer, offer.choice))}
        self.shapes = self._usual_shapes()
        self.faults |= {
            offer: fault for offer in offers if offer not in self.faults and (fault := self._odd_shape(offer))
        }
        self.wishes = {offer: wish for offer in offers if (wish := unmet_wish(offer, offer.choice))}

    def is_sound(self, offer: Offer) -> bool:
        return offer not in self.faults and offer not in self.wishes

    def votes(self) -> Iterator[Vote]:
        for offer in self.offers:
            if offer.across and offer not in self.faults:
                yield Vote(
                    offer.library, offer.site.name, offer.choice.addresses[0], bool(offer.choice.variable)
                )

    def grade(self, offer: Offer) -> Grade:
        match offer.library:
            case "ray":
                stops_a_job = False  # it is told its address on the command line, which no node shows
            case "gloo":
                stops_a_job = not self._gloo_is_lucky
            case "nccl":
                stops_a_job = offer.site.gpus or offer.site.settings.training_libraries is not None
            case _:
                stops_a_job = True
        return "fault" if stops_a_job else "advice"

    @cached_property
    def _gloo_is_lucky(self) -> bool:
        """Of each pair of ranks, the one with the higher address dials. So nobody dials the highest."""
        if any(offer.library == "gloo" for offer in self.wishes):
            return False  # the addresses are about to change
        teams: dict[object, dict[str, Offer]] = {}
        for offer in self.offers:
            if offer.library == "gloo":
                teams.setdefault(offer.team, {})[offer.site.name] = offer
        for team in teams.values():
            shapes = {offer.shape(offer.choice) for offer in team.values() if offer.across}
            if len(shapes) > 1 or any(offer.choice.error for offer in team.values()):
                return False
            for name, offer in team.items():
                for index, address in enumerate(offer.choice.addresses if offer.across else ()):
                    failing = [
                        *self.cut_off(name, address),
                        *self.paths.shut_out(name, address, offer.ports(self.paths)),
                    ]
                    if is_loopback(address) and len(team) == 1:
                        return False  # its peers are other places, or were not seen
                    for peer in failing:
                        theirs = team[peer].choice.addresses if peer in team and team[peer].across else None
                        if not theirs or ip_address(theirs[index]).packed >= ip_address(address).packed:
                            return False
        return True

    def cut_off(self, node: str, address: str) -> list[str]:
        if (node, address) not in self._ways:
            self._ways[node, address] = self.paths.cut_off(node, address)
        return self._ways[node, address]

    def fault_of(self, offer: Offer, choice: Choice) -> str:
        title, basis = TITLES[offer.library], choice.basis + (f" in {choice.file}" if choice.file else "")
        if choice.error:
            return f"{title} does not start {basis}: {choice.error}"
        for address in choice.addresses if offer.across else ():
            held = offer.place.namespace.entry(address)
            offers = f"{title} offers {address} ({held.name if held else 'lo'}) {basis}"
            if is_loopback(address):
                return f"{offers}, which is loopback to its peers"
            if peers := self.cut_off(offer.site.name, address):
                return f"{offers}, which {fold(peers)} cannot reach"
        return ""

    def _usual_shapes(self) -> dict[object, Shape]:
        """By team. In a tie, one IPv4 address wins."""
        counts: dict[object, Counter[Shape]] = {}
        for offer in self.offers:
            if offer.across and offer not in self.faults:
                counts.setdefault(offer.team, Counter())[offer.shape(offer.choice)] += 1
        return {
            team: min(seen, key=lambda shape: (-seen[shape], len(shape), shape))
            for team, seen in counts.items()
        }

    def _odd_shape(self, offer: Offer) -> str:
        usual = self.shapes.get(offer.team) if offer.across else None
        if usual in (None, offer.shape(offer.choice)):
            return ""
        theirs = " and ".join(f"one IPv{version} address" for version in usual or ())
        own = " and ".join(offer.choice.addresses)
        return (
            f"{TITLES[offer.library]} offers {own} {offer.choice.basis}, where each peer offers just {theirs}"
        )


def is_on(namespace: Namespace, choice: Choice, address: str) -> bool:
    return any(
        namespace.on_one_link(each, address) for each in choice.addresses[: None if choice.variable else 1]
    )


def is_beside(offer: Offer, choice: Choice) -> bool:
    """Whether it takes another subnet than the stated one on that NIC, though it could be told an address."""
    namespace, stated = offer.place.namespace, offer.site.stated_address
    if not stated or offer.library == "nccl" or not (wanted := namespace.entry(stated)):
        return False
    taken = [each for each in map(namespace.entry, choice.addresses) if each]
    alike = [
        each
        for each in taken
        if each.interface == wanted.interface and family(each.address) == family(stated)
    ]
    return bool(alike) and all(each.subnet != wanted.subnet for each in alike)


def wished_mend(offer: Offer) -> Mend | None:
    wished, trainer = offer.site.settings.wished, offer.place.container
    variables: dict[str, str | None] = {
        name: wished[name] for name in _WISHES.get(offer.library, ()) if name in wished
    }
    if not variables or (trainer and (not trainer.named or offer.place.namespace.pid)):
        return None
    if offer.library == "hccl" and HCCL_IP not in variables and offer.around.variables.get(HCCL_IP):
        variables[HCCL_IP] = "" if trainer else None  # it would outrank the interface
    confs = {SYSTEM_CONF: wished[NCCL_IFNAME]} if offer.library == "nccl" and not trainer else {}
    return Mend(variables, confs=confs, is_per_node=True)


def unmet_wish(offer: Offer, choice: Choice) -> str:
    """A wish holds by any route: what counts is the address that comes of it."""
    title, trainer = TITLES[offer.library], offer.place.container
    takes = f"{title} takes {', '.join(choice.addresses)} {choice.basis}"
    if wished := wished_mend(offer):
        if (
            choose(offer.library, mended(offer.around, wished)).addresses == choice.addresses
            and choice.variable
        ):
            return ""
        return f"{takes}, where the inventory says " + ", ".join(
            f"{n}={v}" for n, v in wished.variables.items() if v
        )
    stated, namespace = offer.site.stated_address, offer.place.namespace
    if not stated or not offer.across or offer.library == "ray" or (trainer and not trainer.named):
        return ""
    held = namespace.entry(stated)
    if (is_on(namespace, choice, stated) and not is_beside(offer, choice)) or (
        held and held.interface == "lo" and offer.library in ("nccl", "hccl")
    ):
        return ""
    return f"{takes}, where the cluster address is {stated}"
