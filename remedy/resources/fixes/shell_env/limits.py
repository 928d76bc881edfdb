"""What no start-up file can bring about, and what must not be tried with one."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from functools import partial
from typing import Any

from remedy.common.errors import TaskError
from remedy.common.masking import NO_LOG_REFUSAL, is_secret_name, secret_lines
from remedy.facts.parts import get_or
from remedy.facts.shell import is_in_a_container
from remedy.facts.system import MOUNTS, shared_path
from remedy.formats.shell.settings import ShellSettings
from remedy.node.outcomes import Finding, Note, Problem
from remedy.node.paths import account_of
from remedy.node.reads import Contents, Read
from remedy.resources.fixes.shell_env.setups import HOOKED_SHELLS, ShellSetup, System, shell_of

_CONTAINERS_OWN = Contents("/proc/1/environ")


def limit_reads(setup: ShellSetup) -> Iterator[Read[Any]]:
    yield _CONTAINERS_OWN if is_in_a_container(setup.node) else MOUNTS


def limits(setup: ShellSetup, own: ShellSettings) -> Iterator[Finding]:
    node, account = setup.node, account_of(setup.node, setup.user)
    if is_in_a_container(setup.node):
        yield Note("plain `docker exec` reads no start-up file: use `bash -lc`, or the container's env")
        given = dict(
            pair.partition("=")[::2] for pair in (get_or(node, _CONTAINERS_OWN, None) or "").split("\0")
        )
        for name, value in own.values.items():
            if not isinstance(value, tuple) and given.get(name, value) != value:
                yield Problem(
                    f"the container's own env has {name}, which wins: set it by the `container` task"
                )
    elif shell_of(account) not in HOOKED_SHELLS:
        yield Problem(
            f"the login shell of {account.name} is {account.shell}, which reads none of remedy's hooks "
            "in `ssh host cmd`: make it bash or zsh"
        )


def refuse_secrets(setup: System, own: ShellSettings) -> None:
    values = [(name, value) for name, value in own.values.items() if isinstance(value, str)]
    values += [(script.path, word) for script in own.scripts for word in script.arguments]
    if values and setup.node.no_log:
        raise TaskError(NO_LOG_REFUSAL, public=True)
    for name, value in values:
        is_named_so = is_secret_name(name) and re.fullmatch(r"[^/].{7,}", value, re.DOTALL)
        if is_named_so or secret_lines(
            f"{name}={value}\n{value}", setup.node.secrets(), setup.node.secrets_read()
        ):
            raise TaskError(
                f"{name} gets a secret, and what `user: all` sets every account can read; "
                "name each account that needs it in `user`"
            )


def shared_as(setup: ShellSetup) -> str | None:
    """The settings file's name on a network file system."""
    return None if is_in_a_container(setup.node) else shared_path(setup.node, setup.settings_file.target.path)


def refuse_values_by_node(setup: ShellSetup, own: ShellSettings, written: Container[str]) -> None:
    """In a shared home, the last node to write would set its value for all. `written` are remedy's names."""
    node = setup.node
    if not (path := shared_as(setup)):
        return
    for name, value in own.values.items():
        mine = node.name, value, name in written
        first, theirs, is_written = node.fleet.fixed(("shell_env", path, name), partial(tuple, mine))
        if theirs != value and not isinstance(value, tuple) and (is_written or name in written):
            raise TaskError(
                f"{first} shares this home folder and wants another value of {name}; "
                "for a value that differs by node, use `user: all`"
            )
