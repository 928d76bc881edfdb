from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.shared.expansion import with_home, with_variables
from remedy.resources.shared.programs import ProgramResource, not_blank
from remedy.resources.types import Argument, Arguments


class RunCommand(ProgramResource):
    """```yaml
    - command: ldconfig
    - command: {argv: [tar, xf, /tmp/cann.tar], chdir: /opt, creates: /opt/cann}
    - command: nvidia-smi -L
      changed_when: false
      register: gpus
    ```

    Runs a program, with no shell: `|`, `>` and `*` are plain text. An audit lists it without running it,
    unless the task says `changed_when: false` or `check_mode: false`. A rollback cannot undo it. `creates`
    and `removes` see the files that earlier tasks would write. `register` gets `rc`, `stdout`,
    `stdout_lines`, `stderr`, `stderr_lines`, `cmd`, `start`, `end` and `delta`.
    """

    cmd: Annotated[Arguments, AfterValidator(not_blank)] | None = Field(
        None, description="The program and its arguments, quoted as in a shell."
    )
    argv: list[Argument] | None = Field(
        None, min_length=1, description="The same as a list, in place of `cmd`."
    )
    expand_argument_vars: bool = Field(
        True, description="Replace `$NAME`, where it is set on the node, and a leading `~`."
    )

    @model_validator(mode="after")
    def _one_command(self) -> Self:
        if (self.cmd is None) == (self.argv is None):
            raise ValueError("give either cmd or argv")
        return self

    @property
    def written(self) -> list[str]:
        return list(self.argv or shlex.split(self.cmd or ""))

    @property
    def summary(self) -> str:
        return shlex.join(self.written) if self.cmd is None else self.cmd.strip()

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from super().reads(node)
        self.words(node)

    def words(self, node: View) -> tuple[str, ...]:
        if not self.expand_argument_vars:
            return tuple(self.written)
        return tuple(with_home(node, with_variables(node, word)) for word in self.written)


RESOURCE = RunCommand
