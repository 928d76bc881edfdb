"""Testing a diagnosis on the nodes, and choosing the tasks that fix what was confirmed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from remedy.common.source import Text
from remedy.diagnose.catalog import SHIPPED
from remedy.diagnose.findings import Finding
from remedy.diagnose.model import Cause, Playbook, Sign
from remedy.diagnose.patterns import compile_pattern
from remedy.diagnose.verdicts import ORDER, Answer, Verdict
from remedy.engine.fleet.assignment import hosts_of
from remedy.engine.fleet.fleet import Fleet, Progress
from remedy.engine.journal.writer import RunIdentity
from remedy.engine.operations import Playbooks, load_playbooks, prepare
from remedy.engine.results import Exit, HostReport, RunReport, TaskReport
from remedy.engine.run import Run
from remedy.formats.config.hosts_file import parse_address
from remedy.playbook.loader import load_playbook
from remedy.playbook.plays import Guarded, Play, Step, Task, walk
from remedy.playbook.tags import advises, is_selected

PROBES = SHIPPED.with_name("probes.yml")
MOST_FROM_LOG = 8  # names, addresses or ports that are tried
_DRIFT = ("drifted", "held")


class Candidates:
    """The findings, with the playbooks that may test them."""

    def __init__(
        self, findings: Sequence[Finding], causes: Mapping[str, Cause], extra_vars: Mapping[str, object]
    ) -> None:
        self.findings = findings
        self.causes = causes
        # A log need not say whose nodes it is from, so a cause's other playbooks stand by.
        self.choices = {
            finding.cause: list(dict.fromkeys([finding.playbook, *causes[finding.cause].playbooks]))
            for finding in findings
            if finding.playbook
        }
        names = dict.fromkeys(each.name for choices in self.choices.values() for each in choices)
        self._loaded = {name: load_playbooks([name], extra_vars) for name in names}
        self._probes = load_playbook(PROBES, extra_vars)[0].steps
        self.folders: list[Path] = list(dict.fromkeys(p for e in self._loaded.values() for p in e.folders))

    def tasks_for(self, name: str, causes: Collection[str], *, probes_first: bool) -> Playbooks:
        """A playbook cut down to its guard and these causes' tasks, with remedy's probes for them."""
        loaded = self._loaded[name]
        plays = [self._narrowed(play, causes, probes_first) for play in loaded.plays]
        return replace(loaded, plays=plays)

    def _narrowed(self, play: Play, causes: Collection[str], probes_first: bool) -> Play:
        def wanted(step: Step) -> bool:
            return isinstance(step, Guarded) or is_selected(step, causes, ())

        steps = list(filter(wanted, play.steps))
        # The probes need the variables of the shipped playbooks, which a user's own may not have.
        probes = list(filter(wanted, self._probes)) if advises(play) and "job_group" in play.variables else []
        probes = [probe for probe in probes if isinstance(probe, Task)]
        guard = takewhile(lambda step: not isinstance(step, Task) or "always" in step.tags, steps)
        at = len(list(guard)) if probes_first else len(steps)
        variables = {**play.variables, **self._from_log()}
        return replace(play, steps=[*steps[:at], *probes, *steps[at:]], variables=variables)

    def _from_log(self) -> dict[str, object]:
        peers = sorted({peer for finding in self.findings for peer in finding.endpoints.peers})
        ports = sorted({port for finding in self.findings for port in finding.endpoints.ports})
        addresses = [peer for peer in peers if parse_address(peer.partition("%")[0])]
        return {
            "log_names": sorted(set(peers).difference(addresses))[:MOST_FROM_LOG],
            "log_ports": ports[:MOST_FROM_LOG],
        }


class Trial:
    """The candidates on one fleet. Its links stay open, so that all of this takes one connection a node."""

    def __init__(self, candidates: Candidates, fleet: Fleet, progress: Progress | None = None) -> None:
        self._candidates = candidates
        self._fleet = fleet
        self._progress = progress
        self._verdicts: dict[str, Verdict] = {}
        self._tested_by: dict[str, Playbook] = {}
        self._of_its_kind: dict[str, list[str]] = {}  # by playbook, the nodes that its guard did not refuse
        self.troubles: set[Exit] = set()
        self.interrupted = False

    def run(self) -> list[Finding]:
        """The findings with their verdicts: the confirmed first, and the ruled out last."""
        waiting = {cause: list(choices) for cause, choices in self._candidates.choices.items()}
        while waiting and not self.interrupted:
            name = next(iter(waiting.values()))[0].name
            turn = {cause: choices.pop(0) for cause, choices in waiting.items() if choices[0].name == name}
            settled = self._test(name, turn)
            waiting = {c: left for c, left in waiting.items() if left and not (settled and c in turn)}
        untested = Verdict(reason="interrupted" if self.interrupted else "no playbook looks for it")
        findings = [
            replace(
                finding,
                verdict=self._verdicts.get(finding.cause, untested),
                playbook=self._tested_by.get(finding.cause, finding.playbook),
            )
            for finding in self._candidates.findings
        ]
        standing = [each for each in findings if each.status != "ruled-out"]
        if not any(each.status == "confirmed" or each.likelihood == "likely" for each in standing):
            # What they were taken to follow from is not there.
            findings = [
                replace(each, likelihood="possible") if each.likelihood == "consequence" else each
                for each in findings
            ]
        return sorted(findings, key=lambda finding: ORDER.index(finding.status))

    def fixes(self) -> Playbooks | None:
        """The confirmed causes' tasks, which the fleet's tags then select. None where there are none."""
        causes: dict[str, list[str]] = {}
        for cause, playbook in self._tested_by.items():
            if playbook.action == "fixes" and self._verdicts[cause].status == "confirmed":
                causes.setdefault(playbook.name, []).append(cause)
        plays = []
        for name, own in causes.items():
            fitting = set(self._of_its_kind[name])
            for play in self._candidates.tasks_for(name, own, probes_first=False).plays:
                hosts = hosts_of(play, self._fleet)
                pattern = ",".join(host for host in hosts if host in fitting)
                whole = fitting.issuperset(self._fleet.within_limit(hosts))
                plays.append(play if whole else replace(play, hosts=Text(pattern, play.origin)))
        self._select({cause for own in causes.values() for cause in own})
        return Playbooks(tuple(causes), plays, self._candidates.folders) if causes else None

    def _select(self, causes: Collection[str]) -> None:
        self._fleet.options = replace(self._fleet.options, tags=frozenset(causes))

    def _test(self, name: str, turn: Mapping[str, Playbook]) -> bool:
        """Whether the playbook found a node of its kind."""
        playbooks = self._candidates.tasks_for(name, turn, probes_first=True)
        tags = {tag for play in playbooks.plays for entry in walk(play.steps) for tag in entry.tags}
        members = (self._fleet.within_limit(hosts_of(play, self._fleet)) for play in playbooks.plays)
        if tags.isdisjoint(turn) or not any(members):
            lacking = "task with this tag" if tags.isdisjoint(turn) else "node among these hosts"
            for cause in turn:
                self._verdicts.setdefault(cause, Verdict(reason=f"{name} has no {lacking}"))
            return False
        self._select(tags & set(turn))
        report = self._audit(playbooks)
        self._of_its_kind[name] = [host.name for host in report.hosts.values() if not _refusal(host)]
        settled = bool(self._of_its_kind[name])
        for cause, playbook in turn.items():
            if settled or cause not in self._verdicts:
                self._verdicts[cause] = judge(self._candidates.causes[cause], report)
                self._tested_by[cause] = playbook
        return settled

    def _audit(self, playbooks: Playbooks) -> RunReport:
        casts, identity = prepare(playbooks, self._fleet), RunIdentity(playbooks.names)
        report = Run(
            casts, self._fleet, identity, writes=False, keep_links=True, progress=self._progress
        ).run()
        self.interrupted = report.interrupted
        troubles = {host.trouble for host in report.hosts.values()}
        self.troubles |= {Exit.FAILED} if report.interrupted or "failed" in troubles else set()
        self.troubles |= {Exit.UNREACHABLE} if "unreachable" in troubles else set()
        return report


def judge(cause: Cause, report: RunReport) -> Verdict:
    answers = {name: _answer(cause, host) for name, host in report.hosts.items()}
    # A check across nodes fails on all that take part. The cause is on those that differ, where some do.
    confirmed = {name for name, answer in answers.items() if answer.status == "confirmed"}
    shared = {name for name in confirmed if not _differs(cause, report.hosts[name])}
    if shared != confirmed:
        answers |= dict.fromkeys(shared, Answer("ruled-out"))
    return Verdict(answers)


def _differs(cause: Cause, host: HostReport) -> bool:
    return any(
        task.status in _DRIFT
        or cause.id in task.data.get("faults", ())
        or task.data.get("odd_value")
        or (task.status == "failed" and task.resource not in ("check_same", "check_reachable"))
        for task in host.tasks
        if cause.id in task.tags
    )


def _stoppers(host: HostReport) -> Iterator[TaskReport]:
    return (task for task in host.tasks if task.status == "failed" and not (task.is_check or task.ignored))


def _refusal(host: HostReport) -> str:
    """What the playbook's guard said against the node."""
    guards = (task for task in _stoppers(host) if "always" in task.tags and not host.trouble)
    return next((task.message.replace(", so nothing was changed", "") or task.name for task in guards), "")


def _answer(cause: Cause, host: HostReport) -> Answer:
    if refusal := _refusal(host):
        return Answer("untested", refusal, applies=False)
    tasks = [task for task in host.tasks if cause.id in task.tags and task.resource != "debug"]
    answers = [_told(cause, task) for task in tasks if "faults" in task.data]
    answers += [
        answer
        for task in tasks
        if "faults" not in task.data
        for sign in cause.shown_by or [Sign(resource=task.resource)]
        if sign.resource == task.resource and (answer := _read(sign, task))
    ]
    if host.trouble or host.stopped:
        answers.append(Answer("untested", f"{host.trouble or 'stopped'}: {host.message or host.stopped}"))
    elif not answers or any(sign.resource not in _resources(host, cause) for sign in cause.shown_by):
        answers += [Answer("untested", f"{task.name}: {task.message}") for task in _stoppers(host)]
    if not answers:
        return Answer("untested", "none of its tests applies here", applies=False)
    best = min(answers, key=lambda answer: ORDER.index(answer.status))
    if best.status == "ruled-out" and cause.unseen:
        return Answer("untested", f"the tests pass, but do not see {cause.unseen}")
    return best


def _told(cause: Cause, task: TaskReport) -> Answer:
    """From a task that names the causes which it found."""
    if cause.id in task.data["faults"]:
        return Answer("confirmed", task.message.partition("\n")[0] or f"does not hold: {task.name}")
    if task.resource == "check_job" and task.status == "failed" and not task.data["faults"]:
        return Answer("untested", task.message.partition("\n")[0])
    return Answer("ruled-out")


def _resources(host: HostReport, cause: Cause) -> set[str]:
    return {task.resource for task in host.tasks if cause.id in task.tags}


def _read(sign: Sign, task: TaskReport) -> Answer | None:
    if task.status == "skipped":
        return None
    if task.status == "ok":
        return Answer("ruled-out")
    if task.status in _DRIFT:
        targets = ", ".join(dict.fromkeys(change.target for change in task.changes))
        return Answer("confirmed", f"does not hold: {task.name} ({targets})")
    lines = [line.strip() for line in task.message.splitlines()] or [task.name]
    if task.status == "failed" and task.is_check:
        if telling := _matching(sign.says, lines):
            return Answer("confirmed", telling[0])
        unrelated = _matching(sign.despite, lines) if sign.despite else []
        if not (lines := [line for line in lines if line not in unrelated]):
            return Answer("ruled-out")
    return Answer("untested", lines[0])


def _matching(pattern: str, lines: Sequence[str]) -> list[str]:
    compiled = compile_pattern(pattern)
    return [line for line in lines if compiled.search(line.encode(errors="replace"))]
