"""Every fault in an HCCL rank table: versions 1.0, 1.2 and 2.0, and the old `group_list` form."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Sequence
from ipaddress import ip_address
from itertools import groupby
from typing import Any

from msgspec import Struct

from remedy.common.hints import is_slip, look_alike, suggestion
from remedy.common.json_source import Placed, TooLarge, parse_json

MAX_ID = 64
_LISTS = {"server_list": "1.0", "rank_list": "2.0", "group_list": "group_list"}
_ALIKE = ("device_id", "device_ip")  # neither is a misspelling of the other
_HINTED = 20  # misspelt keys are looked for in the first faults only


class RankTableFault(Struct, frozen=True):
    line: int
    message: str


class RankTableVerdict(Struct, frozen=True):
    form: str | None
    ranks: int
    faults: list[RankTableFault]


def address_fault(text: str) -> str | None:
    try:
        address = ip_address(text)
    except ValueError:
        return "is no IP address"
    if address.is_loopback:
        return "is loopback"
    unusable = address.is_unspecified or address.is_multicast or text == "255.255.255.255"
    return "is no address of one device" if unusable else None


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def check_table(text: str) -> RankTableVerdict:
    try:
        table = parse_json(text)
    except json.JSONDecodeError as error:
        fault = _trailing_comma(error) or RankTableFault(error.lineno, f"not JSON: {_syntax_fault(error)}")
        return RankTableVerdict(None, 0, [fault])
    if not isinstance(table, Placed):
        return RankTableVerdict(None, 0, [RankTableFault(1, "a rank table is one JSON object")])
    check = _Check()
    form = check.table(table)
    return RankTableVerdict(form, check.ranks, sorted(check.faults, key=lambda fault: fault.line))


def _trailing_comma(error: json.JSONDecodeError) -> RankTableFault | None:
    """Python 3.13 points at the comma, and older ones at the bracket."""
    before, comma, after = error.doc[: error.pos + 1].rpartition(",")
    bracket = (after + error.doc[error.pos + 1 :]).lstrip()[:1]
    if comma and bracket in ("}", "]") and after.strip() in ("", bracket):
        return RankTableFault(before.count("\n") + 1, f"not JSON: a comma before '{bracket}'")
    return None


def _syntax_fault(error: json.JSONDecodeError) -> str:
    after = error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    if isinstance(error, TooLarge):
        return error.msg
    if after.startswith(("//", "/*", "#")):
        return "comments are not allowed"
    if not after:
        return "the file ends early"
    cause = f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"
    return f"{cause} at {after[:20].splitlines()[0]!r}{look_alike(after[0])}"


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:80]}…"


class _Check:
    """Each method notes the faults of one field or entry, and gives its value where that can be used."""

    def __init__(self) -> None:
        self.faults: list[RankTableFault] = []
        self.ranks = 0
        self._quoted = True  # whether numbers are spelt as strings
        self._first_lines: dict[Hashable, int] = {}
        self._addressed: set[Hashable] = set()
        self._family: int | None = None
        self._numbered: list[tuple[int, Placed]] = []

    def note(self, entry: Placed, key: str, message: str) -> None:
        self.faults.append(RankTableFault(entry.lines.get(key, entry.line), message))

    def wrong(self, entry: Placed, key: str, why: str) -> None:
        self.note(entry, key, f"{key} {_shown(entry[key])} {why}")

    def has(self, entry: Placed, key: str, required: bool = True) -> bool:
        if required and key not in entry:
            near = [name for name in entry if is_slip(name, key) and name not in _ALIKE]
            self.note(
                entry, key, f"{key} is missing" + (f"; it is misspelt {_shown(near[0])}" if near else "")
            )
        return key in entry

    def text(self, entry: Placed, key: str, required: bool = True) -> str | None:
        if not self.has(entry, key, required):
            return None
        if isinstance(value := entry[key], str) and value.strip():
            return value
        self.wrong(entry, key, "is empty" if isinstance(value, str) else "must be a string")
        return None

    def number(
        self, entry: Placed, key: str, required: bool = True, span: range = range(2**32)
    ) -> int | None:
        if not self.has(entry, key, required):
            return None
        value = entry[key]
        if not (
            isinstance(value, str | int) and re.fullmatch(r"[0-9]{1,12}", str(value)) and int(value) in span
        ):
            self.wrong(entry, key, f"is no whole number from {span[0]} to {span[-1]}")
            return None
        if isinstance(value, str) != self._quoted:
            self.wrong(
                entry,
                key,
                "must be a string, in quotes" if self._quoted else "must be a number, without quotes",
            )
        return int(value)

    def entries(self, entry: Placed, key: str, required: bool = True) -> list[Placed]:
        if not self.has(entry, key, required):
            return []
        value = entry[key]
        found = [each for each in value if isinstance(each, Placed)] if isinstance(value, list) else []
        if not found or len(found) != len(value):
            self.note(entry, key, f"{key} is empty" if value == [] else f"{key} must be a list of objects")
        for each in found:
            self.keys_once(each)
        return found

    def keys_once(self, entry: Placed) -> None:
        self.faults += [RankTableFault(line, f"{key[:80]} is given twice") for key, line in entry.repeated]

    def unique(self, entry: Placed, key: str, value: object, within: Hashable = None) -> None:
        if value is None:
            return
        if (first := self._first_lines.get((key, value, within))) is not None:
            self.wrong(entry, key, f"is used at line {first} too")
        self._first_lines.setdefault((key, value, within), entry.lines[key])

    def count(self, entry: Placed, key: str, actual: int, required: bool = True) -> None:
        if self.number(entry, key, required) not in (None, actual):
            self.wrong(entry, key, f"does not match the {actual} listed")

    def address(self, entry: Placed, key: str, required: bool) -> Any:
        if (not required and entry.get(key) == "") or (text := self.text(entry, key, required)) is None:
            return None
        if fault := address_fault(text):
            self.wrong(entry, key, fault)
            return None
        return ip_address(text)

    def server_id(self, entry: Placed) -> str | None:
        name = self.text(entry, "server_id")
        if name and len(name) > MAX_ID:
            self.wrong(entry, "server_id", f"is longer than {MAX_ID} characters")
        elif name and _is_loopback(name):
            self.wrong(entry, "server_id", "is loopback")
        elif name and re.search(r"[*<>{}$]|\bx+\.x+\b", name):
            self.wrong(entry, "server_id", "is a placeholder")
        return name

    def rank(self, entry: Placed) -> int | None:
        rank = self.number(entry, "rank_id")
        self.unique(entry, "rank_id", rank)
        self._numbered += [] if rank is None else [(rank, entry)]
        return rank

    def ports(self, device: Placed, server: Hashable) -> None:
        for key in ("device_port", "backup_device_port", "host_port"):
            port = self.number(device, key, False, range(1, 65536))
            if key == "host_port" and server:
                self.unique(device, key, port, server)

    def device(self, device: Placed, server: Hashable, needs_address: bool) -> None:
        self.ranks += 1
        number = self.number(device, "device_id", span=range(65))
        # Several processes may share a device, each on a port of its own.
        port = str(device.get("device_port"))
        self.unique(device, "device_id", number, (server, port))
        address = self.address(device, "device_ip", needs_address)
        if (address, server, number) not in self._addressed:
            self._addressed.add((address, server, number))
            self.unique(device, "device_ip", address)
        self._family = self._family or (address and address.version)
        if address and address.version != self._family:
            self.wrong(device, "device_ip", f"is IPv{address.version}, and those before it are not")
        self.address(device, "backup_device_ip", False)
        self.ports(device, server)

    def table(self, table: Placed) -> str | None:
        self.keys_once(table)
        listed = next((key for key in _LISTS if key in table), None)
        form = listed and _LISTS[listed]
        if (status := self.text(table, "status", form != "2.0")) not in (None, "completed"):
            self.note(table, "status", f'status is {_shown(status)}, and must be "completed"')
        if listed is None:
            hint = next(
                filter(
                    None, (suggestion(key, _LISTS) for key in list(table)[:_HINTED] if "list" in key.lower())
                ),
                "",
            )
            self.note(table, "", f"there is no server_list, rank_list or group_list{hint}")
            return None
        allowed = {"server_list": ("1.0", "1.2"), "rank_list": ("2.0",), "group_list": ()}[listed]
        version = self.text(table, "version", bool(allowed))
        if version and version not in allowed:
            self.wrong(
                table, "version", f"does not go with {listed}, which takes {' or '.join(allowed) or 'none'}"
            )
        {"server_list": self.servers, "rank_list": self.rank_list, "group_list": self.groups}[listed](table)
        self.ranks_without_gaps()
        return version if version in allowed else form

    def ranks_without_gaps(self) -> None:
        unused = sorted(set(range(self.ranks)) - {rank for rank, _ in self._numbered})
        listed = ", ".join(map(str, unused[:5])) + "…" * (len(unused) > 5)
        for rank, entry in self._numbered:
            if rank >= self.ranks:
                self.wrong(entry, "rank_id", f"is outside 0-{self.ranks - 1}; unused: {listed}")

    def servers(self, table: Placed) -> None:
        servers = self.entries(table, "server_list")
        has_pods = table.get("version") == "1.2"
        self.count(table, "server_count", len(servers), not has_pods)
        names = [self.server_id(server) for server in servers]
        pod_of = self.super_pods(table, servers, names) if "super_pod_list" in table else {}
        if pod_of and table.get("version") == "1.0":
            self.note(table, "super_pod_list", 'super_pod_list needs version "1.2"')
        # Inside one super pod, devices reach each other without addresses.
        needs_address = len(set(pod_of.values()) or servers) > 1
        for index, (server, name) in enumerate(zip(servers, names, strict=True), 1):
            self.unique(server, "server_id", name)
            self.address(server, "host_ip", False)
            ranks = set()
            for device in self.entries(server, "device"):
                self.device(device, index, needs_address)
                ranks.add(self.rank(device))
                super_id = self.number(device, "super_device_id", bool(pod_of))
                self.unique(device, "super_device_id", super_id, pod_of.get(name, -index))
            known = {rank for rank in ranks if rank is not None}
            if len(servers) > 1 and known and len(known) == len(server["device"]) <= max(known) - min(known):
                self.note(server, "server_id", f"the ranks of server {_shown(name)} are not consecutive")

    def super_pods(
        self, table: Placed, servers: Sequence[Placed], names: Sequence[str | None]
    ) -> dict[str | None, int]:
        pod_of: dict[str | None, int] = {}
        known = set(names)
        for index, pod in enumerate(self.entries(table, "super_pod_list")):
            self.unique(pod, "super_pod_id", self.text(pod, "super_pod_id"))
            for member in self.entries(pod, "server_list"):
                name = self.text(member, "server_id")
                self.unique(member, "server_id", name, "super pods")
                if name and name not in known:
                    self.wrong(member, "server_id", "is not in server_list")
                pod_of.setdefault(name, index)
        placed = [(server, name) for server, name in zip(servers, names, strict=True) if name]
        passed = set()
        for number, run in groupby(placed, lambda each: pod_of.get(each[1])):
            for position, (server, _) in enumerate(run):
                if number is None:
                    self.wrong(server, "server_id", "is in no super pod")
                elif number in passed and not position:
                    self.wrong(server, "server_id", "stands apart from the other servers of its super pod")
            passed.add(number)
        return pod_of

    def groups(self, table: Placed) -> None:
        groups = self.entries(table, "group_list")
        self.count(table, "group_count", len(groups))
        in_lab = table.get("deploy_mode") == "lab"  # an instance is one device there, and has a rank
        for group in groups:
            instances = self.entries(group, "instance_list")
            names = [self.server_id(instance) for instance in instances]
            before = self.ranks
            several = len(set(names)) > 1
            for instance, name in zip(instances, names, strict=True):
                if in_lab or "rank_id" in instance:
                    self.rank(instance)
                else:
                    self.unique(instance, "pod_name", self.text(instance, "pod_name"))
                for device in self.entries(instance, "devices"):
                    self.device(device, name or id(instance), several)
            self.count(group, "instance_count", len(instances))
            self.count(
                group,
                "device_num" if in_lab or "device_num" in group else "device_count",
                self.ranks - before,
            )
            self.count(group, "server_num", len(set(names)), False)

    def rank_list(self, table: Placed) -> None:
        self._quoted = False
        ranks = self.entries(table, "rank_list")
        self.ranks = len(ranks)
        self.count(table, "rank_count", len(ranks))
        for rank in ranks:
            self.rank(rank)
            for key in ("local_id", "device_id"):
                self.number(rank, key, span=range(65))
            self.ports(rank, None)
            for index, level in enumerate(self.entries(rank, "level_list")):
                self.level(level, index)

    def level(self, level: Placed, index: int) -> None:
        if self.number(level, "net_layer", span=range(8)) not in (None, *range(index, 8 if index else 1)):
            self.wrong(level, "net_layer", "is out of order: layers rise from 0")
        self.text(level, "net_instance_id")
        kinds = ("TOPO_FILE_DESC", "CLOS") if index else ("TOPO_FILE_DESC",)
        if self.text(level, "net_type") not in (None, *kinds):
            self.wrong(level, "net_type", f"must be {' or '.join(kinds)} in this layer")
        for entry in self.entries(level, "rank_addr_list") if level.get("rank_addr_list") != [] else ():
            kind = (self.text(entry, "addr_type") or "EID").upper()
            if kind not in ("EID", "IPV4", "IPV6"):
                self.wrong(entry, "addr_type", "must be EID, IPV4 or IPV6")
            if kind not in ("IPV4", "IPV6"):
                self.text(entry, "addr")
            elif (address := self.address(entry, "addr", True)) and f"IPV{address.version}" != kind:
                self.wrong(entry, "addr", f"is no {kind} address")
            if self.has(entry, "ports") and not (
                isinstance(entry["ports"], list)
                and all(re.fullmatch(r"\d+/\d+", str(port)) for port in entry["ports"])
            ):
                self.wrong(entry, "ports", 'must be a list such as ["0/4", "1/5"]')
