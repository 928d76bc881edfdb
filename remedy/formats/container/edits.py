"""What the edits of launch scripts and compose files share: deciding what to add or replace."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from remedy.formats.config.lines import flaw_of
from remedy.formats.container.inspect import CDI_GPU
from remedy.formats.container.settings import (
    NO_GPUS,
    ContainerSettings,
    Device,
    Gpus,
    Mount,
    Option,
    Ulimit,
    capability,
    clean_path,
    parse_host,
    parse_size,
)

MAX_CHARACTERS = 2**20
UNKNOWN = "\0"  # stands in a value for what only the launch will know, such as a variable
# What means nothing on the node's network, or is refused there. A name of its own would not resolve.
_OF_OWN_NETWORK = frozenset(
    """--publish --publish-all --link --network-alias --ip --ip6 --link-local-ip --mac-address --hostname
    --domainname""".split()  # noqa: SIM905
)


class _NoEdit(Exception):
    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.place = f":{line}" if line else ""


class Unusable(_NoEdit):
    """The file does not hold what is to be edited."""


class Ambiguous(_NoEdit):
    """More than one edit could be meant, or none is sure to work."""

    edit: Sequence[str] = ()  # what a person should add


class StatedOption(Struct, frozen=True):
    """One thing that a file says, in the words of `docker run`."""

    flag: str
    value: str
    position: int
    source: Any = None  # where the format's own editor finds it again


class Splice(Struct, frozen=True, order=True):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    parts, done = [], 0
    for splice in sorted(splices):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join(parts) + text[done:]


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def refuse_unreadable(text: str) -> None:
    if flaw := flaw_of(text):
        raise Unusable(flaw)
    if len(text) > MAX_CHARACTERS:
        raise Unusable(f"larger than the limit of {MAX_CHARACTERS >> 20} MiB")


def settings_of(entries: Iterable[StatedOption], default_runtime: str) -> ContainerSettings:
    tables: dict[str, Any] = {name: {} for name in ("devices", "mounts", "ulimits", "env", "hosts")}
    single: dict[str, Any] = {"runtime": default_runtime, "gpus": NO_GPUS}
    for entry in entries:
        flag, value = entry.flag, entry.value
        name, _, rest = value.partition("=")
        # A value that cannot be read provides nothing; `standing_for` keeps it from being overwritten.
        with suppress(ValueError):
            if flag == "--device" and value.startswith(CDI_GPU):
                single["gpus"] = single["gpus"].joined(Gpus.listed([rest]))
            elif flag == "--device":
                tables["devices"][Device.parse(value).target] = Device.parse(value)
            elif flag == "--volume":
                tables["mounts"][Mount.parse(value).target] = Mount.parse(value)
            elif flag == "--ulimit":
                tables["ulimits"][name] = Ulimit.parse(rest)
            elif flag == "--env":
                tables["env"][name] = rest
            elif flag == "--add-host":
                tables["hosts"].setdefault(*parse_host(value))
            elif flag == "--shm-size":
                single["shm_size"] = parse_size(value)
            elif flag == "--gpus" and UNKNOWN not in value:
                single["gpus"] = single["gpus"].joined(Gpus.parse(value))
            elif flag == "--privileged":
                single["privileged"] = value.lower() in ("true", "yes", "on", "1")
            elif flag in ("--cap-add", "--cap-drop"):
                key = "capabilities" if flag == "--cap-add" else "dropped"
                single[key] = single.get(key, frozenset()) | {capability(value)}
            elif flag in ("--ipc", "--runtime", "--network", "--workdir"):
                single[flag[2:]] = clean_path(value)
    return ContainerSettings(**tables, **single)


def falls_away(entry: StatedOption, added: ContainerSettings) -> bool:
    """Whether it cannot stay beside what is added."""
    if entry.flag == "--sysctl":
        return added.excludes_sysctl(entry.value)
    if entry.flag == "--cap-drop":
        return capability(entry.value) in added.capabilities
    return added.network == "host" and entry.flag in _OF_OWN_NETWORK


def standing_for(option: Option, entries: Sequence[StatedOption], text: str) -> StatedOption | None:
    """The entry that `option` must replace, if any. Ambiguous where a variable may already say it."""
    if option.flag == "--cap-add":
        return None  # saying one twice does no harm
    rivals = []
    for entry in entries:
        if entry.flag == "--network" and option.flag == "--add-host" and ":" in entry.value:
            raise Ambiguous("it takes its /etc/hosts from another container", line_at(text, entry.position))
        if entry.flag != option.flag or not _may_be(
            _key(entry), _key(StatedOption(option.flag, option.value, 0))
        ):
            continue
        if UNKNOWN in entry.value:
            raise Ambiguous(f"a variable may already set this {option.flag}", line_at(text, entry.position))
        if option.flag != "--add-host" or parse_host(entry.value)[0] == option.key:
            rivals.append(entry)
    if len(rivals) > 1:
        raise Ambiguous(f"this {option.flag} is given more than once", line_at(text, rivals[-1].position))
    return rivals[0] if rivals else None


def _key(entry: StatedOption) -> str:
    if entry.flag == "--device":
        return Device.parse(entry.value).target
    if entry.flag == "--volume":
        parts = entry.value.split(":")
        is_open = len(parts) > 1 and parts[1].startswith(UNKNOWN)
        return parts[1] if is_open else Mount.parse(entry.value).target
    if entry.flag == "--add-host":
        return parse_host(entry.value)[0].name
    return entry.value.partition("=")[0] if entry.flag in ("--env", "--ulimit") else ""


def _may_be(key: str, wanted: str) -> bool:
    """Only the two ends are compared, which errs towards doubt."""
    first, *rest = re.split(f"{UNKNOWN}+", key)
    return wanted.startswith(first) and wanted.endswith(rest[-1]) if rest else key == wanted
