"""The ports that stopped containers will publish. Until they start, NAT does not tell of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from remedy.facts.container_engines import Docker
from remedy.formats.container.inspect import Container
from remedy.formats.firewall.regions import Box, inside
from remedy.formats.firewall.rules import DOCKER_USER, Forward, Packet
from remedy.formats.firewall.spans import FAMILIES, Spans, addresses, ports
from remedy.node.view import View
from remedy.resources.fixes.firewall.survey import tables, ways


def foreseen(node: View, packet: Packet, boxes: Sequence[Box]) -> Iterator[tuple[Packet, Sequence[Box]]]:
    """What NAT will make of connections that now end at the node."""
    if packet.forward or packet.diverted or packet.interface == "lo" or not packet.local & FAMILIES[4]:
        return
    for container in node.derive("firewall stopped", lambda: _stopped(node)):
        for inner, bindings in (container.host_config.get("PortBindings") or {}).items():
            port, _, protocol = inner.partition("/")
            for binding in bindings or () if (protocol or "tcp") == packet.protocol else ():
                address, outer = binding.get("HostIp") or "0.0.0.0", binding.get("HostPort") or ""
                called = packet.local if address == "0.0.0.0" else packet.local & addresses([address])
                if (
                    called
                    and outer.isdecimal()
                    and int(outer)
                    and (hit := inside(boxes, None, ports([outer])))
                ):
                    bridge, network = _network(node, container)
                    forward = Forward(called, int(port), bridge, foreseen=True)
                    yield replace(packet, local=network, forward=forward), hit


def _stopped(node: View) -> list[Container]:
    """Docker is asked only where a rule of the owner's may block."""
    rules = (rule for table in tables(node).values() for rule in table.chains.get(DOCKER_USER, ()))
    docker = Docker()
    if not any(rule.action in ("drop", "jump", "goto") for rule in rules) or not docker.answers(
        node, docker.listing
    ):
        return []
    ids = [entry["Id"] for entry in docker.ask(node, docker.listing) or () if entry["State"] != "running"]
    node.load(map(docker.inspection, ids))
    found = filter(None, (docker.container(node, each) for each in ids))
    return [each for each in found if not each.leftover_role and "host" not in each.networks]


def _network(node: View, container: Container) -> tuple[str | None, Spans]:
    """Its bridge, and the addresses that it may get."""
    bridges = [
        "docker0" if name == "bridge" else f"br-{network.get('NetworkID', '')[:12]}"
        for name, network in container.networks.items()
    ]
    known = (way for way in ways(node) if [way.interface] == bridges and way.peers & FAMILIES[4])
    return next(((way.interface, way.peers) for way in known), (None, FAMILIES[4]))
