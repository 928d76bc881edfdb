from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import AliasChoices, Field

from remedy.node.outcomes import Planned, Result
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.messages import as_message
from remedy.resources.types import OneOrMore


class Assert(Resource):
    """```yaml
    - assert: {that: facts.ascend.present, fail_msg: This is not an Ascend node}
    ```

    Stops the node unless every condition holds. On failure, `register` gets `assertion` and `msg`.
    """

    nature: ClassVar = "note"
    unrendered: ClassVar = frozenset({"that", "fail_msg", "msg", "success_msg"})
    conditions: ClassVar = frozenset({"that"})

    that: OneOrMore[Any] = Field(description="Conditions, as in `when`.")
    fail_msg: Any = Field(
        None, validation_alias=AliasChoices("fail_msg", "msg"), description="Said on failure."
    )
    success_msg: Any = Field(None, description="Said when all hold.")
    quiet: bool = Field(False, description="Say nothing when all hold.")

    def plan(self, node: View) -> Iterator[Planned]:
        for condition in self.that:
            if not node.variables.holds([condition]):
                said = node.variables.value(self.fail_msg)
                values = {
                    "assertion": str(condition),
                    "evaluated_to": False,
                    "msg": said or "Assertion failed",
                }
                yield Result(
                    failed=True, message=as_message(said or f"does not hold: {condition}"), values=values
                )
                return
        said = node.variables.value(self.success_msg)
        message = "" if self.quiet else as_message(said)
        yield Result(message=message, values={"msg": said or "All assertions passed"})


RESOURCE = Assert
