"""The parameters of shell_env, and its plan."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from remedy.formats.shell.runtime import PRIVATE
from remedy.formats.shell.settings import NAME, Script, ShellSettings, Variable
from remedy.node.outcomes import Finding, Planned
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.fixes.shell_env.changes import changes, script_fault, script_file, sound_part
from remedy.resources.fixes.shell_env.limits import limit_reads, limits, refuse_secrets
from remedy.resources.fixes.shell_env.proof import prove
from remedy.resources.fixes.shell_env.setups import Home, ShellSetup, System
from remedy.resources.fixes.shell_env.trials import trials_for
from remedy.resources.fixes.shell_env.wishes import rehearsal
from remedy.resources.types import Line, OneOrMore, Str

MAX_VALUE = 100_000  # the kernel starts no program that has a variable of 128 KiB
_SHELLS_OWN = {"_", "IFS", "PWD", "OLDPWD", "SHLVL", "UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS", "HOME"}


def _name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(f"{text!r} is no variable name: use letters, digits and '_'")
    if text in _SHELLS_OWN or text.upper().startswith(PRIVATE):
        raise ValueError(f"{text} belongs to the shell")
    return text


def _value(text: str) -> str:
    if "\0" in text or len(text.encode(errors="surrogateescape")) > MAX_VALUE:
        raise ValueError(f"a value holds no NUL and at most {MAX_VALUE:,} bytes")
    return text


def _entries(texts: list[str]) -> list[str]:
    entries = [entry for text in texts for entry in _value(text).split(":")]
    if not entries or not all(entries):
        raise ValueError("an empty entry would mean the current directory")
    for entry in entries:
        if entry.startswith(("~", "$")):
            raise ValueError(f"{entry} would not be expanded: write the full path, and only the new entries")
    return list(dict.fromkeys(entries))


def _script_words(text: str) -> list[str]:
    words = shlex.split(text)
    if not words or not words[0].startswith(("/", "~/")):
        raise ValueError(f"{text!r} must start with a script's path, from / or ~/")
    return [posixpath.normpath(words[0]), *words[1:]]


Name = Annotated[Str, AfterValidator(_name)]
Source = Annotated[Line, AfterValidator(lambda text: shlex.join(_script_words(text)))]
NameOrPath = Annotated[
    Line, AfterValidator(lambda text: posixpath.normpath(text) if "/" in text else _name(text))
]


class ShellEnv(Resource):
    """```yaml
    - name: Every shell has CANN and ATB
      shell_env:
        user: ops
        source:
          - /usr/local/Ascend/ascend-toolkit/set_env.sh
          - /usr/local/Ascend/nnal/atb/set_env.sh --cxx_abi=0
        exports: {PADDLE_XCCL_BACKEND: npu}
        prepend: {LD_LIBRARY_PATH: [/opt/nccl/lib]}
        unset: [http_proxy]
    ```

    Makes variables hold in every kind of shell, `ssh host cmd` included, and proves it by starting them.
    A stale line in the user's own files is mended where it stands, and a value that the caller of a shell
    set still wins. What every shell has already is no change. Tasks and playbooks add up.
    """

    user: Line | None = Field(
        None,
        description="Whose shells, or `all` for every user's. Default: the login user, also under become.",
    )
    source: OneOrMore[Source] = Field(
        [],
        description="Scripts, with their arguments, whose exports every new shell takes over, in order.",
    )
    exports: dict[Name, Annotated[Str, AfterValidator(_value)]] = Field(
        {}, description="Variables and their values, as literal text. They win over the scripts."
    )
    prepend: dict[Name, Annotated[OneOrMore[Line], AfterValidator(_entries)]] = Field(
        {}, description="Entries that come first, and once, in lists such as PATH."
    )
    unset: OneOrMore[Name] = Field([], description="Variables that no start-up file may give a shell.")
    absent: OneOrMore[NameOrPath] = Field(
        [],
        description="Variables and scripts' paths that remedy no longer looks after. Mended lines come back.",
    )
    timeout: int = Field(30, ge=1, le=600, description="The seconds that a new shell waits for each script.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not self.model_fields_set - {"user", "timeout"}:
            raise ValueError("give at least one of source, exports, prepend, unset and absent")
        seen = set()
        paths = [script.path for script in self._own.scripts]
        for name in (*self.exports, *self.prepend, *set(self.unset), *set(self.absent), *paths):
            if name in seen:
                raise ValueError(f"{name} is named twice: say one thing of it")
            seen.add(name)
        for name, value in self.exports.items():
            if name.endswith("PATH") and re.search(rf"\$\{{?{name}\b", value):
                raise ValueError(f"values are literal text: to add to {name}, use prepend")
        if self.user == "all" and any(path.startswith("~") for path in paths):
            raise ValueError("a script for all users needs a path from /")
        return self

    @cached_property
    def _own(self) -> ShellSettings:
        variables = [
            *(Variable(name, value) for name, value in self.exports.items()),
            *(Variable(name, tuple(entries)) for name, entries in self.prepend.items()),
            *(Variable(name, None) for name in dict.fromkeys(self.unset)),
        ]
        scripts = [Script(path, tuple(rest), self.timeout) for path, *rest in map(shlex.split, self.source)]
        return ShellSettings(tuple(variables), tuple(scripts))

    def reads(self, node: View) -> Iterator[Read[Any]]:
        setup = self._setup(node)
        yield from (script_file(setup, script).read for script in self._own.scripts)
        yield from limit_reads(setup)
        yield from setup.reads()
        yield from (file.read for file in (setup.mendable_files() if self.absent else ()))
        if self._own != ShellSettings():
            if not set(self._own.scripts) <= set(setup.settings().scripts):
                yield rehearsal(setup, sound_part(setup, self._own))
            if isinstance(setup, System):  # these need not wait for the other accounts' files
                yield from (trial.command for trial in trials_for(Home(node, None), self._own, whole=True))
            yield from self.proofs(node)

    def plan(self, node: View) -> Iterator[Planned]:
        setup = self._setup(node)
        self._claim(setup)
        if isinstance(setup, System):
            refuse_secrets(setup, self._own)
        yield from limits(setup, self._own)
        yield from filter(None, (script_fault(setup, script) for script in self._own.scripts))
        found = setup.settings().less(self.absent)
        if self._own != ShellSettings() or found != setup.settings():
            yield from changes(setup, self._own, found)
        for name in self.absent:
            yield from setup.restore(name)

    def proofs(self, node: View) -> Iterator[Read[Any]]:
        if self._own != ShellSettings():
            setup = self._setup(node)
            yield from (trial.command for trial in trials_for(setup, sound_part(setup, self._own)))

    def verify(self, node: View) -> Iterator[Finding]:
        if self._own != ShellSettings():
            setup = self._setup(node)
            yield from prove(setup, sound_part(setup, self._own))

    def _setup(self, node: View) -> ShellSetup:
        key = "shell setup", node, self.user
        return node.derive(key, lambda: System(node) if self.user == "all" else Home(node, self.user))

    def _claim(self, setup: ShellSetup) -> None:
        node = setup.node
        for name, value in self._own.values.items():
            node.claim(setup.claim_on(name), "prepended to" if isinstance(value, tuple) else (value,))
        for script in self._own.scripts:
            node.claim(setup.claim_on(script.path), script)
        for name in self.absent:
            node.claim(setup.claim_on(name), "absent")
        for name, items in {**self.prepend, "the scripts": [each.path for each in self._own.scripts]}.items():
            for pair in pairwise(items):
                node.claim(setup.claim_on(f"the order of {' and '.join(sorted(pair))} in {name}"), pair)
