"""Finds, for each offer that will not do, the least change that puts it on a network which peers reach."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from remedy.common.hostlist import fold
from remedy.formats.config.hosts_file import is_own_name
from remedy.job.containers import NOT_NAMED
from remedy.job.flaws import Flaw, Mend
from remedy.job.libraries import TITLES, Surroundings, choose
from remedy.job.mends import IFNAME, mended, mends, names_on, spelling
from remedy.job.namespace import Namespace, family
from remedy.job.networks import Network, Vote, ranked
from remedy.job.offers import Judge, Offer, is_on, unmet_wish, wished_mend
from remedy.job.places import where
from remedy.job.settings import Library


class Cures:
    def __init__(self, judge: Judge, networks: Sequence[Network], votes: Sequence[Vote]) -> None:
        self._judge = judge
        self._namespaces = judge.paths.namespaces
        self._values: dict[tuple[Library, Network], list[str]] = {}
        self._staying = {offer.team for offer in judge.offers if offer.across and judge.is_sound(offer)}
        # By library, and then by account or container: the places of one owner share their settings.
        owners: dict[Library, dict[object, list[Offer]]] = {}
        for offer in judge.offers:
            key = offer.site.name, offer.place.team[:2]
            owners.setdefault(offer.library, {}).setdefault(key, []).append(offer)
        # What each offer will be once the cures are made.
        self.outcomes = {offer: offer.choice for offer in judge.offers if offer not in judge.faults}
        self.flaws: list[Flaw] = []
        for library, groups in owners.items():
            if wrong := [offers for offers in groups.values() if not all(map(judge.is_sound, offers))]:
                order, remark = ranked(networks, library, votes)
                self.flaws += (flaw for offers in wrong for flaw in self._flaws(offers, order, remark))
            elif library in IFNAME:
                self.flaws += self._unpinned(library, [each for each in groups.values() if each[0].across])

    def _flaws(self, offers: Sequence[Offer], networks: Sequence[Network], remark: str) -> Iterator[Flaw]:
        """One for each thing that is wrong in an owner's places. They share the cure."""
        faults, wishes = self._judge.faults, self._judge.wishes
        wrong = [offer for offer in offers if not self._judge.is_sound(offer)]
        library, trainer = wrong[0].library, wrong[0].place.container
        if library == "ray":
            cure, remark = None, "start it with --node-ip-address"
        elif trainer and not trainer.named and not any(offer.choice.error for offer in wrong):
            cure, remark = None, NOT_NAMED
        else:
            cure, remark = self._cure(offers, wrong, networks, remark)
        if cure:
            self.outcomes |= {offer: choose(library, mended(offer.around, cure)) for offer in offers}
        by_reason: dict[str, list[Offer]] = {}
        for offer in wrong:
            by_reason.setdefault(faults.get(offer) or wishes[offer], []).append(offer)
        for reason, alike in by_reason.items():
            first = alike[0]
            is_fault = first in faults and self._judge.grade(first) == "fault"
            yield Flaw(
                subject=library,
                cause=_cause(first),
                grade="fault" if is_fault else "wish" if first in wishes else "advice",
                node=first.site.name,
                message=f"{where([offer.place for offer in alike])}, {reason}",
                places=list(dict.fromkeys(offer.place for offer in (first, *wrong))),
                variable="" if first.choice.file else first.choice.variable,
                cure=cure,
                remark=remark,
            )

    def _cure(
        self, offers: Sequence[Offer], wrong: Sequence[Offer], networks: Sequence[Network], remark: str
    ) -> tuple[Mend | None, str]:
        first = wrong[0]
        node, namespace, namespaces = first.site.name, first.place.namespace, self._namespaces
        if wished := wished_mend(first):
            choices = {offer: choose(offer.library, mended(offer.around, wished)) for offer in offers}
            fault = next(filter(None, map(self._judge.fault_of, choices, choices.values())), "")
            return (None, f"the stated value is not set, because with it {fault}") if fault else (wished, "")

        def serves(mend: Mend, address: str) -> bool:
            return all(self._serves(offer, mend, address if offer in wrong else None) for offer in offers)

        # A value that works in the owner's other place stays, and this one gets it too.
        for other in offers:
            name = other.choice.variable
            kept = Mend({name: other.around.variables.get(name)})
            if other not in wrong and kept.variables[name] and serves(kept, other.choice.addresses[0]):
                return kept, ""
        if namespace.pid:
            networks, namespaces = [_alone(node, namespace.default_address)], {node: namespace}
        elif not first.across:
            networks = [*networks, _alone(node, first.site.login_address)]
        for network in networks:
            address = network.addresses[node]
            shared = self._shared_values(first.library, network, namespaces)
            own = spelling(first.library, names_on({node: address}, namespaces), namespaces)
            places, in_container = [offer.around for offer in wrong], bool(first.place.container)
            for mend in mends(first.library, places, address, shared, own, in_container=in_container):
                if serves(mend, address):
                    return mend, remark * (network is networks[0])
        if (stated := first.site.stated_address) and (peers := self._judge.cut_off(node, stated)):
            return None, f"{fold(peers)} cannot reach its cluster address {stated}"
        if first.library == "gloo" and not is_own_name(first.place.hostname):
            return None, "give it a host name of its own (hostnamectl set-hostname), and apply again"
        return None, "no setting would give it an address that all its peers reach"

    def _shared_values(
        self, library: Library, network: Network, namespaces: Mapping[str, Namespace]
    ) -> list[str]:
        """Those that suit every node: what the sound places have set, and then remedy's own spelling."""
        if (library, network) not in self._values and (name := IFNAME.get(library)):
            in_use = Counter(
                offer.around.variables.get(name, "")
                for offer in self._judge.offers
                if offer.library == library and self._judge.is_sound(offer)
            )

            def suits(value: str) -> bool:
                return all(
                    is_on(
                        namespaces[node], choose(library, Surroundings(namespaces[node], {name: value})), at
                    )
                    for node, at in network.addresses.items()
                )

            own = spelling(library, names_on(network.addresses, namespaces), namespaces)
            values = [value for value, _ in in_use.most_common(4) if value and suits(value)]
            self._values[library, network] = [*values, *filter(None, [own])]
        return self._values.get((library, network), [])

    def _serves(self, offer: Offer, mend: Mend, address: str | None) -> bool:
        """Whether the place works with the change, on the link of `address`; with none, as it did."""
        choice = choose(offer.library, mended(offer.around, mend))
        if self._judge.fault_of(offer, choice) or unmet_wish(offer, choice):
            return False
        if not offer.across:
            return True
        if address is None:
            return offer.shape(choice) == offer.shape(offer.choice)
        # Where its whole team is to move, all take the network's kind of address.
        shape = self._judge.shapes[offer.team] if offer.team in self._staying else (family(address),)
        is_free = offer.team not in self._staying and offer.library != "gloo"
        return is_on(offer.place.namespace, choice, address) and (is_free or offer.shape(choice) == shape)

    def _unpinned(self, library: Library, groups: Sequence[Sequence[Offer]]) -> Iterator[Flaw]:
        """A library that goes by a default takes another interface when a bridge or a tunnel comes up."""
        taken = {
            (offer.site.name, each)
            for offers in groups
            for offer in offers
            for each in offer.choice.addresses
        }
        if len(taken) != len(addresses := dict(sorted(taken))):
            return
        if not (value := spelling(library, names_on(addresses, self._namespaces), self._namespaces)):
            return
        mend = Mend({IFNAME[library]: value})
        for offers in groups:
            loose = [
                offer.place for offer in offers if not offer.choice.variable and not offer.place.container
            ]
            if loose and all(_keeps(offer, mend) for offer in offers):
                message = f"set {IFNAME[library]}={value}, so that nothing new can move {TITLES[library]}"
                yield Flaw(
                    subject=library,
                    cause="",
                    grade="advice",
                    node=loose[0].node,
                    message=message,
                    places=loose,
                    cure=mend,
                )


def _keeps(offer: Offer, mend: Mend) -> bool:
    return choose(offer.library, mended(offer.around, mend)).addresses == offer.choice.addresses


def _alone(node: str, address: str | None) -> Network:
    return Network({node: address or "127.0.0.1"}, (), "")


def _cause(offer: Offer) -> str:
    if offer.library == "gloo":
        return "gloo-no-interface" if offer.choice.variable else "hostname-loopback"
    if offer.library == "nccl":
        return "nccl-no-interface" if offer.choice.error else "nccl-wrong-interface"
    return "hccl-no-interface" if offer.library == "hccl" else "host-address"
