"""The shipped playbooks cure a virtual machine, and the cure outlasts its reboot."""

import pytest

from lab import ascend, failures
from lab.nvidia import install_nvidia
from tests.firewall.support import closed
from tests.vm.staging import at_login, rc_local

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]

HARDEN = ("--tags", "all,harden")
DEVICES = " ".join(f"/dev/{name}" for name in ("davinci0", "davinci1", *ascend.CONTROL_DEVICES))
# As the driver does at each boot, before Docker starts.
DRIVER = "".join(f"c {device} 0660 HwHiAiUser HwHiAiUser - 1:7\n" for device in DEVICES.split())


def test_ascend_and_hccl(lab, node, peer, lasts):
    for each in (node, peer):
        ascend.install_ascend(each, npus=2)
        each.write(failures.RANK_TABLE, '{"server_count": "2", "server_list": []}')
        ascend.start_container(each)
    lab.add_group("ascend", [node, peer])
    node.write("/etc/tmpfiles.d/ascend.conf", DRIVER)
    node.run(f"chmod 660 {DEVICES}")
    rc_local(node, closed("iptables-legacy"))
    failures.export(node, HCCL_BUFFSIZE="0x4000000")
    commands = {
        "name": "getent hosts node2 | xargs",
        "cann": "echo $ASCEND_TOOLKIT_HOME",
        "device": "true </dev/davinci0 && echo opens",
        "table": f"grep -c rank_id {failures.RANK_TABLE}",
        "buffer": "bash -ic 'echo $HCCL_BUFFSIZE'",
        "reserved": "cat /proc/sys/net/ipv4/ip_local_reserved_ports",
        "container": "sudo docker exec train ls /dev/davinci1",
    }
    wanted = {
        "name": "10.77.0.12 node2",
        "cann": f"{ascend.HOME}/ascend-toolkit/latest",
        "device": "opens",
        "table": "4",
        "buffer": "",
        "reserved": "60000-60031",
        "container": "/dev/davinci1",
        "port": True,
    }
    node.listen(60000)
    lasts(
        "ascend",
        "hccl",
        args=[*HARDEN, "-e", "training_containers=train"],
        observe=lambda: at_login(lab, node, commands) | {"port": peer.connects(node, 60000)},
        wanted=wanted,
        booted=lambda: node.listen(60000),
        ignore=["/etc/group-", "/etc/gshadow-"],
    )


def test_network_nccl_and_paddle_ps(lab, node, peer, lasts):
    for each in (node, peer):
        install_nvidia(each)
    lab.add_group("pservers", [node])
    lab.add_group("trainers", [peer])
    node.write("/etc/nccl.conf", "NCCL_SOCKET_IFNAME=eno1\n")
    failures.export(node, GLOO_SOCKET_IFNAME="eno1")
    rc_local(node, closed())
    commands = {
        "name": "getent hosts node2 | xargs",
        "gloo": "bash -ic 'echo $GLOO_SOCKET_IFNAME' | grep -c eno1",
        "nccl": "cat /etc/nccl.conf",
        "files": "ulimit -n | grep -cx 1024",
        "role": "paddle-ps-start printenv TRAINING_ROLE",
    }
    wanted = {
        "name": "10.77.0.12 node2",
        "gloo": "0",
        "nccl": "NCCL_SOCKET_IFNAME=eth0",
        "files": "0",
        "role": "PSERVER",
        "port": True,
    }

    def observe():
        listener = node.listen(6174)
        found = at_login(lab, node, commands) | {"port": peer.connects(node, 6174)}
        node.run(f"kill {listener}")
        return found

    lasts(
        "network",
        "nccl",
        "paddle-ps",
        args=HARDEN,
        observe=observe,
        wanted=wanted,
        booted=lambda: install_nvidia(node),
    )
