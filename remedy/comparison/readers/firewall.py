"""What the firewall does with the node's own packets, in the same words for iptables and nftables."""

from __future__ import annotations

import re
from collections.abc import Iterator

from remedy.common.errors import CannotTell
from remedy.comparison.readers.base import reader
from remedy.comparison.state import NEEDS_ROOT, Section, unread
from remedy.formats.config.port_ranges import ports_text
from remedy.formats.firewall.rules import Rule, RuleTable
from remedy.node.reads import Identity
from remedy.node.view import View
from remedy.resources.fixes.firewall.survey import tables

_OF_A_WORKLOAD = re.compile("KUBE-|cali-|CILIUM|DOCKER|f2b-")
_HOOKS = {"prerouting": "incoming", "input": "incoming", "outgoing": "outgoing"}


def _words(rule: Rule) -> str:
    """No addresses: each node's rules may name the others."""
    words = [str(rule.action), rule.protocol or "all"]
    words += [ports_text(rule.ports)] if rule.ports is not None else []
    words += ["for some addresses"] * ((rule.sources, rule.destinations) != (None, None))
    words += ["on a condition"] * bool(rule.tests or rule.source_ports is not None)
    return " ".join(words)


def _verdicts(table: RuleTable, first: str) -> Iterator[Rule]:
    chains = [first]
    for chain in chains:
        for rule in table.chains.get(chain, ()):
            if rule.action in ("accept", "drop"):
                yield rule
            elif rule.action in ("jump", "goto") and not _OF_A_WORKLOAD.match(rule.target):
                chains += [rule.target] * (rule.target not in chains)


@reader("firewall")
def _firewall(node: View) -> Section:
    try:
        found = tables(node)
    except CannotTell as error:
        return unread(NEEDS_ROOT if node.get(Identity()).uid else error)
    lines: dict[str, set[str]] = {}
    for table_id, table in found.items():
        for hook in (each for each in table.hooks if each.kind in _HOOKS):
            rules = list(_verdicts(table, hook.chain))
            if hook.drops or any(rule.action == "drop" for rule in rules):  # else all passes anyway
                name = _HOOKS[hook.kind] + " IPv6" * (table_id.family == "ip6")
                lines.setdefault(name, set()).update(map(_words, rules), ["drop the rest"] * hook.drops)
    return Section({name: "\n".join(sorted(each)) for name, each in lines.items()})


READERS = (_firewall,)
