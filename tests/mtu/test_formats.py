import os
import random
import subprocess

import pytest
import yaml

from remedy.formats.container.edits import Unusable
from remedy.formats.hardware.links import Link
from remedy.formats.network import ifcfg, ifupdown, netplan, stacks
from remedy.formats.network.ini import LINK_MTU, default_mtu, profile_mtu, takes_leased_mtu
from remedy.formats.network.scripts import leased_mtu, mtus_of_script, settings_in
from remedy.formats.network.text import UNCLEAR, mtu_hunks

MAC = "02:00:00:00:00:0a"
KEYFILE = profile_mtu("bond")
EDITORS = {
    "networkd": (LINK_MTU.mtu, LINK_MTU.with_mtu),
    "keyfile": (KEYFILE.mtu, KEYFILE.with_mtu),
    "ifcfg": (ifcfg.mtu, ifcfg.with_mtu),
    "ifupdown": (
        lambda text: ifupdown.mtu(text, "eth0", "eth0"),
        lambda text, mtu: ifupdown.with_mtu(text, "eth0", "eth0", mtu),
    ),
    "netplan": (
        lambda text: netplan.definition(text, "eth0").mtu,
        lambda text, mtu: netplan.with_mtu(text, netplan.definition(text, "eth0"), mtu),
    ),
}
STATIC, LEASED = "iface eth0 inet static\n", "iface eth0 inet dhcp\n"
ETHERNETS = "network:\n  ethernets:\n"

# The text has <old|new> where the edit is.
CASES = [
    ("networkd", "<|[Link]\nMTUBytes=9000\n>", None),
    ("networkd", "[Match]\nName=eth0<|\n\n[Link]\nMTUBytes=9000\n>", None),
    ("networkd", "[Link]\n<|MTUBytes=9000\n>#MTUBytes=1\n;MTUBytes=2\n[Route]\nMTUBytes=1400\n", None),
    ("networkd", "[Link]\nMTUBytes=1300\n[Link]\n MTUBytes = <2K|9000> \n", 2048),
    ("networkd", "[Link]\nMTUBytes=1300\nMTUBytes=<|9000>\n", None),
    ("networkd", "[Link]\nMTUBytes=<jumbo|9000>\n", UNCLEAR),
    ("networkd", "[Link]\n<|MTUBytes=9000\n>Alias=a \\\nMTUBytes=1400\n", None),
    ("keyfile", "[connection]\nid=a\\\\\n[802-3-ethernet]\nmtu=<1400|9000>\n[ipv6]\nmtu=1280\n", 1400),
    ("keyfile", "[ethernet]\nmtu=<0|9000>\n", None),
    ("keyfile", "[bond]\nmode=4\n<|\n[ethernet]\nmtu=9000\n>", None),
    ("ifcfg", "DEVICE=eth0\n#MTU=1400\nIPV6_MTU=1280<|\nMTU=9000\n>", None),
    ("ifcfg", 'MTU=1300\n  export MTU="<1400|9000>"  # why\n', 1400),
    ("ifcfg", "MTU='<|9000>'\n", None),
    ("ifcfg", "MTU=<$JUMBO|9000>\n", UNCLEAR),
    ("ifcfg", 'NOTE="a\nMTU=1400\n"\n<|MTU=9000\n>', None),
    (
        "ifupdown",
        STATIC + "\taddress 10.0.0.1/8\n<|\tmtu 9000\n>\n# next\niface eth1 inet static\n mtu 1400\n",
        None,
    ),
    ("ifupdown", STATIC + "  mtu <1400|9000>\n  pre-up ip link set eth0 mtu 1300\n", 1400),
    ("ifupdown", STATIC + "  up ifconfig $IFACE mtu <1400|9000> || true\n  mtu 1300\n", 1400),
    ("ifupdown", LEASED + "  mtu 1400\n<|  post-up ip link set dev $IFACE mtu 9000\n>", None),
    (
        "ifupdown",
        "iface eth0 inet6 auto\n" + STATIC + " up ip route add a \\\n  dev eth0 mtu 1400\n<| mtu 9000\n>",
        None,
    ),
    (
        "ifupdown",
        "iface br0 inet manual\n pre-up ip l s dev eth0 mtu <1400|9000>\n up ip l s $IFACE mtu 1300\n",
        1400,
    ),
    ("ifupdown", "source interfaces.d/*\n<|\niface eth0 inet manual\n    mtu 9000\n>", None),
    (
        "netplan",
        ETHERNETS + "    eth0:\n      dhcp4: yes  # ours\n<|      mtu: 9000\n>    eth1: {mtu: 1400}\n",
        None,
    ),
    (
        "netplan",
        ETHERNETS + "    'eth0':\n      mtu: \"<1400|9000>\" # why\n      routes: [{mtu: 1300}]\n",
        1400,
    ),
    ("netplan", ETHERNETS + "    eth0: {dhcp4: yes<|, mtu: 9000>}\n", None),
    ("netplan", ETHERNETS + "    eth0: {<|mtu: 9000>}\n", None),
    ("netplan", ETHERNETS + "    eth0: {mtu: <1400|9000>}\n  ethernets:\n    eth0: {dhcp4: yes}\n", 1400),
    ("netplan", '{"network": {"bonds": {"eth0": {"dhcp4": true<|, "mtu": 9000>}}}}\n', None),
]


def sides(marked):
    head, _, rest = marked.partition("<")
    old, _, rest = rest.partition("|")
    new, _, tail = rest.partition(">")
    return head + old + tail, head + new + tail


@pytest.mark.parametrize(("kind", "marked", "stated"), CASES)
@pytest.mark.parametrize("saved", ["plain", "crlf", "bom"])
def test_the_least_edit(kind, marked, stated, saved):
    read, edit = EDITORS[kind]
    before, after = sides(marked)
    if saved == "crlf" and "\n" in before:
        before, after = (text.replace("\n", "\r\n") for text in (before, after))
    if saved == "bom":
        before, after = "\ufeff" + before, "\ufeff" + after
    assert (read(before), edit(before, 9000), read(after)) == (stated, after, 9000)


@pytest.mark.parametrize("kind", EDITORS)
def test_any_mix_of_lines_takes_an_mtu_and_keeps_its_comments_to_itself(kind):
    read, edit = EDITORS[kind]
    chance = random.Random(kind)
    texts = [sides(marked)[0] for name, marked, _ in CASES if name == kind]
    for _ in range(300):
        chosen = chance.sample(texts, 1 if kind == "netplan" else 3)
        lines = "\n".join(chosen).split("\n")
        for number in range(3):
            lines.insert(chance.randrange(len(lines) + 1), f"# password hunter{number}")
        before, mtu = "\n".join(lines), chance.randrange(1280, 65536)
        after = edit(before, mtu)
        assert read(after) == mtu and edit(after, mtu) == after
        assert [line for line in after.split("\n") if "hunter" in line] == [
            line for line in lines if "hunter" in line
        ]
        assert str(mtu) in mtu_hunks(before, after) and "hunter" not in mtu_hunks(before, after)
        if kind == "netplan":
            yaml.safe_load(after)


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("psk: x\n  mtu: <1500|9000>\npsk: y\n", "@@ -2 +2 @@\n-  mtu: 1500\n+  mtu: 9000\n"),
        ("a: {psk: x, mtu: <1500|9000>} # y\n", "@@ -1 +1 @@\n-... mtu: 1500 ...\n+... mtu: 9000 ...\n"),
        ("KEY=x<|\nMTU=9000\n>", "@@ -1 +1,2 @@\n-...\n\\ No newline at end of file\n+...\n+MTU=9000\n"),
    ],
)
def test_a_diff_shows_the_mtu_alone(marked, shown):
    assert mtu_hunks(*sides(marked)) == shown


@pytest.mark.parametrize(
    "members",
    [
        "    eth0: &all {dhcp4: yes}\n    eth1: *all\n",
        "    eth1: &all {dhcp4: yes}\n    eth0: *all\n",
        "    eth0: {mtu: &size 1400}\n    eth1: {mtu: *size}\n",
        "    eth1: {mtu: &size 1400}\n    eth0: {mtu: *size}\n",
    ],
)
def test_what_an_anchor_shares_is_not_edited(members):
    assert EDITORS["netplan"][1](ETHERNETS + members, 9000) is None


def test_netplans_other_texts():
    assert netplan.definition("# eth0: was here\n", "eth0") is None
    assert netplan.definition("network: {bonds: {bond0: {interfaces: [eth0]}}}", "eth0") is None
    with pytest.raises(Unusable, match="not valid YAML"):
        netplan.definition("network:\n\teth0: {}", "eth0")
    written = yaml.safe_load(netplan.overlay("vlans", "1.10", 9000))
    assert written == {"network": {"version": 2, "vlans": {"1.10": {"mtu": 9000}}}}


@pytest.mark.parametrize(
    ("texts", "takes"),
    [
        (["[DHCP]\nUseMTU=true\n"], True),
        (["[DHCPv4]\nUseMTU=yes\n", "[DHCPv4]\nUseMTU=no\n"], False),
        (["[DHCPv4]\nUseMTU=yes\n", "[Link]\nMTUBytes=1400\n"], False),
        (["[IPv6AcceptRA]\nUseMTU=yes\n"], False),
    ],
)
def test_whether_networkd_takes_a_leases_mtu(texts, takes):
    assert takes_leased_mtu(*texts) is takes


@pytest.mark.parametrize(
    ("texts", "mtu"),
    [
        (["[connection]\nethernet.mtu=1400\n[connection-a]\nethernet.mtu=9000\n"], 9000),
        (["[connection-a]\nethernet.mtu=1400\n", "[connection]\nethernet.mtu=9000\n"], 9000),
        (["[connection-a]\nmatch-device=interface-name:eth*\nethernet.mtu=9000\n"], 9000),
        ([f"[connection-a]\nmatch-device=eth1,mac:{MAC.upper()}\nethernet.mtu=9000\n"], 9000),
        (["[connection-a]\nmatch-device=interface-name:eth1\nethernet.mtu=9000\n"], None),
        (["[connection-a]\nmatch-device=driver:mlx5_core\nethernet.mtu=9000\n"], UNCLEAR),
        (["[connection]\ninfiniband.mtu=4092\n"], None),
    ],
)
def test_network_managers_defaults(texts, mtu):
    assert default_mtu(texts, "802-3-ethernet", "eth0", MAC) == mtu


@pytest.mark.parametrize(
    ("name", "text", "does"),
    [
        ("ifcfg-lan", 'DEVICE="eth0"\n', True),
        ("ifcfg-lan", f"HWADDR={MAC.upper()}\n", True),
        ("ifcfg-eth0", "BOOTPROTO=dhcp\n", True),
        ("ifcfg-eth0", "DEVICE=eth1\n", False),
        ("ifcfg-eth0", "DEVICE=eth0\nONBOOT='No'\n", False),
        ("ifcfg-eth0.bak", "DEVICE=eth0\n", False),
        ("ifcfg-eth0:1", f"HWADDR={MAC}\n", False),
    ],
)
def test_which_ifcfg_file_counts(name, text, does):
    assert ifcfg.brings_up(name, text, "eth0", MAC) is does


def test_what_an_interfaces_file_reads_in_and_starts():
    text = "source a/* /b\n#source c\nsource-directory ../d\nauto lo \\\n eth0=home\nallow-hotplug eth1\n"
    assert list(ifupdown.sources("/etc/network/interfaces", text)) == [
        ("/etc/network/a/*", False),
        ("/b", False),
        ("/etc/d/*", True),
    ]
    assert [ifupdown.starts_at_boot(text, name) for name in ("eth0", "eth1", "eth2")] == [True, True, False]


@pytest.mark.parametrize(
    ("line", "mtus"),
    [
        ("ExecStart=/sbin/ip link set dev eth0 up mtu 9000", ["9000"]),
        ("ifconfig eth1 mtu 1400; ifconfig eth0 mtu 9000 up", ["9000"]),
        ("@reboot root echo 9000 > /sys/class/net/eth0/mtu", ["9000"]),
        (f'SUBSYSTEM=="net", ATTR{{address}}=="{MAC}", ATTR{{mtu}}="9000"', ["9000"]),
        ('KERNEL=="eth0", ATTR{mtu}=="9000"', []),
        ("ip link set eth0.10 mtu 9000", []),
        ("ip route add default dev eth0 mtu 1400", []),
        ("true # ip link set eth0 mtu 9000", []),
    ],
)
def test_commands_that_set_an_mtu(line, mtus):
    assert [line[start:end] for start, end in settings_in(line, ("eth0", MAC))] == mtus


@pytest.mark.parametrize(
    "script",
    [
        'MTU=9000\nNIC="eth0"\nip link set "${NIC}" mtu $MTU',
        "for i in eth1 eth0; do\n  ip link set $i mtu 9000\ndone",
        'NICS=(eth0 eth1)\nfor i in "${NICS[@]}"; do echo 9000 >/sys/class/net/$i/mtu; done',
        "for i in eth1 eth2; do ip link set $i mtu 9000; done",
        '[ "$IFACE" = eth1 ] || exit 0\nip link set $IFACE mtu 9000',
        'if [ "$1" = eth1 ]; then\nip link set $1 mtu 1400\nelif [ $1 = eth0 ]; then\nip l s $1 mtu 9000\nfi',
        "case $1 in\n  eth1) ip l s $1 mtu 1400 ;;\n  ib0|eth*)\n    ip l s $1 mtu 9000 ;;\nesac",
        'case "$2" in\nstart|up) ip l s eth0 mtu 9000;;\nstop)\n ip l s eth0 mtu 1500;;\nesac',
        "exit 0\nip link set eth0 mtu 9000",
        "if false; then\nexit 1\nfi\nquit() {\nexit\n}\nip link set eth0 mtu 9000",
        "NIC=$(echo eth1 | grep -v eth0 )\nip link set $NIC mtu 9000",
    ],
)
def test_a_script_sets_what_bash_would(script, tmp_path):
    stand_in = 'ip() { [ "$3" != eth0 ] || echo "$5" >>"$NET/eth0/mtu"; }\n'
    for name in ("eth0", "eth1"):
        (tmp_path / name).mkdir()
    (tmp_path / "eth0/mtu").touch()
    subprocess.run(
        ["bash", "-c", stand_in + script.replace("/sys/class/net", "$NET"), "hook", "eth0", "up"],
        env={"IFACE": "eth0", "NET": str(tmp_path), "PATH": os.defpath},
        check=True,
    )
    found = mtus_of_script({str(at): line for at, line in enumerate(script.split("\n"))}, "eth0")
    assert list(map(str, found.values())) == (tmp_path / "eth0/mtu").read_text().split()


def test_only_dhclients_last_lease_counts():
    lease = "lease {\n  option interface-mtu %d;\n}\n"
    assert [leased_mtu(lease % 1450 + last) for last in (lease % 9000, lease % 576, "lease {}")] == [
        9000,
        None,
        None,
    ]


def link(number, name, kind=None, mtu=1500, master=None, parent=None):
    return Link(number, name, "up", True, True, mtu, MAC, kind, master, parent)


@pytest.mark.parametrize(
    ("name", "mtu", "changed"),
    [
        ("br0", 9000, ["bond0", "vlan1", "br0"]),
        ("vlan2", 1500, ["vlan2"]),
        ("bond0", 9000, ["bond0"]),
        ("bond0", 1400, ["bond0", "vlan1"]),
    ],
)
def test_what_changes_with_a_link(name, mtu, changed):
    links = [
        *(link(1, "eth0", master=2), link(2, "bond0", "bond"), link(3, "vlan1", "vlan", master=5, parent=2)),
        *(
            link(4, "vlan2", "vlan", 1300, parent=2),
            link(5, "br0", "bridge"),
            link(6, "veth9", "veth", master=5),
        ),
    ]
    (chosen,) = (each for each in links if each.name == name)
    assert list(stacks.after_setting(chosen, mtu, links)) == changed
