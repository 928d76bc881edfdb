from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from pydantic import Field

from remedy.common.errors import TaskError, Undetermined
from remedy.common.hostlist import fold
from remedy.common.masking import MASK, is_secret_name, redact
from remedy.facts.survey import survey, trouble_lines
from remedy.node.outcomes import Planned, Problem, Result
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.types import Line

VALUES_SHOWN = 8
LONGEST_SHOWN = 200


class CheckSame(Resource):
    """```yaml
    - name: Every node has the same driver
      check_same:
        group: ascend
        value: "{{ facts.ascend.driver_version }}"
        unknown: "{{ facts.ascend.driver_unknown }}"
    ```

    Works out `value` on every member of a group, outside `--limit` too, and names the odd ones. A member that
    is down, or whose value is null, fails the check: nodes that cannot tell do not agree.
    """

    nature: ClassVar = "fleet"
    reported: ClassVar = frozenset({"odd_value"})
    unrendered: ClassVar = frozenset({"value", "unknown"})

    group: Line = Field(description="A group or host pattern.")
    value: Any = Field(description="What must be equal, worked out with each member's facts and variables.")
    unknown: Any = Field(None, description="Why a member's value is null, worked out likewise.")

    def plan(self, node: View) -> Iterator[Planned]:
        verdict = node.fleet.once((node.fleet.meeting, self.group), lambda: self._compare(node))
        if isinstance(verdict, Undetermined):
            raise type(verdict)(str(verdict))
        planned, odd_values = verdict
        yield from planned
        yield Result(values={"odd_value": [odd_values[node.name]] if node.name in odd_values else []})

    def _compare(self, node: View) -> tuple[list[Planned], dict[str, str]] | Undetermined:
        members = node.fleet.members(self.group)
        troubles: dict[str, str] = {}
        try:
            found = survey(node, members, lambda member: (self._value(member), member), troubles)
        except Undetermined as error:
            return error  # kept as the answer, or every node would ask the whole group again
        values = {name: value for name, (value, _) in found.items()}
        holders: dict[str, list[str]] = {}
        for name, value in values.items():
            holders.setdefault(_spelling(value), []).append(name)
        ranked = sorted(holders.items(), key=lambda entry: -len(entry[1]))
        has_majority = len(ranked) == 1 or (len(ranked) > 1 and len(ranked[0][1]) > len(ranked[1][1]))
        odd = [name for _, names in ranked[has_majority:] for name in names]
        usual = values[ranked[0][1][0]] if has_majority else None
        # Masked here, since a secret that has been cut short can no longer be told.
        known = node.secrets(*(member for _, member in found.values())) if odd else ()
        by_name = any(map(is_secret_name, re.findall(r"\w+", str(self.value))))
        shown = {value: MASK if by_name else redact(value, known) for value in (holders if odd else ())}
        lines = (
            [_differences([(shown[value], names) for value, names in ranked], has_majority)] if odd else []
        )
        lines += trouble_lines(troubles, members)
        problems = [Problem("\n".join(lines))] * bool(lines)
        odd_values = {name: shown[_spelling(values[name])] for name in odd if has_majority}
        return [Result(values={"value": usual, "odd": odd}), *problems], odd_values

    def _value(self, member: View) -> object:
        value = member.variables.value(self.value)
        if value is None:
            raise TaskError(str(member.variables.value(self.unknown) or "the value is null"))
        return _read_out(value)


def _read_out(value: object) -> object:
    """Facts are lazy, and must be read while their node is being looked at."""
    if isinstance(value, Mapping):
        return {str(key): _read_out(each) for key, each in value.items()}
    return [_read_out(each) for each in value] if isinstance(value, list | tuple) else value


def _spelling(value: object) -> str:
    """1500 from a fact and "1500" from an inventory are the same."""
    return (
        value
        if isinstance(value, str)
        else json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
    )


def _differences(ranked: list[tuple[str, list[str]]], has_majority: bool) -> str:
    # Long values are shown from just before where they part, or all might look alike.
    first, last = min(value for value, _ in ranked), max(value for value, _ in ranked)
    shared = next(
        (at for at, pair in enumerate(zip(first, last, strict=False)) if pair[0] != pair[1]), len(first)
    )
    start = shared - 20 if shared > LONGEST_SHOWN - 20 else 0

    def said(value: str, names: list[str]) -> str:
        shown = (
            "…" * bool(start)
            + value[start : start + LONGEST_SHOWN]
            + "…" * (len(value) > start + LONGEST_SHOWN)
        )
        plain = shown and shown.isprintable() and shown == shown.strip()
        return f"{fold(names)} {'has' if len(names) == 1 else 'have'} {shown if plain else repr(shown)}"

    odd = ranked[has_majority:]
    parts = [said(*entry) for entry in odd[:VALUES_SHOWN]]
    if rest := [name for _, names in odd[VALUES_SHOWN:] for name in names]:
        parts.append(f"{fold(rest)} differ too")
    return "; ".join(parts) + (f", where {said(*ranked[0])}" if has_majority else "")


RESOURCE = CheckSame
