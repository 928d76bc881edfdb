"""A comparison as the JSON document that `--json` prints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from remedy.comparison.differences import Comparison, Difference, union
from remedy.comparison.state import Subject
from remedy.report.document import visit_document

if TYPE_CHECKING:
    from remedy.engine.results import HostReport


def comparison_document(
    comparison: Comparison, troubles: Mapping[str, HostReport], status: int
) -> dict[str, Any]:
    odd = union(odd.nodes for each in comparison.differences for odd in each.variants[each.has_usual :])
    hosts = {name: {"status": "ok"} for name in comparison.nodes}
    hosts |= {
        name: {"status": "failed", "message": "it was read only in part"}
        for name in comparison.names(comparison.unsure)
    }
    hosts |= {name: {"status": "drifted"} for name in (*comparison.names(odd), *comparison.came)}
    return {
        **visit_document(hosts, troubles),
        "command": "diff",
        "exit_status": status,
        "saved_at": comparison.since,
        "came": comparison.came,
        "went": comparison.went,
        "differences": [_difference(comparison, each) for each in comparison.differences],
        "unread": [
            {
                "topic": gap.subject.topic,
                "name": gap.pattern,
                "places": _places([gap.subject]),
                "cause": gap.cause,
                "failed": gap.failed,
                "nodes": comparison.names(gap.nodes),
            }
            for gap in comparison.gaps
        ],
    }


def _places(subjects: list[Subject]) -> list[dict[str, str]]:
    return [{"owner": each.owner, "kind": each.kind} for each in subjects if each.owner]


def _difference(comparison: Comparison, difference: Difference) -> dict[str, Any]:
    first = difference.variants[0]
    return {
        "topic": difference.topic,
        "name": difference.name,
        "places": _places(difference.subjects),
        "important": difference.important,
        "usual": {"value": first.value, "count": first.nodes.bit_count()} if difference.has_usual else None,
        "odd": [
            {"value": each.value, "nodes": comparison.names(each.nodes)}
            for each in difference.variants[difference.has_usual :]
        ],
    }
