"""Telling a task's resource from its keywords, and reading its parameters and its loop."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from remedy.common.errors import InputError
from remedy.common.hints import suggestion
from remedy.common.source import Items, Table, Text, items_at, origin_of, table_at
from remedy.playbook.key_value import parse_free_form, parse_pairs
from remedy.playbook.keywords import LOOP_KEYWORDS, PlayKeywords, TaskKeywords, unsupported
from remedy.playbook.plays import Loop
from remedy.playbook.templating.names import builtin_name
from remedy.playbook.validation import field_names
from remedy.resources import find_resource, resource_names

DIRECTIVES = frozenset({"import_tasks", "include_tasks", "import_role", "include_role", "meta"})

# Well-known modules, which would otherwise be taken for misspellings of remedy's.
_ANSIBLE_ONLY = frozenset(
    """add_host apt_key apt_repository assemble authorized_key cron docker_container expect fetch find
    firewalld gather_facts get_url getent git group group_by hostname include_vars iptables known_hosts mount
    package_facts pause ping raw reboot script service_facts set_stats setup slurp synchronize tempfile ufw
    unarchive uri wait_for wait_for_connection yum_repository""".split()  # noqa: SIM905
)
_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\{\{).)*)\}\}", re.DOTALL)


@cache
def _keywords() -> frozenset[str]:
    return frozenset(field_names(TaskKeywords))


def find_action(task: Table) -> Text:
    """The one key of `task` that is not a keyword."""
    others: list[Any] = [key for key in task if key not in _keywords()]
    actions = [key for key in others if builtin_name(key) in DIRECTIVES or find_resource(key)]
    for key in others:
        if key not in actions:
            raise unsupported(key, "a task", task.origin) or _unknown(key, actions)
    if not actions:
        raise InputError("the task names no resource", task.origin)
    if len(actions) > 1:
        cause = f"one task names both {actions[0]} and {actions[1]}; start the second with '- '"
        raise InputError(cause, actions[1].origin)
    action: Text = actions[0]
    return action


def _unknown(key: Text, actions: list[Text]) -> InputError:
    name = key.rpartition(".")[2]
    resource = find_resource(actions[0]) if actions else None
    if resource and key in field_names(resource):
        cause = f"'{key}' is a parameter of {actions[0]}; indent it further"
    elif name in ("rescue", "always"):
        cause = f"'{key}' needs a 'block' beside it"
    elif name == "import_playbook" or (key in PlayKeywords.model_fields and key not in _ANSIBLE_ONLY):
        cause = f"'{key}' belongs to a play, and this is a list of tasks"
    elif actions:
        cause = f"'{key}' is not a keyword of a task{suggestion(key, _keywords())}"
    elif name in _ANSIBLE_ONLY:
        cause = f"the module '{key}' is not supported; 'remedy doc' lists the resources"
    else:
        hint = suggestion(name, {*resource_names(), *DIRECTIVES, "block", *_keywords()})
        cause = f"there is no resource '{key[:200]}'{hint or '; remedy doc lists them'}"
    return InputError(cause, key.origin)


def read_arguments(action: Text, written: Any, args: Table | None, free_form: str | None) -> Table:
    """The parameters under the resource's name, over those in `args`."""
    if isinstance(written, Text):
        if not free_form and written.startswith("{{") and written.endswith("}}") and "}}=" not in written:
            raise InputError(f"the parameters of {action} cannot be one template; name each", action.origin)
        written = parse_free_form(written, free_form) if free_form else parse_pairs(written)
    elif isinstance(written, str) and free_form:
        written = {Text(free_form, action.origin): written}
    elif written is not None and not isinstance(written, Table):
        raise InputError(f"{action} takes a mapping of parameters", origin_of(written) or action.origin)
    return table_at(action.origin, {**(args or {}), **(written or {})})


def read_loop(keywords: TaskKeywords, task: Table) -> Loop | None:
    given = [name for name in LOOP_KEYWORDS if name in task]
    if len(given) > 1:
        raise InputError(f"a task has one loop, not both '{given[0]}' and '{given[1]}'", task.origin)
    if not given:
        return None
    items = getattr(keywords, given[0])
    if items is None:
        raise InputError(f"'{given[0]}' has no items; an empty list is []", task.origin)
    if given == ["with_dict"]:
        items = _pairs(items)
    flatten = given == ["with_items"]
    if (control := keywords.loop_control) is None:
        return Loop(items=items, flatten=flatten)
    return Loop(
        items=items,
        flatten=flatten,
        variable=str(control.loop_var),
        index_variable=control.index_var and str(control.index_var),
        label=control.label,
        extended=control.extended,
    )


def _pairs(mapping: Table | Text) -> Items | Text:
    if isinstance(mapping, Table):
        pairs = (table_at(mapping.origin, {"key": key, "value": value}) for key, value in mapping.items())
        return items_at(mapping.origin, pairs)
    if match := _ONE_EXPRESSION.fullmatch(mapping.strip()):
        return Text(f"{{{{ ({match[1].strip('-')}) | dict2items }}}}", mapping.origin)
    raise InputError("with_dict takes a mapping or one {{ expression }}", mapping.origin)
