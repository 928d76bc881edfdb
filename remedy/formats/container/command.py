"""Whether starting a container again would run anything but set-up and waiting. What is unknown is work."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import dropwhile

from msgspec import Struct

from remedy.formats.container import startup
from remedy.formats.container.edits import UNKNOWN
from remedy.formats.shell.constants import Constants
from remedy.formats.shell.hooks import is_hook
from remedy.formats.shell.words import ShellSyntaxError, Word, commands_of

SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh", "csh", "tcsh", "fish"})
MAX_SCRIPTS = 100  # that one start may read, which also ends a script that calls itself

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
_NVIDIA_ENTRYPOINT = re.compile(r"(/opt/nvidia/|/usr/local/bin/)?nvidia_entrypoint\.sh")
_NVIDIA_PARTS = "/opt/nvidia/entrypoint.d"  # it sources these, and an image built on NVIDIA's may add some
_NVIDIA_OWN_PART = re.compile(r"[0-9]+-([\w-]*-check|banner|pip-constraints|(internal|deprecated)-image)\.sh")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_HARMLESS_SIGNS = re.compile(
    r"^[ \t]*#.*|[<>]&[0-9-]|[<>]+ */dev/(null|stdout|stderr)\b|\|\||\(\([^()`]*\)\)", re.M
)
_HIDDEN_WORK = re.compile(r"[<>|`]|\(\(|\$\{.*\$\(")  # a file is written, or a command is not seen
_STARTUP_FILE = re.compile(r"/etc/(profile|bashrc|bash\.bashrc)|.*/\.(bashrc|profile|bash_profile)")
_FOLDER_OF_PARTS = re.compile(r"for (\w+) in .*?([~/][\w./-]*\.d)\b")
_HOME = re.compile(r"^(~|/?\$HOME|\$\{HOME\})(?=/|$)")

Files = Callable[[str], Mapping[str, str]]  # the text of the file at a path, or of those in a folder, by name


class Start(Struct, frozen=True):
    work: str  # the first thing that is not known to be harmless
    sshds: Sequence[Sequence[str]]  # the options of each sshd that it starts


class _Work(Exception):
    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(" ".join(" ".join(words).replace(UNKNOWN, "$...").split()) or "an empty command")


class _StartupWork(_Work):
    """It is named by file and line, since such a line may hold a secret."""

    def __init__(self, path: str, text: str, position: int) -> None:
        line = text.count("\n", 0, position) + 1
        super().__init__([f"{path}:{line}"])


def start_of(
    argv: Sequence[str], workdir: str, files: Files, env: Mapping[str, str] | None = None, user: str = ""
) -> Start:
    reader = _Reader(workdir or "/", files, dict(env or {}), user)
    try:
        reader.command(argv)
    except _Work as work:
        return Start(str(work), reader.sshds)
    return Start("", reader.sshds)


def sshd_options(words: Sequence[str]) -> list[str]:
    """Without those that only keep it in the foreground."""
    return [word for word in words if word not in ("-D", "-e", "-De")]


class _Reader:
    def __init__(self, folder: str, files: Files, env: dict[str, str], user: str) -> None:
        self.folder, self.files, self.env, self.user = folder, files, env, user
        self.seen: set[str] = set()  # start-up files
        self.functions: dict[str, list[Callable[[], None]]] = {}  # each command's check, until the first call
        self.loops: dict[str, str] = {}  # the folder that a variable goes through
        self.sshds: list[list[str]] = []
        self.scripts = 0

    def command(self, words: Sequence[str], outer: Sequence[str] = ()) -> None:
        """`outer` are the arguments of the script that it stands in."""
        for name, sign, value in (word.partition("=") for word in words):
            if sign and name in ("ENV", "BASH_ENV", "HOME"):
                self.env[name] = value
        words = _without_lead(words)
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
            if _STARTUP_FILE.fullmatch(path := self._path(arguments[0])):
                self._startup_file(path)
            elif not startup.STOCK_FILES.fullmatch(path):
                self._file(arguments[0], arguments[1:] or outer, words)
        elif program in SHELLS:
            self._shell(words)
        elif _NVIDIA_ENTRYPOINT.fullmatch(words[0]):
            self._startup("bash")
            for name, text in sorted(self.files(_NVIDIA_PARTS).items()):
                if name.endswith(".sh") and not _NVIDIA_OWN_PART.fullmatch(name):
                    self._script(text, arguments, [f"{_NVIDIA_PARTS}/{name}"])
            self.command(arguments)
        elif "/" in words[0]:
            self._file(words[0], arguments, words)
        else:
            raise _Work(words)

    def _shell(self, words: Sequence[str]) -> None:
        rest, letters = list(words[1:]), ""
        while rest and rest[0][:1] in ("-", "+"):
            option = rest.pop(0)
            if not option.startswith("--"):
                letters += option
                del rest[: option.endswith("o")]
            elif option == "--login":
                letters += "l"
            elif option in ("--rcfile", "--init-file") and rest:
                self._startup_file(self._path(rest.pop(0)))
        self._startup(_program(words[0]), is_login="l" in letters, has_prompt="i" in letters or not rest)
        if "c" in letters and rest:
            self._script(rest[0], rest[2:])
        elif rest:
            self._file(rest[0], rest[1:], words)

    def _startup(self, shell: str, *, is_login: bool = False, has_prompt: bool = False) -> None:
        for path in startup.files_of(shell, self.env, is_login=is_login, has_prompt=has_prompt):
            self._startup_file(self._path(path))

    def _startup_file(self, path: str) -> None:
        if path in self.seen or startup.STOCK_FILES.fullmatch(path):
            return
        self.seen.add(path)
        text = "\0" if UNKNOWN in path or "$" in path else self.files(path).get(posixpath.basename(path), "")
        if "\0" in text:
            raise _Work([".", path])
        self._startup_text(path, "\n".join("" if is_hook(line) else line for line in text.split("\n")))

    def _startup_text(self, path: str, text: str) -> None:
        """Read more closely than a script, since stock files are full of pipes, patterns and functions."""
        try:
            commands = commands_of(text)
            placed = list(startup.by_function(text, commands))
        except ShellSyntaxError as error:
            raise _StartupWork(path, text, error.position) from None
        constants = Constants(text, commands)
        writes = dict(startup.writers(text, [words for _, words in placed]))
        if None in writes:
            raise _StartupWork(path, text, writes[None])

        def check(at: int, words: list[Word]) -> None:
            try:
                if at in writes:
                    raise _Work([])
                self._startup_command(path, text, words, [each.value for each in constants.arguments(words)])
            except _StartupWork as work:
                if not str(work).startswith(f"{path}:"):  # else this line, which calls it, is named
                    raise
            except _Work:
                pass
            else:
                return
            raise _StartupWork(path, text, words[0].start)

        for at, (function, words) in enumerate(placed):
            if function:
                self.functions.setdefault(function, []).extend([partial(check, at, words)] * bool(words))
            else:
                check(at, words)

    def _startup_command(self, path: str, text: str, words: list[Word], values: list[str]) -> None:
        for part in (
            part for word in words for each in (word, *(word.elements or ())) for part in each.parts
        ):
            if part.expands and part.text.startswith("`"):
                self._startup_text(path, part.text[1:-1])
            elif part.expands and part.text.startswith("${") and re.search(r"\$\(|`", part.text):
                self._startup_text(path, f": {part.text[2:-1].replace('#', '')}")
        written = re.sub(r"^((then|do|else|if|\{)\s+)*", "", text[words[0].start : words[-1].end])
        program, *arguments = _without_lead(values) or [":"]
        if program in self.functions:
            checks, self.functions[program] = self.functions[program], []
            for check in checks:
                check()
        elif loop := _FOLDER_OF_PARTS.match(written):
            self.loops[loop[1]] = self._path(loop[2])
        elif program in ("source", ".", "\\.") and arguments:
            if folder := self.loops.get(text[words[-1].start : words[-1].end].strip('"${}')):
                for name in sorted(self.files(folder).keys() - {posixpath.basename(folder)}):
                    if not name.endswith(".csh") and name != "csh.local":
                        self._startup_file(f"{folder}/{name}")
            else:
                self._startup_file(self._path(arguments[0]))
        elif not (
            _program(program) in startup.LOOKING
            or startup.LOOKING_PHRASES.fullmatch(" ".join([program, *arguments]))
            or startup.STOCK_EVAL.fullmatch(written)
        ):
            is_fed = text[: words[0].start].rstrip().endswith("|") or re.match(r"\s*<", text[words[-1].end :])
            if is_fed and any(_program(each) in SHELLS for each in values):
                raise _Work(values)
            self.command(values)

    def _path(self, written: str) -> str:
        if found := _HOME.match(written):
            home = self.env.get("HOME") or startup.home_of(
                self.user, self.files("/etc/passwd").get("passwd", "")
            )
            written = home.rstrip("/") + (written[found.end() :] or "/")
        return posixpath.normpath(posixpath.join(self.folder, written))

    def _file(self, written: str, arguments: Sequence[str], call: Sequence[str]) -> None:
        path = self._path(written)
        text = None if UNKNOWN in path else self.files(path).get(posixpath.basename(path))
        interpreter = re.match(r"#! *(?:\S*/env +)?(\S+)", text or "")
        if text is None or "\0" in text or (interpreter and _program(interpreter[1]) not in SHELLS):
            raise _Work(call)
        if interpreter:
            self._startup(_program(interpreter[1]), is_login=bool(re.match(r".* --?l", text)))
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


def _without_lead(words: Sequence[str]) -> list[str]:
    return list(dropwhile(lambda word: word in _KEYWORDS or _ASSIGNMENT.match(word), words))


def _program(word: str) -> str:
    """Its name, unless it is somebody's own program that is merely called like a usual one."""
    folder, name = posixpath.split(word)
    return name if folder in _SYSTEM_FOLDERS or (not folder.strip("/") and name in _WRAPPERS) else word
