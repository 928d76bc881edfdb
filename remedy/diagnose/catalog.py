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
from remedy.diagnose.guesses import Guesser
from remedy.diagnose.model import Guess, SignatureFile
from remedy.diagnose.patterns import compile_set
from remedy.playbook.validation import as_input_error

SHIPPED = Path(__file__).with_name("signatures")


class Catalog:
    """Causes by id, signatures and guesses. An entry replaces the one with its id from an earlier file."""

    def __init__(self, own_files: Sequence[Path] = ()) -> None:
        documents = [(path, load_yaml(path)) for path in (*sorted(SHIPPED.glob("*.yml")), *own_files)]
        files = [_validate(path, document) for path, document in documents]
        self.causes = {cause.id: cause for file in files for cause in file.causes}
        by_id = {signature.id: signature for file in files for signature in file.signatures}
        terms = {term.id: term for file in files for term in file.terms}
        for _, document in documents:
            _check_references(document, self.causes, by_id, terms)
        self.signatures = list(by_id.values())
        guesses = {guess.id: guess for file in files for guess in file.guesses}
        try:
            self.matching = compile_set(signature.pattern for signature in self.signatures)
            self.guesser = Guesser(list(terms.values()), list(guesses.values()))
        except ValueError as error:
            raise InputError(str(error), Origin(str(documents[-1][0]))) from None
        for _, document in documents:
            _check_guesses(document, self.guesser, guesses)


@functools.cache
def shipped_catalog() -> Catalog:
    return Catalog()


def _validate(path: Path, document: Any) -> SignatureFile:
    if not isinstance(document, dict):
        raise InputError("expected a mapping with 'signatures' and 'causes'", Origin(str(path), 1))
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


def _check_guesses(document: Any, guesser: Guesser, guesses: Mapping[str, Guess]) -> None:
    for entry in document.get("guesses", ()):
        guess = guesses[entry["id"]]
        if guess.example == entry["example"] and guess not in guesser.fitting(guess.example.encode()):
            raise InputError(f"the terms of '{guess.id}' do not fit its example", origin_of(entry["id"]))


def _check_references(
    document: Any, causes: Collection[str], signatures: Collection[str], terms: Collection[str]
) -> None:
    def require(kind: str, names: Iterable[str], known: Collection[str]) -> None:
        for name in names:
            if name not in known:
                raise InputError(f"no {kind} has the id '{name}'{suggestion(name, known)}", origin_of(name))

    for rule in (*document.get("signatures", ()), *document.get("guesses", ())):
        require("cause", [*rule.get("causes", ()), *rule.get("leans", ())], causes)
        require(
            "signature", [*rule.get("with", ()), *rule.get("unless", ()), *rule.get("until", ())], signatures
        )
        require("term", [*rule.get("terms", ()), *rule.get("without", ())], terms)
    for cause in document.get("causes", ()):
        conditions = [playbook["when"] for playbook in cause.get("playbooks", ()) if playbook.get("when")]
        require("signature", conditions, signatures)
