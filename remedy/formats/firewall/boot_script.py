"""The shell script that puts remedy's rules back at boot, in chains that no saved file defines."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import astuple

from remedy.formats.firewall import iptables
from remedy.formats.firewall.nft_script import NftScript, statements
from remedy.formats.firewall.openings import Openings, separate

HEADER = "# Written by remedy's task `firewall`, format 1. `state: absent` takes an opening out.\n"
# A rule whose block is gone goes last, where it cannot get past a ban.
_FUNCTIONS = {
    "add_iptables": r"""
# PROGRAM TABLE CHAIN BLOCK: adds the rules that are missing, ahead of the rule BLOCK or else at the end.
add_iptables() {
  wait=$("$1-restore" --help 2>&1 </dev/null | grep -o -e --wait | head -n 1)
  { "$1-save" -t "$2" </dev/null; echo =; cat; } | table=$2 chain=$3 block=$4 awk '
    $0 == "=" { new = 1; print "*" ENVIRON["table"] }
    $1 != "-A" || $2 != ENVIRON["chain"] { next }
    !new { has[$0] = ++count; if (!at && $0 == ENVIRON["block"]) at = count }
    !($0 in has) { print (at ? "-I " $2 " " (at++) substr($0, length($2) + 4) : $0) }
    END { print "COMMIT" }' | "$1-restore" --noflush $wait || status=1
}
""",
    "add_nft": r"""
# FAMILY TABLE CHAIN BLOCK: adds the rules that are missing, ahead of the rule BLOCK or else at the end.
add_nft() {
  { nft --handle --stateless list chain "$1" "$2" "$3"; echo =; cat; } | chain="$1 $2 $3" block=$4 awk '
    $0 == "=" { new = 1; next }
    !new { handle = $NF; sub(/^[ \t]+/, ""); sub(/ # handle [0-9]+$/, "") }
    { rule = $0; gsub(/\/(32|128)/, "", rule) }
    !new { has[rule]; if (!at && $0 != "" && $0 == ENVIRON["block"]) at = " position " handle }
    !(rule in has) { print (at ? "insert" : "add") " rule " ENVIRON["chain"] at " " $0 }
  ' | nft -f /dev/stdin || status=1
}
""",
}
_CALL = re.compile(r"^(add_(?:iptables|nft) .*) <<'END'\n((?:.*\n)*?)END$", re.M)


class Place(Struct, frozen=True, order=True):
    """The words of one call."""

    function: str
    program_or_family: str
    table: str
    chain: str
    block: str = ""

    def lines(self, openings: Openings) -> list[str]:
        if self.function == "add_nft":
            return [line for opening in openings for line in statements(opening, self.program_or_family)]
        return [line for opening in openings for line in iptables.rule_lines(self.chain, opening)]

    def openings(self, lines: str) -> Openings:
        if self.function == "add_nft":
            where = self.program_or_family, self.table, self.chain
            return NftScript(lines, where).openings(where)
        version = 6 if self.program_or_family.startswith("ip6") else 4
        table = iptables.parse(f"*filter\n:{self.chain} - [0:0]\n{lines}COMMIT\n", version)["filter"]
        return separate(table.chains[self.chain], table.peers).openings.unplaced()


def parse(text: str) -> dict[Place, Openings]:
    """Raises ValueError for a text of another format."""
    try:
        places = ((Place(*shlex.split(call[1])), call[2]) for call in _CALL.finditer(text))
        found = {place: place.openings(lines) for place, lines in places}
    except TypeError:
        raise ValueError("a call has other words") from None
    if text and not text.startswith(HEADER):
        raise ValueError("its first line is not that of this release")
    return found


def render(saved: Mapping[Place, Openings]) -> str:
    parts = [HEADER, "status=0\n", *(_FUNCTIONS[name] for name in sorted({each.function for each in saved}))]
    for place in sorted(saved):
        lines = "".join(f"{line}\n" for line in place.lines(saved[place]))
        parts.append(f"\n{shlex.join(astuple(place))} <<'END'\n{lines}END\n")
    return "".join(parts) + "\nexit $status\n"
