"""Sets of ports and addresses, kept as ranges. IPv4 and IPv6 addresses share one axis."""

from __future__ import annotations

import socket
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

Range = tuple[int, int]  # the first number, and the one after the last


class Spans(Struct, frozen=True, order=True):
    """A set of whole numbers. `edges` rises: start, end, start, end..."""

    edges: tuple[int, ...] = ()

    @staticmethod
    def of(ranges: Iterable[Range]) -> Spans:
        edges: list[int] = []
        for start, end in sorted(ranges):
            if edges and start <= edges[-1]:
                edges[-1] = max(end, edges[-1])
            elif start < end:
                edges += (start, end)
        return Spans(tuple(edges))

    @staticmethod
    def union(sets: Iterable[Spans]) -> Spans:
        return Spans.of(chain.from_iterable(sets))

    def __iter__(self) -> Iterator[Range]:
        edges = iter(self.edges)
        return zip(edges, edges, strict=True)

    def __bool__(self) -> bool:
        return bool(self.edges)

    def __contains__(self, number: int) -> bool:
        return bisect_right(self.edges, number) % 2 == 1

    def __or__(self, other: Spans) -> Spans:
        return Spans.union((self, other))

    def __and__(self, other: Spans) -> Spans:
        few, many = self.edges, other.edges
        if len(few) > len(many):
            few, many = many, few
        edges: list[int] = []
        for at in range(0, len(few), 2):
            start, end = few[at], few[at + 1]
            low, high = bisect_right(many, start), bisect_left(many, end)
            if low % 2:
                edges.append(start)
            edges += many[low:high]
            if high % 2:
                edges.append(end)
        return Spans(tuple(edges)) if edges else NONE

    def __sub__(self, other: Spans) -> Spans:
        if not self.edges:
            return self
        gaps = (min(self.edges[0], *other.edges[:1], 0) - 1, *other.edges, _BEYOND)
        return self & Spans(gaps)

    @property
    def size(self) -> int:
        return sum(self.edges[1::2]) - sum(self.edges[::2])

    def covers(self, other: Spans) -> bool:
        return self & other == other


_V6 = 1 << 128  # added to every IPv6 address
_BEYOND = 1 << 130
NONE = Spans()
IPV4 = Spans((0, 1 << 32))
IPV6 = Spans((_V6, 2 * _V6))
ANYONE = IPV4 | IPV6
FAMILIES = {4: IPV4, 6: IPV6}
ALL_PORTS = Spans((1, 65536))


def address(text: str) -> int:
    try:
        if ":" in text:
            return _V6 + int.from_bytes(socket.inet_pton(socket.AF_INET6, text))
        return int.from_bytes(socket.inet_pton(socket.AF_INET, text))
    except OSError:
        raise ValueError(f"{text!r} is not an IP address") from None


def network(text: str) -> Range:
    """An address, ADDRESS/LENGTH, ADDRESS/MASK or FIRST-LAST."""
    if "-" in text:
        first, _, last = text.partition("-")
        return address(first), address(last) + 1
    base, slash, length = text.partition("/")
    start, bits = address(base), 128 if ":" in base else 32
    if not slash:
        return start, start + 1
    size = 1 << (bits - int(length)) if length.isdigit() else (1 << bits) - address(length) % _V6
    if size & (size - 1) or size < 1:
        raise ValueError(f"{text} is not one range of addresses")
    return start & -size, (start & -size) + size


def addresses(texts: Iterable[str]) -> Spans:
    return Spans.of(map(network, texts))


def blocks(spans: Spans) -> Iterator[str]:
    """The fewest ADDRESS/LENGTH that make up exactly these addresses."""
    for start, end in spans:
        family, size, offset = (socket.AF_INET6, 16, _V6) if start >= _V6 else (socket.AF_INET, 4, 0)
        while start < end:
            free = (end - start).bit_length() - 1
            if start:
                free = min(free, (start & -start).bit_length() - 1)
            yield f"{socket.inet_ntop(family, (start - offset).to_bytes(size))}/{size * 8 - free}"
            start += 1 << free


def port(text: str | int) -> int:
    if isinstance(text, int) or text.isdigit():
        return int(text)
    try:
        return socket.getservbyname(text)
    except OSError:
        raise ValueError(f"{text!r} is not a port") from None


def ports(texts: Iterable[str], dash: str = "-") -> Spans:
    ranges = []
    for text in texts:
        first, is_range, last = text.partition(dash)
        ranges.append((port(first or 0), port((last or 65535) if is_range else first) + 1))
    return Spans.of(ranges)


def port_words(spans: Spans, dash: str = "-") -> list[str]:
    return [str(start) if end - start == 1 else f"{start}{dash}{end - 1}" for start, end in spans]
