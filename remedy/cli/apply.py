from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from remedy.cli.audit import out_option, run_audit
from remedy.cli.options import engine_options, on_terminal, open_inventory, yes_option
from remedy.cli.output import Output
from remedy.cli.playbook_options import playbook_options


@click.command("apply")
@playbook_options
@yes_option
@click.option(
    "--plan", type=click.Path(path_type=Path), help="Apply only where the changes are still this plan's."
)
@click.option("-C", "--dry-run", "--check", is_flag=True, help="The same as `remedy audit`.")
@out_option
def command(yes: bool, plan: Path | None, dry_run: bool, out: Path | None, **given: Any) -> None:
    """Plan, show the diff, fix and verify. On a terminal it asks first.

    A PLAYBOOK is a file, or the name of one that comes with remedy, such as `ascend`.
    """
    if dry_run and plan:
        raise click.UsageError("--plan is for a real apply; leave out --dry-run")
    if dry_run:
        run_audit(out=out, **given)
    elif out:
        raise click.UsageError("--out saves the plan of an audit; add --dry-run")
    else:
        _apply(ask=on_terminal() and not yes, plan=plan, **given)


def _apply(
    playbooks: Sequence[str],
    sources: Sequence[str],
    ask: bool,
    plan: Path | None,
    as_json: bool,
    verbose: int,
    **fleet: Any,
) -> None:
    from remedy.engine.changes.saved_plan import load_plan
    from remedy.engine.fleet.fleet import Fleet
    from remedy.engine.no_inventory import falls_back, refuse_to_change
    from remedy.engine.operations import apply_fleet, load_playbooks

    options, output = engine_options(**fleet, verbosity=verbose), Output(as_json=as_json, verbose=verbose)
    loaded = load_playbooks(playbooks, options.extra_vars)
    if falls_back(sources, options.limit, loaded.plays):
        raise refuse_to_change()
    inventory = open_inventory(sources, loaded.folders, announce=False)
    approved = load_plan(plan) if plan else None
    with Fleet(inventory, options) as nodes:
        report = apply_fleet(loaded, nodes, approved, output.confirm if ask else None, output.progress)
    output.finish(report)
