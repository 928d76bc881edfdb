"""Whom a task acts as on a host."""

from __future__ import annotations

from remedy.common.errors import InputError, Origin, TaskError
from remedy.common.source import BOOLEANS, origin_of
from remedy.node.reads import LOGIN
from remedy.playbook.plays import Entry, Play
from remedy.playbook.templating.scope import Scope


def flag(scope: Scope, written: object, origin: Origin) -> bool:
    value = scope.value(written) if written is not None else False
    if isinstance(value, str) and value.lower() in BOOLEANS:
        return BOOLEANS[value.lower()]
    if value in (None, 0, 1):
        return bool(value)
    raise InputError(f"expected true or false, found {value!r:.60}", origin_of(written) or origin)


def becomes(entry: Entry, scope: Scope, default: bool | None) -> bool:
    """`default` is the command line's word: True for `-b`, False for `--no-become`."""
    if default is False:
        return False
    if "ansible_become" in scope:
        return flag(scope, scope["ansible_become"], entry.origin)
    return bool(default) if entry.become is None else flag(scope, entry.become, entry.origin)


def acting_user(entry: Entry, scope: Scope, default: bool | None, agent_became: bool) -> str | None:
    if not becomes(entry, scope, default):
        return LOGIN if agent_became else None
    if not agent_became:
        raise TaskError("become is first known here, after connecting; say `become: true` on the play")
    user = scope.get("ansible_become_user") or scope.value(entry.become_user) or "root"
    return None if user == "root" else str(user)


def gathering_user(play: Play, scope: Scope, default: bool | None) -> str:
    """Whom Ansible would gather the play's facts as."""
    user = acting_user(play.keywords, scope, default, agent_became=True) if play.keywords else LOGIN
    return user or "root"
