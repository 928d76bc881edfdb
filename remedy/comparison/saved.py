"""The file of `remedy diff --out`. Equal sections stand once, and the others as changes to the commonest."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from remedy.common.errors import InputError, Origin
from remedy.common.source import read_text
from remedy.comparison.differences import without_seals
from remedy.comparison.state import NodeState, Section, Subject

FORMAT = 1
MAX_BYTES = 256 * 2**20
MAX_VALUES = 50_000_000
_NOT_A_STATE = "not a state that `remedy diff --out` saved"
_DAMAGED = "the saved state is damaged"

_Index = Annotated[int, Meta(ge=0)]


class Saved(Struct, frozen=True):
    nodes: Mapping[str, NodeState]
    patterns: Sequence[str] = ()  # those of --file


class _Section(Struct, omit_defaults=True):
    subject: Subject
    values: dict[str, str | None]  # null: it lacks what `base` has
    base: _Index | None = None  # an earlier section
    unread: dict[str, str] = {}


class _Node(Struct):
    taken: Annotated[int, Meta(ge=0, le=2**36)]
    names: tuple[str, ...]
    addresses: tuple[str, ...]
    sections: list[_Index]
    key_id: str = ""


class _State(Struct):
    files: list[str]
    sections: list[_Section]
    nodes: dict[str, _Node]


def _checksum(state: object) -> str:
    """Of the meaning, so that other spacing or order is no damage."""
    return sha256(msgspec.json.encode(state, order="sorted")).hexdigest()


def saved_text(saved: Saved) -> str:
    keyed = {each for node in saved.nodes.values() if node.key_id for each in node.sections.values()}
    counts = Counter(entry for node in saved.nodes.values() for entry in node.sections.items())
    sections: list[_Section] = []
    numbers: dict[tuple[Subject, Section], int] = {}
    bases: dict[Subject, tuple[int, Section]] = {}
    for (subject, section), _ in counts.most_common():
        numbers[subject, section] = len(sections)
        bare = section if section in keyed else without_seals(section)
        number, base = bases.get(subject, (None, Section()))
        keys = sorted({key for key, _ in bare.values.items() ^ base.values.items()})
        bases.setdefault(subject, (len(sections), bare))
        sections.append(
            _Section(subject, {key: bare.values.get(key) for key in keys}, number, dict(bare.unread))
        )
    nodes = {
        name: _Node(
            node.taken,
            node.names,
            node.addresses,
            [numbers[each] for each in node.sections.items()],
            node.key_id,
        )
        for name, node in saved.nodes.items()
    }
    state = msgspec.to_builtins(_State(list(saved.patterns), sections, nodes))
    document = {"remedy": "state", "format": FORMAT, "sha256": _checksum(state), "state": state}
    return msgspec.json.encode(document).decode() + "\n"


def load_saved(path: Path) -> Saved:
    origin = Origin(str(path))
    text = read_text(path, most_bytes=MAX_BYTES)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        cause = _DAMAGED if '"state"' in text[:100] else _NOT_A_STATE
        raise InputError(f"{cause}: {error.msg}", Origin(str(path), error.lineno)) from None
    except (RecursionError, ValueError):
        raise InputError(_NOT_A_STATE, origin) from None
    match document:
        case {"remedy": "state", "format": int(number)} if number > FORMAT:
            raise InputError(f"saved by a later remedy (format {number}); upgrade", origin)
        case {"remedy": "state"}:
            try:
                if document["format"] != FORMAT or document["sha256"] != _checksum(document["state"]):
                    raise InputError(f"{_DAMAGED}: it does not match its checksum", origin)
                return _unpacked(msgspec.convert(document["state"], _State), origin)
            except (msgspec.MsgspecError, LookupError, RecursionError, ValueError):
                raise InputError(f"{_DAMAGED}: a part is missing or of the wrong kind", origin) from None
    raise InputError(_NOT_A_STATE, origin)


def _unpacked(state: _State, origin: Origin) -> Saved:
    sections: list[Section] = []
    size = 0
    for each in state.sections:
        base = {} if each.base is None else sections[each.base].values
        if (size := size + len(base) + len(each.values)) > MAX_VALUES:
            raise InputError(f"it holds more than the limit of {MAX_VALUES:,} values", origin)
        values = dict(base)
        for key, value in each.values.items():
            if value is None:
                del values[key]
            else:
                values[key] = value
        sections.append(Section(values, each.unread))
    nodes = {
        name: NodeState(
            {state.sections[at].subject: sections[at] for at in node.sections},
            node.names,
            node.addresses,
            node.taken,
            node.key_id,
        )
        for name, node in state.nodes.items()
    }
    return Saved(nodes, state.files)
