from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from remedy.node.outcomes import Finding, Planned
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.ansible.systemd.resource import Systemd, UnitName
from remedy.resources.base import Resource


class Service(Resource):
    """```yaml
    - service: {name: nvidia-persistenced, state: started, enabled: true}
    ```

    The part of `systemd` that concerns one service, with the same rollback and the same held changes. The
    node must run systemd.
    """

    nature: ClassVar = "action"

    name: UnitName = Field(description="The service.")
    state: Literal["started", "stopped", "restarted", "reloaded"] | None = Field(
        None, description="The last two act on every run, and start a service that is stopped."
    )
    enabled: bool | None = Field(None, description="Whether it starts at boot.")
    use: Literal["auto", "systemd"] = Field("auto", description="The service manager.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.state is None and self.enabled is None:
            raise ValueError("give state or enabled")
        return self

    @property
    def _unit(self) -> Systemd:
        return Systemd.model_validate(self.model_dump(exclude={"use"}))

    def reads(self, node: View) -> Iterable[Read[Any]]:
        return self._unit.reads(node)

    def plan(self, node: View) -> Iterable[Planned]:
        return self._unit.plan(node)

    def verify(self, node: View) -> Iterable[Finding]:
        return self._unit.verify(node)


RESOURCE = Service
