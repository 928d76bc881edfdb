"""A live container's state, as found or as planned."""

from __future__ import annotations

import shlex

from msgspec import Struct, field

from remedy.common.values import PartlyCompared
from remedy.formats.container.inspect import Container
from remedy.formats.container.settings import ContainerSettings


class Recipe(Struct, frozen=True):
    """How a missing container is made."""

    image: str
    command: tuple[str, ...]
    network: str
    restart_policy: str

    def lines(self) -> list[str]:
        return [
            f"image {self.image}",
            *([f"command {shlex.join(self.command)}"] if self.command else []),
            *([f"--network {self.network}"] if self.network else []),
            *([f"--restart {self.restart_policy}"] if self.restart_policy != "no" else []),
        ]


class ContainerState(PartlyCompared, frozen=True, kw_only=True):
    exists: bool = False
    settings: ContainerSettings = field(default_factory=ContainerSettings)

    found: Container | None = None  # the real one, which a plan replaces
    recipe: Recipe | None = None
    # What the plan adds. None in a state that was observed.
    added: ContainerSettings | None = None

    def compared(self) -> object:
        return self.exists, self.settings

    @classmethod
    def of(cls, found: Container | None) -> ContainerState:
        return cls(exists=True, settings=found.settings, found=found) if found else cls()
