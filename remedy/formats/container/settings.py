"""The settings that remedy manages on a container, whether it is live, a `docker run` line or a service."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from msgspec import Struct, field
from msgspec.structs import replace

UNLIMITED = -1
ALL_GPUS = -1
DEFAULT_SHM = 64 * 2**20

_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?) ?(?:([kmgt])i?)?b?", re.IGNORECASE | re.ASCII)
_ACCESS = re.compile(r"[rwm]{1,3}")
_RIVAL_OPTIONS = ({"ro", "rw"}, {"z", "Z"}, {"shared", "rshared", "slave", "rslave", "private", "rprivate"})
_GPU = re.compile(r"/dev/nvidia(\d+)")
NPU = re.compile(r"/dev/v?davinci[0-9]+")  # a chip, or a virtual share of one
# One entry of ASCEND_VISIBLE_DEVICES: 2, 0-3 or Ascend910-2.
_NPU_SPAN = re.compile(r"(?:Ascend\w+-)?([0-9]{1,4})(?: *- *([0-9]{1,4}))?", re.ASCII)
_IPC_SYSCTL = re.compile(r"kernel\.(msg|sem|shm)|fs\.mqueue\.")
_DEFAULT_CAPABILITIES = frozenset(
    """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID
    SETPCAP SETUID SYS_CHROOT""".split()  # noqa: SIM905
)
_CONTROL_DEVICES = {
    "davinci": re.compile(r"/dev/(davinci_manager|devmm_svm|hisi_hdc)"),
    "nvidia": re.compile(r"/dev/nvidia(ctl|-uvm|-uvm-tools|-modeset|-caps(/.*)?)"),
}
# What the Ascend runtime mounts by itself, or the parts of it that a job needs.
_ASCEND_DRIVER = ("/usr/local/Ascend/driver", "/usr/local/dcmi", "/usr/local/bin/npu-smi")


def clean_path(path: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", path)) if path.startswith("/") else path


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def capability(text: str) -> str:
    return text.strip().upper().removeprefix("CAP_")


class Device(Struct, frozen=True):
    source: str
    target: str
    access: str = "rwm"

    @classmethod
    def parse(cls, text: str) -> Device:
        """`SOURCE[:TARGET][:rwm]`."""
        source, *rest = text.split(":")
        access = rest.pop() if rest and _ACCESS.fullmatch(rest[-1]) else "rwm"
        return cls(clean_path(source), clean_path(":".join(rest) or source), access)

    def over(self, old: Device | None) -> Device:
        """In the place of `old`, with the access that the same device already had."""
        access = self.access + (old.access if old and old.source == self.source else "")
        return replace(self, access="".join(letter for letter in "rwm" if letter in access))

    def __str__(self) -> str:
        if self.access != "rwm":
            return f"{self.source}:{self.target}:{self.access}"
        return self.source if self.source == self.target else f"{self.source}:{self.target}"


class Mount(Struct, frozen=True):
    source: str  # a path on the node, a volume's name, or nothing for a tmpfs or an anonymous volume
    target: str
    options: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Mount:
        """`[SOURCE:]TARGET[:OPTIONS]`, as `docker run -v` takes it."""
        parts = text.split(":")
        options = parts.pop().split(",") if len(parts) > 1 and not parts[-1].startswith("/") else []
        return cls(clean_path(":".join(parts[:-1])), clean_path(parts[-1]), tuple(options))

    def over(self, old: Mount | None) -> Mount:
        """In the place of `old`, with those of the same mount's options that it does not contradict."""
        rivals = {option for group in _RIVAL_OPTIONS if group & set(self.options) for option in group}
        kept = set(old.options) - rivals if old and old.source == self.source else set()
        return replace(self, options=tuple(sorted({*self.options, *kept})))

    def __str__(self) -> str:
        return ":".join(filter(None, (self.source, self.target, ",".join(self.options))))


class Ulimit(Struct, frozen=True):
    soft: int
    hard: int

    @classmethod
    def parse(cls, text: str) -> Ulimit:
        words = [word.strip().lower() for word in text.split(":")]
        if len(words) > 2 or not all(re.fullmatch(r"-1|unlimited|[0-9]{1,18}", word) for word in words):
            raise ValueError(f"'{text}' is not a number, -1, unlimited or SOFT:HARD")
        numbers = [UNLIMITED if word == "unlimited" else int(word) for word in words]
        return cls(numbers[0], numbers[-1])

    def __str__(self) -> str:
        return str(self.soft) if self.soft == self.hard else f"{self.soft}:{self.hard}"


class Gpus(Struct, frozen=True):
    number: int = 0
    ids: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Gpus:
        """`all`, a count, or `device=0,1`, among the other fields of `--gpus`."""
        text = text.replace('"', "")
        if listed := re.search(r"(?:^|,)device=(.*?)(?=,\w+=|$)", text):
            return cls.listed(listed[1].split(","))
        count = re.search(r"(?:^|,)(?:count=)?(all|-1|[0-9]{1,6})(?:,|$)", text)
        if not count and "=" not in text:
            raise ValueError(f"'{text}' is not all, a count, or device=0,1")
        return cls(1 if not count else ALL_GPUS if count[1] == "all" else int(count[1]))

    @classmethod
    def listed(cls, ids: Iterable[str]) -> Gpus:
        names = tuple(dict.fromkeys(name.strip() for name in ids if name.strip() not in ("", "none", "void")))
        return cls(ALL_GPUS) if "all" in names else cls(0, names)

    @property
    def names(self) -> tuple[str, ...]:
        """A count stands for the first so many."""
        return self.ids or tuple(map(str, range(self.number)))

    def covers(self, other: Gpus) -> bool:
        if ALL_GPUS in (self.number, other.number):
            return self.number == ALL_GPUS
        return set(other.ids) <= set(self.names) and other.number <= len(self.names)

    def joined(self, other: Gpus) -> Gpus:
        if self.covers(other):
            return self
        if other.number == ALL_GPUS or not (self.ids or other.ids):
            return other
        return Gpus.listed((*self.names, *other.names))

    def __str__(self) -> str:
        if self.ids:
            return "device=" + ",".join(self.ids)
        return "all" if self.number == ALL_GPUS else str(self.number)


NO_GPUS = Gpus()


class HostName(Struct, frozen=True):
    """A name may have one address of each family."""

    name: str
    ipv6: bool


def parse_host(text: str) -> tuple[HostName, str]:
    """`NAME:ADDRESS` or `NAME=ADDRESS`."""
    name, _, address = text.partition("=" if "=" in text else ":")
    return HostName(name.lower(), ":" in address), address.strip("[]").lower()


def parse_size(text: str) -> int:
    if not (match := _SIZE.fullmatch(text.strip())):
        raise ValueError(f"'{text}' is not a size such as 512m or 16g")
    return int(Decimal(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()))


def size_text(size: int) -> str:
    for power, unit in ((30, "g"), (20, "m"), (10, "k")):
        if size and size % 2**power == 0:
            return f"{size >> power}{unit}"
    return str(size)


class Option(Struct, frozen=True):
    """One option of `docker run`. Of two with the same flag and key, only one can hold."""

    flag: str
    key: object
    value: str

    def __str__(self) -> str:
        return self.flag if self.flag == "--privileged" else f"{self.flag} {self.value}"


class ContainerSettings(Struct, frozen=True, kw_only=True):
    devices: Mapping[str, Device] = field(default_factory=dict)  # by the path inside
    mounts: Mapping[str, Mount] = field(default_factory=dict)  # by the path inside
    shm_size: int = 0
    ulimits: Mapping[str, Ulimit] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    hosts: Mapping[HostName, str] = field(default_factory=dict)
    gpus: Gpus = NO_GPUS
    capabilities: frozenset[str] = frozenset()  # those of --cap-add
    privileged: bool = False
    ipc: str = ""
    network: str = ""  # only `host` can be asked for
    workdir: str = ""
    # These are never asked for. They are other routes to the above, or stand in their way.
    runtime: str = ""
    dropped: frozenset[str] = frozenset()  # the capabilities of --cap-drop
    permitted: frozenset[str] = frozenset()  # the node's devices that a cgroup rule lets it open

    def options(self) -> Iterator[Option]:
        yield from (Option("--device", path, str(device)) for path, device in self.devices.items())
        yield from (Option("--volume", path, str(mount)) for path, mount in self.mounts.items())
        if self.shm_size:
            yield Option("--shm-size", None, size_text(self.shm_size))
        yield from (Option("--ulimit", name, f"{name}={limit}") for name, limit in self.ulimits.items())
        yield from (Option("--env", name, f"{name}={value}") for name, value in self.env.items())
        yield from (Option("--add-host", host, f"{host.name}:{to}") for host, to in self.hosts.items())
        if self.gpus != NO_GPUS:
            yield Option("--gpus", None, f'"{self.gpus}"' if len(self.gpus.ids) > 1 else str(self.gpus))
        yield from (Option("--cap-add", name, name) for name in sorted(self.capabilities))
        if self.privileged:
            yield Option("--privileged", None, "true")
        for flag, value in (("--ipc", self.ipc), ("--network", self.network), ("--workdir", self.workdir)):
            if value:
                yield Option(flag, None, value)

    def __bool__(self) -> bool:
        return any(True for _ in self.options())

    def plus(self, more: ContainerSettings) -> ContainerSettings:
        return replace(
            self,
            devices={**self.devices, **more.devices},
            mounts={**self.mounts, **more.mounts},
            shm_size=max(self.shm_size, more.shm_size),
            ulimits={**self.ulimits, **more.ulimits},
            env={**self.env, **more.env},
            hosts={**self.hosts, **more.hosts},
            gpus=self.gpus.joined(more.gpus),
            capabilities=self.capabilities | more.capabilities,
            dropped=self.dropped - more.capabilities,
            privileged=self.privileged or more.privileged,
            ipc=more.ipc or self.ipc,
            network=more.network or self.network,
            workdir=more.workdir or self.workdir,
        )

    def lacking(self, wanted: ContainerSettings) -> ContainerSettings:
        """What must be added, or put in place of what is there, for `wanted` to hold."""
        # A wanted variable, privilege or GPU may itself bring devices along.
        then = self.plus(ContainerSettings(env=wanted.env, privileged=wanted.privileged, ipc=wanted.ipc))
        gpus = NO_GPUS if then.visible_gpus.covers(wanted.gpus) else then.visible_gpus.joined(wanted.gpus)
        then = then.plus(ContainerSettings(gpus=gpus))
        mounts = {}
        # Outer ones first: each may give, or take away, those below it.
        for path, mount in sorted(wanted.mounts.items(), key=lambda entry: entry[0].count("/")):
            if not then.has_mount(mount):
                mounts[path] = mount.over(self.mounts.get(path))
                then = then.plus(ContainerSettings(mounts={path: mounts[path]}))
        small = then.owns_shm and (self.shm_size or DEFAULT_SHM) < wanted.shm_size
        return ContainerSettings(
            devices=then._lacking_devices(wanted.devices.values()),
            mounts={path: mounts[path] for path in wanted.mounts if path in mounts},
            shm_size=wanted.shm_size if small else 0,
            ulimits={name: each for name, each in wanted.ulimits.items() if self.ulimits.get(name) != each},
            env={name: each for name, each in wanted.env.items() if self.env.get(name) != each},
            hosts={host: each for host, each in wanted.hosts.items() if self.hosts.get(host) != each},
            gpus=gpus,
            capabilities=frozenset(name for name in wanted.capabilities if not then.has_capability(name)),
            privileged=wanted.privileged and not self.privileged,
            ipc="" if wanted.ipc == (self.ipc or "private") else wanted.ipc,
            network="" if wanted.network == self.network else wanted.network,
            workdir="" if wanted.workdir == (self.workdir or "/") else wanted.workdir,
        )

    def _lacking_devices(self, wanted: Iterable[Device]) -> dict[str, Device]:
        lacking: dict[str, Device] = {}
        pending = list(wanted)
        for device in pending:
            then = self.plus(ContainerSettings(devices=lacking))
            if then.has_device(device):
                continue
            place = then.place_of(device)
            old = then.devices.get(place)
            lacking[place] = replace(device, target=place).over(old)
            if old and old.source not in (device.source, place) and NPU.fullmatch(old.source):
                pending.append(replace(old, target=old.source))  # it gives way, and goes by its own name
        return lacking

    def place_of(self, wanted: Device) -> str:
        """An NPU that it has under another number is the one that is meant, and is not given twice."""
        if wanted.source != wanted.target or not NPU.fullmatch(wanted.source):
            return wanted.target
        return next((at for at, has in self.devices.items() if has.source == wanted.source), wanted.target)

    def excludes_sysctl(self, name: str) -> bool:
        """Docker refuses those of a namespace that is the node's."""
        is_of_ipc = bool(_IPC_SYSCTL.match(name))
        return (self.network == "host" and name.startswith("net.")) or (self.ipc == "host" and is_of_ipc)

    @property
    def owns_shm(self) -> bool:
        """Whether the size has any effect: not where /dev/shm is somebody else's."""
        shared = self.ipc == "host" or self.ipc.startswith(("container:", "service:"))
        return not shared and not {"/dev", "/dev/shm"} & self.mounts.keys()

    @property
    def visible_gpus(self) -> Gpus:
        if self.gpus == NO_GPUS and "nvidia" in self.runtime:
            return Gpus.listed(self.env.get("NVIDIA_VISIBLE_DEVICES", "").split(","))
        return self.gpus

    @property
    def visible_npus(self) -> frozenset[str]:
        """The variable means nothing to any runtime but Ascend's."""
        listed = self.env.get("ASCEND_VISIBLE_DEVICES", "") if "ascend" in self.runtime.lower() else ""
        spans = filter(None, (_NPU_SPAN.fullmatch(entry.strip()) for entry in listed.split(",")))
        return frozenset(str(n) for span in spans for n in range(int(span[1]), int(span[2] or span[1]) + 1))

    @property
    def npus(self) -> frozenset[str]:
        """The node's NPU devices that it was given one by one, whatever they are called inside."""
        sources = (device.source for device in self.devices.values())
        return frozenset(filter(NPU.fullmatch, sources)) | self._npus_from_runtime

    @property
    def chooses_npus(self) -> bool:
        """Whether somebody has said which NPUs it gets: some, a share of one, or with `void` none."""
        return bool(self.npus) or self.env.get("ASCEND_VISIBLE_DEVICES", "").strip() == "void"

    @property
    def _npus_from_runtime(self) -> frozenset[str]:
        family = "vdavinci" if "VIRTUAL" in self.env.get("ASCEND_RUNTIME_OPTIONS", "") else "davinci"
        return frozenset(f"/dev/{family}{number}" for number in self.visible_npus)

    def has_capability(self, name: str) -> bool:
        if "ALL" in self.capabilities:
            return self.privileged or name not in self.dropped
        by_default = name in _DEFAULT_CAPABILITIES and not {name, "ALL"} & self.dropped
        return self.privileged or name in self.capabilities or by_default

    def has_device(self, wanted: Device) -> bool:
        placed = replace(wanted, target=self.place_of(wanted))
        for device in self.devices.values():
            if _leads_to(device, placed) and set(wanted.access) <= set(device.access):
                return True
        if wanted.source in self.permitted and self.has_mount(Mount(wanted.source, wanted.target)):
            return True
        return wanted.source == wanted.target and (self.privileged or self._runtime_gives(wanted.source))

    def has_mount(self, wanted: Mount) -> bool:
        above = [mount for mount in self.mounts.values() if is_within(wanted.target, mount.target)]
        nearest = max(above, key=lambda mount: len(mount.target), default=None)
        if nearest and _leads_to(nearest, wanted):
            return set(wanted.options) <= {*nearest.options, "ro" if "ro" in nearest.options else "rw"}
        return (
            wanted.source == wanted.target
            and any(is_within(wanted.target, path) for path in _ASCEND_DRIVER)
            and bool(self.visible_npus)
            and "NODRV" not in self.env.get("ASCEND_RUNTIME_OPTIONS", "")
        )

    def _runtime_gives(self, path: str) -> bool:
        gpus, npus = self.visible_gpus, self._npus_from_runtime
        if gpu := _GPU.fullmatch(path):
            return gpus.covers(Gpus(0, (gpu[1],)))
        given = [family for family, has in (("davinci", npus), ("nvidia", gpus != NO_GPUS)) if has]
        return path in npus or any(_CONTROL_DEVICES[family].fullmatch(path) for family in given)


def _leads_to(have: Device | Mount, wanted: Device | Mount) -> bool:
    """Whether `have`, which may be a folder above it, puts the wanted source at the wanted place."""
    below = wanted.target[len(have.target) :]
    return is_within(wanted.target, have.target) and clean_path(have.source + below) == wanted.source
