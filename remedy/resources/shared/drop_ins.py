"""Folders such as /etc/sysctl.d, whose `*.conf` files are read in the order of their names."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from remedy.common.errors import CannotTell
from remedy.node.files import File
from remedy.node.paths import NodePath
from remedy.node.reads import Matches, Read
from remedy.node.view import View


def drop_in_reads(node: View, folders: Sequence[str], suffix: str = ".conf") -> Iterator[Read[Any]]:
    yield from (_listing(folder, suffix) for folder in folders)
    yield from (file.read for file in _candidates(node, folders, suffix))


def drop_ins(node: View, folders: Sequence[str], suffix: str = ".conf") -> list[NodePath]:
    """As they will be after the edits so far. A file hides those of its name in later folders."""
    files = _candidates(node, folders, suffix)
    node.load(file.read for file in files)
    by_name: dict[str, NodePath | None] = {}
    for file in files:
        name = posixpath.basename(file.read.path)
        try:
            if file.exists:
                by_name.setdefault(name, file if file.state.kind == "file" else None)
        except CannotTell:
            by_name.setdefault(name, None)
    return [found for name in sorted(by_name) if (found := by_name[name])]


def _listing(folder: str, suffix: str) -> Matches:
    return Matches(f"{folder}/*{suffix}")


def _candidates(node: View, folders: Sequence[str], suffix: str) -> list[NodePath]:
    node.load(_listing(folder, suffix) for folder in folders)
    planned = [each.path for each in node.planned if isinstance(each, File) and each.path.endswith(suffix)]
    return [
        NodePath(node, path)
        for folder in folders
        for path in {
            *node.get(_listing(folder, suffix)),
            *(p for p in planned if posixpath.dirname(p) == folder),
        }
    ]
