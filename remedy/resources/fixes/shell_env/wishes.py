"""What settings ask of a shell's variables, and where a shell falls short of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from remedy.facts.shell import PRINT_ENVIRONMENT, printed_environment, session_command
from remedy.formats.shell import settings as shell_settings
from remedy.formats.shell.runtime import TRIAL, ScriptRun, script_runs
from remedy.formats.shell.settings import Script, ShellSettings, Variable
from remedy.node.paths import account_of
from remedy.node.reads import Command
from remedy.resources.fixes.shell_env.setups import Home, ShellSetup, System
from remedy.resources.fixes.shell_env.trials import Started, TrialShell

SHOWN = 80


class Shortfall(Struct, frozen=True):
    of: Variable | Script
    name: str | None  # the variable's; None where the shell never got to the hook
    message: str
    only_order: bool = False


def rehearsal(setup: ShellSetup, settings: ShellSettings) -> Command:
    """Runs the file that is planned in a bare shell. It goes by standard input, as a value may be secret."""
    code = f"{shell_settings.render(settings, setup.memory)}{PRINT_ENVIRONMENT}\n"
    timeout = sum(script.timeout for script in settings.scripts) + 30
    return session_command(setup.node, setup.user, ("sh",), env={TRIAL: "1"}, stdin=code, timeout=timeout)


def rehearsed(setup: ShellSetup, settings: ShellSettings) -> dict[Script, ScriptRun | None]:
    if not settings.scripts:
        return {}
    variables = printed_environment(setup.node.get(rehearsal(setup, settings)))
    return runs_of(setup, settings.scripts, variables or {})


def runs_of(
    setup: ShellSetup, scripts: Iterable[Script], variables: Mapping[str, str]
) -> dict[Script, ScriptRun | None]:
    home, runs = account_of(setup.node, setup.user).home, script_runs(variables)
    return {each: runs.get(home + each.path[1:] if each.path[0] == "~" else each.path) for each in scripts}


def held_by(run: ScriptRun) -> list[Variable]:
    """A script's paths and list entries. Its other values are defaults, which a later line may tune."""
    return [
        *(Variable(name, value) for name, value in run.values.items() if value.startswith("/")),
        *(Variable(name, tuple(entries)) for name, entries in run.entries.items()),
    ]


def faults_in(setup: ShellSetup, own: ShellSettings, shells: Started) -> list[tuple[TrialShell, Shortfall]]:
    return [(trial, fault) for trial in shells for fault in _faults(setup, own, trial, shells[trial])]


def _faults(
    setup: ShellSetup, own: ShellSettings, trial: TrialShell, variables: Mapping[str, str]
) -> Iterator[Shortfall]:
    settings, runs = setup.settings(), list(script_runs(variables).values())
    # What a task says of one account goes before what another says of all.
    personal = (
        Home(setup.node, trial.account.name).settings() if isinstance(setup, System) else ShellSettings()
    )
    kept = [*settings.variables, *personal.variables, *(each for run in runs for each in held_by(run))]

    def judge(of: Variable | Script, wish: Variable, *, in_order: bool = True) -> Iterator[Shortfall]:
        name, value = wish.name, wish.value
        found = variables.get(name)
        if not isinstance(value, tuple):
            if found != value and (trial.is_primary or found is not None):
                # NAME=value, and last in the message: that is how reports know a secret to mask.
                yield Shortfall(
                    of, name, f"{name} is not set" if found is None else f"{name}={found[:SHOWN]!r}"
                )
            return
        entries = (found or "").split(":")
        allowed = {
            *value,
            *(
                at
                for each in kept
                if each.name == name and isinstance(each.value, tuple)
                for at in each.value
            ),
        }
        if isinstance(of, Script) or isinstance(setup, System):
            allowed |= {f"{trial.account.home}/bin", f"{trial.account.home}/.local/bin"}
        if missing := [entry for entry in value if entry not in entries]:
            yield from [Shortfall(of, name, f"{name} lacks {missing[0]}")] if trial.is_primary else ()
        elif in_order and (ahead := set(entries[: entries.index(value[0])]) - allowed):
            yield Shortfall(of, name, f"{name} has {min(ahead)!r} ahead of {value[0]}", only_order=True)

    for variable in own.variables:
        if isinstance(variable.value, tuple) or variable.name not in personal.values:
            yield from judge(variable, variable)
    outvoted = {
        each.name
        for each in (*settings.variables, *personal.variables, *own.variables)
        if not isinstance(each.value, tuple)
    }
    for script, run in runs_of(setup, own.scripts, variables).items():
        if script in settings.scripts and run:
            later = {name for each in runs[runs.index(run) + 1 :] for name in each.values}
            for wish in held_by(run):
                yield from judge(script, wish) if wish.name not in outvoted | later else ()
        elif trial.is_primary:
            # The start-up files may source it themselves.
            run = None if script in settings.scripts else rehearsed(setup, own)[script]
            wishes = run and (held_by(run) or [Variable(*pair) for pair in run.values.items()])
            if not wishes or any(
                any(judge(script, wish, in_order=False)) for wish in wishes if wish.name not in outvoted
            ):
                yield Shortfall(script, None, f"{script.path} is not read")
