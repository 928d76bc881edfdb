"""A diagnosis as text for a terminal."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click

from remedy.common.escapes import printable
from remedy.common.hostlist import fold
from remedy.diagnose.findings import Diagnosis, Finding, Note
from remedy.diagnose.scan import Evidence

_WIDTH = 100
_INDENT = " " * 12


def render(diagnosis: Diagnosis, logs: int, inventories: Sequence[str] = ()) -> str:
    causes = [finding for finding in diagnosis.findings if finding.is_open]
    blocks = ["\n".join(_finding(number, finding, inventories)) for number, finding in enumerate(causes, 1)]
    if not diagnosis.findings:
        blocks.append(f"No known fault of a node in {logs} log{'' if logs == 1 else 's'}.")
    for note in diagnosis.notes:
        blocks.append("\n".join(note_lines(note)))
    if later := [finding for finding in diagnosis.findings if not finding.is_open]:
        shown = {evidence for finding in causes for evidence in finding.evidence}
        evidence = dict.fromkeys(each.evidence[0] for each in later if each.evidence[0] not in shown)
        if evidence:
            candidates = wrapped("if not", ", ".join(finding.cause for finding in later))
            blocks.append("\n".join(["Probably consequences of the above:", *quoted(evidence), candidates]))
    return "\n\n".join(blocks)


def note_lines(note: Note) -> Iterator[str]:
    yield from (f"Note: {note.id}", *quoted([note.evidence]), wrapped("why", note.text))


def _finding(number: int, finding: Finding, inventories: Sequence[str]) -> Iterator[str]:
    colour = "yellow" if finding.likelihood == "possible" else "red"
    cause = click.style(finding.cause, fg=colour, bold=True)
    yield f"{number}. {cause} ({finding.likelihood}): {printable(finding.title)}"
    yield from quoted(finding.evidence)
    endpoints = finding.endpoints
    where = [
        f"{label} {names}"
        for label, names in (
            ("on", fold(endpoints.hosts)),
            ("rank" if len(endpoints.ranks) == 1 else "ranks", _ranges(endpoints.ranks)),
            ("reaching for", fold(endpoints.peers)),
        )
        if names
    ]
    if finding.lines > 1:
        where.append(f"{'at least ' if finding.sampled else ''}{finding.lines:,} lines")
    if where:
        yield wrapped("seen", "; ".join(where))
    yield wrapped("why", finding.why)
    command = finding.command(inventories)
    if finding.playbook and command:
        yield row("fix" if finding.playbook.action == "fixes" else "check", click.style(command, bold=True))
    yield wrapped("fix" if finding.fix() == finding.advice else "by hand", finding.advice)


def quoted(evidence: Iterable[Evidence]) -> Iterator[str]:
    for each in evidence:
        yield row("evidence", f"{click.style(printable(f'{each.file}:{each.line}:'), dim=True)} {each.text}")


def row(label: str, text: str) -> str:
    return f"   {label}".ljust(len(_INDENT)) + text


def wrapped(label: str, text: str) -> str:
    lines = textwrap.wrap(
        printable(text), _WIDTH - len(_INDENT), break_long_words=False, break_on_hyphens=False
    )
    return row(label, f"\n{_INDENT}".join(lines))


def _ranges(numbers: Iterable[int]) -> str:
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
