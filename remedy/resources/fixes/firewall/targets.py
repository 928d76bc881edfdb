"""What the back ends have in common: a chain of the running firewall as a target."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from remedy.common.diffs import hunks
from remedy.formats.firewall.openings import Chain, Openings, separate
from remedy.formats.firewall.rules import Rule, RuleTable
from remedy.formats.firewall.walk import Walk
from remedy.node.changes import Target
from remedy.node.reads import Call, Command, Matches
from remedy.node.view import View
from remedy.resources.fixes.firewall.survey import TableId, tables

SERVICES = Matches("/etc/systemd/system/*.wants/*")
_described = lru_cache(16)(Openings.describe)
_NO_CHAIN = Chain((), Openings(), ())


class OwnRules(Target[Openings], frozen=True):
    """The journal knows remedy's rules and not their positions, so a change to other rules is no conflict."""

    def describe(self, state: Openings) -> str:
        return _described(state)


class ChainTarget(OwnRules, frozen=True):
    tool: str
    family: str
    table: str
    chain: str

    @property
    def table_id(self) -> TableId:
        return TableId(self.tool, self.family, self.table)

    @property
    def tag_suffix(self) -> str:
        return ""

    def found(self, node: View) -> Chain:
        table = tables(node).get(self.table_id)
        if table is None:
            return _NO_CHAIN
        return node.derive((self, "found"), lambda: self.separate(node, table))

    def separate(self, node: View, table: RuleTable) -> Chain:
        return by_comment(table, self.chain)

    def observe(self, node: View) -> Openings:
        return self.found(node).openings

    def index_for(self, node: View, walk: Walk) -> int:
        return self.found(node).index_in(self.chain, walk)

    def diff(self, before: Openings, after: Openings) -> str:
        old, new = self.describe(before), self.describe(after)
        if old != new:
            return hunks(old, new)
        dead = Openings.of(opening for opening in before if opening not in after.each)
        return hunks(
            self.describe(dead).replace("\n", ", behind a rule that blocks it\n"), self.describe(dead)
        )

    def undo_diff(self, node: View, found: Any, recorded: Any, journal: str) -> str:
        return hunks(found, recorded if found != recorded else found.replace("\n", ", at its former place\n"))


class RuleKeeper(Struct, frozen=True):
    """A program that keeps rules in a table, and the sets of chains in which to try an opening, in order."""

    options: Callable[[Walk], Sequence[Sequence[ChainTarget]]]
    alone: Mapping[str, Sequence[Rule]] = {}  # chains as they would be if no other program had touched them


class Persisted(Struct, frozen=True):
    """The openings of a chain are in the node's own configuration."""

    target: ChainTarget
    caveat: str = ""


Live = Mapping[ChainTarget, Openings]  # the task's share of each chain's openings


@lru_cache(64)
def by_comment(table: RuleTable, chain: str) -> Chain:
    return separate(table.chains.get(chain, ()), table.peers)


@lru_cache(64)
def chains_with_tags(table: RuleTable) -> list[str]:
    return [name for name, rules in table.chains.items() if any(rule.comment and rule.tags for rule in rules)]


def script(text: str, *arguments: str, stdin: str = "", timeout: float = 120) -> Call:
    return Command(("sh", "-c", text, "sh", *arguments), stdin=stdin, timeout=timeout).expecting(0)


def cause_of(state: Openings) -> tuple[str, ...]:
    return (f"blocked by {state.cause}",) if state.cause else ()


def unless_enabled(node: View, service: str, path: str) -> str:
    if any(link.endswith(f"/{service}.service") for link in node.get(SERVICES)):
        return ""
    return f"until reboot, unless something loads {path}: the service {service} is not enabled"
