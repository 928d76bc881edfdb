"""The document that Docker's or Podman's `inspect` gives for a container."""

from __future__ import annotations

import re
from datetime import datetime
from functools import cached_property
from typing import Any

from remedy.formats.container.settings import (
    NO_GPUS,
    ContainerSettings,
    Device,
    Gpus,
    Mount,
    Ulimit,
    capability,
    clean_path,
    parse_host,
)

# remedy's labels on a container that it made.
CHANGE_LABEL = "remedy.change"  # which change made it
REPLACES_LABEL = "remedy.replaces"  # the short ids of its forebears, the nearest first
IMAGE_LABEL = "remedy.original-image"  # what the first of them was made from
SNAPSHOT_LABEL = "remedy.snapshot"  # its snapshot's tag; on that image too, and on the draft of it
WHOLE_LABEL = "remedy.whole"  # the short ids of those forebears whose ACLs, attributes and holes it has too

SNAPSHOTS = "remedy-snapshot"  # the repository of the images that carry writable layers over

CDI_GPU = "nvidia.com/gpu="


class Container:
    def __init__(self, document: dict[str, Any], engine: str = "docker") -> None:
        self.document = document
        self.engine = engine
        self.id: str = document["Id"]
        self.name: str = document["Name"].removeprefix("/")
        self.config: dict[str, Any] = document["Config"]
        self.host_config: dict[str, Any] = document["HostConfig"]
        self.labels: dict[str, str] = self.config.get("Labels") or {}
        self.status: str = document["State"]["Status"]
        self.pid = int(document["State"].get("Pid") or 0)
        self.mounts: list[dict[str, Any]] = document.get("Mounts") or []
        self.networks: dict[str, Any] = (document.get("NetworkSettings") or {}).get("Networks") or {}

    @property
    def short_id(self) -> str:
        return self.id[:12]

    @property
    def has_processes(self) -> bool:
        return self.status in ("running", "paused")

    @property
    def is_up(self) -> bool:
        return self.has_processes or self.status == "restarting"

    @property
    def created(self) -> float:
        return datetime.fromisoformat(self.document["Created"]).timestamp()

    @property
    def started(self) -> float:
        """When it last did; long ago for one that never has."""
        return datetime.fromisoformat(self.document["State"]["StartedAt"]).timestamp()

    @property
    def host_names(self) -> set[str]:
        """Those that Docker writes beside its address."""
        name, domain = self.config.get("Hostname") or "", self.config.get("Domainname") or ""
        return {name, name.partition(".")[0], f"{name}.{domain}", self.name}

    @property
    def original_image(self) -> str:
        image: str = self.config["Image"]
        return self.labels.get(IMAGE_LABEL, image) if image.startswith(f"{SNAPSHOTS}:") else image

    @property
    def forebears(self) -> list[str]:
        return re.findall(r"[0-9a-f]{12}", self.labels.get(REPLACES_LABEL, ""))

    @property
    def leftover_role(self) -> str:
        """Whether remedy has set it aside: as the "old" one, or as a "new" one that was taken back."""
        if "-remedy-old-" in self.name and self.name.endswith(f"-{self.id[:6]}"):
            return "old"
        return "new" if self.name.endswith(f"-remedy-new-{self.labels.get(CHANGE_LABEL)}") else ""

    def is_called(self, reference: str) -> bool:
        is_id = bool(re.fullmatch(r"[0-9a-f]{3,}", reference)) and self.id.startswith(reference)
        return is_id or reference.removeprefix("/") == self.name

    def entering(self, *variables: tuple[str, str]) -> tuple[str, ...]:
        """The words before a command that is to run in it. The client must have the `variables` too."""
        if self.engine != "containerd":
            return self.engine, "exec", *(f"--env={name}" for name, _ in variables), self.id
        # ctr passes no variables on, and wants a name for the process.
        start = 'exec ctr --namespace "$0" tasks exec --exec-id "remedy-$$" "$@"'
        setting = ["env"] * bool(variables) + list(map("=".join, variables))
        return "sh", "-c", start, self.document["Namespace"], self.id, *setting

    def listed(self, key: str) -> list[Any]:
        """A list of HostConfig's, which may be null."""
        return list(self.host_config.get(key) or ())

    @cached_property
    def settings(self) -> ContainerSettings:
        devices = [device_of(entry) for entry in self.listed("Devices")]
        mounts = [Mount("", clean_path(path)) for path in self.host_config.get("Tmpfs") or ()]
        mounts += sorted(map(_mount_of, self.mounts), key=lambda mount: mount.target)
        gpus = NO_GPUS
        for request in self.listed("DeviceRequests"):
            gpus = gpus.joined(gpus_of(request))
        return ContainerSettings(
            devices={device.target: device for device in devices},
            mounts={mount.target: mount for mount in mounts},
            shm_size=self.host_config.get("ShmSize") or 0,
            ulimits={
                entry["Name"].lower().removeprefix("rlimit_"): Ulimit(
                    _limit(entry["Soft"]), _limit(entry["Hard"])
                )
                for entry in self.listed("Ulimits")
            },
            env=dict(entry.split("=", 1) for entry in self.config.get("Env") or () if "=" in entry),
            # The resolver takes the first line that has a name.
            hosts=dict(map(parse_host, reversed(self.listed("ExtraHosts")))),
            gpus=gpus,
            capabilities=frozenset(map(capability, self.listed("CapAdd"))),
            dropped=frozenset(map(capability, self.listed("CapDrop"))),
            network=self.host_config.get("NetworkMode") or "",
            workdir=clean_path(self.config.get("WorkingDir") or ""),
            privileged=bool(self.host_config.get("Privileged")),
            ipc=self.host_config.get("IpcMode") or "",
            runtime=self.document.get("OCIRuntime") or self.host_config.get("Runtime") or "",
        )


def device_of(entry: dict[str, str]) -> Device:
    source, target = entry["PathOnHost"], entry["PathInContainer"]
    return Device(clean_path(source), clean_path(target or source), entry.get("CgroupPermissions") or "rwm")


def gpus_of(request: dict[str, Any]) -> Gpus:
    ids = request.get("DeviceIDs") or ()
    if request.get("Driver") == "cdi":
        return Gpus.listed(name.removeprefix(CDI_GPU) for name in ids if name.startswith(CDI_GPU))
    if request.get("Driver") == "nvidia" or any("gpu" in each for each in request.get("Capabilities") or ()):
        return Gpus.listed(ids) if ids else Gpus(request.get("Count") or 0)
    return NO_GPUS


def _mount_of(entry: dict[str, Any]) -> Mount:
    source = entry.get("Name") if entry.get("Type") == "volume" else entry.get("Source")
    said = {*(entry.get("Mode") or "").split(","), entry.get("Propagation"), "" if entry["RW"] else "ro"}
    options = sorted(option for option in said if option and option not in ("rw", "rprivate"))
    return Mount(clean_path(source or ""), clean_path(entry["Destination"]), tuple(options))


def _limit(number: int) -> int:
    """Podman prints "unlimited" as the largest unsigned number."""
    return -1 if number >= 2**63 - 1 else number
