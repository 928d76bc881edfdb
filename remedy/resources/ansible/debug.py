from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from remedy.common.errors import Origin, TaskError
from remedy.common.source import Text, origin_of
from remedy.node.outcomes import Planned, Result
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.messages import as_message

UNDEFINED = "VARIABLE IS NOT DEFINED!"
_DOTTED_NAME = re.compile(r"[A-Za-z_]\w*(\.\w+|\[\d+\])*")


class Debug(Resource):
    """```yaml
    - debug: {msg: "{{ inventory_hostname }} has rank {{ rank }}"}
    - debug: {var: gpus.stdout_lines}
    ```

    Puts a message or a variable's value into the report.
    """

    nature: ClassVar = "note"
    unrendered: ClassVar = frozenset({"msg", "var"})
    conditions: ClassVar = frozenset({"var"})

    msg: Any = Field("Hello world!", description="What to say.")
    var: Any = Field(None, description="A variable or an expression, without braces, in place of `msg`.")
    verbosity: int = Field(0, ge=0, description="Say it only with at least this many `-v`.")

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if {"msg", "var"} <= self.model_fields_set:
            raise ValueError("give msg or var, not both")
        if self.var is not None and not isinstance(self.var, str):
            raise ValueError("var takes the name of a variable")
        return self

    def plan(self, node: View) -> Iterator[Planned]:
        if self.verbosity and self.verbosity > int(str(node.variables.get("ansible_verbosity"))):
            yield Result(values={"skipped": True})
        elif self.var is None:
            value = node.variables.value(self.msg)
            yield Result(message=as_message(value), values={"msg": value})
        else:
            name = self._expression(node)
            template = f"{{{{ ({name}) | default('{UNDEFINED}') }}}}"
            value = node.variables.value(Text(template, origin_of(self.var) or Origin("")))
            shown = as_message(value)
            joint = "\n" if "\n" in shown else " "
            yield Result(message=f"{name}:{joint}{shown}", values={name: value})

    def _expression(self, node: View) -> str:
        if "{{" not in self.var:
            return str(self.var)
        # What a template gives may come from a node, so it is never taken for more than a name.
        name = node.variables.value(self.var)
        if not isinstance(name, str) or not _DOTTED_NAME.fullmatch(name):
            raise TaskError("var takes the name of a variable: leave the braces out, or use msg")
        return name


RESOURCE = Debug
