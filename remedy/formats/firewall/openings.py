"""remedy's own rules in one chain, apart from the rules of others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from remedy.common.values import PartlyCompared
from remedy.formats.firewall.regions import Box, Region
from remedy.formats.firewall.rules import ALL, ANY, PUBLISHED, Rule
from remedy.formats.firewall.spans import ALL_PORTS, ANYONE, FAMILIES, Spans, blocks, port_words
from remedy.formats.firewall.walk import Walk

_WHOLE_FAMILIES = {"0.0.0.0/0": "anyone on IPv4", "::/0": "anyone on IPv6"}


class Opening(Struct, frozen=True):
    at: int  # how many rules of others stand ahead of it
    tag: str
    protocol: str
    region: Region

    @property
    def owner(self) -> str:
        return self.tag.partition("+")[0]

    @property
    def kind(self) -> str:
        return next((kind for kind in (ALL, ANY) if kind in self.tag), "")

    def rules(self) -> Iterator[Rule]:
        for peers, ports in self.region.boxes:
            rule = Rule("accept", protocol=self.protocol)
            if PUBLISHED in self.tag:
                yield replace(rule, translated=True, original_sources=peers, original_ports=ports)
            else:
                yield replace(rule, sources=peers, ports=ports)

    def boxes(self, *, keep_anyone: bool = False) -> Iterator[Box]:
        """Each of one address family, or of both where it is for anyone and the tool can say so."""
        for peers, ports in self.region.boxes:
            families = [ANYONE] if keep_anyone and peers == ANYONE else FAMILIES.values()
            yield from ((part, ports) for family in families if (part := peers & family))


class Openings(PartlyCompared, frozen=True):
    each: tuple[Opening, ...] = ()
    cause: str = ""  # planned only: what blocks without them

    def compared(self) -> object:
        return self.each

    @staticmethod
    def of(parts: Iterable[Opening]) -> Openings:
        boxes: dict[tuple[int, str, str], list[Box]] = defaultdict(list)
        for part in parts:
            boxes[part.at, part.tag, part.protocol] += part.region.boxes
        return Openings(tuple(Opening(*key, Region.of(boxes[key])) for key in sorted(boxes) if boxes[key]))

    def __iter__(self) -> Iterator[Opening]:
        return iter(self.each)

    def __bool__(self) -> bool:
        return bool(self.each)

    def changed(self, region_of: Callable[[Opening], Region]) -> Openings:
        return Openings.of(replace(opening, region=region_of(opening)) for opening in self)

    def adding(self, new: Opening, formerly: Iterable[Opening] = ()) -> Openings:
        """With `new` at its place, or beside its like where they stand or `formerly` stood ahead of it."""

        def alike(opening: Opening) -> bool:
            return (opening.tag, opening.protocol) == (new.tag, new.protocol)

        missing = new.region
        for opening in self:
            if alike(opening) and opening.at <= new.at:
                missing -= opening.region
        places = [each.at for each in (*self, *formerly) if alike(each) and each.at <= new.at]
        if new.kind == ANY:  # its like may stand ahead of a ban
            places = []
        rest = self.changed(lambda each: each.region - missing if alike(each) else each.region)
        return Openings.of([*rest, replace(new, at=max(places, default=new.at), region=missing)])

    def unplaced(self) -> Openings:
        return Openings.of(replace(opening, at=0) for opening in self)

    def describe(self) -> str:
        lines = []
        for opening in self.unplaced():
            group = opening.owner.partition(":")[2]
            for peers, ports in opening.region.boxes:
                what = "all ports" if ports == ALL_PORTS else ",".join(port_words(ports))
                if ALL in opening.tag and ALL_PORTS.size > ports.size > ALL_PORTS.size / 2:
                    what = f"all ports but {','.join(port_words(ALL_PORTS - ports))}"
                what += " (published)" if PUBLISHED in opening.tag else ""
                for who in ["anyone"] if peers == ANYONE else blocks(peers):
                    who = _WHOLE_FAMILIES.get(who, who)
                    lines.append(f"accept {opening.protocol} {what} from {who}{group and f' ({group})'}\n")
        return "".join(lines)


class Chain(Struct, frozen=True):
    """A chain as it was found."""

    others: Sequence[Rule]
    openings: Openings
    own: Sequence[Rule]  # the rules that make up the openings

    def holding(self, openings: Openings) -> list[Rule]:
        rules = list(self.others)
        for opening in reversed(openings.each):
            rules[opening.at : opening.at] = opening.rules()
        return rules

    def index_in(self, name: str, walk: Walk) -> int:
        """The last place at which a rule still wins, so that established traffic seldom has to pass it."""
        if name not in walk.obstacles:
            return len(self.others)
        return sum(1 for rule in walk.chains[name][: walk.obstacles[name]] if rule.text)


def separate(
    rules: Iterable[Rule], peers: Spans, tags_of: Callable[[Rule], Sequence[str]] = lambda rule: rule.tags
) -> Chain:
    others: list[Rule] = []
    own, parts = [], []
    for rule in rules:
        if tags := tags_of(rule):
            own.append(rule)
            region = Region((box_of(rule, peers),))
            parts += [Opening(len(others), tag, rule.protocol or "", region) for tag in tags]
        else:
            others.append(rule)
    return Chain(others, Openings.of(parts), own)


def box_of(rule: Rule, peers: Spans) -> Box:
    sources, ports = (
        (rule.original_sources, rule.original_ports) if rule.translated else (rule.sources, rule.ports)
    )
    return (
        rule.family or peers
    ) if sources is None else sources, ALL_PORTS if ports is None else ports & ALL_PORTS
