"""Reading chosen facts outside a playbook."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from remedy.common.errors import InputError
from remedy.common.hints import suggestion
from remedy.facts.lazy import SECTIONS, section_reader
from remedy.facts.parts import Facts, Part, Section, read_once, read_together
from remedy.node.view import View


def _parts(name: str) -> dict[str, Part]:
    section = section_reader(name)
    if isinstance(section, Section):
        return section.parts
    return dict.fromkeys(("engines", "all", "unknown"), partial(read_once, reader=section))


def reader_of(names: Sequence[str]) -> Callable[[View], dict[str, Facts]]:
    """For `SECTION` and `SECTION.FACT`; with no name, for all. A fact comes with why it is unknown."""
    chosen: dict[str, dict[str, Part]] = {}
    for name in names or SECTIONS:
        section, _, fact = name.partition(".")
        if section not in SECTIONS:
            hint = suggestion(section, SECTIONS) or f"; there are {', '.join(SECTIONS)}"
            raise InputError(f"there is no section '{section}' of facts{hint}")
        parts = _parts(section)
        if fact and fact not in parts:
            hint = suggestion(fact, parts) or f"; there are {', '.join(parts)}"
            raise InputError(f"{section} has no fact '{fact}'{hint}")
        chosen.setdefault(section, {}).update(
            (key, part)
            for key, part in parts.items()
            if fact in ("", key) or (part is parts[fact] and key.endswith("unknown"))
        )

    def read(node: View) -> dict[str, Facts]:
        read_together(node, dict.fromkeys(part for parts in chosen.values() for part in parts.values()))
        return {name: {key: part(node)[key] for key, part in parts.items()} for name, parts in chosen.items()}

    return read
