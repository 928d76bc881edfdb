"""From the signatures that a scan saw to ranked causes."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from remedy.diagnose.endpoints import Endpoints
from remedy.diagnose.model import Cause, Playbook, Signature
from remedy.diagnose.scan import Evidence, Scan
from remedy.diagnose.verdicts import Status, Verdict

MAX_EVIDENCE = 3
_CONDITION_DEPTH = 3  # conditions on conditions; the limit also ends a circle of them
_JOB_ERROR = "This looks like an error of the job itself. When one rank dies, the others time out or hang up."

Likelihood = Literal["likely", "possible", "consequence"]


class Finding(Struct, frozen=True):
    cause: str
    title: str
    why: str
    advice: str
    playbook: Playbook | None
    likelihood: Likelihood
    evidence: list[Evidence]
    endpoints: Endpoints
    lines: int
    sampled: bool
    verdict: Verdict | None = None  # once it has been tested on the nodes

    @property
    def status(self) -> Status:
        return self.verdict.status if self.verdict else "untested"

    @property
    def is_open(self) -> bool:
        """Whether the user has yet to deal with it."""
        return self.status == "confirmed" or (self.status == "untested" and self.likelihood != "consequence")

    def command(self, inventories: Sequence[str] = ()) -> str | None:
        """The command that fixes the cause, or checks for it where the playbook can do no more."""
        if self.playbook is None:
            return None
        verb = "apply" if self.playbook.action == "fixes" else "audit"
        sources = [word for source in inventories or ["INVENTORY"] for word in ("-i", source)]
        return shlex.join(["remedy", verb, self.playbook.name, *sources, "--tags", self.cause])

    def fix(self, inventories: Sequence[str] = ()) -> str:
        if self.verdict and self.verdict.fixes:
            return self.verdict.fixes[0]
        fixes = self.playbook is not None and self.playbook.action == "fixes"
        return (fixes and self.command(inventories)) or self.advice

    def as_json(self, inventories: Sequence[str] = ()) -> dict[str, Any]:
        return {
            "cause": self.cause,
            "title": self.title,
            "likelihood": self.likelihood,
            "why": self.why,
            "evidence": [asdict(evidence) for evidence in self.evidence],
            "lines": self.lines,
            "sampled": self.sampled,
            "hosts": sorted(self.endpoints.hosts),
            "ranks": sorted(self.endpoints.ranks),
            "peers": sorted(self.endpoints.peers),
            "fix": self.fix(inventories),
            "advice": self.advice,
            "playbook": self.playbook and self.playbook.model_dump(exclude={"when"}),
            "command": self.command(inventories),
            "verdict": self.verdict and self.verdict.as_json(),
        }


class Note(Struct, frozen=True):
    id: str
    text: str
    evidence: Evidence

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "text": self.text, "evidence": [asdict(self.evidence)]}


class Diagnosis(Struct, frozen=True):
    findings: list[Finding]
    notes: list[Note]


def conclude(scan: Scan) -> Diagnosis:
    signatures = _standing(scan)
    support: dict[str, list[Signature]] = {}
    for signature in signatures:
        for cause in signature.causes:
            support.setdefault(cause, []).append(signature)
    for cause, backers in support.items():
        backers.sort(key=lambda signature: _strength(signature, cause))

    job_error = _job_error(scan, signatures)
    has_root = any(each.points_at(cause) and not each.symptom for cause in support for each in support[cause])
    ranked = sorted(support, key=lambda cause: _rank(scan, cause, support[cause]))
    findings = [
        _finding(scan, scan.catalog.causes[cause], support[cause], has_root or bool(job_error))
        for cause in ranked
    ]
    notes = [Note(each.id, each.note, scan.sightings[each.id].evidence) for each in signatures if each.note]
    if job_error and not has_root and any(finding.likelihood == "consequence" for finding in findings):
        notes.append(job_error)
    return Diagnosis(findings, notes)


def _standing(scan: Scan) -> list[Signature]:
    """The signatures that were seen and meet their conditions."""
    seen = [
        each
        for each in scan.catalog.signatures
        if each.id in scan.sightings and not (each.repeated and scan.sightings[each.id].lines < 2)
    ]
    standing = seen
    for _ in range(_CONDITION_DEPTH + 1):
        # A signature that is mere context must meet its own conditions before it is one for others.
        context = {each.id for each in standing} | {each.id for each in seen if each.causes}
        standing = [
            each
            for each in seen
            if (not each.with_ or not context.isdisjoint(each.with_)) and context.isdisjoint(each.unless)
        ]
    return standing


def _job_error(scan: Scan, signatures: Sequence[Signature]) -> Note | None:
    known = [scan.sightings[each.id].pattern for each in signatures if each.causes]
    for signature in (each for each in signatures if each.job_error):
        evidence = scan.sightings[signature.id].evidence
        # Programs raise a node's fault as a KeyError or ValueError too.
        if not (signature.ends_traceback and any(each.search(evidence.text.encode()) for each in known)):
            return Note("job-error", _JOB_ERROR, evidence)
    return None


def _strength(signature: Signature, cause: str) -> tuple[bool, bool, float]:
    """Sorts the best first: a statement before a symptom, and a likely cause before a possible one."""
    return signature.symptom, not signature.points_at(cause), -_share(signature, cause)


def _share(signature: Signature, cause: str) -> float:
    """A signature has one vote. Its second cause gets half of what the first does, its third a third..."""
    causes = signature.causes
    return 1 / (causes.index(cause) + 1) / sum(1 / place for place in range(1, len(causes) + 1))


def _rank(scan: Scan, cause: str, backers: Sequence[Signature]) -> tuple[object, ...]:
    votes = sum(_share(each, cause) for each in backers)
    best = backers[0]
    later = -scan.catalog.signatures.index(best)  # on one line, a user's signature goes before a shipped one
    return *_strength(best, cause), -votes, scan.sightings[best.id].evidence.line, later


def _finding(scan: Scan, cause: Cause, backers: Sequence[Signature], explained: bool) -> Finding:
    best = backers[0]
    likelihood: Likelihood = "likely" if best.points_at(cause.id) else "possible"
    # The ranks that merely timed out are not where the cause is, but they say whom they called.
    sightings = [scan.sightings[each.id] for each in backers if each.symptom == best.symptom]
    called = [scan.sightings[each.id].endpoints for each in backers]
    evidence = {(each.evidence.file, each.evidence.line): each.evidence for each in sightings}
    return Finding(
        cause=cause.id,
        title=cause.title,
        why=cause.why,
        advice=cause.advice,
        playbook=_playbook(cause, scan.sightings),
        likelihood="consequence" if best.symptom and explained else likelihood,
        evidence=list(evidence.values())[:MAX_EVIDENCE],
        endpoints=Endpoints(
            hosts={host for each in sightings for host in each.endpoints.hosts},
            ranks={rank for each in sightings for rank in each.endpoints.ranks},
            peers={peer for each in called for peer in each.peers},
            ports={port for each in called for port in each.ports},
        ),
        lines=max(sighting.lines for sighting in sightings),
        sampled=any(sighting.sampled for sighting in sightings),
    )


def _playbook(cause: Cause, seen: Collection[str]) -> Playbook | None:
    return next((each for each in cause.playbooks if each.when is None or each.when in seen), None)
