"""Devices, mounts and limits for a container: a live one, a launch script's, or a compose service's."""

from remedy.resources.fixes.container import files  # noqa: F401  (a rollback finds its target by this package)
from remedy.resources.fixes.container.resource import ContainerResource

RESOURCE = ContainerResource
