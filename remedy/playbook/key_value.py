"""The short form of parameters: `path=/tmp/x line="a b" mode={{ m | default('0644') }}`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from remedy.common.errors import InputError, Origin
from remedy.common.hints import look_alike
from remedy.common.source import Table, Text, table_at

# The only names that are taken out of a command's text; `FOO=1 make` keeps its FOO.
_COMMAND_OPTIONS = (
    "chdir",
    "creates",
    "removes",
    "executable",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
)
_COMMAND_OPTION = re.compile(f"(?:{'|'.join(_COMMAND_OPTIONS)})=")
_SIGN = re.compile(r"""\\["'\\]|\{[{%#]|["']|\s+""")
_CLOSERS = {"{{": "}}", "{%": "%}", "{#": "#}"}
_ESCAPE = re.compile(r"""\\(?:([\\'"abfnrtv])|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8}))""")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def parse_pairs(text: Text) -> Table:
    """Every word is `key=value`. The values are text, whatever they look like."""
    table = table_at(text.origin)
    for start, end in _words(text, strict=True):
        if text[start:end] != "\\":
            _add_pair(table, text[start:end], text.origin)
    return table


def parse_free_form(text: Text, field: str) -> Table:
    """The text as `field`, byte for byte, but for options such as `chdir=/x`."""
    table = table_at(text.origin)
    kept, position, previous_end = [], 0, 0
    for start, end in _words(text, strict=False):
        if _COMMAND_OPTION.match(text, start):
            _add_pair(table, text[start:end], text.origin)
            gap = text[previous_end:start]
            kept.append(text[position : start if "\n" in gap else previous_end])
            position = end
        previous_end = end
    rest = "".join([*kept, text[position:]])
    if rest.strip():
        table[Text(field, text.origin)] = Text(rest.strip() if table else rest, text.origin)
    return table


def _add_pair(table: Table, word: str, origin: Origin) -> None:
    key, equals, value = word.partition("=")
    if not key or not equals:
        hint = look_alike(word) or "; a value with spaces needs quotes"
        raise InputError(f"expected key=value, not '{word[:60]}'{hint}", origin)
    if key in table:
        raise InputError(f"'{key}' is given twice", origin)
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    table[Text(key, origin)] = Text(_ESCAPE.sub(_unescape, value), origin)


def _unescape(match: re.Match[str]) -> str:
    if match[1]:
        return _CONTROLS.get(match[1], match[1])
    code = int(match[2] or match[3] or match[4], 16)
    return chr(code) if code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else match[0]


def _words(text: Text, strict: bool) -> Iterator[tuple[int, int]]:
    """Spans between the spaces that are outside quotes and Jinja tags."""
    start = position = 0
    quote = ""
    closers = dict(_CLOSERS)
    while match := _SIGN.search(text, position):
        sign, position = match[0], match.end()
        if sign in closers:
            end = text.find(closers[sign], position)
            if end < 0:
                del closers[sign]  # none further on either; the template's own check will name it
            else:
                position = end + 2
        elif sign in ("'", '"'):
            quote = "" if quote == sign else quote or sign
        elif sign.isspace() and not quote:
            if start < match.start():
                yield start, match.start()
            start = position
    if quote and strict:
        raise InputError(f"the quote {quote} is never closed", text.origin)
    if start < len(text):
        yield start, len(text)
