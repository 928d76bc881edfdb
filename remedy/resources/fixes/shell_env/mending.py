"""Follows the traced shells, and finds the least edits after which each has what is wished."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from remedy.facts.parts import get_or
from remedy.facts.shell import PAM_ENVIRONMENT, session_lines
from remedy.facts.shell_trace import SETTINGS_NAME
from remedy.formats.shell.hooks import first_hook, later_hook, with_first, with_hook_after, with_last
from remedy.formats.shell.lines import fits_in_a_line, mended, mended_for_pam
from remedy.formats.shell.settings import Variable
from remedy.formats.shell.trace import TracedCommand, has_syntax_error, steps_of
from remedy.node.outcomes import Edit, Problem
from remedy.node.paths import NodePath
from remedy.node.reads import MatchingContents
from remedy.resources.fixes.shell_env.edited import line_now, untried_lines
from remedy.resources.fixes.shell_env.setups import (
    BASH_FILES,
    SYSTEM_ZSH,
    ZSH_FILES,
    Home,
    ShellSetup,
    System,
    has_word,
    shell_of,
    update,
)
from remedy.resources.fixes.shell_env.trials import SSH, Started, TrialShell

_OTHERS_FILES = [
    MatchingContents(f"{homes}/.*{end}") for homes in ("/home/*", "/root") for end in ("shrc", "profile")
]
_LEAVES = re.compile(r"return\b|exec \S")
_UNKNOWN = "\0"


class VariableWish(Struct, frozen=True):
    variable: Variable
    # Whether a line may be made to say it. Not so for lists, secrets and what a script sets.
    in_line: bool = False
    explicit: bool = True


class _Shell:
    """One traced shell. A step's anchor is the command in a start-up file by which it came to run."""

    def __init__(self, setup: ShellSetup, trial: TrialShell, variables: dict[str, str]) -> None:
        self.setup, self.trial, self.variables = setup, trial, variables
        self.home = Home(setup.node, trial.account.name)
        ran = setup.node.get(trial.traced_without(setup))
        self.trace, self.is_untraced = ran.stderr, ran.missing
        self.steps = steps_of(self.trace, trial.account.home)
        self.anchors: list[TracedCommand | None] = []
        stack: list[TracedCommand] = []
        for step in self.steps:
            if step.direct:
                stack = [each for each in stack if each.depth < step.depth]
                stack += [step] if self._is_startup_file(step.file) else []
            self.anchors.append(stack[-1] if stack else None)

    def is_home(self, path: str) -> bool:
        return path.startswith(f"{self.trial.account.home}/")

    def file(self, path: str) -> NodePath:
        return self.home.file(path) if self.is_home(path) else self.setup.file(path)

    def _is_startup_file(self, path: str) -> bool:
        if self.is_home(path):  # zsh's may lie under a ZDOTDIR
            name = path.removeprefix(f"{self.trial.account.home}/")
            return name in BASH_FILES or posixpath.basename(name) in ZSH_FILES
        return path in SYSTEM_ZSH or (
            isinstance(self.setup, System)
            and any(path == each.read.path for each in self.setup.startup_files())
        )

    def events(self, wish: VariableWish) -> list[int]:
        """The steps that change the variable, by their number."""
        name, value = wish.variable.name, wish.variable.value
        stock = rf"(?:export )?PATH='?{re.escape(self.trial.account.home)}/(?:\.local/)?bin:"
        found = [
            number
            for number, step in enumerate(self.steps)
            if step.effect_on(name)
            and not (self.is_home(step.file) and step.file.endswith(SETTINGS_NAME))
            and (wish.explicit or not re.match(stock, step.command))
        ]
        if found or isinstance(value, tuple) or self.variables.get(name) in (None, value):
            return found
        if any(
            line.name == name for line in session_lines(self.setup.node, self.home.user)
        ) or self._is_remedys(name):
            return []
        # `read`, `${NAME:=...}` and what follows `set +x` leave no assignment in a trace.
        return [
            number
            for number, step in enumerate(self.steps)
            if self.anchors[number] and not _LEAVES.match(step.command)
        ][-1:]

    def _is_remedys(self, name: str) -> bool:
        return name in self.setup.settings().values or name in self.home.settings().values

    def may_edit(self, number: int) -> bool:
        """Whether the step is in a file that only those accounts read for which the task speaks."""
        step, anchor = self.steps[number], self.anchors[number]
        if not step.direct or not anchor or step.file.endswith(SETTINGS_NAME):
            return False
        if self.is_home(step.file):
            return isinstance(self.setup, System) or self.is_home(anchor.file)
        return isinstance(self.setup, System) and (step == anchor or step.file.startswith("/etc/profile.d/"))


class Mending:
    def __init__(
        self, setup: ShellSetup, shells: Started, wishes: Sequence[VariableWish], kept: Collection[str]
    ) -> None:
        """`kept` are the variables that the settings have already."""
        self.setup = setup
        self.problems: list[Problem] = []
        self.needs_settings: set[str] = set()
        self.outvotes = False  # whether the settings must win against more than the lines that are mended
        self._shells = [_Shell(setup, trial, variables) for trial, variables in shells.items()]
        self._lines: dict[tuple[str, int, str], tuple[NodePath, str | None]] = {}
        self._untried: list[tuple[Variable, str | None]] = []
        self._pam: dict[str, str | None] = {}
        self._hooks: dict[
            tuple[str, int | None], NodePath
        ] = {}  # by path and line; None: the end; 0: the top
        self._events = {(shell, wish): shell.events(wish) for shell in self._shells for wish in wishes}
        self._read_sourced_files()
        self._foreign: dict[_Shell, dict[int, str]] = {shell: {} for shell in self._shells}
        for wish in wishes:
            self._follow(wish, wish.variable.name in kept)
        for shell in self._shells:
            self._reach(shell)
            self._place_hooks(shell)

    def outvote(self, file: NodePath, names: Collection[str]) -> None:
        """Puts these variables back at the end of a start-up file, whatever the traces show."""
        self.needs_settings.update(names)
        self.outvotes = True
        self._hooks[file.target.path, None] = file

    def _read_sourced_files(self) -> None:
        sourced = [
            shell.file(shell.steps[number].file).read
            for (shell, wish), numbers in self._events.items()
            for number in numbers
            if _is_single(wish) and shell.may_edit(number)
        ]
        self.setup.node.load([*sourced, *(_OTHERS_FILES if sourced else ())])

    def _follow(self, wish: VariableWish, is_kept: bool) -> None:
        name, wanted = wish.variable.name, wish.variable.value
        text = wanted if wish.in_line and isinstance(wanted, str) and fits_in_a_line(wanted) else None
        at_first = self._from_session(wish, text)
        is_enough = _is_single(wish) and not is_kept
        foreign: list[tuple[_Shell, int]] = []
        for shell in self._shells:
            value = at_first
            for number in self._events[shell, wish]:
                effect = shell.steps[number].effect_on(name)
                if effect == "unsets" and wanted is None:
                    value = None
                elif _is_single(wish) and self._mend(shell, number, name, text):
                    value = text if value is None and effect == "sets" else value
                elif effect == "locks":
                    self._expect(f"{shell.steps[number].where} makes {name} read-only: take that out")
                    is_enough = False
                else:
                    value = None if effect == "unsets" else _UNKNOWN
                    foreign.append((shell, number))
            is_exported = wanted is None or name in shell.variables
            is_enough &= not shell.is_untraced
            is_enough &= (value == wanted and is_exported) or (value is None and not shell.trial.is_primary)
        if _is_single(wish):
            self._untried.append((wish.variable, text))
            is_enough &= wanted is None or not any(
                new for _, _, new in untried_lines(self.setup, wish.variable)
            )
        if not (is_enough and any(shell.trial.is_primary for shell in self._shells)):
            self.needs_settings.add(name)
            self.outvotes |= bool(foreign) or at_first not in (None, wanted)
            for shell, number in foreign:
                if not self._is_the_users_choice(shell, number, wish):
                    self._foreign[shell][number] = name

    def _from_session(self, wish: VariableWish, text: str | None) -> str | None:
        name, wanted = wish.variable.name, wish.variable.value
        lines = [line for line in session_lines(self.setup.node, self.setup.user) if line.name == name]
        if not lines:
            return None
        may_edit = isinstance(self.setup, System) and all(line.file == PAM_ENVIRONMENT for line in lines)
        if may_edit and _is_single(wish) and lines[-1].value != wanted:
            self._pam[name] = text
            return text
        return lines[-1].value

    def _is_the_users_choice(self, shell: _Shell, number: int, wish: VariableWish) -> bool:
        """Users may put their own folders ahead of everyone's."""
        anchor, entries = shell.anchors[number], wish.variable.value
        if not (isinstance(self.setup, System) and isinstance(entries, tuple) and anchor):
            return False
        step = shell.steps[number]
        if not shell.is_home(anchor.file):
            return False
        if not (step.direct and shell.is_home(step.file)):
            return set(entries) <= set(shell.variables.get(wish.variable.name, "").split(":"))
        line = "".join(shell.file(step.file).text.split("\n")[step.line - 1 : step.line])
        return bool(re.search(rf"\$\{{?{wish.variable.name}\b", line))

    def _mend(self, shell: _Shell, number: int, name: str, text: str | None) -> bool:
        step = shell.steps[number]
        if not shell.may_edit(number):
            return False
        file = shell.file(step.file)
        is_sourced = step != shell.anchors[number]
        if is_sourced and shell.is_home(step.file) and not self._is_private(shell, file):
            return False
        if is_sourced and _is_data(file):
            return False
        line = line_now(file, step.line)
        if line is None:
            return True  # an earlier task takes it out
        if mended(file.text, line, name, text) is None:
            return False
        self._lines[file.target.path, step.line, name] = file, text
        return True

    def _is_private(self, shell: _Shell, file: NodePath) -> bool:
        """Whether it is the user's, writable, and named in no other account's start-up files."""
        home = shell.trial.account.home
        tail = file.read.path.removeprefix(posixpath.dirname(home).rstrip("/") + "/")
        texts = (
            text
            for read in _OTHERS_FILES
            for path, text in get_or(self.setup.node, read, {}).items()
            if not shell.is_home(path)
        )
        is_own = file.state.uid == shell.trial.account.uid and bool(file.state.mode & 0o200)
        return is_own and (isinstance(self.setup, System) or not any(tail in text for text in texts))

    def _reach(self, shell: _Shell) -> None:
        """Hooks for the shells that the usual ones would miss."""
        if shell.is_untraced and shell.trial.kind == "sh -l":  # a small image has no bash to trace with
            profile = shell.home.dot(".profile")
            if any(has_word(profile.text, name) for name in self.needs_settings):
                self._hooks[profile.target.path, None] = profile
            self.outvotes = True
        if (
            isinstance(self.setup, System)
            and shell.trial.kind == SSH
            and shell_of(shell.trial.account) == "bash"
        ):
            # On Red Hat's family, only a user's .bashrc reads the system's.
            bashrc = shell.home.dot(".bashrc")
            is_reached = self.setup.file("/etc/bash.bashrc").exists or "/etc/bashrc" in bashrc.text
            if self.needs_settings and not is_reached:
                self._hooks[bashrc.target.path, 0] = bashrc

    def _place_hooks(self, shell: _Shell) -> None:
        """A later hook goes to the end of its file, unless the shell leaves the file before that."""
        waiting: TracedCommand | None = None
        cause = ""
        for number, (step, anchor) in enumerate(zip(shell.steps, shell.anchors, strict=True)):
            if waiting and (not anchor or anchor.file != waiting.file):
                # The first hook of a file that is read from here would take a stale value for the caller's.
                self._hook(shell, waiting, at_end=not anchor or anchor.depth <= waiting.depth)
                waiting = None
            elif waiting and _LEAVES.match(step.command) and (step == anchor or "exec" in step.command):
                if anchor and anchor.line == waiting.line:
                    self._expect(
                        f"{cause}, and {step.where} leaves no room for remedy's hook: mend the first"
                    )
                self._hook(shell, waiting, at_end=False)
                waiting = None
            if anchor and (name := self._foreign[shell].get(number)):
                if (anchor.file, name) == ("/etc/profile", "PATH") and step == anchor:
                    self._hook(shell, anchor, at_end=True)  # Debian's sets it from scratch, in a block
                else:
                    waiting, cause = anchor, f"{step.where} sets {name}"
        if waiting:
            self._hook(shell, waiting, at_end=True)

    def _hook(self, shell: _Shell, anchor: TracedCommand, *, at_end: bool) -> None:
        if anchor.file in SYSTEM_ZSH and isinstance(self.setup, Home):
            # In zsh a first hook is enough, at the top of the user's file that comes next.
            file = self.setup.dot(f".{posixpath.basename(anchor.file)}")
            self._hooks[file.target.path, 0] = file
        else:
            file = shell.file(anchor.file)
            at_end &= not has_syntax_error(shell.trace, anchor.file)
            self._hooks[file.target.path, None if at_end else anchor.line] = file

    def _expect(self, message: str) -> None:
        if (problem := Problem(message)) not in self.problems:
            self.problems.append(problem)

    def edits(self) -> Iterator[Edit]:
        setup = self.setup
        for (_, line, name), (file, text) in self._lines.items():
            if now := line_now(file, line):
                yield from update(file, mended(file.text, now, name, text) or file.text)
        for variable, text in self._untried:
            for file, line, _ in untried_lines(setup, variable):
                yield from update(file, mended(file.text, line, variable.name, text) or file.text)
        for name, text in self._pam.items():
            pam = setup.file(PAM_ENVIRONMENT)
            yield from update(pam, mended_for_pam(pam.text, name, text))
        for (_, at), file in self._hooks.items():
            new, hook = file.text, later_hook(setup.memory)
            if at is None:
                new = with_last(new, hook)
            elif at and (now := line_now(file, at)):
                new = with_hook_after(new, now, hook)
            # Where the file is sourced by hand, the first hook notes the caller's values for the later one.
            yield from update(
                file, with_first(new, first_hook(setup.hook_word), behind_others=isinstance(setup, System))
            )


def _is_single(wish: VariableWish) -> bool:
    """Whether lines about it may be disabled: a list's lines hold other entries too."""
    return wish.explicit and not isinstance(wish.variable.value, tuple) and wish.variable.name != "PATH"


def _is_data(file: NodePath) -> bool:
    """Docker, systemd and Python read such a file too, and know no shell syntax."""
    lines = [line for line in map(str.strip, file.text.split("\n")) if line and line[0] != "#"]
    is_named_so = re.search(r"\.env(?!.*sh$)(?:\.[^/]*)?$", file.read.path)
    return bool(is_named_so) or all(re.match(r"\w+=", line) for line in lines)
