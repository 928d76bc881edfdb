"""The hostfiles of Open MPI, MPICH, DeepSpeed and PBS. Each host gets the variable `slots`, if it has any."""

from __future__ import annotations

import re
from collections import defaultdict

from remedy.common.errors import InputError
from remedy.common.hints import is_slip
from remedy.inventory.graph import Graph
from remedy.inventory.ini_values import content_lines, host_line
from remedy.inventory.list_reader import add_login
from remedy.inventory.names import split_number

_RENAMED = {
    "slots": "slots",
    "cpu": "slots",
    "count": "slots",
    "max-slots": "max_slots",
    "max_slots": "max_slots",
    "port": "ansible_port",
    "user": "ansible_user",
    "username": "ansible_user",
}


def _misspelt(name: str) -> str | None:
    return next((known for known in ("slots", "max-slots", "port", "user") if is_slip(name, known)), None)


def read_hostfile(graph: Graph, text: str, file: str) -> None:
    counts: dict[str, list[int | None]] = defaultdict(list)
    for line, origin in content_lines(text, file):
        written, settings = host_line(re.sub(r"(?<!\s)\s++=\s*", "=", line), origin)
        for name in settings:
            if name.lower() not in _RENAMED and (meant := _misspelt(name)):
                raise InputError(f"'{name}' is no setting of a hostfile; did you mean '{meant}'?", origin)
        variables = {_RENAMED.get(name.lower(), name): value for name, value in settings.items()}
        written, after_colon = split_number(written)
        slots = str(variables.pop("slots", after_colon or "-"))
        if not re.fullmatch(r"-|[0-9]{1,9}", slots):
            raise InputError("the number of slots must be a whole number", origin)
        for name in add_login(graph, written, variables, origin):
            counts[name].append(None if slots == "-" else int(slots))
    for name, found in counts.items():
        if found != [None]:
            graph.hosts[name].variables["slots"] = sum(1 if slots is None else slots for slots in found)
