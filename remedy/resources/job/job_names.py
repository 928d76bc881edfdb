from __future__ import annotations

from collections.abc import Iterator

from remedy.facts.address import Resolution
from remedy.job.names import RESOLVER_SECONDS, names_of
from remedy.job.rehearsal import rehearsal_before
from remedy.job.site import Site
from remedy.node.outcomes import Note
from remedy.node.view import View
from remedy.resources.shared.job_resource import Lack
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

    def lacks(self, node: View, site: Site) -> Iterator[Lack | Note]:
        yield from super().lacks(node, site)
        diagnosis = site.settings.remedy_diagnosis
        if diagnosis and diagnosis.names:
            sites = rehearsal_before(node).sites
            known = node.fleet.once(
                ("names", id(sites)), lambda: {name for each in sites.values() for name in names_of(each)}
            )
            others = tuple(name for name in diagnosis.names if name not in known)
            answers = node.get(Resolution(others, RESOLVER_SECONDS))
            if unknown := [name for name in others if not answers[name]]:
                message = f"{', '.join(unknown)}, which the log names, does not resolve and is no node's name"
                yield Lack("name-unresolved", message, grade="latent")


RESOURCE = JobNames
