"""remedy's rules in nft's own language, and in the files that `nft -f` loads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from remedy.formats.firewall.nftables import FAMILY_PEERS
from remedy.formats.firewall.openings import Opening, Openings
from remedy.formats.firewall.regions import Region
from remedy.formats.firewall.rules import ANY, PUBLISHED, TAG, Rule
from remedy.formats.firewall.spans import IPV4, IPV6, NONE, Spans, addresses, blocks, port_words, ports

_FAMILY = r"(?:(ip|ip6|inet|netdev|arp|bridge)\s+)?"
_VALUES = r"(\{[^{}]*\}|[\w.:/-]+)"
_OWN = re.compile(
    rf"(?:insert rule (\w+) (\S+) (\S+) )?(?:ct status dnat )?"
    rf"(?:(?:ct original )?ip6? saddr {_VALUES} |meta nfproto (ipv[46]) )?"
    rf"(?:meta l4proto )?(tcp|udp) (?:dport|ct original proto-dst) {_VALUES} "
    rf'accept comment "({TAG.pattern})"'
)
_DROP = re.compile(r"\b(tcp|udp|th)\s+dport\s+(\{[^{}]*\}|[$@\w-]+)[^;\n{}]*?\b(?:drop|reject)\b")
_STATEMENT = re.compile(r"(?:\{[^{}]*\}|[^;\n{}])+;?|\}")
_MAY_BLOCK = re.compile(r"\b(?:drop|reject|jump|goto|return|queue|vmap)\b|^\}")
_SOURCE_DROP = re.compile(r"\bsaddr\s+(\{[^{}]*\}|[$@\w.:/-]+).*\b(?:drop|reject)\b", re.DOTALL)
_COMMENT_OR_STRING = re.compile(r'#[^\n]*|"[^"\n]*"')
_LANDMARK = re.compile(
    rf"\btable\s+{_FAMILY}([^\s{{;]+)\s*\{{|\bchain\s+([^\s{{;]+)\s*\{{"
    rf'|\b(?:add|create)\s+chain\s+{_FAMILY}(\S+)\s+([^\s{{;]+)|\b(include)\s+"|[{{}}]'
)
_HEADER = re.compile(r"(?:\s*(?:type|policy|comment|flags)\b(?:\{[^}]*\}|[^;\n}])*;?)*")

Where = tuple[str, ...]  # family, table, chain; fewer outside a chain


def statements(opening: Opening, family: str) -> Iterator[str]:
    """The peers are one set, so the cost of a packet does not grow with their number."""
    for peers, spans in opening.boxes(keep_anyone=True):
        version = "ip" if IPV4.covers(peers) else "ip6"
        who = f"{version} saddr {_set(list(blocks(peers)))} "
        who = "" if peers == FAMILY_PEERS[family] else who
        match = f"{who}{opening.protocol} dport"
        if PUBLISHED in opening.tag:
            who = who and f"ct original {who}"
            match = f"ct status dnat {who}meta l4proto {opening.protocol} ct original proto-dst"
        yield f'{match} {_set(port_words(spans))} accept comment "{opening.tag}"'


def _set(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{{ {', '.join(words)} }}"


def _words(values: str) -> list[str]:
    return values.strip("{}").replace(",", " ").split()


def _includes(values: str, local: Spans) -> bool:
    try:
        return bool(addresses(_words(values)) & local)
    except ValueError:  # a name
        return False


class _Own(Struct, frozen=True):
    where: Where
    start: int
    end: int
    opening: Opening


class NftScript:
    """`within` is the block that the file is included in."""

    def __init__(self, text: str, within: Where = ()) -> None:
        self.text = text
        self._within = within
        self.includes: list[tuple[str, Where]] = []
        self._bodies: dict[Where, int | None] = {}  # where each chain's block opens; None for `add chain`
        self._bare = _COMMENT_OR_STRING.sub(_blanked, text)
        self._own: list[_Own] = []
        candidates = [match for match in _OWN.finditer(text) if self._is_statement(match)][::-1]
        stack = [within]
        for mark in (*_LANDMARK.finditer(self._bare), None):
            while candidates and (mark is None or candidates[-1].start() < mark.start()):
                self._adopt(candidates.pop(), stack[-1])
            if mark is None:
                break
            family, table, chain, added_family, added_table, added, include = mark.groups()
            if table:
                stack.append((family or "ip", table))
            elif chain:
                stack.append((*stack[-1], chain))
                self._bodies.setdefault(stack[-1], mark.end())
            elif added:
                self._bodies.setdefault((added_family or "ip", added_table, added), None)
            elif include:
                self.includes.append((text[mark.end() :].partition('"')[0], stack[-1]))
            elif mark[0] == "{":
                stack.append(stack[-1])
            elif len(stack) > 1:
                stack.pop()

    def defines(self, where: Where) -> bool:
        return where in self._bodies

    def drops(self) -> Iterator[Rule]:
        """The rules that drop by port, with their protocol and ports alone."""
        for protocol, values in _DROP.findall(self._bare):
            with suppress(ValueError):  # a name from another file
                yield Rule("drop", protocol=None if protocol == "th" else protocol, ports=self._ports(values))

    def _ports(self, values: str, depth: int = 0) -> Spans:
        found = []
        for word in _words(values):
            name = re.escape(word[1:])
            pattern = {"$": rf"\bdefine\s+{name}", "@": rf"\bset\s+{name}\s*\{{[^{{}}]*?\belements"}.get(
                word[0]
            )
            named = pattern and re.search(rf"{pattern}\s*=\s*(\{{[^{{}}]*\}}|[$\w-]+)", self._bare)
            found.append(self._ports(named[1], depth + 1) if named and depth < 8 else ports([word]))
        return Spans.union(found)

    def chains_with_openings(self) -> list[Where]:
        return sorted({own.where for own in self._own})

    def openings(self, where: Where) -> Openings:
        return Openings.of(own.opening for own in self._own if own.where == where)

    def with_openings(self, where: Where, openings: Openings, local: Spans = NONE) -> str:
        """The text with these at the top of the chain, in place of those that it had.

        Those for anyone stand behind the bans of addresses. `local` has the node's own.
        """
        text = self.text
        for own in reversed(self._own):
            if own.where == where:
                start, end = len(text[: own.start].rstrip(" \t")), own.end + text.startswith(";", own.end)
                if text[start - 1 : start] in ("", "\n") and (
                    rest := re.compile(r"[ \t]*\r?\n").match(text, end)
                ):
                    end = rest.end()
                text = text[:start] + text[end:]
        for late in (True, False):
            chosen = (opening for opening in openings if (opening.kind == ANY) == late)
            if rules := [rule for opening in chosen for rule in statements(opening, where[0])]:
                text = NftScript(text, self._within)._adding(where, rules, local if late else None)
        return text

    def _behind_bans(self, at: int, local: Spans) -> int:
        """The end of the last drop of some addresses that no other block stands ahead of."""
        for statement in _STATEMENT.finditer(self._bare, at):
            if (ban := _SOURCE_DROP.search(statement[0])) and not _includes(ban[1], local):
                at = statement.end()
            elif _MAY_BLOCK.search(statement[0]) and not re.search(r"ct state .*invalid", statement[0]):
                break
        return at

    def _adding(self, where: Where, rules: list[str], behind_bans: Spans | None) -> str:
        text, body = self.text, self._bodies.get(where)
        newline = "\r\n" if "\r\n" in text else "\n"
        if body is None:
            lines = "".join(f"insert rule {' '.join(where)} {rule}{newline}" for rule in rules)
            return text + ("" if text.endswith("\n") else newline) + lines
        header = _HEADER.match(self._bare, body)
        assert header
        at = header.end() if behind_bans is None else self._behind_bans(header.end(), behind_bans)
        at = len(self._bare[:at].rstrip())
        line_end = self._bare.find("\n", at) + 1
        if not line_end or self._bare[at:line_end].strip():
            return text[:at] + "".join(f" {rule};" for rule in rules) + text[at:]
        line = text[text.rfind("\n", 0, at) + 1 : at]
        indent = line[: len(line) - len(line.lstrip())] + ("\t" if line.count("{") > line.count("}") else "")
        return text[:line_end] + "".join(indent + rule + newline for rule in rules) + text[line_end:]

    def _is_statement(self, match: re.Match[str]) -> bool:
        """Not in a comment, and not the tail of a longer rule."""
        start = match.start()
        before = self._bare[self._bare.rfind("\n", 0, start) + 1 : start].strip()
        return self._bare[start] == self.text[start] and before[-1:] in ("", ";", "{")

    def _adopt(self, match: re.Match[str], block: Where) -> None:
        *named, sources, version, protocol, spans, tag = match.groups()
        where = tuple(named) if named[0] else block
        try:
            peers = {"ipv4": IPV4, "ipv6": IPV6}.get(version) or FAMILY_PEERS[where[0]]
            region = Region.of([(addresses(_words(sources)) if sources else peers, ports(_words(spans)))])
        except (ValueError, LookupError):
            return
        if len(where) == 3:
            self._own.append(_Own(where, match.start(), match.end(), Opening(0, tag, protocol, region)))


def _blanked(match: re.Match[str]) -> str:
    found = match[0]
    return " " * len(found) if found[0] == "#" else f'"{" " * (len(found) - 2)}"'
