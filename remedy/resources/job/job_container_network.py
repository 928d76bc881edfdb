from __future__ import annotations

from remedy.resources.shared.rehearsed import RehearsedResource


class JobContainerNetwork(RehearsedResource):
    """```yaml
    - name: Training containers reach each other
      job_container_network:
    ```

    Moves the named training containers of several nodes to their nodes' network, where they cannot connect to
    each other on networks of their own.
    """

    @property
    def subjects(self) -> tuple[str, ...]:
        return ("containers",)


RESOURCE = JobContainerNetwork
