"""Native nftables, and the file that its service loads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from remedy.common.errors import TaskError
from remedy.formats.firewall.nft_script import NftScript, Where, statements
from remedy.formats.firewall.openings import Openings
from remedy.formats.firewall.routes import LOOPBACK
from remedy.formats.firewall.spans import Spans
from remedy.node.changes import Change, Step
from remedy.node.outcomes import Edit
from remedy.node.paths import NodePath
from remedy.node.reads import Call, Matches, Read
from remedy.node.view import View
from remedy.resources.fixes.firewall.goal import Goal
from remedy.resources.fixes.firewall.survey import ways
from remedy.resources.fixes.firewall.targets import (
    ChainTarget,
    Live,
    Persisted,
    cause_of,
    script,
    unless_enabled,
)
from remedy.resources.fixes.firewall.wishes import without

FILES = ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")
MAX_INCLUDE_DEPTH = 16  # nft's own limit
_NAME = re.compile(r"[A-Za-z_.][\w./-]*", re.ASCII)
_script = lru_cache(32)(NftScript)

# Replaces remedy's rules in one chain, in one transaction. Each line of input is `N:HANDLE RULE`. The rule
# goes ahead of the Nth rule of others if that still has the handle (`end` after the last), else to the top.
_REPLACE = r"""
set -e
found=$(nft --handle --stateless list chain "$@")
changes=$({ cat; echo '='; printf '%s\n' "$found"; } | awk -v chain="$*" '
    !listing && $1 == "=" { listing = 1; next }
    !listing { ahead_of[++count] = $1; new[count] = substr($0, length($1) + 2); next }
    $1 == "table" || $1 == "chain" || !/ # handle [0-9]+$/ { next }
    { rest = $0; gsub(/[{][^}]*[}]/, "SET", rest); sub(/^[ \t]*(ip6? saddr|meta nfproto) [^ ]+/, "", rest) }
    rest ~ /^[ \t]*(tcp|udp) dport [^ ]+ (counter )?accept comment "remedy([:+][^"]+)?" # handle/ ||
    rest ~ /^[ \t]*ct status dnat .* accept comment "remedy[^"]*[+]published" # handle/ {
        print "delete rule " chain " handle " $NF; next
    }
    { handle[(++kept) ":" $NF] = $NF; if (!first) first = $NF }
    END {
        handle[(++kept) ":end"] = ""
        for (i = 1; i <= count; i++) {
            at = (ahead_of[i] in handle) ? handle[ahead_of[i]] : first
            print (at ? "insert rule " chain " position " at : "add rule " chain) " " new[i]
        }
    }')
printf '%s\n' "$changes" | nft -f /dev/stdin
"""


class NftablesChain(ChainTarget, frozen=True):
    kind = "firewall.nftables"

    @property
    def label(self) -> str:
        return f"nftables {self.family} {self.table} {self.chain}"

    def change(self, node: View, before: Openings, after: Openings) -> Change:
        if not all(map(_NAME.fullmatch, (self.table, self.chain))):
            raise TaskError(f"{self.label} has a name that nft's own language cannot spell")
        step = Step(self._replacing(node, after), self._replacing(node, before))
        return Change(steps=(step,), notes=cause_of(after))

    def _replacing(self, node: View, openings: Openings) -> Call:
        handles = [*(rule.key for rule in self.found(node).others), "end"]
        lines = [
            f"{len(set(handles[: opening.at + 1]))}:{handles[opening.at]} {rule}\n"
            for opening in openings
            for rule in statements(opening, self.family)
        ]
        return script(_REPLACE, self.family, self.table, self.chain, stdin="".join(lines))


def file_reads(node: View) -> Iterator[Read[Any]]:
    for path in FILES:
        yield NodePath(node, path).read


def save(goal: Goal, live: Live) -> Iterator[Edit | Persisted]:
    """Also for a chain of iptables, where this is the file that defines it."""
    node = goal.node
    unsaved: dict[Where, ChainTarget] = {
        (target.family, target.table, target.chain): target
        for target in live
        if target.tool != "iptables-legacy"
    }
    local = Spans.union(way.peers for way in ways(node) if way.interface == "lo") - LOOPBACK
    for main in FILES:
        files = list(_with_includes(node, main, (), 0))
        bans = goal.bans_among([rule for file, at in files for rule in _script(file.text, at).drops()])
        for file, within in files:
            found = _script(file.text, within)
            for where in dict.fromkeys([*found.chains_with_openings(), *filter(found.defines, unsaved)]):
                target = unsaved.pop(where, None)
                openings = goal.trimmed(found.openings(where))
                if target:
                    openings = goal.joined(openings, live[target])
                    yield Persisted(target, unless_enabled(node, "nftables", main))
                openings = without(openings, bans)
                # A rule that was dead may have been loaded from here, so it moves here too.
                if openings != found.openings(where) or (target and node.state(target).cause):
                    found = _script(found.with_openings(where, openings, local), within)
            if found.text != file.text:
                yield from file.write(found.text)


def _with_includes(node: View, path: str, within: Where, depth: int) -> Iterator[tuple[NodePath, Where]]:
    file = NodePath(node, path)
    if file.state.kind != "file" or depth > MAX_INCLUDE_DEPTH:
        return
    yield file, within
    if "include" in file.text:
        includes = [
            (Matches(posixpath.join("/etc", name)), at) for name, at in _script(file.text, within).includes
        ]
        node.load(read for read, _ in includes)
        paths = [(each, at) for read, at in includes for each in node.get(read) if each != path]
        node.load(NodePath(node, each).read for each, _ in paths)
        for each, at in paths:
            yield from _with_includes(node, each, at, depth + 1)
