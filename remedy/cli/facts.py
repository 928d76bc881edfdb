from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import click

from remedy.cli.options import engine_options, fleet_options, inventory_option, json_option, open_inventory
from remedy.cli.output import print_json, print_lines, style_for


@click.command("facts")
@click.argument("names", nargs=-1, metavar="[SECTION[.FACT]]...")
@inventory_option
@fleet_options
@json_option
def command(names: Sequence[str], sources: Sequence[str], as_json: bool, **given: Any) -> None:
    """Show what remedy sees on the nodes: system, network, limits, containers, ascend and nvidia."""
    from remedy.engine.ad_hoc import visit
    from remedy.engine.results import exit_status_of
    from remedy.facts.selection import reader_of
    from remedy.report.facts import facts_document, facts_lines

    read = reader_of(names)
    found, troubles = visit(open_inventory(sources), engine_options(**given), read)
    if as_json:
        print_json(facts_document(found, troubles))
    else:
        # YAML breaks a line at the first space past this width.
        width = max(style_for(sys.stdout).columns - 20, 40) if sys.stdout.isatty() else 110
        print_lines(facts_lines(found, troubles, width))
    sys.exit(int(exit_status_of(troubles)))
