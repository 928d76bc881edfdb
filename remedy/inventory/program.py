"""Running a program whose output is an inventory."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import threading

from remedy.common.errors import InputError, Origin
from remedy.common.source import MAX_FILE_BYTES

TIME_LIMIT = 120.0


def output_of(argv: list[str], origin: Origin) -> str:
    """All that the program prints. A failure is an error, so that half a list never passes for the fleet."""
    name = os.path.basename(argv[0])
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            )
        except OSError as error:
            lost = isinstance(error, FileNotFoundError) and os.path.isabs(argv[0])
            cause = "its #! line names no program, or has a Windows line end" if lost else error.strerror
            raise InputError(f"cannot run {name}: {cause}", origin) from None
        data = _collect(process, name, origin)
        if process.returncode:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 300))
            said = errors.read().decode(errors="replace").strip().splitlines()[-1:]
            raise InputError(": ".join([f"{name} ended with status {process.returncode}", *said]), origin)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name} printed something that is not UTF-8 text", origin) from None


def _collect(process: subprocess.Popen[bytes], name: str, origin: Origin) -> bytes:
    stopped = threading.Event()

    def stop() -> None:
        stopped.set()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(TIME_LIMIT, stop)
    timer.start()
    with process:
        try:
            assert process.stdout
            data: bytes = process.stdout.read(MAX_FILE_BYTES + 1)
            if len(data) > MAX_FILE_BYTES:
                raise InputError(f"{name} printed more than the limit of {MAX_FILE_BYTES >> 20} MiB", origin)
            process.wait()
        except BaseException:
            stop()
            raise
        finally:
            timer.cancel()
    if stopped.is_set():
        raise InputError(f"{name} did not finish within {TIME_LIMIT:g} seconds", origin)
    return data
