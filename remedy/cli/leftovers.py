from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from remedy.cli.options import (
    engine_options,
    fleet_options,
    inventory_option,
    json_option,
    on_terminal,
    open_inventory,
    yes_option,
)
from remedy.cli.output import print_json, print_lines

if TYPE_CHECKING:
    from remedy.engine.journal.writer import Journal
    from remedy.node.view import View
    from remedy.resources.fixes.container.leftovers import Leftover


@click.command("leftovers")
@inventory_option
@fleet_options
@click.option(
    "--prune", "pruning", is_flag=True, help="Remove them. Their runs can then no longer be undone."
)
@click.option("--force", is_flag=True, help="Also those with files or logs that no other container has.")
@click.option("--socket", metavar="PATH", help="Docker's socket, where the engine is a rootless one.")
@yes_option
@json_option
def command(
    sources: Sequence[str],
    pruning: bool,
    force: bool,
    socket: str | None,
    yes: bool,
    as_json: bool,
    **fleet: Any,
) -> None:
    """List the stopped containers and snapshot images that remedy kept as the way back.

    --prune never removes a running container, an image in use, or a volume.
    """
    from remedy.engine.ad_hoc import visit, visit_journals
    from remedy.engine.results import exit_status_of
    from remedy.facts.container_engines import Docker
    from remedy.report.leftovers import leftover_document, leftover_lines
    from remedy.resources.fixes.container.leftovers import find_leftovers, prune

    inventory, options = open_inventory(sources), engine_options(**fleet)
    docker = Docker(socket) if socket else Docker()
    found, troubles = visit(inventory, options, lambda node: find_leftovers(node, docker, force))
    chosen = {host: {each.path for each in own if not each.kept} for host, own in found.items()}

    def remove(node: View, journal: Journal) -> list[Leftover]:
        # Judged afresh, since the question may have stood for long.
        return prune(journal.discard, docker, find_leftovers(node, docker, force), chosen.get(node.name, ()))

    if pruning and any(chosen.values()):
        if on_terminal() and not yes:
            print_lines(leftover_lines(found, troubles), sys.stderr)
            click.confirm("\nRemove them? Their runs can then no longer be undone.", err=True, abort=True)
        found, troubles = visit_journals(inventory, options, remove)
    if as_json:
        print_json(leftover_document(found, troubles))
    else:
        print_lines(leftover_lines(found, troubles))
    failed = any(each.error for own in found.values() for each in own)
    sys.exit(1 if failed else int(exit_status_of(troubles)))
