from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from remedy.common.hostlist import fold
from remedy.facts.parts import get_or
from remedy.facts.system import MOUNTS, NETWORK_FILE_SYSTEM
from remedy.formats.container.settings import is_within
from remedy.job.settings import settings_of
from remedy.node.outcomes import Note
from remedy.node.paths import account_of
from remedy.node.reads import Command, Contents, Read
from remedy.node.view import View
from remedy.resources.shared.job_files import reading
from remedy.resources.shared.job_resource import GroupCheck, Lack

SECONDS = 5
FULL, EMPTY, ABSENT, HUNG = "full", "empty", "absent", f"no answer within {SECONDS} s"
_FSTAB = Contents("/etc/fstab")
_CAUSE = "shared-folder-missing"
# A container's volumes and a desktop's mounts come and go.
_TRANSIENT = ("/var/lib/kubelet", "/var/lib/docker", "/var/lib/containers", "/run")
# Each folder is opened by a process of its own: one that hangs holds up no other, nor the agent.
_OPEN = """
index=0
for folder; do
  { said=$(find "$folder/." -mindepth 1 -maxdepth 1 -printf full -quit 2>&1); echo "$index ${said##*: }"; } &
  index=$((index + 1))
done
wait
"""
_STATES = {
    "": EMPTY,
    "No such file or directory": ABSENT,
    "Not a directory": ABSENT,
    "Permission denied": FULL,  # the server answered, and keeps root out
}


class MountTable(Struct, frozen=True):
    """One node's mount points on network file systems."""

    mounted: frozenset[str] = frozenset()
    listed: frozenset[str] = frozenset()  # in /etc/fstab, to be mounted at boot
    automatic: frozenset[str] = frozenset()  # below these, a folder is mounted when it is used
    stated: Sequence[str] = ()  # in training_folders

    def is_automatic(self, folder: str) -> bool:
        return any(is_within(folder, each) for each in self.automatic)


class CheckFolders(GroupCheck):
    """```yaml
    - name: Every node has the shared folders
      check_folders:
    ```

    Opens each folder on a network file system, and those in `training_folders`. It fails on a node where one
    is stale or gives no answer within five seconds, or lacks a mount that its peers have. A node that holds
    the files itself, as their server does, needs no mount. Each `training_user` must be able to enter the
    `training_folders`.
    """

    nature: ClassVar = "fleet"

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from (MOUNTS, _FSTAB)

    def lacks(self, node: View) -> Iterator[Lack | Note]:
        table = _table(node)
        holders, _ = self.of_group(node, _table, _holders)
        size = len(node.fleet.members(settings_of(node).group))
        folders = sorted({*table.mounted, *table.listed, *table.stated, *holders})
        folders = [
            each
            for each in folders
            if each in (*table.mounted, *table.stated) or not table.is_automatic(each)
        ]
        if not folders:
            return
        command = Command(
            ("sh", "-c", _OPEN, "sh", *folders), env=(("LC_ALL", "C"),), cwd="/", timeout=SECONDS
        )
        said = dict(re.findall(r"^(\d+) (.*)", node.get(command).stdout, re.M))
        answered = []
        for index, folder in enumerate(folders):
            state = said.get(str(index), HUNG)
            state = _STATES.get(state, state)
            peers = [name for name in holders.get(folder, ()) if name != node.name]
            yield from judge(node.name, table, folder, state, peers, size - 1)
            answered += [folder] * (state in (FULL, EMPTY) and folder in table.stated)
        yield from _shut_out(node, answered)


def _shut_out(node: View, folders: Sequence[str]) -> Iterator[Lack]:
    """Root has opened these folders, which says nothing of the accounts that run jobs."""
    node.load(tries := [each for folder in folders for each in reading(folder, settings_of(node).users)])
    for each in tries:
        if (rights := node.get(each)) is not None and "executable" not in rights:
            yield Lack(
                _CAUSE,
                f"{account_of(node, each.user).name} may not enter {each.path}, which training_folders names",
                fix=f"on {node.name}, to see what is in the way: sudo namei -l {shlex.quote(each.path)}",
            )


def judge(
    name: str, table: MountTable, folder: str, state: str, peers: Collection[str], others: int
) -> Iterator[Lack]:
    """`peers` are those of the `others` that have the folder mounted."""
    is_stated, is_listed, quoted = folder in table.stated, folder in table.listed, shlex.quote(folder)
    if state not in (FULL, EMPTY, ABSENT):
        yield Lack(
            _CAUSE,
            f"{folder} is stale: {state}",
            grade="fault" if is_stated or peers or not others else "advice",
            fix=f"on {name}: sudo umount --lazy {quoted} && sudo mount {quoted}" * is_listed,
        )
    elif state == FULL or folder in table.mounted:
        return
    elif is_listed or peers:
        is_odd = len(peers) == others > 1 or (state == EMPTY and 2 * len(peers) > others + 1)
        is_fault = is_stated or is_odd or (is_listed and bool(peers))
        if is_fault or is_listed or 2 * len(peers) >= others + 1:
            yield Lack(
                _CAUSE,
                f"{folder} is not mounted, though "
                + (f"it is on {fold(peers)}" if peers else "/etc/fstab lists it"),
                grade="fault" if is_fault else "advice",
                fix=f"on {name}: sudo mount {quoted}" * is_listed,
            )
    elif state == ABSENT:
        yield Lack(_CAUSE, f"{folder} does not exist, though training_folders names it")


def _table(node: View) -> MountTable:
    mounts, fstab = (list(_rows(get_or(node, read, None) or "")) for read in (MOUNTS, _FSTAB))
    return MountTable(
        frozenset(folder for folder, kind, _ in mounts if NETWORK_FILE_SYSTEM.fullmatch(kind)),
        frozenset(
            folder
            for folder, kind, options in fstab
            if NETWORK_FILE_SYSTEM.fullmatch(kind) and "noauto" not in options
        ),
        frozenset(folder for folder, kind, _ in mounts if kind == "autofs"),
        [each.rstrip("/") or "/" for each in settings_of(node).training_folders],
    )


def _rows(text: str) -> Iterator[tuple[str, str, list[str]]]:
    for written, kind, options in re.findall(
        r"^[ \t]*[^#\s]\S*[ \t]+(/\S*)[ \t]+(\S+)[ \t]*(\S*)", text, re.M
    ):
        folder = (
            re.sub(r"\\([0-3][0-7]{2})", lambda digits: chr(int(digits[1], 8)), written).rstrip("/") or "/"
        )
        if not any(is_within(folder, each) for each in _TRANSIENT):
            yield folder, kind, options.split(",")


def _holders(tables: Mapping[str, MountTable]) -> dict[str, list[str]]:
    """By folder, the nodes that have it mounted."""
    holders: dict[str, list[str]] = {}
    for name, table in tables.items():
        for folder in table.mounted:
            holders.setdefault(folder, []).append(name)
    return holders


RESOURCE = CheckFolders
