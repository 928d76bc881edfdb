from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.facts import limits
from remedy.job.containers import NOT_NAMED
from remedy.job.found import Unread
from remedy.job.site import Site
from remedy.node.outcomes import Note
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.ansible.pam_limits import PamLimits
from remedy.resources.shared.job_resource import JobResource, Lack
from remedy.resources.shared.place_changes import change_container

FILE = "/etc/security/limits.d/zz-remedy.conf"
OPEN_FILES = 65536


class JobLimit(JobResource):
    """```yaml
    - name: Jobs may lock memory
      job_limit: {limit: memlock}
    ```

    Raises a limit of the training accounts, as far as the node allows, and lowers none. `memlock` is a fault
    on a node with RDMA, where named training containers get it too, and advice elsewhere. `nofile` is advice,
    unless the variable `open_files` states it.
    """

    limit: Literal["memlock", "nofile"] = Field(description="The limit.")

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from (limits.INIT_STATUS, limits.INIT_USERS, limits.INIT_LIMITS, limits.MOST_FILES)

    def lacks(self, node: View, site: Site) -> Iterator[Lack | Note]:
        ceiling = limits.ceilings(node)[f"{self.limit}_ceiling"]
        stated, cause = site.settings.open_files, f"{self.limit}-too-low"
        is_memlock = self.limit == "memlock"
        wanted = ceiling if is_memlock else min(stated or OPEN_FILES, _number(ceiling))
        grade: Literal["fault", "advice"] = "fault" if (site.rdma if is_memlock else stated) else "advice"
        for account in site.accounts:
            try:
                found = node.derive(("login limits", account), partial(limits.login_limits, node, account))
            except TaskError as error:
                yield Unread(f"the limits of {account} were not looked at: {error}")
                continue
            if _number(found[self.limit]) < _number(wanted):
                sides = "soft" if _number(found[f"{self.limit}_hard"]) >= _number(wanted) else "-"
                raising = {"domain": account, "limit_type": sides, "limit_item": self.limit, "value": wanted}
                message = f"{account} logs in with a {self.limit} of {found[self.limit]}{' KiB' * is_memlock}"
                yield Lack(cause, message, [PamLimits.model_validate(raising | {"dest": FILE})], grade)
        if is_memlock:
            yield from _of_containers(node, site, ceiling)
        if is_memlock and site.rdma and ceiling != "unlimited":
            yield Note(
                f"memlock stays at {ceiling} KiB, as root lacks CAP_SYS_RESOURCE here; RDMA wants more"
            )


def _of_containers(node: View, site: Site, ceiling: int | str) -> Iterator[Lack]:
    for place in site.places:
        trainer, table = place.container, place.sight.files.get(limits.OWN_LIMITS.path)
        if not (trainer and table and place.kind == "command") or trainer.settings.has_capability("IPC_LOCK"):
            continue
        if _number(found := limits.parsed_limits(table)["memlock"]) < _number(ceiling):
            message = f"container {trainer.name} has a memlock of {found} KiB"
            uses_rdma = site.rdma and "/dev/infiniband" in place.sight.paths
            if trainer.named:
                cure = [
                    change_container(
                        node,
                        site,
                        trainer,
                        ulimits={"memlock": -1 if isinstance(ceiling, str) else ceiling * 1024},
                    )
                ]
                yield Lack("memlock-too-low", message, cure, "fault" if uses_rdma else "advice")
            elif uses_rdma:
                yield Lack("memlock-too-low", f"{message}; {NOT_NAMED}")


def _number(limit: object) -> float:
    return limit if isinstance(limit, int) else math.inf


RESOURCE = JobLimit
