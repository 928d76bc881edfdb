"""What the nodes said of a cause."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

Status = Literal["confirmed", "untested", "ruled-out"]
ORDER: tuple[Status, ...] = ("confirmed", "untested", "ruled-out")


class Answer(Struct, frozen=True):
    status: Status
    reasons: Sequence[str] = ()
    applies: bool = True  # False on a node of another kind, or with nothing to test


class Verdict(Struct, frozen=True):
    hosts: Mapping[str, Answer] = field(default_factory=dict)
    fixes: Sequence[str] = ()  # of a confirmed cause: remedy's command, and what is left to do by hand

    @property
    def status(self) -> Status:
        """One node confirms a cause. To rule it out takes all that could have it."""
        statuses = (answer.status for answer in self.hosts.values() if answer.applies)
        return min(statuses, key=ORDER.index, default="untested")

    @property
    def reason(self) -> str:
        """Why no node was asked."""
        return (
            "" if any(each.applies for each in self.hosts.values()) else "no test of these nodes looks for it"
        )

    def as_json(self) -> dict[str, Any]:
        hosts = {
            name: {"status": each.status, "reason": "\n".join(each.reasons)}
            for name, each in self.hosts.items()
        }
        return {"status": self.status, "reason": self.reason, "hosts": hosts}
