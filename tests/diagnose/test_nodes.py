"""`diagnose -i` and `--fix` on real nodes."""

import subprocess

import pytest

from lab import ascend, failures, jobs
from lab.frameworks import TORCH
from lab.nvidia import install_nvidia
from tests.diagnose.asking import confirmed, reason, verdicts
from tests.shipped.staging import know_each_other

slow = pytest.mark.slow
UNRESOLVED = (
    "[W socket.cpp:697] [c10d] The IPv6 network addresses of (node1, 29500) cannot be retrieved "
    "(gai error: -2 - Name or service not known).\n"
)
TIMEOUT = "[c10d] The client socket has timed out after 60s while trying to connect to (node1, 29500).\n"
NO_INTERFACE = "node1:7:7 [0] NCCL WARN Bootstrap : no socket interface found\n"


def test_only_what_is_confirmed_is_fixed(lab, diagnose):
    first, second = nodes = lab.start(2)
    before = [node.snapshot() for node in nodes]
    tested = diagnose(UNRESOLVED + TIMEOUT)
    assert tested.status == 3
    assert "node2" in confirmed(tested)["name-unresolved"]
    assert list(verdicts(tested).items()) == [
        ("name-unresolved", "confirmed"),
        ("hostname-loopback", "confirmed"),
        ("peer-not-ready", "untested"),
        ("port-blocked", "ruled-out"),
    ]
    assert [node.snapshot() for node in nodes] == before

    fixed = diagnose(UNRESOLVED + TIMEOUT, "--fix", json=False)
    assert fixed.status == 0, fixed
    assert "name-unresolved (confirmed)" in fixed.stdout
    assert f"+{first.address}" in fixed.stdout
    assert "To undo: remedy rollback" in fixed.stdout
    assert fixed.stdout.endswith("The rehearsal now passes on node[1-2].\n")
    assert second.sh("getent hosts node1").split()[0] == first.address
    assert "SOCKET_IFNAME" not in lab.ssh(first, "env").stdout
    again = diagnose(UNRESOLVED + TIMEOUT, "--fix", json=False)
    assert (again.status, again.stdout.splitlines()[0]) == (0, "No fault was found on node[1-2].")
    assert "peer-not-ready (possible by the log, not confirmed)" in again.stdout
    assert "Nothing was changed" in again.stdout


def test_a_port_that_the_log_names_is_tried_and_the_node_that_blocks_it_is_named(lab, diagnose):
    first, second = nodes = lab.start(2)
    know_each_other(nodes)
    first.run("iptables -A INPUT -p tcp --dport 12345 -j REJECT")
    assert diagnose().status == 0
    fixed = diagnose(TIMEOUT.replace("29500", "12345"), "--fix")
    assert (fixed.status, confirmed(fixed)) == (0, {"port-blocked": ["node1"]}), fixed
    assert fixed.json["findings"][0]["cause"] == "port-blocked"
    assert fixed.json["run"]["hosts"]["node1"]["status"] == "changed"
    first.listen(12345)
    assert second.connects(first, 12345)


def test_a_log_hides_nothing_and_the_printed_command_mends_it(lab, diagnose):
    first, second, _ = nodes = lab.start(3)
    know_each_other(nodes)
    second.run("iptables -A INPUT -p tcp --dport 29500 -j REJECT")
    garbled = "[c10d] The client socket has failed to connect to [ead0:0:726::]:3074 "
    garbled += "(errno: 110 - Connection timed out).\n"
    for log in ("starting\n", "torch.OutOfMemoryError: CUDA out of memory\n", garbled + TIMEOUT):
        result = diagnose(log)
        assert (result.status, confirmed(result)) == (3, {"port-blocked": ["node2"]}), result
    heading, *_, fix = diagnose(None, "-e", "training_user=ops", json=False).stdout.splitlines()
    assert heading.startswith("1. port-blocked (confirmed) on node2:")
    assert fix.split(None, 1)[1].endswith("-e training_user=ops --fix")
    assert confirmed(diagnose(None, "-l", "node1")) == {"port-blocked": ["node2"]}
    assert lab.run(fix.split(None, 1)[1]).returncode == 0
    second.listen(29500)
    assert first.connects(second, 29500)


def test_the_log_orders_the_causes_and_the_sender_that_drops_is_blamed(lab, diagnose):
    first, second = nodes = lab.start(2)
    know_each_other(nodes)
    first.run(f"iptables -A OUTPUT -d {second.address} -p tcp --syn -j REJECT --reject-with tcp-reset")
    failures.export(second, GLOO_SOCKET_IFNAME="eth9")
    both = [("gloo-no-interface", ["node2"]), ("port-blocked", ["node1"])]
    assert list(confirmed(diagnose()).items()) == both
    fixed = diagnose(TIMEOUT, "--fix")
    assert (fixed.status, list(confirmed(fixed).items())) == (3, both[::-1])
    assert "its own firewall" in reason(fixed, "port-blocked")
    assert second.sh("iptables -S INPUT") == "-P INPUT ACCEPT"
    assert confirmed(diagnose()) == dict(both[1:])


def test_a_pipe_is_read_unasked_and_an_idle_one_is_not_waited_for(lab, node):
    line = f"remedy diagnose --json -i {lab.inventory}"
    assert "ruled-out" in lab.run(line, input="ifa != nullptr. Unable to find address for: eth9\n").stdout
    assert lab.run("remedy diagnose", input=NO_INTERFACE).returncode == 3
    assert lab.run("remedy diagnose </dev/null").returncode == 2
    with lab.popen(line, stdin=subprocess.PIPE) as idle:
        assert (idle.wait(60), "name it as -" in idle.stderr.read()) == (0, True)


def test_groups_that_do_not_train_together_are_asked_apart(lab, diagnose):
    first, second, store = lab.start(3)
    know_each_other([first, second])
    for node in (first, second):
        install_nvidia(node)
    lab.add_group("nvidia", [first, second])
    result = diagnose()
    assert (result.status, result.json["findings"]) == (0, []), result
    store.run("chmod 755 /dev/shm")
    assert confirmed(diagnose()) == {"shm-not-writable": ["node3"]}


def test_a_sound_node_and_one_of_another_kind_confirm_nothing(lab, diagnose):
    gpu, plain = nodes = lab.start(2)
    know_each_other(nodes)
    install_nvidia(gpu)
    sound = diagnose(NO_INTERFACE, "--fix")
    assert (sound.status, verdicts(sound), "run" in sound.json) == (
        0,
        {"nccl-no-interface": "ruled-out"},
        False,
    )

    failures.export(gpu, NCCL_SOCKET_IFNAME="ib9")
    gpu.write("/etc/nccl.conf", "NCCL_SOCKET_IFNAME=ib9\n")
    before = plain.snapshot()
    fixed = diagnose(NO_INTERFACE + "OSError: libmki.so: cannot open shared object file\n", "--fix")
    assert verdicts(fixed) == {"nccl-no-interface": "confirmed", "atb-env-missing": "untested"}
    assert fixed.status == 3, "the likely cause that was not tested remains"
    assert plain.snapshot() == before


def test_a_node_that_is_down_rules_nothing_out(lab, diagnose):
    _, second = lab.start(2)
    second.stop()
    result = diagnose("ifa != nullptr. Unable to find address for: eth9\n", "-T", "1")
    assert (result.status, verdicts(result)["gloo-no-interface"]) == (4, "untested")
    assert reason(result, "gloo-no-interface", "node2").startswith("unreachable")
    assert [each["host"] for each in result.json["unseen"]] == ["node2"]


def test_all_playbooks_share_one_login(node, diagnose):
    install_nvidia(node)
    node.write("/etc/ssh/sshrc", "echo $SSH_CONNECTION >>/tmp/logins\n")
    node.write("/etc/nccl.conf", "NCCL_SOCKET_IFNAME=ib9\n")
    log = NO_INTERFACE + UNRESOLVED + TIMEOUT + "libmki.so: cannot open\n"
    assert "nccl-no-interface" in confirmed(diagnose(log))
    assert node.sh("sort -u /tmp/logins | wc -l; rm /tmp/logins") == "1"
    assert "run" in diagnose(log, "--fix").json
    assert node.sh("sort -u /tmp/logins | wc -l") == "2", "a login's limits are read anew after a write"


@pytest.mark.parametrize("answer", ["n", pytest.param("y", marks=slow)])
def test_the_terminal_is_asked_though_the_log_came_down_a_pipe(lab, node, tmp_path, answer):
    install_nvidia(node)
    node.write("/etc/nccl.conf", "NCCL_SOCKET_IFNAME=ib9\n")
    line = f"echo '{NO_INTERFACE.strip()}' | remedy diagnose - --fix -i {lab.inventory}"
    done = lab.run(["script", "-qec", line, "/dev/null"], input=f"{answer}\n", cwd=tmp_path)
    assert "Apply these changes?" in done.stdout
    assert (done.returncode, b"ib9" in node.read("/etc/nccl.conf")) == (
        (3, True) if answer == "n" else (0, False)
    )


# Each is a line of a log, and what makes it true of node2.
FAULTS = {
    "gloo-no-interface": ("ifa != nullptr", "echo export GLOO_SOCKET_IFNAME=eth9 >>~ops/.bashrc"),
    "hccl-no-interface": (
        "get host ip fail by socket Ifname",
        "echo export HCCL_IF_IP=192.0.2.9 >>~ops/.bashrc",
    ),
    "proxy-intercepts": ("HTTP proxy returned response code 503", "echo export http_proxy=p >>~ops/.bashrc"),
    "mtu-mismatch": ("Check socket failed, ret[4]", "ip link set eth0 mtu 1400"),
    "name-unresolved": (
        "gaierror: Name or service not known",
        "sed -i 's/.* node1/192.0.2.9 node1/' /etc/hosts",
    ),
    "hostname-loopback": ("Gloo connectFullMesh failed", "sed -i '1i 127.0.1.1 node2' /etc/hosts"),
    "nccl-wrong-interface": (
        "NCCL WARN Connect to 172.17.0.1<4000> failed : Connection refused",
        "ip link add br-1 up type bridge; ip link add v0 up master br-1 type veth peer name v1;"
        "ip link set v1 up; ip address add 172.17.0.1/16 dev br-1",
    ),
    "device-permission": ("open /dev/davinci0: Permission denied", "chmod 660 /dev/davinci*"),
    "tls-mismatch": ("EI0016", "printf 'tls_enable_%s=0\\n' 0 1 2 3 4 5 6 7 >>/etc/hccn.conf"),
}


@slow
def test_each_fault_is_confirmed_only_once_it_is_there(lab, diagnose):
    _, second, _ = nodes = lab.start(3)
    know_each_other(nodes)
    for node in nodes:
        ascend.install_ascend(node)
        install_nvidia(node)
    assert list(confirmed(diagnose(None, "--fix"))) == ["cann-env-missing", "atb-env-missing"]
    log = "".join(f"{line}\n" for line, _ in FAULTS.values())
    assert confirmed(diagnose(log)) == {}
    for _, fault in FAULTS.values():
        second.run(fault)
    result = diagnose(log)
    found = confirmed(result)
    assert {cause: reason(result, cause, "node2") for cause in FAULTS.keys() ^ found.keys()} == {}
    assert [cause for cause, names in found.items() if "node2" not in names] == []
    assert [cause for cause, names in found.items() if "node3" in names] == []


@slow
def test_an_ascend_shell_and_paddles_roles_are_confirmed_and_fixed(lab, diagnose):
    server, trainer = nodes = lab.start(2)
    know_each_other(nodes)
    for node in nodes:
        ascend.install_ascend(node)
        failures.export(node, FLAGS_rpc_deadline="30000")
    lab.add_group("pservers", [server])
    lab.add_group("trainers", [trainer])
    lines = {
        "cann-env-missing": "libascendcl.so: cannot open",
        "atb-env-missing": "libmki.so: cannot open",
        "xccl-backend-unset": "FLAGS_selected_s is needed",
        "paddle-env-missing": "ValueError: Can not find TRAINING_ROLE",
        "rpc-deadline": "meets grpc error:Deadline Exceeded",
        "rank-table-invalid": "EI0004",
    }
    log = "\n".join(lines.values())
    fixed = diagnose(log, "--fix")
    assert {cause: reason(fixed, cause) for cause in lines.keys() ^ confirmed(fixed).keys()} == {}
    assert fixed.status == 0, fixed
    assert confirmed(diagnose(log)) == {}


@slow
def test_a_busy_container_is_held_until_disrupt(node, diagnose):
    ascend.install_ascend(node)
    assert diagnose(None, "--fix").status == 0
    node.start_docker()
    node.run("docker run --detach --stop-timeout 0 --name train train:1 sleep infinity")
    node.run("docker exec --detach train nc -l -p 9000")
    log = "Unexpected bus error encountered in worker. This might be caused by insufficient shared memory\n"

    def shm():
        return int(node.sh("docker inspect -f '{{.HostConfig.ShmSize}}' train"))

    held = diagnose(log, "--fix", "--yes")
    assert list(confirmed(held)) == ["shm-too-small", "device-not-in-container"]
    assert (held.status, shm()) == (3, 2**26), held
    assert held.json["findings"][0]["playbook"]["name"] == "ascend", "the log does not say so; the node does"
    assert (diagnose(log, "--fix", "--disrupt").status, shm()) == (0, 2**30)


@slow
def test_a_users_cause_is_confirmed_and_fixed_by_their_playbook(node, diagnose, tmp_path):
    task = "{copy: {content: x, dest: /tmp/scratch}, tags: stale}"
    (tmp_path / "own.yml").write_text(
        f"- hosts: all\n  tasks: [{task}, {{file: {{path: /tmp/other, state: touch}}}}]"
    )
    (tmp_path / "signatures.yml").write_text(
        "causes: [{id: stale, title: t, why: w, advice: a, playbooks: [{name: own.yml, action: fixes}]}]\n"
        "signatures: [{id: s, patterns: [Stale], causes: {stale: 90}, example: Stale}]"
    )
    fixed = diagnose("Stale scratch file", "--fix", "--signatures", "signatures.yml")
    assert (fixed.status, node.sh("ls /tmp/scratch /tmp/other 2>/dev/null || true")) == (0, "/tmp/scratch"), (
        fixed
    )


@slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("cause", ["name-unresolved", "hostname-loopback", "port-blocked"])
def test_a_real_gloo_job_runs_after_diagnose_has_fixed_it(lab, diagnose, cause):
    nodes = TORCH.start(lab, 2)
    if cause != "name-unresolved":
        know_each_other(nodes)
    for node in nodes:
        if cause == "hostname-loopback":
            node.run(f"sed -i 's/.* {node.name}/127.0.1.1 {node.name}/' /etc/hosts")
        if cause == "port-blocked":
            node.admit_only_ssh()
    job = jobs.gloo_all_reduce(lab, seconds=10)
    assert not job.succeeded
    fixed = diagnose(job.log, "--fix")
    assert (fixed.status, fixed.json["findings"][0]["cause"]) == (0, cause), (job.log, fixed)
    assert cause in confirmed(fixed)
    job = jobs.gloo_all_reduce(lab)
    assert job.succeeded, job.log


def test_an_interface_that_is_baked_into_an_image_is_confirmed(node, diagnose):
    node.start_docker()
    options = "--detach --stop-timeout 0 --name train --network host -e GLOO_SOCKET_IFNAME=bond0"
    node.run(f"docker run {options} train:1 sleep infinity")
    result = diagnose("ifa != nullptr. Unable to find address for: bond0\n")
    assert confirmed(result) == {"gloo-no-interface": ["node1"]}
    assert reason(result, "gloo-no-interface").startswith("in container train")
