from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.facts.address import group_addresses
from remedy.job.settings import settings_of
from remedy.job.site import site_of
from remedy.node.outcomes import Finding, Planned
from remedy.node.paths import Attributes, NodePath
from remedy.node.reads import Identity, Read
from remedy.node.view import View
from remedy.resources.base import FindFile, Resource
from remedy.resources.job.job_variables import DEADLINE, LONG_DEADLINE
from remedy.resources.shared.job_files import OPEN_FOLDER, Access, let_through, reading, unreadable
from remedy.resources.shared.launchers import launcher_text
from remedy.resources.types import Line


class PaddlePsStart(Resource):
    """```yaml
    - name: paddle-ps-start runs a job in the node's role
      paddle_ps_start: {servers: pservers, trainers: trainers}
    ```

    Writes the script that gives a parameter-server job its role and its peers' addresses, under the names of
    both the old fluid API and fleet. No shell gets them, because any other Paddle job would obey them too.
    """

    src: Line | None = Field(
        None, description="The script's template, on the controller. Default: remedy's own."
    )
    dest: Line = Field("/usr/local/bin/paddle-ps-start", description="The script.")
    servers: Line = Field(description="The parameter servers: a group or host pattern.")
    trainers: Line = Field(description="The trainers, likewise. A host may be both.")
    port: int = Field(6174, ge=1, le=65535, description="The servers' port.")
    deadline: int | None = Field(
        None,
        ge=1,
        description="`FLAGS_rpc_deadline`, in ms. Default: 300000, or a longer one that a shell has.",
    )
    for_launcher: bool = Field(
        False,
        description="`PADDLE_TRAINERS` holds addresses, as fleet's launcher expects, in place of a count.",
    )

    @classmethod
    def check_files(cls, arguments: Mapping[str, Any], find: FindFile) -> None:
        if isinstance(arguments.get("src"), str):
            find(arguments["src"], "templates")

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield NodePath(node, self.dest).read
        yield from self.proofs(node)

    def plan(self, node: View) -> Iterator[Planned]:
        servers, trainers = (_addresses(node, group) for group in (self.servers, self.trainers))
        if not (own := trainers.get(node.name) or servers.get(node.name)):
            raise TaskError(f"{node.name} is in neither {self.servers} nor {self.trainers}")
        role = "TRAINER" if node.name in trainers else "PSERVER"
        # The old fluid API reads the first of each pair, and fleet the second.
        exports = {
            "PADDLE_PSERVER_IPS": ",".join(servers.values()),
            "PADDLE_PSERVERS_IP_PORT_LIST": ",".join(f"{each}:{self.port}" for each in servers.values()),
            "PADDLE_PSERVER_PORT": self.port,
            "PADDLE_PORT": self.port,
            "PADDLE_CURRENT_IP": own,
            "POD_IP": own,
            "PADDLE_TRAINERS": ",".join(trainers.values()) if self.for_launcher else len(trainers),
            "PADDLE_TRAINERS_NUM": len(trainers),
            "PADDLE_TRAINING_ROLE": role,
            "TRAINING_ROLE": role,
            "PADDLE_TRAINER_ID": list(trainers).index(node.name) if node.name in trainers else 0,
            DEADLINE: self.deadline or _longest_deadline(node),
        }
        variables = {
            "exports": exports,
            "is_server": node.name in servers,
            "is_trainer": node.name in trainers,
            "trainers": len(trainers),
            "python": node.get(Identity()).python,
        }
        script = launcher_text(node, self.src, "paddle-ps-start.j2", variables)
        file = NodePath(node, self.dest)
        yield from file.write(script, Attributes(0o755), parents=OPEN_FOLDER)
        yield from let_through(file, settings_of(node).users)

    def proofs(self, node: View) -> list[Access]:
        return reading(self.dest, settings_of(node).users)

    def verify(self, node: View) -> Iterator[Finding]:
        return unreadable(node, self.proofs(node))


def _addresses(node: View, group: str) -> Mapping[str, str]:
    """A single machine needs no cluster address."""
    site = site_of(node)
    if list(node.fleet.members(site.settings.group)) == [node.name]:
        return {node.name: site.stated_address or site.login_address or "127.0.0.1"}
    return group_addresses(node, group)


def _longest_deadline(node: View) -> int:
    found = (place.variables.get(DEADLINE, "") for place in site_of(node).places)
    return max([LONG_DEADLINE, *(int(text) for text in found if text.isdecimal())])


RESOURCE = PaddlePsStart
