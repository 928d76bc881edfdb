from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import click

from remedy.cli.options import (
    engine_options,
    fleet_options,
    inventory_option,
    json_option,
    open_inventory,
    verbose_option,
)
from remedy.cli.output import print_json, print_lines, style_for


@click.command("history")
@inventory_option
@fleet_options
@json_option
@verbose_option
def command(sources: Sequence[str], as_json: bool, verbose: int, **given: Any) -> None:
    """List the runs recorded on the nodes. Each node keeps its last 20."""
    from remedy.engine.fleet.fleet import Fleet
    from remedy.engine.journal.history import read_history
    from remedy.engine.results import exit_status_of
    from remedy.report.history import history_document, history_lines

    with Fleet(open_inventory(sources), engine_options(**given)) as fleet:
        history = read_history(fleet)
    if as_json:
        print_json(history_document(history))
    else:
        print_lines(history_lines(history, style_for(sys.stdout, bool(verbose))))
    sys.exit(int(exit_status_of(history.troubles)))
