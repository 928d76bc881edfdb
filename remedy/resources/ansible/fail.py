from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field

from remedy.node.outcomes import Planned, Result
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.messages import as_message


class Fail(Resource):
    """```yaml
    - fail: {msg: "{{ inventory_hostname }} has no rank"}
      when: rank is not defined
    ```

    Stops the node, with a message.
    """

    nature: ClassVar = "note"

    msg: Any = Field("Failed as requested from task", description="What to say.")

    def plan(self, node: View) -> Iterator[Planned]:
        yield Result(failed=True, message=as_message(self.msg), values={"msg": self.msg})


RESOURCE = Fail
