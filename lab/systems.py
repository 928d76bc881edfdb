"""The systems that a node can run. `tests/systems` runs the fixes and the shipped playbooks on each."""

import os
from collections.abc import Callable

from msgspec import Struct

from lab.machine import LabError
from lab.node import ArmNode, LabNode
from lab.vm import VirtualMachine

PACKAGES = (
    *("openssh-server", "sudo", "iproute2", "netbase", "procps", "curl", "iputils-ping", "ethtool"),
    *("python3", "python3-venv", "zsh", "acl", "attr"),
    *("iptables", "nftables", "ipset", "ufw", "firewalld", "dbus"),
    *("docker.io", "docker-compose", "busybox-static"),
    *("systemd", "systemd-sysv"),
    "tcsh",
)
OF_A_MACHINE = (
    *("linux-image-amd64", "tiny-initramfs", "udev", "kmod", "libpam-systemd", "docker-cli"),
    *("selinux-policy-default", "policycoreutils"),
    *("rdma-core", "ibverbs-utils", "ibverbs-providers", "rdmacm-utils", "perftest"),
    *("qemu-system-x86", "e2fsprogs"),  # these make and run the machine
)
OF_RED_HAT = ("dnf", "rpm", "createrepo-c", "libnss-myhostname")
TRIXIE_PACKAGES = (*PACKAGES, "docker-cli", "podman", "sudo-rs")


class System(Struct, frozen=True):
    name: str
    suite: str = "bookworm"
    packages: tuple[str, ...] = PACKAGES
    dressing: str | None = None
    """A script in lab/scripts that runs once in the image, after image.sh."""
    node: type[LabNode] = LabNode
    booted: Callable[[LabNode], object] | None = None
    """What is done to each node once it is up."""
    lacks: tuple[str, ...] = ()
    """What its nodes cannot run, such as ufw or nftables. `tests/systems` skips those cases."""


def _take_coming_defaults(node: LabNode) -> None:
    """sudo-rs, as on Ubuntu 25.10, and containerd's image store, as in Docker 29."""
    node.write("/etc/docker/daemon.json", '{"features": {"containerd-snapshotter": true}}\n')
    node.run("""set -e
        ln -sf sudo-rs /usr/bin/sudo
        mkdir -p /var/lib/containerd; mount -t tmpfs tmpfs /var/lib/containerd
    """)


SYSTEMS = {
    system.name: system
    for system in (
        System("debian-12"),
        System("debian-11", "bullseye", (*PACKAGES, "usrmerge"), dressing="debian-11.sh"),
        System("debian-13", "trixie", TRIXIE_PACKAGES),
        System("debian-next", "trixie", TRIXIE_PACKAGES, booted=_take_coming_defaults),
        System(
            "redhat",
            packages=(*(name for name in PACKAGES if name != "ufw"), *OF_RED_HAT),
            dressing="redhat.sh",
            booted=LabNode.start_firewalld,
            lacks=("ufw", "open ports"),
        ),
        System(
            "arm64",
            packages=(*PACKAGES, "qemu-user-static"),
            dressing="arm64.sh",
            node=ArmNode,
            booted=lambda node: node.run("ldconfig"),
            lacks=("nftables", "idle containers"),
        ),
        System("vm", "trixie", (*PACKAGES, *OF_A_MACHINE), node=VirtualMachine),
    )
}


def system_named(name: str | None = None) -> System:
    name = name or os.environ.get("REMEDY_LAB_SYSTEM") or "debian-12"
    if name not in SYSTEMS:
        raise LabError(f"the lab has no system {name!r}: it has {', '.join(SYSTEMS)}")
    return SYSTEMS[name]
