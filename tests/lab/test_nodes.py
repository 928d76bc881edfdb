import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab import Lab, LabError, ascend, demo
from lab.fleet import as_controller, directory_of, sweep
from lab.machine import PROJECT


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_node_is_a_clean_host_with_sshd_and_sudo(lab, python36):
    (node,) = lab.start(1)
    start = node.snapshot()
    seen = lab.ssh(node, f"hostname; id -un; sudo id -un; {python36} -V")
    assert seen.stdout.split()[:4] == ["node1", "ops", "root", "Python"]
    assert "Python 3.6." in seen.stdout
    assert "/dev/pts/" in lab.ssh(node, "tty", tty=True).stdout
    assert node.snapshot() == start
    assert node.sh("iptables-save; nft list ruleset; command -v netfilter-persistent || true") == ""
    assert node.run(["test", "-e", PROJECT / "pyproject.toml"], check=False).returncode == 1


def test_the_controller_has_no_route_out(lab):
    assert lab.run("ip -4 route", check=True).stdout.split()[0] == "10.77.0.0/16"
    assert lab.run("ip route show default; ip -6 route show default", check=True).stdout == ""


def test_the_machines_settings_are_read_only_in_a_node(node):
    assert node.run("test -w /proc/sys/vm/swappiness", check=False).returncode == 1
    on_machine = Path("/proc/sys/net/core/somaxconn").read_text()
    assert node.sh("sysctl -qw net.core.somaxconn=77; sysctl -n net.core.somaxconn") == "77"
    assert Path("/proc/sys/net/core/somaxconn").read_text() == on_machine


@pytest.mark.parametrize(
    ("change", "paths"),
    [
        ("echo x >>/etc/issue", {"/etc/issue"}),
        ("chmod 600 /etc/issue", {"/etc/issue"}),
        ("chown ops /etc/issue", {"/etc/issue"}),
        ("rm /etc/issue", {"/etc/issue"}),
        ("mkdir /tmp/d; ln -s /etc /tmp/d/l", {"/tmp/d", "/tmp/d/l"}),
        ("rm -r /etc/sudoers.d; mkdir /etc/sudoers.d", {"/etc/sudoers.d/ops", "/etc/sudoers.d/README"}),
        ("cp -p /etc/issue /etc/i; mv /etc/i /etc/issue", set()),
        ("mkdir -p /srv/state/kept; touch /srv/state/kept/1", set()),
        ("mkdir -p /srv/state/kept; touch /srv/state/kept2", {"/srv/state/kept2"}),
    ],
)
def test_a_snapshot_shows_exactly_what_changed(node, change, paths):
    before = node.snapshot(ignore=["/srv/state/kept"])
    node.run(change)
    after = node.snapshot(ignore=["/srv/state/kept"])
    assert {path for path, _ in before.items() ^ after.items()} == paths


def test_files_are_written_byte_for_byte_and_to_one_node(lab):
    first, second = lab.start(2)
    first.write("/home/ops/new/it's", b"\xd6\xd0\r\n", mode=0o640, owner="ops")
    assert first.read("/home/ops/new/it's") == b"\xd6\xd0\r\n"
    assert first.sh("stat -c '%U %a' /home/ops/new /home/ops/new/*") == "ops 755\nops 640"
    with pytest.raises(LabError, match="No such file"):
        second.read("/home/ops/new/it's")


def test_packets_meet_a_real_firewall(lab):
    server, client = lab.start(2)
    for protocol in ("tcp", "udp"):
        server.listen(7000, protocol=protocol)
        assert client.connects(server, 7000, protocol)
        assert client.connects(server.address6, 7000, protocol)
    server.admit_only_ssh()
    assert not client.connects(server, 7000, timeout=0.1)
    assert not client.connects(server, 7000, "udp", timeout=0.1)
    assert client.connects(server, 22)
    server.stop()
    assert not client.connects(server, 22, timeout=0.1)


def test_firewalld_and_persistence_are_there_on_request(node):
    node.start_firewalld()
    assert "table inet firewalld" in node.sh("nft list tables")
    node.enable_persistence()
    node.run("iptables -A INPUT -p tcp --dport 7000 -j ACCEPT; netfilter-persistent save")
    assert b"--dport 7000" in node.read("/etc/iptables/rules.v4")


def test_systemd_runs_services(lab):
    (node,) = lab.start(1, systemd=True)
    node.write("/etc/systemd/system/idle.service", "[Service]\nExecStart=/bin/sleep infinity\n")
    assert lab.ssh(node, "sudo systemctl start idle && systemctl is-active idle").stdout == "active\n"
    node.start_docker(python=True)
    assert node.sh("docker run --rm train-py:1 bash -c 'python3 -c \"print(6 * 7)\"'") == "42"


def test_the_delaying_proxy_relays_every_byte(lab, node):
    node.delay_ssh(0.01)
    text = "".join(f"{number}\n" for number in range(100_000))
    assert lab.ssh(node, "cat; echo ${SSH_CONNECTION##* }", input=text).stdout == text + "2200\n"


def test_a_broken_ascend_node_has_the_five_faults(lab):
    demo.start(lab, 2)
    holding = [effect for effect, holds in demo.effects(lab, *lab.nodes).items() if holds]
    assert holding == ["a stranger does not", "the container has its files"]
    assert lab.ssh(lab.nodes[0], "npu-smi info").stdout.count("910B3") == 8
    assert lab.nodes[0].run(["sh", f"{ascend.HOME}/ascend-toolkit/set_env.sh"], check=False).returncode


def test_a_name_is_taken_once_and_a_lab_is_bounded(lab):
    with pytest.raises(LabError, match="already up"):
        Lab(lab.name)
    with pytest.raises(LabError, match="no lab name"):
        Lab("two words")
    with pytest.raises(LabError, match="1 to 64"):
        lab.start(65)


def test_a_killed_owner_leaves_nothing_and_live_labs_stay(lab, node):
    name = f"{lab.name}-killed"
    script = f"""
from lab import Lab
lab = Lab({name!r})
node, = lab.start(1)
node.start_docker()
print(node.pid, lab.pid, lab.popen(["sleep", "600"]).pid, flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=PROJECT, text=True, **pipes) as owner:
        pids = owner.stdout.readline().split()
        groups = (directory_of(name) / "node1.cgroups").read_text().split()
        assert len(pids) == 3 and groups and all(map(os.path.isdir, groups))
        owner.send_signal(signal.SIGKILL)
    eventually(lambda: not any(os.path.exists(f"/proc/{pid}/ns/net") for pid in pids))
    sweep()
    assert not any(map(os.path.exists, [directory_of(name), *groups]))
    assert lab.ssh(node, "hostname").stdout == "node1\n"


def test_a_command_that_gets_in_as_the_lab_ends_does_not_start(lab):
    # nsenter opens the namespace, and can then lose the processor for any length of time.
    with open(f"/proc/{lab.pid}/ns/net") as namespace:
        words = as_controller(lab.pid, ["echo", "started"])
        late = ["nsenter", f"--net=/proc/{os.getpid()}/fd/{namespace.fileno()}", *words[words.index("env") :]]
        assert subprocess.run(late, capture_output=True).stdout == b"started\n"
        lab.down()
        assert subprocess.run(late, capture_output=True).stdout == b""


def test_a_persons_lab_stays_up_between_commands(lab):
    name = f"{lab.name}-person"

    def command(*words):
        argv = [sys.executable, "-m", "lab", words[0], name, *words[1:]]
        return subprocess.run(argv, cwd=PROJECT, capture_output=True, text=True)

    try:
        assert command("up", "2").returncode == 0
        assert command("on", "2", "touch", "-m", "/tmp/mark").returncode == 0
        assert command("run", "ssh", "-T", "node2", "ls /tmp").stdout == "mark\n"
        assert command("up").stderr == f"lab: lab {name} is already up\n"
    finally:
        assert command("down").returncode == 0
    assert not directory_of(name).exists()
