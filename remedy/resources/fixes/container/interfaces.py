"""Keeps eth0 and eth1 on their networks, since a job's variables name them.

At a start, Docker 28 hands out the names at random. Older ones go by the networks' names, the default
bridge's among them, whereas a network that was connected to a running container got the next free one.
"""

from __future__ import annotations

from remedy.facts.container_engines import Docker
from remedy.facts.parts import get_or
from remedy.formats.container.inspect import Container
from remedy.formats.hardware.netlink import parse_addresses
from remedy.node.view import View
from remedy.resources.fixes.container import blueprint, namespaces

NAME_OPTION = "com.docker.network.endpoint.ifname"
_NAMES_API = (1, 48)


class Attachments:
    """How the new container gets each of the old one's networks."""

    def __init__(self, node: View, docker: Docker, old: Container, stored: blueprint.Json | None) -> None:
        self.endpoints = {network: blueprint.endpoint(old, network, stored) for network in old.networks}
        self.after_start: list[str] = []
        names = _interfaces(node, old)
        order = sorted(names, key=lambda network: (len(names[network]), names[network]))
        if docker.speaks(node, _NAMES_API):
            for network, name in names.items():
                chosen = self.endpoints[network]
                chosen["DriverOpts"] = chosen.get("DriverOpts", {}) | {NAME_OPTION: name}
        elif order != sorted(order) and order[0] == blueprint.first_network(old):
            self.after_start = order[1:]
        self.by_create = [each for each in blueprint.attached_by_create(old) if each not in self.after_start]
        self.before_start = [each for each in old.networks if each not in self.by_create + self.after_start]


def _interfaces(node: View, container: Container) -> dict[str, str]:
    """By network. None where there is nothing to mix up, or it cannot be seen."""
    if len(container.networks) < 2 or not container.has_processes:
        return {}
    dump = get_or(node, namespaces.addresses(container), b"")
    by_address = {each.address: each.interface for each in parse_addresses(dump)}
    found = {
        network: by_address.get(each.get("IPAddress"), "") for network, each in container.networks.items()
    }
    return found if all(found.values()) else {}
