"""A node with a kernel of its own: a virtual machine under qemu's software emulation, with SELinux enforcing.

It is booted once, and that state is cached. Each node goes on from there, on a throw-away copy of the disk.
"""

import hashlib
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lab import snapshot
from lab.machine import (
    CACHE,
    PYTHON36_HOME,
    SCRIPTS,
    Command,
    LabError,
    Supervisor,
    argv_of,
    capture,
    made_once,
)
from lab.node import ENVIRONMENT, LabNode

PARTS = SCRIPTS / "vm"
SAVED_PARTS = ("disk.sh", "furnish.sh", "serve.py", "run.sh")
PATIENCE = 1800.0  # seconds, for a boot on a busy machine
BOOT_ID = "/proc/sys/kernel/random/boot_id"
WATCHED = ("/etc", "/root", "/home", "/opt", "/srv", "/usr/local", "/var/lib/remedy")
KINDS = {"f": "file", "d": "directory", "l": "link"}


class VirtualMachine(LabNode):
    slowness = 10

    def boot(self, controller: int, shares: Iterable[Path], systemd: bool) -> None:
        """It always runs systemd, and sees none of the machine's folders."""
        if set(shares) - {PYTHON36_HOME}:
            raise LabError("a virtual machine shares no folder")
        recipe = self._image.name.encode() + b"".join((PARTS / name).read_bytes() for name in SAVED_PARTS)
        folder = CACHE / f"vm-{hashlib.sha256(recipe).hexdigest()[:12]}"
        made_once(folder, lambda: self._save_first_boot(controller, folder))
        self._power_on(controller, folder, saved=True)
        self.run(["date", "--set", f"@{time.time()}"])
        key = (self._directory / "home/.ssh/id_ed25519.pub").read_text().strip()
        identity = (self.name, self.mac, self.address, self.address6, key)
        host_key = (self._directory / "ssh_host_ed25519_key").read_text()
        self.run([*argv_of((PARTS / "become.sh").read_text()), "become.sh", *identity], input=host_key)

    def reboot(self) -> None:
        """Shut down as systemd does, and wait until the next boot has started every unit."""
        before, deadline = self.read(BOOT_ID).decode(), time.monotonic() + PATIENCE
        self.spawn("sleep 1; systemctl reboot")
        while time.monotonic() < deadline:
            time.sleep(5)
            with suppress(subprocess.TimeoutExpired):  # the question was lost in the shutdown
                if self.run(["cat", BOOT_ID], check=False, timeout=3).stdout not in ("", before):
                    self._wait_for_units()
                    return
        console = (self._directory / f"{self.name}.console").read_text(errors="replace")
        raise LabError(f"{self.name} did not come back:\n{console[-3000:]}")

    def snapshot(self, ignore: Iterable[str] = ()) -> dict[str, snapshot.Entry]:
        """Each path in the `WATCHED` trees. Its SELinux label follows its owner."""
        ignored = {prefix.rstrip("/") for prefix in (*snapshot.NOISE, "/etc/selinux", *ignore)}
        leading = {str(parent) for prefix in ignored for parent in Path(prefix).parents}
        find = ["find", *WATCHED, *(word for path in ignored for word in ("-path", path, "-prune", "-o"))]
        sums = self.run([*find, "-type", "f", "-exec", "sha256sum", "-z", "{}", "+"], check=False).stdout
        digests = {line[66:]: line[:64] for line in sums.split("\0")}
        listing = self.run([*find, "-printf", r"%y\t%m\t%U:%G %Z\t%l\t%p\0"], check=False).stdout
        rows = (line.split("\t", 4) for line in listing.split("\0")[:-1])
        return {
            path: snapshot.Entry(KINDS.get(kind, "special"), mode.zfill(4), owner, digests.get(path, link))
            for kind, mode, owner, link, path in rows
            if path not in leading
        }

    def start_docker(self, python: bool = False) -> None:
        """As a service, which starts at every boot from now on."""
        self.run("systemctl enable --now docker")
        self.run([*argv_of((SCRIPTS / "docker_images.sh").read_text()), "images", "python" if python else ""])

    def _save_first_boot(self, controller: int, folder: Path) -> None:
        print("Booting the virtual machine (once, a few minutes)...", file=sys.stderr)
        folder.mkdir()
        make_disk: Command = ["unshare", "--mount", "bash", PARTS / "disk.sh", self._image, folder]
        capture(argv_of(make_disk), env=ENVIRONMENT, timeout=PATIENCE)
        self._power_on(controller, folder, saved=False)
        self._wait_for_units()
        self.run("sync")
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(PATIENCE)
            monitor.connect(str(self._directory / f"{self.name}.monitor"))
            monitor.sendall(b"migrate_set_parameter max-bandwidth 10G\nmigrate file:/srv/state\n")
            monitor.sendall(b"info status\nquit\n")
            said = monitor.makefile(errors="replace").read()
        self.stop()
        if "postmigrate" not in said:
            raise LabError(f"the virtual machine's state was not saved:\n{said[-1000:]}")

    def _power_on(self, controller: int, folder: Path, saved: bool) -> None:
        settings = {
            "name": self.name,
            "mac": self.mac,
            "controller": controller,
            "directory": self._directory,
            "image": self._image,
            "folder": folder,
            "saved": "yes" if saved else "",
        }
        self._supervisor = Supervisor("vm/run.sh", settings, self._directory / f"{self.name}.log")
        self.pid = self._supervisor.wait_until_ready()

    def _wait_for_units(self) -> None:
        self.run("systemctl is-system-running --wait", check=False)

    def _argv(self, command: Command) -> list[str]:
        self._alive()
        return through_port(self._directory / f"{self.name}.port", command)


def through_port(port: Path, command: Command) -> list[str]:
    """The words that run a command in the virtual machine whose serial port this is."""
    return [sys.executable, "-IS", str(PARTS / "ask.py"), str(port), *argv_of(command)]
