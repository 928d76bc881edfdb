from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from remedy.common.errors import CannotTell
from remedy.facts.limits import SHM_SIZE
from remedy.facts.system import MEMORY, MOUNTS, memory_kib
from remedy.formats.container.settings import ContainerSettings, parse_size, size_text
from remedy.job.containers import NOT_NAMED
from remedy.job.places import is_container_host
from remedy.job.site import Site
from remedy.node.changes import Change, Step, Target
from remedy.node.outcomes import Edit
from remedy.node.paths import Attributes, NodePath
from remedy.node.reads import Capacity, Command, Read
from remedy.node.view import View
from remedy.resources.shared.boot_scripts import BootScript
from remedy.resources.shared.job_resource import Cure, JobResource, Lack
from remedy.resources.shared.place_changes import change_container

SHM = "/dev/shm"
ENOUGH = 2**30
NEARLY_FULL = 2**26
HALF = -1  # of the memory. As a number it would differ from one boot to the next.
_CAUSE, _CLOSED = "shm-too-small", "shm-not-writable"
_ROOM = Capacity(SHM, free=True)
_FSTAB = "/etc/fstab"
_NO_WAY = "until reboot, if something shrinks it at boot"
_IN_FSTAB = re.compile(r"^([ \t]*[^#\s]\S*[ \t]+/dev/shm/?[ \t]+tmpfs[ \t]+(?:\S*,)?size=)([^,\s]+)", re.M)


class ShmSize(Target[int], frozen=True):
    kind = "job_shared_memory.size"

    @property
    def label(self) -> str:
        return f"mount {SHM}"

    def observe(self, node: View) -> int:
        size = node.get(SHM_SIZE)
        return HALF if size and abs(size - _half(node)) < 2**20 else size

    def describe(self, state: int) -> str:
        return f"size {_option(state)}\n"

    def change(self, node: View, before: int, after: int) -> Change:
        do, undo = (
            Command(("mount", "-o", f"remount,size={_option(size)}", SHM)).expecting()
            for size in (after, before)
        )
        return Change(steps=(Step(do, undo),), notes=() if _can_last(node) else (_NO_WAY,))


class JobSharedMemory(JobResource):
    """```yaml
    - name: Jobs have shared memory
      job_shared_memory: {containers: true}
    ```

    Makes the node's /dev/shm writable for all, and gives one of under 1 GiB the kernel's usual size, half of
    the memory, or the size in /etc/fstab if that will do. Too small a size in /etc/fstab is mended there, and
    otherwise `remedy-shm.service` repeats the cure at each boot. One that is read-only or full is a fault
    that it leaves to you.
    """

    containers: bool = Field(False, description="Also give named training containers `container_shm_size`.")

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from (SHM_SIZE, _ROOM, MEMORY, MOUNTS, NodePath(node, SHM).read, NodePath(node, _FSTAB).read)

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        node.load(self.reads(node))
        folder = NodePath(node, SHM)
        found = node.get(folder.read).state
        if found.kind == "directory" and found.mode & 0o003 != 0o003 and site.accounts != ["root"]:
            message = f"{SHM} has mode {found.mode:04o}, so a job cannot put its segments there"
            yield Lack(_CLOSED, message, _open_to_all(node))
        if re.findall(rf"^\S+ {SHM} \S+ (r[ow])", node.get(MOUNTS) or "", re.M)[-1:] == ["ro"]:
            yield Lack(
                _CLOSED, f"{SHM} is mounted read-only", fix=f"on {node.name}: sudo mount -o remount,rw {SHM}"
            )
        is_tmpfs = re.search(rf"^\S+ {SHM} tmpfs ", node.get(MOUNTS) or "", re.M)
        if is_tmpfs and _is_small(node, size := ShmSize().observe(node)):
            message = f"{SHM} has {size_text(size)}, too little for data loaders and collectives"
            if is_container_host(node):
                yield Lack(_CAUSE, f"{message}; give the container shm_size", None, "advice")
            else:
                yield Lack(_CAUSE, message, _enlarge(node))
        elif is_tmpfs and size and (free := node.get(_ROOM)) < NEARLY_FULL:  # one with no limit has no size
            # A job that runs well may be what fills it.
            yield Lack(
                _CAUSE,
                f"{SHM} has {free // 2**20} MiB free",
                grade="advice" if free else "fault",
                fix=f"on {node.name}, delete what dead jobs left: ls -lS {SHM}",
            )
        elif is_tmpfs and _is_small(node, stated := _size_in_fstab(node)):
            message = f"/etc/fstab gives {SHM} only {size_text(stated)} at the next boot"
            yield Lack(_CAUSE, message, grade="advice", fix=f"on {node.name}, say size=50% there")
        wanted = site.settings.container_shm_size
        for trainer in site.roster.trainers if self.containers else ():
            if trainer.found and trainer.settings.lacking(ContainerSettings(shm_size=wanted)):
                message = f"container {trainer.name} has less than {size_text(wanted)} of {SHM}"
                if trainer.named:
                    yield Lack(
                        _CAUSE, message, [change_container(node, site, trainer, shm_size=size_text(wanted))]
                    )
                else:
                    yield Lack(_CAUSE, f"{message}; {NOT_NAMED}", None, "advice")


def _half(node: View) -> int:
    return memory_kib(node).get("memtotal", 0) * 512


def _is_small(node: View, size: int) -> bool:
    return 0 < size < min(ENOUGH, _half(node) - 2**20)


def _option(size: int) -> str:
    return "50%" if size == HALF else size_text(size)


def _size_in_fstab(node: View) -> int:
    """0 where it states none, or no limit."""
    try:
        stated = "".join(size for _, size in _IN_FSTAB.findall(NodePath(node, _FSTAB).text)[-1:])
    except CannotTell:
        return 0
    if not (size := re.fullmatch(r"([0-9]{1,18})([kmgt%]?)", stated.lower())):
        return 0
    return _half(node) * int(size[1]) // 50 // 2**20 * 2**20 if size[2] == "%" else parse_size(stated)


def _enlarge(node: View) -> Cure:
    stated = _size_in_fstab(node)
    # A size in fstab that will do is the operator's choice, and something else has shrunk the mount.
    is_chosen = stated >= ENOUGH and not stated % 2**20 and abs(stated - _half(node)) >= 2**20
    size = stated if is_chosen else HALF
    yield Edit(ShmSize(), size)
    fstab = NodePath(node, _FSTAB)
    if _is_small(node, stated):
        yield from fstab.write(_IN_FSTAB.sub(r"\g<1>50%", fstab.text))
    elif stated or not _IN_FSTAB.search(fstab.text):  # one that starts with no limit cannot be given one
        yield from _again_at_boot(node, f"mount -o remount,size={_option(size)} {SHM}")


def _open_to_all(node: View) -> Cure:
    yield from NodePath(node, SHM).adjust(Attributes(0o1777))
    yield from _again_at_boot(node, f"chmod 1777 {SHM}")


def _again_at_boot(node: View, command: str) -> Cure:
    """The boot itself gets this right. So a script may have spoilt it, and would again."""
    script = _at_boot(node)
    if script.can_run:
        yield from script.keep("".join(dict.fromkeys([*script.file.text.splitlines(True), command + "\n"])))


def _at_boot(node: View) -> BootScript:
    return BootScript(node, "shm", f"Make {SHM} fit for jobs")


def _can_last(node: View) -> bool:
    return bool(_IN_FSTAB.search(NodePath(node, _FSTAB).text)) or _at_boot(node).can_run


RESOURCE = JobSharedMemory
