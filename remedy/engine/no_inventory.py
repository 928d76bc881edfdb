"""With no inventory the only host is the controller. A forgotten `-i` must not pass it off as the fleet."""

from __future__ import annotations

import os
from collections.abc import Sequence

from remedy.common.errors import InputError
from remedy.inventory.patterns import LOCAL_NAMES
from remedy.playbook.plays import Play
from remedy.shipped import default_inventory, is_placeholder

NOTICE = "no inventory was given, so this is about this machine alone, as localhost; -i names the nodes"


def falls_back(sources: Sequence[str], limit: str | None = None, plays: Sequence[Play] = ()) -> bool:
    """Whether this machine stands in for the nodes, though nothing asked for it."""
    asked = limit in LOCAL_NAMES or (bool(plays) and all(play.hosts in LOCAL_NAMES for play in plays))
    return not (sources or asked or os.environ.get("REMEDY_INVENTORY")) and is_placeholder(
        default_inventory()
    )


def refuse_to_change() -> InputError:
    return InputError(
        "no inventory was given, so this would change this machine; "
        "name the nodes with -i, or this machine with `-i localhost,`"
    )
