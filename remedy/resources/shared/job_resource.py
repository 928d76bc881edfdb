"""What the `job_` resources share: a fault is mended, and advice waits until it is asked for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

from msgspec import Struct
from pydantic import ValidationError

from remedy.common.errors import TaskError
from remedy.job.settings import settings_of
from remedy.job.site import Site, first_reads, site_of
from remedy.node.outcomes import Finding, Note, Planned, Problem, Result
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.base import HARDEN, Resource

ADVICE_SHOWN = 2
# The variable that fills each parameter of a cure.
_HANDED_ON: Mapping[int | str, str] = {
    "ports": "peer_ports",
    "version": "rank_table_version",
    **{name: f"training_{name}" for name in ("image", "command", "mounts", "workdir")},
}

Cure = Iterable[Planned | Resource]


class Lack(Struct, frozen=True):
    """Something that a job lacks on this node."""

    cause: str  # its name in `remedy diagnose`, and the tag that asks for it
    message: str
    cure: Cure | None = None  # a generator, so that it is worked out only when it is due
    # Only its own tag brings up one that is "latent": nothing on the node suggests that a job needs it.
    grade: Literal["fault", "wish", "advice", "latent"] = "fault"

    def is_due(self, node: View) -> bool:
        if self.grade in ("fault", "wish") or node.fleet.asks_for(self.cause):
            return True
        return self.grade == "advice" and self.cure is not None and node.fleet.asks_for(HARDEN)


class JobResource(Resource):
    advises: ClassVar = True
    reported: ClassVar = frozenset({"faults"})

    def lacks(self, node: View, site: Site) -> Iterator[Lack | Note]:
        raise NotImplementedError

    def reads(self, node: View) -> Iterator[Read[Any]]:
        return first_reads(settings_of(node))

    def plan(self, node: View) -> Iterator[Planned | Resource]:
        with stated_values():
            yield from settle(node, self.lacks(node, site_of(node)))

    def verify(self, node: View) -> Iterator[Finding]:
        for lack in self.lacks(node, site_of(node)):
            if isinstance(lack, Lack) and lack.cure is not None and lack.is_due(node):
                yield Problem(f"this was not cured: {lack.message}")


class LocalResource(JobResource):
    """One that needs no peer."""

    def reads(self, node: View) -> Iterator[Read[Any]]:
        node.load(super().reads(node))
        with stated_values():
            list(self.lacks(node, site_of(node)))  # asks for what they are judged by
        yield from ()


@contextmanager
def stated_values() -> Iterator[None]:
    """A cure hands the user's variables on to other resources, which may refuse them."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = _HANDED_ON.get(next(iter(first["loc"]), ""), "a variable of the job")
        cause = first["msg"].removeprefix("Value error, ")
        raise TaskError(f"{name} has a value that cannot be used: {cause[0].lower()}{cause[1:]}") from None


def settle(node: View, found: Iterable[Lack | Note]) -> Iterator[Planned | Resource]:
    """Several playbooks of one run may find the same, and only the first says so."""
    causes: dict[str, None] = {}
    advice: dict[str, bool] = {}
    for lack in list(found):
        is_news = node.is_news(lack.message)
        if isinstance(lack, Note):
            yield from [lack] * is_news
        elif lack.is_due(node):
            causes[lack.cause] = None
            if lack.cure is None:
                yield Problem(lack.message)
            else:
                yield from [Note(lack.message)] * is_news
                yield from lack.cure
        elif lack.grade == "advice" and is_news:
            advice[lack.message] = lack.cure is not None
    if advice:
        more = f"; and {len(advice) - ADVICE_SHOWN} more" * (len(advice) > ADVICE_SHOWN)
        how = f" (--tags {HARDEN})" * any(advice.values())
        yield Note(f"advice: {'; '.join(list(advice)[:ADVICE_SHOWN])}{more}{how}")
    yield Result(values={"faults": list(filter(None, causes))})
