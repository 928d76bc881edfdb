from __future__ import annotations

from collections.abc import Iterator

from remedy.formats.config.no_proxy import PROXIES, bypasses, entries_of
from remedy.job.containers import NOT_NAMED
from remedy.job.names import names_of
from remedy.job.places import Place, by_owner, where
from remedy.job.rehearsal import rehearsal_before
from remedy.job.site import Site
from remedy.node.view import View
from remedy.resources.shared.job_resource import JobResource, Lack
from remedy.resources.shared.messages import abridged
from remedy.resources.shared.place_changes import set_variables

LISTED_AT_MOST = 1000  # a variable cannot hold the names of thousands of nodes
_CALL_THEMSELVES = {"vllm", "sglang"}
_SPEAK_HTTP = {"paddle", "ray", "mindie", *_CALL_THEMSELVES}


class JobProxy(JobResource):
    """```yaml
    - name: Traffic between the nodes goes past the proxy
      job_proxy:
    ```

    Where a place has a proxy, adds the nodes' names and addresses to its `no_proxy`. That is a fault where a
    framework speaks HTTP or gRPC to its peers (Paddle, Ray, vLLM, SGLang, MindIE), and advice elsewhere.
    """

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        for places in by_owner(place for place in site.places if any(map(place.variables.get, PROXIES))):
            needed, welcome = _destinations(node, site, places[0])
            exposed = {
                place: [each for each in needed if not bypasses(_listed(place), each)] for place in places
            }
            if not (wrong := [place for place in places if exposed[place]]):
                continue
            message = f"{where(wrong)}, a proxy is set and no_proxy lacks {abridged(exposed[wrong[0]], 4)}"
            kept = [
                entry
                for place in places
                for name in ("no_proxy", "NO_PROXY")
                for entry in entries_of(place.variables.get(name, ""))
            ]
            value = ",".join(dict.fromkeys([*kept, *needed, *welcome]))
            trainer = places[0].container
            is_fault = _SPEAK_HTTP & places[0].frameworks.keys() or "paddle-ps" in (
                site.settings.training_libraries or ()
            )
            if trainer and not trainer.named:
                yield Lack("proxy-intercepts", f"{message}; {NOT_NAMED}", None, "advice")
            else:
                cure = set_variables(node, site, wrong, {"no_proxy": value, "NO_PROXY": value})
                yield Lack("proxy-intercepts", message, cure, "fault" if is_fault else "advice")


def _listed(place: Place) -> list[str]:
    return entries_of(place.variables.get("no_proxy") or place.variables.get("NO_PROXY", ""))


def _destinations(node: View, site: Site, place: Place) -> tuple[list[str], list[str]]:
    """Those that must pass the proxy, and those that a cure adds while it is at it."""
    rehearsal = rehearsal_before(node)
    own = ["localhost", "127.0.0.1", "0.0.0.0"]
    needed = own if _CALL_THEMSELVES & place.frameworks.keys() else own[:2]
    if len(rehearsal.sites) > LISTED_AT_MOST:
        return [*needed, *filter(None, [site.settings.cluster_subnet])], own
    sites = list(rehearsal.sites.values())
    domain = [f".{site.settings.cluster_domain.strip('.')}"] if site.settings.cluster_domain else []
    welcome = [*own, *domain, *(name for each in sites for name in names_of(each))]
    # Where the home folder is shared, the list must be the same on every node.
    holders = sites if site.shared_home else [site]
    welcome += [
        held.address
        for each in holders
        for held in each.namespace.held
        if held.is_routable and not held.bridged
    ]
    return [*needed, *(each.name for each in sites if sites[1:]), *rehearsal.addresses], welcome


RESOURCE = JobProxy
