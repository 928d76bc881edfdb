"""The task: what it asks for on this node, and of which container, script or service."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from remedy.common.errors import TaskError
from remedy.facts.container_engines import DOCKER_SOCKET, Docker
from remedy.formats.container.settings import (
    NO_GPUS,
    ContainerSettings,
    Device,
    Gpus,
    Ulimit,
    parse_host,
    parse_size,
)
from remedy.node.files import File
from remedy.node.outcomes import Finding, Planned
from remedy.node.reads import Matches, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.fixes.container import parameters as kinds
from remedy.resources.fixes.container.inside import look_inside
from remedy.resources.fixes.container.launchers import Launcher
from remedy.resources.fixes.container.live import LiveContainer
from remedy.resources.fixes.container.state import Recipe
from remedy.resources.types import Line, OneOrMore


class ContainerResource(Resource):
    """```yaml
    - name: The container has the NPUs
      container:
        name: train                # or script: /opt/run.sh, or compose: FILE with service: NAME
        devices: [/dev/davinci*, /dev/devmm_svm, /dev/hisi_hdc]
        mounts: [/usr/local/Ascend/driver:/usr/local/Ascend/driver:ro]
        optional_mounts: [/usr/local/bin/npu-smi, /usr/local/sbin/npu-smi]
        shm_size: 16g
        ulimits: {memlock: -1}
        env: {PADDLE_XCCL_BACKEND: npu}
        extra_hosts: {ps0.paddlepaddle.com: 172.17.0.9}
    ```

    Gives a container what the task names, and keeps all else. A live Docker container is made again, once for
    all of a play's tasks, with its files, volumes, networks and settings; the old one stays, stopped, as the
    way back. Where that would end work, lose a file or run a job again, it is held until `--disrupt`.
    Those of Podman and containerd are audited only.
    """

    name: kinds.Name | None = Field(
        None, description="The live container. With `script`, the `--name` of the `docker run` to edit."
    )
    script: Line | None = Field(
        None, description="A launch script on the node, whose `docker run` is edited."
    )
    compose: Line | None = Field(None, description="A compose file on the node, whose `service` is edited.")
    service: Line | None = Field(None, description="The service in `compose`; needed where it has several.")
    devices: OneOrMore[kinds.DeviceText] = Field(
        [],
        description="`SOURCE[:TARGET][:rwm]`. Patterns are matched on the node. No match is an error.",
    )
    optional_devices: OneOrMore[kinds.DeviceText] = Field(
        [], description="Like `devices`, but left out on a node that lacks them."
    )
    mounts: OneOrMore[kinds.MountText] = Field(
        [],
        description="`SOURCE[:TARGET][:OPTIONS]`, from a path or a volume. A missing path is an error. "
        "With neither `ro` nor `rw`, a mount of either kind will do, and a new one is writable.",
    )
    optional_mounts: OneOrMore[kinds.MountText] = Field(
        [], description="Like `mounts`, but left out on a node that lacks the source."
    )
    shm_size: kinds.Size | None = Field(None, description="The least size of /dev/shm, such as `16g`.")
    ulimits: kinds.Ulimits = Field({}, description="By name: a number, `-1`, `unlimited` or `SOFT:HARD`.")
    env: kinds.Variables = Field({}, description="Variables, as literal text. `docker exec` sees them too.")
    extra_hosts: kinds.Hosts = Field({}, description="Addresses by name, which last over restarts.")
    gpus: kinds.GpuText | None = Field(
        None, description="NVIDIA GPUs, at least: `all`, a count, or a list of indexes or UUIDs."
    )
    cap_add: OneOrMore[kinds.Capability] = Field([], description="Capabilities, such as `IPC_LOCK`.")
    privileged: bool = Field(
        False, description="Gives it every device and capability. With `false`, it stays as it is."
    )
    ipc: Literal["host", "private", "shareable"] | None = Field(
        None, description="Its IPC namespace. With `host` it has the node's /dev/shm."
    )
    workdir: kinds.Folder | None = Field(None, description="Where its command and `docker exec` start.")
    network: kinds.Name | None = Field(
        None,
        description="`host` moves it to the node's network, where it has no published ports, links or host "
        "name of its own. Any other network is only for a container made from `image`.",
    )
    image: kinds.Image | None = Field(
        None, description="What a missing container is made from. One that exists keeps its own image."
    )
    command: kinds.Words | None = Field(None, description="The command of a container made from `image`.")
    restart_policy: Literal["no", "always", "unless-stopped", "on-failure"] | None = Field(
        None, description="The restart policy of a container made from `image`."
    )
    socket: Line = Field(DOCKER_SOCKET, description="Docker's socket, where the engine is a rootless one.")

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if not (self.name or self.script or self.compose):
            raise ValueError("give name, script or compose")
        if self.compose and (self.name or self.script):
            raise ValueError("compose goes with service, and with neither name nor script")
        if self.service and not self.compose:
            raise ValueError("service needs compose")
        if self.image and (self.script or self.compose):
            raise ValueError("image makes a live container, and goes with neither script nor compose")
        if not self.image and (self.command or self._own_network or self.restart_policy):
            raise ValueError("command, restart_policy and any network but host need image")
        return self

    def reads(self, node: View) -> Iterator[Read[Any]]:
        for text in (*self.devices, *self.optional_devices):
            yield Matches(Device.parse(text).source)
        for mount in map(kinds.mount_of, (*self.mounts, *self.optional_mounts)):
            if mount.source.startswith("/"):
                yield Matches(glob.escape(mount.source))
        subject = self._subject()
        yield from subject.first_reads(node)
        if isinstance(subject, LiveContainer):
            yield from subject.further_reads(node, self._wanted(node, strict=False), self._recipe())
        elif self.gpus:
            yield subject.docker.version

    def plan(self, node: View) -> Iterator[Planned]:
        subject = self._subject()
        wanted = self._wanted(node, claims=subject.label)
        if isinstance(subject, LiveContainer):
            yield from subject.plan(node, wanted, self._recipe())
        else:
            yield from subject.plan(node, wanted)

    def verify(self, node: View) -> Iterator[Finding]:
        if isinstance(subject := self._subject(), LiveContainer):
            yield from look_inside(node, subject, self._wanted(node))

    def _subject(self) -> LiveContainer | Launcher:
        if self.compose:
            return Launcher(self.compose, self.service, is_compose=True, docker=Docker(self.socket))
        if self.script:
            return Launcher(self.script, self.name, is_compose=False, docker=Docker(self.socket))
        assert self.name
        return LiveContainer(self.name, self.socket)

    @property
    def _own_network(self) -> str:
        return "" if self.network in (None, "host") else self.network

    def _recipe(self) -> Recipe | None:
        if not self.image:
            return None
        return Recipe(self.image, tuple(self.command or ()), self._own_network, self.restart_policy or "no")

    def _wanted(self, node: View, strict: bool = True, claims: str = "") -> ContainerSettings:
        """`strict` is off while reads are collected, when an earlier task's folders are not yet planned."""

        def claim(what: str, value: object) -> None:
            if claims:
                node.claim(f"{what} of {claims}", value)

        devices, mounts = {}, {}
        for text in (*self.devices, *self.optional_devices):
            asked = Device.parse(text)
            paths = node.get(Matches(asked.source))
            if not paths and strict and text in self.devices:
                raise TaskError(
                    f"no device matches {asked.source} on this node; load its driver, "
                    "or list it under optional_devices"
                )
            for path in paths:
                target = path if asked.source == asked.target else asked.target
                devices[target] = Device(path, target, asked.access)
                claim(f"the device {target}", path)
        for text in (*self.mounts, *self.optional_mounts):
            mount = kinds.mount_of(text)
            if mount.source.startswith("/") and not _will_exist(node, mount.source):
                if text not in self.mounts:
                    continue
                if strict:
                    raise TaskError(
                        f"{mount.source} is not on this node, and Docker would mount an empty folder; "
                        "create it, or take it out (a `container` task has optional_mounts for this)"
                    )
            mounts[mount.target] = mount
            claim(f"the mount {mount.target}", mount.source)
            for access in {"ro", "rw"}.intersection(mount.options):
                claim(f"the access to the mount {mount.target}", access)
        wanted = ContainerSettings(
            devices=devices,
            mounts=mounts,
            shm_size=parse_size(self.shm_size) if self.shm_size else 0,
            ulimits={name: Ulimit.parse(text) for name, text in self.ulimits.items()},
            env={str(name): str(value) for name, value in self.env.items()},
            hosts=dict(parse_host(f"{name}={address}") for name, address in self.extra_hosts.items()),
            gpus=Gpus.parse(self.gpus) if self.gpus else NO_GPUS,
            capabilities=frozenset(self.cap_add),
            privileged=self.privileged,
            ipc=self.ipc or "",
            network="host" if self.network == "host" else "",
            workdir=self.workdir or "",
        )
        for what, said in (("IPC mode", self.ipc), ("network", self.network), ("workdir", self.workdir)):
            if said:
                claim(f"the {what}", said)
        for name, limit in wanted.ulimits.items():
            claim(f"the ulimit {name}", limit)
        for name, value in wanted.env.items():
            claim(f"the variable {name}", value)
        for host, address in wanted.hosts.items():
            claim(f"the {'IPv6 ' * host.ipv6}address of {host.name} in the hosts", address)
        if self.image:
            claim("the image", self.image)
        return wanted


def _will_exist(node: View, path: str) -> bool:
    planned = node.planned.get(File(path))
    return planned.kind != "absent" if planned else bool(node.get(Matches(glob.escape(path))))
