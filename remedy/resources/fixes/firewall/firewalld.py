"""firewalld: rich rules, at run time and in the permanent configuration. Reading starts no firewall-cmd."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from remedy.common.errors import CannotTell
from remedy.formats.firewall import firewalld
from remedy.formats.firewall.firewalld import ListedRule, RichRule, entries_of, list_text, openings_of
from remedy.formats.firewall.openings import Chain, Opening, Openings, box_of, separate
from remedy.formats.firewall.regions import Box, Region
from remedy.formats.firewall.rules import ALL, IS_NEW, LATE, Rule, RuleTable
from remedy.formats.firewall.spans import Spans
from remedy.formats.firewall.walk import Walk
from remedy.node.changes import Change, Step
from remedy.node.outcomes import Edit
from remedy.node.reads import Call, Contents, MatchingContents, Read
from remedy.node.view import View
from remedy.resources.fixes.firewall.firewalld_scripts import AT_RUN_TIME, PERMANENTLY, WRITE_LIST
from remedy.resources.fixes.firewall.goal import Goal
from remedy.resources.fixes.firewall.survey import TableId, tables, ways
from remedy.resources.fixes.firewall.targets import (
    ChainTarget,
    Live,
    OwnRules,
    Persisted,
    RuleKeeper,
    cause_of,
    script,
)
from remedy.resources.fixes.firewall.wishes import without

LISTS = MatchingContents("/etc/firewalld/remedy-*")
_CONFIGURATION = Contents("/etc/firewalld/firewalld.conf")
_ZONE_FILES = [MatchingContents(f"{folder}/firewalld/zones/*.xml") for folder in ("/usr/lib", "/etc")]
READS: tuple[Read[Any], ...] = (LISTS, _CONFIGURATION, *_ZONE_FILES)
_RULES_A_CALL = 2000  # well inside the kernel's limit on a command line


class ZoneChain(ChainTarget, frozen=True):
    """`chain` is where the zone's rich rules land."""

    kind = "firewall.firewalld"
    zone: str

    @property
    def late(self) -> bool:
        return self.chain.endswith("_post")

    @property
    def tag_suffix(self) -> str:
        return LATE if self.late else ""

    @property
    def label(self) -> str:
        ipv6 = " (IPv6)" if self.family == "ip6" else ""
        return f"firewalld zone {self.zone}{ipv6}{', behind its own rules' if self.late else ''}"

    def entries(self, node: View) -> tuple[ListedRule, ...]:
        return tuple(entry for entry in _listed(node, self.zone) if entry[1].late == self.late)

    def separate(self, node: View, table: RuleTable) -> Chain:
        return _separated(table, self.chain, self.entries(node))

    def index_for(self, node: View, walk: Walk) -> int:
        # firewalld sets the order: a rule cannot be moved up.
        return max((opening.at for opening in self.observe(node)), default=0)

    def change(self, node: View, before: Openings, after: Openings) -> Change:
        peers = tables(node)[self.table_id].peers
        running = {(rule.protocol, box_of(rule, peers)) for rule in self.found(node).own}
        old = [entry for entry in self.entries(node) if _key(entry[1], peers) in running]
        kind = f"{self.family}-late" if self.late else self.family
        steps = _steps(node, self.zone, kind, old, after, not self.chain.endswith("_allow"))
        return Change(steps=steps, notes=cause_of(after))


class PermanentZone(OwnRules, frozen=True):
    kind = "firewall.firewalld-permanent"
    zone: str

    @property
    def label(self) -> str:
        return f"firewalld zone {self.zone}, permanent"

    def observe(self, node: View) -> Openings:
        return openings_of(self._entries(node))

    def change(self, node: View, before: Openings, after: Openings) -> Change:
        old = self._entries(node)
        running = [zone for table_id, table in tables(node).items() for zone in _zones(node, table_id, table)]
        signs = [_zone_files(node)[self.zone].rules[rule] for _, rule in old]
        prioritised = any(signs or [zone.chain.endswith("_pre") for zone in running])
        return Change(steps=_steps(node, self.zone, "permanent", old, after, prioritised))

    def _entries(self, node: View) -> list[ListedRule]:
        zone = _zone_files(node).get(self.zone)
        return [entry for entry in _listed(node, self.zone) if zone and entry[1] in zone.rules]


def _steps(
    node: View, zone: str, kind: str, old: Sequence[ListedRule], after: Openings, prioritised: bool
) -> tuple[Step, ...]:
    """The list names a rule for as long as it may exist, and new rules come before old ones go."""
    new = entries_of(after)
    path = f"/etc/firewalld/remedy-{zone}.{kind}"
    listed = node.get(LISTS).get(path, "")
    both = list_text([*firewalld.parse_list(listed), *old, *new])

    def listing(text: str) -> Call:
        return script(WRITE_LIST, path, stdin=text)

    def changing(verb: str, rules: Sequence[RichRule], text: str) -> Call:
        words = [f"--{verb}-rich-rule={rule.text(prioritised=prioritised)}" for rule in rules]
        elements = "".join(
            f"{rule.element(prioritised=prioritised)}\n" for rule in rules if kind == "permanent"
        )
        return script(text, f"--zone={zone}", *words, stdin=elements, timeout=120 + len(rules))

    had, has = ({rule: None for _, rule in entries} for entries in (old, new))
    steps = [Step(listing(both), listing(listed))]
    how = PERMANENTLY if kind == "permanent" else AT_RUN_TIME
    known = {rule for _, rule in _listed(node, zone)}
    for verb, opposite, these, those in (("add", "remove", has, had), ("remove", "add", had, has)):
        rules = [rule for rule in these if rule not in those]
        for start in range(0, len(rules), _RULES_A_CALL):
            some = rules[start : start + _RULES_A_CALL]
            # By the time of a rollback, a reload may have set a new permanent rule running.
            reloaded = kind == "permanent" and known.isdisjoint(some)
            undoing = f"{how}\n{AT_RUN_TIME}" if reloaded else how
            steps.append(Step(changing(verb, some, how), changing(opposite, some, undoing)))
    if list_text(new) != both:
        steps.append(Step(listing(list_text(new)), listing(both)))
    return tuple(steps)


def _lists(node: View) -> dict[str, str]:
    texts: dict[str, str] = defaultdict(str)
    for path, text in node.get(LISTS).items():
        texts[posixpath.basename(path).removeprefix("remedy-").rpartition(".")[0]] += text
    return texts


def _listed(node: View, zone: str) -> tuple[ListedRule, ...]:
    """From all of a zone's lists, because a reload turns permanent rules into running ones."""
    return _parsed_list(_lists(node).get(zone, ""))


@lru_cache(16)
def _parsed_list(text: str) -> tuple[ListedRule, ...]:
    return tuple(dict.fromkeys(firewalld.parse_list(text)))


def _key(rule: RichRule, peers: Spans) -> tuple[str | None, Box]:
    sources, ports = rule.box
    return rule.protocol, (sources & peers, ports)


@lru_cache(16)
def _separated(table: RuleTable, chain: str, listed: tuple[ListedRule, ...]) -> Chain:
    tags = defaultdict(list)
    for tag, rule in listed:
        tags[_key(rule, table.peers)].append(tag)

    def tags_of(rule: Rule) -> list[str]:
        plain = replace(rule, tests=()) if rule.tests == (IS_NEW,) else rule
        return tags.get((rule.protocol, box_of(rule, table.peers)), []) if plain.is_opening else []

    return separate(table.chains.get(chain, ()), table.peers, tags_of)


_parsed_zone = lru_cache(64)(firewalld.parse_zone)


def _zone_texts(node: View) -> dict[str, str]:
    node.load(READS)
    files = {path: text for read in _ZONE_FILES for path, text in node.get(read).items()}
    return {posixpath.basename(path).removesuffix(".xml"): text for path, text in files.items()}


def _zone_files(node: View) -> dict[str, firewalld.Zone]:
    zones = {}
    for name, text in _zone_texts(node).items():
        try:
            zones[name] = _parsed_zone(text)
        except ValueError as error:
            raise CannotTell(f"cannot read firewalld's zone file {name}.xml: {error}") from None
    return zones


def owns(table_id: TableId) -> bool:
    """Whether the table is firewalld's alone, so that nothing else may put a rule in it."""
    return table_id.tool == "nft" and table_id.table == "firewalld"


def _zones(node: View, table_id: TableId, table: RuleTable) -> list[ZoneChain]:
    if not owns(table_id) and not (table_id.table == "filter" and "INPUT_direct" in table.chains):
        return []
    zones = []
    for name in _zone_texts(node):
        chain = f"filter_IN_{name}" if owns(table_id) else f"IN_{name}"
        if f"{chain}_allow" in table.chains:
            # Before version 0.7, rich rules have no priority.
            zones.append(
                ZoneChain(
                    table_id.tool,
                    table_id.family,
                    table_id.table,
                    f"{chain}_pre" if f"{chain}_pre" in table.chains else f"{chain}_allow",
                    name,
                )
            )
    return zones


def targets(node: View, table_id: TableId, table: RuleTable) -> list[ZoneChain]:
    zones = _zones(node, table_id, table)
    return [zone for zone in (*zones, *_late(zones)) if zone.entries(node)]


def _late(zones: Sequence[ZoneChain]) -> list[ZoneChain]:
    return [
        ZoneChain(zone.tool, zone.family, zone.table, zone.chain.removesuffix("_pre") + "_post", zone.zone)
        for zone in zones
        if zone.chain.endswith("_pre")
    ]


def keepers(node: View, table_id: TableId, table: RuleTable, *, late: bool) -> Iterator[RuleKeeper]:
    """`late` first tries behind the zone's own rules, where tomorrow's bans win too."""

    def options(walk: Walk) -> list[list[ZoneChain]]:
        blocked = walk.blocked
        entered = {zone: Region.of(walk.entered.get(zone.chain.rpartition("_")[0], ())) for zone in zones}
        chosen = [zone for zone in zones if blocked & entered[zone]]
        return [_late(chosen), chosen] if late else [chosen]

    if zones := _zones(node, table_id, table):
        yield RuleKeeper(options)


def save(goal: Goal, live: Live) -> Iterator[Edit | Persisted]:
    node = goal.node
    wanted = {zone: goal.trimmed(node.state(PermanentZone(zone))) for zone in _lists(node)}
    added: dict[str, list[Opening]] = defaultdict(list)
    for target, openings in live.items():
        if not isinstance(target, ZoneChain):
            continue
        zones, default = _zone_files(node), firewalld.default_zone(node.get(_CONFIGURATION) or "")
        for opening in openings:
            peers = Spans.union(peers for peers, _ in opening.region.boxes)
            # NetworkManager binds interfaces without a trace in the files, so the running zone counts too.
            for name in {target.zone, *firewalld.zones_of(peers, ways(node), zones, default)} & zones.keys():
                if name == target.zone or not zones[name].accepts_all:
                    wanted.setdefault(name, node.state(PermanentZone(name)))
                    added[name].append(opening)
        yield Persisted(target)
    for name in sorted(wanted):
        openings = goal.joined(wanted[name], Openings.of(added[name]))
        if openings and goal.opening(ALL):
            late = [each for each in openings if LATE in each.tag]  # the zone's bans come first anyway
            early = Openings.of(each for each in openings if LATE not in each.tag)
            openings = Openings.of([*late, *without(early, goal.bans_among(_permanent_drops(node, name)))])
        yield Edit(PermanentZone(name), openings)


def _permanent_drops(node: View, name: str) -> list[Rule]:
    zone = _zone_files(node)[name]
    reads = [
        [Contents(f"{folder}/firewalld/services/{service}.xml") for folder in ("/etc", "/usr/lib")]
        for service in zone.dropped_services
    ]
    node.load(read for pair in reads for read in pair)
    drops = list(zone.drops)
    for own, shipped in reads:
        with suppress(ValueError):  # firewalld leaves such a service out too
            drops += firewalld.service_drops(node.get(own) or node.get(shipped) or "")
    return drops
