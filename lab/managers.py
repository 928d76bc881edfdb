"""Real network managers and cloud-init in a node. They are masked until a test starts one."""

from lab.fleet import Lab
from lab.node import LabNode

PACKAGES = (
    "netplan.io",
    "network-manager",
    "ifupdown",
    "isc-dhcp-client",
    "dnsmasq-base",
    "cloud-init",
    "udev",
)
UNITS = {"networkd": "systemd-networkd", "NetworkManager": "NetworkManager", "ifupdown": "networking"}
SEED = "/var/lib/cloud/seed/nocloud"


def start(lab: Lab, systemd: bool = True) -> LabNode:
    return lab.start(systemd=systemd, packages=PACKAGES)[0]


def boot_network(node: LabNode, manager: str) -> None:
    """Leaves eth0 and /run as the kernel does, and starts netplan's generator and one of `UNITS`."""
    node.run(f"""set -e
        systemctl stop systemd-networkd.socket {" ".join(UNITS.values())} 2>/dev/null || true
        ip -o link | awk -F'[:@] *' '$2 !~ /^(lo|eth[0-9])$/ {{print $2}}' | xargs -rn1 ip link delete || true
        for link in /sys/class/net/eth?; do
            ip link set "${{link##*/}}" down nomaster mtu 1500
            ip address flush dev "${{link##*/}}"
        done
        rm -rf /run/NetworkManager /run/network/* /run/systemd/network /run/systemd/netif/*/*
        [ ! -d /etc/netplan ] || netplan generate 2>/dev/null
        systemctl -q unmask --runtime {UNITS[manager]}
        systemctl reset-failed
        systemctl start {UNITS[manager]}
    """)
    wait_for_address(node)


def wait_for_address(node: LabNode) -> None:
    node.run(f"until ip -o address show up | grep -qF ' {node.address}/'; do sleep 0.1; done", timeout=90)


def serve_dhcp(server: LabNode, client: LabNode, mtu: int | None = None) -> int:
    """Leases the client its own address, on the lab's network alone. Gives the server's process id."""
    options = [f"--dhcp-option-force=option:mtu,{mtu}"] if mtu else []
    return server.spawn(
        [
            *("dnsmasq", "--keep-in-foreground", "--conf-file=", "--port=0", "--interface=eth0", "--no-ping"),
            *("--dhcp-authoritative", "--leasefile-ro", "--dhcp-range=10.77.0.0,static,255.255.0.0,1h"),
            *(f"--dhcp-host={client.mac},{client.address}", *options),
        ]
    )


def seed_cloud_init(node: LabNode, user_data: str = "", meta_data: str = "local-hostname: node1\n") -> None:
    """An instance whose data lies on its disk, so that no metadata service is looked for."""
    node.write(
        "/etc/cloud/cloud.cfg.d/10-lab.cfg",
        "datasource_list: [NoCloud, None]\nnetwork: {config: disabled}\nusers: []\ndisable_root: false\n"
        "ssh_deletekeys: false\nssh_genkeytypes: [ed25519]\ngrowpart: {mode: 'off'}\nresize_rootfs: false\n",
    )
    node.write(f"{SEED}/meta-data", f"instance-id: lab\n{meta_data}")
    node.write(f"{SEED}/user-data", f"#cloud-config\n{user_data or '{}'}\n")


def boot_cloud_init(node: LabNode) -> None:
    """The stages of a boot that come before any login."""
    node.run("set -e; rm -rf /run/cloud-init; cloud-init init --local; cloud-init init")
