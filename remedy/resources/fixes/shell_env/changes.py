"""From what a task wants and what the shells have, to the edits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from remedy.common.errors import CannotTell, TaskError
from remedy.common.masking import redact
from remedy.facts.shell import printed_environment
from remedy.formats.shell.hooks import later_hook
from remedy.formats.shell.lines import mentions_in
from remedy.formats.shell.runtime import ScriptRun
from remedy.formats.shell.settings import Script, Settings, Value, Variable
from remedy.node.outcomes import Finding, Note, Planned, Problem
from remedy.node.paths import NodePath, account_of
from remedy.node.reads import Identity
from remedy.resources.fixes.shell_env.edited import dormant_files, dormant_lines, is_edited, loses_hooks
from remedy.resources.fixes.shell_env.limits import refuse_values_by_node, shared_as
from remedy.resources.fixes.shell_env.mending import Mending, Wish
from remedy.resources.fixes.shell_env.places import Place, System
from remedy.resources.fixes.shell_env.proof import cause_of, explain_broken, judge_script
from remedy.resources.fixes.shell_env.trials import changed_meanwhile, started, trials_for
from remedy.resources.fixes.shell_env.wishes import faults_in, held_by, rehearsal, rehearsed

_FINDS_PROGRAMS = re.compile(r"PATH|LD_\w+")


def script_file(place: Place, script: Script) -> NodePath:
    return place.file(f"~{place.user}{script.path[1:]}" if script.path[0] == "~" else script.path)


def script_fault(place: Place, script: Script) -> Problem | None:
    try:
        state = script_file(place, script).state
    except CannotTell:
        return None  # running it will say that the user cannot read it
    if b"\r\n" in (state.content or b""):
        return Problem(f"{script.path} has CRLF line ends, which bash takes into the values: run dos2unix")
    if state.kind == "absent":
        return Problem(f"{script.path} does not exist; shells will take it up once it does")
    return None if state.kind == "file" else Problem(f"{script.path} is a {state.kind}, not a script")


def sound_part(place: Place, settings: Settings) -> Settings:
    """Without the scripts that no shell can run."""
    return Settings(
        settings.variables, tuple(each for each in settings.scripts if not script_fault(place, each))
    )


def changes(place: Place, own: Settings, found: Settings) -> Iterator[Planned]:
    """`found` are the stored settings, less those that the task drops."""
    # An earlier release's hooks outvoted every line, so all that it kept must be looked at anew.
    goal = found.plus(own) if place.is_outdated() else own
    unmet = goal if place.is_outdated() else _unmet(place, own, found)
    refuse_values_by_node(place, own, found.values | unmet.values)
    if unmet == Settings():
        if isinstance(place, System) and place.node.get(Identity()).uid:
            raise CannotTell("the other accounts' shells can only be tried as root: add `become: true`")
        yield from place.store(found) if found != place.settings() or place.is_outdated() else ()
        return
    place.node.announce([rehearsal(place, unmet)] if _needs_rehearsal(unmet) else [])
    needs_traces = not _no_line_bears_on(place, goal, unmet)
    trials = trials_for(place, goal, whole=needs_traces)
    traces = [trial.traced_without(place) for trial in trials]
    if needs_traces and changed_meanwhile(place, goal, [*(trial.command for trial in trials), *traces]):
        yield Note(
            "the start-up files changed while they were read, as when a node that shares them is first"
        )
        return
    runs, findings = _rehearse(place, unmet, found.plus(unmet))
    yield from (Problem(each.message) if isinstance(each, Problem) else each for each in findings)
    if any(isinstance(each, Problem) and each.undo for each in findings):
        return
    shells = started(place, trials)
    yield from (
        each
        for each in explain_broken(place, [t for t in trials if t not in shells])
        if isinstance(each, Problem) and not each.undo
    )

    by_scripts = [wish for script in unmet.scripts for wish in _wishes_of(place, script, runs.get(script))]
    variables = (*unmet.variables, *_contested(place, runs))
    wishes = [Wish(each, in_line=not _looks_secret(place, each)) for each in variables]
    for_all = _for_all(place)
    kept = {
        *found.values,
        *for_all,
        *_set_by_scripts(place, found),
        *(n for run in runs.values() if run for n in run.values),
    }
    mending = Mending(place, shells if needs_traces else {}, [*wishes, *by_scripts], kept)
    for file in dormant_files(place, sound_part(place, unmet)):
        mending.outvote(file, [each.name for each in variables])
    yield from mending.problems
    stored = tuple(each for each in variables if each.name in mending.needs_settings)
    if stored or unmet.scripts or found != place.settings() or place.is_outdated():
        # Nodes that share the file must write the same text, whatever their own /etc holds.
        outvotes = mending.outvotes or bool(shared_as(place)) or any(each.name in for_all for each in stored)
        yield from place.store(found.plus(Settings(stored, unmet.scripts)), outvotes=outvotes)
        for home in place.homes(goal) if isinstance(place, System) else ():
            if any(each.name in home.settings().values for each in stored):
                yield from home.store(home.settings(), outvotes=True)
    yield from mending.edits()


def _no_line_bears_on(place: Place, goal: Settings, unmet: Settings) -> bool:
    """Stock start-up files that name none of the variables have nothing to mend."""
    if place.is_outdated() or not place.is_stock(goal) or any(_is_planned(place, s) for s in unmet.scripts):
        return False
    runs = rehearsed(place, sound_part(place, unmet)).values()
    names = [name for run in runs if run for name in (*run.values, *run.entries)]
    return place.is_stock(Settings((*goal.variables, *(Variable(name, None) for name in names))))


def _unmet(place: Place, own: Settings, found: Settings) -> Settings:
    """What the shells will not have without a change."""
    tried = sound_part(place, own)
    shells = started(place, trials_for(place, tried))
    failing = {fault.of for _, fault in faults_in(place, tried, shells)}
    if set(tried.scripts) - {*found.scripts, *failing}:  # the system's files may source it in one kind alone
        shells = started(place, trials_for(place, tried, whole=True))
        failing = {fault.of for _, fault in faults_in(place, tried, shells)}
    is_blind = not any(trial.is_primary for trial in shells)
    is_unhooked = loses_hooks(place)
    if any(later_hook(place.memory) not in file.text for file in dormant_files(place, tried)):
        return own
    kept, by_others = found.values, _for_all(place) | _set_by_scripts(place, found)

    def is_met(each: Variable) -> bool:
        if each in failing or is_blind or is_edited(place, each.name) or dormant_lines(place, each):
            return False
        if each.name in kept:
            return found.plus(Settings((each,))) == found and not is_unhooked
        return isinstance(each.value, tuple) or by_others.get(each.name, each.value) == each.value

    scripts = own.scripts
    is_kept = [each in found.scripts for each in scripts]
    if not (
        is_blind
        or is_unhooked
        or failing.intersection(scripts)
        or any(_is_planned(place, each) for each in scripts)
    ):
        # Either the settings have them all, in this order, or the start-up files source them all.
        paths = {each.path for each in found.scripts}
        if (
            found.plus(Settings((), scripts)) == found
            if any(is_kept)
            else tried.scripts == scripts and paths.isdisjoint(each.path for each in scripts)
        ):
            scripts = ()
    return Settings(tuple(each for each in own.variables if not is_met(each)), scripts)


def _for_all(place: Place) -> dict[str, Value]:
    """What one account's settings must win against."""
    return {} if isinstance(place, System) else System(place.node).settings().values


def _set_by_scripts(place: Place, found: Settings) -> dict[str, str]:
    """What the scripts set, where an earlier task of the run has added one."""
    if not found.scripts or place.settings_file.target not in place.node.planned:
        return {}
    runs = rehearsed(place, Settings((), found.scripts)).values()
    return {name: value for run in runs if run for name, value in run.values.items()}


def _contested(place: Place, runs: dict[Script, ScriptRun | None]) -> Iterator[Variable]:
    """Earlier tasks' variables that needed no setting, until a script came that sets them."""
    for name, value in (pair for run in runs.values() if run for pair in run.values.items()):
        claimed, _ = place.node.claims.get(place.claim_on(name), (None, ""))
        if isinstance(claimed, tuple) and claimed[0] != value:
            yield Variable(name, claimed[0])


def _is_planned(place: Place, script: Script) -> bool:
    try:
        return script_file(place, script).target in place.node.planned
    except CannotTell:
        return False


def _wishes_of(place: Place, script: Script, run: ScriptRun | None) -> list[Wish]:
    variables = held_by(run) if run else []
    if _is_planned(place, script) and not script_fault(place, script):  # it cannot be run yet
        names = dict.fromkeys(each.name for each in mentions_in(script_file(place, script).text))
        variables += [Variable(name, ()) for name in names]
    return [Wish(each, explicit=False) for each in variables]


def _needs_rehearsal(settings: Settings) -> bool:
    return bool(settings.scripts) or any(_FINDS_PROGRAMS.fullmatch(name) for name in settings.values)


def _rehearse(
    place: Place, unmet: Settings, wanted: Settings
) -> tuple[dict[Script, ScriptRun | None], list[Finding]]:
    """Runs the settings before any shell depends on them."""
    if not _needs_rehearsal(unmet):
        return {}, []
    node = place.node
    scripts = [each for each in sound_part(place, unmet).scripts if not _is_planned(place, each)]
    # A script that fails by itself may only lack what other tasks set.
    for settings in (unmet, wanted):
        if printed_environment(ran := node.get(rehearsal(place, settings))) is None:
            user = account_of(node, place.user).name
            raise TaskError(f"these settings would break the login of {user}: {cause_of(ran)}")
        runs = rehearsed(place, settings)
        findings = [found for each in scripts if (found := judge_script(place, each, runs[each]))]
        if not any(isinstance(found, Problem) and not found.undo for found in findings):
            break
    own_files = {file.target for file in (place.settings_file, *place.startup_files())}
    if node.planned.keys() - own_files:
        # The tasks before this one may yet mend it, so the verdict is left to the trial shells.
        findings = [
            each if isinstance(each, Problem) and each.undo else Note(each.message) for each in findings
        ]
    return {each: runs[each] for each in unmet.scripts}, findings


def _looks_secret(place: Place, variable: Variable) -> bool:
    line = f"{variable.name}={variable.value}"
    return place.node.no_log or redact(line, place.node.secrets()) != line
