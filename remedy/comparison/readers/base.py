"""A reader gives some of a node's sections. One that fails leaves just its own keys unread."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from remedy.comparison.state import EVERYTHING, Section, Subject
from remedy.node.view import View

Found = Mapping[Subject, Section]
Values = Mapping[str, str]
KEPT = 32  # how many different answers a parser remembers


class Reader(Struct, frozen=True):
    """`read` may be stopped to wait for a request, and is then run again."""

    read: Callable[[View], Found]
    subjects: Sequence[Subject]
    patterns: Sequence[str] = (EVERYTHING,)

    def failed(self, cause: str) -> Found:
        return dict.fromkeys(self.subjects, Section({}, dict.fromkeys(self.patterns, cause)))


def reader(
    topic: str, *patterns: str, kind: str = ""
) -> Callable[[Callable[[View], Values | Section]], Reader]:
    """For a function that gives one topic's values, or those whose keys match `patterns`."""
    subject = Subject(topic, kind=kind)

    def make(read: Callable[[View], Values | Section]) -> Reader:
        def found(node: View) -> Found:
            values = read(node)
            return {subject: values if isinstance(values, Section) else Section(values)}

        return Reader(found, [subject], patterns or (EVERYTHING,))

    return make


def tally(values: Iterable[object]) -> str:
    """For a node's like devices, whose numbers and slots say nothing: "7 x on, 1 x off"."""
    counts = Counter(map(str, values))
    return ", ".join(f"{count} x {value}" for value, count in sorted(counts.items()))
