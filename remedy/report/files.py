"""Reports that go into files. A reader finds the old file or the whole new one, never a part."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from remedy.common.errors import InputError

if TYPE_CHECKING:
    from remedy.engine.results import RunReport

_INPUT_SUFFIXES = (".yml", ".yaml", ".ini", ".j2")


def check_destinations(paths: Mapping[str, Path], inputs: Sequence[Path]) -> None:
    """`paths` are by the option that names them."""
    taken = {os.path.realpath(path): "an input of this run" for path in inputs if os.path.isfile(path)}
    for option, path in paths.items():
        real = os.path.realpath(path)
        if real in taken:
            raise InputError(f"--{option} would overwrite {path}, which is {taken[real]}")
        # `--html site.yml more.yml` is a forgotten file name far more often than a wish.
        if option != "out" and path.suffix in _INPUT_SUFFIXES and os.path.exists(path):
            raise InputError(f"--{option} would overwrite {path}; it takes the report's file name")
        taken[real] = f"the file of --{option} too"
        with _writing(option, path):
            if os.path.isdir(path) or (os.path.exists(path) and not os.access(path, os.W_OK)):
                open(path, "a").close()  # for the system's own words
            if not _is_stream(path):
                with _draft(path):
                    pass


def write_report(kind: str, path: Path, report: RunReport, playbooks: Sequence[str]) -> None:
    """`kind` names the module beside this one whose `render` makes the text."""
    write_text(kind, path, import_module(f"{__package__}.{kind}").render(report, playbooks))


def write_text(kind: str, path: Path, text: str) -> None:
    """`kind` is the option that named the file."""
    with _writing(kind, path):
        if _is_stream(path):
            with open(path, "a", encoding="utf-8", errors="backslashreplace") as stream:
                stream.write(text)
            return
        with _draft(path) as draft:
            os.fchmod(draft.fileno(), _mode_for(kind, path))
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
            os.replace(draft.name, os.path.realpath(path))


def _mode_for(kind: str, path: Path) -> int:
    """Metrics hold no diff and no message, and node_exporter reads them under an account of its own."""
    public = kind == "prometheus"
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(path).st_mode)
        if public or not mode & stat.S_IROTH:
            return mode
    return 0o644 if public else 0o600


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, not replaced; so is /dev/stdout, whatever it leads to."""
    by_number = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return os.path.exists(path) and (by_number or not os.path.isfile(path))


@contextlib.contextmanager
def _draft(path: Path) -> Iterator[TextIO]:
    # Not named *.prom, or node_exporter would read it.
    name = Path(os.path.realpath(path)).with_name(f".remedy-{os.urandom(6).hex()}.tmp")
    private = partial(os.open, mode=0o600)
    with open(name, "x", encoding="utf-8", errors="backslashreplace", opener=private) as file:
        try:
            yield file
        finally:
            name.unlink(missing_ok=True)


@contextlib.contextmanager
def _writing(option: str, path: Path) -> Iterator[None]:
    try:
        with contextlib.suppress(FileNotFoundError):
            os.stat(path)  # a name that is too long, or a circle of links
        yield
    except OSError as error:
        raise InputError(f"--{option}: cannot write {path}: {error.strerror}") from None
