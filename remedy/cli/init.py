from __future__ import annotations

import shlex
from pathlib import Path

import click

from remedy.cli.output import print_lines
from remedy.common.errors import InputError
from remedy.shipped import copy_out, playbook_names


@click.command("init")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Copy the shipped playbooks, inventory and templates into DIR, to edit. No file is overwritten."""
    try:
        written, kept = copy_out(folder)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    print_lines(
        [
            *(f"Kept your {path}" for path in kept),
            f"Wrote {len(written)} file{'s' * (len(written) != 1)} in {folder.absolute()}.",
            f"Playbooks: {', '.join(playbook_names())}",
            "",
            "Next:",
            *([f"  cd {shlex.quote(str(folder))}"] if folder != Path() else []),
            "  Put your nodes into inventory/hosts.yml; cluster.example.yml shows how.",
            "  remedy inventory       # the nodes as remedy reads them",
            "  remedy audit ascend    # what differs; changes nothing",
        ]
    )
