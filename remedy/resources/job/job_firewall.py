from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from remedy.job.places import is_container_host
from remedy.job.site import Site, site_of
from remedy.node.outcomes import Note, Planned
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.fixes.firewall.resource import Firewall
from remedy.resources.shared.job_resource import Lack, stated_values
from remedy.resources.shared.rehearsed import RehearsedResource


class JobFirewall(RehearsedResource):
    """```yaml
    - name: Peers get through the firewall
      job_firewall:
    ```

    Lets the peers in, where their connections to the rendezvous port, to HCCL's ports or to those that the
    kernel hands out were stopped. With the variable `peer_ports`, it opens those ports and no other.
    """

    @property
    def subjects(self) -> tuple[str, ...]:
        return ("firewall",)

    def lacks(self, node: View, site: Site) -> Iterator[Lack | Note]:
        if is_container_host(node):  # its firewall is its node's
            yield from (
                replace(lack, cure=None) for lack in super().lacks(node, site) if isinstance(lack, Lack)
            )
        elif not site.settings.peer_ports:
            yield from super().lacks(node, site)

    def plan(self, node: View) -> Iterator[Planned | Resource]:
        yield from super().plan(node)
        settings = site_of(node).settings
        if (
            settings.peer_ports
            and not is_container_host(node)
            and len(node.fleet.members(settings.group)) > 1
        ):
            with stated_values():
                yield Firewall(ports=settings.peer_ports, group=settings.group)


RESOURCE = JobFirewall
