"""What is known of a node: sections of named values, as text that is already masked."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

# In a key, this parts a thing from one of its properties: "eth0\tmtu". A property is compared only between
# the nodes that have it, so a missing interface is one difference and not six.
OF = "\t"
EVERYTHING = "*"
CONTAINER = "container "  # before a container's name, as an owner
NEEDS_ROOT = "only root may read it"  # the one cause of a gap that is no failure


class Subject(Struct, frozen=True, order=True, array_like=True):
    """What a section is about."""

    topic: str
    owner: str = ""  # of a place: an account, a container or a Python environment
    kind: str = ""  # "command" or "prompt" for a place; else it only keeps a topic's sections apart


class Section(Struct, frozen=True, eq=False):
    """Like nodes share one object, which is what keeps a comparison of many cheap."""

    values: Mapping[str, str] = {}
    unread: Mapping[str, str] = {}  # shell patterns of the keys that are not known, each with the cause

    def knows(self, key: str) -> bool:
        thing = key.partition(OF)[0]
        return key in self.values or not any(fnmatchcase(thing, pattern) for pattern in self.unread)


class NodeState(Struct, frozen=True):
    """A node that lacks a subject, such as a container's variables, is not compared on it."""

    sections: Mapping[Subject, Section]
    names: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    taken: int = 0  # seconds since 1970
    key_id: str = ""  # names the key of its seals, if they have one


def unread(cause: object) -> Section:
    return Section({}, {EVERYTHING: str(cause)})


class Pool:
    """Gives one object for equal sections."""

    def __init__(self) -> None:
        self._known: dict[int, list[Section]] = {}

    def shared(self, section: Section) -> Section:
        candidates = self._known.setdefault(hash(frozenset(section.values.items())), [])
        for known in candidates:
            if known.values == section.values and known.unread == section.unread:
                return known
        candidates.append(section)
        return section
