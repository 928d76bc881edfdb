"""Draws a cluster that works, from the parts that real ones have."""

from random import Random
from typing import TypeVar

from lab.clusters.firewalls import Firewall
from lab.clusters.plan import (
    ASCEND,
    CPU,
    FAST,
    GLOO,
    HCCL,
    LOGIN,
    LOGIN6,
    NCCL,
    NVIDIA,
    RENDEZVOUS_PORT,
    ROUTED,
    STORAGE,
    Cluster,
    Container,
    LocalInterface,
    Network,
    Node,
)
from lab.clusters.startup import ENVIRONMENT, StartupFile, nccl_files, startup_files

T = TypeVar("T")
NIC_NAMES = {
    LOGIN: ("eth0", "eno1", "enp4s0", "ens3"),
    FAST: ("eth1", "enp6s0", "ens5f0", "enp94s0f0np0"),
    STORAGE: ("eth10", "enp175s0", "ens7"),
}
ABSENT_NIC = "ens99"
COMPOSE_BRIDGE = "br-3f9a1c07d2e4"
EPHEMERAL_PORTS = "32768-60999"


class Dice(Random):
    def chance(self, share: float) -> bool:
        return self.random() < share

    def weighted(self, weights: dict[T, int]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, nodes: list[Node], least: int = 1) -> list[Node]:
        """All of the nodes, or the least number."""
        return nodes if self.chance(0.5) else self.sample(nodes, least)

    def backend(self) -> str:
        return self.weighted({"iptables": 3, "legacy": 2, "nftables": 3, "ufw": 2, "firewalld": 2})


def working_cluster(seed: int, dice: Dice) -> Cluster:
    cluster = Cluster(seed, [Node(number + 1) for number in range(dice.weighted({2: 2, 3: 1}))])
    cluster.hardware = dice.weighted({CPU: 3, NVIDIA: 1, ASCEND: 1})
    for draw in (_networks, _local_interfaces, _places, _names, _gloo, _collectives, _leftovers, _firewalls):
        draw(cluster, dice)
    return cluster


def _has(cluster: Cluster, dice: Dice, part: str, share: float) -> bool:
    if drawn := dice.chance(share):
        cluster.parts.append(part)
    return drawn


def _networks(cluster: Cluster, dice: Dice) -> None:
    if _has(cluster, dice, "fast-network", 0.5):
        cluster.networks += [FAST] + [STORAGE] * _has(cluster, dice, "storage-network", 0.25)
    differ = _has(cluster, dice, "nic-names-differ", 0.3)
    for network in cluster.networks:
        names = dice.sample(NIC_NAMES[network], 3)
        if network == FAST and dice.chance(0.2):
            names = ["ib0"] * 3
        for index, node in enumerate(cluster.nodes):
            node.nics[network] = names[index * differ]
    if _has(cluster, dice, "lo32", 0.12):
        cluster.networks.append(ROUTED)
    if not _has(cluster, dice, "no-ipv6", 0.2):
        cluster.networks.append(LOGIN6)
    if _has(cluster, dice, "second-address", 0.25):
        for node in dice.some(cluster.nodes):
            stem = dice.choice(("10.77.5.{}/16", "192.168.50.{}/24", "10.200.0.{}/32"))
            node.addresses_after.append(stem.format(node.number))


def _local_interfaces(cluster: Cluster, dice: Dice) -> None:
    for part, share, interface in (
        ("bmc-nic", 0.15, LocalInterface("enx0a94ef", "169.254.95.120/24")),
        ("island-nic", 0.15, LocalInterface("eno2", "192.168.{}.1/24")),
        ("unplugged-nic", 0.15, LocalInterface("eno3", running=False)),
        ("virbr0", 0.15, LocalInterface("virbr0", "192.168.122.1/24", running=False, bridge=True)),
        ("compose-bridge", 0.2, LocalInterface(COMPOSE_BRIDGE, "172.18.0.1/16", bridge=True)),
        ("docker0", 0.25, LocalInterface("docker0", "172.17.0.1/16", running=False, bridge=True)),
    ):
        if _has(cluster, dice, part, share):
            for node in dice.some(cluster.nodes):
                node.local.append(interface._replace(address=interface.address.format(node.number)))


def _places(cluster: Cluster, dice: Dice) -> None:
    if _has(cluster, dice, "bob", 0.25):
        # CANN's scripts need bash.
        zsh = cluster.hardware != ASCEND and _has(cluster, dice, "zsh", 0.4)
        cluster.accounts["bob"] = "zsh" if zsh else "bash"
    if _has(cluster, dice, "container", 0.22):
        _has(cluster, dice, "variables-in-image", 0.5)
        _has(cluster, dice, "python-in-image", 0.2)
        _has(cluster, dice, "ipc-host", 0.3)
        for node in cluster.nodes:
            node.container = Container()


def _names(cluster: Cluster, dice: Dice) -> None:
    weights = {LOGIN: 6, FAST: 6, ROUTED: 12, LOGIN6: 1, STORAGE: 0}
    cluster.names_on = dice.weighted({network: weights[network] for network in cluster.networks})
    cluster.parts.append(f"names-on-{cluster.names_on.name}")
    listed = [cluster.names_on]
    if cluster.names_on == LOGIN and LOGIN6 in cluster.networks and _has(cluster, dice, "dual-stack", 0.15):
        listed.append(LOGIN6)
    hostname = "node{}"
    if _has(cluster, dice, "fqdn-hostnames", 0.15):
        hostname = "node{}.cluster.example"
    elif _has(cluster, dice, "other-hostnames", 0.2):
        hostname = "gpu-a0{}"
    _has(cluster, dice, "hosts-fqdn", 0.25)
    _has(cluster, dice, "hosts-crlf", 0.1)
    for node in cluster.nodes:
        node.hostname = hostname.format(node.number)
        node.hosts.addresses = {peer.name: [*map(peer.address, listed)] for peer in cluster.nodes}


def _gloo(cluster: Cluster, dice: Dice) -> None:
    if dice.chance(0.4):
        cluster.gloo_on = _a_wired_network(cluster, dice)
        values = [node.nics[cluster.gloo_on] for node in cluster.nodes]
        _export_everywhere(cluster, dice, GLOO, values, cluster.gloo_on)
        # With the export, the host name no longer matters.
        if _has(cluster, dice, "127.0.1.1", 0.5):
            for node in cluster.nodes:
                node.hosts.hostname_at = "127.0.1.1"
        elif _has(cluster, dice, "localhost.localdomain", 0.3):
            for node in cluster.nodes:
                node.hostname = "localhost.localdomain"
    one_network = cluster.gloo_on in (None, cluster.names_on) and "dual-stack" not in cluster.parts
    usable = (LOGIN, FAST, ROUTED) if cluster.hardware == CPU else (LOGIN, FAST)
    if one_network and cluster.names_on in usable and dice.chance(0.25):
        cluster.subnet = cluster.names_on


def _collectives(cluster: Cluster, dice: Dice) -> None:
    if not (variable := cluster.hardware.variable):
        return
    # Left to themselves, both libraries pass over these two.
    local = {interface.name for node in cluster.nodes for interface in node.local} - {"docker0", "virbr0"}
    if local or cluster.subnet or dice.chance(0.5):
        network = cluster.subnet or _a_wired_network(cluster, dice)
        names = [node.nics[network] for node in cluster.nodes]
        if dice.chance(0.3):
            names = [",".join(sorted(set(names)))] * len(names)
        # As a prefix, eth1 would take eth10 too.
        exact = dice.chance(0.3) or STORAGE in cluster.networks
        _export_everywhere(cluster, dice, variable, ["=" * exact + name for name in names], network)


def _a_wired_network(cluster: Cluster, dice: Dice) -> Network:
    return FAST if FAST in cluster.networks and dice.chance(0.75) else LOGIN


def files_for(cluster: Cluster, account: str, variable: str) -> list[StartupFile]:
    own = nccl_files(account) if variable == NCCL else []
    return [*own, *startup_files(account, cluster.accounts[account])]


def _export_everywhere(cluster: Cluster, dice: Dice, variable: str, values: list[str], on: Network) -> None:
    """Gives each node its value in every place."""
    files = [
        dice.choice([file for file in files_for(cluster, account, variable) if not file.prompt_only])
        for account in cluster.accounts
    ]
    cluster.parts.append(f"{variable[:4].lower()}-on-{on.name}({','.join(map(str, files))})")
    overridden = min(files).order > ENVIRONMENT.order and _has(cluster, dice, "overridden-export", 0.2)
    for node, value in zip(cluster.nodes, values, strict=True):
        for file in files:
            node.export(file, variable, value)
        if overridden:
            node.export(ENVIRONMENT, variable, ABSENT_NIC)
        if node.container:
            node.container.variables[variable] = value


def _leftovers(cluster: Cluster, dice: Dice) -> None:
    """Settings that look wrong, and that no job of this cluster reads."""
    files = startup_files("ops", "bash")
    if _has(cluster, dice, "proxy", 0.25):
        file, proxy = dice.choice(files), "http://10.77.0.1:3128"
        variables = {"http_proxy": proxy, "https_proxy": proxy}
        if dice.chance(0.5):
            variables["no_proxy"] = "localhost,127.0.0.1"
        for node in cluster.nodes:
            node.exports.setdefault(file, {}).update(variables)
            if node.container:
                node.container.variables.update(variables)
    if _has(cluster, dice, "other-vendors-export", 0.1):
        file = dice.choice(files)
        variable = dice.choice([name for name in (NCCL, HCCL) if name != cluster.hardware.variable])
        for node in dice.some(cluster.nodes):
            node.export(file, variable, ABSENT_NIC)
    _has(cluster, dice, "commented-export", 0.15)
    _has(cluster, dice, "bystanders-export", 0.1)


def _firewalls(cluster: Cluster, dice: Dice) -> None:
    _has(cluster, dice, "marks", 0.1)
    if not dice.chance(0.4):
        return
    backend, rejects, ban = dice.backend(), dice.chance(0.4), _has(cluster, dice, "port-ban", 0.4)
    opening = dice.weighted({"peers": 3, "subnets": 3, "high-ports": 1, "job-ports": 1, "all": 2})
    cluster.parts.append(f"{backend}-open-to-{opening}")
    networks = cluster.networks
    if cluster.hardware == CPU and cluster.names_on in (LOGIN, FAST) and "dual-stack" not in cluster.parts:
        networks = [network for network in networks if network in (cluster.names_on, cluster.gloo_on)]
    for node in dice.some(cluster.nodes):
        node.firewall = firewall = Firewall(backend, closed=opening != "all", rejects=rejects, ban=ban)
        if opening == "peers":
            firewall.sources = [peer.address(network) for peer in cluster.peers(node) for network in networks]
        elif opening == "subnets":
            firewall.sources = [network.subnet for network in networks]
        elif opening == "high-ports":
            firewall.ports = ["1024-65535"]
        elif opening == "job-ports":
            firewall.ports = [str(RENDEZVOUS_PORT), EPHEMERAL_PORTS]
