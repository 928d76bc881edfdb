"""The script that looks around in a place, and the choice of training containers."""

import subprocess

import pytest

from remedy.formats.container.inspect import Container
from remedy.job import probe
from remedy.job.containers import roster


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_the_probe_finds_packages_without_python(tmp_path, shell):
    if subprocess.run(["sh", "-c", f"command -v {shell}"], capture_output=True).returncode:
        pytest.skip(f"no {shell}")
    for folder in (
        "my conda/bin",
        "my conda/lib/python3.10/site-packages/torch",
        "my conda/envs/ocr/lib/python3.9/site-packages/paddlepaddle-3.0.0.dist-info",
        ".local/lib/python3.11/site-packages/vllm-0.9.1+empty.dist-info",
        ".local/lib/python3.11/site-packages/pandas-2.0.dist-info",
        "src/mindspeed",
    ):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "my conda/bin/torchrun").touch(0o755)
    (tmp_path / ".nccl.conf").write_bytes(b"NCCL_SOCKET_IFNAME=ib0\r\n")
    variables = {
        "HOME": str(tmp_path),
        "PATH": f"{tmp_path}/my conda/bin:/usr/bin:/bin",
        "PYTHONPATH": f"{tmp_path}/src",
        "ODD": "two\nlines='\"",
        probe.VARIABLE: probe.ON_NODE,
    }
    output = subprocess.run(
        [shell, "-c", f"echo Welcome; {probe.START}"], env=variables, capture_output=True
    ).stdout
    [sight] = probe.sights(output.decode())
    assert (
        sight.frameworks.items()
        >= {"torch": "", "paddle": "3.0.0", "vllm": "0.9.1+empty", "mindspeed": ""}.items()
    )
    assert "pandas" not in sight.frameworks
    assert sight.launchers["torchrun"] == f"{tmp_path}/my conda/bin/torchrun"
    assert sight.files[f"{tmp_path}/.nccl.conf"] == "NCCL_SOCKET_IFNAME=ib0\r\n"
    assert sight.variables["ODD"] == variables["ODD"]
    assert probe.sights(output.decode()[:-12]) == [], "one that was cut short says nothing"


def container(name, image="ubuntu", status="running", devices=(), env=(), labels=None, **host):
    listed = [{"PathOnHost": f"/dev/{each}", "PathInContainer": ""} for each in devices]
    config = {"Image": image, "Env": list(env), "Labels": labels}
    return Container(
        {
            "Id": "0" * 64,
            "Name": name,
            "Config": config,
            "HostConfig": {"Devices": listed, **host},
            "State": {"Status": status},
        }
    )


CONTAINERS = [
    container("train", status="exited"),
    container("dev", devices=["davinci0"]),
    container("share", devices=["vdavinci100"]),
    container("by-runtime", env=["ASCEND_VISIBLE_DEVICES=Ascend910-2"], Runtime="ascend"),
    container("gpu-dev", DeviceRequests=[{"Driver": "nvidia", "Count": -1}]),
    container("postgres", Privileged=True),
    container("last-year", status="exited", devices=["davinci0"]),
    container("pod", devices=["davinci0"], labels={"io.kubernetes.pod.name": "p"}),
    container("metrics", image="npu-exporter:v6", devices=["davinci0"]),
    container("npu-mon", image="cann:8", devices=["davinci_manager"]),
    container("serve", image="quay.io/ascend/vllm-ascend:v0.9"),
    container("own-image", env=["ASCEND_TOOLKIT_HOME=/usr/local/Ascend/ascend-toolkit/latest"]),
    container("compile", image="cann:8", env=["ASCEND_VISIBLE_DEVICES=void"]),
]


@pytest.mark.parametrize(
    ("wanted", "named", "unnamed", "hopefuls", "missing"),
    [
        (None, "train", "dev share by-runtime gpu-dev", "serve own-image", ""),
        ([], "", "", "", ""),
        (["*dev", "pod", "job-*", "trian"], "dev gpu-dev pod", "", "", "trian"),
    ],
)
def test_which_containers_train(wanted, named, unnamed, hopefuls, missing):
    found = roster(CONTAINERS, wanted)
    trainers = [
        [each.name for each in found.trainers if each.named == is_named] for is_named in (True, False)
    ]
    assert [*trainers, [*found.hopefuls], [*found.missing]] == [
        text.split() for text in (named, unnamed, hopefuls, missing)
    ]
