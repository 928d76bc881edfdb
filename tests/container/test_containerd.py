"""On a node with containerd and no Docker, containers are audited, and never changed."""

import pytest

from lab import Lab, ascend
from tests.shipped.reading import said
from tests.shipped.staging import CONTROL_DEVICES, know_each_other
from tests.support import Remedy

# Docker only lends its containerd and its image. The labels are those of nerdctl's source.
WITHOUT_DOCKER = """set -e
    mkdir /opt/root; docker export $(docker create train:1 sh) | tar -xC /opt/root
    kill $(cat /run/docker.pid); while [ -e /run/docker.pid ]; do sleep 0.05; done
    rm -f /usr/{,local/}{s,}bin/docker{,d} /run/docker.sock
    printf '#!/bin/sh\\ncat >/dev/null\\n' | install /dev/stdin /usr/bin/nvidia-container-cli
"""
RUN = "run --detach --null-io --env PATH=/bin --rootfs"
ROOT = "/opt/root"


def bound(path, options="rbind:ro"):
    return f"--mount type=bind,src={path},dst={path},options={options}"


@pytest.fixture
def lab(lab):
    with Lab(f"{lab.name}-containerd") as own:
        own.start(1)[0].start_docker()
        own.nodes[0].run(WITHOUT_DOCKER)
        yield own


def test_its_settings_are_read_in_every_namespace(lab, node, play, tmp_path):
    remedy = Remedy(lab, tmp_path)
    node.run(f"""set -e; mknod /dev/davinci0 c 1 5; mknod /dev/davinci1 c 1 5
        ctr -n work {RUN} --device /dev/davinci0 --net-host --env A=b {bound("/opt")} \\
            --cap-add CAP_IPC_LOCK --label nerdctl/name=train --label 'nerdctl/extraHosts=["db:10.0.0.2"]' \\
            {ROOT} 0a1b sleep infinity
        ctr containers create --rootfs --gpus 1 {ROOT} idle sh
        ctr containers create --rootfs --privileged --device /dev/davinci0 {ROOT} tool sh
        ctr -n k8s.io containers create --rootfs {ROOT} pod sh
        ctr -n k8s.io containers create --rootfs --label nerdctl/name=beside {ROOT} 2c3d sh
    """)
    facts = remedy("facts", "containers").host()["containers"]
    assert facts["engines"] == ["containerd"]
    assert [
        (each["name"], each["state"], each["gpus"], each["privileged"], each["npus"]) for each in facts["all"]
    ] == [
        ("idle", "exited", "device=1", False, []),
        ("tool", "exited", None, True, []),
        ("beside", "exited", None, False, []),
        ("train", "running", None, False, ["/dev/davinci0"]),
    ]
    has = "devices: /dev/davinci0, network: host, env: {A: b}, mounts: '/opt:ro', cap_add: IPC_LOCK"
    has += ", extra_hosts: {db: 10.0.0.2}, shm_size: 64m, ulimits: {nofile: 1024}"
    assert (clean := remedy("audit", play(f"name: train, {has}"))).status == 0, clean

    start = node.sh("ctr -n work containers info 0a1b; ctr -n work tasks ls")
    held = remedy("apply", play("name: train, devices: /dev/davinci*, shm_size: 1g"), "--disrupt")
    assert held.status == 3 and "only audited" in held.tasks()[0]["message"], held
    assert held.diffs()[0].endswith("- --shm-size 64m\n+ --device /dev/davinci1\n+ --shm-size 1g\n")
    assert node.sh("ctr -n work containers info 0a1b; ctr -n work tasks ls") == start

    missing = remedy("apply", play("name: other, image: 'train:1'"))
    assert "make it with containerd" in missing.stdout and "Docker" not in missing.stdout
    unseen = remedy("audit", play("name: train, shm_size: 1g", become=False))
    assert unseen.status and "become: true" in unseen.stdout


def test_a_job_is_rehearsed_in_it(lab, node, tmp_path):
    remedy = Remedy(lab, tmp_path)
    know_each_other([node])
    ascend.install_ascend(node, npus=2)
    kit = f"--device /dev/davinci0 {CONTROL_DEVICES} {bound(ascend.HOME)} {bound('/etc/hccn.conf')}"
    node.run(f"ctr {RUN} --net-host {kit} {ROOT} train sleep infinity")
    assert (clean := remedy("audit", "network")).status == 0, clean
    assert "only the settings" not in said(clean)

    node.run(f"ctr {RUN} --net-host --env GLOO_SOCKET_IFNAME=ib9 {kit} {ROOT} second sleep infinity")
    applied = remedy("apply", "network")
    assert applied.status and "GLOO_SOCKET_IFNAME=ib9" in said(applied) and "only audited" in said(applied)
