"""Fresh shells of each kind, which print the variables that they end up with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from remedy.facts.shell import (
    PRINT_ENVIRONMENT,
    QUIET,
    START_SECONDS,
    environment_command,
    is_in_a_container,
    login_command,
    printed_environment,
    session_command,
)
from remedy.facts.shell_trace import traced
from remedy.formats.shell.runtime import OFF, PRIVATE
from remedy.formats.shell.settings import ShellSettings
from remedy.node.reads import Command, Read, User
from remedy.resources.fixes.shell_env.setups import HOOKED_SHELLS, Home, ShellSetup, has_word, shell_of

SSH, PROMPT = "ssh host cmd", "ssh -t"


class TrialShell(Struct, frozen=True):
    kind: str
    whose: str  # " of NAME", for any account but the first
    account: User
    command: Command
    # Shells of another kind than the login shell inherit from it, so they need only have nothing wrong.
    is_primary: bool

    @property
    def label(self) -> str:
        return self.kind + self.whose

    @property
    def starts_jobs(self) -> bool:
        return self.kind == SSH and not self.whose

    def having(self, name: str, value: str) -> TrialShell:
        return replace(self, command=replace(self.command, env=(*self.command.env, (name, value))))

    def repeated(self, number: int) -> TrialShell:
        """The same shell, as a read that is not answered from memory."""
        return self.having(f"{PRIVATE}TURN", str(number))

    def traced_without(self, setup: ShellSetup) -> Command:
        """What the start-up files do by themselves."""
        return traced(self.having(OFF, setup.memory).command)


Started = dict[TrialShell, dict[str, str]]


def trials_for(setup: ShellSetup, own: ShellSettings, *, whole: bool = False) -> list[TrialShell]:
    """Equal for all tasks on one account, so that each shell starts once."""
    key = "trial shells", setup.settings_path, own, whole
    return setup.node.derive_as_planned(key, lambda: _needed(setup, own, whole))


def _needed(setup: ShellSetup, own: ShellSettings, whole: bool) -> list[TrialShell]:
    timeout = max([START_SECONDS, *(2 * script.timeout for script in setup.settings().scripts)])
    trials = (
        replace(trial, command=replace(trial.command, timeout=timeout))
        for number, home in enumerate(setup.homes(own))
        for trial in _trials(home, f" of {home.user}" if number else "")
    )
    # A shell costs as much as the rest of a node's audit.
    return [next(trials)] if not whole and setup.is_stock(own) else list(trials)


def _trials(home: Home, whose: str) -> Iterator[TrialShell]:
    node, account, login_shell = home.node, home.account, shell_of(home.account)
    # zsh's compinit writes no .zcompdump where it cannot make a file that is named after the host.
    is_quiet = login_shell != "zsh" or any(has_word(file.text, "HOST") for file in home.startup_files())
    quiet = {} if is_quiet else {"HOST": "no/where"}
    if login_shell in HOOKED_SHELLS:
        yield TrialShell(SSH, whose, account, environment_command(node, home.user), True)
        prompt = login_command(node, home.user)
        yield TrialShell(PROMPT, whose, account, replace(prompt, env=(*prompt.env, *quiet.items())), True)
    kinds = ("zsh -i", "zsh -l") if login_shell == "zsh" else ()
    for kind in (*kinds, "bash -i", "bash -l", "sh -l"):
        shell, flag = kind.split()
        argv = account.shell if shell == "zsh" else shell, f"{flag}c", PRINT_ENVIRONMENT
        stdin = PRINT_ENVIRONMENT + "\n" if flag == "-i" else ""
        command = session_command(node, home.user, argv, env=QUIET | quiet, stdin=stdin)
        is_primary = shell == login_shell or login_shell not in HOOKED_SHELLS or is_in_a_container(node)
        yield TrialShell(kind, whose, account, command, is_primary)


def started(setup: ShellSetup, trials: Sequence[TrialShell]) -> Started:
    """The variables of those that ran their command."""
    setup.node.load(trial.command for trial in trials)
    printed = {trial: printed_environment(setup.node.get(trial.command)) for trial in trials}
    return {trial: variables for trial, variables in printed.items() if variables is not None}


def changed_meanwhile(setup: ShellSetup, own: ShellSettings, first: Iterable[Read[Any]] = ()) -> bool:
    """Whether the files and shells are no longer as they were first seen, once `first` has been read.

    A node that shares the home folder may be making the same change at this moment.
    """
    node = setup.node
    trials = [trial for trial in trials_for(setup, own, whole=True) if trial.kind in (SSH, PROMPT)]
    files = [file.read for home in setup.homes(own) for file in (home.settings_file, *home.startup_files())]
    again = {read: replace(read, limit=0) for read in files}
    node.load(
        [
            *(each.command for each in trials),
            *first,
            *(each.repeated(1).command for each in trials),
            *again.values(),
        ]
    )

    def values(trial: TrialShell) -> list[str | None]:
        variables = printed_environment(node.get(trial.command)) or {}
        return [variables.get(name) for name in own.values]

    return any(node.get(read).state.digest != node.get(again[read]).state.digest for read in files) or (
        any(values(trial) != values(trial.repeated(1)) for trial in trials)
        # A value that is new in each shell is no sign of a change.
        and all(values(trial.repeated(1)) == values(trial.repeated(2)) for trial in trials)
    )
