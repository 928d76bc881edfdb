"""What a running container has in the kernel alone, and loses when it stops."""

import os
import re

from remedy.agent.containers import MOST_NAMED, inspect, resolved, root_of
from remedy.agent.core import Refused, op, raw, text
from remedy.agent.network import set_namespace
from remedy.agent.reading import slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator, List, Tuple

CLONE_NEWIPC = 0x8000000
_OF_EVERY_START = (
    b"/ /proc /sys /dev /dev/pts /dev/mqueue /dev/shm /etc/hosts /etc/hostname /etc/resolv.conf "
    b"/sbin/docker-init /run/secrets"
)
_SYSV = ((b"shm", "segment"), (b"msg", "message queue"), (b"sem", "semaphore set"))


@op
def kernel_state(
    socket: str, container: str, has_hook: bool, owns_ipc: bool, complaint: str = ""
) -> "List[str]":
    """Its mounts that a start does not make, and its System V objects.

    With a `complaint`, it fails if there are any.
    """
    document = inspect(socket, container)
    found = ["the mount " + text(path) for path in _later_mounts(document, has_hook)]
    if owns_ipc:
        found += _sysv_objects(document["State"]["Pid"])
    if found and complaint:
        raise Refused(complaint)
    return found[:MOST_NAMED]


def _mounts(process: bytes) -> "Iterator[Tuple[bytes, bool]]":
    """Each mount's place, and whether it is read-only."""
    for line in (slurp(process + b"/mounts") or b"").splitlines():
        fields = line.split(b" ")
        place = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code.group(1), 8)]), fields[1])
        yield place, fields[3].startswith(b"ro")


def _later_mounts(document: "Any", has_hook: bool) -> "Iterator[bytes]":
    root = root_of(document)
    of_node = [place for place, _ in _mounts(b"/proc/self")]
    places = _OF_EVERY_START.split() + list(map(raw, document["HostConfig"].get("Tmpfs") or ()))
    expected = [resolved(root, place) for place in places]
    for mount in document.get("Mounts") or ():
        target = resolved(root, raw(mount["Destination"]))
        expected.append(target)
        if mount.get("Source"):  # it brings along what is mounted below it
            source = os.path.realpath(raw(mount["Source"])).rstrip(b"/") + b"/"
            expected += [
                os.path.join(target, each[len(source) :]) for each in of_node if each.startswith(source)
            ]
    for place, is_read_only in _mounts(os.path.dirname(root)):
        if place in expected:
            expected.remove(place)  # a second one on the same place covers Docker's
            continue
        is_device = place.startswith(b"/dev/") and not os.path.isdir(root + place)
        is_vendors = has_hook and (is_read_only or re.match(rb"/(etc|run|var/run)/nvidia", place))
        if not (is_device or is_vendors or place.startswith((b"/proc/", b"/sys/"))):
            yield place


def _sysv_objects(pid: int) -> "List[str]":
    with open("/proc/self/ns/ipc") as own, open("/proc/%d/ns/ipc" % pid) as other:
        set_namespace(other.fileno(), CLONE_NEWIPC)
        try:
            tables = [(what, slurp(b"/proc/sysvipc/" + name) or b"") for name, what in _SYSV]
        finally:
            set_namespace(own.fileno(), CLONE_NEWIPC)
    return [
        "the System V %s %s" % (what, text(row.split()[1]))
        for what, table in tables
        for row in table.splitlines()[1:]
    ]
