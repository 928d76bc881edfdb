"""A section of facts in parts, so that a cheap fact never waits for a slow tool."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

from remedy.common.errors import TaskError
from remedy.node.reads import Read
from remedy.node.view import View

T = TypeVar("T")

Facts = dict[str, Any]
Part = Callable[[View], Facts]
Reader = Callable[[View], object]


class Section:
    """Each part is a function that gives some of the section's facts."""

    def __init__(self) -> None:
        self.parts: dict[str, Part] = {}
        self.in_playbooks: dict[str, Part] = {}  # what playbooks get besides, or instead

    def part(self, names: str, *, unknown: str | None = None) -> Callable[[Part], Part]:
        """With `unknown`, a TaskError makes each fact None and becomes the fact of that name."""

        def add(read: Part) -> Part:
            def stated(node: View) -> Facts:
                if unknown is None:
                    return read(node)
                try:
                    return dict.fromkeys([*names.split(), unknown]) | read(node)
                except TaskError as error:
                    return dict.fromkeys(names.split()) | {unknown: str(error)}

            kept: Part = partial(read_once, reader=stated)
            self.parts |= dict.fromkeys([*names.split(), *filter(None, [unknown])], kept)
            return kept

        return add


def read_together(node: View, readers: Iterable[Callable[[View], object]]) -> None:
    """Runs readers that keep their results, with one request for each stage of all of them."""
    node.prefetch([partial(reader, node) for reader in readers])


def read_once(node: View, reader: Callable[[View], T]) -> T:
    """Keeps the result under the key that playbooks' `facts` use."""
    return node.derive(reader, partial(reader, node))


def get_or(node: View, read: Read[T], otherwise: T) -> T:
    """For a read whose refusal only means that this place has nothing to offer."""
    try:
        return node.get(read)
    except TaskError:
        return otherwise


class IndexedFact(Mapping[str, Any]):
    """A fact that takes an argument, written as an index. It lists nothing."""

    def __init__(self, answer: Callable[[str], Any]) -> None:
        self._answer = answer

    def __getitem__(self, argument: object) -> Any:
        if isinstance(argument, list):
            argument = ",".join(map(str, argument))
        return self._answer("" if argument is None else str(argument))

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0
