"""`$NAME` and `~` in paths and arguments, which mean what they do on the node."""

from __future__ import annotations

import re

from remedy.common.errors import TaskError
from remedy.node.reads import Account, Command, Identity
from remedy.node.view import View

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})", re.ASCII)
_HOME = re.compile(r"~([\w.-]*)(?=/|\Z)")


def with_variables(node: View, text: str) -> str:
    """A name that is not set stays as it is written."""
    if "$" not in text:
        return text
    return _VARIABLE.sub(lambda match: _environment(node).get(match[1] or match[2], match[0]), text)


def with_home(node: View, word: str) -> str:
    if home := _HOME.match(word):
        if not home[1]:
            return _environment(node).get("HOME", "~") + word[1:]
        if user := node.get(Account(home[1])):
            return user.home + word[home.end() :]
    return word


def located(node: View, path: str) -> str:
    """A path as a task wrote it, for `NodePath`. A relative one starts where the login did."""
    path = with_variables(node, path)
    if not path:
        raise TaskError("the path is empty")
    return path if path.startswith(("/", "~")) else f"~{node.get(Identity()).login}/{path}"


def _environment(node: View) -> dict[str, str]:
    ran = node.get(Command(("env", "-0"), user=node.user))
    if not ran.ok:
        raise TaskError(f"cannot read the node's environment: {ran.complaint}")
    return {**dict(entry.partition("=")[::2] for entry in ran.stdout.split("\0")), **node.environment}
