"""A cluster as data: what `parts` and `faults` draw, and `build` makes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lab.clusters.firewalls import Firewall
from lab.clusters.startup import StartupFile

GLOO, NCCL, HCCL = "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "HCCL_SOCKET_IFNAME"
CONTAINER = "train"
RENDEZVOUS_PORT = 29500


class Network(NamedTuple):
    name: str
    stem: str
    length: int

    @property
    def subnet(self) -> str:
        return f"{self.stem}{'' if ':' in self.stem else 0}/{self.length}"


LOGIN = Network("login", "10.77.0.", 16)
LOGIN6 = Network("ipv6", "fd77::", 64)
FAST = Network("fast", "10.88.0.", 24)
STORAGE = Network("storage", "10.99.0.", 24)
ROUTED = Network("lo32", "10.66.0.", 24)  # a /32 on each node's lo


class Hardware(NamedTuple):
    name: str
    playbooks: tuple[str, ...]
    variable: str = ""  # that chooses its library's interface


CPU = Hardware("cpu", ("network",))
NVIDIA = Hardware("nvidia", ("nccl",), NCCL)
ASCEND = Hardware("ascend", ("ascend", "hccl"), HCCL)


class LocalInterface(NamedTuple):
    """A NIC or a bridge that leads to no peer."""

    name: str
    address: str = ""
    running: bool = True
    bridge: bool = False


@dataclass
class Hosts:
    """What /etc/hosts says."""

    addresses: dict[str, list[str]] = field(default_factory=dict)  # by inventory name
    hostname_at: str = ""  # an address that a line ahead of those gives to the node's host name


@dataclass
class Container:
    variables: dict[str, str] = field(default_factory=dict)
    old_hosts: Hosts | None = None  # as the node's file was when the container started


@dataclass
class Node:
    number: int
    hostname: str = ""
    nics: dict[Network, str] = field(default_factory=dict)
    addresses_before: list[str] = field(default_factory=list)  # on the login NIC, around its own
    addresses_after: list[str] = field(default_factory=list)
    local: list[LocalInterface] = field(default_factory=list)
    hosts: Hosts = field(default_factory=Hosts)
    exports: dict[StartupFile, dict[str, str]] = field(default_factory=dict)
    firewall: Firewall | None = None
    container: Container | None = None
    drops_outgoing: bool = False

    @property
    def name(self) -> str:
        return f"node{self.number}"

    def address(self, network: Network) -> str:
        return f"{network.stem}{self.number + 10}"

    def export(self, file: StartupFile, variable: str, value: str) -> None:
        self.exports.setdefault(file, {})[variable] = value

    def unexport(self, variable: str) -> None:
        for variables in self.exports.values():
            variables.pop(variable, None)

    def files_with(self, variable: str) -> list[StartupFile]:
        return [file for file, variables in self.exports.items() if variable in variables]


class Planted(NamedTuple):
    """Where a fault is, and the ids under which docs/diagnose.md describes it."""

    causes: tuple[str, ...]
    nodes: frozenset[str]


@dataclass
class Cluster:
    seed: int
    nodes: list[Node]
    hardware: Hardware = CPU
    accounts: dict[str, str] = field(default_factory=lambda: {"ops": "bash"})  # that train, and their shells
    networks: list[Network] = field(default_factory=lambda: [LOGIN])  # that join all nodes
    names_on: Network = LOGIN
    gloo_on: Network | None = None  # None where Gloo goes by the host name
    subnet: Network | None = None  # the inventory's cluster_subnet
    parts: list[str] = field(default_factory=list)  # the harmless ones; `build` looks for some by name
    gloo_faults: list[str] = field(default_factory=list)
    collective_faults: list[str] = field(default_factory=list)  # NCCL's or HCCL's
    planted: list[Planted] = field(default_factory=list)
    incurable: bool = False

    def __str__(self) -> str:
        faults = (f"!{fault}" for fault in (*self.gloo_faults, *self.collective_faults))
        return " ".join([f"{len(self.nodes)}x{self.hardware.name}", *self.parts, *faults])

    @property
    def is_broken(self) -> bool:
        return bool(self.gloo_faults or self.collective_faults)

    @property
    def has_containers(self) -> bool:
        return self.nodes[0].container is not None

    def peers(self, node: Node) -> list[Node]:
        return [peer for peer in self.nodes if peer is not node]
