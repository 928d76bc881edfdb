"""The files that steer jobs, as the lines that mean something."""

from __future__ import annotations

import glob
import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from remedy.comparison.guard import Readings, readings_in
from remedy.comparison.readers.base import KEPT, Reader
from remedy.comparison.secrets import masked_text, private_text
from remedy.comparison.state import NEEDS_ROOT, OF, NodeState, Section, Subject

MAX_BYTES = 256 * 1024
PRIVATE = "a private file"
# Start-up files are not here: their effect is in each place's variables and limits.
PATTERNS = (
    *("/etc/nccl.conf", "/etc/hccn.conf", "/etc/ascend_install.info", "/etc/ascend-docker-runtime.d/*"),
    *("/etc/docker/daemon.json", "/etc/containerd/config.toml", "/etc/nvidia-container-runtime/config.toml"),
    *("/etc/containers/containers.conf", "/usr/share/nvidia/nvswitch/fabricmanager.cfg"),
    *(f"/etc/systemd/system/{name}.service.d/*.conf" for name in ("docker", "containerd", "slurmd", "ssh*")),
    *("/etc/systemd/logind.conf", "/etc/systemd/logind.conf.d/*.conf"),
    *("/etc/systemd/system.conf", "/etc/systemd/system.conf.d/*.conf"),
    *(
        "/etc/security/limits.conf",
        "/etc/security/limits.d/*.conf",
        "/etc/sysctl.conf",
        "/etc/sysctl.d/*.conf",
    ),
    *("/etc/modprobe.d/*.conf", "/etc/modules-load.d/*.conf"),
    *("/etc/ld.so.preload", "/etc/ld.so.conf", "/etc/ld.so.conf.d/*.conf"),
    *("/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/pip.conf"),
    *("/etc/ssh/ssh*_config", "/etc/ssh/ssh*_config.d/*.conf", "/etc/chrony.conf", "/etc/chrony/chrony.conf"),
    *(f"/etc/slurm*/{name}.conf" for name in ("slurm", "gres", "cgroup")),
    *("/etc/infiniband/openib.conf", "/etc/ucx/ucx.conf", "/etc/openmpi/openmpi-mca-params.conf"),
)
_NPU_ADDRESS = re.compile(r"^(?!netmask)([^=]*=.*)", re.M)
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+")
_CAUSES = {"denied": NEEDS_ROOT, "failed": "reading it fails"}


def readers(patterns: Sequence[str]) -> Iterator[Reader]:
    """Each of the user's patterns is read apart, since it may lead to a mount that hangs."""
    for kind, each in (("", PATTERNS), *((pattern, (pattern,)) for pattern in patterns)):
        yield _reader(Subject("files", kind=kind), Readings(each, MAX_BYTES + 1))


def unmatched(patterns: Sequence[str], states: Collection[NodeState]) -> Iterator[str]:
    """A mistyped path, or a folder's, is alike on all nodes too."""
    for pattern in patterns if states else ():
        sections = (state.sections.get(Subject("files", kind=pattern)) for state in states)
        if not any(section and (section.values or section.unread) for section in sections):
            yield pattern


def _reader(subject: Subject, read: Readings) -> Reader:
    return Reader(lambda node: {subject: _parsed(node.get(read))}, [subject])


@lru_cache(KEPT)
def _parsed(answer: bytes) -> Section:
    values: dict[str, str] = {}
    unread = {}
    for each in readings_in(answer):
        if each.kind in _CAUSES:
            unread[each.path if "*" in each.path else glob.escape(each.path)] = _CAUSES[each.kind]
        elif len(each.text.encode(errors="replace")) > MAX_BYTES:
            unread[glob.escape(each.path)] = f"it is over the limit of {MAX_BYTES >> 10} KiB"
        elif each.has_text:
            values |= file_values(each.path, each.text, private=each.kind == "private")
    return Section(values, unread)


@lru_cache(8 * KEPT)
def file_values(path: str, text: str, *, private: bool) -> dict[str, str]:
    if path == "/etc/hccn.conf":  # each NPU's addresses, in the order in which they were set
        text = _NPU_ADDRESS.sub(lambda line: _ADDRESS.sub("<address>", line[0]), text)
        text = "\n".join(sorted(text.split("\n")))
    lines = "\n".join(_lines(path, text))
    if private and lines:
        return {path: PRIVATE, f"{path}{OF}(private)": private_text(lines)}
    return {path: masked_text(lines)}


def _lines(path: str, text: str) -> list[str]:
    """A carriage return stays, for most of these files' readers take it for part of the value."""
    if path.endswith(".json"):
        try:
            return list(_flattened("", json.loads(text)))
        except (ValueError, RecursionError):
            pass
    lines = (re.sub(r"(?<=[^ \t])[ \t]+", " ", line).rstrip(" ") for line in text.split("\n"))
    return [line for line in lines if line.strip() and not line.lstrip(" \t").startswith(("#", ";"))]


def _flattened(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict) and (value or not name):
        for key in sorted(value):
            yield from _flattened(f"{name}.{key}" if name else key, value[key])
    else:
        yield f"{name}: {json.dumps(value, sort_keys=True, ensure_ascii=False)}"
