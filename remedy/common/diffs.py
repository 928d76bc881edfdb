"""Unified diffs whose cost follows the size of the text, not its square."""

import difflib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

CONTEXT = 3
NO_NEWLINE = "\n\\ No newline at end of file"
_LARGE = 2**20  # the cache holds its texts, so it keeps few of this size
_MAX_COMPARISONS = 40_000  # past this, a stretch without a unique common line is shown as replaced whole

Span = tuple[int, int, int, int]  # old start, old end, new start, new end


def hunks(before: str, after: str) -> str:
    """The hunks of a unified diff, without its two header lines. Nodes that share a diff share the work."""
    return (_of_large if len(before) + len(after) > _LARGE else _of_small)(before, after)


def changed_lines(before: str, after: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each hunk of a diff without context: its header, the lines that go and those that come."""
    old, new = _lines(before), _lines(after)
    for a, b, c, d in _differences(old, new):
        yield f"@@ -{_range(a, b)} +{_range(c, d)} @@\n", old[a:b], new[c:d]


def _work_out(before: str, after: str) -> str:
    old, new = _lines(before), _lines(after)
    groups: list[list[Span]] = []
    for span in _differences(old, new):
        if groups and span[0] - groups[-1][-1][1] <= 2 * CONTEXT:
            groups[-1].append(span)
        else:
            groups.append([span])
    return "".join(line for group in groups for line in _hunk(old, new, group))


_of_small, _of_large = lru_cache(maxsize=64)(_work_out), lru_cache(maxsize=4)(_work_out)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [*whole, last + NO_NEWLINE] if last else whole


def _differences(old: Sequence[str], new: Sequence[str]) -> Iterator[Span]:
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    i = j = head
    anchors = _anchors(old[head:old_end], new[head:new_end])
    for next_i, next_j in [*((a + head, b + head) for a, b in anchors), (old_end, new_end)]:
        while i < next_i and j < next_j and old[i] == new[j]:
            i, j = i + 1, j + 1
        if 0 < (next_i - i) * (next_j - j) <= _MAX_COMPARISONS:
            matcher = difflib.SequenceMatcher(None, old[i:next_i], new[j:next_j], autojunk=False)
            for tag, a, b, c, d in matcher.get_opcodes():
                if tag != "equal":
                    yield i + a, i + b, j + c, j + d
        elif i < next_i or j < next_j:
            yield i, next_i, j, next_j
        i, j = next_i + 1, next_j + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of lines that stand once in each text and in the same order (patience diff)."""
    if not old or not new:
        return []
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == 1 and in_old[line] == 1}
    pairs = [(i, place[line]) for i, line in enumerate(old) if line in place]
    tops: list[int] = []
    top_pairs: list[int] = []
    previous: list[int] = []
    for index, (_, j) in enumerate(pairs):
        pile = bisect_left(tops, j)
        previous.append(top_pairs[pile - 1] if pile else -1)
        tops[pile : pile + 1] = [j]
        top_pairs[pile : pile + 1] = [index]
    run = []
    index = top_pairs[-1] if top_pairs else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]


def _hunk(old: Sequence[str], new: Sequence[str], spans: Sequence[Span]) -> Iterator[str]:
    lead, trail = min(CONTEXT, spans[0][0]), min(CONTEXT, len(old) - spans[-1][1])
    at, end = spans[0][0] - lead, spans[-1][1] + trail
    yield f"@@ -{_range(at, end)} +{_range(spans[0][2] - lead, spans[-1][3] + trail)} @@\n"
    for a, b, c, d in [*spans, (end, end, 0, 0)]:
        for sign, lines in ((" ", old[at:a]), ("-", old[a:b]), ("+", new[c:d])):
            if lines:
                yield sign + f"\n{sign}".join(lines) + "\n"
        at = b


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
