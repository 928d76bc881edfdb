"""Comparing nodes with each other, or each with its saved self."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache, reduce
from operator import or_

from msgspec import Struct

from remedy.common.variants import has_majority
from remedy.comparison.own_words import with_placeholders
from remedy.comparison.secrets import told_apart, unsealed
from remedy.comparison.state import CONTAINER, EVERYTHING, NEEDS_ROOT, OF, NodeState, Section, Subject
from remedy.comparison.tolerance import representatives
from remedy.comparison.topics import TOPICS, is_important, topic_of

# A set of nodes, as the bits of their places in `Comparison.nodes`. Every difference names all the nodes that
# are as usual, and lists of them would grow with the square of the fleet.
Nodes = int
_ORDER = {name: at for at, name in enumerate(TOPICS)}


class Variant(Struct, frozen=True):
    value: str | None  # None: they do not have it
    nodes: Nodes


class Difference(Struct, frozen=True):
    topic: str
    key: str
    subjects: list[Subject]  # the places that differ in just this way
    variants: tuple[Variant, ...]  # the commonest first; against a saved state, the old and the new
    has_usual: bool
    important: bool

    @property
    def name(self) -> str:
        return self.key.replace(OF, " ")

    @property
    def rank(self) -> tuple[bool, int]:
        """The least matters most to training."""
        return not self.important, _ORDER.get(self.topic, len(_ORDER))


class Gap(Struct, frozen=True):
    """Something that was not compared on some nodes."""

    subject: Subject
    pattern: str
    cause: str
    failed: bool  # now, and for another cause than that it needs root
    nodes: Nodes


class Comparison(Struct, frozen=True):
    nodes: Sequence[str]
    differences: Sequence[Difference]
    gaps: Sequence[Gap]
    since: int | None = None  # when the saved state was taken
    came: Sequence[str] = ()
    went: Sequence[str] = ()

    @property
    def differs(self) -> bool:
        return bool(self.differences or self.came or self.went)

    @property
    def unsure(self) -> Nodes:
        """Those on which a read failed, so that they cannot be called alike."""
        return union(gap.nodes for gap in self.gaps if gap.failed)

    def names(self, nodes: Nodes) -> list[str]:
        found = []
        while nodes:
            found.append(self.nodes[at := nodes.bit_length() - 1])
            nodes ^= 1 << at
        return found[::-1]


def union(sets: Iterable[Nodes]) -> Nodes:
    return reduce(or_, sets, 0)


def between(states: Mapping[str, NodeState], ignored: Sequence[str] = ()) -> Comparison:
    found = _Findings(ignored)
    by_subject: dict[Subject, list[tuple[Nodes, NodeState]]] = {}
    for at, state in enumerate(states.values()):
        for subject in state.sections:
            by_subject.setdefault(subject, []).append((1 << at, state))
    for subject, members in by_subject.items():
        holders: dict[Section, Nodes] = {}
        sections = _comparable(subject, [(state.sections[subject], state) for _, state in members])
        for (node, _), section in zip(members, sections, strict=True):
            holders[section] = holders.get(section, 0) | node
        for section, nodes in holders.items():
            found.note_gaps(subject, section.unread, nodes)
        for key, values in _disputed(subject.topic, holders):
            if topic_of(subject.topic).may_be_own(key) and union(values.values()).bit_count() == len(values):
                continue
            ranked = sorted(values.items(), key=lambda each: (-each[1].bit_count(), each[1]))
            has_usual = has_majority([nodes.bit_count() for _, nodes in ranked])
            found.add(subject, key, ranked, has_usual)
    return Comparison(list(states), *found.ordered())


def against(
    saved: Mapping[str, NodeState],
    states: Mapping[str, NodeState],
    inventory: Collection[str],
    ignored: Sequence[str] = (),
) -> Comparison:
    """`inventory` has the hosts that did not answer or are outside the limit too: those have not gone."""
    found = _Findings(ignored)
    changes: dict[tuple[Subject, str, str | None, str | None], Nodes] = {}
    changes_of, bare = cache(_changes), cache(without_seals)
    for at, (name, now) in enumerate(states.items()):
        if not (then := saved.get(name)):
            continue
        for subject in then.sections.keys() ^ now.sections.keys():
            if section := now.sections.get(subject):
                found.note_gaps(subject, section.unread, 1 << at)
            # A container or an environment that came or went is a difference elsewhere.
            if not subject.owner.startswith((CONTAINER, "/")):
                cause = "it was not saved" if section else "only the saved state has it"
                found.note_gaps(subject, {EVERYTHING: cause}, 1 << at, past=True)
        for subject in then.sections.keys() & now.sections.keys():
            old, new = then.sections[subject], now.sections[subject]
            missed = {p: f"when it was saved, {c}" for p, c in old.unread.items() if p not in new.unread}
            if then.key_id != now.key_id:
                missed |= {"secrets": "they were saved under another key"} if bare(new) is not new else {}
                old, new = bare(old), bare(new)
            found.note_gaps(subject, missed, 1 << at, past=True)
            found.note_gaps(subject, new.unread, 1 << at)
            changed = changes_of(subject.topic, old, new)
            if changed and topic_of(subject.topic).personal:
                changed = _changes(subject.topic, *_comparable(subject, [(old, then), (new, now)]))
            for change in changed:
                changes[subject, *change] = changes.get((subject, *change), 0) | 1 << at
    for (subject, key, before, after), nodes in changes.items():
        found.add(subject, key, [(before, nodes), (after, nodes)], True)
    return Comparison(
        list(states),
        *found.ordered(),
        since=max((state.taken for state in saved.values()), default=0),
        came=[name for name in states if name not in saved],
        went=[name for name in saved if name not in inventory],
    )


def without_seals(section: Section) -> Section:
    if not any("\0" in value for value in section.values.values()):
        return section
    return Section({key: unsealed(value) for key, value in section.values.items()}, section.unread)


def _comparable(subject: Subject, members: Sequence[tuple[Section, NodeState]]) -> list[Section]:
    sections = [section for section, _ in members]
    if not topic_of(subject.topic).personal:
        return sections
    return with_placeholders(sections, [state for _, state in members])


def _changes(topic: str, old: Section, new: Section) -> list[tuple[str, str | None, str | None]]:
    if old is new or old.values == new.values:
        return []
    return [(key, old.values.get(key), new.values.get(key)) for key, _ in _disputed(topic, {old: 1, new: 2})]


def _disputed(topic: str, holders: Mapping[Section, Nodes]) -> Iterator[tuple[str, dict[str | None, Nodes]]]:
    """The keys with several values, and who has each. Sections are only set against the commonest."""
    usual = max(holders, key=lambda section: (holders[section].bit_count(), len(section.values)))
    everyone = sum(holders.values())
    departures: dict[str, dict[str | None, Nodes]] = {}
    for section, nodes in holders.items():
        for key in {key for key, _ in section.values.items() ^ usual.values.items()}:
            values, value = departures.setdefault(key, {}), section.values.get(key)
            values[value] = values.get(value, 0) | nodes
    doubtful: dict[frozenset[str], tuple[Section, Nodes]] = {}
    for section, nodes in holders.items():
        if section.unread:
            blank = Section({}, section.unread)
            patterns = frozenset(section.unread)
            doubtful[patterns] = blank, doubtful.get(patterns, (blank, 0))[1] | nodes
    for key, values in departures.items():
        values[usual.values.get(key)] = everyone ^ sum(values.values())
        if lacking := values.pop(None, 0):
            lacking &= ~sum(nodes for blank, nodes in doubtful.values() if not blank.knows(key))
        if lacking and OF not in key and not topic_of(topic).shared_keys:
            values[None] = lacking
        for value, alike in representatives(topic, key, values).items():
            values[alike] |= values.pop(value)
        if len(values) > 1:
            yield key, values


class _Findings:
    def __init__(self, ignored: Sequence[str]) -> None:
        self._ignored = [(topic, name or "*") for topic, _, name in (each.partition(":") for each in ignored)]
        self._differences: dict[object, Difference] = {}
        self._gaps: dict[tuple[Subject, str, str, bool], Nodes] = {}

    def _is_ignored(self, topic: str, key: str) -> bool:
        names = key.replace(OF, " "), key.partition(OF)[0]
        return any(topic == of and fnmatchcase(name, each) for of, each in self._ignored for name in names)

    def add(
        self, subject: Subject, key: str, ranked: Sequence[tuple[str | None, Nodes]], has_usual: bool
    ) -> None:
        if self._is_ignored(topic := subject.topic, key):
            return
        if (identity := (topic, key, *ranked)) not in self._differences:
            shown = told_apart([value for value, _ in ranked])
            variants = tuple(Variant(value, nodes) for value, (_, nodes) in zip(shown, ranked, strict=True))
            important = is_important(topic, key)
            self._differences[identity] = Difference(topic, key, [], variants, has_usual, important)
        self._differences[identity].subjects.append(subject)

    def note_gaps(
        self, subject: Subject, causes: Mapping[str, str], nodes: Nodes, *, past: bool = False
    ) -> None:
        for pattern, cause in causes.items():
            if not self._is_ignored(subject.topic, pattern):
                gap = subject, pattern, cause, not past and cause != NEEDS_ROOT
                self._gaps[gap] = self._gaps.get(gap, 0) | nodes

    def ordered(self) -> tuple[list[Difference], list[Gap]]:
        for difference in self._differences.values():
            difference.subjects.sort()
        differences = sorted(
            self._differences.values(), key=lambda each: (each.rank, each.key, each.subjects)
        )
        return differences, [Gap(*gap, nodes) for gap, nodes in sorted(self._gaps.items())]
