"""What `remedy facts` prints."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from remedy.common.escapes import printable
from remedy.common.hostlist import fold
from remedy.common.masking import redact
from remedy.report.document import visit_document

if TYPE_CHECKING:
    from remedy.engine.results import HostReport


def _shown(value: Any, name: str = "") -> Any:
    """A variable of the user's shell may hold a secret, such as a proxy's password."""
    if isinstance(value, dict):
        return {key: _shown(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_shown(each) for each in value]
    if isinstance(value, str):
        return redact(f"{name}={printable(value)}").removeprefix(f"{name}=")
    return value


def facts_document(found: Mapping[str, Any], troubles: Mapping[str, HostReport]) -> dict[str, Any]:
    return visit_document({name: _shown(facts) for name, facts in found.items()}, troubles)


def _brief(section: dict[str, Any]) -> dict[str, Any]:
    if section.get("present") is False:
        return {"present": False}
    return {name: value for name, value in section.items() if value or not name.endswith("unknown")}


def facts_lines(found: Mapping[str, Any], troubles: Mapping[str, HostReport], width: int) -> Iterator[str]:
    """YAML, with the nodes that say the same under one heading."""
    import yaml

    alike: dict[str, list[str]] = {}
    for name, facts in found.items():
        shown = {key: _brief(_shown(each)) for key, each in facts.items()}
        alike.setdefault(json.dumps(shown), []).append(name)
    for name, report in troubles.items():
        alike.setdefault(json.dumps({report.status: report.message}), []).append(name)
    for text, names in alike.items():
        document = {fold(names): json.loads(text)}
        style: Any = {"default_flow_style": None, "sort_keys": False, "allow_unicode": True, "width": width}
        yield yaml.dump(document, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), **style).rstrip()
