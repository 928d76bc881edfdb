"""The `name=value` words of an INI inventory: quoted as in a shell, then typed as Python literals."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator

from remedy.common.errors import InputError, Origin
from remedy.common.hints import look_alike
from remedy.common.source import Text, items_at, table_at
from remedy.common.yaml_source import MAX_DEPTH, TOO_DEEP

MAX_LINE = 65_536  # characters; Python's parser needs hundreds of bytes for each

# shlex.split(comments=True) gives the same words, but alone takes a second for 10,000 lines.
_PIECE = re.compile(r"""([^\s'"\\#]+)|(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)|(#.*)|(.)""", re.DOTALL)
_PLAIN, _SPACE, _SINGLE, _DOUBLE, _ESCAPED, _COMMENT, _UNCLOSED = range(1, 8)
_SPECIAL = re.compile(r"""['"\\#]""")
_MAY_BE_LITERAL = re.compile(r"""['"\[({,#]""")
_CONSTANTS = {"True": True, "False": False, "None": None}
_VARIABLE = re.compile(r"[\w.-]+")


def content_lines(text: str, file: str) -> Iterator[tuple[str, Origin]]:
    """The lines that are neither blank nor comments, stripped."""
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if len(line) > MAX_LINE:
            raise InputError(f"a line longer than the limit of {MAX_LINE:,} characters", Origin(file, number))
        if line and line[0] not in "#;":
            yield line, Origin(file, number)


def words(line: str, origin: Origin) -> list[str]:
    if not _SPECIAL.search(line):
        return line.split()
    found: list[list[str]] = [[]]
    for piece in _PIECE.finditer(line):
        kind = piece.lastindex or 0
        if kind == _UNCLOSED:
            cause = "the line ends in a backslash" if piece[0] == "\\" else f"a {piece[0]} is never closed"
            raise InputError(cause, origin)
        if kind in (_SPACE, _COMMENT):
            found.append([])
        else:
            found[-1].append(re.sub(r'\\(["\\])', r"\1", piece[kind]) if kind == _DOUBLE else piece[kind])
    return ["".join(word) for word in found if word]


def host_line(line: str, origin: Origin) -> tuple[str, dict[str, object]]:
    """The host as written, and its variables."""
    written, *settings = words(line, origin)
    if "=" in written:
        name = written.partition("=")[0][:60]
        raise InputError(
            f"'{name}=' stands where a host should; put it after one, or in [GROUP:vars]", origin
        )
    variables: dict[str, object] = {}
    for position, setting in enumerate(settings, 2):
        name, equals, value = setting.partition("=")
        if not (name and equals):
            # The word is not shown: it may be part of a password.
            hint = look_alike(setting) or (
                "; a line has one host, no space around =, quotes around a value with spaces, "
                "and # before a comment"
            )
            raise InputError(f"word {position} is not name=value{hint}", origin)
        variables[variable_name(name, origin)] = read_value(value, origin)
    return written, variables


def variable_name(name: str, origin: Origin) -> Text:
    if not _VARIABLE.fullmatch(name):
        raise InputError(f"what stands before = is not a variable's name{look_alike(name)}", origin)
    return Text(name, origin)


def read_value(written: str, origin: Origin) -> object:
    """A Python literal's value, else the text. So `True` is a boolean, and `true` is not."""
    if written in _CONSTANTS:
        return _CONSTANTS[written]
    if not _MAY_BE_LITERAL.search(written):
        return _number(written, origin)
    source = written.strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval")
        return _literal(tree.body, source.encode(), origin, 0)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Text(written, origin)


def _number(written: str, origin: Origin) -> object:
    """It stays `Text`, as in YAML, so that it keeps its line."""
    return Text(written, origin, unquoted=written[-1:].isdigit())


def _literal(node: ast.expr | None, source: bytes, origin: Origin, depth: int) -> object:
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP, origin)
    match node:
        case ast.Constant(value=str(text)):
            text.encode()  # a lone surrogate is a ValueError
            return Text(text, origin)
        case ast.Constant(value=bool() | None):
            return node.value
        case (
            ast.Constant(value=int() | float())
            | ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=ast.Constant(value=int() | float()))
        ):
            return _number(source[node.col_offset : node.end_col_offset].decode(), origin)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return items_at(origin, (_literal(item, source, origin, depth + 1) for item in items))
        case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
            read = ([_literal(each, source, origin, depth + 1) for each in part] for part in (keys, values))
            return table_at(origin, dict(zip(*read, strict=True)))
    raise ValueError("not a literal")
