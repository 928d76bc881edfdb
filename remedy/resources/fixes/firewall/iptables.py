"""iptables and ip6tables, on nf_tables or legacy, and the files that they are loaded from at boot."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from remedy.formats.firewall import iptables
from remedy.formats.firewall.openings import Openings
from remedy.node.changes import Change, Step
from remedy.node.files import FileRead
from remedy.node.outcomes import Edit
from remedy.node.paths import NodePath
from remedy.node.reads import Call, Program, Read
from remedy.node.view import View
from remedy.resources.fixes.firewall.goal import Goal
from remedy.resources.fixes.firewall.survey import VERSIONS, program
from remedy.resources.fixes.firewall.targets import (
    ChainTarget,
    Live,
    Persisted,
    by_comment,
    cause_of,
    chains_with_tags,
    script,
    unless_enabled,
)

# Path, family, and the service that loads it.
FILES = (
    ("/etc/iptables/rules.v4", "ip", "netfilter-persistent"),
    ("/etc/iptables/rules.v6", "ip6", "netfilter-persistent"),
    ("/etc/sysconfig/iptables", "ip", "iptables"),
    ("/etc/sysconfig/ip6tables", "ip6", "ip6tables"),
)
_parsed = lru_cache(16)(iptables.parse)

# Replaces remedy's rules in one chain, in one transaction. It finds rules and places by content.
# `- N RULE` deletes the first rules of that text until N are left. The `-A` lines after `@ N RULE` go ahead
# of the Nth rule of that text, or to the top where it is gone; those after `$ RULE` go to the end if
# that rule is still the last.
_REPLACE = r"""
wait=--wait
case $1 in *nft) wait= ;; *) "$1-restore" --help 2>&1 | grep -q -e --wait || wait= ;; esac
exec 3<&0
{ "$1-save" -t "$2" && echo =; } | awk -v table="$2" -v chain="$3" '
    function bare(text) {
        gsub(/"|-m (tcp|udp|multiport) /, "", text); sub(/--dports/, "--dport", text); return text
    }
    listing && $1 == "=" { whole = 1 }
    !listing && $1 == "-" { allowed[bare(substr($0, length($2) + 4))] = $2 + 0 }
    !listing && ($1 == "@" || $1 == "$") { anchor = $0 }
    !listing && $1 == "-A" { ahead_of[++count] = anchor; new[count] = $0; allowed[bare($0)] = 0 }
    listing && $1 == "-A" && $2 == chain { rules[++size] = $0; copies[bare($0)]++ }
    END {
        # A pipeline has the status of its last program, so a failed listing must make that one fail.
        if (!whole) { print "the rules could not be listed"; exit }
        for (i = 1; i <= size; i++) {
            rule = rules[i]; text = bare(rule)
            if (text in allowed && ++taken[text] <= copies[text] - allowed[text]) stands_at[i] = kept + 1
            else place["@ " (++seen[rule]) " " (final = rule)] = ++kept
        }
        last = place["$ " final] = kept + 1
        for (n = count; n > 0; n--) {
            at = (ahead_of[n] in place) ? place[ahead_of[n]] : 1
            goes_at[n] = last = at < last ? at : last
            number[bare(new[n])] = n
        }
        print "*" table
        # A deletion searches the whole chain, so a rule that is where it belongs stays.
        for (i = 1; i <= size; i++) if (i in stands_at) {
            text = bare(rules[i]); n = number[text] + 0
            if (n > latest && goes_at[n] == stands_at[i] && copies[text] == 1) stays[latest = n] = 1
            else print "-D" substr(rules[i], 3)
        }
        for (n = 1; n <= count; n++)
            if (!stays[n]) print "-I " chain " " (goes_at[n] + n - 1) substr(new[n], length(chain) + 4)
        print "COMMIT"
    }' /dev/fd/3 listing=1 - | "$1-restore" --noflush $wait
"""


class IptablesChain(ChainTarget, frozen=True):
    kind = "firewall.iptables"

    @property
    def label(self) -> str:
        tool = self.tool.removesuffix("-nft")
        tool = tool.replace("iptables", "ip6tables") if self.family == "ip6" else tool
        return f"{tool} {self.table} {self.chain}"

    def change(self, node: View, before: Openings, after: Openings) -> Change:
        found = [rule.text for rule in self.found(node).own]
        made = [line for opening in after for line in iptables.rule_lines(self.chain, opening)]
        made += self.reloaded(made)
        step = Step(self._replacing(node, found, after), self._replacing(node, made, before))
        return Change(steps=(step,), notes=cause_of(after))

    def reloaded(self, rules: list[str]) -> list[str]:
        """Other forms that these rules may have taken by the time of a rollback."""
        return []

    def _replacing(self, node: View, rules: list[str], openings: Openings) -> Call:
        others = self.found(node).others
        theirs = Counter(_spelling(rule.text) for rule in others if rule.is_opening)
        lines = [f"- {theirs[_spelling(rule)]} {rule}" for rule in rules]
        for opening in openings:
            if opening.at < len(others):
                anchor = others[opening.at].text
                lines.append(f"@ {sum(rule.text == anchor for rule in others[: opening.at + 1])} {anchor}")
            else:
                lines.append(f"$ {others[-1].text if others else ''}")
            lines += iptables.rule_lines(self.chain, opening)
        return script(_REPLACE, program(node, self.table_id), self.table, self.chain, stdin="\n".join(lines))


def _spelling(rule: str) -> str:
    return re.sub(r'"|-m (?:tcp|udp|multiport) ', "", rule).replace("--dports", "--dport")


def file_reads(node: View) -> Iterator[Read[Any]]:
    for path, _, _ in FILES:
        yield NodePath(node, path).read


def default_tool_read(node: View) -> FileRead:
    return FileRead(node.get(Program("iptables")) or "/sbin/iptables", limit=-1)


def save(goal: Goal, live: Live) -> Iterator[Edit | Persisted]:
    node = goal.node
    for path, family, service in FILES:
        if not NodePath(node, path).exists:
            continue
        targets: Live = {
            target: openings
            for target, openings in live.items()
            if type(target) is IptablesChain and target.family == family and _is_default(node, target.tool)
        }
        for outcome in save_in(goal, path, family, targets):
            yield (
                Persisted(outcome.target, unless_enabled(node, service, path))
                if isinstance(outcome, Persisted)
                else outcome
            )


def _is_default(node: View, tool: str) -> bool:
    """Whether the plain `iptables`, which loads the files, is of this kind."""
    return ("nft" in node.get(default_tool_read(node)).path) == (tool == "iptables-nft")


def save_in(goal: Goal, path: str, family: str, live: Live) -> Iterator[Edit | Persisted]:
    """In a file for iptables-restore. A chain that the file does not have is not made."""
    file = NodePath(goal.node, path)
    text = file.text
    if not live and "remedy" not in text:
        return
    tables = _parsed(text, VERSIONS[family])
    targets = {(target.table, target.chain): target for target in live}
    tagged = [(each, name) for each, table in tables.items() for name in chains_with_tags(table)]
    present = [(each, name) for each, name in targets if each in tables and name in tables[each].chains]
    for table_name, name in dict.fromkeys(tagged + present):
        table, target = tables[table_name], targets.get((table_name, name))
        chain = by_comment(table, name)
        openings = goal.saved(name, chain, table.chains, live[target] if target else Openings())
        if openings != chain.openings:
            text = iptables.with_openings(text, table_name, name, chain, openings)
            tables = _parsed(text, VERSIONS[family])
        if target:
            yield Persisted(target)
    if text != file.text:
        yield from file.write(text)
