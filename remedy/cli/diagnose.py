"""`remedy diagnose`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from remedy.cli.options import (
    complete_path,
    disrupt_option,
    engine_options,
    fleet_options,
    json_option,
    on_terminal,
    open_inventory,
    sources_option,
    verbose_option,
    yes_option,
)
from remedy.cli.output import Output, print_json, print_lines, style_for
from remedy.cli.progress import STATUS_LINE
from remedy.common.errors import InputError
from remedy.common.escapes import printable

if TYPE_CHECKING:
    from remedy.diagnose.findings import Diagnosis
    from remedy.diagnose.scan import Scan

CAUSE_FOUND = 3
_NOTHING_TO_FIX = "Nothing was changed: no cause that a playbook fixes was confirmed."


@click.command("diagnose")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, shell_complete=complete_path)
@click.option(
    "--signatures",
    "signature_files",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Add your own causes and signatures. Can be repeated.",
)
@sources_option(help="Test the causes on these nodes.")
@click.option(
    "--fix", is_flag=True, help="Test the causes, then apply the tasks of those that are confirmed."
)
@yes_option
@disrupt_option
@fleet_options
@json_option
@verbose_option
def command(
    logs: tuple[str, ...],
    signature_files: tuple[Path, ...],
    sources: tuple[str, ...],
    fix: bool,
    yes: bool,
    as_json: bool,
    verbose: int,
    **fleet: Any,
) -> None:
    """Rank the causes of a failed job from its logs; with -i, test them on the nodes.

    LOG is a file (plain, gzip, bzip2 or xz), a folder, or - for standard input.
    Exits with 3 when a cause is found, unless the nodes rule it out or --fix mends it.
    """
    from remedy.diagnose.catalog import Catalog, shipped_catalog
    from remedy.diagnose.findings import conclude
    from remedy.diagnose.logs import read_logs
    from remedy.diagnose.scan import Scan

    if not fix and (yes or fleet["disrupt"]):
        raise click.UsageError("--yes and --disrupt go with --fix")
    if not (fix or sources) and fleet["limit"] is not None:
        raise click.UsageError("--limit chooses among the nodes of -i")
    scan = Scan(Catalog(signature_files) if signature_files else shipped_catalog())
    unread = read_logs(scan, logs)
    diagnosis = conclude(scan)
    if unread and not any(
        each.is_open for each in diagnosis.findings
    ):  # the cause may be in what was not read
        others = f" (and {len(unread) - 1} more)" if len(unread) > 1 else ""
        raise InputError(printable(unread[0]) + others)
    for problem in unread:
        click.echo(f"warning: {printable(problem)}", err=True)
    report = _Report(scan, unread, sources, as_json)
    if not (fix or sources):
        report.show(diagnosis)
        sys.exit(CAUSE_FOUND if any(each.is_open for each in diagnosis.findings) else 0)
    if "-" in logs:
        _listen_to_terminal(
            asks=fix and not yes, needs_password=fleet["ask_pass"] or fleet["ask_become_pass"]
        )
    _on_nodes(diagnosis, report, fix=fix, ask=on_terminal() and not yes, verbose=verbose, fleet=fleet)


class _Report:
    def __init__(self, scan: Scan, unread: list[str], sources: Sequence[str], as_json: bool) -> None:
        self.scan = scan
        self.unread = unread
        self.sources = sources
        self.as_json = as_json

    def show(self, diagnosis: Diagnosis, run: dict[str, Any] | None = None) -> None:
        from remedy.diagnose.text import render

        if not self.as_json:
            text = render(diagnosis, self.scan.logs, self.sources)
            print_lines([text if style_for(sys.stdout).colour else click.unstyle(text)])
            return
        document = {
            "format": 1,
            "findings": [finding.as_json(self.sources) for finding in diagnosis.findings],
            "notes": [note.as_json() for note in diagnosis.notes],
            "unread": self.unread,
        }
        print_json(document | ({"run": run} if run else {}))


def _listen_to_terminal(*, asks: bool, needs_password: bool) -> None:
    """The log has used up standard input, so answers must come from the terminal itself."""
    if not (sys.stderr.isatty() or needs_password):
        return
    try:
        with open("/dev/tty", "r+b", buffering=0) as terminal:
            os.dup2(terminal.fileno(), sys.stdin.fileno())
    except OSError:
        if asks or needs_password:
            raise InputError(
                "the log took standard input and there is no terminal to ask on; name a file"
            ) from None


def _on_nodes(
    diagnosis: Diagnosis, report: _Report, *, fix: bool, ask: bool, verbose: int, fleet: dict[str, Any]
) -> NoReturn:
    from msgspec.structs import replace

    from remedy.diagnose.confirmation import Candidates, Trial
    from remedy.engine.fleet.fleet import Fleet
    from remedy.engine.no_inventory import falls_back, refuse_to_change
    from remedy.engine.operations import apply_fleet
    from remedy.report.document import run_document

    if fix and falls_back(report.sources, fleet["limit"]):
        raise refuse_to_change()
    options = engine_options(**fleet, verbosity=verbose)
    output = Output(as_json=report.as_json, verbose=verbose)
    candidates = Candidates(diagnosis.findings, report.scan.catalog.causes, options.extra_vars)
    run = None
    with Fleet(open_inventory(report.sources, candidates.folders), options) as nodes:
        nodes.everyone()  # refuses an inventory or limit without a host
        trial = Trial(candidates, nodes, output.progress)
        diagnosis = replace(diagnosis, findings=trial.run())
        fixes = trial.fixes() if fix and not trial.interrupted else None
        if not report.as_json:
            with STATUS_LINE.paused():
                report.show(diagnosis)
                if fix:
                    print_lines([""] if fixes else ["", _NOTHING_TO_FIX])
        if fixes:
            # The commands that the report suggests are spelt from these.
            click.get_current_context().params.update(playbooks=fixes.names, tags=sorted(nodes.options.tags))
            run = apply_fleet(fixes, nodes, None, output.confirm if ask else None, output.progress)

    mended = nodes.options.tags if run and run.wrote else frozenset()
    left = [each for each in diagnosis.findings if each.is_open and each.cause not in mended]
    if mended:  # the mere guesses that could not be tested are no longer needed to explain the log
        left = [each for each in left if each.status == "confirmed" or each.likelihood == "likely"]
    statuses = {*trial.troubles, run.exit_status if run else 0, CAUSE_FOUND if left else 0}
    status = next(each for each in (1, 4, CAUSE_FOUND, 0) if each in statuses)
    if report.as_json:
        report.show(diagnosis, run_document(run) if run else None)
    elif run:
        output.show(run)
    sys.exit(status)
