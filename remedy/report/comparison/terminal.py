"""A comparison as text. What does not fit on two screens is folded, from the least important on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from remedy.common.escapes import printable
from remedy.common.variants import differing_lines, first_lines, narrowed
from remedy.comparison.differences import Comparison, union
from remedy.report.comparison.blocks import (
    Block,
    Row,
    blocks_of,
    fleet_changes,
    gap_notes,
    heading,
    trouble_notes,
)
from remedy.report.grouping import brief_names
from remedy.report.style import BOLD, CYAN, DIM, GREEN, RED, Style, cells, clip

if TYPE_CHECKING:
    from remedy.engine.results import HostReport

ROWS = 47
MOST_BLOCKS = 8
MOST_NOTES = 8
_WHOLE = 10**9
_MARGIN = 13  # the topic stands in it
# How many rows of one topic are shown: of those that matter to training, and of the rest.
_ALLOWANCES = ((20, 12), (12, 8), (12, 4), (8, 3), (6, 2), (4, 1), (3, 0), (2, 0), (1, 0))


def comparison_lines(comparison: Comparison, style: Style) -> list[str]:
    blocks = blocks_of(comparison)
    head = [
        printable(line) for line in fleet_changes(comparison, _WHOLE if style.verbose else style.columns - 30)
    ]
    if style.verbose:
        return head + _Page(comparison, style, (_WHOLE, _WHOLE)).lines(blocks, [])
    tries = [(MOST_BLOCKS, each) for each in _ALLOWANCES[:-3]]
    tries += [(count, each) for count in (MOST_BLOCKS, 5, 3, 2, 1) for each in _ALLOWANCES[-3:]]
    for count, allowance in tries:
        lines = head + _Page(comparison, style, allowance).lines(blocks[:count], blocks[count:])
        if style.rows_of(lines) <= ROWS:
            break
    return lines


def note_lines(comparison: Comparison, troubles: Mapping[str, HostReport], style: Style) -> Iterator[str]:
    """What was not looked at."""
    width, most = (_WHOLE, _WHOLE) if style.verbose else (40, MOST_NOTES)
    for notes in (trouble_notes(troubles, width), gap_notes(comparison, width, None if style.verbose else 4)):
        yield from map(printable, notes[:most])
        if notes[most:]:
            yield f"and {len(notes) - most:,} more such notes; -v shows all"


class _Page:
    def __init__(self, comparison: Comparison, style: Style, allowance: tuple[int, int]) -> None:
        self._comparison = comparison
        self._style = style
        self._allowance = allowance
        self._width = _WHOLE if style.verbose else max(style.columns - _MARGIN, 30)
        self._folded = False

    def lines(self, blocks: Sequence[Block], left: Sequence[Block]) -> list[str]:
        lines = []
        for block in blocks:
            title = heading(self._comparison, block, _WHOLE if self._style.verbose else 30)
            lines += [self._style.paint(printable(title), BOLD), *self._block(block)]
        if left:
            nodes = union(block.nodes for block in left)
            count = sum(len(block.rows) for block in left)
            names = printable(brief_names(self._comparison.names(nodes), 30))
            topics = ", ".join(dict.fromkeys(row.difference.topic for block in left for row in block.rows))
            line = f"{count:,} more difference{'s' * (count != 1)} on {names}, in {printable(topics)}"
            lines.append(clip(line, self._style.columns))
        return lines + [self._style.paint("-v shows all, and so does --html FILE.", DIM)] * bool(
            left or self._folded
        )

    def _block(self, block: Block) -> Iterator[str]:
        for (important, topic), group in groupby(
            block.rows, lambda row: (row.difference.important, row.difference.topic)
        ):
            rows, most = list(group), self._allowance[not important]
            shown = (
                rows
                if len(rows) <= most + 1
                else rows[: min(most, 3) if len(rows) > 20 and not important else most]
            )
            texts = [line for row in shown for line in self._row(row, block)]
            if rest := rows[len(shown) :]:
                self._folded = True
                names = ", ".join(dict.fromkeys(row.difference.name for row in rest[:40]))
                lead = f"and {len(rest):,} more" if shown else f"{len(rest):,} differ"
                texts.append(self._style.paint(clip(f"{lead}: {names}", self._width), DIM))
            for at, text in enumerate(texts):
                margin = f"  {'' if at else printable(topic)}".ljust(_MARGIN)
                yield self._style.paint(margin, CYAN if important and not at else None) + text

    def _row(self, row: Row, block: Block) -> Iterator[str]:
        variants = [row.usual, *row.odd]
        label = printable(row.label)
        if len(row.odd) > 1 and len(block.sides) == 1:
            yield from self._scattered(label, row)
        elif any("\n" in (each.value or "") for each in variants):
            yield from self._by_lines(label, row)
        else:
            yield from self._pair(
                label, [row.text(each) for each in variants], " -> " if block.has_usual else " | "
            )

    def _pair(self, label: str, values: Sequence[str], sign: str) -> Iterator[str]:
        """On one line where that loses nothing."""
        values = [printable(value) for value in values]
        if cells(line := f"{label}: {sign.join(values)}") <= self._width:
            yield line
            return
        room = (self._width - 2 - len(sign) * (len(values) - 1)) // len(values)
        if cells(sign.join(values)) > self._width - 2:
            self._folded = True
            values = narrowed(
                values, max(room - 2, self._width - 8 - sum(sorted(map(len, values))[:-1]) - len(sign))
            )
        if cells(line := f"{label}: {sign.join(values)}") <= self._width:
            yield line
        else:
            yield from (clip(f"{label}:", self._width), clip(f"  {sign.join(values)}", self._width))

    def _by_lines(self, label: str, row: Row) -> Iterator[str]:
        for variant in row.odd:
            lines = differing_lines(row.usual.value or "", variant.value or "")
            if len(row.odd) == 1 and [line[0] for line in lines] == ["-", "+"]:
                yield from self._pair(
                    label, [line[2:] for line in lines], " -> " if row.difference.has_usual else " | "
                )
                return
            whose = f" on {self._names(variant.nodes)}" * (len(row.odd) > 1)
            if not row.difference.has_usual:
                whose = f" (- {self._names(row.usual.nodes)}, + {self._names(variant.nodes)})"
            if len(lines) == 1 and cells(line := f"{label}{whose}: {printable(lines[0])}") <= self._width:
                yield line
                continue
            if None in (row.usual.value, variant.value):
                sides = (row.text(each) if each.value is None else "present" for each in (row.usual, variant))
                whose += f": {(' -> ' if row.difference.has_usual else ' | ').join(sides)}"
            yield clip(f"{label}{whose or ':'}", self._width)
            shown = first_lines(lines, max(self._allowance[1], 2))
            self._folded |= shown != lines or any(cells(line) > self._width - 2 for line in shown)
            for line in shown:
                yield self._style.paint(
                    clip(f"  {printable(line)}", self._width), {"-": RED, "+": GREEN}.get(line[0])
                )

    def _scattered(self, label: str, row: Row) -> Iterator[str]:
        variants = row.difference.variants
        yield clip(f"{label}: {len(variants):,} different values", self._width)
        shown = variants if self._style.verbose else variants[:3]
        self._folded |= len(shown) < len(variants)
        if any("\n" in (each.value or "") for each in shown):
            yield from self._by_lines(label, Row(row.difference, shown[1:]))
            return
        for variant, value in zip(
            shown, narrowed([row.text(each) for each in shown], self._width // 2), strict=True
        ):
            yield clip(f"  {self._names(variant.nodes)}: {printable(value)}", self._width)

    def _names(self, nodes: int) -> str:
        return printable(brief_names(self._comparison.names(nodes), _WHOLE if self._style.verbose else 30))
