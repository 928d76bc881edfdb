"""Turning pydantic's complaints into one error at the line that the user wrote."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from msgspec import Struct
from pydantic import AliasChoices, BaseModel
from pydantic_core import ErrorDetails

from remedy.common.errors import InputError, Origin
from remedy.common.hints import look_alike, suggestion
from remedy.common.source import origin_of

_EXPECTED = {
    "string_type": "expected text",
    "list_type": "expected a list",
    "tuple_type": "expected a list",
    "dict_type": "expected a mapping",
    "model_type": "expected a mapping",
    "bool_type": "expected true or false",
    "bool_parsing": "expected true or false",
    "int_type": "expected a whole number",
    "int_parsing": "expected a whole number",
    "float_parsing": "expected a number",
}


class Located(Struct, frozen=True):
    """The deepest written value that an error's location leads to."""

    value: Any
    origin: Origin
    path: str
    in_union: bool  # the location passes through one of a union's alternatives


def locate(written: Any, location: Sequence[int | str], origin: Origin) -> Located:
    path, in_union = "", False
    for part in location:
        if isinstance(written, Mapping) and part in written:
            origin = origin_of(next(key for key in written if key == part)) or origin
            written, path = written[part], f"{path}.{part}"
        elif isinstance(written, list) and isinstance(part, int) and part < len(written):
            written = written[part]
            origin = origin_of(written) or origin
        else:
            in_union = True
    return Located(written, origin, path.removeprefix("."), in_union)


def field_names(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        choices = alias.choices if isinstance(alias, AliasChoices) else [alias or name]
        yield from (choice for choice in choices if isinstance(choice, str))


def _nested_names(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield from field_names(annotation)
    for argument in get_args(annotation):
        yield from _nested_names(argument)


def as_input_error(
    errors: Sequence[ErrorDetails],
    model: type[BaseModel],
    written: Mapping[str, Any],
    origin: Origin,
    *,
    subject: str,
    noun: str,
    show_values: bool = True,
) -> InputError:
    """`subject` and `noun` are "copy" and "parameter", or "a play" and "keyword"."""
    # A misspelt name also leaves the right one missing, and a union's deepest complaint is the telling one.
    error = min(errors, key=lambda each: (each["type"] != "extra_forbidden", -len(each["loc"])))
    kind, location = error["type"], error["loc"]
    found = locate(written, location[:-1] if kind == "missing" else location, origin)
    if kind == "extra_forbidden":
        outer = model.model_fields.get(str(location[0]))
        known = list(_nested_names(outer.annotation) if outer and location[1:] else field_names(model))
        hint = suggestion(str(location[-1]), known) or (f"; it takes {', '.join(known)}" if known else "")
        return InputError(
            f"{subject} does not support the {noun} '{found.path or location[-1]}'{hint}", found.origin
        )
    if kind == "missing":
        name = f"{found.path}.{location[-1]}".removeprefix(".")
        return InputError(f"{subject} needs the {noun} '{name}'", found.origin)
    cause = _EXPECTED.get(kind) or error["msg"].removeprefix("Value error, ").removeprefix(
        "Assertion failed, "
    )
    cause = cause.replace("Input should be", "expected", 1)
    if not found.path:
        return InputError(f"{subject}: {cause}", found.origin)
    given = error["input"]
    if show_values and kind != "value_error":
        cause += f", not {describe(given)}"
    if kind == "literal_error" and isinstance(given, str):
        cause += suggestion(given, error["ctx"]["expected"].split("'")[1::2])
    if show_values:
        items = given if isinstance(given, list) else [given]
        cause += next((look_alike(item) for item in items if isinstance(item, str) and item in cause), "")
    return InputError(f"'{found.path}' of {subject}: {cause}", found.origin)


def describe(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        return "a mapping" if isinstance(value, Mapping) else "a list"
    return "an empty value" if value is None else f"{value!r:.60}"
