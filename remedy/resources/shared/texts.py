"""A node's file as text, unless it was saved in a way that an edit would garble or its reader misread."""

from __future__ import annotations

from remedy.common.errors import TaskError
from remedy.formats.config.lines import flaw_of, line_with_lone_cr
from remedy.node.paths import NodePath


def lines_text(file: NodePath) -> str:
    if flaw := flaw_of(text := file.text):
        raise TaskError(f"{file.read.path} {flaw}")
    return text


def settings_text(file: NodePath) -> str:
    """To systemd a lone CR ends a line, to procps and PAM it does not. So no edit of that line is right."""
    if line := line_with_lone_cr(text := lines_text(file)):
        raise TaskError(f"{file.read.path}:{line} holds lines that end with CR alone; save it with LF")
    return text
