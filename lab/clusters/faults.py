"""Breaks half of the clusters. A fault gives its name, or None where the cluster lacks what it needs.

Of each pair of Gloo's ranks, the one with the higher address connects to the other. So a job survives one
node at 127.0.1.1, or a firewall on the last node. No fault here is left to such luck.
"""

from collections.abc import Callable
from copy import deepcopy

from lab.clusters.firewalls import Firewall
from lab.clusters.parts import ABSENT_NIC, COMPOSE_BRIDGE, EPHEMERAL_PORTS, Dice, files_for, working_cluster
from lab.clusters.plan import (
    CPU,
    FAST,
    GLOO,
    LOGIN,
    LOGIN6,
    NCCL,
    RENDEZVOUS_PORT,
    Cluster,
    Hosts,
    Node,
    Planted,
)

Fault = Callable[[Cluster, Dice], str | None]

BLOCKED, UNRESOLVED = "port-blocked", "name-unresolved"
OWN_NAME, GLOO_INTERFACE = "hostname-loopback", "gloo-no-interface"


def draw(seed: int) -> Cluster:
    dice = Dice(seed)
    cluster = working_cluster(seed, dice)
    if dice.chance(0.5):
        _break(cluster, dice)
    if cluster.subnet:
        cluster.parts.append(f"cluster_subnet={cluster.subnet.name}")
    return cluster


def _break(cluster: Cluster, dice: Dice) -> None:
    if dice.chance(0.03):
        cluster.gloo_faults.append(outgoing_drop(cluster, dice))
        return
    if cluster.hardware != CPU and dice.chance(0.5):
        cluster.collective_faults += _plant(cluster, dice, COLLECTIVE_FAULTS, 1)
        if dice.chance(0.7):
            return
    cluster.gloo_faults += _plant(cluster, dice, GLOO_FAULTS, dice.weighted({1: 7, 2: 2, 3: 1}))
    if not cluster.subnet and dice.chance(0.15):
        cluster.subnet = FAST if FAST in cluster.networks else LOGIN


def _plant(cluster: Cluster, dice: Dice, faults: dict[Fault, int], count: int) -> list[str]:
    left, planted = dict(faults), list[str]()
    while len(planted) < count:
        fault = dice.weighted(left)
        del left[fault]
        planted += filter(None, [fault(cluster, dice)])
    return planted


def _on(cluster: Cluster, nodes: list[Node], *causes: str) -> str:
    """Records the fault for the examiner, and gives the end of its name."""
    cluster.planted.append(Planted(causes, frozenset(node.name for node in nodes)))
    return "@" + "".join(sorted(str(node.number) for node in nodes))


def _of_stock_hosts(cluster: Cluster) -> list[str]:
    """Such a file lacks the peers, and has the node's own name on loopback, which Gloo may go by."""
    return [UNRESOLVED, *[OWN_NAME] * (not cluster.gloo_on)]


def _of_interface(node: Node, variable: str, value: str) -> str:
    if variable != NCCL:
        return GLOO_INTERFACE if variable == GLOO else "hccl-no-interface"
    usable = ["lo", *(each.name for each in node.local if each.address and each.running)]
    return "nccl-wrong-interface" if value in usable else "nccl-no-interface"


def outgoing_drop(cluster: Cluster, dice: Dice) -> str:
    node = dice.choice(cluster.nodes)
    cluster.incurable = node.drops_outgoing = True
    return "outgoing-drop" + _on(cluster, [node], BLOCKED)


def _name_missing(cluster: Cluster, dice: Dice) -> str:
    nodes = dice.some(cluster.nodes)
    for node in nodes:
        node.hosts.addresses[dice.choice(cluster.peers(node)).name] = []
    return "name-missing" + _on(cluster, nodes, UNRESOLVED)


def _stock_hosts(cluster: Cluster, dice: Dice) -> str:
    nodes = dice.some(cluster.nodes)
    for node in nodes:
        node.hosts = Hosts(hostname_at="127.0.1.1")
    return "stock-hosts" + _on(cluster, nodes, *_of_stock_hosts(cluster))


def _name_stale(cluster: Cluster, dice: Dice) -> str:
    moved = dice.choice(cluster.nodes)
    nodes = dice.some(cluster.peers(moved))
    old = dice.choice((f"{cluster.names_on.stem}99", "10.12.0.7"))
    for node in nodes:
        node.hosts.addresses[moved.name] = [old]
    return "name-stale" + _on(cluster, nodes, UNRESOLVED)


def _hostname_on_loopback(cluster: Cluster, dice: Dice) -> str | None:
    if cluster.gloo_on or cluster.names_on == LOGIN6 or "dual-stack" in cluster.parts:
        return None
    nodes, address = dice.some(cluster.nodes, 2), dice.weighted({"127.0.1.1": 3, "127.0.0.1": 1})
    for node in nodes:
        node.hosts.hostname_at = address
    return f"hostname-at-{address}" + _on(cluster, nodes, OWN_NAME)


def _hostname_useless(cluster: Cluster, dice: Dice) -> str | None:
    if cluster.gloo_on:
        return None
    nodes, hostname = dice.some(cluster.nodes, 2), dice.choice(("localhost.localdomain", "unlisted-{}"))
    for node in nodes:
        node.hostname = hostname.format(node.number)
    return f"hostname-{hostname.removesuffix('-{}')}" + _on(cluster, nodes, OWN_NAME)


def _one_node_on_ipv6(cluster: Cluster, dice: Dice) -> str | None:
    """Gloo does not join an IPv4 address to an IPv6 one."""
    if cluster.gloo_on or LOGIN6 not in cluster.networks or cluster.names_on == LOGIN6:
        return None
    if "dual-stack" in cluster.parts:
        return None
    node = dice.choice(cluster.nodes)
    node.hosts.addresses[node.name] = [node.address(LOGIN6)]
    return "own-name-on-ipv6" + _on(cluster, [node], OWN_NAME)


def _first_address_is_private(cluster: Cluster, dice: Dice) -> str | None:
    # NCCL would take that address too, and cannot be told another.
    if cluster.gloo_on != LOGIN or cluster.hardware != CPU:
        return None
    nodes = dice.some(cluster.nodes)
    for node in nodes:
        node.addresses_before.append(f"10.1.{node.number}.1/24")
    return "first-address-private" + _on(cluster, nodes, GLOO_INTERFACE)


def _wrong_interface(cluster: Cluster, dice: Dice, nodes: list[Node], variable: str) -> str:
    local = [each.name for each in nodes[0].local]
    wrong = [ABSENT_NIC, ABSENT_NIC]
    if variable != GLOO or len(nodes) > 1:
        wrong += ["lo", *local, *local]
    if variable == GLOO:
        nic = nodes[0].nics[cluster.gloo_on or LOGIN]
        wrong += [f"={nic}", nic[:2]]  # NCCL's syntax
    return dice.choice(wrong)


def _export_wrong(cluster: Cluster, dice: Dice, variable: str = GLOO) -> str:
    nodes, account = dice.some(cluster.nodes), dice.choice(list(cluster.accounts))
    files = files_for(cluster, account, variable)
    right = [files.index(file) for file in nodes[0].files_with(variable) if file in files]
    file, value = (
        dice.choice(files[max(right, default=0) :]),
        _wrong_interface(cluster, dice, nodes, variable),
    )
    for node in nodes:
        node.export(file, variable, value)
    return f"{variable[:4].lower()}={value}({file})" + _on(
        cluster, nodes, _of_interface(nodes[0], variable, value)
    )


def _container_wrong(cluster: Cluster, dice: Dice, variable: str = GLOO) -> str | None:
    if not cluster.has_containers:
        return None
    nodes = dice.some(cluster.nodes)
    value = _wrong_interface(cluster, dice, nodes, variable)
    for node in nodes:
        assert node.container
        node.container.variables[variable] = value
    return f"{variable[:4].lower()}={value}(container)" + _on(
        cluster, nodes, _of_interface(nodes[0], variable, value)
    )


def _export_only_at_the_prompt(cluster: Cluster, dice: Dice) -> str | None:
    if not (cluster.gloo_on and {"127.0.1.1", "localhost.localdomain"} & set(cluster.parts)):
        return None
    if cluster.names_on == LOGIN6 or "dual-stack" in cluster.parts:
        return None
    nodes = dice.some(cluster.nodes, 2)
    files = [
        dice.choice([file for file in files_for(cluster, account, GLOO) if file.prompt_only])
        for account in cluster.accounts
    ]
    for node in nodes:
        node.unexport(GLOO)
        for file in files:
            node.export(file, GLOO, node.nics[cluster.gloo_on])
    return f"gloo-only-in({','.join(map(str, files))})" + _on(cluster, nodes, OWN_NAME)


def _container_hosts_stale(cluster: Cluster, dice: Dice) -> str | None:
    if not cluster.has_containers:
        return None
    nodes, stock = dice.some(cluster.nodes), dice.chance(0.5)
    for node in nodes:
        assert node.container
        node.container.old_hosts = old = Hosts(hostname_at="127.0.1.1") if stock else deepcopy(node.hosts)
        if not stock:
            old.addresses[dice.choice(cluster.peers(node)).name] = [f"{cluster.names_on.stem}99"]
    causes = _of_stock_hosts(cluster) if stock else [UNRESOLVED]
    return f"container-hosts-{'stock' if stock else 'stale'}" + _on(cluster, nodes, *causes)


def _firewall_shut(cluster: Cluster, dice: Dice) -> str:
    nodes, backend = dice.some(cluster.nodes), dice.backend()
    kinds = {"closed": 4, "rendezvous-only": 2, "ephemeral-only": 1, "old-subnet": 1}
    kinds |= {"forgets-a-peer": 3 * (len(cluster.nodes) > 2), "login-only": 3 * (cluster.names_on == FAST)}
    kind = dice.weighted(kinds)
    if kind == "rendezvous-only" and nodes == cluster.nodes[-1:]:
        nodes = cluster.nodes[:1]
    for node in nodes:
        old = node.firewall or Firewall(backend, rejects=dice.chance(0.4), ban=dice.chance(0.3))
        node.firewall = firewall = Firewall(old.backend, rejects=old.rejects, ban=old.ban)
        firewall.ports = {"rendezvous-only": [str(RENDEZVOUS_PORT)], "ephemeral-only": [EPHEMERAL_PORTS]}.get(
            kind, []
        )
        firewall.sources = {
            "old-subnet": ["10.12.0.0/24"],
            "login-only": [LOGIN.subnet],
            "forgets-a-peer": [*map(cluster.peers(node)[0].address, cluster.networks)],
        }.get(kind, [])
    backends = sorted({node.firewall.backend for node in nodes if node.firewall})
    return f"{'+'.join(backends)}-{kind}" + _on(cluster, nodes, BLOCKED)


def _vendors_export_wrong(cluster: Cluster, dice: Dice) -> str:
    return _export_wrong(cluster, dice, cluster.hardware.variable)


def _vendors_container_wrong(cluster: Cluster, dice: Dice) -> str | None:
    return _container_wrong(cluster, dice, cluster.hardware.variable)


def _default_picks_a_bridge(cluster: Cluster, dice: Dice) -> str | None:
    nodes = [node for node in cluster.nodes if any(each.name == COMPOSE_BRIDGE for each in node.local)]
    # NCCL looks no further than an ib0.
    if not nodes or "ib0" in nodes[0].nics.values():
        return None
    for node in cluster.nodes:
        node.unexport(cluster.hardware.variable)
    cause = _of_interface(nodes[0], cluster.hardware.variable, COMPOSE_BRIDGE)
    return f"{cluster.hardware.variable[:4].lower()}-picks-bridge" + _on(cluster, nodes, cause)


GLOO_FAULTS: dict[Fault, int] = {
    _name_missing: 2,
    _stock_hosts: 2,
    _name_stale: 2,
    _hostname_on_loopback: 4,
    _hostname_useless: 3,
    _one_node_on_ipv6: 1,
    _first_address_is_private: 4,
    _export_only_at_the_prompt: 8,
    _container_hosts_stale: 7,
    _firewall_shut: 7,
    _export_wrong: 7,
    _container_wrong: 7,
}
COLLECTIVE_FAULTS: dict[Fault, int] = {
    _default_picks_a_bridge: 6,
    _vendors_export_wrong: 3,
    _vendors_container_wrong: 4,
}
