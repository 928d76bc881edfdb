"""Which of a container's processes are work that stopping it would kill."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from msgspec import Struct

from remedy.formats.container.clients import AGENT
from remedy.formats.container.command import SHELLS, sshd_options

PS_COLUMNS = "pid,ppid,stat,caught,args"
STATE_COLUMN, COMMAND_COLUMN = 2, 4
SLEEP = r"(\S*/)?sleep( .*)?"

_INITS = {"init", "docker-init", "tini", "tini-static", "dumb-init", "catatonit", "systemd", "pause"}
_WAITERS = {"sleep", "tail"}
_SIGTERM = 1 << 14  # in a mask of signals
_LISTENING_SSHD = re.compile(r"sshd: \S+( .*)? \[listener\].*|(?:\S*/)?sshd( -.*)?")


class Process(Struct, frozen=True):
    pid: int
    parent: int
    state: str
    command: str
    caught: int = 0  # the signals that it has handlers for

    @property
    def words(self) -> list[str]:
        words = self.command.split() or [""]
        # Where one binary holds many programs, ps shows it in front of the one that was asked for.
        if posixpath.basename(words[0]) in ("busybox", "coreutils") and words[1:]:
            return [word for word in words[1:] if not word.startswith("--coreutils-prog")] or words
        return words

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]).lstrip("-")

    @property
    def is_bare_shell(self) -> bool:
        """A shell that waits for input, with no script or command to run."""
        return self.program in SHELLS and all(word.startswith("-") for word in self.words[1:])

    @property
    def only_waits(self) -> bool:
        """Whether it starts no work, and as process 1 has nothing to do on any signal."""
        return self.program in _WAITERS or self.is_bare_shell

    @property
    def is_deaf_shell(self) -> bool:
        """Without a trap. The kernel drops a SIGTERM for a process 1 that has no handler."""
        return self.program in SHELLS and not self.caught & _SIGTERM

    def __str__(self) -> str:
        if AGENT in self.command:
            return f"a run of remedy that has it as a host (pid {self.pid})"
        return f"{self.command[:100]}{'...' if self.command[100:] else ''} (pid {self.pid})"


def parse_processes(rows: Sequence[Sequence[str]]) -> list[Process]:
    """The rows that `top` gives for PS_COLUMNS."""
    return [
        Process(int(pid), int(parent), state, command, int(caught[-8:], 16))
        for pid, parent, state, caught, command in rows
    ]


def at_rest(processes: Sequence[Process]) -> list[str]:
    """The commands of an idle container. Nothing where it wakes within a second, and so never rests."""
    living = [process for process in processes if not process.state.startswith("Z")]
    naps = any(each.program == "sleep" and each.words[-1].startswith(("0", ".")) for each in living)
    return [] if naps else [process.command for process in living]


def at_work(
    processes: Sequence[Process], first: int, health_check: str = "", sshds: Sequence[Sequence[str]] = ()
) -> list[Process]:
    """All but the init, its shell, the sleep or tail that they wait in, and the `sshds` that a start brings.

    `first` is the pid of process 1.
    """
    coming_back = list(map(list, sshds))
    by_pid = {process.pid: process for process in processes}
    own = {first}
    if first in by_pid and by_pid[first].program in _INITS:
        # Orphans become children of the init too, but the container's command is in the init's own.
        children = [process for process in processes if process.parent == first]
        own |= {child.pid for child in children if by_pid[first].command.endswith(f" {child.words[-1]}")}

    def root_of(process: Process) -> Process:
        for _ in processes:
            if process.parent not in by_pid:
                break
            process = by_pid[process.parent]
        return process

    def is_idle(process: Process) -> bool:
        if process.state.startswith("Z"):
            return True
        if sshd := _LISTENING_SSHD.fullmatch(process.command):
            options = sshd_options((sshd[1] or sshd[2] or "").split())
            if options not in coming_back:
                return False
            coming_back.remove(options)
            return True
        if (root := root_of(process)).pid != first:  # it came in by `docker exec`
            return bool(health_check) and root.command.endswith(health_check)
        parent = by_pid.get(process.parent)
        if parent and parent.only_waits:
            return False  # typed at a prompt, where more may follow it, or an orphan
        if process.program in SHELLS:
            subshell = parent is not None and parent.pid in own and parent.command == process.command
            return process.pid in own or process.is_bare_shell or subshell
        return process.program in _WAITERS or (process.pid == first and process.program in _INITS)

    return [process for process in processes if not is_idle(process)]
