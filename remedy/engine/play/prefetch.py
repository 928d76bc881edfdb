"""Binds the coming tasks early, so that one request brings what all of them will read."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from remedy.common.errors import InputError, TaskError, Undetermined
from remedy.engine.play.rendering import Bound
from remedy.facts.lazy import FACT_SETTINGS
from remedy.node.observations import Deferred, Observations
from remedy.playbook.plays import Meta, Step, Task, names_set_by
from remedy.playbook.templating.scope import is_template

# How far to look again from a task that could not be bound the first time. It keeps the cost linear.
_SECOND_LOOK = 50

Binder = Callable[[int, Mapping[str, object]], Iterable[Bound]]


class _NotYetSet(Mapping[str, object]):
    """Hides the variables that tasks before `index` are going to set."""

    def __init__(self, set_at: Mapping[str, int], index: int) -> None:
        self._set_at = set_at
        self._index = index
        self.active = True

    def __contains__(self, name: object) -> bool:
        return self.active and isinstance(name, str) and self._set_at.get(name, self._index) < self._index

    def __getitem__(self, name: str) -> object:
        raise Undetermined(name)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


class Lookahead:
    """Over one list of steps. What it binds is used for the run itself, so nothing is rendered twice."""

    def __init__(
        self,
        steps: Sequence[Step],
        seen: Observations,
        binder: Binder,
        ends_stretch: Callable[[Task], bool],
    ) -> None:
        self._steps = steps
        self._seen = seen
        self._binder = binder
        self._ends_stretch = ends_stretch
        self._bound: dict[int, list[Bound]] = {}
        self._horizon = 0
        self._generation = seen.generation

    def take(self, index: int) -> list[Bound] | None:
        """None where the task can only be bound as it runs."""
        if self._generation != self._seen.generation:
            self._bound, self._horizon, self._generation = {}, 0, self._seen.generation
        if index >= self._horizon:
            self._horizon = self._look(index, len(self._steps))
        elif index not in self._bound:
            self._look(index, min(self._horizon, index + _SECOND_LOOK))
        return self._bound.pop(index, None)

    def _look(self, start: int, limit: int) -> int:
        jobs = []
        set_at: dict[str, int] = {}
        end = start
        only_looks = True  # nothing is written between one probe and the next, so they share a request
        for index in range(start, limit):
            step = self._steps[index]
            if not isinstance(step, Task | Meta):
                break
            end = index + 1
            if isinstance(step, Meta):
                continue
            nature = step.resource.nature
            if index > start and self._ends_stretch(step) and not (only_looks and nature == "probe"):
                end = index
                break
            only_looks &= nature == "probe" or (nature == "note" and index > start)
            names = names_set_by(step)
            # A loop that sets variables may read them in its next turn.
            if step.loop and step.register:
                set_at.setdefault(step.register, index - 1)
            if index not in self._bound and not (step.loop and step.resource.open_keys):
                jobs.append(partial(self._bind, index, _NotYetSet(set_at, index)))
            for name in names:
                set_at.setdefault(name, index)
            if not FACT_SETTINGS.isdisjoint(names):
                break
            if is_template(names) or (self._ends_stretch(step) and nature != "probe"):
                break
        self._seen.together(jobs)
        return end

    def _bind(self, index: int, hidden: _NotYetSet) -> None:
        # Whatever is wrong with the task is met again, and reported, when its turn comes.
        with contextlib.suppress(TaskError, InputError, Undetermined):
            if index not in self._bound:
                bound = list(self._binder(index, hidden))
                if any(each.error for each in bound):
                    return
                self._bound[index] = bound
            self._announce(self._bound[index])
        if index in self._bound:
            hidden.active = False

    def _announce(self, bound: Sequence[Bound]) -> None:
        deferred = None
        for each in bound:
            if each.resource and each.view:
                try:
                    each.view.announce(each.resource.reads(each.view))
                except Deferred as wait:
                    deferred = wait
        if deferred:
            raise deferred
