"""The real managers, each started afresh as a boot would."""

import pytest

from lab import managers
from lab.managers import boot_network, serve_dhcp, wait_for_address
from tests.mtu.test_mtu import eventually, mtu, playbook

pytestmark = pytest.mark.slow

SECRET = "hunter2hunter2"
ADDRESS = "10.77.0.11/16"
NETWORK, PROFILE = (
    "/etc/systemd/network/10-lan.network",
    "/etc/NetworkManager/system-connections/lan.nmconnection",
)
WIRED = "/etc/NetworkManager/system-connections/有线连接 1.nmconnection"
NETPLAN, INTERFACES = "/etc/netplan/10-lan.yaml", "/etc/network/interfaces.d/lan"
STATE = (
    "/var/lib/NetworkManager",
    "/var/lib/dhcp",
    "/var/lib/systemd",
    "/etc/resolv.conf",
    "/tmp",
    "/var/tmp",
)


def netplan(body, renderer="networkd", more=""):
    return (
        f"# Ours\nnetwork:\n  version: 2\n  renderer: {renderer}\n  ethernets:\n    lan:  # the cluster\n"
        f"      match: {{name: 'eth*'}}\n      # psk {SECRET}\n      {body}\n{more}"
    )


def profile(ipv4, more=""):
    return (
        "[connection]\nid=lan\nuuid=0b8e6f0c-3f0b-4d53-9a55-0d5c2f6f7a11\ntype=ethernet\ninterface-name=eth0\n"
        f"{more}\n[ipv6]\nmethod=disabled\n\n[ipv4]\n{ipv4}\n# {SECRET}\n"
    )


STATIC_NETWORK = f"[Match]\nName=eth0\n\n[Network]\nAddress={ADDRESS}\n# {SECRET}\n"
LEASED_NETWORK = "[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n[DHCPv4]\nUseMTU=yes\n"
STATIC_PROFILE = f"method=manual\naddress1={ADDRESS}"
STATIC_STANZA = f"auto eth0\niface eth0 inet static\n\taddress {ADDRESS}\n\twpa-psk {SECRET}\n"
LEASED_STANZA = "auto eth0\niface eth0 inet dhcp\n"

# The manager, its files, the lease's MTU (0: none in it; None: no DHCP), and the files that are to change.
CASES = {
    "networkd": ("networkd", {NETWORK: STATIC_NETWORK}, None, [NETWORK]),
    "networkd, a drop-in": (
        "networkd",
        {NETWORK: STATIC_NETWORK + "[Link]\nMTUBytes=1300\n", f"{NETWORK}.d/a.conf": "[Link]\nMTUBytes=1350"},
        None,
        [f"{NETWORK}.d/a.conf"],
    ),
    "networkd, a vendor's file and a lease": (
        "networkd",
        {"/usr/lib/systemd/network/10-lan.network": LEASED_NETWORK},
        1450,
        [f"{NETWORK}.d", f"{NETWORK}.d/zz-remedy-mtu-eth0.conf"],
    ),
    "netplan": ("networkd", {NETPLAN: netplan(f"addresses: [{ADDRESS}]")}, None, [NETPLAN]),
    "netplan, a lease with no MTU": ("networkd", {NETPLAN: netplan("dhcp4: true")}, 0, [NETPLAN]),
    "netplan, cloud-init's and a lease": (
        "networkd",
        {"/etc/netplan/50-cloud-init.yaml": netplan("dhcp4: true")},
        1450,
        ["/etc/netplan/zz-remedy-mtu-lan.yaml"],
    ),
    "netplan for NetworkManager": (
        "NetworkManager",
        {NETPLAN: netplan(f"addresses: [{ADDRESS}]\n      mtu: 1350", "NetworkManager")},
        None,
        [NETPLAN],
    ),
    "NetworkManager": (
        "NetworkManager",
        {PROFILE: profile(STATIC_PROFILE, "[ethernet]\nmtu=1350\n")},
        None,
        [PROFILE],
    ),
    "NetworkManager, a Chinese name": ("NetworkManager", {WIRED: profile(STATIC_PROFILE)}, None, [WIRED]),
    "NetworkManager, a lease": ("NetworkManager", {PROFILE: profile("method=auto")}, 1450, [PROFILE]),
    "NetworkManager, a vendor's profile": (
        "NetworkManager",
        {"/usr/lib/NetworkManager/system-connections/lan.nmconnection": profile("method=auto")},
        1450,
        ["/etc/NetworkManager/conf.d/zz-remedy-mtu-eth0.conf"],
    ),
    "ifupdown": ("ifupdown", {INTERFACES: STATIC_STANZA}, None, [INTERFACES]),
    "ifupdown, an alias": (
        "ifupdown",
        {
            INTERFACES: STATIC_STANZA
            + "auto eth0:1\niface eth0:1 inet static\n address 192.0.2.1/24\n mtu 1350\n"
        },
        None,
        [INTERFACES],
    ),
    "ifupdown, cloud-init's": (
        "ifupdown",
        {"/etc/network/interfaces.d/50-cloud-init": STATIC_STANZA + "\tmtu 1350\n"},
        None,
        ["/etc/network/interfaces"],
    ),
    "ifupdown, a lease with no MTU": ("ifupdown", {INTERFACES: LEASED_STANZA}, 0, [INTERFACES]),
    "ifupdown, a lease": (
        "ifupdown",
        {INTERFACES: LEASED_STANZA},
        1450,
        ["/etc/dhcp/dhclient-enter-hooks.d/zz-remedy-mtu-eth0"],
    ),
}


def booted(lab, manager, files, leased=None):
    node = managers.start(lab)
    for path, text in files.items():
        node.write(path, text, mode=0o600 if path.endswith(".nmconnection") else 0o644)
    if leased is not None:
        node.dhcp = serve_dhcp(managers.start(lab, systemd=False), node, leased)
    boot_network(node, manager)
    return node


def on_node1(arguments):
    return playbook(arguments).replace("hosts: all", "hosts: node1")


def settles_at(node, wanted, interface="eth0"):
    eventually(
        lambda: node.run(["cat", f"/sys/class/net/{interface}/mtu"], check=False).stdout == f"{wanted}\n"
    )


def lose_the_carrier(lab, node, manager):
    if manager == "ifupdown":  # it takes no notice, so dhclient is given a lease anew
        node.run(
            "[ ! -e /run/dhclient.eth0.pid ] || dhclient -1 -pf /run/again.pid -lf /run/again.leases eth0"
        )
        node.run("[ ! -e /run/again.pid ] || kill $(</run/again.pid)")
        return
    lab.run(f"ip link set {node.name} down", check=True)
    eventually(lambda: node.address not in node.sh("ip address show eth0"))
    lab.run(f"ip link set {node.name} up", check=True)
    wait_for_address(node)


def targets(result):
    return [change["target"] for task in result.tasks("node1") for change in task["changes"]]


@pytest.mark.parametrize(("manager", "files", "leased", "edited"), CASES.values(), ids=CASES)
def test_it_outlives_a_lost_carrier_and_a_boot(lab, converges, manager, files, leased, edited):
    node = booted(lab, manager, files, leased)
    before = leased or (1350 if "1350" in str(files) else 1500)
    settles_at(node, before)

    def effect():
        lose_the_carrier(lab, node, manager)
        assert mtu(node) == 1400
        boot_network(node, manager)
        settles_at(node, 1400)

    applied = converges(on_node1("mtu: 1400"), node, effect=effect, state=lambda: mtu(node), ignore=STATE)
    assert targets(applied) == ["interface eth0", *edited]
    assert SECRET not in applied.stdout and "until reboot" not in applied.stdout
    lose_the_carrier(lab, node, manager)
    settles_at(node, before)
    boot_network(node, manager)
    settles_at(node, before)


@pytest.mark.parametrize(
    ("manager", "files", "leased"),
    [
        ("networkd", {NETWORK: LEASED_NETWORK}, 1400),
        (
            "networkd",
            {
                NETPLAN: netplan("dhcp4: true"),
                "/etc/netplan/90.yaml": "network: {ethernets: {lan: {mtu: 1400}}}",
            },
            1450,
        ),
        ("NetworkManager", {PROFILE: profile("method=auto")}, 1400),
        (
            "NetworkManager",
            {
                PROFILE: profile(STATIC_PROFILE),
                "/etc/NetworkManager/conf.d/mtu.conf": "[connection]\nethernet.mtu=1400\n",
            },
            None,
        ),
        ("ifupdown", {INTERFACES: STATIC_STANZA + "\tup /sbin/ip link set $IFACE mtu 1400\n"}, None),
        ("ifupdown", {INTERFACES: LEASED_STANZA}, 1400),
    ],
)
def test_one_that_lasts_in_another_way_is_left_alone(lab, remedy, manager, files, leased):
    settles_at(booted(lab, manager, files, leased), 1400)
    result = remedy("audit", on_node1("mtu: 1400"))
    assert result.status == 0 and not result.tasks("node1")[0]["message"], result


def test_a_right_mtu_that_a_boot_would_lose_is_drift(lab, remedy):
    node = booted(lab, "networkd", {NETWORK: STATIC_NETWORK})
    assert remedy("audit", playbook("mtu: 1500")).status == 0
    node.run("ip link set eth0 mtu 1400")
    result = remedy("audit", playbook("mtu: 1400"))
    assert (result.status, targets(result)) == (3, [NETWORK])

    node.write("/etc/rc.local", "#!/bin/sh\nip link set dev eth0 mtu 1400\n", mode=0o755)
    assert remedy("audit", playbook("mtu: 1400")).status == 0
    result = remedy("apply", playbook("mtu: 1300"))
    assert result.tasks()[0]["status"] == "held"
    assert "/etc/rc.local:2 gives eth0 the MTU 1400" in result.tasks()[0]["message"]


def test_a_temporary_change_of_a_profile_does_not_count_and_stays(lab, remedy):
    node = booted(lab, "NetworkManager", {PROFILE: profile(STATIC_PROFILE)})
    node.run("nmcli connection modify --temporary lan mtu 1400 ipv4.dns 192.0.2.1; nmcli connection up lan")
    assert "a temporary change" in remedy("audit", playbook("mtu: 1300")).tasks()[0]["message"]
    assert targets(remedy("apply", playbook("mtu: 1400"))) == [PROFILE]
    assert node.sh("nmcli -g ipv4.dns connection show lan") == "192.0.2.1"
    boot_network(node, "NetworkManager")
    settles_at(node, 1400)


@pytest.mark.parametrize(
    ("manager", "path", "text"),
    [("networkd", NETWORK, STATIC_NETWORK), ("NetworkManager", PROFILE, profile(STATIC_PROFILE))],
    ids=["networkd", "NetworkManager"],
)
def test_a_file_that_was_renamed_is_not_made_again(lab, remedy, manager, path, text):
    node = booted(lab, manager, {path: text})
    node.run(["mv", path, path.replace("lan", "new")])
    (task,) = remedy("apply", playbook("mtu: 1400")).tasks()
    assert task["status"] == "held" and f"{path}, which is gone" in task["message"]
    node.run(["test", "!", "-e", path])


def test_one_that_is_taken_back_is_never_stored(lab, remedy):
    node = booted(lab, "networkd", {NETWORK: STATIC_NETWORK})
    node.run("iptables -A OUTPUT -p tcp --tcp-flags SYN,ACK SYN,ACK -m tcpmss --mss 1360 -j DROP")
    stamp = node.sh(f"stat -c '%i %z' {NETWORK}")
    result = remedy("apply", playbook("mtu: 1400"), "-T", "2")
    assert result.status == 1 and "a new login fails" in result.tasks()[0]["message"]
    assert (mtu(node), node.sh(f"stat -c '%i %z' {NETWORK}")) == (1500, stamp)


def test_networkds_reload_loses_nothing_even_where_no_server_answers(lab, remedy):
    node = booted(lab, "networkd", {NETPLAN: netplan("dhcp4: true")}, 0)
    lab.nodes[1].run(f"kill {node.dhcp}")
    node.run("""set -e
        ip address add 192.0.2.5/24 dev eth0
        ip route add 198.51.100.0/24 via 192.0.2.1 table 101
        ip rule add from 192.0.2.5 table 101
    """)
    look = "ip -4 -brief address | tr ' ' '\\n' | sort; ip -4 route show table all | sort; ip rule"
    before = node.sh(look)
    result = remedy("apply", on_node1("mtu: 1400"))
    assert result.status == 0, result
    assert (node.sh(look), mtu(node)) == (before, 1400)
    assert lab.ssh(node, "echo in").stdout == "in\n"


def test_a_definition_that_sets_up_another_interface_too_is_not_edited(lab, remedy):
    node = managers.start(lab)
    node.run("ip link add eth1 type veth peer name eth2")
    node.write(NETWORK, STATIC_NETWORK)
    node.write("/etc/systemd/network/20-rest.network", "[Match]\nName=eth*\n[Link]\nMTUBytes=1350\n")
    boot_network(node, "networkd")
    settles_at(node, 1350, "eth2")
    result = remedy("apply", playbook("mtu: 1400, interface: eth1"))
    assert result.tasks()[0]["status"] == "held" and "also sets up eth2" in result.tasks()[0]["message"]
    assert b"1400" not in node.read("/etc/systemd/network/20-rest.network")


def test_a_bridge_takes_its_port_along(lab, converges):
    # A bridge leaves the ports of veths alone, as containers' ones, so this port is a macvlan.
    files = {
        NETWORK: STATIC_NETWORK + "MACVLAN=port\nMACVLAN=other\n",
        **{
            f"/etc/systemd/network/{name}.netdev": f"[NetDev]\nName={name}\nKind={kind}\n"
            for name, kind in {"br0": "bridge", "port": "macvlan", "other": "macvlan"}.items()
        },
        "/etc/systemd/network/port.network": "[Match]\nName=port\n[Network]\nBridge=br0\n",
        "/etc/systemd/network/other.network": "[Match]\nName=other\n",
        "/etc/systemd/network/br0.network": "[Match]\nName=br0\n",
    }
    node = booted(lab, "networkd", files)
    wanted = {"eth0": 9000, "port": 9000, "br0": 9000, "other": 1500}
    eventually(lambda: "master br0" in node.sh("ip link"))

    def effect():
        assert {name: mtu(node, name) for name in wanted} == wanted
        boot_network(node, "networkd")
        for name, each in wanted.items():
            settles_at(node, each, name)

    applied = converges(
        playbook("mtu: 9000, interface: br0"),
        effect=effect,
        state=lambda: [mtu(node, name) for name in wanted],
        ignore=STATE,
    )
    assert applied.tasks()[0]["changes"][0]["notes"] == ["raises eth0 too", "raises port too"]


def test_udevs_rule_matches_where_no_manager_does(lab, converges):
    node = managers.start(lab, systemd=False)
    node.write("/run/udev/control", "")  # udevd cannot run in a node, whose /sys is read-only

    def effect():
        trial = node.run("SYSTEMD_LOG_LEVEL=debug udevadm test /sys/class/net/eth0 2>&1", check=False).stdout
        assert "/eth0/mtu' writing '1400'" in trial

    converges(playbook("mtu: 1400"), effect=effect, state=lambda: mtu(node), ignore=STATE)
