"""The names of the marks that a node keeps for the handlers that it is owed.

A mark is `owed-WHAT-WHERE-HOW`. WHAT is the playbook's file name, the play, the included role and the topic.
Between two runs the playbook may be moved (WHERE) or its handler mended (HOW), so one of those may differ;
where both do, the mark is another playbook's.
"""

from __future__ import annotations

import os
import re
from collections.abc import Set
from functools import lru_cache

from remedy.engine.journal import short_key
from remedy.playbook.plays import Play, Task


def owed_mark(play: Play, handler: Task, topic: str) -> str:
    return "-".join(["owed", *_parts(play, handler, topic)])


def marks_among(marks: Set[str], play: Play, handler: Task, topic: str) -> tuple[set[str], set[str]]:
    """Those that are this handler's; and one of the older form, which names only the play and the topic."""
    what, where, how = _parts(play, handler, topic)
    alike = (mark for mark in marks if mark.startswith(f"owed-{what}-"))
    own = {mark for mark in alike if mark.startswith(f"owed-{what}-{where}-") or mark.endswith(how)}
    return own, {f"owed-{short_key(play.name, topic)}"}.intersection(marks)


@lru_cache(4096)  # every node asks
def _parts(play: Play, handler: Task, topic: str) -> tuple[str, str, str]:
    written = repr((handler.action, handler.arguments, handler.loop and handler.loop.items))
    variables = {
        **play.defaults,
        **handler.defaults,
        **play.variables,
        **handler.variables,
        **handler.parameters,
    }
    used = [repr(variables[word]) for word in re.findall(r"\w+", written) if word in variables]
    return (
        short_key(os.path.basename(play.origin.file), play.name, handler.included_by, topic),
        short_key(os.path.realpath(play.folder), str(play.namesakes)),
        short_key(written, *used),
    )
