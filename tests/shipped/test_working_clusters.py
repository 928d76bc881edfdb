"""A cluster on which jobs run is left alone, however it was set up."""

import pytest

from lab import ascend, failures
from lab.nvidia import install_nvidia
from tests.shipped.reading import remaining, said, targets
from tests.shipped.staging import (
    CONTROL_DEVICES,
    DRIVER_MOUNTS,
    IDLE,
    SOURCE_CANN,
    add_network,
    at_top,
    container_ids,
    install_only_the_driver,
    install_package,
    know_each_other,
    on,
)

slow = pytest.mark.slow


def test_right_names_are_enough_and_advice_waits_for_harden(lab, leaves_alone, converges, job, shell):
    first, _ = know_each_other(lab.start(2))
    failures.export(first, https_proxy="http://127.0.0.1:3128")
    assert job() is None
    advice = said(leaves_alone("network"))
    assert "advice: set GLOO_SOCKET_IFNAME=eth0" in advice
    assert "advice: at the prompt of ops, a proxy is set" in advice

    def effect():
        assert shell(first)["GLOO_SOCKET_IFNAME"] == "eth0"
        assert "node2" in shell(first, prompt=True)["no_proxy"].split(",")
        assert job() is None

    converges("network", args=["--tags", "harden"], effect=effect)


def test_nccl_stays_on_the_fast_interfaces_that_it_was_given(lab, leaves_alone):
    nodes = know_each_other(lab.start(2))
    add_network(lab, "10.80.0", "ib0")
    add_network(lab, "10.81.0", "ib1")
    for node in nodes:
        install_nvidia(node)
        node.write("/etc/nccl.conf", "NCCL_SOCKET_IFNAME=ib0,ib1\n")
        at_top(node, "export NCCL_SOCKET_IFNAME=ib0,ib1")
    nodes[0].start_docker()
    nodes[0].run(
        f"docker run {IDLE} --name colleague --network host --device /dev/nvidia0 "
        "-e NCCL_SOCKET_IFNAME=ib0,ib1 train:1 sleep infinity"
    )
    leaves_alone("nccl")


def test_a_wrong_nccl_setting_is_a_fault_only_where_there_are_gpus(lab, remedy, leaves_alone):
    first, _ = know_each_other(lab.start(2))
    at_top(first, "export NCCL_SOCKET_IFNAME=gone0")
    assert "NCCL does not start by NCCL_SOCKET_IFNAME=gone0" in said(leaves_alone("network"))
    assert remedy("audit", "network", "-e", "training_libraries=gloo,nccl").status == 3
    first.run("touch /dev/kfd")
    assert remedy("audit", "network").status == 3


def test_a_cluster_address_on_loopback(lab, leaves_alone, job):
    first, second = nodes = know_each_other(lab.start(2), lambda node: on("10.99.0", node))
    for node, peer in ((first, second), (second, first)):
        node.run(f"ip address add {on('10.99.0', node)}/32 dev lo")
        node.run(f"ip route add {on('10.99.0', peer)} via {peer.address}")
    assert job() is None
    for node in nodes:
        install_nvidia(node)
    leaves_alone("nccl", "-e", "cluster_subnet=10.99.0.0/24")


def test_a_fix_for_nics_of_different_names_survives_being_handed_on(lab, remedy, leaves_alone, job, shell):
    first, second = nodes = know_each_other(lab.start(2), lambda node: on("10.80.0", node))
    add_network(lab, "10.80.0", ["enp4s0", "enp6s0"])
    leaves_alone("network")

    for node in nodes:
        install_nvidia(node)
        at_top(node, "export GLOO_SOCKET_IFNAME=gone0 NCCL_SOCKET_IFNAME=gone0")
        node.run(f"sed -i 's/.* {node.name}/127.0.1.1 {node.name}/' /etc/hosts")
    assert remaining(remedy("apply", "network", "-e", "cluster_subnet=10.80.0.0/24")) == []
    assert job() is None
    assert "GLOO_SOCKET_IFNAME" not in shell(first), "no one name is right on both"
    assert shell(first)["NCCL_SOCKET_IFNAME"] == shell(second)["NCCL_SOCKET_IFNAME"] == "enp4s0,enp6s0"


def test_a_value_is_the_bare_name_where_that_is_unambiguous(lab, remedy, shell):
    first, _ = nodes = know_each_other(lab.start(2))
    add_network(lab, "10.80.0", "eth1")
    options = "--tags", "nccl-no-interface", "-e", "cluster_subnet=10.80.0.0/24"
    for wanted in ("eth1", "=eth1"):
        for node in nodes:
            at_top(node, "export NCCL_SOCKET_IFNAME=gone0")
        assert remaining(remedy("apply", "network", *options)) == []
        assert shell(first)["NCCL_SOCKET_IFNAME"] == wanted
        assert remedy("rollback").status == 0
        if wanted == "eth1":
            add_network(lab, "10.81.0", "eth10", joined=False)


def test_a_mark_that_is_only_cleared_blocks_nothing(lab, leaves_alone):
    for node in know_each_other(lab.start(2)):
        node.run("iptables -A INPUT -j MARK --set-xmark 0x0/0xf0000")
        node.run("iptables -A INPUT -m mark --mark 0x8000/0x8000 -j DROP")
    leaves_alone("network", "-e", "peer_ports=all")


def test_gloo_runs_with_one_name_on_loopback_because_nobody_dials_it(lab, leaves_alone, job):
    first, _ = know_each_other(lab.start(2))
    first.run("sed -i 's/.* node1/127.0.1.1 node1/' /etc/hosts")
    assert job() is None
    assert "advice: in the shells of ops, Gloo offers 127.0.1.1" in said(leaves_alone("network"))


def test_names_of_the_inventory_may_be_the_operator_s_own(lab, remedy):
    first, second = know_each_other(lab.start(2))
    for inventory in (
        f"[all]\na ansible_host={first.address}\nb ansible_host={second.address}\n",
        f"{first.address},{second.address}",
    ):
        assert remaining(remedy("audit", "network", inventory=inventory)) == []


def test_the_cann_in_use_is_followed(node, remedy, leaves_alone, shell):
    ascend.install_ascend(node)
    node.run(f"cp -a {ascend.HOME} /home/ops/cann8; sed -i s/=8.0.0/=7.0.0/ {ascend.TOOLKIT}/*/*.info")
    node.run("cat >>/home/ops/.bashrc", input=". ~/cann8/ascend-toolkit/set_env.sh\n")
    assert remaining(remedy("apply", "ascend")) == []
    for prompt in (False, True):
        assert shell(node, prompt)["ASCEND_HOME_PATH"] == "/home/ops/cann8/ascend-toolkit/latest"
        assert shell(node, prompt)["ATB_HOME_PATH"].startswith("/home/ops/cann8/nnal/atb/")
    leaves_alone("ascend", "hccl")


def test_pytorch_on_ascend_needs_no_table_no_atb_and_nothing_of_paddle_s(lab, leaves_alone):
    for node in know_each_other(lab.start(2)):
        ascend.install_ascend(node)
        install_package(node, "torch")
        at_top(node, SOURCE_CANN.partition("\n")[0])
    advice = said(leaves_alone("ascend", "hccl"))
    assert "advice: there is no rank table" in advice
    assert "PADDLE" not in advice


def test_containers_that_nobody_named_and_that_work_are_left_alone(node, leaves_alone):
    install_only_the_driver(node)
    node.run("cp -a /usr/local/bin/npu-smi /usr/local/sbin/; mknod /dev/vdavinci100 c 1 7")
    whole = f"{CONTROL_DEVICES} {DRIVER_MOUNTS}"
    for name, options in {
        "vllm-ascend": f"--network host --device /dev/davinci0 {whole}",
        "npu-mon": f"--device /dev/davinci_manager -v {ascend.HOME}/driver:{ascend.HOME}/driver",
        "virtual": f"--device /dev/vdavinci100:/dev/davinci100 {whole}",
        "renamed": f"--device /dev/davinci4:/dev/davinci0 {whole}",
        "cann-void": "-e ASCEND_VISIBLE_DEVICES=void",
    }.items():
        node.run(f"docker run {IDLE} --name {name} {options} train:1 sleep infinity")
    assert "looks meant" not in said(leaves_alone("ascend", "hccl"))


@slow
def test_a_named_container_keeps_its_share(node, remedy):
    install_only_the_driver(node)
    node.run("mknod /dev/vdavinci100 c 1 7")
    shares = {
        "virtual": ("--device /dev/vdavinci100:/dev/davinci100", "/dev/davinci100 /dev/davinci_manager"),
        "renamed": ("--device /dev/davinci4:/dev/davinci0", "/dev/davinci0 /dev/davinci_manager"),
        "none": ("-e ASCEND_VISIBLE_DEVICES=void", "/dev/davinci*"),
    }
    for name, (options, _) in shares.items():
        node.run(f"docker run {IDLE} --name {name} {options} train:1 sleep infinity")
    assert remaining(remedy("apply", "ascend", "-e", f"training_containers={','.join(shares)}")) == []
    for name, (_, devices) in shares.items():
        assert node.sh(f"docker exec {name} sh -c 'echo /dev/davinci*'") == devices


def test_an_unnamed_container_gets_only_what_it_cannot_work_without(node, remedy):
    install_only_the_driver(node)
    node.run(f"docker run {IDLE} --name half --device /dev/davinci2 train:1 sleep infinity")
    unrelated = node.sh(f"docker run {IDLE} --name web train:1 sleep infinity")

    done = remedy("apply", "ascend")
    assert (remaining(done), targets(done)) == ([], ["container half"])
    assert node.sh("docker exec half sh -c 'echo /dev/davinci*'") == "/dev/davinci2 /dev/davinci_manager"
    assert node.sh(f"docker exec half ls {ascend.HOME}/driver/lib64/driver") == "libascend_hal.so"
    assert node.sh("docker inspect -f '{{.HostConfig.ShmSize}}' half") == str(2**26)
    assert unrelated in container_ids(node)
    named = remedy(
        "audit", "ascend", "--tags", "device-not-in-container", "-e", "training_containers=web,wbe"
    )
    assert "there is no container wbe" in said(named)
    assert targets(named) == ["container web"]


def test_a_ban_on_a_port_stays_and_the_plan_names_what_peers_will_reach(lab, remedy, job):
    first, second = know_each_other(lab.start(2))
    first.run("iptables -A INPUT -p tcp --dport 2375 -j DROP")
    first.listen(2375, 6379)
    assert remaining(remedy("audit", "network")) == []
    first.admit_only_ssh()
    audit = remedy("audit", "network")
    told = str(audit.tasks())
    assert ("6379" in told, targets(audit, second)) == (True, [])
    assert remaining(remedy("apply", "network")) == []
    assert job() is None
    assert [second.connects(first, port) for port in (2375, 6379)] == [False, True]


def test_a_fix_that_stops_a_job_is_taken_back(lab, remedy, job):
    """The account's .bashrc reads nccl.conf, in a way that no model of the libraries could foresee."""
    nodes = know_each_other(lab.start(2))
    for node in nodes:
        node.run(
            "cat >>/home/ops/.bashrc",
            input="! grep -qs =eth /etc/nccl.conf || export GLOO_SOCKET_IFNAME=gone0\n",
        )
    before = [node.snapshot(["/var/lib/remedy"]) for node in nodes]
    assert job() is None

    done = remedy("apply", "network", "-e", "nccl_socket_ifname==eth0")
    assert done.status == 1
    assert "are taken back" in said(done)
    assert "Gloo does not start by GLOO_SOCKET_IFNAME=gone0" in said(done)
    assert [node.snapshot(["/var/lib/remedy"]) for node in nodes] == before
    assert job() is None


def test_a_stated_value_that_cannot_work_is_not_set(lab, remedy):
    know_each_other(lab.start(2))
    add_network(lab, "10.80.0", "eth1", joined=False)
    for variable, cause in {
        "nccl_socket_ifname=ib9": "the stated value is not set",
        "cluster_subnet=10.80.0.0/24": "node2 cannot reach its cluster address 10.80.0.11",
    }.items():
        done = remedy("apply", "network", "-e", variable)
        assert (done.status, targets(done)) == (3, []), done
        assert cause in said(done)
