"""Whether starting a container again would run anything but set-up and waiting. What is unknown is work."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from remedy.formats.container_edits import UNKNOWN
from remedy.formats.shell_constants import Constants
from remedy.formats.shell_words import ShellSyntaxError, commands_of

SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh", "csh", "tcsh", "fish"})
MAX_SCRIPTS = 40  # that one start may read, which also ends a script that calls itself

_SYSTEM_FOLDERS = {"", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/dev"}
_KEYWORDS = {"if", "then", "else", "elif", "fi", "while", "until", "do", "done", "!", "{", "}"}
_WRAPPERS = {
    "exec",
    "env",
    "nohup",
    "busybox",
    "tini",
    "tini-static",
    "dumb-init",
    "docker-init",
    "catatonit",
}
_HARMLESS = frozenset(
    """: [ [[ test true false sleep tail cat pause wait exit echo printf for export unset ulimit umask mkdir
    ldconfig id whoami hostname pwd dirname date nvidia-smi""".split()  # noqa: SIM905
)
_HARMLESS_PHRASES = re.compile(
    r"set( [-+]\w+| pipefail| errexit| nounset)*|ssh-keygen -A|(conda|mamba) activate( \S+)?|npu-smi info"
)
_SSH_SERVICE = re.compile(r"(service sshd?|/etc/init\.d/sshd?) (re)?start")
# Any shell reads the first ones, and the vendors' only set variables.
_SETS_VARIABLES = re.compile(
    r"/etc/(profile|bashrc|bash\.bashrc)|(.*/)?\.(bashrc|profile|bash_profile)|.*/(conda\.sh|bin/activate)"
    r"|.*/(Ascend|cann)\b.*/(set_env\.sh|setenv\.bash)|/opt/intel/.*vars\.sh|/opt/hpcx/hpcx-init\S*\.sh"
)
_NVIDIA_ENTRYPOINT = re.compile(r"(/opt/nvidia/|/usr/local/bin/)?nvidia_entrypoint\.sh")
_NVIDIA_PARTS = "/opt/nvidia/entrypoint.d"  # it sources these, and an image built on NVIDIA's may add some
_NVIDIA_OWN_PART = re.compile(r"[0-9]+-([\w-]*-check|banner|pip-constraints|(internal|deprecated)-image)\.sh")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_HARMLESS_SIGNS = re.compile(
    r"^[ \t]*#.*|[<>]&[0-9-]|[<>]+ */dev/(null|stdout|stderr)\b|\|\||\(\([^()`]*\)\)", re.M
)
_HIDDEN_WORK = re.compile(r"[<>|`]|\(\(|\$\{.*\$\(")  # a file is written, or a command is not seen

Files = Callable[[str], Mapping[str, str]]  # the text of the file at a path, or of those in a folder, by name


class Start(NamedTuple):
    work: str  # the first thing that is not known to be harmless
    sshds: Sequence[Sequence[str]]  # the options of each sshd that it starts


class _Work(Exception):
    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(" ".join(" ".join(words).replace(UNKNOWN, "$...").split()) or "an empty command")


def start_of(argv: Sequence[str], workdir: str, files: Files) -> Start:
    reader = _Reader(workdir or "/", files)
    try:
        reader.command(argv)
    except _Work as work:
        return Start(str(work), reader.sshds)
    return Start("", reader.sshds)


def sshd_options(words: Sequence[str]) -> list[str]:
    """Without those that only keep it in the foreground."""
    return [word for word in words if word not in ("-D", "-e", "-De")]


class _Reader:
    def __init__(self, folder: str, files: Files) -> None:
        self.folder, self.files = folder, files
        self.sshds: list[list[str]] = []
        self.scripts = 0

    def command(self, words: Sequence[str], outer: Sequence[str] = ()) -> None:
        """`outer` are the arguments of the script that it stands in."""
        words = list(dropwhile(lambda word: word in _KEYWORDS or _ASSIGNMENT.match(word), words))
        while words and _program(words[0]) in _WRAPPERS:
            words = list(dropwhile(lambda word: word[:1] == "-" or _ASSIGNMENT.match(word), words[1:]))
        if not words:
            return
        program, arguments = _program(words[0]), words[1:]
        phrase = " ".join([program, *arguments])
        if program in _HARMLESS or _HARMLESS_PHRASES.fullmatch(phrase):
            return
        if program == "sshd" or _SSH_SERVICE.fullmatch(phrase):
            self.sshds.append(sshd_options(arguments) if program == "sshd" else [])
        elif program == "cd":
            self.folder = self._path(arguments[0] if arguments else UNKNOWN)
        elif program == "trap" and arguments:
            self._script(arguments[0].strip("-"), outer)
        elif program in ("source", ".") and arguments:
            if not _SETS_VARIABLES.fullmatch(self._path(arguments[0])):
                self._file(arguments[0], arguments[1:] or outer, words)
        elif program in SHELLS:
            self._shell(words)
        elif _NVIDIA_ENTRYPOINT.fullmatch(words[0]):
            for name, text in sorted(self.files(_NVIDIA_PARTS).items()):
                if name.endswith(".sh") and not _NVIDIA_OWN_PART.fullmatch(name):
                    self._script(text, arguments, [f"{_NVIDIA_PARTS}/{name}"])
            self.command(arguments)
        elif "/" in words[0]:
            self._file(words[0], arguments, words)
        else:
            raise _Work(words)

    def _shell(self, words: Sequence[str]) -> None:
        rest, has_command = list(words[1:]), False
        while rest and rest[0][:1] in ("-", "+"):
            option = rest.pop(0)
            if not option.startswith("--"):
                has_command |= "c" in option
                del rest[: option.endswith("o")]
        if has_command and rest:
            self._script(rest[0], rest[2:])
        elif rest:
            self._file(rest[0], rest[1:], words)

    def _path(self, written: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, written))

    def _file(self, written: str, arguments: Sequence[str], call: Sequence[str]) -> None:
        path = self._path(written)
        text = None if UNKNOWN in path else self.files(path).get(posixpath.basename(path))
        interpreter = re.match(r"#! *(?:\S*/env +)?(\S+)", text or "")
        if text is None or "\0" in text or (interpreter and _program(interpreter[1]) not in SHELLS):
            raise _Work(call)
        self._script(text, arguments, call)

    def _script(self, text: str, arguments: Sequence[str], call: Sequence[str] = ()) -> None:
        """`call` is the command that runs a file, which says more to people than a line of it would."""
        self.scripts += 1
        if self.scripts > MAX_SCRIPTS or _HIDDEN_WORK.search(_HARMLESS_SIGNS.sub("", text)):
            raise _Work(call or [text])
        try:
            commands = commands_of(text)
        except ShellSyntaxError:
            raise _Work(call or [text]) from None
        constants = Constants(text, commands)
        for words in commands:
            values: list[str] = []
            for word in words:
                is_all = text[word.start : word.end].strip('"') in ("$@", "${@}")
                values += arguments if is_all else (each.value for each in constants.arguments([word]))
            try:
                self.command(values, arguments)
            except _Work as work:
                raise (_Work(call) if call else work) from None


def _program(word: str) -> str:
    """Its name, unless it is somebody's own program that is merely called like a usual one."""
    folder, name = posixpath.split(word)
    return name if folder in _SYSTEM_FOLDERS or (not folder.strip("/") and name in _WRAPPERS) else word
