"""What Docker's API neither shows nor carries over: attributes, holes, tmpfs and the files of a start."""

import os
import stat
import time

from remedy.agent.core import Refused, heartbeat, op, raw, text, write_all
from remedy.agent.reading import slurp, xattrs_of
from remedy.agent.sockets import http

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

LEAST_HOLES = 1 << 20  # bytes; to fill fewer costs nothing worth a second copy
MOST_NAMED = 20
SLOW_SECONDS = 3600
_OF_THE_HOST = ("trusted.overlay.", "user.overlay.", "security.selinux", "security.ima", "security.evm")
_DELETED = 2  # as the kind of a change
SEEK_DATA, SEEK_HOLE = 3, 4  # which a Python built on an old system lacks


def _ask(socket: str, path: str) -> "Any":
    import json

    answer = http(socket, path, timeout=SLOW_SECONDS, ok=(200, 404))
    return json.loads(text(answer[1])) if answer and answer[0] == 200 else None


def inspect(socket: str, container: str) -> "Any":
    document = _ask(socket, "/containers/%s/json" % container)
    if document is None:
        raise Refused("the container %s is gone" % container)
    return document


def _layer(document: "Any") -> "Optional[bytes]":
    """The folder that holds just what was written in it. Only overlay2 names one."""
    driver = document.get("GraphDriver") or {}
    return raw(driver["Data"]["UpperDir"]) if driver.get("Name") == "overlay2" else None


def root_of(document: "Any") -> bytes:
    """A running container's files, as its first process sees them."""
    process = b"/proc/%d" % document["State"]["Pid"]
    if raw(document["Id"]) not in (slurp(process + b"/cgroup") or b""):
        raise Refused("its storage is not overlay2, or its processes are not in sight")
    return process + b"/root"


def _walk(root: bytes, top: bytes = b"", skipped: "Iterable[bytes]" = ()) -> "Iterator[Tuple[bytes, Any]]":
    """Each path below `top`, parents first, with its status. What vanishes meanwhile is left out."""
    pending = [top]
    while pending:
        path = pending.pop()
        try:
            info = os.lstat(root + path or root)
            names = os.listdir(root + path) if stat.S_ISDIR(info.st_mode) else []
        except (FileNotFoundError, NotADirectoryError):
            continue
        yield path, info
        pending += [below for below in (path + b"/" + name for name in names) if below not in skipped]
        heartbeat()


def _attributes(path: bytes) -> "Dict[str, str]":
    return {name: value for name, value in xattrs_of(path).items() if not name.startswith(_OF_THE_HOST)}


def _is_odd(path: bytes, info: "Any") -> bool:
    """Whether a commit would drop its ACL or attributes, or fill its holes."""
    if _attributes(path).keys() - {"security.capability"}:
        return True
    if not stat.S_ISREG(info.st_mode) or info.st_size - info.st_blocks * 512 < LEAST_HOLES:
        return False
    fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:  # few blocks may also mean compression, or data that is in the image
        return os.lseek(fd, 0, SEEK_HOLE) < info.st_size and not _lacks_data(path)
    finally:
        os.close(fd)


def _lacks_data(path: bytes) -> bool:
    return "trusted.overlay.metacopy" in xattrs_of(path)


def _can_copy(path: bytes, info: "Any") -> bool:
    is_plain = stat.S_ISDIR(info.st_mode) or (stat.S_ISREG(info.st_mode) and not _lacks_data(path))
    return is_plain and os.geteuid() == 0


@op
def survey_layer(socket: str, container: str) -> "List[Any]":
    """The fields of `Layer`, in resources/fixes/container/layer.py."""
    document = inspect(socket, container)
    layer = _layer(document)
    if layer:
        root, entries = layer, _walk(layer)
    else:
        paths = [raw(path) for path, kind in _changes(socket, document).items() if kind != _DELETED]
        root = root_of(document) if paths or document["State"]["Pid"] else b""
        entries = ((path, os.lstat(root + path)) for path in paths)
    size, newest, odd, stranded, inodes = 0, 0, [], [], set()
    for path, info in entries:
        is_odd = _is_odd(root + path, info)
        if is_odd:
            odd.append(path or b"/")
        # In an image, a name that starts with .wh. says that a file was deleted.
        if b"/.wh." in path or (is_odd and not (layer and _can_copy(root + path, info))):
            stranded.append(path or b"/")
        if info.st_ino not in inodes:
            size += max(info.st_size, info.st_blocks * 512) + is_odd * info.st_blocks * 512
        if info.st_nlink > 1 and not stat.S_ISDIR(info.st_mode):
            inodes.add(info.st_ino)
        newest = max(newest, info.st_ctime if path else 0)
    if root and not (layer and os.geteuid() == 0):
        top = os.stat(root)  # no image records it
        if stat.S_IMODE(top.st_mode) != 0o755 or (not layer and (top.st_uid or top.st_gid)):
            stranded.append(b"/")
    disk = os.statvfs(layer or raw(_ask(socket, "/info")["DockerRootDir"]))
    # containerd's image store keeps a layer twice: packed and unpacked.
    copies = 1 if (document.get("GraphDriver") or {}).get("Data") else 2
    room = [size * copies, disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize]
    volumes = [each for each in document.get("Mounts") or () if each["Type"] == "volume"]
    empty = [os.path.normpath(each["Destination"]) for each in volumes if _is_empty(raw(each["Source"]))]
    is_open = bool(layer) and os.geteuid() == 0
    return [*room, newest, bool(odd), sorted(stranded)[:MOST_NAMED], is_open, empty]


def _is_empty(folder: bytes) -> bool:
    """So is that of a volume which is not mounted now, and may not be there."""
    if not os.path.isdir(folder):
        return True
    with os.scandir(folder) as entries:
        return next(entries, None) is None


@op
def carry_attributes(socket: str, old: str, new: str) -> None:
    """Lays true copies over the files that the commit has spoilt. Neither container may be running."""
    source, target = (_layer(inspect(socket, each)) for each in (old, new))
    assert source and target
    folders: "Dict[bytes, None]" = {b"": None}  # no image records the mode and owner of /
    copies: "Dict[int, bytes]" = {}
    for path, info in _walk(source):
        if not (_is_odd(source + path, info) and _can_copy(source + path, info)):
            continue
        parts = path.split(b"/")
        for depth in range(1, len(parts) + stat.S_ISDIR(info.st_mode)):
            folder = b"/".join(parts[:depth])
            if not os.path.isdir(target + folder) or os.path.islink(target + folder):
                os.mkdir(target + folder, 0o700)
            folders[folder] = None
        if info.st_ino in copies:
            os.link(copies[info.st_ino], target + path)
        elif stat.S_ISREG(info.st_mode):
            _copy_data(source + path, target + path, info.st_size)
            _copy_status(source + path, target + path)
            copies[info.st_ino] = target + path
    for folder in folders:  # last, or the copies would inherit a default ACL and move its time
        _copy_status(source + folder, target + folder)


def _copy_data(source: bytes, target: bytes, size: int) -> None:
    import errno

    with open(source, "rb", 0) as old, open(target, "xb", 0) as new:
        new.truncate(size)
        at = 0
        while at < size:
            try:
                at = os.lseek(old.fileno(), at, SEEK_DATA)
            except OSError as error:
                if error.errno == errno.ENXIO:  # only a hole is left
                    return
                raise
            part = os.pread(old.fileno(), min(os.lseek(old.fileno(), at, SEEK_HOLE) - at, 1 << 20), at)
            new.seek(at)
            write_all(new.fileno(), part)
            at += len(part)
            heartbeat()


def _copy_status(source: bytes, target: bytes) -> None:
    info = os.lstat(source)
    os.chown(target, info.st_uid, info.st_gid)
    os.chmod(target, stat.S_IMODE(info.st_mode))
    for name, value in _attributes(source).items():
        os.setxattr(target, name, bytes.fromhex(value))
    os.utime(target, ns=(info.st_atime_ns, info.st_mtime_ns))


def _changes(socket: str, document: "Any") -> "Dict[str, int]":
    """What was added to, changed in or deleted from the writable layer, less the places of mounts."""
    mounts = [each["Destination"] for each in document.get("Mounts") or ()]
    mounts += [*(document["HostConfig"].get("Tmpfs") or ()), "/sbin/docker-init", "/usr/sbin/docker-init"]
    places = set(map(os.path.normpath, mounts))
    found = _ask(socket, "/containers/%s/changes" % document["Id"]) or ()
    above = {os.path.dirname(each["Path"]) for each in found}
    return {each["Path"]: each["Kind"] for each in found if each["Path"] not in places | above}


@op
def written_files(socket: str, container: str, origin: str) -> "List[str]":
    """What is in its writable layer alone, and no copy that `carry_attributes` took from `origin`."""
    document = inspect(socket, container)
    paths = _changes(socket, document).keys() - {os.path.normpath(document["Config"]["WorkingDir"] or "/")}
    other = _ask(socket, "/containers/%s/json" % origin) if origin else None
    layer, source = _layer(document), other and _layer(other)
    if layer and source and os.geteuid() == 0:
        paths = {path for path in paths if _likeness(layer + raw(path)) != _likeness(source + raw(path))}
    return sorted(paths)[:MOST_NAMED]


@op
def files_below(socket: str, container: str, places: "Sequence[str]") -> "List[str]":
    """What was written in it at these paths or below them."""
    document = inspect(socket, container)
    layer = _layer(document)
    if not layer:
        below = tuple(place + "/" for place in places)
        return sorted(path for path in _changes(socket, document) if (path + "/").startswith(below))[
            :MOST_NAMED
        ]
    entries = (entry for place in places for entry in _walk(layer, resolved(layer, raw(place))))
    return sorted(text(path) for path, info in entries if stat.S_ISREG(info.st_mode) and info.st_size)[
        :MOST_NAMED
    ]


def _likeness(path: bytes) -> object:
    try:
        info = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return path  # like nothing else
    size = stat.S_ISREG(info.st_mode) and info.st_size
    return info.st_mode, info.st_uid, info.st_gid, size, info.st_mtime_ns, _attributes(path)


@op
def discard_container(socket: str, container: str, origin: str) -> None:
    """Removes it only if it has never run, and nothing was copied into it."""
    document = _ask(socket, "/containers/%s/json" % container)
    if document and document["State"]["Status"] == "created" and not written_files(socket, container, origin):
        http(socket, "/containers/" + container, "DELETE", timeout=SLOW_SECONDS, ok=(204, 404))


@op
def files_in_memory(
    socket: str, container: str, folders: "Sequence[str]", ignored: str, complaint: str = ""
) -> "List[bytes]":
    """What a running container has in these tmpfs folders, and its plain files in /dev.

    With a `complaint`, it fails if there are any.
    """
    import re

    root = root_of(inspect(socket, container))
    table = slurp(os.path.dirname(root) + b"/mounts") or b""
    mounts = {line.split()[1].replace(b"\\040", b" ") for line in table.splitlines()}
    found = []
    for folder in map(raw, folders):
        for path, info in _walk(root, resolved(root, folder), mounts):
            is_data = stat.S_ISREG(info.st_mode) or (folder != b"/dev" and not stat.S_ISSOCK(info.st_mode))
            is_place = any((mount + b"/").startswith(path + b"/") for mount in mounts)
            if is_data and not is_place and not re.fullmatch(raw(ignored), path):
                found.append(path)
            if len(found) >= MOST_NAMED:
                break
    if found and complaint:
        raise Refused(complaint)
    return sorted(found)


def resolved(root: bytes, path: bytes) -> bytes:
    """Without links, which the kernel would follow from the node's root. /var/run is often one."""
    real, pending = b"/", path.split(b"/")[::-1]
    for _ in range(1000):
        if not pending:
            return real
        below = os.path.normpath(os.path.join(real, pending.pop()))
        if os.path.islink(root + below):
            link = os.readlink(root + below)
            real, pending = b"/" if link.startswith(b"/") else real, pending + link.split(b"/")[::-1]
        else:
            real = below
    raise Refused("%s: too many levels of links" % text(path))


@op
def start_container(
    socket: str, container: str, edits: "Sequence[Sequence[Any]]", when: "Sequence[Dict[str, Any]]" = ()
) -> None:
    """Starts it, and edits the files that Docker writes at each start, such as its /etc/hosts.

    An edit is the file's key in `inspect`, what goes first, what goes last, and the texts that are taken off
    the start of Docker's own; None takes all of that.
    """
    answer = http(socket, "/containers/%s/start" % container, "POST", timeout=300, ok=(204, 304), when=when)
    if not answer or not edits:
        return
    document = inspect(socket, container)
    for key, head, tail, stale in edits:
        with open(raw(document[key]), "r+b") as file:  # it is mounted, so no other file can take its place
            own = b"" if stale is None else file.read()
            if answer[0] == 304 and own.startswith(raw(head)) and own.endswith(raw(tail)):
                continue  # an undo that runs for the second time
            own = own[max([len(raw(each)) for each in stale or () if own.startswith(raw(each))] + [0]) :]
            file.seek(0)
            file.write(raw(head) + own + b"\n" * (own[-1:] not in b"\n") + raw(tail))
            file.truncate()
        # The clock of files lags, and an edit is known by a time after the start.
        os.utime(raw(document[key]), (time.time(), time.time()))
