from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from pydantic import ConfigDict

from remedy.node.outcomes import Planned, Result, Variables
from remedy.node.view import View
from remedy.resources.base import Resource


class SetFact(Resource):
    """```yaml
    - set_fact: {rank: "{{ groups.trainers.index(inventory_hostname) }}"}
    ```

    Gives this host variables for the rest of the run. Every key is a variable's name, but for `cacheable`:
    nothing is kept from one run to the next.
    """

    model_config = ConfigDict(extra="allow")
    nature: ClassVar = "note"
    open_keys: ClassVar = True

    def plan(self, node: View) -> Iterator[Planned]:
        values = {name: value for name, value in (self.model_extra or {}).items() if name != "cacheable"}
        yield Variables(values)
        yield Result(values={"ansible_facts": values})


RESOURCE = SetFact
