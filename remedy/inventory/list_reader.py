"""Hosts given on the command line: `node1,ops@node2:2222,gpu[01-04]`."""

from __future__ import annotations

from collections.abc import Mapping

from remedy.common import hostlist
from remedy.common.errors import Origin
from remedy.inventory.graph import Graph


def read_list(graph: Graph, text: str) -> None:
    for written in hostlist.split(text):
        add_login(graph, written, {}, Origin("-i"))


def add_login(graph: Graph, written: str, variables: Mapping[str, object], origin: Origin) -> list[str]:
    """Add `host` or `user@host`, in no group."""
    user, _, host = written.rpartition("@")
    login = {"ansible_user": user} if user else {}
    return graph.add_hosts(host, "ungrouped", {**login, **variables}, origin)
