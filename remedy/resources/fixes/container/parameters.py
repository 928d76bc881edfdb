"""The types of the resource's parameters. Whatever Docker would refuse only at `start` is refused here."""

from __future__ import annotations

import ipaddress
import re
import shlex
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from remedy.common.hints import suggestion
from remedy.formats.container.settings import (
    UNLIMITED,
    Device,
    Gpus,
    Mount,
    Ulimit,
    capability,
    clean_path,
    parse_size,
)
from remedy.resources.types import Argument, Line

_ULIMITS = "core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack"
_MOUNT_OPTIONS = "ro rw z Z nocopy shared rshared slave rslave private"
_CAPABILITIES = """ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN
    DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN
    MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID
    SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE
    SYS_TIME SYS_TTY_CONFIG WAKE_ALARM"""
_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_.-]{1,199}")
_SMALLEST_SHM = 2**20


def is_pattern(path: str) -> bool:
    return any(sign in path for sign in "*?[")


def mount_of(text: str) -> Mount:
    """A lone path stands for itself on both sides, where Docker would make an empty volume."""
    mount = Mount.parse(text)
    options = sorted(set(mount.options) - {"rprivate"})
    return Mount(mount.source or mount.target, mount.target, tuple(options))


def _name(text: str) -> str:
    if not _NAME.fullmatch(text):
        raise ValueError(f"'{text}' is no container name: use 2 to 200 letters, digits, '_', '.' and '-'")
    return text


def _image(text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9][\w.:/@-]*", text, re.ASCII) or ".." in text:
        raise ValueError(f"'{text}' is no image name")
    return text


def _device(text: str) -> str:
    device = Device.parse(text.strip())
    if not device.source.startswith("/") or not device.target.startswith("/") or ":" in device.target:
        raise ValueError(f"'{text}' is not /dev/NAME, /dev/NAME:/PATH or either with :rwm")
    if is_pattern(device.source + device.target) and device.source != device.target:
        raise ValueError(f"'{text}': a pattern cannot be given another path inside")
    return text.strip()


def _mount(text: str) -> str:
    mount = mount_of(text.strip())
    is_source = (mount.source.startswith("/") and ":" not in mount.source) or _NAME.fullmatch(mount.source)
    if not is_source or not mount.target.startswith("/") or mount.target == "/":
        raise ValueError(f"'{text}' is not /PATH, /SOURCE:/TARGET or VOLUME:/TARGET, with :ro if wanted")
    for option in mount.options:
        if option not in (known := _MOUNT_OPTIONS.split()):
            raise ValueError(f"'{text}' has the unknown option '{option}'{suggestion(option, known)}")
    if {"ro", "rw"} <= set(mount.options):
        raise ValueError(f"'{text}' is both ro and rw")
    return text.strip()


def _size(text: str) -> str:
    if not _SMALLEST_SHM <= parse_size(text) < 2**62:
        raise ValueError(f"'{text}' is out of range; give a unit, as in 16g")
    return text


def _ulimit_name(text: str) -> str:
    if text.lower() not in (known := _ULIMITS.split()):
        raise ValueError(f"there is no ulimit '{text}'{suggestion(text, known)}")
    return text.lower()


def _limit(text: str) -> str:
    limit = Ulimit.parse(text)
    if limit.hard != UNLIMITED and not 0 <= limit.soft <= limit.hard:
        raise ValueError(f"'{text}': the soft limit is above the hard one")
    return text


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", text, re.ASCII):
        raise ValueError(f"'{text}' is no variable name")
    return text


def _host(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,252}", text, re.ASCII):
        raise ValueError(f"'{text}' is no host name")
    return text


def _address(text: str) -> str:
    try:
        return text if text == "host-gateway" else str(ipaddress.ip_address(text.strip()))
    except ValueError:
        raise ValueError(f"'{text}' is neither an IP address nor host-gateway") from None


def _listed_gpus(value: object) -> object:
    return "device=" + ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _gpus(text: str) -> str:
    text = "all" if text.lower() == "all" else text
    if not re.fullmatch(r'all|[1-9][0-9]{0,2}|"?device=[\w:/-]+(,[\w:/-]+)*"?', text, re.ASCII):
        raise ValueError(f"'{text}' is not all, a count, or a list of indexes or UUIDs")
    return str(Gpus.parse(text))


def _capability(text: str) -> str:
    if (name := capability(text)) not in (known := _CAPABILITIES.split()):
        raise ValueError(f"there is no capability '{text}'{suggestion(name, known)}")
    return name


def _folder(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(f"'{text}' is not an absolute path")
    return clean_path(text)


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


Name = Annotated[Line, AfterValidator(_name)]
Image = Annotated[Line, AfterValidator(_image)]
DeviceText = Annotated[Line, AfterValidator(_device)]
MountText = Annotated[Line, AfterValidator(_mount)]
Size = Annotated[Line, AfterValidator(_size)]
Ulimits = dict[Annotated[Line, AfterValidator(_ulimit_name)], Annotated[Line, AfterValidator(_limit)]]
Variables = dict[Annotated[Line, AfterValidator(_variable)], Argument]
Hosts = dict[Annotated[Line, AfterValidator(_host)], Annotated[Line, AfterValidator(_address)]]
GpuText = Annotated[Line, BeforeValidator(_listed_gpus), AfterValidator(_gpus)]
Capability = Annotated[Line, AfterValidator(_capability)]
Folder = Annotated[Line, AfterValidator(_folder)]
Words = Annotated[list[Argument], BeforeValidator(_words)]
