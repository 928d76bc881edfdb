"""The key under which a saved state holds its secrets' digests. Without it, no guess can be tried on them."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Mapping
from functools import cache
from hashlib import blake2b
from pathlib import Path

from msgspec.structs import replace

from remedy.comparison.secrets import resealed
from remedy.comparison.state import NodeState, Section

_KEY_BYTES = 32


def controller_key() -> bytes:
    """Made on first use. Where it cannot be kept it serves one run, and a later one says what it misses."""
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    path, key = Path(home, "remedy/diff.key"), os.urandom(_KEY_BYTES)
    with contextlib.suppress(OSError):
        if not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
                draft.write(key)
                with contextlib.suppress(FileExistsError):  # another run was first
                    os.link(draft.name, path)
        if len(kept := path.read_bytes()) == _KEY_BYTES:
            return kept
    return key


def under_key(states: Mapping[str, NodeState], key: bytes) -> dict[str, NodeState]:
    @cache
    def keyed(section: Section) -> Section:
        values = {name: resealed(value, key) for name, value in section.values.items() if "\0" in value}
        return Section({**section.values, **values}, section.unread) if values else section

    key_id = blake2b(key=key, digest_size=8).hexdigest()
    return {
        name: replace(
            state, sections={subject: keyed(each) for subject, each in state.sections.items()}, key_id=key_id
        )
        for name, state in states.items()
    }
