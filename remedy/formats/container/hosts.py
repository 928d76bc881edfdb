"""The lines that people have put in a container's /etc/hosts, which Docker writes anew at each start."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from msgspec import Struct

from remedy.formats.config.hosts_file import WantedNames, is_localhost, with_names
from remedy.formats.container.inspect import Container

_IPV6_NAMES = {"ip6-localnet", "ip6-mcastprefix", "ip6-allnodes", "ip6-allrouters"}


class HandMade(Struct, frozen=True):
    head: str = ""  # the lines that must come before Docker's own, to go on winning over them
    tail: str = ""

    @property
    def text(self) -> str:
        return self.head + self.tail


def without_names(text: str, names: Collection[str]) -> str:
    goal = WantedNames((), absent=(name for name in names if name.isascii()))
    return with_names(text.encode(errors="surrogateescape"), goal).decode(errors="surrogateescape")


def entries_of(text: str) -> set[tuple[str, str]]:
    """Each name, with an address that the text gives it."""
    rows = filter(None, (line.partition("#")[0].lower().split() for line in text.split("\n")))
    return {(name, address) for address, *names in rows for name in names}


def names_of(*texts: str) -> set[str]:
    return {name for text in texts for name, _ in entries_of(text)}


def hand_made(text: str, container: Container, of_node: str, others: Iterable[Container] = ()) -> HandMade:
    """`of_node` is the node's own file, where the container's began as a copy. `others` may be linked to."""
    linked = [
        each
        for each in others
        if any(each.is_called(link.partition(":")[0]) for link in container.listed("Links"))
    ]
    addresses = {
        network.get(key)
        for each in (container, *linked)
        for network in each.networks.values()
        for key in ("IPAddress", "GlobalIPv6Address")
    }
    own_names = {name.lower() for each in (container, *linked) for name in each.host_names}
    own_names |= {link.rpartition("/")[2].lower() for link in container.listed("Links")}
    extra = {host.name: address for host, address in container.settings.hosts.items()}
    lasting = {(host.name, address) for host, address in container.settings.hosts.items()}

    def is_dockers(name: str, address: str) -> bool:
        is_extra = (name, address) in lasting or extra.get(name) == "host-gateway"
        is_usual = is_localhost(name) or name in _IPV6_NAMES
        return is_usual or is_extra or (name in own_names and address in addresses)

    copied, head, tail = set(of_node.split("\n")), "", ""
    unplaced = own_names | extra.keys()  # the names that Docker's lines have not given so far
    for line in text.split("\n"):
        entries, names = entries_of(line), names_of(line)
        if not line.strip() or line in copied or (entries and all(is_dockers(*each) for each in entries)):
            unplaced -= names
        elif names & unplaced:
            head += f"{line}\n"
        else:
            tail += f"{line}\n"
    return HandMade(head, tail)
