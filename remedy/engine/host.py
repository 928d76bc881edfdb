"""What a run keeps for one node, from play to play."""

from __future__ import annotations

from msgspec import Struct, field

from remedy.engine.changes.approval import Approval
from remedy.engine.journal.writer import Journal
from remedy.engine.results import HostReport
from remedy.engine.variables.kept import Kept
from remedy.engine.variables.secrets import Secrets
from remedy.node.observations import Observations


class Host(Struct, frozen=True, eq=False):
    name: str
    journal: Journal
    report: HostReport
    writes: bool = False  # the only difference between an apply and an audit
    disrupt: bool = False
    approval: Approval = field(default_factory=Approval)
    kept: Kept = field(default_factory=Kept)
    secrets: Secrets = field(default_factory=Secrets)

    @property
    def seen(self) -> Observations:
        return self.journal.seen

    @property
    def provisional(self) -> bool:
        """Whether an audit has passed something whose effect it cannot predict."""
        return self.approval.unforeseen and not self.writes
