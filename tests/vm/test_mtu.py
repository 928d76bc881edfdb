"""What needs a kernel of its own: bonds, VLANs and udev."""

import pytest

from lab import managers

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]

DEVICES = {
    "member0": "Kind=dummy",
    "member1": "Kind=dummy",
    "bond0": "Kind=bond\n[Bond]\nMode=active-backup",
    "fast": "Kind=vlan\n[VLAN]\nId=10",
    "office": "Kind=vlan\n[VLAN]\nId=20",
}
NETWORKS = {
    "member*": "Bond=bond0\n[Link]\nMTUBytes=1500",
    "bond0": "VLAN=fast\nVLAN=office",
    "fast": "Address=192.0.2.1/24",
    "office": "Address=198.51.100.1/24",
}
PLAY = """
- hosts: node1
  become: true
  tasks:
    - mtu: {mtu: 9000, interface: fast, undo_after: 600}
    - mtu: {mtu: 4000, interface: dummy0, undo_after: 600}
    - mtu: {mtu: 1400, undo_after: 600}
"""
WANTED = {"member0": 9000, "member1": 9000, "bond0": 9000, "fast": 9000, "dummy0": 4000, "eth0": 1400}


def test_a_vlan_on_a_bond_a_lease_and_an_interface_that_nothing_manages(lab, node, lasts):
    managers.serve_dhcp(managers.start(lab, systemd=False), node, 1450)
    folder = "/etc/systemd/network"
    for name, text in DEVICES.items():
        node.write(f"{folder}/{name}.netdev", f"[NetDev]\nName={name}\n{text}\n")
    for name, text in NETWORKS.items():
        node.write(f"{folder}/{name.strip('*')}.network", f"[Match]\nName={name}\n[Network]\n{text}\n")
    node.write(
        f"{folder}/10-eth0.network", "[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n[DHCPv4]\nUseMTU=yes\n"
    )
    node.write("/etc/modprobe.d/zz-dummy.conf", "options dummy numdummies=1\n")
    node.run(f"restorecon -R {folder} /etc/modprobe.d; modprobe dummy; networkctl reload")

    def settle():
        node.run("/usr/lib/systemd/systemd-networkd-wait-online -i eth0 -i fast -i office --timeout=600")

    def observe():
        paths = (f"/sys/class/net/{name}/mtu" for name in (*WANTED, "office"))
        *mtus, office = map(int, node.sh(["cat", *paths]).split())
        assert office == 1500
        return dict(zip(WANTED, mtus, strict=True))

    settle()
    lasts(PLAY, observe=observe, wanted=WANTED, booted=settle)
