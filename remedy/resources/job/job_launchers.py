from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from remedy.common.hostlist import fold
from remedy.job.rehearsal import rehearsal_before
from remedy.job.site import Site
from remedy.node.view import View
from remedy.resources.fixes.shell_env.resource import ShellEnv
from remedy.resources.shared.job_resource import JobResource, Lack


class JobLaunchers(JobResource):
    """```yaml
    - name: ssh finds the launchers
      job_launchers:
    ```

    Makes `ssh host torchrun` work, and likewise deepspeed, msrun, fleetrun and ray, by giving every shell
    the folder in which the prompt finds them. It is a fault where another node has that, and else advice.
    """

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        sites = rehearsal_before(node).sites
        finders = node.fleet.once(("launchers", id(sites)), lambda: _finders(sites))
        for account in site.accounts:
            found = {
                place.kind: place.sight.launchers
                for place in site.places
                if place.team[:2] == (False, account)
            }
            of_peers = finders.get(account, {})
            at_prompt = found.get("prompt", {})
            for name in dict.fromkeys([*at_prompt, *of_peers]):
                if name in found.get("command", [name]):
                    continue
                peers = [each for each in of_peers.get(name, ()) if each != node.name]
                message = (
                    f"`ssh {account}@node {name}` is not found"
                    + f", though it is on {fold(peers)}" * bool(peers)
                )
                if (path := at_prompt.get(name, "")).startswith("/"):
                    cure = [ShellEnv(user=account, prepend={"PATH": [posixpath.dirname(path)]})]
                    yield Lack(
                        "launcher-missing",
                        f"{message}; only the prompt has {path}",
                        cure,
                        "fault" if peers else "advice",
                    )
                else:  # a head node may well have what the workers lack
                    is_usual = 2 * len(peers) > len(sites)
                    yield Lack(
                        "launcher-missing", f"{message}; install it", None, "fault" if is_usual else "advice"
                    )


def _finders(sites: Mapping[str, Site]) -> dict[str, dict[str, list[str]]]:
    """By account and launcher, the nodes on which ssh finds it."""
    finders: dict[str, dict[str, list[str]]] = {}
    for site in sites.values():
        for place in site.places:
            for name in place.sight.launchers if place.kind == "command" and not place.container else ():
                finders.setdefault(place.owner, {}).setdefault(name, []).append(site.name)
    return finders


RESOURCE = JobLaunchers
