from __future__ import annotations

from collections.abc import Iterator

from remedy.facts import ascend
from remedy.facts.devices import closed_devices
from remedy.job.site import Site
from remedy.node.view import View
from remedy.resources.ansible.user import UserGroups
from remedy.resources.shared.job_resource import Lack, LocalResource
from remedy.resources.shared.messages import abridged


class JobDevices(LocalResource):
    """```yaml
    - name: The training accounts can open the NPUs
      job_devices:
    ```

    Adds an account that cannot open the NPUs to their group. The driver resets its devices' mode at every
    start, so `chmod` would not last. On a node whose jobs all run in containers, no account needs them.
    """

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        found = ascend.device_facts(node)
        devices, group = [*found["devices"], *found["control_devices"]], found["device_group"]
        is_needed = any(not place.container for place in site.npu_places)
        for account in site.accounts if devices else ():
            if closed := closed_devices(node, account, devices):
                message = f"{account} cannot open {abridged(closed, 3)}"
                cure = (
                    None
                    if group in (None, "root")
                    else [UserGroups(name=account, groups=[group], append=True)]
                )
                hint = "; they belong to root's group, so install the driver with a group of its own" * (
                    cure is None
                )
                yield Lack("device-permission", message + hint, cure, "fault" if is_needed else "latent")


RESOURCE = JobDevices
