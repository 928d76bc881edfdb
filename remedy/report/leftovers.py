"""What `remedy leftovers` prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from remedy.common.escapes import printable
from remedy.report.document import visit_document
from remedy.report.grouping import said_lines

if TYPE_CHECKING:
    from remedy.engine.results import HostReport
    from remedy.resources.fixes.container.leftovers import Leftover

    Found = Mapping[str, Sequence[Leftover]]


def _status(each: Leftover) -> str:
    return "removed" if each.removed else "failed" if each.error else "kept" if each.kept else "removable"


def leftover_lines(found: Found, troubles: Mapping[str, HostReport]) -> Iterator[str]:
    for host, own in found.items():
        for each in own:
            reason = f": {each.error or each.kept}" if each.error or each.kept else ""
            yield printable(f"{host}  {each.kind:<9}  {each.name}  {_status(each)}{reason}")
    if found and not any(found.values()):
        yield "No leftovers."
    yield from said_lines({host: report.message for host, report in troubles.items()})


def leftover_document(found: Found, troubles: Mapping[str, HostReport]) -> dict[str, Any]:
    def listed(each: Leftover) -> dict[str, Any]:
        return {
            "kind": each.kind,
            "name": each.name,
            "status": _status(each),
            "message": each.error or each.kept,
        }

    hosts = {
        host: {
            "status": "failed" if any(each.error for each in own) else "ok",
            "leftovers": [*map(listed, own)],
        }
        for host, own in found.items()
    }
    return visit_document(hosts, troubles)
