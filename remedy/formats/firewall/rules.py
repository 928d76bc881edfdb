"""What iptables and nftables have in common: tables of chains of rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct, field

from remedy.formats.firewall.spans import Spans

PROTOCOLS = {"6": "tcp", "17": "udp"}
TCP_FLAGS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16, "urg": 32, "ecn": 64, "cwr": 128}
# Whose a rule is (`remedy` or `remedy:GROUP`), and what kind of opening.
TAG = re.compile(r"remedy(?::[\w.-]+)?(?:\+[a-z]+)*", re.ASCII)
ALL = "+all"  # made for `ports: all`, so it gives way to bans
ANY = "+anyone"  # made for no sources in particular, so it gives way to bans of addresses
LATE = "+late"  # in firewalld, behind the zone's own rules
PUBLISHED = "+published"  # for ports that NAT sends on, in both directions
DOCKER_USER = "DOCKER-USER"

Stage = Literal["first", "later", "reply"]


class Forward(Struct, frozen=True):
    """What NAT did to a connection."""

    called: Spans  # the node's addresses that the peer may have called
    port: int | None  # the new one, if it differs
    interface: str | None  # by which it leaves
    foreseen: bool = False  # it will, once a stopped container starts


class Packet(Struct, frozen=True):
    """All that is known of a packet, but for the peer's address and the local port."""

    protocol: str
    interface: str | None  # None: not known
    local: Spans  # the node's addresses that the peer may call, or the one that NAT put in their place
    stage: Stage = "first"
    marks: int = 0  # the bits that a rule on the way may have set
    untracked: bool = False  # whether one may have turned tracking off
    diverted: bool = False  # NAT is about to send it on
    forward: Forward | None = None  # NAT has

    @property
    def state(self) -> str:
        return "new" if self.stage == "first" else "established"

    @property
    def tcp_flags(self) -> int:
        return TCP_FLAGS["syn" if self.stage == "first" else "ack"]

    def address_type(self, *, destination: bool) -> str:
        if self.forward:
            return "unicast"
        return "local" if destination != (self.stage == "reply") or self.interface == "lo" else "unicast"


Test = Callable[[Packet], bool | None]  # None: it may match, or not
Action = Literal["accept", "drop", "return", "jump", "goto", "mark", "untrack", "dnat"]


class Rule(Struct, frozen=True):
    """A field that is None matches anything. Rules that only count or log have no action."""

    action: Action | None
    target: str = ""  # the chain to go to, or the address that NAT sends to (none: the node itself)
    protocol: str | None = None
    sources: Spans | None = None
    destinations: Spans | None = None
    source_ports: Spans | None = None
    ports: Spans | None = None
    family: Spans | None = None  # in a table that sees both
    tests: tuple[Test, ...] = ()
    text: str = ""  # what reports call it
    key: str = ""  # what the tool finds it by
    comment: str = ""
    marks: int = 0  # the bits that it may set
    to_port: int | None = None
    # Of the connection as the peer began it, whichever way the packet goes.
    original_sources: Spans | None = None
    original_ports: Spans | None = None
    translated: bool = False  # it matches only what NAT has sent on

    @property
    def is_opening(self) -> bool:
        """Whether it has the form of remedy's rules: it accepts by protocol, source and port alone."""
        plain = not self.tests and self.destinations is None and self.source_ports is None
        unused = (
            (self.sources, self.ports) if self.translated else (self.original_sources, self.original_ports)
        )
        plain &= unused == (None, None)
        return plain and self.action == "accept" and self.protocol in PROTOCOLS.values()

    @property
    def tags(self) -> Sequence[str]:
        """Its tag, if the rule is remedy's."""
        tagged = (
            self.comment and TAG.fullmatch(self.comment) and (PUBLISHED in self.comment) == self.translated
        )
        return [self.comment] if tagged and self.is_opening else []


HookKind = Literal["prerouting", "nat", "input", "forward", "outgoing"]


class Hook(Struct, frozen=True):
    """A chain at which the kernel enters a table."""

    chain: str
    kind: HookKind = "prerouting"
    drops: bool = False  # its policy
    devices: tuple[str, ...] = ()  # the interfaces that it is bound to, if any

    def sees(self, packet: Packet) -> bool:
        if self.devices and packet.interface not in (None, *self.devices):
            return False
        if self.kind == "forward" or packet.forward:
            return self.kind == "forward" and bool(packet.forward)
        return self.kind == "prerouting" or not packet.diverted


class RuleTable(Struct, frozen=True, eq=False):
    peers: Spans  # the address families that it sees
    chains: Mapping[str, Sequence[Rule]] = field(default_factory=dict)
    hooks: Sequence[Hook] = ()
    alters: bool = False  # whether any rule sets a mark, or turns tracking off


def alters(chains: Mapping[str, Sequence[Rule]]) -> bool:
    return any(rule.marks or rule.action == "untrack" for rules in chains.values() for rule in rules)


def narrowed(known: Spans | None, more: Spans) -> Spans:
    return more if known is None else known & more


def unknown(packet: Packet) -> None:
    return None


def constant(value: bool) -> Test:
    return lambda packet: value


def negated(test: Test) -> Test:
    return lambda packet: None if (result := test(packet)) is None else not result


def if_tracked(test: Test) -> Test:
    return lambda packet: None if packet.untracked else test(packet)


# One object, so that it can be recognised: older releases of firewalld add it to every rule that accepts.
IS_NEW = if_tracked(lambda packet: packet.state in ("new", "untracked"))


def called(wanted: Spans) -> Test:
    """Whether the peer called one of these addresses."""
    return lambda packet: among(packet.forward.called if packet.forward else packet.local, wanted)


def among(possible: Spans, wanted: Spans) -> bool | None:
    common = wanted & possible
    return True if common == possible else None if common else False


def on_interface(patterns: Sequence[str], *, outgoing: bool) -> Test:
    def test(packet: Packet) -> bool | None:
        far_side = packet.forward.interface if packet.forward else ""
        name = packet.interface if outgoing == (packet.stage == "reply") else far_side
        return None if name is None else any(fnmatchcase(name, pattern) for pattern in patterns)

    return test
