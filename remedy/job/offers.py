"""Judges what the libraries offer: whether peers have a way there, and what would give them one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from ipaddress import ip_address

from msgspec import Struct
from msgspec.structs import replace

from remedy.formats.hostlist import fold
from remedy.job.flaws import Flaw, Grade, Mend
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
from remedy.job.mends import IFNAME, mended, mends, names_on, spelling
from remedy.job.namespace import Namespace, family, is_loopback
from remedy.job.networks import Network, Vote, ranked
from remedy.job.paths import Paths
from remedy.job.places import Place, where
from remedy.job.settings import Library
from remedy.job.site import Site

NOT_NAMED = "name it in training_containers to have it mended"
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
        self._offers = offers
        self._paths = paths
        self._ways: dict[tuple[str, str], list[str]] = {}
        self._values: dict[tuple[Library, Network], list[str]] = {}
        # Why no job would start from each offer; and why those that would are not what the user asked for.
        self.faults = {offer: fault for offer in offers if (fault := self._fault(offer, offer.choice))}
        self._shapes = self._usual_shapes()
        self.faults |= {
            offer: fault for offer in offers if offer not in self.faults and (fault := self._odd_shape(offer))
        }
        self.wishes = {offer: wish for offer in offers if (wish := _unmet_wish(offer, offer.choice))}
        # What each offer will be once the cures are made.
        self.outcomes = {offer: offer.choice for offer in offers if offer not in self.faults}

    def votes(self) -> Iterator[Vote]:
        for offer in self._offers:
            if offer.across and offer not in self.faults:
                yield Vote(
                    offer.library, offer.site.name, offer.choice.addresses[0], bool(offer.choice.variable)
                )

    def grade(self, offer: Offer) -> Grade:
        """Ray is told its address on the command line, which no node shows."""
        return (
            "advice"
            if offer.library == "ray" or (offer.library == "gloo" and self._gloo_is_lucky)
            else "fault"
        )

    @cached_property
    def _gloo_is_lucky(self) -> bool:
        """Of each pair of ranks, the one with the higher address dials. So nobody dials the highest."""
        teams: dict[object, dict[str, Offer]] = {}
        for offer in self._offers:
            if offer.library == "gloo":
                teams.setdefault(offer.team, {})[offer.site.name] = offer
        for team in teams.values():
            shapes = {offer.shape(offer.choice) for offer in team.values() if offer.across}
            if len(shapes) > 1 or any(offer.choice.error for offer in team.values()):
                return False
            for name, offer in team.items():
                for index, address in enumerate(offer.choice.addresses if offer.across else ()):
                    failing = [
                        *self._cut_off(name, address),
                        *self._paths.shut_out(name, address, offer.ports(self._paths)),
                    ]
                    if is_loopback(address) and len(team) == 1:
                        return False  # its peers are other places, or were not seen
                    for peer in failing:
                        theirs = team[peer].choice.addresses if peer in team and team[peer].across else None
                        if not theirs or ip_address(theirs[index]).packed >= ip_address(address).packed:
                            return False
        return True

    def flaws(self, networks: Sequence[Network], votes: Sequence[Vote]) -> Iterator[Flaw]:
        owners: dict[tuple[object, ...], list[Offer]] = {}
        for offer in self._offers:
            owners.setdefault((offer.library, offer.site.name, *offer.place.team[:2]), []).append(offer)
        orders: dict[Library, tuple[list[Network], str]] = {}
        for offers in owners.values():
            library = offers[0].library
            if wrong := [offer for offer in offers if offer in self.faults or offer in self.wishes]:
                orders[library] = orders.get(library) or ranked(networks, library, votes)
                yield self._flaw(offers, wrong, *orders[library])
        yield from self._unpinned(list(owners.values()))

    def _cut_off(self, node: str, address: str) -> list[str]:
        if (node, address) not in self._ways:
            self._ways[node, address] = self._paths.cut_off(node, address)
        return self._ways[node, address]

    def _fault(self, offer: Offer, choice: Choice) -> str:
        title, basis = TITLES[offer.library], choice.basis + (f" in {choice.file}" if choice.file else "")
        if choice.error:
            return f"{title} does not start {basis}: {choice.error}"
        for address in choice.addresses if offer.across else ():
            held = offer.place.namespace.entry(address)
            offers = f"{title} offers {address} ({held.name if held else 'lo'}) {basis}"
            if is_loopback(address):
                return f"{offers}, which is loopback to its peers"
            if peers := self._cut_off(offer.site.name, address):
                return f"{offers}, which {fold(peers)} cannot reach"
        return ""

    def _usual_shapes(self) -> dict[object, Shape]:
        """By team. In a tie, one IPv4 address wins."""
        counts: dict[object, Counter[Shape]] = {}
        for offer in self._offers:
            if offer.across and offer not in self.faults:
                counts.setdefault(offer.team, Counter())[offer.shape(offer.choice)] += 1
        return {
            team: min(seen, key=lambda shape: (-seen[shape], len(shape), shape))
            for team, seen in counts.items()
        }

    def _odd_shape(self, offer: Offer) -> str:
        usual = self._shapes.get(offer.team) if offer.across else None
        if usual in (None, offer.shape(offer.choice)):
            return ""
        theirs = " and ".join(f"an IPv{version} address" for version in usual or ())
        own = " and ".join(offer.choice.addresses)
        return f"{TITLES[offer.library]} offers {own} {offer.choice.basis}, where its peers offer {theirs}"

    def _flaw(
        self, offers: Sequence[Offer], wrong: Sequence[Offer], networks: Sequence[Network], remark: str
    ) -> Flaw:
        first = next((offer for offer in wrong if offer in self.faults), wrong[0])
        reason = self.faults.get(first) or self.wishes[first]
        alike = [offer.place for offer in wrong if reason in (self.faults.get(offer), self.wishes.get(offer))]
        grade = self.grade(first) if first in self.faults else "wish"
        if grade == "advice" and any(offer in self.wishes for offer in wrong):
            grade = "wish"
        trainer = first.place.container
        if first.library == "ray":
            cure, remark = None, "start it with --node-ip-address"
        elif trainer and not trainer.named and not first.choice.error:
            cure, remark = None, NOT_NAMED
        else:
            cure, remark = self._cure(offers, wrong, networks, remark)
        if cure:
            self.outcomes |= {offer: choose(offer.library, mended(offer.around, cure)) for offer in offers}
        return Flaw(
            subject=first.library,
            cause=_cause(first),
            grade=grade,
            node=first.site.name,
            message=f"{where(alike)}, {reason}",
            places=[offer.place for offer in wrong],
            variable="" if first.choice.file else first.choice.variable,
            cure=cure,
            remark=remark,
        )

    def _cure(
        self, offers: Sequence[Offer], wrong: Sequence[Offer], networks: Sequence[Network], remark: str
    ) -> tuple[Mend | None, str]:
        first = wrong[0]
        library, node, namespace = first.library, first.site.name, first.place.namespace
        if wished := _wished(first):
            faults = (self._fault(offer, choose(library, mended(offer.around, wished))) for offer in offers)
            fault = next(filter(None, faults), "")
            return (None, f"the stated value is not set, because with it {fault}") if fault else (wished, "")
        namespaces: Mapping[str, Namespace] = self._paths.namespaces
        if namespace.pid:
            networks, namespaces = (
                [Network({node: namespace.default_address or "127.0.0.1"}, (), "")],
                {node: namespace},
            )
        elif not first.across:
            networks = [*networks, Network({node: first.site.login_address or "127.0.0.1"}, (), "")]
        for index, network in enumerate(networks):
            address = network.addresses[node]
            shared = self._shared_values(library, network, namespaces)
            own = (
                spelling(
                    library, names_on(replace(network, addresses={node: address}), namespaces), namespaces
                )
                if library in IFNAME
                else None
            )
            places = [offer.around for offer in wrong]
            for mend in mends(
                library, places, address, shared, own, in_container=bool(first.place.container)
            ):
                if all(self._serves(offer, mend, address if offer in wrong else None) for offer in offers):
                    return mend, remark * (index == 0)
        if networks and networks[0].is_stated and (peers := self._cut_off(node, networks[0].addresses[node])):
            return None, f"{fold(peers)} cannot reach its cluster address {networks[0].addresses[node]}"
        return None, "no setting would give it an address that all its peers reach"

    def _shared_values(
        self, library: Library, network: Network, namespaces: Mapping[str, Namespace]
    ) -> list[str]:
        """What most of the sound places have set, and then remedy's own spelling."""
        if (library, network) not in self._values:
            values = []
            if name := IFNAME.get(library):
                sound = [each for each in self._offers if each.library == library and each not in self.faults]
                in_use = Counter(
                    each.around.variables.get(name)
                    for each in sound
                    if each.choice.variable == name and each not in self.wishes
                )
                everywhere = {node: Surroundings(namespace) for node, namespace in namespaces.items()}
                for value, _ in in_use.most_common(3):
                    choices = {
                        node: choose(library, replace(around, variables={name: value or ""}))
                        for node, around in everywhere.items()
                    }
                    if value and all(
                        _is_on(namespaces[node], choices[node], at) for node, at in network.addresses.items()
                    ):
                        values.append(value)
                values += filter(None, [spelling(library, names_on(network, namespaces), namespaces)])
            self._values[library, network] = values
        return self._values[library, network]

    def _serves(self, offer: Offer, mend: Mend, address: str | None) -> bool:
        """Whether the place works with the change, and is then on the link of `address`."""
        choice = choose(offer.library, mended(offer.around, mend))
        if self._fault(offer, choice) or _unmet_wish(offer, choice):
            return False
        if not offer.across:
            return True
        if address is None:
            return offer.shape(choice) == offer.shape(offer.choice)
        # Peers that are to move as well will take the network's shape.
        stays = any(each.team == offer.team for each in self._staying)
        usual = (
            self._shapes[offer.team]
            if stays
            else offer.shape(Choice((address,)))
            if offer.library == "gloo"
            else None
        )
        return _is_on(offer.place.namespace, choice, address) and usual in (None, offer.shape(choice))

    @cached_property
    def _staying(self) -> list[Offer]:
        """One for each team that has a place which needs no cure."""
        sound = (
            each
            for each in self._offers
            if each.across and each not in self.faults and each not in self.wishes
        )
        return list({each.team: each for each in sound}.values())

    def _unpinned(self, owners: Sequence[Sequence[Offer]]) -> Iterator[Flaw]:
        """A library that goes by a default takes another interface when a bridge or a tunnel comes up."""
        for library, name in IFNAME.items():
            groups = [offers for offers in owners if offers[0].library == library and offers[0].across]
            offers = [offer for group in groups for offer in group]
            if any(
                offer in self.faults or offer in self.wishes or len(offer.choice.addresses) > 1
                for offer in offers
            ):
                continue
            taken = {(offer.site.name, offer.choice.addresses[0]) for offer in offers}
            if len(taken) != len(dict(taken)) or not taken:
                continue
            names = names_on(Network(dict(sorted(taken)), (), ""), self._paths.namespaces)
            value = spelling(library, names, self._paths.namespaces)
            for group in groups if value else ():
                loose = [offer for offer in group if not offer.choice.variable]
                mend = Mend({name: value})
                same = all(
                    choose(library, mended(each.around, mend)).addresses == each.choice.addresses
                    for each in group
                )
                if loose and same and not group[0].place.container:
                    message = f"set {name}={value}, so that nothing new can move {TITLES[library]}"
                    places = [offer.place for offer in loose]
                    yield Flaw(
                        subject=library,
                        cause="",
                        grade="advice",
                        node=places[0].node,
                        message=message,
                        places=places,
                        cure=mend,
                    )


def _is_on(namespace: Namespace, choice: Choice, address: str) -> bool:
    return any(
        namespace.on_one_link(each, address) for each in choice.addresses[: None if choice.variable else 1]
    )


def _wished(offer: Offer) -> Mend | None:
    wished, trainer = offer.site.settings.wished, offer.place.container
    variables: dict[str, str | None] = {
        name: wished[name] for name in _WISHES.get(offer.library, ()) if name in wished
    }
    if not variables or (trainer and (not trainer.named or offer.place.namespace.pid)):
        return None
    if offer.library == "hccl" and HCCL_IP not in variables and offer.around.variables.get(HCCL_IP):
        variables[HCCL_IP] = "" if trainer else None  # it would outrank the interface
    conf = (SYSTEM_CONF, wished[NCCL_IFNAME]) if offer.library == "nccl" and not trainer else None
    return Mend(variables, conf=conf, is_per_node=True)


def _unmet_wish(offer: Offer, choice: Choice) -> str:
    """A wish holds by any route: what counts is the address that comes of it."""
    title, trainer = TITLES[offer.library], offer.place.container
    takes = f"{title} takes {', '.join(choice.addresses)} {choice.basis}"
    if wished := _wished(offer):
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
    if _is_on(namespace, choice, stated) or (
        held and held.interface == "lo" and offer.library in ("nccl", "hccl")
    ):
        return ""
    return f"{takes}, where the cluster address is {stated}"


def _cause(offer: Offer) -> str:
    if offer.library == "gloo":
        return "gloo-no-interface" if offer.choice.variable else "hostname-loopback"
    if offer.library == "nccl":
        return "nccl-no-interface" if offer.choice.error else "nccl-wrong-interface"
    return "hccl-no-interface" if offer.library == "hccl" else "host-address"
