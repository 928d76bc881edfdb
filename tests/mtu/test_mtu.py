import time

import pytest

from lab.managers import boot_network


def playbook(arguments):
    return f"""
        - hosts: all
          become: true
          tasks:
            - mtu: {{{arguments}}}
    """


def mtu(node, interface="eth0"):
    return int(node.sh(f"cat /sys/class/net/{interface}/mtu"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def no_watchdog(node):
    return "python" not in node.sh("ps -eo args; ls /run/remedy-* 2>/dev/null || true") and not node.sh(
        "find /run -name 'remedy-mtu*'"
    )


def test_it_converges_and_a_rollback_raises_what_it_lowered(node, converges, python36):
    node.run("ip link add link eth0 name upper type macvlan")

    def effect():
        eventually(lambda: no_watchdog(node))
        assert (mtu(node), mtu(node, "upper")) == (1400, 1400)

    applied = converges(
        playbook("mtu: 1400"),
        effect=effect,
        state=lambda: (mtu(node), mtu(node, "upper")),
        args=("-e", f"ansible_python_interpreter={python36}"),
    )
    assert applied.tasks()[0]["changes"][0]["notes"] == ["lowers upper too"]
    assert "eth0 has the MTU 1400 until reboot" in applied.tasks()[0]["message"]


def test_a_refused_mtu_leaves_no_watchdog(node, remedy):
    result = remedy("apply", playbook("mtu: 65536"))
    assert result.status == 1
    assert "eth0 does not take the MTU 65536" in result.tasks()[0]["message"]
    assert mtu(node) == 1500
    eventually(lambda: no_watchdog(node))


def test_it_is_taken_back_where_a_new_login_fails(node, remedy):
    # A SYN-ACK tells the MTU, as its maximum segment size.
    node.run("iptables -A OUTPUT -p tcp --tcp-flags SYN,ACK SYN,ACK -m tcpmss --mss 1360 -j DROP")
    result = remedy("apply", playbook("mtu: 1400"), "-T", "2")
    assert result.status == 1
    assert "a new login fails" in result.tasks()[0]["message"]
    assert mtu(node) == 1500
    eventually(lambda: no_watchdog(node))


def test_the_watchdog_acts_alone_when_the_controller_is_gone(lab, node, tmp_path):
    node.run("iptables -A OUTPUT -p tcp --tcp-flags SYN,ACK SYN,ACK -m tcpmss --mss 1360 -j DROP")
    path = tmp_path / "mtu.yml"
    path.write_text("- {hosts: all, become: true, tasks: [{mtu: {mtu: 1400, undo_after: 3}}]}")
    with lab.popen(["remedy", "apply", path, "-i", lab.inventory, "-T", "60"]) as controller:
        eventually(lambda: mtu(node) == 1400)
        controller.kill()
    eventually(lambda: mtu(node) == 1500)
    assert lab.ssh(node, "echo in").stdout == "in\n"
    eventually(lambda: no_watchdog(node))


@pytest.mark.slow
def test_it_comes_back_where_the_open_connection_dies_too(node, remedy):
    node.spawn("""while sleep 0.01; do
        if [ $(</sys/class/net/eth0/mtu) = 1400 ]; then policy=DROP; else policy=ACCEPT; fi
        iptables -P INPUT $policy
    done""")
    node.delay_ssh(0.3)  # so that the network is gone before remedy's next request arrives
    result = remedy("apply", playbook("mtu: 1400, undo_after: 3"))
    assert result.status == 1
    assert "the watchdog put the MTU back" in result.tasks()[0]["message"], result
    assert mtu(node) == 1500


def test_networkd_brings_it_back_and_no_secret_is_shown(lab, converges):
    (node,) = lab.start(systemd=True)
    network = f"[Match]\nName=eth0\n[Link]\n# hunter2\n[Network]\nAddress={node.address}/16\n"
    node.write("/etc/systemd/network/lan.network", network)
    boot_network(node, "networkd")

    def effect():
        boot_network(node, "networkd")
        eventually(lambda: mtu(node) == 1400)

    applied = converges(
        playbook("mtu: 1400"), effect=effect, state=lambda: mtu(node), ignore=["/var/lib/systemd"]
    )
    assert applied.tasks()[0]["changes"][1]["diff"].endswith("+MTUBytes=1400\n")
    assert "hunter2" not in applied.stdout


def test_the_ifcfg_file_that_network_scripts_would_run_gets_it(node, remedy, converges):
    path = "/etc/sysconfig/network-scripts/ifcfg-lan"
    node.write("/etc/rc.d/rc3.d/S10network", "")
    node.write(f"{path}.bak", "DEVICE=eth0\n")
    node.write(path, f"# Created by cloud-init\nHWADDR={node.mac.upper()}\nMTU='1500' # ours\n")
    converges(playbook("mtu: 1400"), effect=lambda: node.sh(f". {path}; echo $MTU") == "1400")

    node.write("/usr/bin/cloud-init", "", mode=0o755)
    node.write("/etc/cloud/cloud.cfg", "updates: {network: {when: [boot]}}\n")
    (task,) = remedy("audit", playbook("mtu: 1400")).tasks()
    assert task["status"] == "held" and f"cloud-init writes {path} at each boot" in task["message"]


def test_an_audit_sees_what_an_earlier_task_writes_to_the_same_file(node, converges):
    node.write("/run/network/ifstate", "eth0=eth0\n")
    node.write("/etc/network/interfaces", "iface eth0 inet manual\n")
    earlier = "- lineinfile: {path: /etc/network/interfaces, line: '  alias lan'}\n            - mtu"
    converges(
        playbook("mtu: 1400").replace("- mtu", earlier),
        effect=lambda: node.read("/etc/network/interfaces").endswith(b"  alias lan\n  mtu 1400\n"),
    )


def test_a_stanza_that_overrides_the_right_lease_is_drift(node, remedy):
    node.write("/run/network/ifstate", "eth0=eth0\n")
    node.write("/var/lib/dhcp/dhclient.eth0.leases", "lease {\n  option interface-mtu 1500;\n}\n")
    node.write("/etc/network/interfaces", "iface eth0 inet dhcp\n  up ip link set eth0 mtu 1400\n")
    assert remedy("apply", playbook("mtu: 1500")).status == 0
    assert node.read("/etc/network/interfaces").endswith(b"eth0 mtu 1500\n")
    assert remedy("audit", playbook("mtu: 1500")).status == 0


def test_network_managers_ifcfg_profile_is_edited_and_loaded(node, converges):
    # Debian builds NetworkManager without ifcfg profiles, so this answers in nmcli's form.
    path = "/etc/sysconfig/network-scripts/ifcfg-Wired_connection_1"
    nmcli = f"""#!/bin/sh
        case $* in
          *--active) echo eth0:802-3-ethernet:{path} ;;
          *'device show') printf 'GENERAL.DEVICE:eth0\\nGENERAL.STATE:100 (connected)\\n' ;;
          'connection load '*) . "$3"; echo "${{MTU:-none}}" >>/run/NetworkManager/loaded ;;
        esac
    """
    node.write("/usr/bin/nmcli", nmcli, mode=0o755)
    node.write("/run/NetworkManager/loaded", "")
    node.write(path, 'NAME="Wired connection 1"\nDEVICE=eth0\n')
    converges(playbook("mtu: 1400"))
    assert node.read("/run/NetworkManager/loaded") == b"1400\nnone\n"


UNIT = "/etc/systemd/system/multi-user.target.wants/tune.service"
TUNE = "#!/bin/sh\nfor nic in eth0; do\n  ip link set $nic mtu 1400\ndone\n"


@pytest.mark.parametrize(
    "files",
    [
        {UNIT: "[Service]\nExecStart=/bin/sh /opt/tune.sh\n", "/opt/tune.sh": TUNE},
        {UNIT: "[Service]\nExecStart=ip link set eth0 mtu 1400\nExecStop=ip link set eth0 mtu 1500\n"},
        {UNIT: "[Service]\nExecStart=sh -c 'true; \\\n  ip link set eth0 mtu 1400'\n"},
        {"/etc/rc.local": "#!/bin/sh\n/root/tune >/dev/null\nexit 0\n", "/root/tune": TUNE},
        {"/etc/cron.d/tune": "@reboot root /usr/local/bin/tune\n", "/usr/local/bin/tune": TUNE},
        {"/etc/network/if-up.d/tune": "#!/bin/sh\nMTU=1400\nip link set $IFACE mtu $MTU\n"},
    ],
)
def test_one_that_a_script_sets_at_boot_is_left_alone(node, remedy, files):
    node.write("/run/network/ifstate", "eth0=eth0\n")
    node.write("/etc/network/interfaces", "iface eth0 inet manual\n")
    node.run("ip link set eth0 mtu 1400")
    for path, text in files.items():
        node.write(path, text, mode=0o755)
    result = remedy("audit", playbook("mtu: 1400"))
    assert result.status == 0, result
    assert "gives eth0 the MTU 1400" in remedy("audit", playbook("mtu: 1300")).tasks()[0]["message"]
