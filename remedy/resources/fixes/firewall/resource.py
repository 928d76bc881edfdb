"""The parameters of `firewall`, and its reads."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from ipaddress import ip_network
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from remedy.facts.address import group_addresses
from remedy.formats.firewall import spans
from remedy.formats.firewall.rules import ALL, ANY
from remedy.formats.firewall.spans import ALL_PORTS, ANYONE, NONE, Spans
from remedy.node.outcomes import Planned
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.fixes.firewall import at_boot, firewalld, iptables, nftables, survey, ufw
from remedy.resources.fixes.firewall.goal import Goal
from remedy.resources.fixes.firewall.planning import Plan
from remedy.resources.fixes.firewall.targets import SERVICES
from remedy.resources.fixes.firewall.wishes import PLAIN_TAG, PortWish
from remedy.resources.types import AnyCase, Line, OneOrMore, Str


def _ports(written: str) -> str:
    text = re.sub(r"\s*([-:,])\s*", r"\1", written.strip().lower()).replace(":", "-")
    for word in text.split(",") if text != "all" else ():
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word)
        if not match:
            raise ValueError(f"'{written}' is not a port, a range such as 60000-60031, or all")
        first, last = int(match[1]), int(match[2] or match[1])
        if first not in ALL_PORTS or last not in ALL_PORTS:
            raise ValueError(f"'{word}' is outside 1-65535")
        if first > last:
            raise ValueError(f"'{word}' ends before it starts")
    return text


def _source(written: str) -> str:
    try:
        network = ip_network(written.strip(), strict=False)
    except ValueError:
        raise ValueError(f"'{written}' is not an IP address, or a network such as 10.0.0.0/24") from None
    if "%" in written or getattr(network.network_address, "ipv4_mapped", None):
        raise ValueError(f"'{written}' is not a source that a packet can have; write the plain address")
    try:
        return str(ip_network(written.strip()))
    except ValueError:
        address = written.strip().partition("/")[0]
        raise ValueError(f"'{written}' is ambiguous: write {network} or {address}") from None


class Firewall(Resource):
    """
    ```yaml
    - name: Peers reach the HCCL ports
      firewall:
        ports: [6174, 60000-60031]
        group: ascend
    ```

    The node's firewalls let these sources reach these ports. remedy follows the packets through every table
    of iptables, nftables, ufw and firewalld, and adds a rule only where one blocks them, ahead of the block.
    It saves the rule where the node keeps its own, or else in a script that systemd runs at boot.
    """

    ports: OneOrMore[Annotated[Str, AfterValidator(_ports)]] = Field(
        min_length=1,
        description="Ports and ranges such as `60000-60031`; or `all`, with `group` or `sources`. "
        "`all` passes the catch-all drop only: a ban of particular ports stays, unless they are named too.",
    )
    protocol: OneOrMore[Annotated[Literal["tcp", "udp"], AnyCase]] = Field(
        ["tcp"], min_length=1, description="`tcp`, `udp`, or a list of both."
    )
    group: Line | None = Field(
        None, description="Open to the cluster addresses of this group, and close to those who have left it."
    )
    sources: OneOrMore[Annotated[Str, AfterValidator(_source)]] | None = Field(
        None,
        description="Open to these addresses and networks. With neither this nor `group`, to anyone "
        "whose address no rule bans.",
    )
    state: Literal["open", "absent"] = Field(
        "open",
        description="`absent` takes back what remedy opened on these ports: for the group, for the sources, "
        "or with neither, for everyone. It adds no block and touches no other rule.",
    )

    @model_validator(mode="after")
    def _names_its_sources(self) -> Self:
        for name in ("group", "sources"):
            # A variable that turned out empty must not open the ports to everyone.
            if name in self.model_fields_set and not getattr(self, name):
                raise ValueError(f"{name} is empty; leave it out to mean anyone")
        if "all" in self.ports and self.state == "open" and not (self.group or self.sources):
            raise ValueError("ports: all needs a group or sources")
        return self

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from survey.FIRST_READS
        files = [SERVICES, firewalld.LISTS, *iptables.file_reads(node), *nftables.file_reads(node)]
        files += at_boot.script_of(node).reads()
        if self.group or self.state == "absent" or "all" in self.ports:
            yield from (*files, *ufw.file_reads(node))
        if self.group and self.state == "open":
            group_addresses(node, self.group)
        if table_ids := survey.likely_tables(node):
            yield from (*files, iptables.default_tool_read(node))
            yield from (survey.listing(node, table_id) for table_id in table_ids)
            if survey.may_have_chain(node, "ufw"):
                yield from ufw.file_reads(node)
        if any(map(firewalld.owns, table_ids)):
            yield from firewalld.READS

    def plan(self, node: View) -> Iterator[Planned]:
        return Plan(self._goal(node)).outcomes()

    @cached_property
    def _kinds(self) -> dict[str, Spans]:
        """The ports, by what their openings' tags end in."""
        named = spans.ports(word for each in self.ports if each != "all" for word in each.split(","))
        if "all" not in self.ports:
            return {ANY if self.state == "open" and not (self.group or self.sources) else "": named}
        if self.state == "absent":
            return {"": ALL_PORTS}
        return {ALL: ALL_PORTS} | ({"": named} if named else {})

    @cached_property
    def _source_spans(self) -> Spans:
        return spans.addresses(self.sources) if self.sources else ANYONE

    def _goal(self, node: View) -> Goal:
        opens, own = self.state == "open", NONE
        peers = {PLAIN_TAG: self._source_spans} if self.sources or not self.group else {}
        if self.group and opens:
            members = group_addresses(node, self.group)
            key = ("firewall peers", self.group)
            peers[_tag(self.group)] = node.fleet.once(key, lambda: spans.addresses(members.values()))
            own = spans.addresses([members[node.name]]) if node.name in members else NONE
        elif self.group:
            peers[_tag(self.group)] = ANYONE
        wishes = [
            PortWish(opens, owner, protocol, peers[owner], ports, kind)
            for kind, ports in self._kinds.items()
            for owner in peers
            for protocol in dict.fromkeys(self.protocol)
        ]
        return Goal(node, wishes, own)


def _tag(group: str) -> str:
    """A pattern, or a name that a rule's comment cannot hold, goes by its digest."""
    if not re.fullmatch(r"[\w.-]{1,64}", group, re.ASCII):
        group = hashlib.sha256(group.encode(errors="replace")).hexdigest()[:12]
    return f"{PLAIN_TAG}:{group}"
