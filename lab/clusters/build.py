"""Makes a drawn cluster in a lab."""

import json
import resource
from concurrent.futures import ThreadPoolExecutor
from random import Random

from lab import ascend, nvidia
from lab.clusters import firewalls
from lab.clusters.parts import ABSENT_NIC
from lab.clusters.plan import ASCEND, CONTAINER, GLOO, LOGIN, LOGIN6, NVIDIA, ROUTED, Cluster, Hosts, Node
from lab.clusters.startup import add_lines, write_exports
from lab.fleet import Lab
from lab.node import LabNode

CARDS = 2
HCCL_PORTS = "net.ipv4.ip_local_reserved_ports=60000-60031"
DEVICES = {
    NVIDIA: [*(f"nvidia{card}" for card in range(CARDS)), "nvidiactl", "nvidia-uvm"],
    ASCEND: [*(f"davinci{card}" for card in range(CARDS)), *ascend.CONTROL_DEVICES],
}
ASCEND_MOUNTS = (
    *(f"{ascend.HOME}/driver", "/usr/local/dcmi", "/usr/local/bin/npu-smi"),
    *("/etc/ascend_install.info", "/etc/hccn.conf"),
)


def build(lab: Lab, cluster: Cluster) -> None:
    lab.start(len(cluster.nodes))
    _wire(lab, cluster)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node, plan: _furnish(node, plan, cluster), lab.nodes, cluster.nodes))
    variables: dict[str, object] = (
        {"training_user": list(cluster.accounts)} if len(cluster.accounts) > 1 else {}
    )
    if cluster.subnet:
        variables["cluster_subnet"] = cluster.subnet.subnet
    (lab.home / "group_vars").mkdir()
    (lab.home / "group_vars/all.yml").write_text(json.dumps(variables))


def _wire(lab: Lab, cluster: Cluster) -> None:
    """Each further NIC is a veth whose other end the controller has: on a bridge, or on nothing."""
    switches = [network for network in cluster.nodes[0].nics if network != LOGIN]
    outside = [f"link add {network.name} up type bridge mcast_snooping 0" for network in switches]
    for node, plan in zip(lab.nodes, cluster.nodes, strict=True):
        ends = [(plan.nics[network], f"master {network.name} up") for network in switches]
        for each in plan.local:
            if not each.bridge:
                ends.append((each.name, "up" if each.running else "down"))
            elif each.running:
                ends.append((_port_of(each.name), "up"))
        for index, (name, state) in enumerate(ends):
            outside.append(f"link add {node.name}-{index} type veth peer name {name} netns {node.pid}")
            outside.append(f"link set {node.name}-{index} {state}")
    lab.run(["ip", "-batch", "-"], input="\n".join(outside), check=True)


def _port_of(bridge: str) -> str:
    return f"veth{bridge[-7:]}"


def _furnish(node: LabNode, plan: Node, cluster: Cluster) -> None:
    _set_addresses(node, plan, cluster)
    node.run(f"hostname {plan.hostname}; hostname >/etc/hostname")
    _add_accounts(node, cluster)
    write_exports(node, plan.exports, Random(cluster.seed))
    _install_hardware(node, cluster)
    if plan.container:
        node.write("/etc/hosts", hosts_file(plan.container.old_hosts or plan.hosts, plan, cluster))
        _start_container(node, plan.container.variables, cluster)
    node.write("/etc/hosts", hosts_file(plan.hosts, plan, cluster))
    if plan.firewall:
        firewalls.start_firewall(node, plan.firewall)
    if "marks" in cluster.parts:
        firewalls.add_marks(node)
    if plan.drops_outgoing:
        peers = cluster.peers(plan)
        firewalls.drop_outgoing(node, [peer.address(each) for peer in peers for each in cluster.networks])


def _set_addresses(node: LabNode, plan: Node, cluster: Cluster) -> None:
    login = plan.nics[LOGIN]
    lines = ["link set eth0 down", "address flush dev eth0", f"link set eth0 name {login}"]
    lines += [f"address add {address} dev {login}" for address in plan.addresses_before]
    for network, nic in plan.nics.items():
        lines += [f"address add {plan.address(network)}/{network.length} dev {nic}", f"link set {nic} up"]
    lines += [f"address add {address} dev {login}" for address in plan.addresses_after]
    lines.append("route add default via 10.77.0.1")
    if LOGIN6 in cluster.networks:
        lines.append(f"address add {plan.address(LOGIN6)}/{LOGIN6.length} dev {login}")
    if ROUTED in cluster.networks:
        lines.append(f"address add {plan.address(ROUTED)}/32 dev lo")
        lines += [
            f"route add {peer.address(ROUTED)} via {peer.address(LOGIN)}" for peer in cluster.peers(plan)
        ]
    for each in plan.local:
        lines += [f"link add {each.name} type bridge"] * each.bridge + [f"link set {each.name} up"]
        if each.bridge and each.running:
            lines.append(f"link set {_port_of(each.name)} master {each.name} up")
        elif each.bridge:
            # A bridge shows that it has no carrier only once it has lost a port.
            lines += [f"link add gone master {each.name} type veth", "link delete gone"]
        if each.address:
            lines.append(f"address add {each.address} dev {each.name}")
    # While an address is being checked for duplicates, nothing can bind to it.
    script = f"""set -e
        cd /proc/sys/net/ipv6/conf
        for each in *; do echo 0 >"$each/accept_dad"; done
        echo {int(LOGIN6 not in cluster.networks)} >all/disable_ipv6
        ip -batch -
        # The kernel settles a bridge's state later, which would look like a change of remedy's.
        while ip -brief link show type bridge | grep -qw UNKNOWN; do sleep 0.05; done
    """
    node.run(script, input="\n".join(lines))


def hosts_file(hosts: Hosts, plan: Node, cluster: Cluster) -> str:
    lines = ["127.0.0.1\tlocalhost localhost.localdomain"]
    if hosts.hostname_at == "127.0.0.1":
        lines[0] += f" {plan.hostname}"
    elif hosts.hostname_at:
        lines.append(f"{hosts.hostname_at}\t{plan.hostname}")
    lines += ["::1\tlocalhost ip6-localhost", "", "# The cluster"]
    for peer in cluster.nodes:
        names = [peer.name]
        if {"hosts-fqdn", "fqdn-hostnames"} & set(cluster.parts):
            names.insert(0, f"{peer.name}.cluster.example")
        if "other-hostnames" in cluster.parts:
            names.append(f"gpu-a0{peer.number}")
        lines += [f"{address}\t{' '.join(names)}" for address in hosts.addresses.get(peer.name, [])]
    return "".join(line + ("\r\n" if "hosts-crlf" in cluster.parts else "\n") for line in lines)


def _add_accounts(node: LabNode, cluster: Cluster) -> None:
    bystander = {"carol": "bash"} if "bystanders-export" in cluster.parts else {}
    for account, shell in (cluster.accounts | bystander).items():
        if account != "ops":
            node.run(f"""set -e
                useradd --create-home --shell /bin/{shell} --password '*' {account}
                cp -a ~ops/.ssh ~{account}/
                [ {shell} = bash ] || touch ~{account}/.zshrc
                chown -R {account}: ~{account}
            """)
    if bystander:
        add_lines(node, "/home/carol/.bashrc", f"export {GLOO}={ABSENT_NIC}\n", top=True)
    if "commented-export" in cluster.parts:
        add_lines(node, "/home/ops/.bashrc", f"# export {GLOO}={ABSENT_NIC}\n")


def _most_locked_memory() -> int:
    """In bytes, or -1 for no limit. Not every machine lets root go past its hard limit."""
    return resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]


def _install_hardware(node: LabNode, cluster: Cluster) -> None:
    if cluster.hardware == NVIDIA:
        nvidia.install_nvidia(node, CARDS)
    elif cluster.hardware == ASCEND:
        ascend.install_ascend(node, CARDS)
        node.run(f"echo {HCCL_PORTS} >/etc/sysctl.d/hccl.conf; sysctl -q {HCCL_PORTS}")
        cann = f". {ascend.HOME}/ascend-toolkit/set_env.sh\n. {ascend.HOME}/nnal/atb/set_env.sh --cxx_abi=1\n"
        for account in cluster.accounts:
            node.run(f"usermod --append --groups HwHiAiUser {account}")
            add_lines(node, f"/home/{account}/.bashrc", cann, top=True)
    else:
        return
    most = _most_locked_memory()
    node.write(
        "/etc/security/limits.d/training.conf", f"* - memlock {'unlimited' if most < 0 else most // 1024}\n"
    )


def _start_container(node: LabNode, variables: dict[str, str], cluster: Cluster) -> None:
    python = "python-in-image" in cluster.parts
    node.start_docker(python)
    image = "train-py:1" if python else "train:1"
    options = ["--network=host", "--ipc=host" if "ipc-host" in cluster.parts else "--shm-size=8g"]
    options += [f"--ulimit=memlock={_most_locked_memory()}", "--restart=unless-stopped", "--stop-timeout=1"]
    options += [f"--device=/dev/{device}" for device in DEVICES.get(cluster.hardware, [])]
    if cluster.hardware == ASCEND:
        options += [f"--volume={path}:{path}:ro" for path in ASCEND_MOUNTS]
        variables = variables | {"LD_LIBRARY_PATH": f"{ascend.HOME}/driver/lib64/driver"}
    settings = [f"--env={name}={value}" for name, value in variables.items()]
    if "variables-in-image" in cluster.parts:
        node.run(["docker", "create", "--name=bake", *settings, image, "sh"])
        node.run("docker commit bake job:1 && docker rm bake")
        image, settings = "job:1", []
    node.run(
        ["docker", "run", "--detach", f"--name={CONTAINER}", *options, *settings, image, "sleep", "infinity"]
    )
