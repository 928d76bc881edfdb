from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from remedy.common.hostlist import fold
from remedy.job.places import Place
from remedy.job.rehearsal import rehearsal_before
from remedy.job.site import Site
from remedy.node.view import View
from remedy.resources.fixes.shell_env.resource import ShellEnv
from remedy.resources.shared.job_resource import JobResource, Lack

_CAUSE = "python-differs"


class OnPath(Struct, frozen=True):
    path: str
    version: str = ""

    def __str__(self) -> str:
        return self.path + f" ({self.version})" * bool(self.version)


class Usage(Struct, frozen=True):
    """What `ssh host cmd` finds of one program, for one account."""

    nodes: Mapping[OnPath, list[str]]  # the commonest first

    @property
    def usual(self) -> OnPath:
        return next(iter(self.nodes))


class JobPython(JobResource):
    """```yaml
    - name: ssh finds the same Python on every node
      job_python:
    ```

    Compares the Python and the launchers that `ssh host cmd` finds. Where an account has a framework, and
    only its prompt has the Python that its peers use, every shell gets that folder. Any other
    difference is advice, unless `training_python` is missing or Ray meets another minor release of Python.
    """

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        sites = rehearsal_before(node).sites
        usages = node.fleet.once(("programs", id(sites)), lambda: _usages(sites))
        for account in site.accounts:
            places = {place.kind: place for place in site.places if place.team[:2] == (False, account)}
            if command := places.get("command"):
                lacks = _of_account(site, command, places.get("prompt", command), usages.get(account, {}))
                # A launcher that differs comes with a Python that does.
                yield from sorted(lacks, key=lambda lack: lack.grade != "fault")[:1]


def _of_account(site: Site, command: Place, prompt: Place, usages: Mapping[str, Usage]) -> Iterator[Lack]:
    account, stated = command.owner, site.settings.training_python
    own, at_prompt = _programs(command), _programs(prompt)
    if stated and "python" not in own | at_prompt and not site.roster.trainers:
        yield Lack("launcher-missing", f"{account} does not find {stated}, which training_python names")
    # `job_launchers` gives these folders to every shell.
    coming = {posixpath.dirname(path) for name, path in prompt.sight.launchers.items() if name not in own}
    for name, usage in usages.items():
        found, better = own.get(name), at_prompt.get(name)
        if not found and name != "python":
            continue
        word = stated or "python3" if name == "python" else name
        line = f"`ssh {account}@node {word}` " + (f"is {found}" if found else "is not found")
        cause = _CAUSE if found else "launcher-missing"
        if command.frameworks and better and better != found and (peers := usage.nodes.get(better)):
            if (folder := posixpath.dirname(better.path)) not in coming:
                message = f"{line}; only the prompt has {better}, which ssh finds on {fold(peers)}"
                yield Lack(cause, message, [ShellEnv(user=account, prepend={"PATH": [folder]})])
            return
        if found != (usual := usage.usual):
            is_apart = not found or _minor(found) != _minor(usual)
            grade: Literal["fault", "advice"] = (
                "fault" if is_apart and "ray" in command.frameworks else "advice"
            )
            yield Lack(cause, f"{line}, where it is {usual} on {fold(usage.nodes[usual])}", None, grade)


def _minor(program: OnPath) -> list[str]:
    return program.version.split(".")[:2]


def _programs(place: Place) -> dict[str, OnPath]:
    sight = place.sight
    python = {"python": OnPath(*sight.python)} if sight.python else {}
    return python | {name: OnPath(path) for name, path in sight.launchers.items()}


def _usages(sites: Mapping[str, Site]) -> dict[str, dict[str, Usage]]:
    """By account and program."""
    finders: dict[tuple[str, str], dict[OnPath, list[str]]] = {}
    for site in sites.values():
        for place in site.places:
            if place.kind == "command" and not place.container:
                for name, program in _programs(place).items():
                    finders.setdefault((place.owner, name), {}).setdefault(program, []).append(site.name)
    usages: dict[str, dict[str, Usage]] = {}
    for (account, name), nodes in finders.items():
        usages.setdefault(account, {})[name] = Usage(
            dict(sorted(nodes.items(), key=lambda each: -len(each[1])))
        )
    return usages


RESOURCE = JobPython
