from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace
from pydantic import AfterValidator, Field, model_validator

from remedy.common.errors import TaskError
from remedy.formats.config import requirements as pip_text
from remedy.formats.config.lines import UTF16_BOMS
from remedy.formats.config.requirements import Environment, has_option, requirement_of
from remedy.node.files import File
from remedy.node.outcomes import Planned
from remedy.node.paths import NodePath
from remedy.node.reads import Command, Identity, Program, Ran, Read, bytes_of
from remedy.node.view import View
from remedy.resources.ansible.pip.interpreters import LISTING, behind_pip, conda_prefix, environment_from
from remedy.resources.base import Resource
from remedy.resources.shared.actions import (
    INSTALL_SECONDS,
    NOTHING_RAN,
    Words,
    absolute,
    as_task,
    complaint_of,
    in_turn,
    is_unwritten,
    tool_action,
)
from remedy.resources.types import Arguments, Line, OneOrMore, Str

MAX_NESTED_FILES = 100
_ELSEWHERE = ("-t", "--target", "--prefix", "--root")
_ALWAYS = ("--force-reinstall", "-I", "--ignore-installed")
_ASKED_ONLY_HERE = ("-r", "--requirement", "-e", "--editable")


def _packages(entries: list[str]) -> list[str]:
    names = pip_text.split_names(entries)
    for name in names:
        if name.startswith("-"):
            raise ValueError(f"{name} is an option; it belongs in extra_args")
        if requirement_of(name) is None and not ("/" in name or name.endswith((".", ".gz", ".zip"))):
            raise ValueError(f"{name} is no requirement such as numpy or numpy>=1.26,<2, and no path or URL")
    return names


class Pip(Resource):
    """```yaml
    - pip: {name: [numpy<2, paddlenlp==3.0.0], virtualenv: /opt/train, extra_args: -i https://mirror/simple}
    - pip: {requirements: /opt/job/requirements.txt, conda_env: train}
    ```

    Runs pip where a package, or one that it needs, is missing or of another version. Finding that out takes
    neither pip nor the network, except for `latest`. A wheel is judged by the version in its name, and a
    folder or URL is present once it was installed from there, until a file of the folder changes. With
    `--target`, `--prefix`, `--root` or `-r` in `extra_args`, pip runs every time. A rollback cannot undo it.
    `register` gets `rc`, `stdout` and `stderr`, which are empty where pip did not run.
    """

    nature: ClassVar = "action"

    name: Annotated[OneOrMore[Line], AfterValidator(_packages)] | None = Field(
        None, description="Requirements, paths on the node, or URLs."
    )
    version: Line | None = Field(None, description="Of the one package in `name`.")
    requirements: Line | None = Field(
        None, description="A requirements file on the node, in place of `name`."
    )
    state: Literal["present", "absent", "latest", "forcereinstall"] = Field(
        "present", description="`latest` asks the index, in an audit too."
    )
    extra_args: Arguments = Field("", description="More arguments for pip.")
    editable: bool = Field(False, description="Install with `-e`.")
    chdir: Line | None = Field(None, description="The directory to run pip in.")
    umask: Annotated[Str, Field(pattern=r"^[0-7]{1,4}$")] | None = Field(None, description="Octal, for pip.")
    break_system_packages: bool = Field(False, description="Install into a Python that the system manages.")
    executable: Line | None = Field(None, description="The pip to run, by name or path.")
    interpreter: Line | None = Field(
        None,
        description="remedy's own: the Python to install into. The default is the one that remedy runs on.",
    )
    conda_env: Line | None = Field(
        None, description="remedy's own: a conda environment of the task's user, by name or path."
    )
    virtualenv: Line | None = Field(None, description="A venv's directory. It is made where it is missing.")
    virtualenv_command: Arguments | None = Field(
        None, min_length=1, description="What makes it: by default `virtualenv`, or else `python -m venv`."
    )
    virtualenv_python: Line | None = Field(None, description="The Python to make it from.")
    virtualenv_site_packages: bool = Field(False, description="A new venv sees the system's packages.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.name is None) == (self.requirements is None):
            raise ValueError("give either name or requirements")
        if sum(map(bool, (self.executable, self.interpreter, self.conda_env, self.virtualenv))) > 1:
            raise ValueError("give one of executable, interpreter, conda_env and virtualenv")
        if self.version:
            pinned = requirement_of(self._names[0]) if len(self._names) == 1 else None
            if pinned is None or self.state == "latest" or set("<>=") & set("".join(self.name or ())):
                raise ValueError("version goes with one name that has no version itself, and not with latest")
        if self.virtualenv_python and "venv" in shlex.split(self.virtualenv_command or ""):
            raise ValueError("with -m venv, name the Python in virtualenv_command, not in virtualenv_python")
        return self

    @property
    def _names(self) -> list[str]:
        pin = "" if not self.version else self.version if self.version[0] in "<>=!~" else f"=={self.version}"
        return [name + pin for name in self.name or ()]

    def _folder(self, node: View) -> str:
        return absolute(node, self.chdir) if self.chdir else "/"

    def _path(self, node: View, path: str) -> str:
        return absolute(node, path if path.startswith(("~", "$")) else posixpath.join(self.chdir or "", path))

    def _program(self, node: View, name: str) -> str:
        return self._path(node, name) if "/" in name else name

    def _python(self, node: View) -> str:
        if self.virtualenv:
            return posixpath.join(self._path(node, self.virtualenv), "bin/python")
        if self.conda_env:
            return posixpath.join(conda_prefix(node, self.conda_env), "bin/python")
        if self.executable:
            return behind_pip(node, self._program(node, self.executable))
        return self._program(node, self.interpreter) if self.interpreter else node.get(Identity()).python

    def _listing(self, node: View) -> Command:
        return as_task(node, (self._python(node), "-B", "-c", LISTING))

    def reads(self, node: View) -> Iterator[Read[Any]]:
        if self.requirements:
            yield NodePath(node, self._path(node, self.requirements)).read
        yield self._listing(node)

    def plan(self, node: View) -> Iterator[Planned]:
        yield NOTHING_RAN
        if self.name == []:
            return
        lines, listed = list(self._lines(node)), node.get(self._listing(node))
        if self.virtualenv and listed.missing:
            if self.state == "absent":
                return
            commands, done = [self._make_venv(node, self.virtualenv), self._pip(node)], None
        else:
            commands = [self._pip(node)]
            done = self._is_done(node, environment_from(listed, self._python(node)), lines)
        if done:
            return
        masked = ("sh", "-c", f'umask {self.umask} && exec "$@"', "sh") if self.umask else ()
        yield tool_action(
            "pip",
            commands,
            self._command(node, (*masked, *in_turn(commands))),
            settles=done is False or (len(commands) > 1 and not self._unjudgeable),
            changed=lambda ran: len(commands) > 1 or _did_something(ran),
        )

    def _lines(self, node: View) -> Iterator[pip_text.Line]:
        """All that is asked for. A constraint has the kind "c"."""
        yield from (pip_text.Line("package", name) for name in self._names)
        pending = [(self._path(node, self.requirements), "r")] if self.requirements else []
        for count, (path, role) in enumerate(pending):
            if count >= MAX_NESTED_FILES:
                raise TaskError(f"{self.requirements} includes itself, or over {MAX_NESTED_FILES} files")
            if not (file := NodePath(node, path)).exists:
                raise TaskError(f"there is no requirements file {path}")
            if file.text.startswith(UTF16_BOMS):
                raise TaskError(f"{path} is UTF-16; save it as UTF-8")
            for line in pip_text.lines_of(file.text):
                if line.kind not in ("r", "c"):
                    yield replace(line, kind="c") if role == "c" else line
                elif "://" in line.text:
                    yield replace(line, kind="r")
                else:
                    pending.append((posixpath.join(posixpath.dirname(path), line.text), line.kind))

    @property
    def _unjudgeable(self) -> bool:
        forced = self.state == "forcereinstall"
        return forced or has_option(self.extra_args, *_ELSEWHERE, *_ALWAYS, *_ASKED_ONLY_HERE)

    def _is_done(self, node: View, found: Environment, lines: list[pip_text.Line]) -> bool | None:
        """None where only running pip can tell."""
        if self._unjudgeable or any(line.kind == "r" or "${" in line.text for line in lines):
            return None
        parsed = {line: requirement_of(line.text) for line in lines}
        wanted = [each for line, each in parsed.items() if each and line.kind != "c"]
        sources = [
            self._url(node, line.text) for line, each in parsed.items() if not each and line.kind != "c"
        ]
        if self.state == "absent":
            return None if sources else not any(map(found.find, wanted))
        wanted += [each for line, each in parsed.items() if each and line.kind == "c" and found.find(each)]
        if not all(map(found.came_from, sources)):
            return None  # a pip before 20.1, and setup.py develop, leave no record of the source
        copies = found.copies_of([*sources, *(each.url for each in wanted if each.url)])
        if any(_source_changed(node, each) for each in copies):
            return None
        if not found.meets_all(wanted, dependencies=not has_option(self.extra_args, "--no-deps")):
            return False
        if self.state == "latest" or has_option(self.extra_args, "-U", "--upgrade"):
            return None if sources else self._is_latest(node)
        return True

    def _url(self, node: View, source: str) -> str:
        if "://" in source:
            return source
        path = posixpath.normpath(posixpath.join(self._folder(node), source.partition("[")[0]))
        return f"file://{quote(bytes_of(path))}"

    def _is_latest(self, node: View) -> bool | None:
        if self.requirements and is_unwritten(node, self._path(node, self.requirements)):
            return None
        trial = self._command(
            node, (*self._pip(node), "--dry-run", "--no-cache-dir"), PYTHONDONTWRITEBYTECODE="1"
        )
        ran = node.get(trial)
        if "no such option: --dry-run" in ran.stderr:  # before pip 22.2
            return None
        if not ran.ok:
            raise TaskError(complaint_of(ran))
        return "Would install" not in ran.stdout

    def _command(self, node: View, words: Words, **env: str) -> Command:
        env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"}
        # As a variable, because a pip before 23.0 refuses the option.
        env |= {"PIP_BREAK_SYSTEM_PACKAGES": "1"} if self.break_system_packages else {}
        return as_task(node, words, env=env, cwd=self._folder(node), timeout=INSTALL_SECONDS)

    def _pip(self, node: View) -> Words:
        pip = [self._program(node, self.executable)] if self.executable else [self._python(node), "-m", "pip"]
        verb = {
            "present": ["install"],
            "absent": ["uninstall", "-y"],
            "latest": ["install", "-U"],
            "forcereinstall": ["install", "-U", "--force-reinstall"],
        }[self.state]
        flag = ["-e"] if self.editable and self.state != "absent" else []
        what = [word for name in self._names for word in (*flag, name)]
        what += ["-r", self._path(node, self.requirements)] if self.requirements else []
        return [*pip, *verb, *shlex.split(self.extra_args), *what]

    def _make_venv(self, node: View, folder: str) -> Words:
        python = self._program(node, self.virtualenv_python or node.get(Identity()).python)
        if self.virtualenv_command or node.get(Program("virtualenv")):
            words = shlex.split(self.virtualenv_command or "virtualenv")
            words += [] if "venv" in words or words[0].endswith("pyvenv") else ["-p", python]
        else:
            words = [python, "-m", "venv"]
        return [*words, *["--system-site-packages"] * self.virtualenv_site_packages, self._path(node, folder)]


def _source_changed(node: View, copy: pip_text.InstalledPackage) -> bool:
    path = unquote(urlsplit(copy.origin).path, errors="surrogateescape")
    inside = NodePath(node, path).glimpse().path + "/"
    if any(isinstance(each, File) and f"{each.path}/".startswith(inside) for each in node.planned):
        return True
    passed_over = ("(", "-name", ".git", "-o", "-name", "__pycache__", ")", "-prune")
    newer = ("-type", "f", "-cnewer", copy.record, "-print", "-quit")
    return bool(node.get(as_task(node, ("find", "-H", path, *passed_over, "-o", *newer))).stdout)


def _did_something(ran: Ran) -> bool:
    """A pip that was told to be quiet does not say."""
    return not ran.stdout.strip() or any(
        f"Successfully {verb}" in ran.stdout for verb in ("installed", "uninstalled")
    )
