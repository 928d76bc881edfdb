from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field

from remedy.node.outcomes import Planned, Problem
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.messages import as_message
from remedy.resources.types import OneOrMore


class CheckThat(Resource):
    """```yaml
    - name: Every chip is healthy
      check_that:
        that: facts.ascend.unhealthy == []
        fail_msg: "{{ facts.ascend.chips_unknown or facts.ascend.unhealthy }}"
    ```

    Like `assert`, but a check: it waits for the changes before it, and a failure stops nothing.
    """

    nature: ClassVar = "probe"
    unrendered: ClassVar = frozenset({"that", "fail_msg"})
    conditions: ClassVar = frozenset({"that"})

    that: OneOrMore[Any] = Field(description="Conditions, as in `when`.")
    fail_msg: Any = Field(None, description="Said on failure.")

    def reads(self, node: View) -> Iterator[Read[Any]]:
        node.variables.holds(self.that)  # asks for the facts that they name
        yield from ()

    def plan(self, node: View) -> Iterator[Planned]:
        for condition in self.that:
            if not node.variables.holds([condition]):
                yield Problem(
                    as_message(node.variables.value(self.fail_msg) or f"does not hold: {condition}")
                )
                return


RESOURCE = CheckThat
