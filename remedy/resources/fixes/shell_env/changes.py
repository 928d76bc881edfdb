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
from remedy.formats.shell.settings import Script, ShellSettings, Value, Variable
from remedy.node.outcomes import Finding, Note, Planned, Problem
from remedy.node.paths import NodePath, account_of
from remedy.node.reads import Identity
from remedy.resources.fixes.shell_env.edited import dormant_files, dormant_lines, is_edited, loses_hooks
from remedy.resources.fixes.shell_env.limits import refuse_values_by_node, shared_as
from remedy.resources.fixes.shell_env.mending import Mending, VariableWish
from remedy.resources.fixes.shell_env.proof import cause_of, explain_broken, judge_script
from remedy.resources.fixes.shell_env.setups import ShellSetup, System
from remedy.resources.fixes.shell_env.trials import changed_meanwhile, started, trials_for
from remedy.resources.fixes.shell_env.wishes import faults_in, held_by, rehearsal, rehearsed

_FINDS_PROGRAMS = re.compile(r"PATH|LD_\w+")


def script_file(setup: ShellSetup, script: Script) -> NodePath:
    return setup.file(f"~{setup.user}{script.path[1:]}" if script.path[0] == "~" else script.path)


def script_fault(setup: ShellSetup, script: Script) -> Problem | None:
    try:
        state = script_file(setup, script).state
    except CannotTell:
        return None  # running it will say that the user cannot read it
    if b"\r\n" in (state.content or b""):
        return Problem(f"{script.path} has CRLF line ends, which bash takes into the values: run dos2unix")
    if state.kind == "absent":
        return Problem(f"{script.path} does not exist; shells will take it up once it does")
    return None if state.kind == "file" else Problem(f"{script.path} is a {state.kind}, not a script")


def sound_part(setup: ShellSetup, settings: ShellSettings) -> ShellSettings:
    """Without the scripts that no shell can run."""
    return ShellSettings(
        settings.variables, tuple(each for each in settings.scripts if not script_fault(setup, each))
    )


def changes(setup: ShellSetup, own: ShellSettings, found: ShellSettings) -> Iterator[Planned]:
    """`found` are the stored settings, less those that the task drops."""
    # An earlier release's hooks outvoted every line, so all that it kept must be looked at anew.
    goal = found.plus(own) if setup.is_outdated() else own
    unmet = goal if setup.is_outdated() else _unmet(setup, own, found)
    refuse_values_by_node(setup, own, found.values | unmet.values)
    if unmet == ShellSettings():
        if isinstance(setup, System) and setup.node.get(Identity()).uid:
            raise CannotTell("the other accounts' shells can only be tried as root: add `become: true`")
        yield from setup.store(found) if found != setup.settings() or setup.is_outdated() else ()
        return
    setup.node.announce([rehearsal(setup, unmet)] if _needs_rehearsal(unmet) else [])
    needs_traces = not _no_line_bears_on(setup, goal, unmet)
    trials = trials_for(setup, goal, whole=needs_traces)
    traces = [trial.traced_without(setup) for trial in trials]
    if needs_traces and changed_meanwhile(setup, goal, [*(trial.command for trial in trials), *traces]):
        yield Note(
            "the start-up files changed while they were read, as when a node that shares them is first"
        )
        return
    runs, findings = _rehearse(setup, unmet, found.plus(unmet))
    yield from (Problem(each.message) if isinstance(each, Problem) else each for each in findings)
    if any(isinstance(each, Problem) and each.undo for each in findings):
        return
    shells = started(setup, trials)
    yield from (
        each
        for each in explain_broken(setup, [t for t in trials if t not in shells])
        if isinstance(each, Problem) and not each.undo
    )

    by_scripts = [wish for script in unmet.scripts for wish in _wishes_of(setup, script, runs.get(script))]
    variables = (*unmet.variables, *_contested(setup, runs))
    wishes = [VariableWish(each, in_line=not _looks_secret(setup, each)) for each in variables]
    for_all = _for_all(setup)
    kept = {
        *found.values,
        *for_all,
        *_set_by_scripts(setup, found),
        *(n for run in runs.values() if run for n in run.values),
    }
    mending = Mending(setup, shells if needs_traces else {}, [*wishes, *by_scripts], kept)
    for file in dormant_files(setup, sound_part(setup, unmet)):
        mending.outvote(file, [each.name for each in variables])
    yield from mending.problems
    stored = tuple(each for each in variables if each.name in mending.needs_settings)
    if stored or unmet.scripts or found != setup.settings() or setup.is_outdated():
        # Nodes that share the file must write the same text, whatever their own /etc holds.
        outvotes = mending.outvotes or bool(shared_as(setup)) or any(each.name in for_all for each in stored)
        yield from setup.store(found.plus(ShellSettings(stored, unmet.scripts)), outvotes=outvotes)
        for home in setup.homes(goal) if isinstance(setup, System) else ():
            if any(each.name in home.settings().values for each in stored):
                yield from home.store(home.settings(), outvotes=True)
    yield from mending.edits()


def _no_line_bears_on(setup: ShellSetup, goal: ShellSettings, unmet: ShellSettings) -> bool:
    """Stock start-up files that name none of the variables have nothing to mend."""
    if setup.is_outdated() or not setup.is_stock(goal) or any(_is_planned(setup, s) for s in unmet.scripts):
        return False
    runs = rehearsed(setup, sound_part(setup, unmet)).values()
    names = [name for run in runs if run for name in (*run.values, *run.entries)]
    return setup.is_stock(ShellSettings((*goal.variables, *(Variable(name, None) for name in names))))


def _unmet(setup: ShellSetup, own: ShellSettings, found: ShellSettings) -> ShellSettings:
    """What the shells will not have without a change."""
    tried = sound_part(setup, own)
    shells = started(setup, trials_for(setup, tried))
    failing = {fault.of for _, fault in faults_in(setup, tried, shells)}
    if set(tried.scripts) - {*found.scripts, *failing}:  # the system's files may source it in one kind alone
        shells = started(setup, trials_for(setup, tried, whole=True))
        failing = {fault.of for _, fault in faults_in(setup, tried, shells)}
    is_blind = not any(trial.is_primary for trial in shells)
    is_unhooked = loses_hooks(setup)
    if any(later_hook(setup.memory) not in file.text for file in dormant_files(setup, tried)):
        return own
    kept, by_others = found.values, _for_all(setup) | _set_by_scripts(setup, found)

    def is_met(each: Variable) -> bool:
        if each in failing or is_blind or is_edited(setup, each.name) or dormant_lines(setup, each):
            return False
        if each.name in kept:
            return found.plus(ShellSettings((each,))) == found and not is_unhooked
        return isinstance(each.value, tuple) or by_others.get(each.name, each.value) == each.value

    scripts = own.scripts
    is_kept = [each in found.scripts for each in scripts]
    if not (
        is_blind
        or is_unhooked
        or failing.intersection(scripts)
        or any(_is_planned(setup, each) for each in scripts)
    ):
        # Either the settings have them all, in this order, or the start-up files source them all.
        paths = {each.path for each in found.scripts}
        if (
            found.plus(ShellSettings((), scripts)) == found
            if any(is_kept)
            else tried.scripts == scripts and paths.isdisjoint(each.path for each in scripts)
        ):
            scripts = ()
    return ShellSettings(tuple(each for each in own.variables if not is_met(each)), scripts)


def _for_all(setup: ShellSetup) -> dict[str, Value]:
    """What one account's settings must win against."""
    return {} if isinstance(setup, System) else System(setup.node).settings().values


def _set_by_scripts(setup: ShellSetup, found: ShellSettings) -> dict[str, str]:
    """What the scripts set, where an earlier task of the run has added one."""
    if not found.scripts or setup.settings_file.target not in setup.node.planned:
        return {}
    runs = rehearsed(setup, ShellSettings((), found.scripts)).values()
    return {name: value for run in runs if run for name, value in run.values.items()}


def _contested(setup: ShellSetup, runs: dict[Script, ScriptRun | None]) -> Iterator[Variable]:
    """Earlier tasks' variables that needed no setting, until a script came that sets them."""
    for name, value in (pair for run in runs.values() if run for pair in run.values.items()):
        claimed, _ = setup.node.claims.get(setup.claim_on(name), (None, ""))
        if isinstance(claimed, tuple) and claimed[0] != value:
            yield Variable(name, claimed[0])


def _is_planned(setup: ShellSetup, script: Script) -> bool:
    try:
        return script_file(setup, script).target in setup.node.planned
    except CannotTell:
        return False


def _wishes_of(setup: ShellSetup, script: Script, run: ScriptRun | None) -> list[VariableWish]:
    variables = held_by(run) if run else []
    if _is_planned(setup, script) and not script_fault(setup, script):  # it cannot be run yet
        names = dict.fromkeys(each.name for each in mentions_in(script_file(setup, script).text))
        variables += [Variable(name, ()) for name in names]
    return [VariableWish(each, explicit=False) for each in variables]


def _needs_rehearsal(settings: ShellSettings) -> bool:
    return bool(settings.scripts) or any(_FINDS_PROGRAMS.fullmatch(name) for name in settings.values)


def _rehearse(
    setup: ShellSetup, unmet: ShellSettings, wanted: ShellSettings
) -> tuple[dict[Script, ScriptRun | None], list[Finding]]:
    """Runs the settings before any shell depends on them."""
    if not _needs_rehearsal(unmet):
        return {}, []
    node = setup.node
    scripts = [each for each in sound_part(setup, unmet).scripts if not _is_planned(setup, each)]
    # A script that fails by itself may only lack what other tasks set.
    for settings in (unmet, wanted):
        if printed_environment(ran := node.get(rehearsal(setup, settings))) is None:
            user = account_of(node, setup.user).name
            raise TaskError(f"these settings would break the login of {user}: {cause_of(ran)}")
        runs = rehearsed(setup, settings)
        findings = [found for each in scripts if (found := judge_script(setup, each, runs[each]))]
        if not any(isinstance(found, Problem) and not found.undo for found in findings):
            break
    own_files = {file.target for file in (setup.settings_file, *setup.startup_files())}
    if node.planned.keys() - own_files:
        # The tasks before this one may yet mend it, so the verdict is left to the trial shells.
        findings = [
            each if isinstance(each, Problem) and each.undo else Note(each.message) for each in findings
        ]
    return {each: runs[each] for each in unmet.scripts}, findings


def _looks_secret(setup: ShellSetup, variable: Variable) -> bool:
    line = f"{variable.name}={variable.value}"
    return setup.node.no_log or redact(line, setup.node.secrets()) != line
