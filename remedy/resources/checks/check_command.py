from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from remedy.common.backtracking import groups_found
from remedy.common.errors import CannotTell, TaskError
from remedy.common.time_limits import matching
from remedy.node.outcomes import Planned, Problem, Result
from remedy.node.reads import Ran
from remedy.node.view import View
from remedy.resources.shared.job_place import JobCheck
from remedy.resources.types import Argument, Line, Str

TAIL_LINES = 10
TAIL_CHARACTERS = 2000


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


class CheckCommand(JobCheck):
    """```yaml
    - name: Paddle sees the NPUs
      check_command:
        cmd: python -c "import paddle; paddle.utils.run_check()"
        expect: PaddlePaddle is installed successfully
        user: ops
    ```

    Runs a command as `ssh USER@node cmd` would, in the user's own shell with its start-up files, or in a
    container. It runs in an audit too, so it must change nothing. A failure shows the end of the output and
    what `remedy diagnose` makes of it. `register` gets `rc`, `stdout` and `stderr`.
    """

    free_form: ClassVar = "cmd"

    cmd: Argument = Field(min_length=1, description="A shell command line. It must end with status 0.")
    chdir: Line | None = Field(None, description="The directory to run it in. Default: the user's home.")
    expect: Annotated[Str, AfterValidator(_pattern)] | None = Field(
        None, description="A regular expression that its output or errors must also contain."
    )

    def plan(self, node: View) -> Iterator[Planned]:
        try:
            ran = self.run_line(node, self._line())
        except CannotTell:
            raise
        except TaskError as error:
            yield _registered(126, "", str(error))
            yield Problem(str(error))
            return
        yield _registered(ran.status, ran.stdout, ran.stderr)
        if fault := self._fault(ran):
            yield Problem("\n".join([fault, *_tail(ran.stdout), *_tail(ran.stderr)]))

    def _line(self) -> str:
        if self.chdir is None:
            return self.cmd
        home, slash, rest = self.chdir.partition("/")
        in_home = re.fullmatch(r"~[\w.-]*", home)
        folder = home + slash + shlex.quote(rest) if in_home else shlex.quote(self.chdir)
        return f"cd {folder} || exit 126\n{self.cmd}"

    def _fault(self, ran: Ran) -> str | None:
        if ran.timed_out:
            return f"no end within {self.timeout:g} s; `timeout` sets the limit"
        if ran.status:
            return f"exit status {ran.status}" if ran.status > 0 else f"killed by signal {-ran.status}"
        expected, output = re.compile(self.expect or "", re.M), f"{ran.stdout}\n{ran.stderr}"
        if not matching([expected], output, groups_found, expected.search, output):
            return f"the output does not match '{self.expect}'"
        return None


def _registered(status: int, stdout: str, stderr: str) -> Result:
    values: dict[str, object] = {"rc": status}
    for name, text in (("stdout", stdout), ("stderr", stderr)):
        values |= {name: text.rstrip("\r\n"), f"{name}_lines": text.splitlines()}
    return Result(values=values)


def _tail(output: str) -> list[str]:
    # Lines go whole or from their start: a secret is masked by the name before it.
    lines = [line for line in output.splitlines() if line.strip()][-TAIL_LINES:]
    return [f"  {line[: TAIL_CHARACTERS // min(len(lines), 5)]}" for line in lines]


RESOURCE = CheckCommand
