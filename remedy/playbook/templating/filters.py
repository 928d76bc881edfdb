"""Ansible's Jinja filters. None changes its input, and none gives another result on a second run."""

from __future__ import annotations

import base64
import hashlib
import itertools
import json
import math
import posixpath
import re
import shlex
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import jinja2
import yaml

from remedy.common.backtracking import groups_found
from remedy.common.errors import InputError
from remedy.common.source import Text, typed
from remedy.common.time_limits import matching
from remedy.common.yaml_source import parse_yaml
from remedy.playbook.templating.evaluation import Mark, Omit, current, pace, paced
from remedy.playbook.templating.layout_filters import comment, human_readable, human_to_bytes
from remedy.playbook.templating.signatures import one_of, takes

MAX_ITEMS = 2_000_000

_ESCAPES: dict[str, Callable[[str], str]] = {
    "python": re.escape,
    "posix_basic": lambda text: "".join("\\" * (each in "\\^$.*[]") + each for each in text),
}
_YAML_OPTIONS = (
    *("indent", "width", "sort_keys", "default_flow_style", "default_style", "canonical"),
    *("explicit_start", "explicit_end", "line_break", "allow_unicode"),
)


def plain(value: Any) -> Any:
    """`value` in built-in types alone, with lazy mappings read out."""
    if isinstance(value, Mark):
        raise value.complain()
    if isinstance(value, Mapping):
        pace()
        return {plain(key): plain(each) for key, each in value.items() if not isinstance(each, Omit)}
    if isinstance(value, list | tuple):
        pace()
        return [plain(each) for each in value if not isinstance(each, Omit)]
    refuse_method(value)
    return str(value) if isinstance(value, str) else value


def listed(items: Iterable[Any]) -> list[Any]:
    """`product` and its like can fill the memory well within the time limit."""
    if len(found := list(paced(itertools.islice(items, MAX_ITEMS + 1)))) > MAX_ITEMS:
        raise OverflowError(f"the result is over the limit of {MAX_ITEMS:,} items")
    return found


def refuse_method(value: Any) -> None:
    """`item.values` is the mapping's method, whose repr must not end up in a file."""
    if callable(value) and not isinstance(value, Mark):
        name = getattr(value, "__name__", "it")
        cause = f"'{name}' is a function: call it with (), or write ['{name}'] for a key of that name"
        raise InputError(cause, current.origin)


def to_bool(value: Any) -> bool:
    return value.lower() in ("yes", "on", "true", "1") if isinstance(value, str) else bool(value == 1)


def pattern(regex: str, ignorecase: bool = False, multiline: bool = False) -> re.Pattern[str]:
    return re.compile(regex, re.IGNORECASE * bool(ignorecase) | re.MULTILINE * bool(multiline))


def found_by(compiled: re.Pattern[str], method: str, text: str) -> dict[int | str, Any] | None:
    return matching([compiled], text, groups_found, getattr(compiled, method), text)


def _mandatory(value: Any, msg: str | None = None) -> Any:
    if isinstance(value, Mark) and isinstance(value, jinja2.Undefined):
        raise InputError(msg or value.complain().cause, current.origin)
    return value


def _ternary(value: Any, true_val: Any, false_val: Any, none_val: Any = None) -> Any:
    if value is None and none_val is not None:
        return none_val
    return true_val if value else false_val


def _regex_replace(
    value: Any,
    pattern: str = "",
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
    mandatory_count: int = 0,
) -> str:
    compiled, text = _compile(pattern, ignorecase, multiline), str(value)
    text, made = matching([compiled], text, compiled.subn, replacement, text, count)
    if mandatory_count and made != mandatory_count:
        raise ValueError(f"'{pattern}' matched {made} times, not {mandatory_count}")
    return text


_compile = pattern


def _regex_search(
    value: Any, regex: str, *groups: str, ignorecase: bool = False, multiline: bool = False
) -> Any:
    match = found_by(pattern(regex, ignorecase, multiline), "search", str(value))
    if not match or not groups:
        return match[0] if match else None
    names = [re.fullmatch(r"\\(\d+)|\\g<(\w+)>", group) for group in groups]
    if not all(names):
        raise ValueError(r"a group is written '\1' or '\g<name>'")
    keys = (name[1] or name[2] for name in names if name)
    return [match[int(key) if key.isdecimal() else key] for key in keys]


def _regex_findall(value: Any, regex: str, multiline: bool = False, ignorecase: bool = False) -> Any:
    compiled, text = pattern(regex, ignorecase, multiline), str(value)
    return plain(matching([compiled], text, compiled.findall, text))


@takes(re_type=_ESCAPES)
def _regex_escape(value: Any, re_type: str = "python") -> str:
    one_of("re_type", re_type, _ESCAPES)
    return _ESCAPES[re_type](str(value))


def _to_json(
    value: Any,
    *,
    indent: int | str | None = None,
    sort_keys: bool = False,
    separators: tuple[str, str] | None = None,
    ensure_ascii: bool = True,
    allow_nan: bool = True,
    skipkeys: bool = False,
) -> str:
    layout: Any = {"indent": indent, "sort_keys": sort_keys, "separators": separators}
    return json.dumps(
        plain(value), ensure_ascii=ensure_ascii, allow_nan=allow_nan, skipkeys=skipkeys, **layout
    )


def _to_nice_json(
    value: Any, indent: int = 4, sort_keys: bool = True, *, ensure_ascii: bool = True, allow_nan: bool = True
) -> str:
    return _to_json(value, indent=indent, sort_keys=sort_keys, ensure_ascii=ensure_ascii, allow_nan=allow_nan)


@takes(named=_YAML_OPTIONS)
def _to_yaml(value: Any, **options: Any) -> str:
    options = {"allow_unicode": True, "default_flow_style": None, **options}
    return str(yaml.dump(plain(value), Dumper=yaml.CSafeDumper, **options))


@takes(named=_YAML_OPTIONS)
def _to_nice_yaml(value: Any, indent: int = 4, **options: Any) -> str:
    return _to_yaml(value, **{"indent": indent, "default_flow_style": False, **options})


def _from_yaml(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    try:
        return _as_data(parse_yaml(text, "from_yaml"))
    except InputError as error:
        raise ValueError(str(error)) from None


def _as_data(written: Any) -> Any:
    """Typed as variables are, but never rendered: the text may have come from a node."""
    if isinstance(written, dict):
        return {_as_data(key): _as_data(each) for key, each in written.items()}
    if isinstance(written, list):
        return [_as_data(each) for each in written]
    return plain(typed(written)) if isinstance(written, Text) else written


def _merge(old: Any, new: Any, recursive: bool, list_merge: str) -> dict[Any, Any]:
    merged = dict(old)
    for key, value in new.items():
        before = merged.get(key)
        if recursive and isinstance(before, Mapping) and isinstance(value, Mapping):
            value = _merge(before, value, recursive, list_merge)
        elif isinstance(before, list) and isinstance(value, list):
            value = _LIST_MERGES[list_merge](before, value)
        merged[key] = value
    return merged


_LIST_MERGES: dict[str, Callable[[list[Any], list[Any]], list[Any]]] = {
    "replace": lambda old, new: new,
    "keep": lambda old, new: old,
    "append": lambda old, new: old + new,
    "prepend": lambda old, new: new + old,
    "append_rp": lambda old, new: _select(old, new, False) + new,
    "prepend_rp": lambda old, new: new + _select(old, new, False),
}


@takes(list_merge=_LIST_MERGES)
def _combine(*mappings: Any, recursive: bool = False, list_merge: str = "replace") -> dict[Any, Any]:
    one_of("list_merge", list_merge, _LIST_MERGES)
    merged: dict[Any, Any] = {}
    for mapping in flatten(mappings, levels=1):
        merged = _merge(merged, _mapping(mapping, "combine"), recursive, list_merge)
    return merged


def _mapping(value: Any, needed_by: str) -> Mapping[Any, Any]:
    if isinstance(value, Mark):
        raise value.complain()
    if not isinstance(value, Mapping):
        raise TypeError(f"{needed_by} takes a mapping, not a {type(value).__name__}")
    return value


def _dict2items(value: Any, key_name: str = "key", value_name: str = "value") -> list[dict[str, Any]]:
    return [{key_name: key, value_name: each} for key, each in _mapping(value, "dict2items").items()]


def _items2dict(items: Any, key_name: str = "key", value_name: str = "value") -> dict[Any, Any]:
    return {item[key_name]: item[value_name] for item in items}


def flatten(items: Iterable[Any], levels: int | None = None, skip_nulls: bool = True) -> list[Any]:
    pace()
    flat = []
    for item in items:
        if isinstance(item, list | tuple) and (levels is None or levels >= 1):
            flat += flatten(item, None if levels is None else levels - 1, skip_nulls)
        elif not (skip_nulls and (item is None or (isinstance(item, str) and item in ("None", "null")))):
            flat.append(item)
    return flat


def _identity(value: Any) -> Hashable:
    """Equal for equal values, lists and mappings included, so that set operations stay linear."""
    if isinstance(value, Mapping):
        return frozenset((key, _identity(each)) for key, each in value.items())
    return tuple(map(_identity, value)) if isinstance(value, list | tuple) else value


@jinja2.pass_environment
def _unique(
    environment: jinja2.Environment, items: Any, case_sensitive: bool = False, attribute: Any = None
) -> list[Any]:
    lower = None if case_sensitive else jinja2.filters.ignore_case
    key = jinja2.filters.make_attrgetter(environment, attribute, lower)
    return _distinct(items, key)


def _distinct(items: Iterable[Any], key: Callable[[Any], Any] = lambda item: item) -> list[Any]:
    first: dict[Hashable, Any] = {}
    for item in items:
        first.setdefault(_identity(key(item)), item)
    return list(first.values())


def _select(items: Iterable[Any], others: Iterable[Any], shared: bool) -> list[Any]:
    known = set(map(_identity, others))
    return [item for item in items if (_identity(item) in known) == shared]


@jinja2.pass_environment
def _extract(environment: jinja2.Environment, key: Any, container: Any, morekeys: Any = None) -> Any:
    more = [] if morekeys is None else morekeys if isinstance(morekeys, list) else [morekeys]
    for each in (key, *more):
        container = environment.getitem(container, each)
    return container


def _subelements(items: Any, subelements: str | Sequence[str], skip_missing: bool = False) -> list[list[Any]]:
    pairs = []
    for item in items.values() if isinstance(items, Mapping) else items:
        inner = item
        for key in subelements.split(".") if isinstance(subelements, str) else subelements:
            inner = inner.get(key, {}) if skip_missing else inner[key]
        if not isinstance(inner, list) and inner != {}:
            raise TypeError(f"'{subelements}' is not a list")
        pairs += [[item, each] for each in inner]
    return pairs


def _hash(value: Any, hashtype: str = "sha1") -> str:
    return hashlib.new(hashtype, str(value).encode(errors="surrogateescape")).hexdigest()


def _b64encode(value: Any, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    data = str(value).encode(encoding, "surrogateescape")
    return base64.b64encode(data, b"-_" if urlsafe else None).decode()


def _b64decode(value: Any, encoding: str = "utf-8", urlsafe: bool = False) -> str:
    return base64.b64decode(str(value), b"-_" if urlsafe else None).decode(encoding, "surrogateescape")


def _lists(rows: Iterable[Iterable[Any]]) -> list[list[Any]]:
    return listed(map(list, rows))


FILTERS: dict[str, Callable[..., Any]] = {
    "bool": to_bool,
    "string": lambda value: str(plain(value)),
    "mandatory": _mandatory,
    "ternary": _ternary,
    "type_debug": lambda value: (
        next((kind for kind in (str, dict) if isinstance(value, kind)), type(value)).__name__
    ),
    "regex_replace": _regex_replace,
    "regex_search": _regex_search,
    "regex_findall": _regex_findall,
    "regex_escape": _regex_escape,
    "split": lambda value, sep=None, maxsplit=-1: str.split(value, sep, maxsplit),
    "quote": lambda value: shlex.quote("" if value is None else str(value)),
    "comment": comment,
    "to_json": _to_json,
    "to_nice_json": _to_nice_json,
    "from_json": lambda text, *, strict=True: json.loads(text, strict=strict),
    "to_yaml": _to_yaml,
    "to_nice_yaml": _to_nice_yaml,
    "from_yaml": _from_yaml,
    "basename": posixpath.basename,
    "dirname": posixpath.dirname,
    "normpath": posixpath.normpath,
    "expanduser": posixpath.expanduser,
    "splitext": lambda path: list(posixpath.splitext(path)),
    "path_join": lambda parts: parts if isinstance(parts, str) else posixpath.join(*parts),
    "b64encode": _b64encode,
    "b64decode": _b64decode,
    "hash": _hash,
    "checksum": _hash,
    "sha1": _hash,
    "md5": lambda value: _hash(value, "md5"),
    "combine": _combine,
    "dict2items": _dict2items,
    "items2dict": _items2dict,
    "extract": _extract,
    "subelements": _subelements,
    "flatten": flatten,
    "unique": _unique,
    "union": lambda items, others: _distinct([*items, *others]),
    "intersect": lambda items, others: _distinct(_select(items, others, True)),
    "difference": lambda items, others: _distinct(_select(items, others, False)),
    "symmetric_difference": lambda one, two: _distinct(_select(one, two, False) + _select(two, one, False)),
    "zip": lambda *lists, strict=False: _lists(zip(*lists, strict=strict)),
    "zip_longest": lambda *lists, fillvalue=None: _lists(itertools.zip_longest(*lists, fillvalue=fillvalue)),
    "product": lambda *lists, repeat=1: _lists(itertools.product(*lists, repeat=repeat)),
    "combinations": lambda items, r: _lists(itertools.combinations(items, r)),
    "pow": lambda x, y: math.pow(x, y),
    "log": lambda x, base=math.e: math.log10(x) if base == 10 else math.log(x, base),
    "human_to_bytes": human_to_bytes,
    "human_readable": human_readable,
}
