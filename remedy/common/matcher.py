"""A second Python on the controller, for the regular expressions that may not end."""

from __future__ import annotations

import contextlib
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from remedy.common.errors import TaskError

# The kernel ends it at its limit, and the end of its input does, so it cannot outlive remedy for long.
_PROGRAM = """
import pickle, signal, sys, time
sys.path[:] = sys.argv[1:]
signal.signal(signal.SIGPROF, signal.SIG_DFL)
while True:
    call, arguments, seconds = pickle.load(sys.stdin.buffer)
    started, value, error = time.process_time(), None, None
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        value = call(*arguments)
    except Exception as raised:
        error = raised
    signal.setitimer(signal.ITIMER_PROF, 0)
    pickle.dump((value, error, time.process_time() - started), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


class Matched(Struct, frozen=True):
    value: Any
    error: Exception | None
    seconds: float


class Matcher:
    def __init__(self) -> None:
        # In a session of its own, so that Ctrl-C is remedy's to deal with.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def run(
        self,
        call: Callable[..., Any],
        arguments: Sequence[Any],
        seconds: float,
        meanwhile: Callable[[], None],
    ) -> Matched | None:
        """None where it met the limit. After that, or anything raised, the matcher is closed."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump((call, arguments, seconds), requests)
            requests.flush()
            ready = select.poll()
            ready.register(answers, select.POLLIN)
            while not ready.poll(500):
                meanwhile()
            return Matched(*pickle.load(answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            if self._process.returncode == -signal.SIGPROF:
                return None
            raise TaskError("the controller's process for regular expressions ended early") from None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            self._process.kill()
        self._process.wait()
