"""Which nodes a playbook runs on, and that it leaves the others alone."""

import pytest

from lab import ascend
from lab.machine import PROJECT
from tests.shipped.reading import failed, remaining, with_status


def test_nodes_of_another_kind_are_told_so_and_not_changed(lab, remedy):
    nodes = lab.start(2)
    nodes[0].admit_only_ssh()
    before = [(node.snapshot(), node.sh("iptables -S")) for node in nodes]
    for playbook, group in {
        "ascend": "ascend",
        "hccl": "ascend",
        "nccl": "nvidia",
        "paddle-ps": "pservers",
    }.items():
        refused = remedy("apply", playbook, "--tags", "name-unresolved,port-blocked")
        assert refused.status == 1
        (message,) = failed(refused).values()
        assert "nothing was changed" in message
        assert f"`{group}`" in message
    assert [(node.snapshot(), node.sh("iptables -S")) for node in nodes] == before


def test_bare_nodes_of_the_group_converge_and_outsiders_are_left_out(lab, remedy, shell):
    """They have devices and one script each, and no ATB, tools, driver files or Docker."""
    *members, outsider = lab.start(3)
    for node in members:
        node.run("mknod -m 666 /dev/davinci0 c 1 7; mknod -m 666 /dev/davinci_manager c 1 7")
        node.write(f"{ascend.HOME}/ascend-toolkit/set_env.sh", "export ASCEND_HOME_PATH=/opt\n")
    members[1].write(f"{ascend.HOME}/nnal/atb/set_env.sh", "export ATB_HOME_PATH=/atb\n")
    lab.add_group("ascend", members)
    before = outsider.snapshot()

    assert remaining(remedy("apply", PROJECT / "playbooks/ascend.yml")) == []
    audit = remedy("audit", "ascend")
    assert remaining(audit) == []
    assert list(audit.json["hosts"]) == ["node1", "node2"]
    assert shell(members[0])["ASCEND_HOME_PATH"] == "/opt"
    assert shell(members[1])["ATB_HOME_PATH"] == "/atb"
    assert b"node3" not in members[0].read("/etc/hosts")
    assert outsider.snapshot() == before


def test_a_list_of_names_is_inventory_enough(lab, remedy):
    first, second = lab.start(2)
    for node in (first, second):
        ascend.install_ascend(node)
    assert remaining(remedy("apply", "hccl", inventory="node1,node2")) == []
    assert first.sh("getent hosts node2").split()[0] == second.address


@pytest.mark.parametrize("playbook", ["network", pytest.param("paddle-ps", marks=pytest.mark.slow)])
def test_a_single_machine_needs_no_cluster_address(node, remedy, shell, playbook):
    node.run("ip route del default; ip address add 192.0.2.1/24 dev eth0")
    assert remaining(remedy("apply", playbook, inventory="node1,")) == []
    assert "GLOO_SOCKET_IFNAME" not in shell(node)


@pytest.mark.slow
def test_an_audit_without_root_says_what_it_cannot_tell(lab, remedy):
    for node in lab.start(2):
        ascend.install_ascend(node)
        node.admit_only_ssh()
    audit = remedy("audit", "ascend", "--no-become")
    assert audit.status == 3
    assert list(with_status(audit, "undetermined")) == ["Peers get through the firewall"]
    assert "Every place has CANN" in with_status(audit, "drifted")
