"""Files and outputs of `name=value` or `name : value` lines."""

from __future__ import annotations


def key_values(text: str | None, separator: str = "=") -> dict[str, str]:
    """Names are put in lower case, and values lose their quotes. The first of a name wins."""
    found: dict[str, str] = {}
    for line in (text or "").removeprefix("\ufeff").splitlines():
        name, is_pair, value = line.partition(separator)
        if is_pair and not name.lstrip().startswith("#"):
            found.setdefault(name.strip().lower(), value.strip().strip("\"'"))
    return found
