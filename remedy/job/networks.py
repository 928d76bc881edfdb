"""The networks on which all the nodes could meet, and which of them a cure should take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from remedy.job.namespace import family
from remedy.job.paths import Paths
from remedy.job.site import Site

NAMED_AT_MOST = 4


class Network(Struct, frozen=True, eq=False):
    addresses: Mapping[str, str]  # by node
    interfaces: tuple[str, ...]  # in the same order
    title: str
    merit: tuple[object, ...] = ()  # where nothing in use speaks for any
    is_stated: bool = False


class Vote(Struct, frozen=True):
    """An address that is in use and works."""

    subject: str
    node: str
    address: str
    is_explicit: bool


def networks_of(sites: Sequence[Site], paths: Paths) -> list[Network]:
    """The one that the user stated comes first, whether it was seen to work or not."""
    stated = [site.stated_address for site in sites]
    found = [_network(sites, stated, paths, is_stated=True)] if all(stated) else []
    if len(sites) == 1:
        return [*found, _network(sites, [sites[0].login_address or "127.0.0.1"], paths)]
    for addresses in dict.fromkeys(_candidates(sites)):
        if all(
            each and not paths.cut_off(site.name, each) for site, each in zip(sites, addresses, strict=True)
        ):
            found.append(_network(sites, addresses, paths))
    return found


def _candidates(sites: Sequence[Site]) -> Iterator[tuple[str | None, ...]]:
    """By subnet; and for racks that are routed, by the login and by the interface's name."""
    usable = [[held for held in site.namespace.held if held.is_routable and held.running] for site in sites]
    for first in usable[0]:
        yield tuple(
            next((each.address for each in own if each.subnet == first.subnet), None) for own in usable
        )
    yield tuple(site.login_address for site in sites)
    for first in usable[0]:
        key = first.name, family(first.address)
        yield tuple(
            next((e.address for e in own if (e.name, family(e.address)) == key), None) for own in usable
        )


def _network(
    sites: Sequence[Site], addresses: Iterable[str | None], paths: Paths, is_stated: bool = False
) -> Network:
    by_node = {site.name: address or "" for site, address in zip(sites, addresses, strict=True)}
    held = [each for site in sites if (each := site.namespace.entry(by_node[site.name]))]
    names = "/".join(list(dict.fromkeys(each.name for each in held))[:NAMED_AT_MOST])
    merit = (
        all(family(address) == 4 for address in by_node.values()),
        not any(
            paths.shut_out(name, address, paths.ports[name].ephemeral)
            for name, address in by_node.items()
            if name in paths.ports
        ),
        min((each.speed for each in held), default=0),
        all(site.login_address == by_node[site.name] for site in sites),
    )
    title = f"{held[0].subnet} ({names})" if held else "loopback"
    return Network(by_node, tuple(each.interface for each in held), title, merit, is_stated)


def ranked(networks: Sequence[Network], subject: str, votes: Iterable[Vote]) -> tuple[list[Network], str]:
    """The best first: the one that `subject` uses on other nodes, or that somebody chose for another library.

    Where the choice is remedy's own, a remark names the others.
    """
    if networks and networks[0].is_stated:
        # No library takes an address of `lo` by the interface's name, so there the others stand by.
        return list(networks if "lo" in networks[0].interfaces else networks[:1]), ""
    ballots = set(votes)

    def support(network: Network) -> tuple[int, int, int]:
        own = [vote for vote in ballots if network.addresses.get(vote.node) == vote.address]
        same = [vote for vote in own if vote.subject == subject]
        return (
            len(same) + sum(vote.is_explicit for vote in same),
            sum(vote.is_explicit for vote in own),
            len(own),
        )

    supports = {network: support(network) for network in networks}
    order = sorted(
        networks,
        key=lambda each: (supports[each][:2], each.merit[:3], supports[each], each.merit),
        reverse=True,
    )
    rivals = {each.interfaces: each for each in reversed(order) if supports[each][0] == supports[order[0]][0]}
    if len(rivals) < 2:
        return order, ""
    others = [each.title for each in order[1:] if each in rivals.values()][:NAMED_AT_MOST]
    return (
        order,
        f"remedy takes {order[0].title}; {' or '.join(others)} would do too, and cluster_subnet chooses",
    )
