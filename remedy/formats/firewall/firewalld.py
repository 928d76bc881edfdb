"""firewalld's zone files, remedy's rich rules, and the list that tells which rules those are.

A rich rule can carry no comment, so that list is the only sign of whose it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from remedy.formats.firewall.openings import Opening, Openings
from remedy.formats.firewall.regions import Box, Region
from remedy.formats.firewall.routes import Way
from remedy.formats.firewall.rules import LATE, TAG, Rule
from remedy.formats.firewall.spans import ANYONE, NONE, Spans, addresses, blocks, port_words, ports

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

PRIORITY = -32768  # the first that firewalld has
LATE_PRIORITY = 1  # the first behind the rules that have none
_LIST_HEADER = "# The rich rules that remedy made in this zone. It changes no other.\n"
_LISTED = re.compile(rf"^({TAG.pattern}) (tcp|udp) ([\d-]+) (anyone|[\da-f.:]+/\d+)\s*$", re.MULTILINE)


class RichRule(Struct, frozen=True):
    protocol: str
    ports: str
    source: str  # a block, or "anyone"
    late: bool = False

    @property
    def box(self) -> Box:
        return ANYONE if self.source == "anyone" else addresses([self.source]), ports([self.ports])

    def text(self, *, prioritised: bool) -> str:
        words = (
            ["rule", f'priority="{LATE_PRIORITY if self.late else PRIORITY}"'] if prioritised else ["rule"]
        )
        if self.source != "anyone":
            words.append(f'family="ipv{6 if ":" in self.source else 4}"')
            words += [] if self.source.endswith("/0") else [f'source address="{self.source}"']
        return " ".join([*words, f'port port="{self.ports}" protocol="{self.protocol}" accept'])

    def element(self, *, prioritised: bool) -> str:
        """The same rule in a zone's file."""
        head, _, rest = self.text(prioritised=prioritised).removesuffix(" accept").partition(" port ")
        head, _, source = head.partition(" source ")
        return f"<{head}>{source and f'<source {source}/>'}<port {rest}/><accept/></rule>"


ListedRule = tuple[str, RichRule]  # with its tag


def entries_of(openings: Openings) -> list[ListedRule]:
    return [
        (opening.tag, RichRule(opening.protocol, word, source, LATE in opening.tag))
        for opening in openings.unplaced()
        for peers, spans in opening.boxes(keep_anyone=True)
        for source in (["anyone"] if peers == ANYONE else blocks(peers))
        for word in port_words(spans)
    ]


def openings_of(entries: Iterable[ListedRule]) -> Openings:
    return Openings.of(Opening(0, tag, rule.protocol, Region((rule.box,))) for tag, rule in entries)


def parse_list(text: str) -> list[ListedRule]:
    return [
        (tag, RichRule(protocol, spans, source, LATE in tag))
        for tag, protocol, spans, source in _LISTED.findall(text)
    ]


def list_text(entries: Iterable[ListedRule]) -> str:
    lines = "".join(
        f"{tag} {rule.protocol} {rule.ports} {rule.source}\n" for tag, rule in dict.fromkeys(entries)
    )
    return lines and _LIST_HEADER + lines


class Zone(Struct, frozen=True):
    accepts_all: bool
    sources: Spans
    interfaces: frozenset[str]
    rules: dict[RichRule, bool]  # those of remedy's form, and whether each has remedy's priority
    drops: list[Rule]  # the rich rules that drop a port, with its protocol and number alone
    dropped_services: list[str]


def _element(text: str) -> Element:
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None


def _drops(holder: Element) -> Iterator[Rule]:
    for port in holder.findall("port"):
        with suppress(ValueError):
            yield Rule("drop", protocol=port.get("protocol"), ports=ports([port.get("port", "")]))


def service_drops(text: str) -> list[Rule]:
    """What dropping the service of this file comes to."""
    return list(_drops(_element(text)))


def parse_zone(text: str) -> Zone:
    zone = _element(text)
    sources = NONE
    for source in zone.findall("source"):
        with suppress(ValueError):  # a set or a MAC address
            sources |= addresses([source.get("address", "")])
    interfaces = frozenset(each.get("name", "") for each in zone.findall("interface"))
    dropping = [*zone.findall("rule[drop]"), *zone.findall("rule[reject]")]
    drops = [each for rule in dropping for each in _drops(rule)]
    services = [each.get("name", "") for rule in dropping for each in rule.findall("service")]
    return Zone(zone.get("target") == "ACCEPT", sources, interfaces, dict(_rich_rules(zone)), drops, services)


def _rich_rules(zone: Element) -> Iterator[tuple[RichRule, bool]]:
    for rule in zone.findall("rule"):
        parts = {part.tag: part.attrib for part in rule}
        priority = rule.get("priority", "0")
        if parts.keys() - {"source"} == {"port", "accept"} and priority in (
            "0",
            str(PRIORITY),
            str(LATE_PRIORITY),
        ):
            whole = {"ipv4": "0.0.0.0/0", "ipv6": "::/0"}.get(rule.get("family", ""), "anyone")
            source, port = parts.get("source", {"address": whole}), parts["port"]
            if "invert" not in source:
                found = RichRule(port.get("protocol", ""), port.get("port", ""), source.get("address", ""))
                yield replace(found, late=priority == str(LATE_PRIORITY)), priority != "0"


def default_zone(configuration: str) -> str:
    named = re.findall(r"^\s*DefaultZone\s*=\s*(\S+)", configuration, re.MULTILINE)
    return str(named[-1]) if named else "public"


def zones_of(peers: Spans, ways: Iterable[Way], zones: Mapping[str, Zone], default: str) -> set[str]:
    """The zones that the files put these peers in. A source's zone beats the interface's."""
    found = set()
    for name in sorted(zones):
        if peers & zones[name].sources:
            found.add(name)
            peers -= zones[name].sources
    for way in ways:
        if way.interface != "lo" and peers & way.peers:
            found.add(
                next((name for name in sorted(zones) if way.interface in zones[name].interfaces), default)
            )
    return found
