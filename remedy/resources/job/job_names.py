from __future__ import annotations

from remedy.resources.shared.rehearsed import RehearsedResource


class JobNames(RehearsedResource):
    """```yaml
    - name: Every place finds every node by name
      job_names:
    ```

    Makes each node's name lead to an address that its peers reach, from the nodes and from their training
    containers. Only a name that fails gets a line in /etc/hosts. The job is described by
    [variables](../rehearsal.md#variables), as for every `job_` resource.
    """

    @property
    def subjects(self) -> tuple[str, ...]:
        return ("names",)


RESOURCE = JobNames
