"""A diagnosis as text for a terminal."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click

from remedy.common.escapes import printable
from remedy.common.hostlist import fold
from remedy.diagnose.findings import Diagnosis, Finding
from remedy.diagnose.scan import Evidence
from remedy.diagnose.verdicts import ORDER, Verdict

_WIDTH = 100
_REASONS_SHOWN = 4
_SAID = {"confirmed": "confirmed", "untested": "not tested", "ruled-out": "not found"}
_INDENT = " " * 12


def render(diagnosis: Diagnosis, logs: int, inventories: Sequence[str] = ()) -> str:
    causes = [finding for finding in diagnosis.findings if finding.is_open]
    rest = [finding for finding in diagnosis.findings if not finding.is_open]
    ruled_out = [finding for finding in rest if finding.status == "ruled-out"]
    blocks = ["\n".join(_finding(number, finding, inventories)) for number, finding in enumerate(causes, 1)]
    if not diagnosis.findings:
        blocks.append(f"No known fault of a node in {logs} log{'' if logs == 1 else 's'}.")
    if ruled_out:
        heading = "Ruled out on the nodes as they are now (a job's own script or container may differ):"
        blocks.append("\n".join([heading, *(row for finding in ruled_out for row in _ruled_out(finding))]))
    for note in diagnosis.notes:
        blocks.append("\n".join([f"Note: {note.id}", *_quoted([note.evidence]), _wrapped("why", note.text)]))
    if later := [finding for finding in rest if finding.status != "ruled-out"]:
        shown = {evidence for finding in causes for evidence in finding.evidence}
        evidence = dict.fromkeys(each.evidence[0] for each in later if each.evidence[0] not in shown)
        if evidence:
            candidates = _wrapped("if not", ", ".join(finding.cause for finding in later))
            blocks.append("\n".join(["Probably consequences of the above:", *_quoted(evidence), candidates]))
    return "\n\n".join(blocks)


def _ruled_out(finding: Finding) -> Iterator[str]:
    hosts = finding.verdict.hosts if finding.verdict else {}
    yield f"   {finding.cause}, on {fold(name for name, answer in hosts.items() if answer.applies)}"


def _tested(verdict: Verdict) -> Iterator[str]:
    if verdict.reason:
        yield _wrapped("nodes", f"not tested: {verdict.reason}")
    for status in ORDER:
        alike: dict[str, list[str]] = {}
        for name, answer in verdict.hosts.items():
            if answer.status == status:
                alike.setdefault(answer.reason, []).append(name)
        groups = list(alike.items())
        others = [name for _, names in groups[_REASONS_SHOWN:] for name in names]
        for reason, names in groups[:_REASONS_SHOWN] + [("", others)] * bool(others):
            yield _wrapped("nodes", f"{_SAID[status]} on {fold(names)}{reason and ': '}{reason}")


def _finding(number: int, finding: Finding, inventories: Sequence[str]) -> Iterator[str]:
    standing = "confirmed" if finding.status == "confirmed" else finding.likelihood
    colour = "yellow" if standing == "possible" else "red"
    cause = click.style(finding.cause, fg=colour, bold=True)
    yield f"{number}. {cause} ({standing}): {printable(finding.title)}"
    yield from _quoted(finding.evidence)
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
        yield _wrapped("seen", "; ".join(where))
    if finding.verdict:
        yield from _tested(finding.verdict)
    yield _wrapped("why", finding.why)
    command = finding.command(inventories)
    if finding.playbook and command:
        yield _row("fix" if finding.playbook.action == "fixes" else "check", click.style(command, bold=True))
    yield _wrapped("fix" if finding.fix() == finding.advice else "by hand", finding.advice)


def _quoted(evidence: Iterable[Evidence]) -> Iterator[str]:
    for each in evidence:
        yield _row("evidence", f"{click.style(printable(f'{each.file}:{each.line}:'), dim=True)} {each.text}")


def _row(label: str, text: str) -> str:
    return f"   {label}".ljust(len(_INDENT)) + text


def _wrapped(label: str, text: str) -> str:
    lines = textwrap.wrap(
        printable(text), _WIDTH - len(_INDENT), break_long_words=False, break_on_hyphens=False
    )
    return _row(label, f"\n{_INDENT}".join(lines))


def _ranges(numbers: Iterable[int]) -> str:
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
