"""Files that a job reads. Under a umask such as 0077, a folder that root makes would keep its user out."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from remedy.node.outcomes import Edit, Problem
from remedy.node.paths import Attributes, NodePath, account_of
from remedy.node.reads import LOGIN, Matches, Read, Refusal
from remedy.node.view import View

OPEN_FOLDER = Attributes(0o755)
HOSTFILE = "hostfile"  # beside the rank table


class Access(Read[frozenset[str] | None], frozen=True):
    """Which of "readable" and "executable" the kernel grants the user. None where that cannot be tried."""

    op = "status"
    path: str
    user: str
    follow: bool = True
    algorithm: None = None

    def parse(self, answer: Any) -> frozenset[str]:
        return frozenset(right for right in ("readable", "executable") if answer[right])

    def refused(self, refusal: Refusal) -> frozenset[str] | None:
        return frozenset() if refusal.errno == errno.EACCES else None


def reading(path: str, users: Sequence[str | None]) -> list[Access]:
    """None stands for whoever logged in."""
    return [Access(path, user or LOGIN) for user in users]


def unreadable(node: View, tries: Sequence[Access]) -> Iterator[Problem]:
    node.load(tries)
    for each in tries:
        if (rights := node.get(each)) is not None and "readable" not in rights:
            user = account_of(node, each.user).name
            yield Problem(f"{user} cannot read {each.path}; look at its mode and ACL, and at its folders'")


def let_through(file: NodePath, users: Sequence[str | None]) -> Iterator[Edit | Problem]:
    """Lets all pass root's folders above the file that keep one of these users out, if that shows no more."""
    if not file.closed:
        return
    node, path = file.node, PurePosixPath(file.target.path)
    folders = [NodePath(node, str(each), content=False) for each in reversed(path.parents)]
    tries = {folder: reading(folder.read.path, users) for folder in folders}
    node.load(read for folder in folders for read in (folder.read, *tries[folder]))
    ours = {*map(str, path.parents), str(path), str(path.with_name(HOSTFILE))}
    for folder in folders:
        state = folder.state
        shut_out = [
            account.name
            for each in tries[folder]
            if not state.mode & 0o001
            and (account := account_of(node, each.user)).uid != state.uid
            and (rights := node.get(each)) is not None
            and "executable" not in rights
        ]
        if not shut_out:
            continue
        if state.uid or _would_show_more(folder, ours):
            cure = f"`setfacl -m u:{shut_out[0]}:x {folder.read.path}` lets that account through"
            yield Problem(f"{shut_out[0]} cannot reach {path}, because {folder.read.path} is closed; {cure}")
            return
        yield from folder.adjust(Attributes(state.mode | 0o011))


def _would_show_more(folder: NodePath, ours: set[str]) -> bool:
    node = folder.node
    node.load(listings := [Matches(f"{folder.read.path}/{pattern}") for pattern in ("*", ".*")])
    names = {name for listing in listings for name in node.get(listing)} - ours
    others = [NodePath(node, name, follow=False, content=False) for name in sorted(names)]
    node.load(each.read for each in others)
    return any(each.state.mode & 0o077 for each in others)
