"""Checks that run where a job would: in a user's SSH session, or in a container."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from msgspec.structs import replace
from pydantic import Field, StringConstraints

from remedy.common.errors import TaskError
from remedy.facts.shell import SSH_VARIABLES, shell_reads, ssh_command
from remedy.node.reads import Command, Program, Ran, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.types import Line

ENGINES = (Program("docker"), Program("podman"), Program("nerdctl"))

_MARK = "remedy-started"


class JobCheck(Resource):
    nature: ClassVar = "probe"

    user: Line | None = Field(
        None, description="Default: `become_user`, else the login user; in a container, its own user."
    )
    container: Annotated[Line, StringConstraints(pattern=r"^\w[\w.-]*$")] | None = Field(
        None, description="Run in this container of Docker, Podman or nerdctl, as a plain `docker exec` does."
    )
    timeout: float = Field(
        120, gt=0, le=86400, description="Seconds until it is killed, and the check fails."
    )

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from ENGINES if self.container else shell_reads(self.user or node.user)

    def run_line(self, node: View, line: str, stdin: str = "") -> Ran:
        """In a session the user's own shell reads `line`; in a container, `sh` does."""
        if self.container:
            return self._in_container(node, self.container, line, stdin)
        command = ssh_command(node, self.user or node.user, line, env=node.environment, timeout=self.timeout)
        if "docker" in str(node.variables.get("ansible_connection")):
            # Nobody logs in to a container: a job there starts from the image's variables.
            # Under an inherited SHLVL, bash would skip .bashrc.
            variables = SSH_VARIABLES | {"SHLVL": "0"} | dict(node.environment)
            command = replace(command, clean_env=False, env=tuple(variables.items()))
        return node.get(replace(command, stdin=stdin))

    def _in_container(self, node: View, name: str, line: str, stdin: str) -> Ran:
        node.load(ENGINES)
        # Values go by the client's environment, so that no process list shows them.
        options = [f"--env={variable}" for variable in node.environment] + [f"--user={self.user}"] * bool(
            self.user
        )
        start = "sh", "-c", f'echo "{_MARK} $$"; exec sh -c "$1"', "sh", line
        complaints = []
        for engine in filter(None, map(node.get, ENGINES)):
            argv = engine, "exec", "--interactive", *options, name, *start
            variables = tuple(node.environment.items())
            ran = node.get(Command(argv, user=node.user, env=variables, stdin=stdin, timeout=self.timeout))
            first, _, output = ran.stdout.partition("\n")
            mark, _, pid = first.partition(" ")
            if mark == _MARK and pid.isdecimal():
                if ran.timed_out and int(pid) > 1:  # the end of the client does not end what it started
                    kill = "sh", "-c", f"kill -KILL -{pid} || kill -KILL {pid}"
                    node.get(Command((engine, "exec", "--user=0", name, *kill), user=node.user))
                return replace(ran, stdout=output)
            complaints.append(ran.complaint)
        cause = complaints[0] if complaints else "the node has no docker, podman or nerdctl to enter it with"
        raise TaskError(f"cannot run in {name}: {cause}")
