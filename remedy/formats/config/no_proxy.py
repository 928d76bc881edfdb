"""The proxy variables, and the hosts that `no_proxy` takes past the proxy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network

PROXIES = tuple(
    spell(f"{scheme}_proxy")
    for scheme in ("http", "https", "all", "grpc")
    for spell in (str.lower, str.upper)
)


def entries_of(value: str) -> list[str]:
    return re.findall(r"[^,\s]+", value)


def bypasses(entries: Sequence[str], host: str) -> bool:
    """As curl, gRPC and Python's requests read the list: by name, by domain and by range."""
    host = host.lower()
    if "*" in entries or host in entries:
        return True
    for entry in entries:
        if f".{host}".endswith(f".{entry.lower().lstrip('.')}"):
            return True
        if "/" in entry:
            with suppress(ValueError):
                if ip_address(host) in ip_network(entry, strict=False):
                    return True
    return False
