"""From what the nodes reported to ranked causes. The log only orders them, and vouches for some advice."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from remedy.diagnose.endpoints import Endpoints
from remedy.diagnose.findings import Finding
from remedy.diagnose.model import Cause
from remedy.diagnose.verdicts import ORDER, Answer, Verdict
from remedy.engine.results import Exit, HostReport, RunReport, TaskReport
from remedy.job.found import Found, found_in

WISH = "wish-unmet"


class Examination(Struct, frozen=True):
    findings: list[Finding]  # the confirmed first, and the ruled out last
    advice: list[Found]  # worth knowing, and no finding
    unseen: list[Found]  # what could not be looked at
    nodes: list[str]  # those that were looked at
    unreachable: list[str]
    exit_status: Exit
    mendable: list[str]  # the confirmed causes that remedy has a cure for
    advised: list[str]  # the confirmed causes that are faults only by the log's word
    outlasts_fix: bool  # whether a cause stays open once remedy has mended what it can

    @property
    def confirmed(self) -> list[Finding]:
        return [each for each in self.findings if each.status == "confirmed"]


class _Node:
    """One node's report, by cause. `troubles` say why nodes of the fleet dropped out."""

    def __init__(self, host: HostReport, causes: Mapping[str, Cause], troubles: Collection[str]) -> None:
        self.host = host
        self.found: list[tuple[int, Found]] = []  # each with its task's place in the order of asking
        self.tried: set[str] = set()  # the tags of the tasks that ran
        self.doubts: dict[str, str] = {}  # by tag, why a task with it could not tell
        self.refusal = ""  # of another playbook's guard
        self._causes = causes
        self._troubles = troubles
        for index, task in enumerate(host.tasks):
            for each in self._read(task):
                if each.grade not in ("note", "unseen") or not self._is_echo(each.message):
                    self.found.append((index, replace(each, node=each.node or host.name)))
                if each.grade in ("unseen", "missed") and not each.node:
                    self.doubts |= dict.fromkeys(task.tags, each.message)
        if why := host.message or host.stopped:
            message = f"{host.trouble or 'stopped'}: {why}"
            self.found.append((0, Found("", "missed", message, node=host.name)))

    def _is_echo(self, message: str) -> bool:
        """Whether it only passes on why a peer dropped out, which that peer's own report says."""
        return any(message[colon.end() :] in self._troubles for colon in re.finditer(": ", message))

    def _read(self, task: TaskReport) -> Iterator[Found]:
        found, line = found_in(task.data), task.message.partition("\n")[0]
        yield from found
        own = [cause for cause in sorted(task.tags) if cause in self._causes]
        if "always" in task.tags and not own:
            self.refusal = line if task.status == "failed" else self.refusal
            return
        if task.status != "skipped":
            self.tried |= task.tags
        has_broken_off = task.status == "failed" and (not task.is_check or "untried" in task.data)
        if has_broken_off or task.status == "undetermined":
            if not self.host.trouble:
                yield Found("", "missed", f"{task.name}: {line}")
        elif any(each.grade in ("fault", "wish") for each in found):
            return
        elif task.status == "failed":
            lines = task.message.splitlines() or [task.name]
            if faults := [each for each in lines if not self._is_echo(each)]:
                yield from (Found(cause, "fault", faults[0]) for cause in own)
            else:
                yield Found("", "unseen", line)
        elif task.status in ("drifted", "held"):
            targets = ", ".join(dict.fromkeys(change.target for change in task.changes))
            message = f"does not hold: {task.name} ({targets})"
            yield from (Found(cause, "fault", message, "remedy") for cause in own)

    def answer(self, cause: Cause) -> Answer:
        """For a cause that it does not have."""
        host = self.host
        if cause.id in self.doubts:
            return Answer("untested", [self.doubts[cause.id]])
        if host.trouble or host.stopped:
            return Answer("untested", [f"{host.trouble or 'stopped'}: {host.message or host.stopped}"])
        if cause.id not in self.tried:
            return Answer("untested", [self.refusal or "none of its tests applies here"], applies=False)
        if cause.unseen:
            return Answer("untested", [f"the tests pass, but do not see {cause.unseen}"])
        return Answer("ruled-out")


def examine(report: RunReport, from_log: Sequence[Finding], causes: Mapping[str, Cause]) -> Examination:
    troubles = {host.message for host in report.hosts.values() if host.trouble}
    nodes = {name: _Node(host, causes, troubles) for name, host in report.hosts.items()}
    logged = {each.cause: each for each in from_log}
    everything = _in_order(nodes)
    by_cause: dict[str, list[Found]] = {}
    for each in everything:
        if cause := WISH if each.grade == "wish" else each.cause:
            by_cause.setdefault(cause, []).append(each)

    blamed: dict[str, list[Found]] = {}
    advised = []
    for cause, found in by_cause.items():
        if faults := [each for each in found if each.grade in ("fault", "wish")]:
            blamed[cause] = faults
        elif cause in logged and logged[cause].likelihood == "likely":
            blamed[cause] = found
            advised.append(cause)
    kinds = {tag for node in nodes.values() for tag in node.tried}
    findings = [
        _finding(
            causes[cause], logged.get(cause), nodes, kinds, blamed.get(cause, ()), by_cause.get(cause, ())
        )
        for cause in dict.fromkeys([*logged, *sorted(blamed, key=lambda cause: cause == WISH)])
    ]
    findings.sort(key=lambda finding: ORDER.index(finding.status))

    unseen = [each for each in everything if each.grade in ("unseen", "missed")]
    unseen = [each for each in unseen if each.grade == "unseen" or not _is_told(each, nodes)]
    told = {finding.cause for finding in findings if finding.is_open}
    advice = [each for each in everything if each.grade in ("advice", "note") and each.cause not in told]
    is_doubtful = any(each.status == "untested" and each.likelihood == "likely" for each in findings)
    is_open = bool(blamed) or is_doubtful or any(each.grade == "missed" for each in unseen)
    mendable = [cause for cause, found in blamed.items() if any(each.mender == "remedy" for each in found)]
    troubled = report.exit_status in (Exit.FAILED, Exit.UNREACHABLE)
    return Examination(
        findings,
        [each for each in advice if each.cause or each.grade == "note"],
        unseen,
        [name for name, host in report.hosts.items() if host.status not in ("failed", "unreachable")],
        [name for name, host in report.hosts.items() if host.trouble == "unreachable"],
        report.exit_status if troubled else Exit.DRIFT if is_open else Exit.OK,
        mendable,
        advised,
        is_doubtful or len(mendable) < len(blamed),
    )


def _in_order(nodes: Mapping[str, _Node]) -> list[Found]:
    """As a job would meet them. The rehearsal's check says again what the tasks before it have."""
    found: dict[tuple[str, str, str], Found] = {}
    for _, each in sorted((pair for node in nodes.values() for pair in node.found), key=lambda pair: pair[0]):
        found.setdefault((each.node, each.cause, each.message), each)
    return list(found.values())


def _is_told(missed: Found, nodes: Mapping[str, _Node]) -> bool:
    """Whether it is a peer's word for what the node's own report says."""
    node = nodes.get(missed.node)
    if not node or not (
        own := [each for _, each in node.found if each.grade == "missed" and each.node == missed.node]
    ):
        return False
    return missed not in own


def _finding(
    cause: Cause,
    logged: Finding | None,
    nodes: Mapping[str, _Node],
    kinds: Collection[str],
    blamed: Sequence[Found],
    related: Sequence[Found],
) -> Finding:
    answers = {name: node.answer(cause) for name, node in nodes.items()}
    # Advice that a doubtful line of the log may mean neither confirms the cause nor rules it out.
    reasons: dict[str, list[str]] = {}
    for each in blamed or [each for each in related if each.grade == "advice"]:
        reasons.setdefault(each.node, []).append(each.message)
    answers |= {name: Answer("confirmed" if blamed else "untested", own) for name, own in reasons.items()}
    by_hand = dict.fromkeys(each.fix or cause.advice for each in blamed if each.mender == "operator")
    finding = logged or Finding(
        cause=cause.id,
        title=cause.title,
        why=cause.why,
        advice=cause.advice,
        playbook=next(iter(cause.playbooks), None),
        likelihood="likely",
        evidence=[],
        endpoints=Endpoints(),
        lines=0,
        sampled=False,
    )
    playbook = next((each for each in cause.playbooks if each.name in kinds), finding.playbook)
    return replace(finding, playbook=playbook, verdict=Verdict(answers, list(by_hand)))


def with_command(examination: Examination, command: str) -> Examination:
    """Gives each cause that remedy can mend the command that does so."""

    def mended(finding: Finding) -> Finding:
        if not finding.verdict or finding.cause not in examination.mendable:
            return finding
        return replace(finding, verdict=replace(finding.verdict, fixes=[command, *finding.verdict.fixes]))

    return replace(examination, findings=list(map(mended, examination.findings)))


def nodes_to_mend(examination: Examination, causes: Mapping[str, Cause]) -> dict[str, dict[str, list[str]]]:
    """By each playbook that fixes a confirmed cause, and by that cause: the nodes that it applies to."""
    nodes: dict[str, dict[str, list[str]]] = {}
    for finding in examination.confirmed:
        hosts = finding.verdict.hosts if finding.verdict else {}
        for playbook in causes[finding.cause].playbooks:
            if playbook.action == "fixes":
                nodes.setdefault(playbook.name, {})[finding.cause] = [n for n in hosts if hosts[n].applies]
    return nodes
