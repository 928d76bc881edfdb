"""Whether NCCL or HCCL would start: their documented choice of interface, tried with real connections."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.clusters.places import Place, Process
from lab.clusters.plan import HCCL, NCCL, NVIDIA, Hardware
from lab.clusters.sockets import reaches
from lab.node import LabNode


def failure(place: Place, hardware: Hardware) -> str | None:
    library = hardware.variable[:4]
    for node, process in place.processes.items():
        addresses, port = (_nccl if hardware == NVIDIA else _hccl)(process, _first_addresses(node))
        if not addresses:
            return f"{library} finds no interface in {place.name} on {node.name}"
        for address in addresses:
            for peer in place.processes:
                if peer is not node and not reaches(peer, node, address, port):
                    return f"{library} on {node.name} offers {address} in {place.name}, in vain"
    return None


def matching(names: Sequence[str], value: str) -> list[str]:
    """A list of prefixes. A leading ^ negates it, and a = then makes the names exact."""
    negated, value = value.startswith("^"), value.removeprefix("^")
    exact, words = value.startswith("="), tuple(filter(None, value.removeprefix("=").split(",")))
    return [name for name in names if (name in words if exact else name.startswith(words)) != negated]


def nccl_picks(names: Sequence[str], value: str | None) -> list[str]:
    """Without RDMA, its data travels on every one of these."""
    tries = [value] if value else ["ib", "^docker,lo,virbr", "docker", "lo", "virbr"]
    return next(filter(None, (matching(names, each) for each in tries)), [])


def hccl_picks(names: Sequence[str], value: str | None) -> list[str]:
    """It takes one: the first in the order of the alphabet."""
    tries = [value] if value else ["^docker,lo", "docker", "lo"]
    return next(filter(None, (matching(sorted(names), each) for each in tries)), [])[:1]


def _nccl(process: Process, addresses: Mapping[str, str]) -> tuple[list[str], int]:
    value = process.environment.get(NCCL)
    for path in (f"{process.environment.get('HOME')}/.nccl.conf", "/etc/nccl.conf"):
        file = Path(f"{process.proc}/root{path}")
        for line in file.read_text().split("\n") if file.exists() else []:
            if value is None and line.startswith(f"{NCCL}="):
                value = line.partition("=")[2]
    return [addresses[name] for name in nccl_picks(list(addresses), value)], 0


def _hccl(process: Process, addresses: Mapping[str, str]) -> tuple[list[str], int]:
    port = int(process.environment.get("HCCL_IF_BASE_PORT", 60000))
    if stated := process.environment.get("HCCL_IF_IP"):
        return [stated], port
    names = [name for name, address in addresses.items() if ":" not in address]
    return [addresses[name] for name in hccl_picks(names, process.environment.get(HCCL))], port


def _first_addresses(node: LabNode) -> dict[str, str]:
    """Of each running interface that has one."""
    links = json.loads(node.sh(["ip", "-json", "address"]))
    running = (link for link in links if "LOWER_UP" in link["flags"] and link["addr_info"])
    return {link["ifname"]: link["addr_info"][0]["local"] for link in running}
