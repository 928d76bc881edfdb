"""Tells an error that ended a Python program from one that it only mentioned, or met in cleaning up."""

from __future__ import annotations

import re

_TRACEBACK = b"Traceback (most recent call last)"
_CLEANUP = re.compile(
    rb"Exception ignored (?:in|on|while)\b|Error in (?:atexit\.|sys\.exitfunc)|During handling of the above"
)
_ERROR = re.compile(rb"(?:Error|Exception|Interrupt|Exit)(?::|$)")
_FRAME = re.compile(rb"(?:^|[:\])] )  ")  # indented, and may quote code that names an error
_LONGEST = 200  # lines after a heading; by then its error was lost in a cut


def fatal_errors(before: bytes, piece: bytes) -> bytes:
    """`piece` with all other lines left empty. Ranks interleave, so headings are counted."""
    if _TRACEBACK not in before + piece:
        return b""
    lines = (before + piece).split(b"\n")
    raised = ignored = heading = 0
    for index, line in enumerate(lines):
        lines[index] = b""
        if index - heading > _LONGEST:
            raised = ignored = 0
        if _CLEANUP.search(line):
            ignored, heading = ignored + 1, index
        elif _TRACEBACK in line:
            raised, heading = raised + 1, index
        elif (
            (raised or ignored) and (error := _ERROR.search(line)) and not _FRAME.search(line, 0, error.end())
        ):
            if not ignored:
                lines[index] = line
            raised, ignored = max(raised - 1, 0), max(ignored - 1, 0)
    return b"\n".join(lines[before.count(b"\n") :])
