"""How `serial` and the failure limits cut a play's hosts into cohorts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from remedy.common.errors import InputError
from remedy.common.source import origin_of
from remedy.playbook.plays import Play
from remedy.playbook.templating.scope import Scope


def cohort_sizes(play: Play, scope: Scope, hosts: int) -> list[int]:
    """The last size repeats."""
    value = scope.value(play.serial)
    sizes = []
    for each in value if isinstance(value, list) else [value]:
        text = str(each or 0).strip()
        try:
            size = max(1, int(hosts * float(text[:-1]) / 100)) if text.endswith("%") else int(text)
        except (ValueError, OverflowError):
            cause = f"serial takes counts and percentages, not {each!r:.40}"
            raise InputError(cause, origin_of(play.serial) or play.origin) from None
        sizes.append(size if size > 0 else max(hosts, 1))
    return sizes or [max(hosts, 1)]


def cohorts(names: Sequence[str], sizes: Sequence[int]) -> list[list[str]]:
    rest = iter(names)
    cuts = (
        list(itertools.islice(rest, size)) for size in itertools.chain(sizes, itertools.repeat(sizes[-1]))
    )
    return list(itertools.takewhile(bool, cuts))


def tolerated_failures(play: Play, size: int) -> int | None:
    if play.any_errors_fatal:
        return 0
    return None if play.max_fail_percentage is None else int(size * play.max_fail_percentage / 100)
