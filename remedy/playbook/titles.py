"""What reports call a task that has no name."""

from __future__ import annotations

from functools import lru_cache

from remedy.common.masking import redact
from remedy.playbook.plays import Entry, Task

_LONGEST = 60
# The parameters that say what a task is about, the most telling first.
_SUBJECTS = (
    *("path", "dest", "name", "script", "compose", "cmd", "argv", "ports", "var", "that"),
    *("value", "entries", "exports", "source", "prepend", "unset", "group", "user"),
)


@lru_cache(maxsize=4096)
def title_of(entry: Entry) -> str:
    """The name as written, or else the resource and its target. Nothing is rendered, so no secret shows."""
    if not isinstance(entry, Task) or entry.name.rpartition(" : ")[2] != entry.action:
        return str(entry.name)
    if entry.no_log is not None or not entry.show_diff:
        return str(entry.name)
    written = entry.arguments
    subjects = (written[name] for name in _SUBJECTS if name in written)
    subject = written if entry.resource.open_keys else next(subjects, "")
    words = " ".join(map(str, subject)) if isinstance(subject, dict | list) else str(subject)
    words = " ".join(redact(words).split())
    return f"{entry.name} {words if len(words) <= _LONGEST else words[: _LONGEST - 3] + '...'}".rstrip()
