from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.common.hints import suggestion
from remedy.common.values import PartlyCompared
from remedy.facts.address import ROUTES, Addresses
from remedy.facts.network import Links, cluster_interface
from remedy.formats.hardware.links import Link
from remedy.node.changes import Change, Step, Target
from remedy.node.outcomes import Edit, Finding, Planned, Problem
from remedy.node.reads import Call, Matches, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.types import Line

IPV6_MINIMUM = (
    1280  # below it the kernel deletes the interface's IPv6 addresses, and no undo brings them back
)


class CallOff(Read[bool], frozen=True):
    """Ends a watchdog. False where it has acted already."""

    op = "call_off"
    flag: str

    def parse(self, answer: Any) -> bool:
        return bool(answer)


class InterfaceMtu(Target[int], PartlyCompared, frozen=True):
    kind = "mtu.interface"
    interface: str
    patience: float = 60

    def compared(self) -> object:
        return self.interface

    @property
    def label(self) -> str:
        return f"interface {self.interface}"

    def link(self, node: View) -> Link:
        links = node.get(Links())
        if self.interface not in links:
            raise TaskError(f"there is no interface {self.interface}{suggestion(self.interface, links)}")
        return links[self.interface]

    def flag(self, node: View) -> str:
        """The file that exists while this run's watchdog waits."""
        return f"/run/remedy-mtu-{self.link(node).number}-{node.fleet.run_id}"

    def observe(self, node: View) -> int:
        return self.link(node).mtu

    def describe(self, state: int) -> str:
        return f"mtu {state}\n"

    def change(self, node: View, before: int, after: int) -> Change:
        # The kernel lowers the VLANs on an interface with it, and does not raise them again.
        lowered = [link for link in _stacked_on(self.link(node), node) if link.mtu > after]
        back = [[self.interface, before], *([link.name, link.mtu] for link in lowered)]
        flag = self.flag(node)
        watchdog = Call("watchdog", {"flag": flag, "seconds": self.patience, "mtus": back})
        steps = (
            Step(watchdog, Call("call_off", {"flag": flag})),
            Step(Call("set_mtus", {"mtus": [[self.interface, after]]}), Call("set_mtus", {"mtus": back})),
        )
        return Change(steps=steps, notes=("until reboot", *(f"lowers {link.name} too" for link in lowered)))


def _stacked_on(base: Link, node: View) -> list[Link]:
    """Lower ones first."""
    stack = [base]
    for lower in stack:
        stack += [
            link for link in node.get(Links()).values() if link.parent == lower.number and link not in stack
        ]
    return stack[1:]


class Mtu(Resource):
    """```yaml
    - name: Jumbo frames on the cluster network
      mtu: {mtu: 9000}
    ```

    Sets an interface's MTU, until reboot. A watchdog on the node puts the old one back unless remedy can log
    in again and call it off. Many NICs drop their link for a moment when their MTU changes.
    """

    nature: ClassVar = "probe"  # written on its own, so that no other change keeps the watchdog waiting

    mtu: int = Field(ge=IPV6_MINIMUM, le=65536, description="In bytes.")
    interface: Line | None = Field(None, description="Default: the one that holds the cluster address.")
    undo_after: float = Field(60, ge=1, le=3600, description="Seconds that the watchdog waits.")

    def _target(self, node: View) -> InterfaceMtu:
        return InterfaceMtu(self.interface or cluster_interface(node)["name"], self.undo_after)

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from (Links(), Addresses(), ROUTES)

    def plan(self, node: View) -> Iterator[Planned]:
        target = self._target(node)
        node.claim(f"the MTU of {target.interface}", self.mtu)
        yield Edit(target, self.mtu)

    def verify(self, node: View) -> Iterator[Finding]:
        target = self._target(node)
        flag = target.flag(node)
        put_back = (
            f"remedy could not reach the node within {self.undo_after:g} s, so the watchdog put the MTU back"
        )
        if not node.get(Matches(flag)):
            if target.observe(node) != self.mtu:
                yield Problem(put_back, undo=True)
        elif not node.derive(flag, lambda: node.fleet.can_log_in_again(node.name)):
            yield Problem(f"with the MTU {self.mtu}, a new login fails", undo=True)
        elif not node.get(CallOff(flag)):
            yield Problem(put_back, undo=True)


RESOURCE = Mtu
