"""Ansible's INI inventories."""

from __future__ import annotations

import re

from remedy.common.errors import InputError, Origin
from remedy.common.hints import look_alike, suggestion
from remedy.inventory.graph import MAX_GROUPS, Graph
from remedy.inventory.ini_values import content_lines, host_line, read_value, variable_name

SECTION = re.compile(r"\[\s*([^\s:\[\]]+)\s*(?::\s*([^\W\d]\w*)\s*)?\]\s*(?:[#;].*)?")
_COMMENT = re.compile(r"\s#")
_KINDS = ("hosts", "children", "vars")


def read_ini(graph: Graph, text: str, file: str) -> None:
    reader = _Reader(graph)
    for line, origin in content_lines(text, file):
        reader.read(line, origin)
    for name, origin in reader.undeclared.items():
        known = graph.groups.keys() - reader.undeclared.keys()
        raise InputError(f"the group '{name}' has no section [{name}]{suggestion(name, known)}", origin)


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.group = "ungrouped"
        self.kind = "hosts"
        self.undeclared: dict[str, Origin] = {}
        # A child named before its own section joins its parents there, which decides the order of hosts.
        self.waiting: dict[str, list[tuple[str, Origin]]] = {}

    def read(self, line: str, origin: Origin) -> None:
        if section := SECTION.fullmatch(line):
            self.open(section[1], (section[2] or "hosts").lower(), origin)
        elif line[0] == "[" and (line[-1] == "]" or "]" not in line) and "=" not in line:
            raise InputError("not a section such as [name], [name:children] or [name:vars]", origin)
        elif self.kind == "hosts":
            written, variables = host_line(line, origin)
            self.graph.add_hosts(written, self.group, variables, origin)
        elif self.kind == "children":
            self.child(line.partition("#")[0].strip(), origin)
        else:
            self.variable(line, origin)

    def open(self, group: str, kind: str, origin: Origin) -> None:
        if kind not in _KINDS:
            raise InputError(f"unknown kind of section ':{kind}'{suggestion(kind, _KINDS)}", origin)
        self.group, self.kind = group, kind
        if group not in self.graph.groups:
            self.undeclared.setdefault(group, origin)
        self.graph.add_group(group, origin)
        if kind != "vars":
            self.undeclared.pop(group, None)
            for parent, named_at in self.waiting.pop(group, ()):
                self.graph.add_child(parent, group, named_at)

    def child(self, name: str, origin: Origin) -> None:
        if len(name.split()) > 1 or "=" in name:
            raise InputError(f"each line of [{self.group}:children] is one group's name", origin)
        if name in self.graph.groups:
            self.graph.add_child(self.group, name, origin)
        else:
            self.undeclared.setdefault(name, origin)
            if len(self.undeclared) > MAX_GROUPS:
                raise InputError(f"more than the limit of {MAX_GROUPS:,} groups", origin)
            self.waiting.setdefault(name, []).append((self.group, origin))

    def variable(self, line: str, origin: Origin) -> None:
        name, equals, value = line.partition("=")
        if not equals:
            raise InputError(f"each line of [{self.group}:vars] is name=value{look_alike(line)}", origin)
        key = variable_name(name.strip(), origin)
        read = read_value(value.strip(), origin)
        if read == value.strip() and _COMMENT.search(value):
            cause = f"the comment would be part of the value of '{key}', as in Ansible"
            raise InputError(f"{cause}; give it a line of its own, or put the value in quotes", origin)
        self.graph.set_group_variable(self.group, key, read, origin)
