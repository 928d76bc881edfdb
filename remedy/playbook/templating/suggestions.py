"""The name that a misspelt one may have meant, found without reading a node."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from remedy.common.hints import suggestion

_MOST_COMPARED = 2000


def names_at_hand(mapping: Mapping[Any, object]) -> Iterator[str]:
    if hasattr(type(mapping), "names_at_hand"):
        yield from mapping.names_at_hand()  # type: ignore[attr-defined]
    elif isinstance(mapping, dict) or hasattr(type(mapping), "cheap_to_list"):
        yield from (key for key in mapping if isinstance(key, str))


def nearest_name(name: object, mapping: Mapping[Any, object]) -> str:
    return suggestion(str(name), itertools.islice(names_at_hand(mapping), _MOST_COMPARED))
