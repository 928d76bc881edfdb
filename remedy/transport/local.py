"""Commands on this machine."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import threading
from collections.abc import Sequence

from remedy.transport.stream import CHUNK, CannotStart, Command

# A session leader that opens a terminal by name makes it its controlling terminal.
_ON_TERMINAL = ["/bin/sh", "-c", 'exec "$@" 3<>"$0"']


class LocalShell:
    def __init__(self) -> None:
        self._commands: list[LocalCommand] = []

    def run(self, argv: Sequence[str], *, terminal: bool) -> Command:
        try:
            self._commands.append(command := LocalCommand(argv, terminal=terminal))
        except OSError as error:
            raise CannotStart(f"cannot run {argv[0]} on this machine: {error.strerror}") from None
        return command

    def close(self) -> None:
        while self._commands:
            self._commands.pop().close()


class LocalCommand(Command):
    """A child in a session of its own, so that Ctrl-C at the terminal reaches remedy alone."""

    def __init__(self, argv: Sequence[str], *, terminal: bool = False) -> None:
        ours, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as files:
            super().__init__(files.enter_context(ours))
            if terminal:
                for descriptor in os.openpty():
                    files.callback(os.close, descriptor)
                argv = [*_ON_TERMINAL, os.ttyname(descriptor), *argv]
            both = theirs.fileno()
            self.process = subprocess.Popen(
                argv, bufsize=0, stdin=both, stdout=both, stderr=subprocess.PIPE, start_new_session=True
            )
            assert self.process.stderr
            self._stderr = files.enter_context(self.process.stderr)
            os.set_blocking(self._stderr.fileno(), False)
            self._files = files.pop_all()

    def close(self) -> None:
        self._drain_errors()
        with contextlib.suppress(OSError):
            self.end.shutdown(socket.SHUT_RDWR)  # wakes a read in another thread
        self._files.close()
        if self.process.poll() is None:
            threading.Thread(target=self.process.wait, daemon=True).start()

    def _read_errors(self) -> bytes | None:
        return self._stderr.read(CHUNK)
