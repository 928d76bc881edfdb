"""The operating system, and which vendor's node this is."""

from __future__ import annotations

import re

from msgspec.structs import asdict

from remedy.facts.devices import ASCEND_SIGNS, NVIDIA_SIGNS, shows, training_user
from remedy.facts.parts import Facts, IndexedFact, Section, get_or, read_together
from remedy.formats.config.distributions import Distribution, identify
from remedy.formats.config.key_values import key_values
from remedy.node.files import FileRead
from remedy.node.paths import account_of
from remedy.node.reads import LOGIN, Contents, Identity
from remedy.node.view import View

RELEASE_FILES = tuple(
    map(Contents, ("/etc/os-release", "/usr/lib/os-release", "/etc/debian_version", "/etc/centos-release"))
)
MEMORY = Contents("/proc/meminfo")
PROCESSORS = Contents("/proc/stat")
INIT = Contents("/proc/1/comm")
MOUNTS = Contents("/proc/mounts")

# The rest of an environment is no business of a report's, and may be secret.
_TRAINING_VARIABLE = re.compile(
    r"(?:NCCL|GLOO|HCCL|ASCEND|ATB|CUDA|NVIDIA|PADDLE|FLAGS|RANK|MASTER|GLOG|SLOG)_\w+|(?i:\w+_proxy)"
    r"|PATH|LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|TRAINING_ROLE|POD_IP|WORLD_SIZE"
)

NETWORK_FILE_SYSTEM = re.compile(
    r"nfs4?|cifs|smb3|lustre|gpfs|beegfs|ceph|wekafs|panfs|afs|dpc"
    r"|fuse\.(?:glusterfs|ceph-fuse|juicefs|sshfs)"
)

system = Section()


def distribution(node: View) -> Distribution:
    node.load(RELEASE_FILES)
    release, fallback, debian, centos = (get_or(node, read, None) or "" for read in RELEASE_FILES)
    return identify(release or fallback, debian, centos)


def memory_kib(node: View) -> dict[str, int]:
    """/proc/meminfo, with its names in lower case."""
    sizes = key_values(node.get(MEMORY), ":")
    return {name: int(size[0]) for name, text in sizes.items() if (size := re.match(r"\d+", text))}


@system.part("ascend nvidia")
def _vendors(node: View) -> Facts:
    node.load([*ASCEND_SIGNS, *NVIDIA_SIGNS])
    return {"ascend": shows(node, ASCEND_SIGNS), "nvidia": shows(node, NVIDIA_SIGNS)}


@system.part("hostname kernel architecture python python_version user root")
def _identity(node: View) -> Facts:
    agent = node.get(Identity())
    return asdict(agent) | {"architecture": agent.machine, "user": agent.login, "root": agent.uid == 0}


@system.part("distribution distribution_version os_family")
def _release(node: View) -> Facts:
    found = distribution(node)
    return {"distribution": found.name, "distribution_version": found.version, "os_family": found.family}


@system.part("init cpus memory_mb")
def machine(node: View) -> Facts:
    node.load([INIT, PROCESSORS, MEMORY])
    return {
        "init": (get_or(node, INIT, None) or "").strip() or None,
        "cpus": len(re.findall(r"^cpu\d", node.get(PROCESSORS) or "", re.M)) or None,
        "memory_mb": memory_kib(node).get("memtotal", 0) // 1024 or None,
    }


@system.part("environment", unknown="environment_unknown")
def _environment(node: View) -> Facts:
    from remedy.facts.shell import ssh_environment

    return {"environment": _of_training(ssh_environment(node, training_user(node)))}


@system.part("login_environment", unknown="login_environment_unknown")
def _login_environment(node: View) -> Facts:
    from remedy.facts.shell import login_environment

    return {"login_environment": _of_training(login_environment(node, training_user(node)))}


def _of_training(variables: dict[str, str]) -> dict[str, str]:
    return {name: variables[name] for name in sorted(variables) if _TRAINING_VARIABLE.fullmatch(name)}


def _shell_values(node: View) -> Facts:
    read_together(node, (_environment, _login_environment))
    shells = [_login_environment(node)["login_environment"], _environment(node)["environment"]]

    def values(names: str) -> list[str]:
        found = ((shell or {}).get(name) for shell in shells for name in names.split(","))
        return list(dict.fromkeys(filter(None, found)))

    return {"shell_values": IndexedFact(values)}


system.in_playbooks["shell_values"] = _shell_values


@system.part("home home_is_shared", unknown="home_unknown")
def _home(node: View) -> Facts:
    return home_of(node, training_user(node))


def home_read(user: str | None) -> FileRead:
    return FileRead(f"~{user or LOGIN}", limit=-1)


def home_of(node: View, user: str | None) -> Facts:
    folder = home_read(user)
    node.announce([MOUNTS, folder])
    home, real = account_of(node, user).home, node.get(folder).path
    return {"home": home, "home_is_shared": bool(shared_path(node, real))}


def shared_path(node: View, path: str) -> str | None:
    """What every node that mounts it calls a path on a network file system. None for a local one."""
    rows = re.findall(r"^(\S+) (\S+) (\S+)", node.get(MOUNTS) or "", re.M)
    above = {
        place: (source, kind)
        for source, place, kind in rows
        if f"{path}/".startswith(f"{place.rstrip('/')}/")
    }
    place = max(above, key=len, default="")
    source, kind = above.get(place, ("", ""))
    return source + path.removeprefix(place) if NETWORK_FILE_SYSTEM.fullmatch(kind) else None
