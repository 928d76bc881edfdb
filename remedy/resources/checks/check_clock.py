from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import ClassVar

from msgspec import Struct

from remedy.common.errors import TaskError
from remedy.facts.devices import output_of
from remedy.job.found import Unread
from remedy.node.outcomes import Note
from remedy.node.reads import Command
from remedy.node.view import View
from remedy.resources.shared.job_resource import GroupCheck, Lack

REFUSED = 300  # seconds, past which munge and Kerberos refuse a credential
MISSED = 15  # and past which torchrun's c10d rendezvous takes a node for dead
_DATE = Command(("date", "+%s"))


class Offset(Struct, frozen=True):
    """How far a node's clock is ahead of the controller's. It was read somewhere within the round trip."""

    seconds: float
    margin: float


class CheckClock(GroupCheck):
    """```yaml
    - name: The nodes' clocks agree
      check_clock:
    ```

    Fails on a node whose clock is over five minutes from most of the others', and gives advice from 15
    seconds. The time that the question took counts in the node's favour.
    """

    nature: ClassVar = "fleet"

    def lacks(self, node: View) -> Iterator[Lack | Note]:
        if self.is_alone(node):
            return
        gaps, troubles = self.of_group(node, _offset, gaps_of)
        if node.name in troubles:
            yield Unread(f"the clock was not read: {troubles[node.name]}")
        elif abs(gap := gaps.get(node.name, 0)) > MISSED:
            yield Lack(
                "clock-skew",
                f"its clock is at least {_span(abs(gap))} {'ahead of' if gap > 0 else 'behind'} its peers'",
                grade="fault" if abs(gap) > REFUSED else "advice",
                fix=f"on {node.name}: sudo timedatectl set-ntp true",
            )


def _offset(node: View) -> Offset:
    before = time.time()
    printed = output_of("date", node.get(_DATE)).strip()
    after = time.time()
    if not printed.isdecimal():
        raise TaskError(f"date printed {printed!r:.40}")
    # `date` rounds down to a whole second.
    return Offset(int(printed) + 0.5 - (before + after) / 2, 0.5 + (after - before) / 2)


def gaps_of(offsets: Mapping[str, Offset]) -> dict[str, float]:
    """How far each clock surely is from the middle one. The controller's decides a tie."""
    if not offsets:
        return {}
    ordered = sorted(offsets.values(), key=lambda each: each.seconds)
    middle = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
    usual = min(middle, key=lambda each: abs(each.seconds))
    gaps = {}
    for name, each in offsets.items():
        gap, margin = each.seconds - usual.seconds, each.margin + usual.margin
        gaps[name] = max(gap - margin, 0) + min(gap + margin, 0)
    return gaps


def _span(seconds: float) -> str:
    size, unit = next(
        each for each in ((86400, "days"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * each[0]
    )
    return f"{int(seconds // size)} {unit}"


RESOURCE = CheckClock
