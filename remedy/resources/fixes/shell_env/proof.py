"""Judges what the trial shells and the scripts did."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from remedy.facts.shell import printed_environment, printed_noise
from remedy.facts.shell_trace import SETTINGS_NAME, traced
from remedy.formats.shell.runtime import OFF, ScriptRun
from remedy.formats.shell.settings import Script, ShellSettings
from remedy.formats.shell.trace import steps_of
from remedy.node.outcomes import Finding, Note, Problem
from remedy.node.paths import account_of
from remedy.node.reads import Ran
from remedy.resources.fixes.shell_env.setups import ShellSetup, System
from remedy.resources.fixes.shell_env.trials import SSH, TrialShell, changed_meanwhile, started, trials_for
from remedy.resources.fixes.shell_env.wishes import SHOWN, Shortfall, faults_in, runs_of

SLOW_SECONDS = 2


def judge_script(setup: ShellSetup, script: Script, run: ScriptRun | None) -> Finding | None:
    if run is None:
        user = account_of(setup.node, setup.user).name
        return Problem(f"{script.path} does not run: {user} cannot read it, or has no bash")
    if run.ending == "timeout":
        return Problem(
            f"{script.path} does not end within {script.timeout} s, and every login would wait for it: "
            "mend it, or raise timeout",
            undo=True,
        )
    if run.ending == "lost":
        return Problem(
            f"{script.path} replaces or kills its shell, so none of its variables can be taken over"
        )
    if run.status and (run.ending == "exit" or run.complaint):
        return Problem(
            f"{script.path} fails with status {run.status}: {run.complaint or 'it gives no reason'}"
        )
    if run.status:
        # Often no more than a last line like `[ -d /x ] && export X=/x`.
        return Note(f"{script.path} ends with status {run.status}; what it exported until then is taken over")
    if run.seconds >= SLOW_SECONDS:
        cure = ": give it --cxx_abi=0 or 1" if "/atb/" in script.path and not script.arguments else ""
        return Note(f"{script.path} is slow: every new shell waits about {run.seconds} s for it{cure}")
    return None


def prove(setup: ShellSetup, own: ShellSettings) -> Iterator[Finding]:
    """Tries one task's settings in fresh shells. What several kinds of shell share is said once."""
    node, trials = setup.node, trials_for(setup, own)
    if faults_in(setup, own, started(setup, trials)):
        trials = trials_for(setup, own, whole=True)
        if changed_meanwhile(setup, own):
            trials = [trial.repeated(3) for trial in trials]
    shells = started(setup, trials)
    wrong = faults_in(setup, own, shells)
    runs = {
        script: [run for variables in shells.values() if (run := runs_of(setup, [script], variables)[script])]
        for script in own.scripts
        if script in setup.settings().scripts
    }
    wrong = [(trial, fault) for trial, fault in wrong if fault.name or runs.get(fault.of, True)]  # type: ignore[arg-type]
    node.load(traced(trial.command) for trial, _ in wrong)

    yield from explain_broken(setup, [trial for trial in trials if trial not in shells])
    for script in runs if shells else ():
        yield from _worst_run(setup, script, runs[script])
    for trial in shells:
        if trial.starts_jobs and (noise := printed_noise(node.get(trial.command)).strip()):
            yield Note(f"a start-up file prints {noise[:SHOWN]!r} in {SSH}, which breaks scp and rsync")
    yield from _explain_wrong(setup, wrong)


def _worst_run(setup: ShellSetup, script: Script, runs: Sequence[ScriptRun]) -> list[Finding]:
    findings = [judge_script(setup, script, run) for run in runs] or [judge_script(setup, script, None)]
    return sorted(filter(None, findings), key=lambda finding: isinstance(finding, Note))[:1]


def _explain_wrong(setup: ShellSetup, wrong: Iterable[tuple[TrialShell, Shortfall]]) -> Iterator[Finding]:
    shells: dict[tuple[str, Shortfall], list[str]] = {}
    for trial, fault in wrong:
        shells.setdefault((_culprit(setup, trial, fault.name), fault), []).append(trial.label)
    for (cause, fault), labels in shells.items():
        message = f"{cause} in {', '.join(labels)}: {fault.message}"
        # Users may put their own folders ahead of everyone's.
        yield Note(message) if fault.only_order and isinstance(setup, System) else Problem(message)


def _culprit(setup: ShellSetup, trial: TrialShell, name: str | None) -> str:
    cause = "the setting does not hold"
    for step in steps_of(setup.node.get(traced(trial.command)).stderr, trial.account.home) if name else ():
        if (effect := step.effect_on(name or "")) == "locks":
            return f"{step.where} makes it read-only"
        if effect and not step.file.endswith(SETTINGS_NAME):
            cause = f"{step.where} wins"
    return cause


def explain_broken(setup: ShellSetup, trials: Sequence[TrialShell]) -> Iterator[Finding]:
    node = setup.node
    off = {trial: trial.having(OFF, "1").command for trial in trials if not node.get(trial.command).missing}
    node.load(off.values())
    by_remedy = [trial for trial in off if printed_environment(node.get(off[trial]))]
    if by_remedy:
        first, labels = by_remedy[0], ", ".join(trial.label for trial in by_remedy)
        cause = cause_of(node.get(first.command))
        yield Problem(
            f"these settings break the login of {first.account.name} ({labels}): {cause}", undo=True
        )
    for trial in off:
        if trial not in by_remedy:
            cause = cause_of(node.get(trial.command))
            message = (
                f"{trial.kind} runs no command for {trial.account.name}, with or without remedy: {cause}"
            )
            # Jobs start by the first kind. In the others there is no shell that could lack a variable.
            yield Problem(message) if trial.starts_jobs else Note(message)


def cause_of(ran: Ran) -> str:
    said = [
        line for line in ran.stderr.splitlines() if "job control" not in line and "process group" not in line
    ]
    if ran.ok and not said:
        return "a start-up file exits"
    return replace(ran, stdout="", stderr="\n".join(said)).complaint
