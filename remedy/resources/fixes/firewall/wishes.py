"""What one task wants of the firewall, and what that means for the openings that remedy made before."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from remedy.formats.firewall.bans import (
    is_few,
    is_no_ban_of_addresses,
)
from remedy.formats.firewall.openings import Opening, Openings
from remedy.formats.firewall.regions import Region
from remedy.formats.firewall.rules import ALL, ANY
from remedy.formats.firewall.spans import ALL_PORTS, ANYONE, NONE, Spans
from remedy.formats.firewall.walk import Counts

PLAIN_TAG = "remedy"


class PortWish(Struct, frozen=True):
    opens: bool
    owner: str
    protocol: str
    peers: Spans
    ports: Spans
    kind: str = ""  # ALL or ANY; empty where the task names both ports and peers

    @property
    def tag(self) -> str:
        return self.owner + self.kind

    @property
    def region(self) -> Region:
        return Region.of([(self.peers, self.ports)])

    def owns(self, opening: Opening) -> bool:
        return (opening.owner, opening.protocol) == (self.owner, self.protocol)

    @property
    def counts(self) -> Counts | None:
        """The drops that it has to get past, where those are not all."""
        return is_no_ban_of_addresses if self.kind == ANY else None

    def share(self, opening: Opening) -> Region:
        """The part of an opening that is there for this wish."""
        if not self.owns(opening) or opening.kind not in (self.kind, ""):
            return Region()
        if opening.kind == self.kind:
            return opening.region & self.region
        # Earlier releases marked no kind, which then shows in the width alone.
        if self.kind == ALL:
            first, end = ALL_PORTS.edges
            wide = [box for box in opening.region.boxes if first in box[1] and end - 1 in box[1]]
        else:
            wide = [(ANYONE, ports) for peers, ports in opening.region.boxes if not is_few(peers)]
        return Region.of(wide) & opening.region & self.region

    def alone_in(self, openings: Openings) -> Openings:
        return openings.changed(self.share)

    def taken_out_of(self, openings: Openings, part: Region | None = None) -> Openings:
        """Less its share, or this part of it."""
        left = openings.changed(lambda each: each.region - (self.share(each) & (part or self.region)))
        return replace(left, cause=openings.cause)

    def giving_way(self, opening: Opening, bans: Region) -> Iterator[Opening]:
        """What is left of an opening for all ports, beside these bans."""
        share = self.share(opening)
        if share & bans:
            yield replace(opening, region=opening.region - share)
            yield replace(opening, tag=opening.tag if opening.kind else self.tag, region=share - bans)
        else:
            yield opening

    def takes_from(self, opening: Opening) -> Region:
        """A group's ports close to those who have left it. Sources are taken from every opening."""
        if self.opens:
            gone = ANYONE - self.peers if self.owner != PLAIN_TAG and self.owns(opening) else NONE
        else:
            applies = self.owns(opening) or (self.owner == PLAIN_TAG and self.protocol == opening.protocol)
            gone = self.peers if applies else NONE
        return Region.of([(gone, self.ports)])

    def denies(self, other: PortWish) -> bool:
        """Taking everything back, and then opening to fewer, is no contradiction."""
        if self.opens or not other.opens or self.protocol != other.protocol or not self.ports & other.ports:
            return False
        if self.owner != PLAIN_TAG:
            return self.owner == other.owner
        return other.peers == ANYONE if self.peers == ANYONE else bool(self.peers & other.peers)


Bans = Mapping[PortWish, Region]  # what each wish for all ports leaves shut


def without(openings: Openings, bans: Bans) -> Openings:
    for wish, banned in bans.items():
        openings = Openings.of(part for opening in openings for part in wish.giving_way(opening, banned))
    return openings
