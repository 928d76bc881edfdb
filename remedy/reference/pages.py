"""What the models say of themselves, before it is laid out."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from pydantic import AliasChoices, BaseModel
from pydantic.fields import FieldInfo

from remedy.playbook import keywords
from remedy.resources import find_resource, resource_names

_EXAMPLE = re.compile(r"```yaml\n(.*?)```", re.DOTALL)
_TYPE_WORDS = {"string": "text", "integer": "number", "boolean": "true or false", "object": "mapping"}
# Each with the model whose keywords it has too.
_KEYWORD_SECTIONS: dict[str, tuple[type[BaseModel], type[BaseModel]]] = {
    "On a play, role, block, import or task": (keywords.Inheritable, BaseModel),
    "On a play": (keywords.PlayKeywords, keywords.Inheritable),
    "On a task": (keywords.TaskKeywords, keywords.Inheritable),
    "On a block": (keywords.BlockKeywords, keywords.Inheritable),
    "On an entry of roles": (keywords.RoleKeywords, keywords.Inheritable),
    "Parameters of import_tasks and include_tasks": (keywords.TaskFile, BaseModel),
    "Parameters of import_role and include_role": (keywords.RoleCall, BaseModel),
    "On an import of a playbook": (keywords.PlaybookImport, BaseModel),
}


class Parameter(Struct, frozen=True):
    name: str
    aliases: list[str]
    kind: str
    default: str  # as YAML; nothing where leaving it out asks for nothing
    required: bool
    description: str


class Page(Struct, frozen=True):
    title: str
    example: str
    paragraphs: list[str]
    parameters: list[Parameter]

    @property
    def summary(self) -> str:
        return re.split(r"(?<=[.:;])\s", self.paragraphs[0])[0].rstrip(".:;") + "."


def resource_pages() -> list[Page]:
    return [resource_page(name) for name in sorted(resource_names())]


def resource_page(name: str) -> Page:
    resource = find_resource(name)
    assert resource
    written = inspect.cleandoc(resource.__doc__ or "")
    paragraphs = [" ".join(part.split()) for part in _EXAMPLE.sub("", written).split("\n\n") if part.strip()]
    return Page(name, "\n".join(_EXAMPLE.findall(written)).rstrip(), paragraphs, parameters_of(resource))


def keyword_pages() -> list[Page]:
    pages = []
    for title, (model, base) in _KEYWORD_SECTIONS.items():
        inherited = () if base is BaseModel else base.model_fields
        own = [each for each in parameters_of(model) if each.name not in inherited]
        pages.append(Page(title, "", [], [each for each in own if not each.name.startswith("apply.")]))
    return pages


def spellings(name: str, field: FieldInfo) -> list[str]:
    alias = field.validation_alias
    return list(map(str, alias.choices if isinstance(alias, AliasChoices) else [alias or name]))


def parameters_of(model: type[BaseModel]) -> list[Parameter]:
    """The required first; then a model's own before those that it shares with others."""
    schema = model.model_json_schema()
    aliases = {first: rest for first, *rest in (spellings(*item) for item in model.model_fields.items())}
    own = {spellings(name, field)[0] for name, field in model.model_fields.items() if _declares(model, name)}
    found = list(_parameters(schema, schema.get("$defs", {}), ""))
    found = [replace(each, aliases=aliases.get(each.name, [])) for each in found]
    required = schema.get("required", ())
    return sorted(found, key=lambda each: [each.name.partition(".")[0] not in s for s in (required, own)])


def _declares(model: type[BaseModel], name: str) -> bool:
    return name in inspect.get_annotations(model)


def _parameters(schema: dict[str, Any], definitions: dict[str, Any], prefix: str) -> Iterator[Parameter]:
    for name, part in schema.get("properties", {}).items():
        default = part.get("default")
        if isinstance(default, list) and len(default) == 1:
            default = default[0]
        spelt = "" if default in (None, [], {}) else _spelt(default)
        required = name in schema.get("required", ())
        yield Parameter(prefix + name, [], _kind(part), spelt, required, part.get("description", ""))
        for reference in dict.fromkeys(re.findall(r'"#/\$defs/(\w+)"', json.dumps(part))):
            yield from _parameters(definitions[reference], definitions, f"{prefix}{name}.")


def _spelt(value: object) -> str:
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value).removesuffix(".0")


def _kind(schema: dict[str, Any]) -> str:
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{_spelt(choice)}`" for choice in schema.get("enum") or [schema["const"]])
    if "$ref" in schema:
        return "mapping"
    kind = schema.get("type")
    if isinstance(kind, list):  # a keyword: the other types are only other spellings, or a template
        return _kind({"type": kind[0]}) + " or list" * ("array" in kind[1:])
    if "anyOf" in schema:
        return " or ".join(
            dict.fromkeys(_kind(each) for each in schema["anyOf"] if each.get("type") != "null")
        )
    if kind == "array":
        items = _kind(schema.get("items", {}))
        return "list" if items in ("text", "anything") else f"list of {items}"
    return _TYPE_WORDS.get(kind, kind) if kind else "anything"
