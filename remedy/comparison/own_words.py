"""Puts a placeholder where a value holds its node's own name or address, and so must differ.

`VLLM_HOST_IP=10.0.0.1` on that node is like `VLLM_HOST_IP=10.0.0.2` on the next. But `MASTER_ADDR=node1` is
like itself everywhere, on node1 too. So a line is read in the way that most nodes share.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from remedy.comparison.state import NodeState, Pool, Section

OWN_NAME, OWN_ADDRESS = "<own name>", "<own address>"
_MOST_CHOICES = 4  # own words in one line, past which they are all replaced or none
_BETWEEN = "\1"  # a key and a line of its value; neither holds a control character
_NAMES_ONE_NODE = re.compile("master|head|leader|server", re.I)  # so in a tie it is read as it stands
_BEFORE = re.compile(r"(?<![A-Za-z0-9])(?<!\d\.)")
_AFTER = re.compile(r"(?![A-Za-z0-9]|\.\d)")


def with_placeholders(sections: Sequence[Section], nodes: Sequence[NodeState]) -> list[Section]:
    """Each node's section of one subject."""
    holders = Counter(sections)
    if len(holders) == 1:
        return list(sections)
    readings = [_readings(section, node) for section, node in zip(sections, nodes, strict=True)]
    families: dict[str, set[str]] = {}
    for line, forms in (entry for own in readings for entry in own.items()):
        families.setdefault(forms[0], set()).add(line)
    support: Counter[str] = Counter()
    personal = {line for own in readings for line in own}
    lines_of = {section: personal.intersection(_text(section).split("\n")) for section in holders if personal}
    for section, lines in lines_of.items():
        support.update(dict.fromkeys(lines, holders[section]))
    for section, own in zip(sections, readings, strict=True):
        for line, forms in list(own.items()):
            if _has_two(families[forms[0]], lines_of[section]):  # a list of peers, with this node among them
                del own[line]
            else:
                support.update(forms[:-1])

    def best(line: str, forms: list[str]) -> str:
        return max(reversed(forms) if _NAMES_ONE_NODE.search(line) else forms, key=support.__getitem__)

    pool = Pool()
    return [
        pool.shared(_rewritten(section, {line: best(line, own[line]) for line in own})) if own else section
        for section, own in zip(sections, readings, strict=True)
    ]


def _has_two(one: set[str], other: set[str]) -> bool:
    fewer, more = sorted((one, other), key=len)
    shared = filter(more.__contains__, fewer)
    return next(shared, None) is not None and next(shared, None) is not None


@lru_cache(maxsize=8)
def _text(section: Section) -> str:
    return "\n".join(
        f"{key}{_BETWEEN}{line}" for key, value in section.values.items() for line in value.split("\n")
    )


def _mentions(text: str, word: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        if _BEFORE.match(text, at) and _AFTER.match(text, at + len(word)):
            yield at
        at = text.find(word, at + len(word))


def _readings(section: Section, node: NodeState) -> dict[str, list[str]]:
    """The lines with an own word, each with its readings: first with every one replaced, last with none."""
    text = _text(section)
    words = dict.fromkeys(node.names, OWN_NAME) | dict.fromkeys(node.addresses, OWN_ADDRESS)
    by_line: dict[int, dict[int, str]] = {}
    for word in sorted(filter(None, words), key=len):  # a full name wins over the short one
        for at in _mentions(text, word):
            by_line.setdefault(text.rfind("\n", 0, at) + 1, {})[at] = word
    found = {}
    for start, mentions in by_line.items():
        pieces: list[tuple[str, ...]] = []
        done = start
        for at, word in sorted(mentions.items()):
            if at >= done:
                pieces.append((text[done:at] + words[word], text[done:at] + word))
                done = at + len(word)
        end = text.find("\n", done)
        tail = text[done : end if end >= 0 else None]
        choices = product(*pieces) if len(pieces) <= _MOST_CHOICES else zip(*pieces, strict=True)
        forms = ["".join(choice) + tail for choice in choices]
        found[forms[-1]] = forms
    return found


def _rewritten(section: Section, chosen: dict[str, str]) -> Section:
    values = dict(section.values)
    for key in {line.partition(_BETWEEN)[0] for line in chosen} & values.keys():
        lines = (f"{key}{_BETWEEN}{line}" for line in values.pop(key).split("\n"))
        parts = [chosen.get(line, line).partition(_BETWEEN) for line in lines]
        values[parts[0][0]] = "\n".join(line for _, _, line in parts)
    return Section(values, section.unread)
