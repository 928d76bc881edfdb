"""Reading files, without letting one user's link steer another user's read."""

import errno
import os
import stat
import sys

from remedy.agent.core import Refused, heartbeat, op, raw, read_up_to, text, this_request
from remedy.agent.users import Rights, find_user, group_name, user_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

MAX_CONTENTS = 16 << 20
KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}


def absolute(path: str, user: "Optional[str]" = None) -> bytes:
    """`~`, `~user` and relative paths start from a home."""
    if path.startswith("/"):
        return raw(path)
    first, _, rest = path.partition("/") if path.startswith("~") else ("~", "", path)
    owner = find_user(first[1:] or user or str(os.getuid()))
    if owner is None:
        raise Refused("there is no user %s on this node" % (first[1:] or user))
    return raw(owner.pw_dir + "/" + rest)


class Resolver:
    def __init__(self) -> None:
        self.links = 0
        self.steered_by: "Optional[bytes]" = None

    def walk(self, real: bytes, path: bytes, follow: bool) -> "Tuple[bytes, bytes]":
        """`path` from the folder `real`, free of links, and the deepest part of it that exists."""
        parts = [part for part in path.split(b"/") if part not in (b"", b".")]
        existing = real = b"" if path.startswith(b"/") else real
        for index, part in enumerate(parts):
            if part == b"..":
                real = real.rpartition(b"/")[0]
                existing = existing[: len(real)]
                continue
            folder, real = real, real + b"/" + part
            if existing != folder:
                continue
            try:
                info = os.lstat(real)
            except (FileNotFoundError, NotADirectoryError):
                continue
            if stat.S_ISLNK(info.st_mode) and (follow or index < len(parts) - 1):
                real, existing = self.follow(folder, real, info.st_uid)
            else:
                existing = real
        return real, existing

    def follow(self, folder: bytes, link: bytes, owner: int) -> "Tuple[bytes, bytes]":
        self.links += 1
        if self.links > 40:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        real, existing = self.walk(folder, os.readlink(link), True)
        end = existing or b"/"
        trusted = owner == 0 or os.lstat(end).st_uid == owner
        # The link's maker gains nothing from a write that it could make itself.
        if not trusted and not (owner == os.geteuid() and os.access(end, os.W_OK, effective_ids=True)):
            self.steered_by = link
        return real, existing


def new_hash(algorithm: str = "sha256", size: int = 0) -> "Any":
    # hashlib loads OpenSSL, which takes longer than Python's own SHA-256 needs for a small file.
    for module in ("_sha2", "_sha256") if algorithm == "sha256" and size < 1 << 18 else ():
        if module in sys.builtin_module_names:
            return __import__(module).sha256()
    import hashlib

    return hashlib.new(algorithm)


def digest_of(fd: int, algorithm: str = "sha256") -> str:
    digest = new_hash(algorithm, os.fstat(fd).st_size)
    for part in iter(lambda: os.read(fd, 1 << 20), b""):
        digest.update(part)
        heartbeat()
    return str(digest.hexdigest())


def xattrs_of(path: bytes) -> "Dict[str, str]":
    try:
        names = os.listxattr(path, follow_symlinks=False)
        return {name: os.getxattr(path, name, follow_symlinks=False).hex() for name in names}
    except OSError as error:
        if error.errno in (errno.ENOTSUP, errno.EACCES):
            return {}
        raise


def state_of(path: bytes, limit: int) -> "Dict[str, Any]":
    """What is at `path` itself. A file comes whole up to `limit`, else as its digest; at -1, as neither."""
    try:
        info = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return {"kind": "absent"}
    kind = KINDS.get(stat.S_IFMT(info.st_mode), "special")
    state: "Dict[str, Any]" = {
        "kind": kind,
        "mode": stat.S_IMODE(info.st_mode),
        "uid": info.st_uid,
        "gid": info.st_gid,
        "size": info.st_size,
        "mtime": info.st_mtime_ns,
        "xattrs": xattrs_of(path),
    }
    if kind == "link":
        state["link"] = text(os.readlink(path))
    elif kind == "special":
        state["device"] = [stat.S_IFMT(info.st_mode), info.st_rdev]
    elif kind == "file" and limit >= 0:
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if not os.path.samestat(os.fstat(fd), info):
                raise Refused("%s was replaced while it was being read; run again" % text(path))
            content = read_up_to(fd, limit + 1) if info.st_size <= limit else None
            if content is not None and len(content) <= limit:
                state["content"] = content
            else:
                os.lseek(fd, 0, os.SEEK_SET)
                state["digest"] = digest_of(fd)
        finally:
            os.close(fd)
    return state


def _is_closed(folder: bytes) -> bool:
    """Whether it, or a folder above it, keeps other accounts out."""
    while folder and os.lstat(folder).st_mode & stat.S_IXOTH:
        folder = folder.rpartition(b"/")[0]
    return bool(folder)


@op
def file(path: str, follow: bool, user: "Optional[str]", limit: int) -> "Dict[str, Any]":
    with Rights(user):
        resolver = Resolver()
        real, existing = resolver.walk(b"", absolute(path, user), follow)
        steered_by = resolver.steered_by
        sent = this_request.get("sent", 0)
        if steered_by and os.geteuid() == 0:
            limit = -1
        elif 0 < limit < MAX_CONTENTS < sent:
            limit = 0  # a whole tree's contents would burst the answer; a larger limit means "needed"
        state = state_of(real or b"/", limit)
        this_request["sent"] = sent + len(state.get("content", b""))
        nearest = (existing.rpartition(b"/")[0] if existing == real else existing) or b"/"
        above = os.lstat(nearest)
        state["closed"] = _is_closed(nearest)
    if "uid" in state:
        state.update(owner=user_name(state["uid"]), group=group_name(state["gid"]))
    return {
        "path": text(real or b"/"),
        "state": state,
        "nearest": text(nearest),
        "blocked": not stat.S_ISDIR(above.st_mode),
        "gid": above.st_gid if above.st_mode & stat.S_ISGID else None,
        "steered_by": steered_by and text(steered_by),
    }


@op
def status(path: str, follow: bool, user: "Optional[str]", algorithm: "Optional[str]") -> "Dict[str, Any]":
    """What `file` leaves out, because no change depends on it."""
    with Rights(user):
        name = absolute(path, user)
        info = os.stat(name, follow_symlinks=follow)
        found: "Dict[str, Any]" = {"inode": info.st_ino, "dev": info.st_dev, "nlink": info.st_nlink}
        found.update(atime=info.st_atime, ctime=info.st_ctime)
        for word, right in (("readable", os.R_OK), ("writeable", os.W_OK), ("executable", os.X_OK)):
            found[word] = os.access(name, right, effective_ids=True)
        if algorithm and found["readable"] and stat.S_ISREG(info.st_mode):
            with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
                found["checksum"] = digest_of(opened.fileno(), algorithm)
    return found


def slurp(path: bytes) -> "Optional[bytes]":
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        data = read_up_to(fd, MAX_CONTENTS + 1)
    finally:
        os.close(fd)
    if len(data) > MAX_CONTENTS:
        raise Refused("%s is over the limit of %d MiB" % (text(path), MAX_CONTENTS >> 20))
    return data


@op
def contents(path: str) -> "Optional[bytes]":
    return slurp(absolute(path))


@op
def capacity(path: str, free: bool) -> int:
    found = os.statvfs(absolute(path))
    return (found.f_bavail if free else found.f_blocks) * found.f_frsize


def _fits(name: bytes, pattern: bytes) -> bool:
    if b"?" in pattern or b"[" in pattern or pattern.count(b"*") > 1:
        import fnmatch

        return fnmatch.fnmatchcase(name, pattern)
    start, _, end = pattern.partition(b"*")
    return name.startswith(start) and name[len(start) :].endswith(end)


@op
def glob(pattern: str) -> "List[bytes]":
    paths = [b""]
    for part in filter(None, absolute(pattern).split(b"/")):
        if not set(part) & set(b"*?["):
            paths = [path + b"/" + part for path in paths]
            continue
        folders, paths = paths, []
        for folder in folders:
            try:
                names = os.listdir(folder or b"/")
            except (FileNotFoundError, NotADirectoryError):
                continue
            shown = [name for name in names if part.startswith(b".") or not name.startswith(b".")]
            paths += [folder + b"/" + name for name in shown if _fits(name, part)]
    return [path or b"/" for path in paths if os.path.lexists(path or b"/")]


@op
def glob_contents(pattern: str) -> "List[List[bytes]]":
    found = []
    for path in glob(pattern):
        try:
            data = slurp(path)
        except OSError:
            continue  # /sys has files that fail when read, such as the speed of a link that is down
        if data is not None:
            found.append([path, data])
    return found


@op
def tree(path: str, user: "Optional[str]", limit: int) -> "List[bytes]":
    found: "List[bytes]" = []
    folders = [raw(path)]
    with Rights(user):
        while folders:
            for entry in os.scandir(folders.pop()):
                found.append(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                if len(found) > limit:
                    raise Refused("%s holds more than the limit of %d entries" % (path, limit))
    return found


@op
def netlink(request: bytes, protocol: int = 0) -> bytes:
    """The kernel's answer to a dump request, by default on routing. Unlike `ip`, every container has it."""
    import _socket

    link = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, protocol)
    try:
        link.send(request)
        parts = []
        link.setblocking(False)
        while True:  # the kernel fills the next part of a dump during each read
            try:
                parts.append(link.recv(1 << 16))
            except BlockingIOError:
                return b"".join(parts)
    finally:
        link.close()


def state_folder(given: "Optional[str]") -> bytes:
    if given:
        return absolute(given)
    if os.getuid() == 0:
        return b"/var/lib/remedy"
    return absolute("~/.local/state/remedy/" + os.uname().nodename)  # homes may be shared between nodes


def check_ownership(folder: bytes) -> None:
    info = os.lstat(folder)
    if info.st_uid != os.getuid() or info.st_mode & 0o022 or not stat.S_ISDIR(info.st_mode):
        raise Refused(
            "%s must be a directory that only its user can write; remedy keeps undo there" % text(folder)
        )


def is_own(folder: bytes, given: "Optional[str]") -> bool:
    """A folder that the inventory names serves root or the login user; the other one has no runs there."""
    if not os.path.lexists(folder) or (given and os.lstat(folder).st_uid != os.getuid()):
        return False
    check_ownership(folder)
    return True


@op
def unfinished(state: "Optional[str]") -> "List[Any]":
    """Who wrote last, and the marks of runs that were cut off and of handlers that are owed."""
    folder = state_folder(state)
    if not is_own(folder, state) or not os.path.lexists(folder + b"/marks"):
        return ["", []]
    names = os.listdir(folder + b"/marks")
    marks = [text(name) for name in names if not _is_held(folder + b"/marks/" + name)]
    return [text(slurp(folder + b"/lock") or b""), marks]


def _is_held(mark: bytes) -> bool:
    """A living agent keeps its run's mark locked."""
    import fcntl

    try:
        with open(mark, "rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        return True
    return False
