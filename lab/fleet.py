"""A lab: a controller and its nodes on a private bridge, which no packet leaves."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from lab import cgroups
from lab.image import base_image
from lab.machine import LABS, PYTHON36_HOME, TIMEOUT, Command, LabError, Supervisor, argv_of, capture, locked
from lab.node import LabNode
from lab.systems import system_named

MAX_NODES = 64
# All namespaces share one neighbour table, which drops packets past 1,024 learnt entries.
LEARNING_NODES = 8
# What would tie a run in the lab to the person who started it.
PERSONAL = ("SSH_", "XDG_", "SUDO_", "DOCKER_", "ANSIBLE_", "REMEDY_INVENTORY")


def directory_of(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise LabError(f"{name!r} is no lab name: use up to 64 letters, digits, '_', '.' and '-'")
    return LABS / name


def is_up(directory: Path) -> bool:
    """A lab's owner holds a lock on its directory for as long as it lives."""
    try:
        descriptor = os.open(directory, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def sweep() -> None:
    """Remove what labs with dead owners left. Their processes have ended by themselves."""
    with locked(LABS / ".lock"):
        for directory in LABS.glob("[!.]*/"):
            if not is_up(directory):
                for record in directory.glob("*.cgroups"):
                    cgroups.remove(record)
                shutil.rmtree(directory, ignore_errors=True)


def as_controller(pid: int, command: Command, cwd: str | Path | None = None) -> list[str]:
    enter = ["nsenter", "--target", str(pid), "--net", "--mount"]
    # An ending controller kills what is inside. This stops a command that gets in just after that.
    if_still_open = ["env", "--chdir", f"/proc/{pid}/fd/9"]
    return [*enter, *if_still_open, "env", "--chdir", os.path.abspath(cwd or "."), *argv_of(command)]


def controller_environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(PERSONAL)}
    path = f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    return inherited | {"HOME": str(home), "PATH": path, "USER": "root", "LOGNAME": "root"}


class Lab:
    """Lives until `down()`, or until the process that made it ends, however that happens."""

    def __init__(self, name: str) -> None:
        if os.geteuid():
            raise LabError("the lab needs root, to make namespaces")
        self.name = name
        self.directory = directory_of(name)
        self.home = self.directory / "home"
        self.inventory = self.home / "inventory.ini"
        self.nodes: list[LabNode] = []
        self._controller: Supervisor | None = None
        self._claim: int | None = self._claim_directory()
        try:
            self._furnish()
            log = self.directory / "controller.log"
            self._controller = Supervisor("controller.sh", {"directory": self.directory}, log)
            self.pid = self._controller.wait_until_ready()
        except BaseException:
            self.down()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def start(
        self,
        count: int = 1,
        systemd: bool = False,
        shares: Iterable[Path] = (),
        packages: Iterable[str] = (),
        system: str | None = None,
    ) -> list[LabNode]:
        """Add fresh nodes. Each directory in `shares` shows in them at the same path, read-only.

        Further Debian `packages` cost an image of their own, built on first use. `system` is a name in
        `lab.systems.SYSTEMS`; without one it is $REMEDY_LAB_SYSTEM, or Debian 12.
        """
        first = len(self.nodes) + 1
        if not 0 < count <= MAX_NODES - len(self.nodes):
            raise LabError(f"a lab has 1 to {MAX_NODES} nodes")
        shared = [*map(Path.resolve, shares), *filter(Path.exists, [PYTHON36_HOME])]
        kind = system_named(system)
        image = base_image(kind, *packages)
        fresh = [kind.node(number, self.directory, image) for number in range(first, first + count)]
        self.nodes += fresh
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda node: node.boot(self.pid, shared, systemd), fresh))
            if kind.booted:
                list(pool.map(kind.booted, fresh))
        host_key = (self.directory / "ssh_host_ed25519_key.pub").read_text().strip()
        for node in fresh:
            patience = f" ansible_timeout={10 * node.slowness}" if node.slowness > 1 else ""
            _append(self.inventory, f"{node.name} ansible_host={node.address} ansible_user=ops{patience}")
            _append(self.home / ".ssh/known_hosts", f"{node.address} {host_key}")
            _append(self.home / ".ssh/known_hosts", f"{node.name},{node.address6} {host_key}")
            _append(self.directory / "hosts", f"{node.address}\t{node.name}")
        if len(self.nodes) > LEARNING_NODES:
            self._fix_neighbours()
        return fresh

    def add_group(self, name: str, nodes: Iterable[LabNode]) -> None:
        """Name some of the nodes as a group of the inventory."""
        _append(self.inventory, "\n".join([f"\n[{name}]", *(node.name for node in nodes), "\n[nodes]"]))

    def down(self) -> None:
        """Stop everything and forget every change."""
        if self._claim is None:
            return
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(LabNode.stop, self.nodes))
        if self._controller:
            self._controller.stop()
        shutil.rmtree(self.directory, ignore_errors=True)
        os.close(self._claim)
        self._claim = None

    def run(
        self,
        command: Command,
        input: str | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | Path | None = None,
        timeout: float | None = TIMEOUT,
        check: bool = False,
    ) -> subprocess.CompletedProcess[str]:
        """Run a bash script or an argument list as the controller. `env` adds to its environment."""
        argv = self._argv(command, cwd)
        timeout = timeout and timeout * max((node.slowness for node in self.nodes), default=1)
        return capture(argv, env=self._environment(env), input=input, timeout=timeout, check=check)

    def popen(
        self,
        command: Command,
        env: Mapping[str, str] | None = None,
        cwd: str | Path | None = None,
        **options: Any,
    ) -> "subprocess.Popen[Any]":
        """Start a command as the controller. By default its streams are text pipes and its input is empty."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        settings: dict[str, Any] = {**pipes, "text": True, **options}
        return subprocess.Popen(self._argv(command, cwd), env=self._environment(env), **settings)

    def ssh(
        self, node: LabNode, command: str, user: str = "ops", tty: bool = False, input: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a command through OpenSSH. With an empty command, `input` is typed into a login shell."""
        options = ["-tt" if tty else "-T", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR", "-l", user]
        return self.run(["ssh", *options, node.address, *filter(None, [command])], input=input)

    def _argv(self, command: Command, cwd: str | Path | None) -> list[str]:
        if self._claim is None:
            raise LabError(f"lab {self.name} is down")
        return as_controller(self.pid, command, cwd)

    def _environment(self, extra: Mapping[str, str] | None) -> dict[str, str]:
        return controller_environment(self.home) | dict(extra or {})

    def _claim_directory(self) -> int:
        sweep()
        with locked(LABS / ".lock"):
            if self.directory.exists():
                raise LabError(f"lab {self.name} is already up")
            self.directory.mkdir()
            claim = os.open(self.directory, os.O_RDONLY)
            fcntl.flock(claim, fcntl.LOCK_EX)
        return claim

    def _furnish(self) -> None:
        (self.directory / "mnt").mkdir()
        (self.home / ".ssh").mkdir(mode=0o700, parents=True)
        for key in (self.home / ".ssh/id_ed25519", self.directory / "ssh_host_ed25519_key"):
            capture(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(key)])
        (self.home / ".ssh/config").touch(mode=0o600)
        (self.home / ".ssh/known_hosts").touch()
        # OpenSSH's default key exchange alone would cost more than the rest of a login.
        exchanges = "ecdh-sha2-nistp256,curve25519-sha256"
        _append(self.home / ".ssh/config", f"Host *\n  User ops\n  KexAlgorithms {exchanges}")
        _append(self.inventory, "[nodes]")
        _append(self.directory / "hosts", f"127.0.0.1\tlocalhost {os.uname().nodename}\n::1\tlocalhost")

    def _fix_neighbours(self) -> None:
        entries = "".join(
            f"neighbour replace {address} lladdr {node.mac} dev eth0 nud permanent\n"
            for node in self.nodes
            for address in (node.address, node.address6)
        )
        for node in self.nodes:
            if node.running:
                node.run(["ip", "-batch", "-"], input=entries)


def _append(path: Path, line: str) -> None:
    with path.open("a") as file:
        file.write(line + "\n")
