from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Annotated

from msgspec.structs import replace
from pydantic import AfterValidator, Field

from remedy.common.masking import redact
from remedy.node.outcomes import Action, Planned
from remedy.node.view import View
from remedy.resources.shared.programs import ProgramResource, not_blank
from remedy.resources.types import Argument, Line

_FROM_ENVIRONMENT = 'eval "unset REMEDY_SCRIPT; $REMEDY_SCRIPT"'


class Shell(ProgramResource):
    """```yaml
    - shell: lsmod | grep -c nvidia
      changed_when: false
      register: modules
    - shell: {cmd: ./install.sh > install.log, chdir: /opt/cann, creates: install.log}
    ```

    Runs text in a shell, and is otherwise as `command`. Put a variable into the text with `| quote`.
    """

    cmd: Annotated[Argument, AfterValidator(not_blank)] = Field(description="What the shell runs.")
    executable: Line = Field("/bin/sh", description="The shell.")

    @property
    def written(self) -> str:
        return self.cmd

    @property
    def summary(self) -> str:
        return self.cmd.strip()

    def words(self, node: View) -> tuple[str, ...]:
        return self.executable, "-c", self.cmd

    def plan(self, node: View) -> Iterator[Planned]:
        for step in super().plan(node):
            if isinstance(step, Action) and self._is_hidden(node):
                argv, env = (self.executable, "-c", _FROM_ENVIRONMENT), ("REMEDY_SCRIPT", self.cmd)
                step = replace(step, command=replace(step.command, argv=argv, env=(*step.command.env, env)))
            yield step

    def _is_hidden(self, node: View) -> bool:
        """Every account can read a command line, and only its own an environment."""
        is_posix = posixpath.basename(self.executable) in ("sh", "bash", "dash", "ash", "ksh", "zsh")
        return is_posix and redact(self.cmd, node.secrets()) != self.cmd


RESOURCE = Shell
