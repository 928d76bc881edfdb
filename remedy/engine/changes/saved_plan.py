"""A plan saved by `audit --out`: for each node, a digest of each change. It holds no content."""

from __future__ import annotations

import json
import os
import stat
from pathlib import Path

from remedy.common.errors import InputError, Origin
from remedy.common.source import read_text
from remedy.engine.results import RunReport

FORMAT = 1

Plan = dict[str, list[str]]


def plan_of(report: RunReport) -> Plan:
    return {name: host.fingerprints for name, host in report.hosts.items()}


def save_plan(path: Path, report: RunReport, playbooks: list[str]) -> None:
    hosts = {name: {"changes": changes} for name, changes in plan_of(report).items()}
    document = {"remedy": "plan", "format": FORMAT, "run": report.run, "playbooks": playbooks, "hosts": hosts}
    try:
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                os.fchmod(file.fileno(), 0o600)  # a short secret can be guessed from its digest
            file.write(json.dumps(document, indent=1) + "\n")
    except OSError as error:
        raise InputError(f"cannot write the plan to {path}: {error.strerror}") from None


def load_plan(path: Path) -> Plan:
    not_a_plan = "not a plan that `remedy audit --out` saved"
    try:
        document = json.loads(read_text(path))
        if document["remedy"] == "plan" and document["format"] > FORMAT:
            raise InputError(
                f"saved by a later remedy (format {document['format']}); upgrade", Origin(str(path))
            )
        return {name: [str(each) for each in host["changes"]] for name, host in document["hosts"].items()}
    except json.JSONDecodeError as error:
        raise InputError(f"{not_a_plan}: {error.msg}", Origin(str(path), error.lineno)) from None
    except (KeyError, TypeError, AttributeError, RecursionError, ValueError):
        raise InputError(not_a_plan, Origin(str(path))) from None
