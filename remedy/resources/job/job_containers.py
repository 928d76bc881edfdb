from __future__ import annotations

from collections.abc import Iterator

from remedy.facts import nvidia
from remedy.job.kit import SETS_UP, kit_for, sets_up
from remedy.job.site import Site
from remedy.node.outcomes import Note
from remedy.node.view import View
from remedy.resources.shared.job_resource import Lack, LocalResource
from remedy.resources.shared.place_changes import change_container

_CAUSE = "device-not-in-container"


class JobContainers(LocalResource):
    """```yaml
    - name: Training containers have the accelerators and the driver
      job_containers:
    ```

    Gives a [training container](../rehearsal.md#training-containers) the devices and the driver's files
    without which it cannot work, and makes a missing one from `training_image`. One that nobody named never
    gets an accelerator, and one with a share of them keeps that share.
    """

    def lacks(self, node: View, site: Site) -> Iterator[Lack | Note]:
        roster = site.roster
        if site.ascend and sets_up(site):
            node.fleet.fixed(SETS_UP, lambda: True)  # for a later playbook, which will find them set up
        for name in roster.missing:
            yield Lack(_CAUSE, f"there is no container {name}; training_image would make it")
        for trainer in roster.trainers:
            kit = kit_for(node, site, trainer)
            message = (
                f"container {trainer.name} lacks: {', '.join(kit.vital)}"
                if trainer.found
                else f"there is no container {trainer.name}"
            )
            if kit.gpus and not nvidia.file_facts(node)["container_toolkit"]:
                yield Lack(
                    _CAUSE, f"{message}; Docker can give GPUs once the NVIDIA Container Toolkit is installed"
                )
            elif not trainer.found:
                yield Lack(_CAUSE, message, [change_container(node, site, trainer)])
            elif kit.vital:
                yield Lack(
                    _CAUSE,
                    message,
                    [
                        change_container(
                            node, site, trainer, devices=kit.devices, mounts=kit.mounts, gpus=kit.gpus
                        )
                    ],
                )
        # With CANN nowhere else, a job could run in no other place.
        is_the_only_place = site.ascend and not site.has_cann and not roster.trainers
        for name in roster.hopefuls:
            message = (
                f"container {name} looks meant for training and has no {'NPU' if site.ascend else 'GPU'}; "
                f"`-e training_containers={name}` chooses it, and `-e training_containers=` none"
            )
            yield Lack(_CAUSE, message) if is_the_only_place else Note(message)


RESOURCE = JobContainers
