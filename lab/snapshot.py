"""Everything in a node's file system that differs from the image it started from."""

import hashlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# Logs, caches and the state of daemons: these change when nothing was done to the node.
NOISE = (
    *("/var/log", "/var/cache/ldconfig", "/var/lib/sudo", "/var/lib/systemd", "/etc/.pwd.lock"),
    *("/var/lib/docker", "/var/lib/containerd", "/opt/containerd", "/etc/docker/key.json", "/etc/cni"),
    "/etc/firewalld/zones/public.xml.old",
    *("/root/.bash_history", "/home/ops/.bash_history"),
)
KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}


class Entry(NamedTuple):
    type: str
    mode: str = ""
    owner: str = ""
    digest: str = ""


ABSENT = Entry("absent")


def take(image: Path, upper: Path, root: Path, ignore: Iterable[str]) -> dict[str, Entry]:
    """Compare `root` with `image`, looking only where the overlay's `upper` layer shows a write.

    A new directory that merely leads to an ignored path is left out with it.
    """
    ignored = {prefix.rstrip("/") for prefix in (*NOISE, *ignore)}
    leading = {str(parent) for prefix in ignored for parent in Path(prefix).parents}
    differences = {}
    pending = [("", True)]
    while pending:
        directory, in_image = pending.pop()
        names = _names(f"{upper}{directory}")
        if in_image:
            names |= _names(f"{image}{directory}") - _names(f"{root}{directory}")
        for path in {f"{directory}/{name}" for name in names} - ignored:
            was = _entry(f"{image}{path}") if in_image else ABSENT
            now = _entry(f"{root}{path}")
            if now.type == "directory":
                pending.append((path, was.type == "directory"))
                if was == ABSENT and path in leading:
                    continue
            if now != was:
                differences[path] = now
    return dict(sorted(differences.items()))


def _names(directory: str) -> set[str]:
    try:
        return set(os.listdir(directory))
    except FileNotFoundError:
        return set()


def _entry(path: str) -> Entry:
    try:
        status = os.lstat(path)
        kind = KINDS.get(stat.S_IFMT(status.st_mode), "special")
        digest = os.readlink(path) if kind == "link" else ""
        if kind == "file":
            digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except FileNotFoundError:
        return ABSENT
    return Entry(kind, f"{stat.S_IMODE(status.st_mode):04o}", f"{status.st_uid}:{status.st_gid}", digest)
