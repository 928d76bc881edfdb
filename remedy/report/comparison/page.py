"""A comparison as one page that needs no network and has no script."""

from __future__ import annotations

import time
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from remedy.common.escapes import printable
from remedy.common.variants import differing_lines
from remedy.comparison.differences import Comparison, union
from remedy.report.comparison import blocks
from remedy.report.grouping import brief_names
from remedy.report.html import page_environment, page_style

if TYPE_CHECKING:
    from remedy.engine.results import HostReport

_FOLDER = Path(__file__).parent


def render(comparison: Comparison, troubles: Mapping[str, HostReport]) -> str:
    found = blocks.blocks_of(comparison)
    environment = page_environment()
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    environment.filters |= {
        "heading": lambda block: blocks.heading(comparison, block, 200),
        "names": lambda nodes: brief_names(comparison.names(nodes), 200),
        "by_topic": lambda block: [
            (*key, list(rows))
            for key, rows in groupby(block.rows, lambda row: (row.difference.topic, row.difference.important))
        ],
    }
    odd = union(block.nodes for block in found)
    return environment.from_string((_FOLDER / "page.html").read_text("utf-8")).render(
        comparison=comparison,
        blocks=found,
        odd=odd.bit_count(),
        unsure=(comparison.unsure & ~odd).bit_count(),
        troubles=troubles,
        fleet_changes=list(blocks.fleet_changes(comparison, 2000)),
        notes=[*blocks.trouble_notes(troubles, 200), *blocks.gap_notes(comparison, 200, None)],
        written=blocks.day(int(time.time())),
        differing_lines=differing_lines,
        style=page_style() + (_FOLDER / "page.css").read_text("utf-8"),
    )
