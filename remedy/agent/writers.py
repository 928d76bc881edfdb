"""Who has a file open for writing. A rename would leave them writing to a file that nobody can find."""

import _signal  # type: ignore[import-not-found]
import fcntl
import os

from remedy.agent.core import op, raw, text
from remedy.agent.reading import slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator, List

# These refuse a lease whenever the server has not granted one.
REMOTE = (b"nfs", b"nfs4", b"cifs", b"smb3")


def _holders(name: bytes, file: "os.stat_result") -> "Iterator[List[Any]]":
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")):
        folder = b"/proc/" + pid
        try:
            numbers = os.listdir(folder + b"/fd")
        except OSError:
            continue
        for number in numbers:
            link = folder + b"/fd/" + number
            try:  # by name first: a look at every open file could hang on a dead mount
                if os.readlink(link).endswith(b"/" + name) and os.path.samestat(os.stat(link), file):
                    details = (slurp(folder + b"/fdinfo/" + number) or b"").split()
                    flags = int(details[details.index(b"flags:") + 1], 8)
                    if flags & (os.O_WRONLY | os.O_RDWR):
                        program = text(slurp(folder + b"/comm") or b"").strip()
                        yield ["%s (pid %s)" % (program, text(pid)), bool(flags & os.O_APPEND)]
            except (OSError, ValueError):
                continue


def _is_remote(file: "os.stat_result") -> bool:
    device = b"%d:%d" % (os.major(file.st_dev), os.minor(file.st_dev))
    mounts = (line.split() for line in (slurp(b"/proc/self/mountinfo") or b"").splitlines())
    return any(words[2] == device and words[words.index(b"-") + 1] in REMOTE for words in mounts)


def writers_of(path: bytes) -> "List[List[Any]]":
    """Each one's name, and whether it only appends. One that cannot be seen is taken to."""
    file, denied = os.lstat(path), False
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            # A writer that comes during the lease is announced by a signal, by default a deadly one.
            fcntl.fcntl(opened, fcntl.F_SETSIG, _signal.SIGURG)
            fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        return []
    except OSError as error:  # only the owner and root get a lease, and not on every file system
        denied = isinstance(error, BlockingIOError)
    seen = list(_holders(os.path.basename(path), file))
    return seen or ([["another program", True]] if denied and not _is_remote(file) else [])


@op
def writers(path: str) -> "List[str]":
    return [name for name, _ in writers_of(raw(path))]
