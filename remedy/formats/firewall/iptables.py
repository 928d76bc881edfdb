"""The text of `iptables-save`, and of the files that `iptables-restore` loads."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

from remedy.formats.firewall.marks import ANY_BITS, has_mark, set_by_iptables
from remedy.formats.firewall.openings import Chain, Opening, Openings
from remedy.formats.firewall.rules import (
    IS_NEW,
    PROTOCOLS,
    PUBLISHED,
    TCP_FLAGS,
    Action,
    Hook,
    HookKind,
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
from remedy.formats.firewall.spans import ALL_PORTS, FAMILIES, Spans, addresses, blocks, port_words, ports

TABLES = ("raw", "mangle", "nat", "filter", "security")
HOOKS: dict[str, HookKind] = {
    "PREROUTING": "prerouting",
    "INPUT": "input",
    "FORWARD": "forward",
    "OUTPUT": "outgoing",
    "POSTROUTING": "outgoing",
}
_NAT_HOOKS: dict[str, HookKind] = {"PREROUTING": "nat"}
MULTIPORT_SLOTS = 15

_WORD = re.compile(r'"(?:\\.|[^"\\])*"|\S+')
_COMMAND = re.compile(r"(?:\[\d+:\d+\]\s*)?(-A|--append|-I|--insert)\s+(\S+)(?:\s+(\d+)(?!\S))?(.*)")
_SHORT = {
    "--source": "-s",
    "--src": "-s",
    "--src-range": "-s",
    "--protocol": "-p",
    "--match": "-m",
    "--destination": "-d",
    "--dst": "-d",
    "--dst-range": "-d",
    "--jump": "-j",
    "--goto": "-g",
    "--in-interface": "-i",
    "--out-interface": "-o",
    "--state": "--ctstate",
    "--fragment": "-f",
    **dict.fromkeys(("--dports", "--destination-port", "--destination-ports"), "--dport"),
    **dict.fromkeys(("--sports", "--source-port", "--source-ports"), "--sport"),
}
_FIELDS = {"-s": "sources", "-d": "destinations", "--sport": "source_ports", "--dport": "ports"}
_FIELDS |= {"--ctorigsrc": "original_sources", "--ctorigdstport": "original_ports"}
# Modules that match by their options alone, and those that never match plain TCP or UDP.
_PLAIN = {"tcp", "udp", "multiport", "comment", "state", "conntrack", "iprange", "addrtype", "set"}
_PLAIN |= {"mark", "connmark", "pkttype", "policy"}
_NEVER = {"rt", "frag", "ah", "esp", "hbh", "mh", "ipvs", "physdev"}
_ACTIONS: dict[str, tuple[Action, str]] = {
    "ACCEPT": ("accept", ""),
    "RETURN": ("return", ""),
    **dict.fromkeys(("DROP", "REJECT", "TARPIT", "QUEUE", "NFQUEUE"), ("drop", "")),
    **dict.fromkeys(("MARK", "CONNMARK"), ("mark", "")),
    **dict.fromkeys(("DNAT", "REDIRECT"), ("dnat", "")),
    "NOTRACK": ("untrack", ""),
}


def parse(text: str, family: int, sets: Mapping[str, Spans] | None = None) -> dict[str, RuleTable]:
    """The tables that can drop a packet or send it on. A rule's key is the number of its line, from 0."""
    tables = {}
    name = ""
    chains: dict[str, list[Rule]] = {}
    policies: dict[str, str] = {}
    for number, line in enumerate(text.split("\n")):
        line = line.strip()
        if line.startswith("*"):
            name, chains, policies = line[1:], defaultdict(list), {}
        elif name not in TABLES:
            continue
        elif line.startswith((":", "-P ")):
            chain, policy, *_ = [*line.removeprefix(":").removeprefix("-P ").split(), "", ""]
            policies[chain] = policy
            chains.setdefault(chain, [])
        elif command := _COMMAND.match(line):
            verb, chain, place, words = command.groups()
            rule = Rule(**_fields(words, FAMILIES[family], sets or {}), text=line, key=str(number))
            index = len(chains[chain]) if verb in ("-A", "--append") else int(place or 1) - 1
            chains[chain].insert(index, rule)
        elif line == "COMMIT":
            hooks = [
                Hook(chain, kind, policies.get(chain) == "DROP")
                for chain, kind in (_NAT_HOOKS if name == "nat" else HOOKS).items()
                if chain in chains
            ]
            tables[name] = RuleTable(FAMILIES[family], dict(chains), hooks, alters(chains))
            name = ""
    return tables


def set_names(text: str) -> list[str]:
    return sorted(set(re.findall(r"--match-set (\S+) (?:src|dst)(?!\S)", text)))


def parse_set(saved: str) -> Spans | None:
    """The addresses in the text of `ipset save NAME`; None for a set of anything else."""
    header, *lines = [line.split() for line in saved.splitlines()] or [[]]
    if header[2:3] not in (["hash:ip"], ["hash:net"], ["bitmap:ip"]):
        return None
    mask = f"/{header[header.index('netmask') + 1]}" if "netmask" in header else ""
    members = addresses(words[2] + mask for words in lines if "nomatch" not in words)
    if not any("nomatch" in words for words in lines):
        return members
    # The longest prefix decides.
    for words in sorted(lines, key=lambda words: int(words[2].partition("/")[2] or 128)):
        entry = addresses([words[2]])
        members = members - entry if "nomatch" in words else members | entry
    return members


def _options(words: str) -> Iterator[tuple[str, list[str], bool]]:
    """Each option with its values, and whether `!` stands before it."""
    option, inverted, next_inverted = "", False, False
    values: list[str] = []
    for word in _WORD.findall(words) if '"' in words else words.split():
        if word == "!":
            next_inverted = True
        elif word[0] != "-" or (option == "--comment" and not values):
            values.append(word.strip('"'))
        else:
            if option:
                yield option, values, inverted
            option, values, inverted, next_inverted = _SHORT.get(word, word), [], next_inverted, False
    if option:
        yield option, values, inverted


def _fields(words: str, everyone: Spans, sets: Mapping[str, Spans]) -> dict[str, Any]:
    fields: dict[str, Any] = {"action": None}
    tests: list[Test] = []
    module = ""
    for option, values, inverted in _options(words):
        try:
            if option == "-m":
                module = values[0]
                if module == "rpfilter":  # peers come in by the route back to them
                    tests.append(constant("--invert" not in words))
                elif module not in _PLAIN:
                    tests.append(constant(False) if module in _NEVER and "!" not in words else unknown)
            elif option in _FIELDS or option == "--match-set":
                if option == "--match-set":
                    field, spans = _FIELDS[_SHORT[f"--{values[1]}"]], sets[values[0]]
                else:
                    field, spans = _FIELDS[option], _spans(values[0], is_port=option.endswith("port"))
                whole = ALL_PORTS if option.endswith("port") else everyone
                fields[field] = narrowed(fields.get(field), whole - spans if inverted else spans)
            elif option == "-p":
                protocol = PROTOCOLS.get(values[0], values[0].lower())
                if inverted:
                    tests.append(negated(_is_protocol(protocol)))
                elif protocol not in ("all", "0"):
                    fields["protocol"] = protocol
            elif option in ("-j", "-g"):
                module, target = "target", "NOTRACK" if "--notrack" in words.split() else values[0]
                jump = ("jump" if option == "-j" else "goto", target)
                fields["action"], fields["target"] = _ACTIONS.get(target, jump)
            elif option == "--to-destination":
                fields |= _translation(values[0])
            elif option == "--to-ports" and values[0].isdigit():
                fields["to_port"] = int(values[0])
            elif option == "--ctstate" and values == ["DNAT"] and not inverted:
                fields["translated"] = True
            elif option == "--comment":
                fields["comment"] = values[0]
            elif module == "target" and fields["action"] == "mark":
                fields["marks"] = fields.get("marks", 0) | set_by_iptables(option, values)
            elif option in ("-i", "-o", "-f") or module in _PLAIN or not module:
                test = _test(option, tuple(values))
                tests.append(negated(test) if inverted else test)
        except (ValueError, LookupError):
            tests.append(unknown)
    if fields["action"] == "dnat" and not (fields["target"] or fields.get("to_port")):
        fields["action"] = "accept"  # to no one address and port, so it is not followed
    fields["tests"] = tuple(tests)
    return fields


def _translation(to: str) -> dict[str, Any]:
    found = re.fullmatch(r"(?:\[([\da-f:]+)\]|([\d.]+))(?::(\d+))?", to)
    return {"target": found[1] or found[2], "to_port": int(found[3] or 0) or None} if found else {}


@lru_cache(maxsize=4096)
def _spans(value: str, *, is_port: bool) -> Spans:
    return ports(value.split(","), ":") if is_port else addresses(value.split(","))


def _is_protocol(name: str) -> Test:
    return lambda packet: packet.protocol == name


@lru_cache(maxsize=1024)
def _test(option: str, values: tuple[str, ...]) -> Test:
    listed = values[0].lower().split(",") if values else []
    match option:
        case "-i" | "-o":
            return on_interface([re.sub(r"\+$", "*", values[0])], outgoing=option == "-o")
        case "--ctstate" if listed == ["new", "untracked"]:
            return IS_NEW
        case "--ctstate":
            return if_tracked(
                lambda packet: packet.state in listed or ("dnat" in listed and bool(packet.forward))
            )
        case "--ctdir":
            return lambda packet: (packet.stage == "reply") == (listed == ["reply"])
        case "--ctorigdst":
            return called(addresses(values))
        case "--syn" | "--tcp-flags":
            mask, wanted = map(_flags, values or ("FIN,SYN,RST,ACK", "SYN"))
            return lambda packet: packet.tcp_flags & mask == wanted
        case "--mark":
            value, _, bits = values[0].partition("/")
            return has_mark(int(value, 0), int(bits, 0) if bits else ANY_BITS)
        case "--dst-type" | "--src-type":
            return lambda packet: packet.address_type(destination=option == "--dst-type") in listed
        case "--pkt-type":
            return constant(listed[0] in ("unicast", "host"))
        case "--pol":
            return constant(listed == ["none"])
        case "--dir" | "--limit-iface-in":
            return constant(True)
        case "-f":
            return constant(False)
    return unknown


def _flags(names: str) -> int:
    return sum({**TCP_FLAGS, "all": 63, "none": 0}[name] for name in names.lower().split(","))


def port_lists(spans: Spans) -> list[str]:
    """In as few lists as multiport takes, where a range fills two slots. All ports are one empty list."""
    if spans == ALL_PORTS:
        return [""]
    lists: list[list[str]] = []
    free = 0
    for word in port_words(spans, ":"):
        slots = 1 + (":" in word)
        if slots > free:
            lists.append([])
            free = MULTIPORT_SLOTS
        lists[-1].append(word)
        free -= slots
    return [",".join(words) for words in lists]


def rule_lines(chain: str, opening: Opening) -> Iterator[str]:
    """As `iptables-save` prints them, so that they can be found again by their text."""
    protocol = opening.protocol
    comment = opening.tag if opening.tag.isalpha() else f'"{opening.tag}"'
    end = f"-m comment --comment {comment} -j ACCEPT"
    for peers, spans in opening.boxes():
        if PUBLISHED in opening.tag:
            for block, word in product(blocks(peers), port_words(spans, ":")):
                network = block.removesuffix("/128" if ":" in block else "/32")
                source = "" if block.endswith("/0") else f" --ctorigsrc {network}"
                match = f"-m conntrack --ctstate DNAT{source} --ctorigdstport {word}"
                yield f"-A {chain} -p {protocol} {match} {end}"
            continue
        matches = [
            listed
            and (f" -m multiport --dports {listed}" if "," in listed else f" -m {protocol} --dport {listed}")
            for listed in port_lists(spans)
        ]
        for block in blocks(peers):
            source = "" if block.endswith("/0") else f" -s {block}"
            for match in matches:
                yield f"-A {chain}{source} -p {protocol}{match} {end}"


def with_openings(text: str, table: str, name: str, chain: Chain, openings: Openings) -> str:
    """A file of rules with these openings in one chain. `chain` was read from the same text."""
    lines = text.split("\n")
    start = next(number for number, line in enumerate(lines) if line.strip() == f"*{table}")
    commit = next(number for number in range(start, len(lines)) if lines[number].strip() == "COMMIT")
    end = "\r" if lines[start].endswith("\r") else ""
    added: dict[int, list[str]] = defaultdict(list)
    for opening in openings:
        new = [line + end for line in rule_lines(name, opening)]
        if any(not rule.text.startswith(("-A", "[", "--append")) for rule in chain.others):
            # The order of the lines is not that of the rules, and only the last insertion is sure to lead.
            added[commit] += ["-I" + line[2:] for line in new]
        elif opening.at < len(chain.others):
            added[int(chain.others[opening.at].key)] += new
        else:
            added[int(chain.others[-1].key) + 1 if chain.others else commit] += new
    own = {int(rule.key) for rule in chain.own}
    return "\n".join(
        each
        for number, line in enumerate(lines)
        for each in (*added.get(number, ()), *([] if number in own else [line]))
    )
