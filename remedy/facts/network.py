"""Interfaces, the node's own name, and the interfaces that NCCL would use."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from remedy.common.errors import TaskError
from remedy.facts.address import (
    RESOLVER_SECONDS,
    ROUTES,
    Addresses,
    Resolution,
    cluster_address,
    group_addresses,
)
from remedy.facts.devices import training_user
from remedy.facts.parts import Facts, IndexedFact, Section, get_or
from remedy.formats.config.nccl import picked_interfaces, setting
from remedy.formats.hardware.links import LINK_DUMP, Link, parse_links
from remedy.formats.hardware.netlink import default_route
from remedy.node.files import FileRead
from remedy.node.paths import account_of
from remedy.node.reads import Identity, Read, text_of
from remedy.node.view import View

_IFNAME = "NCCL_SOCKET_IFNAME"


class Links(Read[dict[str, Link]], frozen=True):
    op = "netlink"
    request: bytes = LINK_DUMP

    def parse(self, answer: Any) -> dict[str, Link]:
        return {link.name: link for link in sorted(parse_links(answer), key=lambda link: link.number)}


class Drivers(Read[dict[str, tuple[str, str]]], frozen=True):
    """Each interface's driver and firmware."""

    op = "drivers"

    def parse(self, answer: Any) -> dict[str, tuple[str, str]]:
        return {name: (str(driver), str(firmware)) for name, (driver, firmware) in answer.items()}


_INTERFACE_READS = (Links(), Addresses(), Drivers(), ROUTES)

network = Section()


def _firmware(
    link: Link, below: Mapping[int, list[Link]], drivers: Mapping[str, tuple[str, str]]
) -> set[str]:
    """A bond's own "firmware" is the version of its driver, so a virtual interface has its hardware's."""
    found, waiting, seen = set(), [link], {link.number}
    while waiting:
        each = waiting.pop()
        if each.kind in (None, "ipoib"):
            found.add(drivers.get(each.name, ("", ""))[1])
        waiting += [lower for lower in below[each.number] if lower.number not in seen]
        seen.update(lower.number for lower in below[each.number])
    return found - {"", "N/A"}


@network.part("interfaces default_interface")
def interfaces(node: View) -> Facts:
    node.load(_INTERFACE_READS)
    links = {link.number: link for link in node.get(Links()).values()}
    drivers = node.get(Drivers())
    below = {number: [links[link.parent]] if link.parent in links else [] for number, link in links.items()}
    for link in links.values():
        below.get(link.master or 0, []).append(link)
    described: dict[int, Facts] = {
        number: {
            **{
                name: getattr(link, name) for name in ("name", "state", "up", "running", "mtu", "mac", "kind")
            },
            "master": links[link.master].name if link.master in links else None,
            "ipv4": [],
            "ipv6": [],
            "driver": drivers.get(link.name, ("", ""))[0] or None,
            "firmware": ", ".join(sorted(_firmware(link, below, drivers))) or None,
        }
        for number, link in links.items()
    }
    for held in node.get(Addresses()):
        if held.interface_index in described:
            described[held.interface_index]["ipv6" if ":" in held.address else "ipv4"].append(held.address)
    route = default_route(node.get(ROUTES) or "")
    return {
        "interfaces": {each["name"]: each for each in described.values()},
        "default_interface": route and route[0],
    }


def cluster_interface(node: View) -> Facts:
    node.load(_INTERFACE_READS)
    address = cluster_address(node)
    held = next(each for each in node.get(Addresses()) if each.address == address)
    for link in node.get(Links()).values():
        if link.number == held.interface_index:
            return {**interfaces(node)["interfaces"][link.name], "address": address, "prefix": held.prefix}
    raise TaskError(f"the interface with {address} went away while it was being read; run again")


def _cluster(node: View) -> Facts:
    return {"cluster": cluster_interface(node)}


network.part("cluster", unknown="cluster_unknown")(_cluster)
network.in_playbooks["cluster"] = _cluster  # nothing may be written from an address that is not known
network.in_playbooks["peers"] = lambda node: {
    "peers": IndexedFact(lambda group: group_addresses(node, group))
}


@network.part("hostname_addresses hostname_on_loopback", unknown="hostname_unknown")
def _own_name(node: View) -> Facts:
    name = node.get(Identity()).hostname
    addresses = node.get(Resolution((name,)))[name]
    if addresses is None:
        raise TaskError(f"the resolver said nothing of {name} within {RESOLVER_SECONDS} s")
    on_loopback = bool(addresses) and ip_address(addresses[0]).is_loopback
    return {"hostname_addresses": addresses, "hostname_on_loopback": on_loopback}


network.in_playbooks["resolved"] = lambda node: {
    "resolved": IndexedFact(lambda names: node.get(Resolution(tuple(filter(None, names.split(","))))))
}


def _nccl_picks(node: View) -> IndexedFact:
    node.load([Links(), Addresses()])
    running = {link.number: link.name for link in node.get(Links()).values() if link.running}
    candidates = [
        running[held.interface_index]
        for held in node.get(Addresses())
        if held.interface_index in running and held.address != "::1"
    ]
    return IndexedFact(lambda ifname: picked_interfaces(list(dict.fromkeys(candidates)), ifname))


network.part("nccl_default")(lambda node: {"nccl_default": _nccl_picks(node)[""]})
network.in_playbooks["nccl_picks"] = lambda node: {"nccl_picks": _nccl_picks(node)}


@network.part("nccl", unknown="nccl_unknown")
def _nccl(node: View) -> Facts:
    from remedy.facts.shell import environment_command, shell_reads, ssh_environment

    user = training_user(node)
    node.load([Links(), Addresses(), *shell_reads(user)])
    account = account_of(node, user)
    own, shared = (
        FileRead(path, user=account.name) for path in (f"{account.home}/.nccl.conf", "/etc/nccl.conf")
    )
    node.load([environment_command(node, user), own, shared])
    variables = ssh_environment(node, user)
    if path := variables.get("NCCL_CONF_FILE"):
        own = FileRead(path, user=account.name)
    settings = {"environment": variables.get(_IFNAME)}
    for read in (own, shared):
        # What the user cannot read, NCCL does not see.
        found = get_or(node, read, None)
        settings[read.path] = setting(text_of((found and found.state.content) or b""), _IFNAME)
    source, ifname = next((pair for pair in settings.items() if pair[1] is not None), (None, None))
    crlf = [path for path in (own.path, shared.path) if (settings[path] or "").endswith("\r")]
    return {"nccl": {"ifname": ifname, "source": source, "picks": _nccl_picks(node)[ifname], "crlf": crlf}}
