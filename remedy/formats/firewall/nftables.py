"""One table as `nft -j list table` prints it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from remedy.formats.firewall.marks import has_mark, set_by_nftables
from remedy.formats.firewall.rules import (
    IS_NEW,
    PROTOCOLS,
    TCP_FLAGS,
    Hook,
    HookKind,
    Packet,
    Rule,
    RuleTable,
    Test,
    alters,
    called,
    constant,
    if_tracked,
    narrowed,
    negated,
    on_interface,
    unknown,
)
from remedy.formats.firewall.spans import ALL_PORTS, ANYONE, IPV4, IPV6, NONE, Range, Spans, network, port

FAMILY_PEERS = {"ip": IPV4, "ip6": IPV6, "inet": ANYONE, "netdev": ANYONE}
_HOOKS: dict[str, HookKind] = {
    "ingress": "prerouting",
    "prerouting": "prerouting",
    "input": "input",
    "forward": "forward",
    "output": "outgoing",
    "postrouting": "outgoing",
}
_FAMILY_NAMES = {"ip": IPV4, "ipv4": IPV4, "ip6": IPV6, "ipv6": IPV6}
_FIELDS = {"saddr": "sources", "daddr": "destinations", "sport": "source_ports", "dport": "ports"}
_HARMLESS = {"counter", "log", "set", "flow", "ct helper", "ct timeout", "ct expectation", "dup", "secmark"}
_OTHER_PROTOCOLS = {"icmp", "icmpv6", "igmp", "sctp", "dccp", "udplite", "esp", "ah", "comp", "gre", "arp"}
_OTHER_PROTOCOLS |= {"frag", "rt", "rt0", "rt2", "srh", "hbh", "mh", "dst"}
_UNKNOWN_FORM = (ValueError, LookupError, TypeError, AttributeError)


def _hook_kind(chain: dict[str, Any]) -> HookKind | None:
    if chain.get("type") == "nat":
        return "nat" if chain["hook"] == "prerouting" else None
    return _HOOKS.get(chain.get("hook", ""))


def parse(listing: str) -> RuleTable:
    """A rule's key is its handle. One with a verdict map or a concatenation becomes several."""
    entries = defaultdict(list)
    for entry in json.loads(listing)["nftables"]:
        for kind, body in entry.items():
            entries[kind].append(body)
    table = entries["table"][0]
    reader = _Reader({f"@{each['name']}": each for each in entries["set"] + entries["map"]})
    chains: dict[str, list[Rule]] = {chain["name"]: [] for chain in entries["chain"]}
    counts: dict[str, int] = defaultdict(int)
    for entry in entries["rule"]:
        chain = entry["chain"]
        counts[chain] += 1
        text = f"rule {counts[chain]} of chain {chain}"
        blank = Rule(None, text=text, key=str(entry["handle"]), comment=entry.get("comment", ""))
        chains.setdefault(chain, []).extend(reader.rules(blank, entry["expr"]) or [blank])
    hooks = [
        Hook(chain["name"], kind, chain.get("policy") == "drop")
        for chain in entries["chain"]
        if (kind := _hook_kind(chain))
    ]
    return RuleTable(FAMILY_PEERS[table["family"]], chains, hooks, alters(chains))


def is_native(listing: str) -> bool:
    """Whether a table has a rule that iptables cannot have made: one with no counter, or an address range."""
    rules = (entry["rule"]["expr"] for entry in json.loads(listing)["nftables"] if "rule" in entry)
    uncounted = any(all("counter" not in statement for statement in rule) for rule in rules)
    return uncounted or '{"range": ["' in listing


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tested(rule: Rule, test: Test) -> Rule:
    return replace(rule, tests=(*rule.tests, test))


def _limited(rule: Rule, field: str, spans: Spans) -> Rule:
    changes: dict[str, Any] = {field: narrowed(getattr(rule, field), spans)}
    return replace(rule, **changes)


def _in_family(rule: Rule, peers: Spans) -> Rule:
    return replace(rule, family=narrowed(rule.family, peers))


def _in_protocol(rule: Rule, protocol: str) -> Rule:
    if rule.protocol in (None, protocol):
        return replace(rule, protocol=protocol)
    return _tested(rule, constant(False))


def _rejecting(rule: Rule, answer: str | None) -> Rule:
    """nft does not list a match on the family or protocol that the kind of answer implies."""
    if answer == "tcp reset":
        rule = _in_protocol(rule, "tcp")
    elif answer in ("icmp", "icmpv6"):
        rule = _in_family(rule, IPV4 if answer == "icmp" else IPV6)
    return replace(rule, action="drop")


def _always_passes(kind: str, body: Any) -> bool:
    if kind == "xt":
        return body["name"] in ("comment", "LOG")
    is_limit = kind == "set" and "stmt" in body  # a rate for each address
    return kind in _HARMLESS and not is_limit


def _bare(element: Any) -> Any:
    return element["elem"]["val"] if isinstance(element, dict) and "elem" in element else element


class _Reader:
    def __init__(self, sets: dict[str, dict[str, Any]]) -> None:
        self._sets = sets

    def rules(self, rule: Rule, statements: list[dict[str, Any]]) -> list[Rule]:
        ways, done = [rule], []
        for statement in statements:
            kind, body = next(iter(statement.items())) if isinstance(statement, dict) else ("", None)
            if kind == "match":
                ways = [
                    each for way in ways for each in self._match(way, body["left"], body["op"], body["right"])
                ]
            elif kind in ("accept", "return"):
                done += [replace(way, action="accept" if kind == "accept" else "return") for way in ways]
            elif kind == "reject":
                done += [_rejecting(way, (body or {}).get("type")) for way in ways]
            elif kind in ("drop", "queue"):
                done += [replace(way, action="drop") for way in ways]
            elif kind in ("jump", "goto"):
                target = body["target"]
                done += [
                    replace(way, action="jump" if kind == "jump" else "goto", target=target) for way in ways
                ]
            elif kind == "vmap":
                done += [each for way in ways for each in self._verdict_map(way, body)]
            elif kind in ("dnat", "redirect"):
                to, to_port = (body or {}).get("addr", ""), (body or {}).get("port")
                if isinstance(to, str) and isinstance(to_port, int | None):
                    done += [replace(way, action="dnat", target=to, to_port=to_port) for way in ways]
            elif kind == "notrack":
                done += [replace(way, action="untrack") for way in ways]
            elif kind == "mangle":
                if "mark" in str(body["key"]):
                    done += [
                        replace(way, action="mark", marks=set_by_nftables(body["value"])) for way in ways
                    ]
            elif kind == "xt" and (not body or body["name"] == "REJECT"):
                # An extension of iptables. Older versions of nft do not even say which.
                ways = ways if body else [_tested(way, unknown) for way in ways]
                done += [replace(way, action="drop") for way in ways if statement is statements[-1]]
            elif not _always_passes(kind, body):
                ways = [_tested(way, unknown) for way in ways]
        return done

    def _verdict_map(self, rule: Rule, body: dict[str, Any]) -> Iterator[Rule]:
        try:
            by_verdict = defaultdict(list)
            for key, verdict in self._elements(body["data"]):
                by_verdict[json.dumps(verdict)].append(key)
        except _UNKNOWN_FORM:
            yield replace(_tested(rule, unknown), action="drop")
            return
        for verdict, keys in by_verdict.items():
            for way in self._match(rule, body["key"], "==", {"set": keys}):
                yield from self.rules(way, [json.loads(verdict)])

    def _elements(self, right: Any) -> list[Any]:
        if isinstance(right, str) and right.startswith("@"):
            right = self._sets[right].get("elem", [])
        elif isinstance(right, dict) and "set" in right:
            right = right["set"]
        return [_bare(element) for element in _listed(right)]

    def _match(self, rule: Rule, left: Any, op: str, right: Any) -> list[Rule]:
        """The ways in which a rule can go on matching."""
        try:
            # A bare list is one value: flags, joined.
            elements: list[Any] = [right] if isinstance(right, list) and op != "in" else self._elements(right)
            if "concat" not in left:
                return [_compare(rule, left, op, elements)]
            if op == "!=":
                raise ValueError(op)
            ways = []
            for element in elements:
                way = rule
                for part, value in zip(left["concat"], element["concat"], strict=True):
                    (way,) = self._match(way, part, "==", value)
                ways.append(way)
            return ways
        except _UNKNOWN_FORM:
            return [_tested(rule, unknown)]


def _compare(rule: Rule, left: dict[str, Any], op: str, values: list[Any]) -> Rule:
    mask = -1
    if "&" in left:
        left, mask = left["&"][0], _bits(left["&"][1])
    ((kind, body),) = left.items()
    header, name = body.get("protocol", body.get("name", kind)), body.get("field", body.get("key"))
    if kind == "ct" and body.get("dir") == "original" and mask == -1:
        return _of_connection(rule, f"{body.get('family', '')} {name}".split(), op, values)
    if (kind, name, op, values) == ("ct", "status", "in", ["dnat"]) and mask == -1:
        return replace(rule, translated=True)
    if header in _OTHER_PROTOCOLS:
        return _tested(rule, constant(op == "==" and values == [False]))
    if header in ("ip", "ip6"):
        rule = _in_family(rule, _FAMILY_NAMES[header])
    elif header in ("tcp", "udp"):
        rule = _in_protocol(rule, header)

    if name in _FIELDS and header in ("ip", "ip6", "tcp", "udp", "th") and mask == -1:
        whole = _FAMILY_NAMES.get(header, ALL_PORTS)
        spans = Spans.of(_range(value, is_port=whole is ALL_PORTS) for value in values)
        return _limited(rule, _FIELDS[name], _satisfying(op, spans, whole))
    if (header, name) in (("meta", "nfproto"), ("meta", "protocol"), ("ether", "type")):
        return _in_family(
            rule, _satisfying(op, Spans.union(_FAMILY_NAMES.get(v, NONE) for v in values), ANYONE)
        )
    if op not in ("==", "!=", "in"):
        return _tested(rule, unknown)
    if (header, name) in (("meta", "l4proto"), ("ip", "protocol"), ("ip6", "nexthdr")):
        names = [PROTOCOLS.get(str(value), str(value)) for value in values]
        if op == "==" and len(names) == 1:
            return _in_protocol(rule, names[0])
        test: Test = lambda packet: packet.protocol in names  # noqa: E731
    elif header == "fib":
        test = _routing(body, values)
    else:
        test = _test(header, name, op, mask, values)
    return _tested(rule, negated(test) if op == "!=" else test)


def _of_connection(rule: Rule, key: list[str], op: str, values: list[Any]) -> Rule:
    """A match on `ct original`."""
    whole = ALL_PORTS if key == ["proto-dst"] else _FAMILY_NAMES[key[0]]
    spans = _satisfying(op, Spans.of(_range(value, is_port=whole is ALL_PORTS) for value in values), whole)
    if key[-1] == "daddr":
        return _tested(rule, called(spans))
    return _limited(rule, "original_ports" if whole is ALL_PORTS else "original_sources", spans)


def _test(header: str, name: str, op: str, mask: int, values: list[Any]) -> Test:
    match header, name:
        case "meta", "iif" | "iifname" | "oif" | "oifname":
            return on_interface([str(value) for value in values], outgoing=name[0] == "o")
        case "ct", "state" if mask == -1 and values == ["new", "untracked"]:
            return IS_NEW
        case "ct", "state":
            return if_tracked(_has_bits(lambda packet: _BITS[packet.state], op, mask, values))
        case "tcp", "flags":
            return _has_bits(lambda packet: packet.tcp_flags, op, mask, values)
        case "meta" | "ct", "mark":
            return _any_of([_marked(value, mask) for value in values])
        case "ct", "status" if set(values) <= {"dnat", "snat"} and mask == -1:
            return lambda packet: "dnat" in values and bool(packet.forward)
        case "meta", "pkttype":
            return constant(bool({"host", "unicast"} & set(values)))
    return unknown


def _marked(value: Any, mask: int) -> Test:
    if isinstance(value, dict):  # nft lists a mask of the highest bits as a prefix
        value, mask = value["prefix"]["addr"], mask & (-1 << 32 - value["prefix"]["len"])
    return has_mark(int(value), mask)


def _any_of(tests: list[Test]) -> Test:
    def test(packet: Packet) -> bool | None:
        results = {each(packet) for each in tests}
        return True if True in results else None if None in results else False

    return test


def _routing(fib: dict[str, Any], values: list[Any]) -> Test:
    if fib["result"] == "type":
        ours = "daddr" in fib["flags"]
        return lambda packet: packet.address_type(destination=ours) in values
    if "saddr" in fib["flags"] and values in ([False], [True], [0], ["0"]):
        return constant(values == [True])  # peers come in by the route back to them
    return unknown


_BITS = TCP_FLAGS | {"invalid": 1, "established": 2, "related": 4, "new": 8, "untracked": 64}


def _bits(value: Any) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        return _BITS[value]
    return sum({_bits(part) for part in (value["|"] if isinstance(value, dict) else value)})


def _has_bits(bits_of: Callable[[Packet], int], op: str, mask: int, values: list[Any]) -> Test:
    wanted = [_bits(value) for value in values]
    if op == "in":
        return lambda packet: any(bits_of(packet) & mask & bits for bits in wanted)
    return lambda packet: bits_of(packet) & mask in wanted


def _range(value: Any, *, is_port: bool) -> Range:
    if isinstance(value, dict) and "prefix" in value:
        return network(f"{value['prefix']['addr']}/{value['prefix']['len']}")
    first, last = value["range"] if isinstance(value, dict) else (value, value)
    return (port(first), port(last) + 1) if is_port else network(f"{first}-{last}")


def _satisfying(op: str, spans: Spans, whole: Spans) -> Spans:
    if op in ("==", "in", "!="):
        return whole - spans if op == "!=" else spans
    (value, _), lowest, end = spans.edges, whole.edges[0], whole.edges[-1]
    ranges = {"<": (lowest, value), "<=": (lowest, value + 1), ">": (value + 1, end), ">=": (value, end)}
    return Spans.of([ranges[op]])
