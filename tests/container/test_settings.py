import pytest
from pydantic import ValidationError

from remedy.formats.container.activity import Process, at_rest, at_work, parse_processes
from remedy.formats.container.settings import ContainerSettings, Device, Gpus, Mount
from remedy.resources.fixes.container import RESOURCE

ASCEND = ContainerSettings(runtime="ascend", env={"ASCEND_VISIBLE_DEVICES": "0-2,5"})
NVIDIA = ContainerSettings(runtime="nvidia", env={"NVIDIA_VISIBLE_DEVICES": "1"})


def devices(*texts):
    return ContainerSettings(devices={Device.parse(text).target: Device.parse(text) for text in texts})


def mounts(*texts):
    return ContainerSettings(mounts={Mount.parse(text).target: Mount.parse(text) for text in texts})


def visible(value, **more):
    return ContainerSettings(runtime="ascend", env={"ASCEND_VISIBLE_DEVICES": value, **more})


def capabilities(added="", dropped=""):
    return ContainerSettings(capabilities=frozenset(added.split()), dropped=frozenset(dropped.split()))


def gpus(text):
    return ContainerSettings(gpus=Gpus.parse(text))


@pytest.mark.parametrize(
    ("has", "wanted", "lacking"),
    [
        (devices("/dev/infiniband"), devices("/dev/infiniband/uverbs0"), []),
        (devices("/dev/a:r"), devices("/dev/a"), ["/dev/a"]),
        (devices("/dev/b:/dev/a"), devices("/dev/a"), ["/dev/a"]),
        (devices("/dev/davinci1"), devices("/dev/davinci10"), ["/dev/davinci10"]),
        (mounts("/dev:/dev"), devices("/dev/a"), ["/dev/a"]),
        (ContainerSettings(privileged=True), devices("/dev/a", "/dev/a:/dev/b"), ["/dev/a:/dev/b"]),
        (ContainerSettings(privileged=True), gpus("all"), ["all"]),
        (ASCEND, devices("/dev/davinci2", "/dev/davinci3", "/dev/hisi_hdc"), ["/dev/davinci3"]),
        (ASCEND, mounts("/usr/local/dcmi:/usr/local/dcmi", "/a:/a"), ["/a:/a"]),
        (ContainerSettings(env=ASCEND.env), devices("/dev/davinci2"), ["/dev/davinci2"]),
        (NVIDIA, devices("/dev/nvidia0", "/dev/nvidia1", "/dev/nvidiactl"), ["/dev/nvidia0"]),
        (gpus("all"), devices("/dev/nvidia7", "/dev/nvidia-uvm").plus(gpus("2")), []),
        (gpus("device=3"), gpus("device=1"), ['"device=3,1"']),
        (gpus("2"), gpus("4"), ["4"]),
        (mounts("/a:/a"), mounts("/a/b:/a/b"), []),
        (mounts("/a:/a", "/x:/a/b"), mounts("/a/b:/a/b"), ["/a/b:/a/b"]),
        (mounts("/a:/a:ro"), mounts("/a:/a"), []),
        (mounts("/a:/a:ro"), mounts("/a:/a:rw"), ["/a:/a:rw"]),
        (mounts("/a:/a:ro,z"), mounts("/a:/a:rshared,Z"), ["/a:/a:Z,ro,rshared"]),
        (mounts("/a:/a"), mounts("/a/b:/a/b", "/x:/a"), ["/a/b:/a/b", "/x:/a"]),
        (devices("/dev/a:r"), devices("/dev/a:w"), ["/dev/a:/dev/a:rw"]),
        (NVIDIA, gpus("device=2"), ['"device=1,2"']),
        (mounts("/dev/shm:/dev/shm"), ContainerSettings(shm_size=2**30), []),
        (ContainerSettings(), ContainerSettings(shm_size=2**26), []),
        (ContainerSettings(), ContainerSettings(shm_size=2**30, ipc="host"), ["host"]),
        (ContainerSettings(ipc="host"), ContainerSettings(shm_size=2**30, ipc="private"), ["1g", "private"]),
        (ContainerSettings(), ContainerSettings(ipc="private", workdir="/"), []),
        (
            ContainerSettings(network="bridge"),
            ContainerSettings(network="host", workdir="/w"),
            ["host", "/w"],
        ),
        (
            ContainerSettings(),
            devices("/dev/a").plus(capabilities("BPF")).plus(ContainerSettings(privileged=True)),
            ["true"],
        ),
        (capabilities("BPF"), capabilities("BPF CHOWN IPC_LOCK"), ["IPC_LOCK"]),
        (capabilities(dropped="ALL"), capabilities("CHOWN"), ["CHOWN"]),
        (capabilities("ALL", "BPF"), capabilities("BPF IPC_LOCK"), ["BPF"]),
        (visible("Ascend910-2"), devices("/dev/davinci2", "/dev/davinci3"), ["/dev/davinci3"]),
        (visible("void"), devices("/dev/davinci0", "/dev/hisi_hdc"), ["/dev/davinci0", "/dev/hisi_hdc"]),
        (devices("/dev/davinci4:/dev/davinci0"), devices("/dev/davinci4"), []),
        (devices("/dev/vdavinci100:/dev/davinci100"), devices("/dev/vdavinci100"), []),
        (devices("/dev/davinci4:/dev/davinci0:r"), devices("/dev/davinci4"), ["/dev/davinci4:/dev/davinci0"]),
        *(
            (devices("/dev/davinci4:/dev/davinci0"), devices(*asked), ["/dev/davinci0", "/dev/davinci4"])
            for asked in (["/dev/davinci0"], ["/dev/davinci4", "/dev/davinci0"])
        ),
    ],
)
def test_what_is_lacking(has, wanted, lacking):
    assert [option.value for option in has.lacking(wanted).options()] == lacking
    assert not has.plus(has.lacking(wanted)).lacking(wanted)


@pytest.mark.parametrize(
    ("settings", "npus", "chosen"),
    [
        (visible("Ascend910-2, Ascend910-5"), "davinci2 davinci5", True),
        (visible("Ascend310P-1"), "davinci1", True),
        (visible("0-1,7"), "davinci0 davinci1 davinci7", True),
        (visible("100", ASCEND_RUNTIME_OPTIONS="VIRTUAL"), "vdavinci100", True),
        (visible("void"), "", True),
        (visible(""), "", False),
        (devices("/dev/vdavinci100:/dev/davinci100"), "vdavinci100", True),
        (devices("/dev/davinci4:/dev/davinci0"), "davinci4", True),
        (devices("/dev/davinci_manager"), "", False),
    ],
)
def test_shares_of_npus(settings, npus, chosen):
    assert (settings.npus, settings.chooses_npus) == ({f"/dev/{name}" for name in npus.split()}, chosen)


# Each process is "PARENT COMMAND", numbered from 1. Parent 0 is outside the container.
@pytest.mark.parametrize(
    ("processes", "working"),
    [
        (["0 /bin/bash"], []),
        (["0 /sbin/docker-init -- bash /start.sh", "1 bash /start.sh", "2 tail -f /dev/null"], []),
        (["0 sh -c sshd; sleep infinity", "1 sshd: /usr/sbin/sshd [listener] 0 of 10-100 startups"], []),
        (["0 /usr/bin/coreutils --coreutils-prog-shebang=sleep /usr/bin/sleep 9"], []),
        (["0 sleep 9", "1 sshd: /usr/sbin/sshd -p 2222 [listener] 0 of 10-100 startups"], [2]),
        (["0 /usr/sbin/sshd -D", "0 /usr/sbin/sshd -D"], [2]),
        (["0 bash", "1 sleep 600"], [2]),
        (["0 sleep 9", "0 /bin/sh -c curl localhost", "2 curl localhost"], []),
        (["0 python train.py"], [1]),
        (["0 bash", "1 python sleep"], [2]),
        (["0 bash", "0 bash"], [2]),
        (["0 sleep 9", "0 tail -f log"], [2]),
        (["0 sleep 9", "1 bash job.sh", "2 sleep 1"], [2]),
        (["0 /usr/sbin/sshd -D", "1 sshd: root@pts/0", "2 -bash"], [2]),
        (["0 tini -- sleep 9", "1 sleep 9", "1 bash job.sh"], [3]),
    ],
)
def test_what_counts_as_work(processes, working):
    rows = [Process(pid, int(row[0]), "S", row[2:]) for pid, row in enumerate(processes, 1)]
    assert [process.pid for process in at_work(rows, 1, "curl localhost", sshds=[[]])] == working


@pytest.mark.parametrize(
    ("child", "resting"),
    [
        (("S", "sleep 1d"), ["sh loop", "sleep 1d"]),
        (("Z", "[sleep] <defunct>"), ["sh loop"]),
        (("S", "sleep 0.2"), []),
    ],
)
def test_a_container_that_wakes_within_a_second_is_never_at_rest(child, resting):
    rows = [["1", "0", "Ss", "<00010002", "sh loop"], ["2", "1", child[0], "0" * 16, child[1]]]
    assert at_rest(parse_processes(rows)) == resting


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": None}, "give name, script or compose"),
        ({"name": "a/../b"}, "no container name"),
        ({"service": "a"}, "needs compose"),
        ({"command": "sleep 9"}, "need image"),
        ({"image": "--help"}, "no image name"),
        ({"devices": "davinci0"}, "is not /dev/NAME"),
        ({"devices": ["/dev/a*:/dev/b"]}, "pattern cannot"),
        ({"mounts": ["./a:/a"]}, "is not /PATH"),
        ({"mounts": ["/a:/a:readonly"]}, "unknown option"),
        ({"shm_size": "16"}, "give a unit"),
        ({"shm_size": "lots"}, "not a size"),
        ({"ulimits": {"memlok": "-1"}}, "did you mean 'memlock'"),
        ({"ulimits": {"nofile": "9:1"}}, "above the hard"),
        ({"env": {"A=B": "c"}}, "no variable name"),
        ({"extra_hosts": {"a": "10.0.0"}}, "neither an IP address"),
        ({"network": "front"}, "need image"),
        ({"cap_add": "IPC_LOK"}, "did you mean 'IPC_LOCK'"),
        ({"workdir": "work"}, "not an absolute path"),
        ({"gpus": "0"}, "not all, a count"),
    ],
)
def test_bad_parameters(arguments, cause):
    with pytest.raises(ValidationError, match=cause):
        RESOURCE.model_validate({"name": "train"} | arguments)
