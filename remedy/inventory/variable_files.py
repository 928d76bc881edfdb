"""The `group_vars/` and `host_vars/` folders."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from pathlib import Path

from remedy.common.errors import InputError, Origin
from remedy.common.yaml_source import load_yaml
from remedy.inventory.graph import mapping

MAX_FOLDER_DEPTH = 16

_SUFFIXES = ("", ".yml", ".yaml", ".json")


def entries(folder: Path, depth: int = 0) -> list[str]:
    """The names in a folder in order, without hidden files and editors' backups."""
    if depth > MAX_FOLDER_DEPTH:
        cause = f"folders nested deeper than the limit of {MAX_FOLDER_DEPTH} levels"
        raise InputError(cause, Origin(str(folder)))
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != "." and name[-1] != "~")
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None


def read_variables(folder: Path, owners: Container[str]) -> dict[str, dict[str, object]]:
    """The variables that `folder` holds for each of these hosts or groups."""
    found: dict[str, dict[str, object]] = {}
    names = entries(folder) if os.path.isdir(folder) else []
    for suffix in _SUFFIXES:  # the first spelling that exists is the only one read
        for name in names:
            owner = name.removesuffix(suffix)
            if name.endswith(suffix) and owner in owners and owner not in found:
                found[owner] = {}
                for path in _files(folder / name, 0):
                    found[owner].update(mapping(load_yaml(path), "a file of variables", Origin(str(path))))
    return found


def _files(path: Path, depth: int) -> Iterator[Path]:
    if not os.path.isdir(path):
        yield path
        return
    for name in entries(path, depth):
        if (path / name).suffix in (("",) if os.path.isdir(path / name) else _SUFFIXES):
            yield from _files(path / name, depth + 1)
