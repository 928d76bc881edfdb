"""Finds the tables that can drop a packet on a node, and reads them. What cannot be read is never skipped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from remedy.common.errors import CannotTell
from remedy.facts.address import ROUTES, Addresses
from remedy.facts.parts import get_or
from remedy.formats.firewall import iptables, kernel, nftables
from remedy.formats.firewall.routes import Way, ways_in
from remedy.formats.firewall.rules import Hook, RuleTable
from remedy.formats.firewall.spans import Spans
from remedy.node.reads import Command, Contents, Identity, Program, Read, Refusal
from remedy.node.view import View

VERSIONS = {"ip": 4, "ip6": 6}
_IPV6_ROUTES = Contents("/proc/net/ipv6_route")
_CHANGING = re.compile(r"^#.*\n| \[\d+:\d+\]$", re.MULTILINE)  # dates and counters
_SHARED_LISTINGS = 16  # nodes that are alike share the parsing


class _Dump(Read[bytes], frozen=True):
    op = "netlink"
    request: bytes
    protocol: int = kernel.NETFILTER

    def parse(self, answer: Any) -> bytes:
        return bytes(answer)

    def refused(self, refusal: Refusal) -> bytes:
        if refusal.errno in kernel.NOT_BUILT_IN:
            return b""
        raise CannotTell(f"cannot read the firewall's rules: {refusal.message}")


_CHAINS, _TABLES, _SETS = map(_Dump, (kernel.CHAIN_DUMP, kernel.TABLE_DUMP, kernel.SET_DUMP))
_LEGACY_TABLES = {family: Contents(f"/proc/net/{family}_tables_names") for family in VERSIONS}
FIRST_READS: tuple[Read[Any], ...] = (
    *(_CHAINS, _TABLES, _SETS, *_LEGACY_TABLES.values()),
    *(
        Addresses(),
        ROUTES,
        _IPV6_ROUTES,
        Program("iptables-nft"),
        Program("iptables-legacy"),
        Program("iptables"),
    ),
)


class TableId(Struct, frozen=True):
    """One table, and the tool that reads and changes it."""

    tool: str  # "nft", "iptables-nft" or "iptables-legacy"
    family: str
    table: str


def program(node: View, table_id: TableId) -> str:
    """Where only one kind of iptables is installed, it may go by the plain name."""
    name = table_id.tool if table_id.tool == "nft" or node.get(Program(table_id.tool)) else "iptables"
    return name.replace("iptables", "ip6tables") if table_id.family == "ip6" else name


def listing(node: View, table_id: TableId) -> Command:
    if table_id.tool == "nft":
        return Command(("nft", "--json", "--stateless", "list", "table", table_id.family, table_id.table))
    return Command((f"{program(node, table_id)}-save",))


def likely_tables(node: View) -> list[TableId]:
    """From the first reads alone."""

    def work_out() -> list[TableId]:
        table_ids = [table_id for chain in _chains(node) for table_id in _sites_of(node, chain)]
        return list(dict.fromkeys([*table_ids, *_legacy_tables(node)]))

    return node.derive("firewall table ids", work_out)


def may_have_chain(node: View, part_of_name: str) -> bool:
    """From the first reads alone, which do not name the legacy tables' chains."""
    return part_of_name.encode() in node.get(_CHAINS) or any(_legacy_tables(node))


def tables(node: View) -> dict[TableId, RuleTable]:
    return node.derive("firewall tables", lambda: _tables(node))


def ways(node: View) -> list[Way]:
    def work_out() -> list[Way]:
        own = [entry.address for entry in node.get(Addresses())]
        return _ways_in(tuple(own), node.get(ROUTES) or "", node.get(_IPV6_ROUTES) or "")

    return node.derive("firewall ways", work_out)


def _chains(node: View) -> list[kernel.BaseChain]:
    node.load(FIRST_READS)
    legacy = frozenset(
        name for read in _LEGACY_TABLES.values() for name in (get_or(node, read, "") or "").split()
    )
    try:
        return _filtering_chains(node.get(_CHAINS), node.get(_TABLES), legacy)
    except OSError as error:
        cure = "; use become" if node.get(Identity()).uid else ""
        raise CannotTell(f"cannot read the firewall's rules: {error.strerror}{cure}") from None


def _sites_of(node: View, chain: kernel.BaseChain) -> list[TableId]:
    """The tools that may have made a chain.

    iptables-save lists a native table of the right name too, and without a word leaves out a match on a set,
    or shows a range as its last address.
    """
    family, table = chain.family, chain.table
    native, compatible = TableId("nft", family, table), TableId("iptables-nft", family, table)
    named_so = family in VERSIONS and table in iptables.TABLES and chain.name in iptables.HOOKS
    installed = node.get(Program("iptables-nft")) or node.get(Program("iptables"))
    if not named_so or not installed or (family, table) in kernel.tables_with_sets(node.get(_SETS)):
        return [native]
    return [compatible] if chain.counted else [compatible, native]


def _is_of_iptables(node: View, table_ids: list[TableId]) -> bool:
    if len(table_ids) == 1:
        return table_ids[0].tool != "nft"
    ran = node.get(listing(node, table_ids[1]))
    try:
        return not ran.ok or not _is_native(ran.stdout)
    except (ValueError, LookupError, TypeError):
        return True  # some versions of nft print no valid JSON for a rule of iptables


def _legacy_tables(node: View) -> Iterator[TableId]:
    for family, read in _LEGACY_TABLES.items():
        loaded = (node.get(read) or "").split()
        yield from (TableId("iptables-legacy", family, name) for name in iptables.TABLES if name in loaded)


def _tables(node: View) -> dict[TableId, RuleTable]:
    node.load(listing(node, table_id) for table_id in likely_tables(node))
    found: dict[TableId, RuleTable] = {}
    for table_id in _legacy_tables(node):
        if table := _iptables(node, table_id):
            found[table_id] = table
    for chain in _chains(node):
        table_ids = _sites_of(node, chain)
        if _is_of_iptables(node, table_ids) and (
            table := found.get(table_ids[0]) or _iptables(node, table_ids[0])
        ):
            found[table_ids[0]] = table
            continue
        table_id = TableId("nft", chain.family, chain.table)
        table = _nftables(node, table_id)
        hooks = [replace(hook, devices=chain.devices) for hook in table.hooks if hook.chain == chain.name]
        found[table_id] = _hooked(table, (*(found[table_id].hooks if table_id in found else ()), *hooks))
    return found


@lru_cache(4 * _SHARED_LISTINGS)
def _hooked(table: RuleTable, hooks: tuple[Hook, ...]) -> RuleTable:
    return replace(table, hooks=hooks)


def _unreadable(table_id: TableId, cause: str) -> CannotTell:
    return CannotTell(f"cannot read the firewall's table {table_id.family} {table_id.table}: {cause}")


def _iptables(node: View, table_id: TableId) -> RuleTable | None:
    """None where the table holds what only nft can show."""
    ran = node.get(listing(node, table_id))
    if table_id.tool == "iptables-nft":
        # The plain name may be the legacy tool's, which sees other tables of the same names.
        legacy = "nft" not in program(node, table_id) and node.get(_LEGACY_TABLES[table_id.family])
        if not ran.ok or (legacy and "legacy tables present" not in ran.stdout + ran.stderr):
            return None
    elif not ran.ok:
        raise _unreadable(table_id, ran.complaint)
    elif "legacy tables present" in ran.stdout + ran.stderr:
        raise _unreadable(table_id, "it is a legacy table, and iptables-legacy is not installed")
    reads = {name: Command(("ipset", "save", name)) for name in iptables.set_names(ran.stdout)}
    node.load(reads.values())
    sets = tuple((name, node.get(read).stdout) for name, read in reads.items())
    table = _parsed_iptables(_CHANGING.sub("", ran.stdout), VERSIONS[table_id.family], sets).get(
        table_id.table
    )
    if table is None and table_id.tool == "iptables-legacy":
        raise _unreadable(table_id, f"{program(node, table_id)}-save does not list it")
    return table


@lru_cache(_SHARED_LISTINGS)
def _parsed_iptables(
    text: str, version: int, saved_sets: tuple[tuple[str, str], ...]
) -> dict[str, RuleTable]:
    sets: dict[str, Spans] = {}
    for name, saved in saved_sets:
        if (members := iptables.parse_set(saved)) is not None:
            sets[name] = members
    return iptables.parse(text, version, sets)


_filtering_chains = lru_cache(_SHARED_LISTINGS)(kernel.filtering_chains)
_ways_in = lru_cache(256)(ways_in)  # a node is read twice in an apply
_is_native = lru_cache(_SHARED_LISTINGS)(nftables.is_native)
_parsed_nftables = lru_cache(_SHARED_LISTINGS)(nftables.parse)


def _nftables(node: View, table_id: TableId) -> RuleTable:
    ran = node.get(listing(node, table_id))
    if not ran.ok:
        raise _unreadable(table_id, ran.complaint)
    try:
        return _parsed_nftables(ran.stdout)
    except (ValueError, LookupError, TypeError) as error:
        raise _unreadable(table_id, f"nft's answer makes no sense ({error})") from None
