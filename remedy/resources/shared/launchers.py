"""The scripts that start a job with its own variables."""

from __future__ import annotations

from collections.abc import Mapping

from remedy.node.view import View
from remedy.shipped import ROOT


def launcher_text(node: View, template: str | None, shipped: str, variables: Mapping[str, object]) -> str:
    path = node.variables.find(template, "templates") if template else ROOT / "templates" / shipped
    return node.variables.over(variables).render_file(path, trim_blocks=True)
