"""ufw's user.rules. ufw rewrites the file from its `### tuple ###` lines, and loads the others."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from remedy.formats.firewall import iptables
from remedy.formats.firewall.openings import Chain, Opening, Openings, separate
from remedy.formats.firewall.rules import TAG
from remedy.formats.firewall.spans import FAMILIES, blocks

_TUPLE, _END = "### tuple ###", "### END RULES ###"
_COMMENT = re.compile(r" comment=((?:[0-9a-f]{2})+)\s*$")


def chain_name(family: int, part: str = "user") -> str:
    return f"{'ufw6' if family == 6 else 'ufw'}-{part}-input"


def parse(text: str, family: int) -> Chain | None:
    """The incoming rules, each with the comment of its tuple. None where the file is not as ufw writes it."""
    table = iptables.parse(text, family).get("filter")
    if table is None or _END not in text:
        return None
    lines = text.split("\n")
    rules = []
    for rule in table.chains.get(chain_name(family), ()):
        above = lines[int(rule.key) - 1]
        found = _COMMENT.search(above) if above.startswith(_TUPLE) else None
        comment = bytes.fromhex(found[1]).decode(errors="replace") if found else ""
        rules.append(replace(rule, comment=comment if TAG.fullmatch(comment) else ""))
    return separate(rules, FAMILIES[family])


def with_openings(text: str, family: int, chain: Chain, openings: Openings) -> str:
    lines = text.split("\n")
    end = "\r" if lines[0].endswith("\r") else ""
    starts = [number for number, line in enumerate(lines) if line.startswith((_TUPLE, _END))]
    added: dict[int, list[str]] = {}
    for opening in openings:
        ahead_of = int(chain.others[opening.at].key) if opening.at < len(chain.others) else len(lines)
        start = max((number for number in starts if number < ahead_of), default=starts[0])
        added.setdefault(start, []).extend(line + end for line in _lines(opening, family))
    own = set()
    for number in (int(rule.key) for rule in chain.own):
        own |= {number - 1, number} if lines[number + 1].strip() else {number - 1, number, number + 1}
    return "\n".join(
        each
        for number, line in enumerate(lines)
        for each in (*added.get(number, ()), *([] if number in own else [line]))
    )


def _lines(opening: Opening, family: int) -> Iterator[str]:
    anywhere = next(blocks(FAMILIES[family]))
    protocol, comment = opening.protocol, opening.tag.encode().hex()
    for peers, spans in opening.boxes():
        lists = iptables.port_lists(spans)
        for block in blocks(peers):
            source = block.removesuffix("/128" if family == 6 else "/32")
            for listed in lists:
                match = listed and (
                    f" --dport {listed}" if listed.isdigit() else f" -m multiport --dports {listed}"
                )
                match += "" if source == anywhere else f" -s {source}"
                ends = f"{listed or 'any'} {anywhere} any {source}"
                yield f"{_TUPLE} allow {protocol} {ends} in comment={comment}"
                yield f"-A {chain_name(family)} -p {protocol}{match} -j ACCEPT"
                yield ""
