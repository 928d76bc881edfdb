from __future__ import annotations

import sys
from pathlib import Path

import click
from msgspec.structs import asdict

from remedy.cli.options import json_option
from remedy.cli.output import print_json, print_lines

FAULTS_FOUND = 3


@click.group("rank-table")
def command() -> None:
    """Work with HCCL rank tables. The `rank_table` resource writes them."""


@command.command("check")
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@json_option
def check(file: Path, as_json: bool) -> None:
    """Name every fault in a rank table of version 1.0, 1.2 or 2.0, or of the old group_list form."""
    from remedy.common.escapes import printable
    from remedy.common.source import read_text
    from remedy.formats.hardware.rank_table_faults import check_table

    verdict = check_table(read_text(file))
    form, ranks, faults = verdict.form, verdict.ranks, verdict.faults
    too_open = file.is_symlink() or (file.is_file() and file.stat().st_mode & 0o137)
    notes = ["MindIE refuses a table that is a link, or more open than 0640"] * bool(too_open)
    if as_json:
        listed = [asdict(fault) for fault in faults]
        print_json({"file": str(file), "form": form, "ranks": ranks, "faults": listed, "notes": notes})
    else:
        lines = [f"{file}:{fault.line}: {fault.message}" for fault in faults]
        count = f"{len(faults):,} fault{'s' * (len(faults) > 1)}" if faults else "no fault"
        about = f" ({form}, {ranks:,} rank{'s' * (ranks != 1)})" if form else ""
        print_lines(map(printable, [*lines, *(f"note: {note}" for note in notes), f"{file}: {count}{about}"]))
    sys.exit(FAULTS_FOUND if faults else 0)
