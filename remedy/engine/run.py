"""Plays on a fleet: play after play, cohort after cohort, each node on its own thread."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct

from remedy.common.errors import InputError, Interruption, NodeLost, TaskError
from remedy.common.hints import suggestion
from remedy.common.hostlist import fold
from remedy.common.source import Text
from remedy.engine.fleet.cohorts import cohort_sizes, cohorts, tolerated_failures
from remedy.engine.fleet.fleet import Fleet, Progress
from remedy.engine.fleet.peers import Stage
from remedy.engine.fleet.scheduler import Cohort, Scheduler
from remedy.engine.host import Host
from remedy.engine.journal.latest_run import note_run
from remedy.engine.journal.writer import RunIdentity
from remedy.engine.play.rendering import becomes
from remedy.engine.play.steps import NodeRun
from remedy.engine.results import HostReport, RunReport
from remedy.engine.variables.layers import PlayVariables
from remedy.engine.variables.secrets import redact_reports
from remedy.engine.variables.settable import Settable
from remedy.node.observations import Observations
from remedy.playbook.lacking import refuse_lacking
from remedy.playbook.plays import Entry, Meta, Play, walk
from remedy.playbook.tags import is_selected, tags_in
from remedy.playbook.templating.scope import Scope, is_template
from remedy.playbook.vars_files import refuse_host_dependent_files


class Cast(Struct, frozen=True):
    """A play with its hosts."""

    play: Play
    whole: Sequence[str]
    hosts: Sequence[str]  # within --limit
    sizes: Sequence[int]
    become_cases: Sequence[Entry]  # one task for each way in which the play may ask for sudo


def _play_scope(play: Play, fleet: Fleet) -> Scope:
    return Scope([fleet.variables.shared, fleet.variables.extra, play.variables, play.defaults])


def _pattern(play: Play, fleet: Fleet) -> str:
    pattern = _play_scope(play, fleet).value(play.hosts) if is_template(play.hosts) else play.hosts
    return ",".join(map(str, pattern)) if isinstance(pattern, list) else str(pattern)


def hosts_of(play: Play, fleet: Fleet) -> list[str]:
    """Outside --limit too."""
    pattern = _pattern(play, fleet)
    return fleet.inventory.select(Text(pattern, play.origin)) if pattern else []


def cast_plays(plays: Sequence[Play], fleet: Fleet) -> list[Cast]:
    """Raises InputError where no play has a host."""
    casts = []
    options, variables = fleet.options, fleet.variables
    for play in plays:
        whole = hosts_of(play, fleet)
        hosts = fleet.within_limit(whole)
        sizes = cohort_sizes(play, _play_scope(play, fleet), len(whole if variables.present else hosts))
        tags = tags_in(play, options.tags)
        entries = [entry for entry in walk(play.steps) if is_selected(entry, tags, options.skip_tags)]
        cases = {
            entry if is_template(entry.become) or "ansible_become" in entry.variables else entry.become: entry
            for entry in (*entries, *play.handlers)
            if not isinstance(entry, Meta)
        }
        casts.append(Cast(play, whole, hosts, sizes, list(cases.values())))
        for name in whole:
            fleet.first_play.setdefault(name, play)
    variables.settable = Settable([(cast.play, cast.whole) for cast in casts], variables.offline)
    refuse_host_dependent_files(plays, map(fleet.inventory.variables, fleet.first_play))
    refuse_lacking(plays, variables.extra, variables.is_set_for_a_host)
    if not any(cast.hosts for cast in casts):
        first = plays[0]
        if any(cast.whole for cast in casts):
            raise InputError(f"--limit {options.limit} leaves none of the hosts of this play", first.origin)
        pattern = _pattern(first, fleet)
        hint = suggestion(pattern, [*fleet.inventory.groups, *fleet.inventory.hosts[:1000]])
        raise InputError(f"no host in the inventory matches '{pattern}'{hint}", first.origin)
    return casts


class Run:
    """One pass over the plays. `writes` is the only difference between an audit and an apply."""

    def __init__(
        self,
        casts: Sequence[Cast],
        fleet: Fleet,
        identity: RunIdentity,
        *,
        writes: bool,
        fingerprints: bool = False,
        approved: Mapping[str, frozenset[str]] | None = None,
        excluded: Mapping[str, HostReport] | None = None,
        keep_links: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self._casts = casts
        self._fleet = fleet
        self._identity = identity
        self._writes = writes
        self._fingerprints = fingerprints
        self._approved = approved
        self._excluded = excluded or {}
        self._keep_links = keep_links
        self._progress = progress
        self._scheduler = Scheduler(fleet.options.forks)
        self._members = [frozenset(cast.whole) for cast in casts]
        self._hosts: dict[str, Host] = {}
        self._done = itertools.count(1)
        self._total = sum(len(cast.hosts) for cast in casts)

    def run(self) -> RunReport:
        started = time.monotonic()
        names = list(dict.fromkeys(name for cast in self._casts for name in cast.hosts))
        for cast in self._casts:
            for name in cast.hosts:
                self._host(name).plays_left += 1
        reason = ""
        for cast in self._casts:
            reason = reason or self._play(cast)
        left = [name for name in names if self._hosts[name].plays_left]
        for name in left:
            self._hosts[name].report.stopped = reason
        if left:
            self._scheduler.each(left, lambda name: self._finish(self._hosts[name]), self._fleet.interrupt)
        if written := [name for name in names if self._hosts[name].journal.changes]:
            note_run(self._identity, written)
        reports, groups = {name: self._hosts[name].report for name in names}, self._fleet.inventory.groups
        for cast in self._casts:
            # It may be for a group that this inventory lacks on purpose, or by a slip.
            if not cast.whole and (pattern := _pattern(cast.play, self._fleet)) not in ("", *groups):
                note = f"no host matches '{pattern}', so its play was not run{suggestion(pattern, groups)}"
                for report in reports.values():
                    report.notes.append(note)
        fresh = [report for name, report in reports.items() if name not in self._excluded]
        redact_reports(fresh, {name: host.secrets for name, host in self._hosts.items()})
        return RunReport(
            self._identity.id,
            "apply" if self._writes else "audit",
            reports,
            self._writes,
            self._scheduler.interrupted,
            time.monotonic() - started,
        )

    def _play(self, cast: Cast) -> str:
        """Returns why the run must stop here, if it must."""
        names = [name for name in cast.hosts if self._hosts[name].plays_left]
        for host in list(self._hosts.values()):
            host.kept.begin_play()
        # With --local, the play's hosts and cohorts are still those of the whole fleet's run.
        playing, listed = set(names), cast.whole if self._fleet.variables.present else names
        for batch in cohorts(listed, cast.sizes):
            if not (members := [name for name in batch if name in playing]):
                continue
            limit = tolerated_failures(cast.play, len(members)) if self._writes else None
            cohort = Cohort(self._scheduler, members, limit)
            audit = None if self._fingerprints else not self._writes
            variables = PlayVariables(self._fleet.variables, cast.play, listed, batch, audit)
            stage = Stage(self._identity, variables, cohort, self._host, cast.whole, self._fleet.options)
            self._scheduler.each(members, partial(self._node, stage), self._fleet.interrupt)
            if self._scheduler.interrupted:
                return "interrupted"
            canary_died = cast.play.serial is not None and len(cohort.failed) == len(members)
            if self._writes and (cohort.abandoned or canary_died):
                return f"the run was stopped, because {fold(cohort.failed)} failed"
        return ""

    def _node(self, stage: Stage, name: str) -> None:
        host = self._hosts[name]
        NodeRun(host, stage, self._fleet.options).run()
        host.plays_left -= 1
        if host.out or not host.plays_left:
            self._finish(host)
        if self._progress:
            self._progress(next(self._done), self._total)

    def _finish(self, host: Host) -> None:
        options = self._fleet.options
        complete = not (host.out or host.plays_left or options.tags or options.skip_tags)
        host.plays_left = 0
        if self._writes:
            with contextlib.suppress(NodeLost, TaskError):  # the next run will take this one for cut off
                host.journal.end(complete=complete)
        host.seen.forget()
        host.report.requests = host.journal.link.requests
        # An agent that stayed in a container would make it busy.
        if not self._keep_links or self._fleet.is_container(host.name):
            host.journal.link.close()

    def _host(self, name: str) -> Host:
        if name not in self._hosts:
            journal = self._fleet.journal(name, self._identity, become=self._needs_root(name))
            host = Host(
                name,
                journal,
                self._excluded.get(name) or HostReport(name),
                Observations(journal.ask),
                writes=self._writes,
                disrupt=self._fleet.options.disrupt,
                takes_fingerprints=self._fingerprints,
                approved=None if self._approved is None else self._approved.get(name, frozenset()),
                secrets=self._fleet.passwords(),
                out=name in self._excluded,
            )
            if not self._fleet.within_limit([name]) and any(name in members for members in self._members):
                host.kept.cut_off((), f"{name}, which is outside --limit")
            self._hosts.setdefault(name, host)
        return self._hosts[name]

    def _needs_root(self, name: str) -> bool:
        """One agent serves a node, so it is root if any task is. A node in no play goes by its peers'."""
        own = [cast for cast, members in zip(self._casts, self._members, strict=True) if name in members]
        for cast in own or self._casts:
            scope = self._fleet.variables.without_play(name, cast.play)
            for entry in cast.become_cases:
                try:
                    if becomes(entry, scope.over(entry.variables), self._fleet.options.become):
                        return True
                except (InputError, Interruption):
                    return True
        return False
