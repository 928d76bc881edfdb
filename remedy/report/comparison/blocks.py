"""A comparison sorted for reading: a block for each set of nodes that stand out together."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from remedy.comparison.differences import Comparison, Difference, Nodes, Variant
from remedy.comparison.state import CONTAINER, EVERYTHING, Subject
from remedy.comparison.topics import topic_of
from remedy.report.grouping import brief_names

if TYPE_CHECKING:
    from remedy.engine.results import HostReport

MOST_VARIANTS = 4  # past this many odd values, a difference is one row and not one for each
_MOST_NAMED = 16  # of the usual nodes, which in a large fleet every heading would list again
_KINDS = {"command": "by ssh", "prompt": "at the prompt"}


class Row(Struct, frozen=True):
    difference: Difference
    odd: Sequence[Variant]  # set against the difference's first variant

    @property
    def usual(self) -> Variant:
        return self.difference.variants[0]

    @property
    def label(self) -> str:
        where = places(self.difference.subjects)
        return f"{self.difference.name} ({where})" if where else self.difference.name

    def text(self, variant: Variant) -> str:
        return topic_of(self.difference.topic).absent if variant.value is None else variant.value or '""'


class Block(Struct, frozen=True):
    sides: tuple[Nodes, ...]  # the odd nodes; or, where no value is the usual one, each value's nodes
    has_usual: bool
    rows: list[Row]

    @property
    def nodes(self) -> Nodes:
        return sum(self.sides)


def blocks_of(comparison: Comparison) -> list[Block]:
    """In the order of their gravest rows; then those with most rows come first."""
    blocks: dict[tuple[tuple[Nodes, ...], bool], Block] = {}

    def add(difference: Difference, odd: Sequence[Variant], *sides: Nodes) -> None:
        key = sides, difference.has_usual
        blocks.setdefault(key, Block(*key, [])).rows.append(Row(difference, odd))

    for difference in comparison.differences:
        first, *odd = difference.variants
        if len(odd) > MOST_VARIANTS:
            add(difference, odd, sum(each.nodes for each in odd) | first.nodes * (not difference.has_usual))
        elif difference.has_usual:
            for variant in odd:
                add(difference, [variant], variant.nodes)
        else:
            add(difference, odd, *(each.nodes for each in difference.variants))

    return sorted(
        blocks.values(), key=lambda block: (block.rows[0].difference.rank, -len(block.rows), block.nodes)
    )


def places(subjects: Sequence[Subject]) -> str:
    kinds: dict[str, list[str]] = {}
    for subject in subjects:
        if subject.owner:
            kinds.setdefault(subject.owner, []).append(subject.kind)

    def said(owner: str, kind: str, *more: str) -> str:
        is_plain = more or kind not in _KINDS or (kind == "command" and owner.startswith(CONTAINER))
        return owner if is_plain else f"{owner} {_KINDS[kind]}"

    return ", ".join(said(owner, *each) for owner, each in kinds.items())


def day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def heading(comparison: Comparison, block: Block, width: int = 40) -> str:
    def names(nodes: Nodes) -> str:
        return brief_names(comparison.names(nodes), width)

    if not block.has_usual:
        if len(block.sides) == 1:
            return f"{names(block.nodes)} have many different values"
        return f"{' | '.join(map(names, block.sides))} differ, with no majority"
    one = block.nodes.bit_count() == 1
    if comparison.since is not None:
        return f"{names(block.nodes)} changed since {day(comparison.since)} (then -> now)"
    usual, *more = {row.usual.nodes for row in block.rows}
    count = usual.bit_count()
    others = "most nodes" if more else names(usual) if count <= _MOST_NAMED else f"{count:,} other nodes"
    return f"{names(block.nodes)} {'differs' if one else 'differ'} from {others} (usual -> here)"


def fleet_changes(comparison: Comparison, width: int = 60) -> Iterator[str]:
    if comparison.came:
        yield f"Not in the saved state: {brief_names(list(comparison.came), width)}"
    if comparison.went:
        yield f"No longer in the inventory: {brief_names(list(comparison.went), width)}"


def trouble_notes(troubles: Mapping[str, HostReport], width: int = 40) -> list[str]:
    alike: dict[str, list[str]] = {}
    for name, report in troubles.items():
        alike.setdefault(f"{report.status}: {report.message}", []).append(name)
    return [f"{brief_names(names, width)}: {said}" for said, names in alike.items()]


def gap_notes(comparison: Comparison, width: int = 40, most_names: int | None = 4) -> list[str]:
    """A line for each cause and set of nodes."""
    alike: dict[tuple[Nodes, str], dict[str, list[Subject]]] = {}
    for gap in comparison.gaps:
        what = gap.subject.topic if gap.pattern == EVERYTHING else f"{gap.subject.topic} {gap.pattern}"
        alike.setdefault((gap.nodes, gap.cause), {}).setdefault(what, []).append(gap.subject)
    notes = []
    for (nodes, cause), things in alike.items():
        names = list(things)
        if most_names and len(names) > most_names + 1:
            names[most_names:] = [f"and {len(names) - most_names} more"]
        where = places(
            sorted({Subject("", each.owner, each.kind) for some in things.values() for each in some})
        )
        listed = ", ".join(names) + f" ({where})" * bool(where)
        notes.append(f"{brief_names(comparison.names(nodes), width)}: not compared: {listed}: {cause}")
    return notes
