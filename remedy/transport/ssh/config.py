"""What OpenSSH would do for a host. `ssh -G` reads the configuration, once for all hosts that are alike."""

from __future__ import annotations

import functools
import getopt
import hashlib
import os
import pwd
import re
import socket
import subprocess
import threading
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

from remedy.common.errors import InputError
from remedy.common.values import PartlyCompared
from remedy.transport.ssh.patterns import has_wildcard, matches
from remedy.transport.stream import last_words

Options = Mapping[str, list[str]]

_ASK_TIMEOUT = 60  # `Match exec` runs the user's own commands.
_SSH_FLAGS = "246AaCgKkMnqTtvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:o:P:p:R:S:w:"
_FILE_READ = re.compile(r"^debug1: Reading configuration data (.+?)\r?$", re.MULTILINE)
_SETTING = re.compile(r"\s*(\w+)[\s=]+(.*)")
# `ssh -G` prints these with their %-tokens filled in, or picks files by them.
_EXPANDED_BY_SSH = ("userknownhostsfile", "identityagent", "revokedhostkeys", "user", "include")
_JUMP = re.compile(r"(?:ssh://)?(?:(?P<user>.+)@)?(?:\[(?P<v6>.+)\]|(?P<host>[^:]+))(?::(?P<port>\d+))?")
# Names that ssh leaves as they are: it lowers capitals and respells unusual addresses.
_PLAIN_NAME = re.compile(r"(?!0x)(?=.*[a-z])[a-z0-9_.-]+|((0|[1-9][0-9]{0,2})\.){3}(0|[1-9][0-9]{0,2})")


class Route(PartlyCompared, frozen=True):
    """One SSH server, and the way there."""

    alias: str
    args: tuple[str, ...]
    hostname: str
    options: Options

    def compared(self) -> object:
        return self.alias, self.args

    def get(self, option: str) -> str:
        value = self.options.get(option, [""])[0]
        return "" if value == "none" else value

    def enabled(self, option: str) -> bool:
        return self.get(option) not in ("", "no", "false")

    @property
    def user(self) -> str:
        return self.get("user")

    @property
    def port(self) -> int:
        return int(self.get("port"))

    @property
    def key_name(self) -> str:
        """The server's name in known_hosts."""
        name = self.hostname if self.port == 22 else f"[{self.hostname}]:{self.port}"
        return (self.get("hostkeyalias") or name).lower()

    def __str__(self) -> str:
        return self.hostname if self.port == 22 else f"{self.hostname} port {self.port}"

    def expand(self, text: str) -> str:
        """Fill in ssh_config's %-tokens."""
        if "%" not in text:
            return text
        account, here = _account(), socket.gethostname()
        connection = f"{here}{self.hostname}{self.port}{self.user}"
        tokens = {
            "%": "%",
            "C": hashlib.sha1(connection.encode(), usedforsecurity=False).hexdigest(),
            "d": account.pw_dir,
            "h": self.hostname,
            "i": str(account.pw_uid),
            "k": self.get("hostkeyalias") or self.alias,
            "L": here.partition(".")[0],
            "l": here,
            "n": self.alias,
            "p": str(self.port),
            "r": self.user,
            "u": account.pw_name,
        }
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def path(self, text: str) -> str:
        # OpenSSH finds the home folder in the password file, not in HOME.
        text = _account().pw_dir + text[1:] if text.startswith("~/") else os.path.expanduser(text)
        return os.path.expandvars(self.expand(text))

    def files(self, option: str) -> tuple[str, ...]:
        """A list of files. `ssh -G` joins them with spaces and no quotes, so split before each full path."""
        return tuple(self.path(name) for name in re.split(r" (?=[/~])", self.get(option)) if name)


@functools.cache
def _account() -> pwd.struct_passwd:
    return pwd.getpwuid(os.getuid())


class SshConfig:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._distinctions: dict[tuple[str, ...], _Distinctions] = {}
        self._answers: dict[Hashable, Options] = {}
        self._asking: dict[Hashable, threading.Lock] = {}

    def route(self, alias: str, args: tuple[str, ...]) -> Route:
        with self._lock:
            if args not in self._distinctions:
                settings = _values_of("-o", alias, args)
                options, files = _ask_ssh(alias, args)
                self._distinctions[args] = _Distinctions(files, settings)
                self._answers[args, self._distinctions[args].kind_of(alias)] = options
            kind = self._distinctions[args].kind_of(alias)
            asking = self._asking.setdefault((args, kind), threading.Lock())
        with asking:
            if (args, kind) not in self._answers:
                self._answers[args, kind] = _ask_ssh(alias, args)[0]
        options = self._answers[args, kind]
        return Route(alias, args, options["hostname"][0] if kind == alias else alias, options)

    def jump_of(self, route: Route) -> Route | None:
        """The last jump host before `route`. As in ssh, it inherits no option but the configuration file."""
        if not route.get("proxyjump"):
            return None
        earlier, _, last = route.expand(route.get("proxyjump")).rpartition(",")
        hop = _JUMP.fullmatch(last)
        if not hop:
            raise InputError(f"ProxyJump of {route.alias} is not [user@]host[:port]: {last}")
        files = _values_of("-F", route.alias, route.args)
        args = ("-F", files[-1]) if files else tuple[str, ...]()
        for flag, value in (("-l", hop["user"]), ("-p", hop["port"]), ("-J", earlier)):
            if value:
                args += (flag, value)
        return self.route(hop["v6"] or hop["host"], args)


def _ask_ssh(alias: str, args: tuple[str, ...]) -> tuple[Options, list[str]]:
    """A host's options, and the files that ssh read for them."""
    try:
        done = subprocess.run(
            ["ssh", "-G", "-T", *args, "-v", "--", alias],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=_ASK_TIMEOUT,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise InputError("no ssh command to read ~/.ssh/config with; install OpenSSH's client") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", "timeout")
        raise InputError(f"'ssh -G {alias}' gave no answer: {cause}") from None
    options: dict[str, list[str]] = {}
    for line in done.stdout.splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name, []).append(value)
    if done.returncode or "hostname" not in options:
        said = [line for line in done.stderr.splitlines() if not line.startswith(("debug", "OpenSSH_"))]
        raise InputError(
            f"ssh refuses the options for {alias}: {last_words(said[0]) if said else 'no cause'}"
        )
    for unsupported in ("RevokedHostKeys", "ProxyUseFdpass"):
        if options.get(unsupported.lower(), ["no"])[0] not in ("no", "none"):
            raise InputError(f"the ssh option {unsupported}, which is set for {alias}, is not supported")
    return options, _FILE_READ.findall(done.stderr)


def _values_of(wanted: str, alias: str, args: tuple[str, ...]) -> list[str]:
    """Refuses a stray word, which ssh would take for the host to go to."""
    try:
        flags, stray = getopt.getopt(list(args), _SSH_FLAGS)
    except getopt.GetoptError as error:
        raise InputError(f"in the ssh arguments of {alias}: {error}") from None
    if stray:
        raise InputError(f"in the ssh arguments of {alias}: '{stray[0]}' is not an option; check the quotes")
    return [value for flag, value in flags if flag == wanted]


class _Distinctions:
    """All that a configuration can tell hosts apart by. Where in doubt, every host is a kind of its own."""

    def __init__(self, files: Iterable[str], settings: Iterable[str]) -> None:
        self._names: set[str] = set()
        self._wildcards: set[str] = set()
        self._personal_wildcards: set[str] = set()  # Their blocks give each host an answer of its own.
        files = set(files)
        self._read(settings)
        if not files:  # None exists, or the log went elsewhere.
            self._personal_wildcards.add("*")
        for file in files:
            try:
                self._read(os.fsdecode(Path(file).read_bytes()).splitlines())
            except OSError:
                self._personal_wildcards.add("*")

    def kind_of(self, alias: str) -> str | tuple[str, ...]:
        """Equal for hosts that get the same options and keep their own name; otherwise `alias` itself."""
        if (
            alias in self._names
            or not _PLAIN_NAME.fullmatch(alias)
            or any(matches(alias, pattern) for pattern in self._personal_wildcards)
        ):
            return alias
        return tuple(pattern for pattern in self._wildcards if matches(alias, pattern))

    def _read(self, lines: Iterable[str]) -> None:
        block = ["*"]
        for line in lines:
            if not (setting := _SETTING.match(line.replace('"', "").lower())):
                continue
            keyword, value = setting.groups()
            if keyword == "host":
                block = self._add(value.split())
            elif keyword == "match":
                block = ["*"]
                self._read_match(value.split())
            elif keyword == "hostname" or (keyword in _EXPANDED_BY_SSH and "%" in value):
                self._personal_wildcards.update(filter(has_wildcard, block))
            elif keyword == "canonicalizehostname" and value.split()[:1] not in (["no"], ["false"]):
                self._personal_wildcards.add("*")

    def _read_match(self, words: list[str]) -> None:
        rest = iter(words)
        for word in rest:
            criterion = word.removeprefix("!")
            if criterion in ("host", "originalhost"):
                self._add(next(rest, "").split(","))
            elif criterion in ("user", "localuser"):
                next(rest, "")
            elif criterion not in ("all", "final", "canonical"):
                self._personal_wildcards.add("*")

    def _add(self, patterns: list[str]) -> list[str]:
        if any(quote in pattern for pattern in patterns for quote in "'\\"):
            self._personal_wildcards.add("*")
        patterns = [pattern.removeprefix("!") for pattern in patterns]
        for pattern in patterns:
            (self._wildcards if has_wildcard(pattern) else self._names).add(pattern)
        return patterns
