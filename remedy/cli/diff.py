from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from remedy.cli.options import engine_options, fleet_options, inventory_option, json_option, open_inventory
from remedy.cli.output import print_json, print_lines, style_for
from remedy.common.errors import InputError
from remedy.common.escapes import printable

if TYPE_CHECKING:
    from remedy.comparison.differences import Comparison
    from remedy.engine.results import HostReport

_WIDTH_OF_A_PIPE = 110
_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def _known_topics(context: click.Context, option: click.Parameter, values: Sequence[str]) -> Sequence[str]:
    from remedy.common.hints import suggestion
    from remedy.comparison.topics import TOPICS

    for topic in (each.partition(":")[0] for each in values):
        if topic not in TOPICS:
            hint = suggestion(topic, TOPICS) or f"; there are {', '.join(TOPICS)}"
            raise click.BadParameter(f"there is no topic '{topic}'{hint}")
    return values


def _complete_topic(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from remedy.comparison.topics import TOPICS

    return [topic for topic in TOPICS if topic.startswith(typed)]


def _absolute(context: click.Context, option: click.Parameter, values: Sequence[str]) -> Sequence[str]:
    for value in values:
        if not (value.startswith("/") and value.isprintable()):
            raise click.BadParameter(f"{value!r} is not an absolute path")
    return values


@click.command("diff")
@inventory_option
@click.option("--out", type=_FILE, help="Also save the fleet's state.")
@click.option("--against", type=_FILE, help="Compare each node with its state in this file.")
@click.option(
    "--file",
    "patterns",
    multiple=True,
    metavar="PATH",
    callback=_absolute,
    help="Compare this file too. It may have wildcards.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="TOPIC[:NAME]",
    callback=_known_topics,
    shell_complete=_complete_topic,
    help="Leave out a topic, or names in it, such as 'variables:RACK_*'.",
)
@click.option("-v", "--verbose", "--all", is_flag=True, help="Show every difference, and whole values.")
@click.option("--html", type=_FILE, help="Also write one page with every difference.")
@json_option
@fleet_options
def command(
    sources: Sequence[str],
    out: Path | None,
    against: Path | None,
    patterns: Sequence[str],
    ignore: Sequence[str],
    verbose: bool,
    html: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Show what differs between the nodes, or since a saved state. Nothing is changed."""
    from remedy.comparison import differences
    from remedy.comparison.readers.files import unmatched
    from remedy.comparison.saved import Saved, load_saved, saved_text
    from remedy.comparison.sealing import controller_key, under_key
    from remedy.comparison.survey import Survey
    from remedy.engine.ad_hoc import visit
    from remedy.engine.results import Exit, exit_status_of
    from remedy.report.files import check_destinations, write_text

    inputs = [Path(each) for each in sources]
    check_destinations({name: path for name, path in (("out", out), ("html", html)) if path}, inputs)
    if html and against:  # --out may renew that file
        check_destinations({"html": html}, [against])
    saved = load_saved(against) if against else None
    remembered = list(dict.fromkeys([*(saved.patterns if saved else ()), *patterns]))
    inventory = open_inventory(sources)
    survey = Survey(2 * given["timeout"], remembered)
    states, troubles = visit(inventory, engine_options(**given), survey.state_of)

    if out or saved:
        states = under_key(states, controller_key())
    kept = {}
    if saved:
        comparison = differences.against(saved.nodes, states, hosts := set(inventory.select("all")), ignore)
        kept = {name: state for name, state in saved.nodes.items() if name in hosts}
    else:
        comparison = differences.between(states, ignore)
    verdict = Exit.DRIFT if comparison.differs else Exit.FAILED if comparison.unsure else Exit.OK
    status = int(exit_status_of(troubles) or verdict)
    _show(comparison, troubles, status, as_json=as_json, verbose=verbose)
    for pattern in unmatched(patterns, states.values()):
        print_lines([f"note: --file {pattern} matches no file on any node"], sys.stderr)
    if len(states) == 1 and not (saved or out):
        print_lines(["note: one node has nothing to be compared with; see --out and --against"], sys.stderr)
    try:
        if out and states:
            write_text("out", out, saved_text(Saved(kept | states, remembered)))
        elif out:
            print_lines([f"no node answered, so {click.format_filename(out)} was not written"], sys.stderr)
        if html:
            from remedy.report.comparison.page import render

            write_text("html", html, render(comparison, troubles))
    except InputError as error:
        print_lines([f"error: {printable(str(error))}"], sys.stderr)
        sys.exit(int(Exit.FAILED))
    sys.exit(status)


def _show(
    comparison: Comparison, troubles: dict[str, HostReport], status: int, *, as_json: bool, verbose: bool
) -> None:
    if as_json:
        from remedy.report.comparison.document import comparison_document

        print_json(comparison_document(comparison, troubles, status))
        return
    from msgspec.structs import replace

    from remedy.report.comparison.terminal import comparison_lines, note_lines

    style = style_for(sys.stdout, verbose)
    if not sys.stdout.isatty():
        style = replace(style, columns=_WIDTH_OF_A_PIPE)
    print_lines(comparison_lines(comparison, style))
    print_lines(note_lines(comparison, troubles, style), sys.stderr)
