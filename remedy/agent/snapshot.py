"""Reading much of a node at once, in a way that nothing hung can hold up."""

import errno
import marshal
import os
import select
import stat
import time

from remedy.agent.core import HEARTBEAT_SECONDS, _answer, heartbeat, op, read_up_to, write_all
from remedy.agent.reading import glob, slurp
from remedy.agent.users import group_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, List, Optional, Sequence, Set

SIGKILL = 9
GRACE_SECONDS = 2  # for a call that keeps its own deadline


def _answer_all(calls: "Sequence[Any]", pipe: int) -> None:
    """In the child. It lets go of the connection, which must be able to end while the child hangs."""
    try:
        nothing = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(nothing, fd)
        for call in calls:
            answer = marshal.dumps(_answer(*call))
            write_all(pipe, len(answer).to_bytes(4, "big") + answer)
    finally:
        os._exit(0)


def _next_answer(pipe: int, seconds: float) -> "Any":
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ready = select.select([pipe], [], [], HEARTBEAT_SECONDS / 2)[0]
        heartbeat()
        if ready:
            size = int.from_bytes(read_up_to(pipe, 4), "big")
            return marshal.loads(read_up_to(pipe, size)) if size else None
    return None


@op
def guarded(calls: "Sequence[Any]", patience: float) -> "List[Any]":
    """The time, the answers to `calls`, and the time again. A child makes them; one that hangs is left."""
    started = time.time()
    answers: "List[Any]" = []
    while len(answers) < len(calls):
        rest = calls[len(answers) :]
        pipe, end = os.pipe()
        child = os.fork()
        if not child:
            _answer_all(rest, end)
        os.close(end)
        for _, arguments in rest:
            answer = _next_answer(pipe, patience + GRACE_SECONDS * ("timeout" in arguments))
            answers.append(answer or [False, "no answer within %.0f s" % patience, errno.ETIMEDOUT])
            if answer is None:
                os.kill(child, SIGKILL)  # not waited for: on a hung mount it may never end
                break
        else:
            os.waitpid(child, 0)
        os.close(pipe)
    return [started, answers, time.time()]


def _content(path: bytes, limit: int) -> bytes:
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return read_up_to(fd, limit).replace(b"\0", b" ")
    finally:
        os.close(fd)


def _note(found: "List[bytes]", path: bytes, kind: bytes, limit: int) -> None:
    try:
        found += (path, kind, _content(path, limit))
    except OSError as error:
        # Some files of /proc/sys can only be written, whoever asks.
        denied = isinstance(error, PermissionError) and os.stat(path).st_mode & 0o444
        found += (path, b"denied" if denied else b"failed", b"")


def _walk(found: "List[bytes]", folder: bytes, skipped: "Set[bytes]", limit: int) -> None:
    """For /proc/sys, where each step of a path is dear and one read gives a whole file."""
    entries = sorted((entry.name, entry) for entry in os.scandir(folder))
    inside = os.open(folder, os.O_RDONLY)
    for name, entry in entries:
        if name in skipped or entry.path in skipped:
            continue
        if entry.is_dir(follow_symlinks=False):
            _walk(found, entry.path, skipped, limit)
            continue
        try:
            fd = os.open(name, os.O_RDONLY | os.O_NONBLOCK, dir_fd=inside)
            try:
                found += (entry.path, b"open", os.read(fd, limit).replace(b"\0", b" "))
            finally:
                os.close(fd)
        except OSError:
            _note(found, entry.path, b"open", limit)
    os.close(inside)


@op
def readings(patterns: "Sequence[str]", limit: int, skipped: "Optional[Sequence[str]]") -> bytes:
    """Path, kind and start of each matching file, between NULs. With `skipped`, of folders' files too."""
    found: "List[bytes]" = []
    for pattern in patterns:
        try:
            paths = sorted(glob(pattern))
        except PermissionError:
            found += (pattern.encode(), b"denied", b"")
            continue
        for path in paths:
            try:
                info = os.stat(path)
            except FileNotFoundError:
                continue
            except OSError:
                found += (path, b"failed", b"")
                continue
            if stat.S_ISREG(info.st_mode):
                _note(found, path, b"open" if info.st_mode & stat.S_IROTH else b"private", limit)
            elif stat.S_ISCHR(info.st_mode):  # never opened, which may claim a device
                access = "%o %s" % (stat.S_IMODE(info.st_mode), group_name(info.st_gid))
                found += (path, b"device", access.encode("utf-8", "replace"))
            elif stat.S_ISDIR(info.st_mode) and skipped is not None:
                _walk(found, path, {name.encode() for name in skipped}, limit)
    return b"\0".join(found)


@op
def time_zone(instants: "Sequence[int]") -> "List[str]":
    return [time.strftime("%Z %z", time.localtime(instant)) for instant in instants]


@op
def session_limits() -> "Optional[bytes]":
    """The limits that the login got, before sudo set its own: those of the SSH server above the agent."""
    pid = os.getppid()
    while pid > 1:
        name, _, rest = (slurp(b"/proc/%d/stat" % pid) or b") S 0").rpartition(b")")
        if name.partition(b"(")[2].startswith((b"sshd", b"dropbear")):
            return slurp(b"/proc/%d/limits" % pid)
        pid = int(rest.split()[1])
    return None
