"""check_ascend and check_nvidia, on real nodes with stand-in devices."""

import pytest

from lab.ascend import HOME, install_ascend
from lab.nvidia import BRIDGE, DRIVER, install_nvidia
from remedy.resources.shared.vendor_check import who_differs

ASCEND = ("chips", "versions", "links", "tls")
NVIDIA = ("driver", "versions", "fabric-manager", "acs", "toolkit")


def playbook(vendor, topics, group="nodes", become=True):
    tasks = ", ".join(f"{{check_{vendor}: {{topic: {topic}, group: '{group}'}}}}" for topic in topics)
    return f"- {{hosts: nodes, become: {become}, tasks: [{tasks}]}}\n"


def faults(result, name):
    """For each task its faults, or None where it could not look."""
    found = [task.get("data", {}).get("faults") for task in result.tasks(name)]
    assert [task["status"] for task in result.tasks(name)] == ["failed" if each else "ok" for each in found]
    return found


def said(result, name, index):
    return result.tasks(name)[index]["message"]


@pytest.mark.parametrize(
    ("values", "odd", "text"),
    [
        ("", "", ""),
        ("11", "", ""),
        ("121", "b", "b has 2, where a,c have 1"),
        ("12", "ab", "a has 1, b has 2"),
        ("1123", "cd", "c has 2, d has 3, where a,b have 1"),
    ],
)
def test_who_is_odd(values, odd, text):
    assert who_differs(dict(zip("abcd", values, strict=False))) == (set(odd), text)


def test_ascend(lab, remedy):
    one, two, three = nodes = lab.start(3)
    for node in nodes:
        install_ascend(node, 2)
    checks = playbook("ascend", ASCEND)
    clean = remedy("audit", checks)
    assert [faults(clean, node) for node in nodes] == [[[]] * 4] * 3
    assert clean.host(two)["round_trips"] <= 4

    one.run("""sed -i 's/" OK /" Warning /' /usr/local/bin/npu-smi""")
    two.run("""sed -i 's/" OK /" Alarm /' /usr/local/bin/npu-smi; echo link_1=DOWN >>/etc/hccn.conf""")
    three.run(f"""
        sed -i s/^Version=.*/Version=7.7.0.1/ {HOME}/firmware/version.info
        printf 'tls_enable_%s=0\\n' 0 1 >>/etc/hccn.conf
    """)
    result = remedy("audit", checks)
    assert faults(result, one) == [[], [], [], []]
    assert faults(result, two) == [["device-fault"], [], ["npu-links"], []]
    assert faults(result, three) == [[], ["cann-version-mismatch"], [], ["tls-mismatch"]]
    assert "NPU 0 chip 0: Warning" in said(result, one, 0)
    assert "does not fit driver 24.1.0, which takes 7.0.0 to 7.5.99" in said(result, three, 1)
    assert "node3 has off, where node[1-2] have on" in said(result, three, 3)

    # The firmware's own list will do. The odd node is outside the run, so this one tells.
    three.run(f"echo 'compatible_version_drv=[24.1,24.1.]' >>{HOME}/firmware/version.info")
    one.run("echo tls_enable_1=0 >>/etc/hccn.conf")
    result = remedy("audit", checks, "-l", "node1")
    assert faults(result, one) == [[], ["cann-version-mismatch"], [], ["tls-mismatch"]]
    assert "node3 has 7.7.0.1" in said(result, one, 1)
    assert "TLS is off on NPU 1" in said(result, one, 3)
    three.run("echo link_0=DOWN >>/etc/hccn.conf")
    assert faults(remedy("audit", playbook("ascend", ASCEND, "node3"), "-l", "node3"), three) == [[]] * 4

    one.run(f"rm /usr/local/bin/npu-smi {HOME}/driver/tools/hccn_tool {HOME}/firmware/version.info")
    result = remedy("audit", playbook("ascend", ASCEND, "node1,node2"), "-l", "node1")
    assert (result.status, faults(result, one)) == (0, [None] * 4)
    assert "hccn_tool is not installed" in said(result, one, 2)


@pytest.mark.slow
def test_links_inside_a_super_pod_and_on_ascend_950(lab, remedy):
    one, two = nodes = lab.start(2)
    for node in nodes:
        install_ascend(node, 2)
        node.run("echo 7 >/etc/lab-super-pod")
    one.run("echo link_1=DOWN >>/etc/hccn.conf")

    def found():
        return faults(remedy("audit", playbook("ascend", ["links", "tls"]), "-l", "node1"), one)

    assert found() == [[], []]
    two.run("echo export HCCL_INTER_HCCS_DISABLE=TRUE >>/home/ops/.bashrc")
    assert found() == [["npu-links"], []]
    two.run("sed -i /HCCL/d /home/ops/.bashrc; echo 8 >/etc/lab-super-pod")
    assert found() == [["npu-links"], []]

    for node in nodes:
        node.run("mv /etc/lab-super-pod /etc/lab-950")
    assert found() == [["npu-links"], []]
    one.run("sed -i /link_1/d /etc/hccn.conf; printf 'tls_enable_%s=0\\n' 0 1 >>/etc/hccn.conf")
    assert found() == [[], ["tls-mismatch"]]


def test_nvidia(lab, remedy):
    good, b200, odd = lab.start(3)
    install_nvidia(good, nvswitch=True, fabric_manager=DRIVER)
    good.spawn(["nv-fabricmanager"])
    good.write("/usr/bin/nvidia-container-runtime-hook", "", mode=0o755)
    install_nvidia(b200, switch_adapter=True, fabric_manager=DRIVER, acs=True)
    install_nvidia(odd)
    odd.run(f"sed -i s/{DRIVER}/535.161.08/ /proc/driver/nvidia/version")
    result = remedy("audit", playbook("nvidia", NVIDIA))
    missing = ["container-toolkit-missing"]
    assert faults(result, good) == [[]] * 5
    assert faults(result, b200) == [[], [], ["fabric-manager-down"], ["acs-enabled"], missing]
    assert faults(result, odd) == [["driver-mismatch"], ["driver-mismatch"], [], [], missing]
    assert f"node3 has 535.161.08, where node[1-2] have {DRIVER}" in said(result, odd, 1)
    assert BRIDGE in said(result, b200, 3)

    odd.run("rm /proc/driver/nvidia/version /usr/bin/nvidia-smi")
    good.write("/usr/bin/nvidia-smi", "#!/bin/sh\necho No devices were found; exit 6\n", mode=0o755)
    result = remedy("audit", playbook("nvidia", NVIDIA[:3], become=False))
    assert faults(result, good) == [["device-fault"], [], []]
    assert faults(result, b200) == [[], [], None]
    assert faults(result, odd) == [["driver-not-loaded"], None, []]
    assert "node3 could not be checked" in said(result, good, 1)
