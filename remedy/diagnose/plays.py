"""The plays that ask the nodes: remedy's own, and other playbooks' tasks for a cause."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from remedy.common.source import Text
from remedy.diagnose.findings import Finding
from remedy.diagnose.model import Cause
from remedy.engine.fleet.assignment import hosts_of
from remedy.engine.fleet.fleet import Fleet
from remedy.engine.operations import Playbooks, load_playbooks
from remedy.formats.config.hosts_file import parse_address
from remedy.job.settings import DIAGNOSIS, JobSettings
from remedy.playbook.loader import load_playbook
from remedy.playbook.plays import Guarded, Include, Meta, Play, Step, walk
from remedy.playbook.tags import is_selected
from remedy.shipped import ROOT, playbook_names

NAMES = ("diagnose",)  # in a node's journal
MOST_FROM_LOG = 8  # names or ports that are tried
_SHIPPED = ROOT / "playbooks"
_VENDORS = ("ascend", "nvidia")
_ROLES = ("pservers", "trainers")


class Plays:
    def __init__(
        self, findings: Sequence[Finding], causes: Mapping[str, Cause], extra_vars: Mapping[str, object]
    ) -> None:
        self._findings = findings
        self._own = load_playbook(Path(__file__).with_name("nodes.yml"), {"shipped": str(_SHIPPED)})
        covered = {tag for play in self._own for entry in walk(play.steps) for tag in entry.tags}
        # A shipped playbook's other tasks fail on many a healthy node, so they run when a log points there.
        suspects = {each.cause for each in findings if each.likelihood != "consequence"} - covered
        shipped = playbook_names()
        self._causes_of: dict[str, set[str]] = {}
        for cause in causes.values():
            for playbook in cause.playbooks:
                if playbook.name not in shipped or cause.id in suspects:
                    self._causes_of.setdefault(playbook.name, set()).add(cause.id)
        self._runs_for_log = not self._causes_of.keys().isdisjoint(shipped)
        self._others = {name: load_playbooks([name], extra_vars) for name in self._causes_of}
        # The variables beside the copies that `remedy init` makes hold here as they do in an audit.
        copies = filter(Path.is_dir, [Path("playbooks")])
        self.folders = list(
            dict.fromkeys([*copies, *(p for each in self._others.values() for p in each.folders)])
        )

    @property
    def stated(self) -> list[str]:
        """The causes that the log leaves little doubt of."""
        return [each.cause for each in self._findings if each.likelihood == "likely"]

    @property
    def ports(self) -> list[int]:
        ports = (port for each in self._findings for port in sorted(each.endpoints.ports))
        return list(dict.fromkeys(ports))[:MOST_FROM_LOG]

    @property
    def tells_more(self) -> bool:
        """Whether the nodes were asked anything that they would not be without the log."""
        usual = JobSettings.model_fields["rendezvous_port"].default
        return self._runs_for_log or bool(set(self.ports) - {usual})

    def to_look(self, fleet: Fleet) -> Playbooks:
        """A guard that refuses a node, or a task that fails there, does not keep it from the next play."""
        others = [
            replace(
                play,
                steps=[Guarded(body=play.steps, rescue=[Meta(name="", origin=play.origin, action="noop")])],
            )
            for name, causes in self._causes_of.items()
            for play in self._narrowed(name, causes)
        ]
        return self._with_log([*self._of_teams(fleet), *others], self.stated, mends=False)

    def to_mend(
        self, fleet: Fleet, advised: Sequence[str], others: Mapping[str, Mapping[str, Collection[str]]]
    ) -> Playbooks:
        """`advised` are the causes whose advice is followed too. `others` has nodes by playbook and cause."""
        plays = []
        for name in filter(others.__contains__, self._others):
            fitting = {node for nodes in others[name].values() for node in nodes}
            for play in self._narrowed(name, others[name].keys()):
                if hosts := [host for host in hosts_of(play, fleet) if host in fitting]:
                    plays.append(replace(play, hosts=Text(",".join(hosts), play.origin)))
        return self._with_log([*plays, *self._of_teams(fleet)], advised, mends=True)

    def _narrowed(self, name: str, causes: Collection[str]) -> Iterator[Play]:
        for play in self._others[name].plays:
            steps = _tagged(play.steps, causes)
            if any(not entry.tags.isdisjoint(causes) for entry in walk(steps)):
                yield replace(play, steps=steps)

    def _of_teams(self, fleet: Fleet) -> Iterator[Play]:
        for variables in _teams(fleet):
            for play in self._own:
                yield replace(play, variables={**play.variables, **variables})

    def _with_log(self, plays: Iterable[Play], causes: Sequence[str], *, mends: bool) -> Playbooks:
        likely = {each.cause: each for each in self._findings if each.likelihood == "likely"}
        unresolved, refused = likely.get("name-unresolved"), likely.get("ssh-between-nodes")
        called = sorted(unresolved.endpoints.peers) if unresolved else []
        variables = {
            "log_causes": self.stated,
            "log_playbooks": [each.playbook.name for each in likely.values() if each.playbook],
            DIAGNOSIS: {
                "mends": mends,
                "causes": list(causes),
                "hosts": sorted(refused.endpoints.hosts | refused.endpoints.peers) if refused else [],
                "names": [name for name in called if not parse_address(name.partition("%")[0])][
                    :MOST_FROM_LOG
                ],
                "ports": self.ports,
            },
        }
        return Playbooks(
            NAMES, [replace(play, variables={**play.variables, **variables}) for play in plays], self.folders
        )


def _teams(fleet: Fleet) -> Iterator[Mapping[str, object]]:
    """The variables of each set of nodes that train together: a shipped playbook's group, or the rest."""
    if "job_group" in fleet.options.extra_vars:
        yield {}
        return
    groups = fleet.inventory.groups
    taken = [name for name in _VENDORS if name in groups]
    yield from ({"job_group": name} for name in taken)
    if all(name in groups for name in _ROLES):
        taken += _ROLES
        yield load_playbook(_SHIPPED / "paddle-ps.yml")[0].variables
    rest = ",".join(["all", *(f"!{name}" for name in taken)])
    if fleet.inventory.select(rest):
        yield {"job_group": rest}


def _tagged(steps: Sequence[Step], causes: Collection[str]) -> list[Step]:
    """The steps that `--tags CAUSES` would run, such that a run with no tags does."""
    kept: list[Step] = []
    for step in steps:
        if isinstance(step, Guarded):
            body, rescue, always = (_tagged(part, causes) for part in (step.body, step.rescue, step.always))
            kept.append(Guarded(body=body, rescue=rescue, always=always))
        elif is_selected(step, causes, ()):
            entry = replace(step, tags=step.tags & {*causes, "always"}, earlier_tags=())
            kept.append(_included(entry, causes) if isinstance(entry, Include) else entry)
    return kept


def _included(include: Include, causes: Collection[str]) -> Include:
    return replace(
        include, load=lambda file: _tagged(include.load(file), causes), known=_tagged(include.known, causes)
    )
