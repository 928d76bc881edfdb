from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from remedy.cli.options import (
    disrupt_option,
    engine_options,
    fleet_options,
    inventory_option,
    json_option,
    on_terminal,
    open_inventory,
    verbose_option,
    yes_option,
)
from remedy.cli.output import Output, report_options


@click.command("rollback")
@click.argument("run", required=False)
@inventory_option
@fleet_options
@click.option("-C", "--dry-run", "--check", is_flag=True, help="Show what would be undone.")
@disrupt_option
@yes_option
@json_option
@report_options
@verbose_option
def command(
    run: str | None,
    sources: Sequence[str],
    dry_run: bool,
    yes: bool,
    as_json: bool,
    verbose: int,
    **fleet: Any,
) -> None:
    """Undo RUN: by default the newest that changed something and is not yet undone.

    What was edited since that run is reported as a conflict, and left alone.
    """
    from remedy.engine.journal.rollback import rollback

    options, output = engine_options(**fleet), Output(as_json=as_json, verbose=verbose)
    confirm = output.confirm if on_terminal() and not yes else None
    output.finish(rollback(open_inventory(sources), options, run, dry_run=dry_run, confirm=confirm))
