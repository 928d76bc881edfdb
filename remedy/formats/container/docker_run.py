"""Adds options to the `docker run` of a launch script, and leaves every other byte alone."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct, field
from msgspec.structs import replace

from remedy.formats.container.edits import (
    UNKNOWN,
    Ambiguous,
    Splice,
    StatedOption,
    Unusable,
    falls_away,
    line_at,
    refuse_unreadable,
    settings_of,
    spliced,
    standing_for,
)
from remedy.formats.container.settings import ContainerSettings, Mount, Option
from remedy.formats.shell.constants import Argument, Constants
from remedy.formats.shell.words import ShellSyntaxError, Word, commands_of

MAX_RUNS = 1000

_ENGINES = {"docker", "podman", "nerdctl", "nvidia-docker"}
_PREFIX = re.compile(
    r"if|then|else|elif|do|while|until|!|\{|exec|time|sudo|nohup|env|command|setsid|\w+=.*", re.S
)
_SHORT = {"v": "--volume", "e": "--env", "w": "--workdir", "p": "--publish", "h": "--hostname"}
_SYNONYMS = {"--net": "--network", "--net-alias": "--network-alias", "-P": "--publish-all"}
_SHORT_SWITCHES = "ditPq"
_SWITCHES = frozenset(
    """detach disable-content-trust help init interactive no-healthcheck oom-kill-disable privileged
    publish-all quiet read-only rm sig-proxy tty use-api-socket env-host http-proxy
    no-hostname no-hosts passwd read-only-tmpfs replace rmi rootfs tls-verify unsetenv-all""".split()  # noqa: SIM905
)
_MENTION = re.compile(
    r"^[^#\n]*?(?:docker|podman)\S{0,3}[ \t]+(?:container[ \t]+)?(?:run|create)\b", re.M | re.I
)
_CONTINUATION = re.compile(r"([ \t]*\\\r?\n)([ \t]*)")


class Spelling(Struct, frozen=True):
    """How an option stands in the script."""

    flag: str
    joined: bool  # --flag=value
    arguments: Sequence[Argument]


class DockerRun(Struct):
    verb: Word
    entries: list[StatedOption] = field(default_factory=list)
    boundaries: list[int] = field(default_factory=list)  # where another option may follow
    doubt: Ambiguous | None = None

    @property
    def name(self) -> str:
        return next((entry.value for entry in self.entries if entry.flag == "--name"), "")


def with_settings(text: str, name: str | None, wanted: ContainerSettings, default_runtime: str = "") -> str:
    """`name` picks among several runs by their --name."""
    refuse_unreadable(text)
    missing = list(wanted.options())
    try:
        runs = _runs_called(text, name)
        lacking = [settings_of(run.entries, default_runtime).lacking(wanted) for run in runs]
        if not any(lacking):
            return text
        missing = list(dict.fromkeys(option for each in lacking for option in each.options()))
        if len(runs) > 1:
            lines = ", ".join(str(line_at(text, run.verb.start)) for run in runs[:10])
            raise Ambiguous(f"lines {lines} each run a container{'' if name else ', and no name says which'}")
        edited = spliced(text, _removals(text, runs[0], lacking[0]))
        edited = spliced(edited, _splices(edited, _runs_called(edited, name)[0], missing))
        if settings_of(_runs_called(edited, name)[0].entries, default_runtime).lacking(wanted):
            raise Ambiguous("the options would not take effect", line_at(text, runs[0].verb.start))
    except Ambiguous as error:
        error.edit = [str(replace(option, value=shlex.quote(option.value))) for option in missing]
        raise
    return edited


def names_run(text: str) -> list[str | None]:
    """The --name of each `docker run` in a script: None where only the launch will know it."""
    try:
        return [None if UNKNOWN in run.name else run.name for run in _runs_called(text, None)]
    except (Ambiguous, Unusable):
        return [*re.findall(r"--name[= ]+([\w.-]+)", text)] if _MENTION.search(text) else []


def _runs_called(text: str, name: str | None) -> list[DockerRun]:
    try:
        commands = commands_of(text)
    except ShellSyntaxError as error:
        raise Unusable(f"not a valid shell script: {error}", line_at(text, error.position)) from None
    constants = Constants(text, commands)
    found = (_run_in(text, constants.arguments(words)) for words in commands)
    runs = list(islice(filter(None, found), MAX_RUNS + 1))
    if len(runs) > MAX_RUNS:
        raise Unusable(f"runs more containers than the limit of {MAX_RUNS:,}")
    if not runs:
        if mention := _MENTION.search(text):
            raise Ambiguous("its `docker run` is text for another command", line_at(text, mention.end()))
        raise Unusable("there is no `docker run` in it")
    if name is None:
        return runs
    chosen = [run for run in runs if run.name == name] or [
        run for run in runs if UNKNOWN in run.name or run.doubt
    ]
    if not chosen:
        raise Unusable(f"no `docker run` in it has --name {name}")
    return chosen


def _run_in(text: str, arguments: Sequence[Argument]) -> DockerRun | None:
    values = [argument.value for argument in arguments]
    at = next((i for i, value in enumerate(values) if value in ("run", "create")), 0)
    engine = next((i for i in range(at) if _is_engine(text, arguments[i])), None)
    if engine is None:
        return None
    for i in (*range(engine), *range(engine + 1, at)):
        is_option = values[i].startswith("-") or (i > 0 and values[i - 1].startswith("-"))
        is_prefix = i < engine and (_PREFIX.fullmatch(values[i]) or values[i] == UNKNOWN)
        if not (is_prefix or (i > 0 and is_option) or values[i] == "container") or values[i] == "compose":
            return None
    run = DockerRun(arguments[at].word)
    if posixpath.basename(values[engine]) == "nvidia-docker":
        run.entries.append(StatedOption("--runtime", "nvidia", run.verb.start))
    _read_options(text, run, arguments[at:])
    return run


def _is_engine(text: str, argument: Argument) -> bool:
    if argument.value == UNKNOWN:
        return "docker" in text[argument.word.start : argument.word.end].lower()
    return posixpath.basename(argument.value) in _ENGINES and "=" not in argument.value


def _read_options(text: str, run: DockerRun, arguments: Sequence[Argument]) -> None:
    at = 1
    while at < len(arguments):
        argument = arguments[at]
        if arguments[at - 1].word is not argument.word:
            run.boundaries.append(arguments[at - 1].word.end)
        if argument.value == "--" or not argument.value.startswith("-"):
            if argument.value == "--" or _is_image(text, argument, arguments[at + 1 : at + 2]):
                break
            written = text[argument.word.start : argument.word.end][:60]
            cause = f"{written} may hold options" if UNKNOWN in argument.value else f"'{written}' is no image"
            run.doubt = run.doubt or Ambiguous(cause, line_at(text, argument.word.start))
            at += 1
            continue
        flag, value = _split_option(argument.value)
        taken = arguments[at : at + 1 + (value is None)]
        source = Spelling(flag, len(taken) < 2, taken)
        run.entries.append(_entry(flag, taken[-1].value if value is None else value, source))
        at += len(taken)
    else:
        run.doubt = run.doubt or Ambiguous("the command ends before its image", line_at(text, run.verb.start))
    if not run.boundaries:
        run.doubt = run.doubt or Ambiguous("the command is made of variables", line_at(text, run.verb.start))


def _split_option(word: str) -> tuple[str, str | None]:
    """The long flag, and its value unless that is the next argument."""
    if word.startswith("--"):
        flag, equals, value = word.partition("=")
        flag = _SYNONYMS.get(flag, flag)
        return flag, value if equals else "true" if flag[2:] in _SWITCHES else None
    rest = word[1:].lstrip(_SHORT_SWITCHES)
    if not rest or rest[0] == "=":
        return _SYNONYMS.get(word, word), "true"
    return _SHORT.get(rest[0], f"-{rest[0]}"), rest[1:].removeprefix("=") or None


def _entry(flag: str, value: str, source: Spelling) -> StatedOption:
    position = source.arguments[0].word.start
    if flag == "--env" and "=" not in value:
        value += f"={UNKNOWN}"  # taken from the launcher's environment
    elif flag == "--tmpfs":
        flag, value = "--volume", value.partition(":")[0]
    elif flag == "--mount":
        fields = {key.lower(): said for key, _, said in (each.partition("=") for each in value.split(","))}
        origin = fields.get("source") or fields.get("src") or ""
        target = fields.get("target") or fields.get("dst") or fields.get("destination") or UNKNOWN
        read_only = fields.get("readonly", fields.get("ro", "false")) not in ("false", "0")
        options = filter(None, ("ro" * read_only, fields.get("bind-propagation")))
        flag, value = "--volume", str(Mount(origin, target, tuple(options)))
    return StatedOption(flag, value, position, source)


def _is_image(text: str, argument: Argument, following: Sequence[Argument]) -> bool:
    if argument.value.strip(UNKNOWN) or UNKNOWN not in argument.value:
        return bool(re.fullmatch(rf"[\w{UNKNOWN}][\w.:/@{UNKNOWN}-]*", argument.value))
    written = text[argument.word.start : argument.word.end]
    if re.search(r"image|img|repo|tag", written, re.I) and not re.search(r"opt|arg|flag", written, re.I):
        return True
    return "@" not in written and (not following or not (argument.may_split or following[0].value[:1] == "-"))


def _removals(text: str, run: DockerRun, added: ContainerSettings) -> Iterator[Splice]:
    if run.doubt:
        raise run.doubt
    for entry in run.entries:
        if not falls_away(entry, added):
            continue
        first, last = entry.source.arguments[0], entry.source.arguments[-1]
        if not text.startswith("-", first.word.start) or last.word.end not in run.boundaries:
            raise Ambiguous(f"a variable holds a {entry.flag} that must go", line_at(text, entry.position))
        if switches := re.match(f"-[{_SHORT_SWITCHES}]+(?=[ph])", first.value):
            yield Splice(first.word.start, last.word.end, switches[0])
        else:
            yield Splice(_gap_before(text, first.word.start), last.word.end, "")


def _gap_before(text: str, at: int) -> int:
    while gap := next((each for each in (" ", "\t", "\\\n", "\\\r\n") if text.endswith(each, 0, at)), ""):
        at -= len(gap)
    return at


def _splices(text: str, run: DockerRun, missing: Sequence[Option]) -> Iterator[Splice]:
    added = []
    for option in missing:
        entry = standing_for(option, run.entries, text)
        if entry is None:
            added.append(_spelt(option, run))
            continue
        written: Spelling = entry.source
        first, last = written.arguments[0], written.arguments[-1]
        if not all(argument.is_literal for argument in written.arguments):
            raise Ambiguous(f"a variable sets this {option.flag}", line_at(text, entry.position))
        if written.flag in ("--mount", "--tmpfs"):
            raise Ambiguous(f"a {written.flag} is in the way at {option.key}", line_at(text, entry.position))
        head = first.value[: len(first.value) - len(entry.value)] if written.joined else ""
        yield Splice(last.word.start, last.word.end, head + shlex.quote(option.value))
    if not added:
        return
    # After the last option that ends a line, each on a line of its own; else just before the image.
    breaks = [found for end in run.boundaries if (found := _CONTINUATION.match(text, end))]
    if breaks:
        indent = breaks[-2][2] if len(breaks) > 1 else breaks[-1][2]
        line_end = " " + breaks[-1][1].lstrip(" \t")
        yield Splice(
            breaks[-1].end(1), breaks[-1].end(1), "".join(indent + each + line_end for each in added)
        )
    else:
        yield Splice(run.boundaries[-1], run.boundaries[-1], "".join(f" {each}" for each in added))


def _spelt(option: Option, run: DockerRun) -> str:
    """In the manner of the script's other options of that kind."""
    if option.flag == "--privileged":
        return option.flag
    flag = next((f"-{letter}" for letter, long in _SHORT.items() if long == option.flag), option.flag)
    others = [entry.source for entry in run.entries if entry.source and entry.source.flag == option.flag]
    like = [written for written in others if written.arguments[0].value.startswith("--")]
    joined = bool(like) and like[-1].joined
    return f"{option.flag if like else flag}{'=' if joined else ' '}{shlex.quote(option.value)}"
