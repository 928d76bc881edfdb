"""Finding and reading the files that a playbook names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from remedy.common.errors import InputError, Origin
from remedy.common.hints import look_alike, similar_file
from remedy.common.source import Table, origin_of
from remedy.playbook.validation import describe


def first_file(name: str, folders: Iterable[Path]) -> Path | None:
    candidates = (folder / os.path.expanduser(name) for folder in folders)
    return next((path for path in candidates if os.path.isfile(path)), None)


def files_like(template: str, folders: Iterable[Path]) -> list[Path]:
    """The YAML files that a templated name could mean. Its first parts may stand for one of the folders."""
    pattern = "*".join(map(glob.escape, re.split(r"(?s)(?:\{%.*%\}|\{\{.*?\}\})+", template)))
    parts = pattern.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts) if parts[0] == "*" else 1)]
    found = (
        folder / name for folder in folders for tail in tails for name in glob.glob(tail, root_dir=folder)
    )
    return [path for path in dict.fromkeys(found) if path.suffix in (".yml", ".yaml") and path.is_file()]


def not_found(
    what: str, name: str, folders: Iterable[Path], origin: Origin | None, others: Iterable[str] = ()
) -> InputError:
    tried = dict.fromkeys(folder / name for folder in folders)
    places = ", ".join(str(path.parent) for path in tried)
    return InputError(f"cannot find {what} '{name}' in {places}{similar_file(tried, others)}", origin)


def mappings(written: Any, what: str, origin: Origin) -> list[Table]:
    """`written` as a list of plays or of tasks."""
    if written is None:
        return []
    if not isinstance(written, list | tuple):
        cause = f"expected a list of {what}s, each starting with '- ', not {describe(written)}"
        cause += look_alike(written)
        raise InputError(cause, origin_of(written) or origin)
    for each in written:
        if not isinstance(each, Table):
            cause = f"a {what} is a mapping of key: value, not {describe(each)}{look_alike(each)}"
            raise InputError(cause, origin_of(each) or origin_of(written) or origin)
    return list(written)
