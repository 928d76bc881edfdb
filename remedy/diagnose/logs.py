"""Finding and opening the logs that the user names: files, folders, compressed files, standard input."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from remedy.common.errors import InputError
from remedy.diagnose.scan import Readable, Scan

_HEAD = 512
# A log packs some 10 to 100 times. Past both limits, the time that it takes has no relation to its size.
_ALWAYS_UNPACKED = 256 * 2**20
_MAX_EXPANSION = 200
_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_REFUSED = {
    (b"PK\x03\x04", b"\x28\xb5\x2f\xfd"): "a zip or zstd archive; unpack it first",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "UTF-16 text; save it as UTF-8",
}
# A job's folder holds its code too, and code quotes the errors that it raises.
_NOT_LOGS = {".py", ".sh", ".md", ".rst", ".yml", ".yaml", ".c", ".cc", ".cpp", ".cu", ".h", ".ipynb"}
_NOT_LOGS |= {".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".pdparams", ".pdopt", ".npy", ".npz"}


class _Peeked:
    """A stream whose first bytes can be looked at, even when it is a pipe."""

    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        self.head = stream.read(_HEAD)
        self.given = 0

    def read(self, size: int, /) -> bytes:
        data, self.head = self.head[:size] or self._stream.read(size), self.head[size:]
        self.given += len(data)
        return data


class _Unpacked(_Peeked):
    """Ends early where a few bytes expand without end. What was read until then still counts."""

    def __init__(self, packed: _Peeked, decompress: Callable[[Any], Any]) -> None:
        super().__init__(decompress(packed))
        self._packed = packed

    def read(self, size: int, /) -> bytes:
        if self.given > max(_ALWAYS_UNPACKED, _MAX_EXPANSION * self._packed.given):
            raise OSError(
                f"it unpacks to over {_ALWAYS_UNPACKED >> 20} MiB and {_MAX_EXPANSION} times its size; "
                "if that is right, unpack it into `remedy diagnose -`"
            )
        return super().read(size)


def read_logs(scan: Scan, arguments: Sequence[str]) -> list[str]:
    """Scan every log. Returns a sentence for each that could not be read to its end."""
    for argument in arguments:
        if argument != "-" and not os.path.exists(argument):
            raise InputError(f"cannot read {argument}: No such file or directory")
    unread: list[str] = []
    for name, named in _files(arguments, unread).items():
        try:
            with _open(name) as file:
                _read(scan, file, "stdin" if name == "-" else name, named)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            unread.append(f"cannot read {name}: {getattr(error, 'strerror', None) or error}")
    if not scan.logs and not unread:
        raise InputError(f"no log in {', '.join(arguments)}")
    return unread


def _open(name: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    return contextlib.nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb")


def _read(scan: Scan, file: IO[bytes], name: str, named: bool) -> None:
    log = _Peeked(file)
    for magic, decompress in _COMPRESSED.items():
        if log.head.startswith(magic):
            log = _Unpacked(log, decompress)
    for magics, reason in _REFUSED.items():
        if log.head.startswith(magics):
            raise OSError(reason)
    if named or b"\0" not in log.head:
        scan.read(log, name)


def _files(arguments: Sequence[str], unread: list[str]) -> dict[str, bool]:
    """Each file once, and whether the user named it; the others were found in a folder."""
    files: dict[str, bool] = {}
    for argument in arguments:
        if argument != "-" and os.path.isdir(argument):
            for name in _walk(argument, unread):
                files.setdefault(name, False)
        else:
            files[argument] = True
    return files


def _walk(top: str, unread: list[str]) -> Iterator[str]:
    def failed(error: OSError) -> None:
        unread.append(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(top, onerror=failed):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(folder, name)
            if not name.startswith(".") and path.suffix not in _NOT_LOGS and os.path.isfile(path):
                yield str(path)
