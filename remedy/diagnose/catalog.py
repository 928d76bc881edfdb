"""The shipped signature files and the user's, checked and joined."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from remedy.common.errors import InputError, Origin
from remedy.common.hints import suggestion
from remedy.common.source import origin_of
from remedy.common.yaml_source import load_yaml
from remedy.diagnose.model import SignatureFile
from remedy.diagnose.patterns import compile_set
from remedy.playbook.validation import as_input_error

SHIPPED = Path(__file__).with_name("signatures")

_REMOVED_SECTIONS = {
    "terms": "delete this section, and write the lines that your programs print as signatures",
    "guesses": "delete this section, and write the lines that your programs print as signatures",
}
_REMOVED_KEYS = {
    "leans": "delete it, and order the causes in the other signatures' 'possible'",
    "without": "list patterns for the lines to pass over under 'except'",
    "until": "name those signatures under 'unless'",
    "stops": "delete it, or write 'job_error: true'",
}
_REMOVED_FROM_CAUSES = {
    "shown_by": "delete it, and give the cause's tag only to the tasks whose drift or failed check shows it",
}


class Catalog:
    """Causes by id, and signatures. An entry replaces the one with its id from an earlier file."""

    def __init__(self, own_files: Sequence[Path] = (), *, for_logs: bool = True) -> None:
        documents = [(path, load_yaml(path)) for path in (*sorted(SHIPPED.glob("*.yml")), *own_files)]
        if for_logs or own_files:
            files = [_validate(path, document) for path, document in documents]
        else:  # compiling the patterns is most of the work
            files = [_validate(path, {"causes": document.get("causes", [])}) for path, document in documents]
        self.causes = {cause.id: cause for file in files for cause in file.causes}
        by_id = {signature.id: signature for file in files for signature in file.signatures}
        for _, document in documents if by_id else ():
            _check_references(document, self.causes, by_id)
        self.signatures = list(by_id.values())
        try:
            self.matching = compile_set(signature.pattern for signature in self.signatures)
        except ValueError as error:
            raise InputError(str(error), Origin(str(documents[-1][0]))) from None


@functools.cache
def shipped_catalog() -> Catalog:
    return Catalog()


def _validate(path: Path, document: Any) -> SignatureFile:
    if not isinstance(document, dict):
        raise InputError("expected a mapping with 'signatures' and 'causes'", Origin(str(path), 1))
    _refuse_removed(document, _REMOVED_SECTIONS)
    for section, removed in (("signatures", _REMOVED_KEYS), ("causes", _REMOVED_FROM_CAUSES)):
        for entry in entries if isinstance(entries := document.get(section), list) else ():
            _refuse_removed(entry, removed)
    try:
        file = SignatureFile.model_validate(document)
    except ValidationError as error:
        origin = Origin(str(path), 1)
        raise as_input_error(
            error.errors(), SignatureFile, document, origin, subject="a signature file", noun="key"
        ) from None
    for entries in document.values():
        ids = set()
        for entry in entries:
            if entry["id"] in ids:
                raise InputError(f"the id '{entry['id']}' is given twice", origin_of(entry["id"]))
            ids.add(entry["id"])
    return file


def _refuse_removed(written: object, removed: Mapping[str, str]) -> None:
    for key in written if isinstance(written, dict) else ():
        if key in removed:
            raise InputError(f"signature files no longer have '{key}': {removed[key]}", origin_of(key))


def _check_references(document: Any, causes: Collection[str], signatures: Collection[str]) -> None:
    def require(kind: str, names: Iterable[str], known: Collection[str]) -> None:
        for name in names:
            if name not in known:
                raise InputError(f"no {kind} has the id '{name}'{suggestion(name, known)}", origin_of(name))

    for entry in document.get("signatures", ()):
        named = [entry.get("likely"), *entry.get("possible", ()), *entry.get("causes", ())]
        require("cause", filter(None, named), causes)
        require("signature", [*entry.get("with", ()), *entry.get("unless", ())], signatures)
    for cause in document.get("causes", ()):
        conditions = [playbook["when"] for playbook in cause.get("playbooks", ()) if playbook.get("when")]
        require("signature", conditions, signatures)
