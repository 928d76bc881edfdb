"""ufw. Its command is slow and reloads its chains, so remedy writes its file and its running chain itself."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from remedy.formats.firewall import ufw
from remedy.formats.firewall.openings import Chain, Openings, box_of, separate
from remedy.formats.firewall.rules import DOCKER_USER, Hook, Rule, RuleTable
from remedy.node.files import MAX_EDITED
from remedy.node.outcomes import Edit
from remedy.node.paths import NodePath
from remedy.node.reads import Read, text_of
from remedy.node.view import View
from remedy.resources.fixes.firewall.goal import Goal
from remedy.resources.fixes.firewall.iptables import IptablesChain, save_in
from remedy.resources.fixes.firewall.survey import VERSIONS, TableId, tables
from remedy.resources.fixes.firewall.targets import ChainTarget, Live, Persisted, RuleKeeper

_parsed = lru_cache(16)(ufw.parse)


def _path(family: str, part: str = "user") -> str:
    return f"/etc/ufw/{part}{family.removeprefix('ip')}.rules"


class UserChain(IptablesChain, frozen=True):
    kind = "firewall.ufw"

    @property
    def label(self) -> str:
        return "ufw (IPv6)" if self.family == "ip6" else "ufw"

    def separate(self, node: View, table: RuleTable) -> Chain:
        """When ufw loads remedy's rules from its file, they come without their comments."""
        return _with_twins(table, self.chain, _file_as_found(node, self.family), VERSIONS[self.family])

    def reloaded(self, rules: list[str]) -> list[str]:
        return [re.sub(r" -m comment --comment \S+", "", rule) for rule in rules]


def _file_as_found(node: View, family: str) -> str:
    """Without the edits that are only planned."""
    read = NodePath(node, _path(family)).read
    state = node.get(read).state
    if state.kind == "file" and state.content is None:
        state = node.get(replace(read, limit=MAX_EDITED)).state
    return text_of(state.content or b"")


@lru_cache(16)
def _with_twins(table: RuleTable, name: str, text: str, version: int) -> Chain:
    def key(rule: Rule) -> object:
        return rule.protocol, box_of(rule, table.peers)

    rules = table.chains.get(name, ())
    saved = _parsed(text, version)
    unseen = defaultdict(list)
    for rule in saved.own if saved else ():
        unseen[key(rule)].append(rule.comment)
    for rule in rules:
        if rule.tags and rule.comment in unseen[key(rule)]:
            unseen[key(rule)].remove(rule.comment)

    def tags_of(rule: Rule) -> list[str]:
        if rule.is_opening and not rule.comment and (tags := unseen.get(key(rule))):
            return [tags.pop(0)]
        return list(rule.tags)

    return separate(rules, table.peers, tags_of)


def targets(table_id: TableId, table: RuleTable) -> list[ChainTarget]:
    name = ufw.chain_name(VERSIONS.get(table_id.family, 0))
    return (
        [UserChain(table_id.tool, table_id.family, table_id.table, name)]
        if table_id.tool != "nft" and name in table.chains
        else []
    )


def keepers(table_id: TableId, table: RuleTable, hook: Hook) -> Iterator[RuleKeeper]:
    own = [rule for rule in table.chains[hook.chain] if rule.target.startswith("ufw")]
    if hook.chain == "INPUT" and own and (user := targets(table_id, table)):
        early = IptablesChain(
            table_id.tool,
            table_id.family,
            table_id.table,
            ufw.chain_name(VERSIONS[table_id.family], "before"),
        )
        yield RuleKeeper(lambda _: [user, [early]], {"INPUT": own})


def file_reads(node: View) -> Iterator[Read[Any]]:
    for family in VERSIONS:
        yield from (NodePath(node, _path(family, part)).read for part in ("user", "before", "after"))


def save(goal: Goal, live: Live) -> Iterator[Edit | Persisted]:
    running = {
        target: each
        for target, each in live.items()
        if targets(target.table_id, tables(goal.node)[target.table_id])
    }
    if not goal.may_take_away and not running:
        return
    for family, version in VERSIONS.items():
        name = ufw.chain_name(version, "before")
        early = {target: openings for target, openings in live.items() if target.chain == name}
        yield from save_in(goal, _path(family, "before"), family, early)
        # This is where people keep their rules for Docker.
        late = {
            target: each
            for target, each in running.items()
            if (target.family, target.chain) == (family, DOCKER_USER)
        }
        yield from save_in(goal, _path(family, "after"), family, late)

        file, name = NodePath(goal.node, _path(family)), ufw.chain_name(version)
        target = next((target for target in live if target.chain == name), None)
        if chain := _parsed(file.text, version):
            limit = {name.replace("input", "limit"): [Rule("drop", text="ufw's limit")]}
            openings = goal.saved(name, chain, limit, live[target] if target else Openings())
            if openings != chain.openings:
                yield from file.write(ufw.with_openings(file.text, version, chain, openings))
            if target:
                yield Persisted(target)
