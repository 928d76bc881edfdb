"""How to reach a host: its `ansible_*` variables laid over the command line's options."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from msgspec import Struct

from remedy.common.errors import InputError
from remedy.common.hints import suggestion
from remedy.common.source import origin_in
from remedy.transport.misspellings import refuse_misspelt_settings

_KINDS = {
    "ssh": "ssh",
    "smart": "ssh",
    "paramiko": "ssh",
    "paramiko_ssh": "ssh",
    "local": "local",
    "docker": "docker",
    "docker_api": "docker",
}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_SSH_VARIABLES = (
    *("ansible_host", "ansible_port", "ansible_user"),
    *(f"ansible_ssh_{name}" for name in ("host", "port", "user", "args", "common_args", "extra_args")),
)
# These end up in a ProxyCommand's shell line, so they may hold nothing that a shell acts on.
_ADDRESS = re.compile(r"[\w:][\w.:%+-]*")
_USER = re.compile(r"\w[\w.@\\+/:#=-]*\$?")
_YES, _NO = ("true", "yes", "on", "1", "y", "t"), ("false", "no", "off", "0", "n", "f")
# Variables that would change who or what runs on the node. Ignoring one would be a silent wrong result.
_UNSUPPORTED = (
    "ansible_become_exe",
    "ansible_sudo_exe",
    "ansible_become_flags",
    "ansible_sudo_flags",
    "ansible_ssh_executable",
    "ansible_private_key",
    "ansible_ssh_private_key",
    "ansible_ssh_pkcs11_provider",
    "ansible_paramiko_proxy_command",
)


class UnknownKey(Struct, frozen=True):
    """A host key that is not on record, for the user to confirm."""

    host: str  # as the inventory names it, or a jump host
    address: str  # as known_hosts will name it
    kind: str
    fingerprint: str


class _HoldsSecrets(Struct, frozen=True):
    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in self.__struct_fields__ if "password" not in name}
        return f"{type(self).__name__}({shown})"


class ConnectionOptions(_HoldsSecrets, frozen=True):
    """What the command line says. A host's variables win over it, as in Ansible."""

    user: str | None = None
    private_key: str | os.PathLike[str] | None = None
    password: str | None = None
    become_password: str | None = None
    timeout: float = 10
    # Both are None off a terminal. `ask_secret` is called from the nodes' threads, by one at a time.
    ask_secret: Callable[[str], str] | None = None
    confirm_keys: Callable[[Sequence[UnknownKey]], bool] | None = None


class HostSettings(_HoldsSecrets, frozen=True):
    name: str
    kind: str  # ssh, local or docker
    address: str  # for docker, the container
    user: str | None
    timeout: float
    python: tuple[str, ...]  # empty: look for one
    ssh_args: tuple[str, ...]
    private_key: str | None
    via: str | None
    docker_args: tuple[str, ...]
    password: str | None
    become_password: str | None


def host_settings(name: str, variables: Mapping[str, object], options: ConnectionOptions) -> HostSettings:
    refuse_misspelt_settings(variables)
    read = _Variables(name, variables)
    for unsupported in _UNSUPPORTED:
        if read.text(unsupported):
            read.refuse("is not supported")
    if (method := read.text("ansible_become_method")) and method.rpartition(".")[2] != "sudo":
        read.refuse(f"is '{method}', but only sudo is supported")

    kind = _kind(read, name)
    own = "ansible_docker" if kind == "docker" else "ansible_ssh"
    address = (read.text(f"{own}_host", "ansible_host") or name).strip().removeprefix("[").removesuffix("]")
    if kind != "local" and not _ADDRESS.fullmatch(address):
        read.refuse(f"must be a host name or an address, not {address!r}", "ansible_host")
    port = read.number("ansible_ssh_port", "ansible_port", most=65535)
    user = read.text(f"{own}_user", "ansible_user")
    user = user or (options.user if kind == "ssh" else None)
    if user and not _USER.fullmatch(user):
        read.refuse(f"must be a user name, not {user!r}", "ansible_user")

    via = read.text("remedy_via")
    if via and kind != "docker":
        read.refuse("is for containers; add 'ansible_connection: docker', or use ProxyJump for a bastion")

    key = read.text("ansible_ssh_private_key_file", "ansible_private_key_file") or options.private_key
    become_password = read.text(
        "ansible_sudo_pass", "ansible_sudo_password", "ansible_become_pass", "ansible_become_password"
    )
    if become_password and "\n" in become_password.removesuffix("\n"):
        read.refuse("must be one line")
    return HostSettings(
        name=name,
        kind=kind,
        address=address,
        user=user,
        timeout=read.number("ansible_ssh_timeout", "ansible_timeout", most=86400) or options.timeout,
        python=_python(read),
        ssh_args=_ssh_args(read, user, port) if kind == "ssh" else (),
        private_key=os.path.expanduser(key) if key else None,
        via=via,
        docker_args=read.words("ansible_docker_extra_args"),
        password=read.text("ansible_ssh_password", "ansible_ssh_pass", "ansible_password")
        or options.password,
        become_password=become_password.removesuffix("\n") if become_password else options.become_password,
    )


def default_connection(name: str, value_of: Callable[[str], object]) -> str:
    """A bare `localhost` is this machine. With any SSH setting of its own it may be a tunnel to another."""
    return "local" if name in _THIS_MACHINE and not any(map(value_of, _SSH_VARIABLES)) else "ssh"


def _kind(read: _Variables, name: str) -> str:
    written = read.text("ansible_connection") or default_connection(name, read.text)
    kind = _KINDS.get(written.rpartition(".")[2].lower())
    return kind or read.refuse(f"is '{written}', not ssh, local or docker{suggestion(written, _KINDS)}")


def _python(read: _Variables) -> tuple[str, ...]:
    words = read.words("ansible_python_interpreter")
    if any(re.search(r"[\x00-\x1f!]", word) for word in words):  # No quoting gets these past csh.
        read.refuse("cannot hold '!' or a control character")
    return () if words and re.fullmatch(r"auto(_legacy)?(_silent)?", words[0]) else words


def _ssh_args(read: _Variables, user: str | None, port: int | None) -> tuple[str, ...]:
    """The options that `ssh` would be given, in Ansible's order: the first value of each wins."""
    args = [*read.words("ansible_ssh_args")]
    checking = read.text("ansible_ssh_host_key_checking", "ansible_host_key_checking")
    if checking and checking.lower() in _NO:
        args += ["-o", "StrictHostKeyChecking=no"]
    elif checking and checking.lower() not in _YES:
        read.refuse(f"must be true or false, not '{checking}'")
    if port:
        args += ["-p", str(port)]
    if user:
        args += ["-l", user]
    return (*args, *read.words("ansible_ssh_common_args"), *read.words("ansible_ssh_extra_args"))


_split = functools.lru_cache(maxsize=256)(shlex.split)


class _Variables:
    """Reads one host's variables, and remembers the last one read for the error about it."""

    def __init__(self, host: str, variables: Mapping[str, object]) -> None:
        self._host = host
        self._variables = variables
        self._name = ""

    def refuse(self, cause: str, otherwise: str = "") -> NoReturn:
        origin = origin_in(self._variables, self._name)
        raise InputError(f"{self._name or otherwise} of {self._host} {cause}", origin)

    def text(self, *names: str) -> str | None:
        for self._name in names:
            value = self._variables.get(self._name)
            if isinstance(value, Mapping | list | tuple):
                self.refuse("must be a single value")
            if value is not None and value != "":
                return str(value)
        self._name = ""
        return None

    def number(self, *names: str, most: int) -> int | None:
        text = self.text(*names)
        if text and not (re.fullmatch(r"\s*[0-9]{1,9}\s*", text) and 0 < int(text) <= most):
            self.refuse(f"must be a number from 1 to {most}, not {text!r}")
        return int(text) if text else None

    def words(self, name: str) -> tuple[str, ...]:
        text = self.text(name)
        if text and "\0" in text:
            self.refuse("cannot hold a NUL character")
        try:
            return tuple(_split(text)) if text else ()
        except ValueError as error:
            self.refuse(f"cannot be split into words: {str(error).lower()}")
