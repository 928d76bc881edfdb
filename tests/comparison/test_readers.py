"""Two real machines of one kind, which lab nodes are not: what they must have of their own is left out."""

import pytest

from remedy.common.masking import MASK
from remedy.comparison.readers import accelerators, machine
from remedy.comparison.readers.files import file_values
from remedy.comparison.readers.places import python_packages
from remedy.comparison.readers.software import packages_in
from remedy.comparison.secrets import masked_variables, unsealed
from tests.comparison.support import fleet, odd_ones

MOUNTS = """\
/dev/nvme{n}n1p2 / ext4 rw,relatime 0 0
udev /dev devtmpfs rw,size=105{n}k,nr_inodes=26{n} 0 0
tmpfs /run/user/100{n} tmpfs rw,size=2{n}k,uid=100{n} 0 0
cgroup2 /sys/fs/cgroup cgroup2 rw 0 0
/dev/loop{n} /snap/core/1{n} squashfs ro 0 0
overlay /data/docker/overlay2/{id}/merged overlay rw,lowerdir=/{n} 0 0
shm /data/docker/containers/{id}/mounts/shm tmpfs rw 0 0
tmpfs /var/lib/kubelet/pods/{n}/volumes/x tmpfs rw 0 0
auto.home /home autofs rw,fd={n},pgrp=9{n} 0 0
nas:/home/u{n} /home/u{n} nfs4 rw 0 0
nas:/work /work nfs4 rw,vers={version},clientaddr=10.0.0.{n},addr=10.0.1.{n} 0 0
"""
HCCN = "address_0=10.20.{0}.5\nnetmask_0={1}\ngateway_0=10.20.{0}.1\n"


class Answers:
    """Stands for a view: each read's answer goes by the first of `answers` that its text has."""

    def __init__(self, **answers):
        self.answers = answers

    def load(self, reads):
        pass

    def get(self, read):
        return next((answer for word, answer in self.answers.items() if word in repr(read)), b"")


def readings(files):
    return "\0".join(f"{path}\0open\0{text}" for path, text in files.items()).encode()


def values(reader, **answers):
    (section,) = reader.read(Answers(**answers)).values()
    return section.values


def test_mounts():
    tables = (MOUNTS.format(n=n, id=str(n) * 64, version=4.2 if n < 3 else 3) for n in (1, 2, 3))
    assert odd_ones(fleet("mounts", *map(machine.mounts_in, tables))) == {"/work options": {3: "rw,vers=3"}}


def test_the_command_line():
    line = "BOOT_IMAGE=/k root=UUID={0} ip=10.0.0.{0} ds=x;i={0}0000000-0000-0000-0000-000000000000 ro {1}"
    nodes = [values(machine._command_line, cmdline=line.format(n, "iommu=pt" * (n < 3))) for n in (1, 2, 3)]
    assert odd_ones(fleet("cmdline", *nodes)) == {"iommu": {3: None}}


def test_modules():
    def node(loaded, firmware):
        return values(
            machine._modules,
            params=readings(
                {"/proc/driver/nvidia/params": f"ModifyDeviceFiles: 1\nEnableGpuFirmware: {firmware}\n"}
            ),
            version=readings({"/sys/module/nvidia/version": "550.54.15\n"}),
            modules=f"nvidia 5402 {len(loaded)} - Live 0xffffffffc0{len(loaded)}000\n{loaded}",
        )

    peermem = "nvidia_peermem 16384 0 - Live 0x0\n"
    states = fleet("modules", node(peermem, 18), node(f"{peermem}tcp_diag 1 0\n", 18), node("", 0))
    assert odd_ones(states) == {"nvidia EnableGpuFirmware": {3: "0"}, "nvidia_peermem": {3: None}}


def test_rdma_adapters():
    def node(*adapters):
        files = {f"/sys/class/infiniband/mlx5_{n}/fw_ver": "28.41.1000\n" for n in range(len(adapters))}
        files |= {f"/sys/class/infiniband/mlx5_{n}/ports/1/rate": rate for n, rate in enumerate(adapters)}
        return values(accelerators._adapters, infiniband=readings(files))

    states = fleet("devices", node("400", "400"), node("400", "400"), node("200"))
    assert odd_ones(states) == {"RDMA mlx5_0 port 1 rate": {3: "200"}, "RDMA mlx5_1": {3: None}}


@pytest.mark.parametrize(
    ("path", "one", "other", "alike"),
    [
        ("/etc/hccn.conf", HCCN.format(1, "255.255.0.0"), HCCN.format(2, "255.255.0.0"), True),
        ("/etc/hccn.conf", HCCN.format(1, "255.255.0.0"), HCCN.format(1, "255.255.255.0"), False),
        ("/etc/docker/daemon.json", '{"a": 1, "b": {"c": []}}', '{\r\n "b":{"c":[]},\r\n "a":1}', True),
        ("/etc/docker/daemon.json", '{"a": 1}', '{"a": 1,}', False),
        ("/etc/security/limits.conf", "# today\n*\t-  nofile 9\n\n", "* - nofile 9", True),
        ("/etc/nccl.conf", "NCCL_SOCKET_IFNAME=ib0\n", "NCCL_SOCKET_IFNAME=ib0\r\n", False),
    ],
)
def test_files(path, one, other, alike):
    assert (file_values(path, one, private=False) == file_values(path, other, private=False)) == alike


def test_packages():
    listing = "installed kernel 5.1\ninstalled kernel 4.9\nconfig-files old 1\nhalf-configured cuda 12\n"
    assert packages_in(f"{listing}installed gpg-pubkey a-b\n") == {
        "kernel": "4.9, 5.1",
        "cuda": "12 (half-configured)",
    }
    folders = (
        "Torch_NPU-2.1.0+cpu.dist-info\n/a-b/six-1.16.0-py3.8.egg-info\napex.egg-link\ntorch_npu-1.dist-info"
    )
    assert python_packages(folders) == {"torch-npu": "2.1.0+cpu", "six": "1.16.0", "apex": "installed"}


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("HF_TOKEN", "one\ntwo", MASK),
        ("AWS_ACCESS_KEY_ID", "abc123", MASK),
        ("OBS_AK", "abc123", MASK),
        ("DB_PASSWORD", "123", MASK),
        ("HOOK", "https://chat.lan/T0/a1B2c3D4e5F6g7H8i9J0k1L2", f"https://chat.lan/T0/{MASK}"),
        ("http_proxy", "u:pw@proxy:80", f"u:{MASK}@proxy:80"),
        ("REDIS", "redis://:pw@host", f"redis://:{MASK}@host"),
        ("FLAGS_extra", "--api-key abc", f"--api-key {MASK}"),
        ("PIP_INDEX_URL", "https://short-t0ken@pypi.lan/simple", f"https://{MASK}@pypi.lan/simple"),
        ("STORE", "Name=a;AccountKey=ab+cd/ef1gh==;x=1", f"Name=a;AccountKey={MASK};x=1"),
        ("ALERTS", "https://hooks.slack.com/services/T1/B2/c3", f"https://hooks.slack.com/{MASK}"),
        ("ALERTS", "https://chat.lan/bot/v2/hook/ab12", f"https://chat.lan/bot/v2/hook/{MASK}"),
        ("FETCH", "-s -u ops:hunter2 -v", f"-s -u ops:{MASK} -v"),
        ("RUN_AS", "-u 1000:1000", "-u 1000:1000"),
        ("DATA", "https://b.lan/x?sv=1&sig=ab%2Bcd%2Fef1", f"https://b.lan/x?sv=1&sig={MASK}"),
        ("SHARE", "cifs //u:pw@nas/x", f"cifs //u:{MASK}@nas/x"),
        ("REPO", "ssh://git@git.lan/a", "ssh://git@git.lan/a"),
        ("TOKENIZERS_PARALLELISM", "false", "false"),
        ("NCCL_IB_PKEY", "0x8001", "0x8001"),
        ("NCCL_DEBUG", "\x1b[31mINFO\x07", "INFO\\x07"),
    ],
)
def test_secrets(name, value, shown):
    assert unsealed(masked_variables({name: value})[name]) == shown


def test_a_registrys_login_is_masked_and_still_a_difference():
    path = "/etc/containerd/config.toml"
    plain = "HandlePowerKey=hybrid-sleep\nAuthType=auth/munge\nSSLKey=/etc/ssl/a.pem\n"
    one, other = (
        file_values(path, f'{plain}auth = "{login}"', private=False)[path]
        for login in ("Ym9iOmh1bnRlcjI=", "Ym9iOmh1bnRlcjM=")
    )
    assert one != other and unsealed(one) == unsealed(other) == f'{plain}auth = "{MASK}"'


def test_a_password_below_its_name_is_masked_and_still_compared():
    one, deeper, other = (
        file_values("/etc/job.yml", f"db:\n  password:\n{value}\n  port: 1\n", private=False)["/etc/job.yml"]
        for value in ("    hunter2", "      hunter2", "    hunter3")
    )
    assert one == deeper != other
    assert unsealed(one) == unsealed(other) == f"db:\npassword:\n{MASK}\nport: 1"
