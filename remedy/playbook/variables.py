"""The checks that every mapping of variables passes at load."""

from __future__ import annotations

from typing import Any

from remedy.common.errors import InputError, Origin
from remedy.common.source import origin_of
from remedy.playbook.templating.scope import check_templates

_JINJA_WORDS = frozenset({"true", "false", "none", "True", "False", "None", "not"})


def check_variable_name(name: str, origin: Origin | None) -> None:
    if not (name.isascii() and name.isidentifier()) or name in _JINJA_WORDS:
        cause = f"'{name}' cannot name a variable: use letters, digits and _, and start with a letter"
        raise InputError(cause, origin_of(name) or origin)


def checked_variables(written: object, origin: Origin) -> dict[str, Any]:
    if written is None:
        return {}
    if not isinstance(written, dict):
        raise InputError("variables are a mapping of name: value", origin_of(written) or origin)
    for name in written:
        check_variable_name(name, origin)
    check_templates(written)
    return written
