from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from remedy.facts.limits import RESERVED
from remedy.formats.config.port_ranges import parse_ports, ports_text
from remedy.formats.firewall.spans import Spans
from remedy.job.libraries import hccl_ports
from remedy.job.site import Site
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.ansible.sysctl import Sysctl
from remedy.resources.shared.job_resource import JobResource, Lack

FILE = "/etc/sysctl.d/90-remedy-hccl.conf"


class JobHcclPorts(JobResource):
    """```yaml
    - name: No other program is handed one of HCCL's ports
      job_hccl_ports:
    ```

    Advises reserving the ports on which HCCL listens, where the kernel could hand them out. They are those of
    `HCCL_HOST_SOCKET_PORT_RANGE`, else the 32 from `HCCL_IF_BASE_PORT`, in each place.
    """

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield RESERVED

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        used = Spans.union(
            hccl_ports({**place.variables, **site.settings.wished}) for place in site.npu_places
        )
        low, high = site.ephemeral_ports
        if (used & Spans((low, high + 1))) - parse_ports(node.get(RESERVED) or ""):
            reserving = Sysctl(
                name="net.ipv4.ip_local_reserved_ports", value=ports_text(used), append=True, sysctl_file=FILE
            )
            yield Lack(
                "port-in-use",
                f"reserve HCCL's ports {ports_text(used)}, which the kernel may hand out",
                [reserving],
                "advice",
            )


RESOURCE = JobHcclPorts
