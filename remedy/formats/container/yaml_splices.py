"""A YAML document as nodes that know their place, and edits that leave all other bytes alone."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

import yaml
from msgspec import Struct, field

from remedy.formats.container.edits import Ambiguous, Splice, Unusable, line_at

MAX_DEPTH = 64
MAX_COPIED = 300

_PLAIN = re.compile(r"[A-Za-z_/][\w./@=+-]*(?::[\w./@=+-]+)*|-?[1-9][0-9]*[kmg]", re.ASCII)
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


class Raw(str):
    """A scalar that is already YAML."""


class Node(Struct, eq=False):
    kind: Literal["scalar", "list", "table"]
    start: int
    end: int
    line_start: int = 0  # of a block collection: where its first `-` or key stands
    value: str = ""
    style: str = ""  # a scalar's quote or block sign; "flow" for a collection in brackets
    children: list[Node] = field(default_factory=list)  # a table's keys and values take turns
    alias_of: Node | None = None
    is_shared: bool = False  # an alias points to it

    @property
    def real(self) -> Node:
        return self.alias_of or self

    @property
    def is_null(self) -> bool:
        real = self.real
        return real.kind == "scalar" and not real.style and real.value in ("", "~", "null", "Null", "NULL")

    @property
    def text(self) -> str:
        return "" if self.is_null else self.real.value

    @property
    def items(self) -> list[Node]:
        return self.real.children if self.real.kind == "list" else []

    @property
    def own(self) -> dict[str, Node]:
        children = self.real.children if self.real.kind == "table" else []
        return {key.text: value for key, value in zip(children[::2], children[1::2], strict=True)}

    @property
    def table(self) -> dict[str, Node]:
        """With what `<<` brings in."""
        merged: dict[str, Node] = {}
        pending, seen = [self.real], set()
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                own = node.own
                if bases := own.pop("<<", None):
                    pending += [base.real for base in reversed(bases.items or [bases])]
                merged = own | merged
        return merged

    def at(self, *keys: str) -> Node | None:
        node = self.table.get(keys[0])
        return node.at(*keys[1:]) if node and keys[1:] else node


def parse(text: str, *, repeats: bool = False) -> Node:
    """With `repeats`, a mapping may give a key twice."""
    # One character for another, so that positions stay true: the parser takes only printable Unicode.
    readable = re.sub("[\ud800-\udfff\x80-\x9f\u2028\u2029]", "\ufffd", text.removeprefix("\ufeff"))
    try:
        events = yaml.parse(readable, yaml.CSafeLoader)
        builder = _Builder(events, len(text) - len(readable), repeats)
        documents = [
            builder.node(next(events), 0) for each in events if isinstance(each, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise Unusable(f"not valid YAML: {error.problem}", line) from None
    except yaml.reader.ReaderError as error:
        raise Unusable(f"not valid YAML: {error.reason}") from None
    documents = [document for document in documents if not document.is_null]
    if len(documents) != 1:
        raise Unusable("holds more than one YAML document" if documents else "is empty")
    return documents[0]


class _Builder:
    def __init__(self, events: Iterator[Any], offset: int, repeats: bool) -> None:
        self.events, self.offset, self.repeats = events, offset, repeats
        self.anchors: dict[str, Node] = {}

    def _end(self, event: Any) -> int:
        return int(event.end_mark.index) + self.offset

    def node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        node = Node("scalar", event.start_mark.index + self.offset, self._end(event))
        if depth > MAX_DEPTH:
            raise Unusable(f"nested deeper than the limit of {MAX_DEPTH} levels", line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unusable(f"not valid YAML: no anchor {event.anchor} comes before this alias", line)
            node.alias_of = self.anchors[event.anchor]
            node.alias_of.is_shared = True
            return node
        if isinstance(event, yaml.ScalarEvent):
            node.value, node.style = event.value, event.style or ""
        else:
            node.kind = "list" if isinstance(event, yaml.SequenceStartEvent) else "table"
            node.style, node.line_start = "flow" if event.flow_style else "", node.end
            inner: Any = next(self.events)
            while not isinstance(inner, yaml.CollectionEndEvent):
                node.children.append(self.node(inner, depth + 1))
                inner = next(self.events)
            node.end = self._end(inner) if node.style else node.children[-1].end
            if node.kind == "table" and not self.repeats and 2 * len(node.own) != len(node.children):
                raise Unusable("a key is given twice in the mapping that starts here", line)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node


def copy_of(node: Node, text: str, budget: list[int] | None = None) -> Any:
    """A node's value, to be written elsewhere."""
    budget = budget or [MAX_COPIED]
    budget[0] -= 1
    if budget[0] < 0 or "\ufffd" in node.text:
        raise Ambiguous("what it inherits cannot be copied", line_at(text, node.start))
    if node.real.kind == "list":
        return [copy_of(item, text, budget) for item in node.items]
    if node.real.kind == "table":
        return {key: copy_of(value, text, budget) for key, value in node.table.items()}
    is_bare = not node.real.style and re.fullmatch(r"[\w.~-]*", node.real.value)
    return Raw(node.real.value or "null") if is_bare else node.text


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, Raw | int) or (_PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT):
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def block(value: Any, step: int = 2) -> list[str]:
    """A list or a mapping as lines."""
    if isinstance(value, list):
        entries = [block(each, step) if isinstance(each, dict) and each else [inline(each)] for each in value]
        return [("  " if number else "- ") + line for lines in entries for number, line in enumerate(lines)]
    lines = []
    for key, each in value.items():
        if isinstance(each, list | dict) and each:
            lines += [f"{inline(key)}:", *(" " * step + line for line in block(each, step))]
        else:
            lines.append(f"{inline(key)}: {inline(each)}")
    return lines


def column(text: str, position: int) -> int:
    return len(text[text.rfind("\n", 0, position) + 1 : position].lstrip("\ufeff"))


def appended(text: str, collection: Node, more: Any, step: int) -> Splice:
    """Adds a list's items to a list, or a mapping's to a mapping."""
    if collection.style == "flow":
        at = collection.children[-1].end if collection.children else collection.end - 1
        # A file that is JSON stays JSON.
        is_json = text.lstrip("\ufeff \r\n").startswith("{")
        inner = (json.dumps(more, ensure_ascii=False) if is_json else inline(more))[1:-1]
        return Splice(at, at, (", " if collection.children else "") + inner)
    line_start = text.rfind("\n", 0, collection.line_start) + 1
    if collection.kind == "table":
        indent = column(text, collection.children[0].start)
    else:
        indent = re.compile(" *").match(text, line_start).end() - line_start  # type: ignore[union-attr]
    return _lines_after(text, collection, [" " * indent + line for line in block(more, step)])


def filled(text: str, table: Node, empty: Node, value: Any, step: int) -> list[Splice]:
    """Gives a value to a key of `table` that has none."""
    gap = " " if empty.start == empty.end else ""
    if table.style == "flow" or not isinstance(value, list | dict):
        return [Splice(empty.start, empty.end, gap + inline(value))]
    indent = " " * (column(text, table.children[0].start) + step)
    start = len(text[: empty.start].rstrip(" "))
    return [
        Splice(start, empty.end, ""),
        _lines_after(text, empty, [indent + each for each in block(value, step)]),
    ]


def replaced(text: str, node: Node, value: Any) -> Splice:
    """In the same quotes, where they will do."""
    written = inline(value)
    if node.style in ("'", '"') and isinstance(value, str) and written == value:
        written = node.style + value + node.style
    end = len(text[: node.end].rstrip("\r\n ")) if node.end > node.start else node.end
    return Splice(node.start, end, written if node.end > node.start else f" {written}")


def removed(text: str, collection: Node, node: Node) -> Splice:
    """Takes an item from a list, or a value and its key from a mapping, with the lines that they fill."""
    children = collection.children
    last = children.index(node)
    first = last - (collection.kind == "table")
    if collection.style == "flow":
        if first:
            return Splice(children[first - 1].end, node.end, "")
        return Splice(children[0].start, children[last + 1].start if children[last + 1 :] else node.end, "")
    end = node.end if text[node.end - 1] == "\n" else text.find("\n", node.end) + 1 or len(text)
    return Splice(text.rfind("\n", 0, children[first].start) + 1, end, "")


def _lines_after(text: str, node: Node, lines: list[str]) -> Splice:
    newline = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
    last = node
    while last.children and last.style != "flow":
        last = last.children[-1]
    at = node.end if text[node.end - 1] == "\n" else text.find("\n", node.end) + 1
    if at:
        return Splice(at, at, "".join(line + newline for line in lines))
    if last.style in ("|", ">"):
        raise Ambiguous("a line end here would change the text above it", line_at(text, node.end))
    return Splice(len(text), len(text), "".join(newline + line for line in lines))
