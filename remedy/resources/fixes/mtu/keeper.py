"""Whatever gives an interface its MTU at boot, and what the managers' modules share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from remedy.node.paths import NodePath
from remedy.node.view import View
from remedy.resources.shared.cloud_init import rewrites_network
from remedy.resources.shared.drop_ins import drop_ins


class NotStored(Exception):
    """No edit would make the MTU last. It says what the operator can do."""


class Keeper(Struct, frozen=True):
    mtu: int | None  # what it will set, from its files or from a lease
    store: Callable[[int], None]  # drafts the edit
    source: str  # the file or definition that it goes by
    shared_with: Sequence[str] = ()  # the other interfaces that it sets up from the same


def paths_in(node: View, folders: Sequence[str], suffix: str) -> list[str]:
    return [file.read.path for file in drop_ins(node, folders, suffix)]


def file_name(interface: str) -> str:
    """For a file of remedy's, which sorts last and which run-parts would take."""
    return "zz-remedy-mtu-" + re.sub(r"[^A-Za-z0-9-]", lambda odd: f"_{ord(odd[0]):x}", interface)


def plain_name(interface: str) -> str:
    if not re.fullmatch(r"[\w.@+-]+", interface, re.ASCII):
        raise NotStored("its name cannot be written in a rule: give it one of letters and digits")
    return interface


def is_cloud_inits(path: str, text: str) -> bool:
    header = re.match(r"(?:#.*\n)*", text)
    return "cloud-init" in path + (header[0] if header else "")


def refuse_if_gone(node: View, path: str, manager: str) -> None:
    """A file with the MTU alone would be no definition, or one for every interface."""
    if not NodePath(node, path).exists:
        raise NotStored(f"{manager} goes by {path}, which is gone: have it read its files again")


def refuse_if_rewritten(node: View, path: str, text: str) -> None:
    if is_cloud_inits(path, text) and rewrites_network(node):
        raise NotStored(f"cloud-init writes {path} at each boot: set the MTU in the instance's network data")
