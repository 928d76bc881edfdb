from __future__ import annotations

from collections.abc import Iterator

from pydantic import Field

from remedy.job.places import by_owner, where
from remedy.job.site import Site
from remedy.node.view import View
from remedy.resources.fixes.shell_env.resource import ShellEnv
from remedy.resources.shared.job_resource import Lack, LocalResource
from remedy.resources.shared.place_changes import set_variables

DEBUG = {"ASCEND_GLOBAL_LOG_LEVEL": "0", "ASCEND_SLOG_PRINT_TO_STDOUT": "1"}
USUAL = {"ASCEND_GLOBAL_LOG_LEVEL": "3", "ASCEND_SLOG_PRINT_TO_STDOUT": "0"}


class JobLogging(LocalResource):
    """```yaml
    - name: Debug logging is on
      job_logging: {debug: true}
    ```

    Has CANN and HCCL print their debug log, in the training accounts' shells and named containers.
    """

    debug: bool = Field(description="`false` takes that back. A container then gets CANN's usual values.")

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        for places in by_owner(
            place for place in site.npu_places if not place.container or place.container.named
        ):
            if not (
                wrong := [each for each in places if (DEBUG.items() <= each.variables.items()) != self.debug]
            ):
                continue
            message = f"{where(wrong)}, debug logging is {'off' if self.debug else 'on'}"
            if self.debug or wrong[0].container:
                yield Lack(
                    "", message, set_variables(node, site, wrong, DEBUG if self.debug else USUAL), "wish"
                )
            else:
                yield Lack("", message, [ShellEnv(user=wrong[0].owner, absent=list(DEBUG))], "wish")


RESOURCE = JobLogging
