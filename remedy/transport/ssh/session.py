"""One SSH login, and the commands that run on it."""

from __future__ import annotations

import base64
import contextlib
import functools
import shlex
import threading
import time
from collections.abc import Callable, Sequence

import fabric
import paramiko

from remedy.formats.shell.logind import keeping_segments
from remedy.transport.shell import CHUNK, Command
from remedy.transport.ssh.auth import Authentication
from remedy.transport.ssh.config import Route
from remedy.transport.ssh.links import Dropped, JumpLink, Link
from remedy.transport.ssh.trust import HostKey
from remedy.transport.ssh.wire import LINK_ERRORS, Wire
from remedy.transport.stream import CannotStart, Unreachable, last_words

_PACKET = 2**15
_LOST = "the connection was lost; check the node and the network"


class _HostKeyPolicy(paramiko.MissingHostKeyPolicy):
    """paramiko is given no known_hosts, so every key comes here. fabric's policy would accept them all."""

    def __init__(self, check: Callable[[HostKey], None]) -> None:
        self._check = check

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        blob = key.public_blob
        certificate = blob and blob.key_type.encode() + b" " + base64.b64encode(blob.key_blob)
        self._check(HostKey(key.get_name(), key.asbytes(), certificate or None))


class _Connection(fabric.Connection):  # type: ignore[misc]
    # fabric would write some attributes through to the configuration, which all threads share.
    __setattr__ = object.__setattr__


@functools.cache
def _fabric_config() -> fabric.Config:
    """Empty: OpenSSH has read the user's files already."""
    config = fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig())
    config._set(_keypath=(), _root=config)  # Every login would look for these in vain, which is slow.
    return config


def command_line(argv: Sequence[str]) -> str:
    return "exec " + shlex.join(keeping_segments(argv))


def log_in(
    wire: Wire, route: Route, check_key: Callable[[HostKey], None], authentication: Authentication
) -> Session:
    try:
        connection = _Connection(
            "node",  # The link is open already, and fabric would read a user or port into the real name.
            user=route.user,
            config=_fabric_config(),
            connect_kwargs={
                "sock": wire.link,
                "transport_factory": lambda *_, **__: wire,
                "auth_strategy": authentication,
            },
        )
        connection.client.set_missing_host_key_policy(_HostKeyPolicy(check_key))
        connection.open()
    except BaseException as error:
        wire.hang_up()
        if isinstance(error, Exception) and not isinstance(error, Unreachable):
            raise _explain(error, wire, route) from error
        raise
    return Session(wire, route)


def _explain(error: Exception, wire: Wire, route: Route) -> Unreachable:
    if isinstance(error, TimeoutError):
        stage = "went silent during the login" if wire.remote_version else "does not answer as an SSH server"
        return Unreachable(f"{route} {stage}; check the node and the port, or raise --timeout")
    if isinstance(error, paramiko.ssh_exception.IncompatiblePeer):
        return Unreachable(
            f"cannot agree with {route}: {last_words(str(error))}; allow a current one in sshd"
        )
    if "can't start new thread" in str(error):
        return Unreachable(f"cannot connect to {route}: {error}; raise the limit with ulimit -u")
    if wire.remote_version:
        cause = last_words(wire.farewell or str(error)) or "it hung up"
        return Unreachable(f"the login to {route} broke off ({cause}); see sshd's log there")
    if wire.is_alive():
        wire.join(1)  # Its last act is to read what a ProxyCommand said.
    if complaint := wire.link.complaint():
        dropped = any(words in complaint for words in ("_exchange_identification", "closed by", "reset by"))
        return (Dropped if dropped else Unreachable)(f"the ProxyCommand ended ({complaint}); try it by hand")
    return Dropped(f"{route} hung up before the login; check the port, and sshd's MaxStartups and log")


class Session:
    """A `Shell` on another machine."""

    def __init__(self, wire: Wire, route: Route) -> None:
        self._wire = wire
        self._route = route

    @property
    def alive(self) -> bool:
        return self._wire.is_active()

    @property
    def in_use(self) -> bool:
        return self.alive and len(self._wire._channels) > 0  # type: ignore[attr-defined]

    def run(self, argv: Sequence[str], *, terminal: bool) -> Command:
        try:
            channel = self._wire.execute(command_line(argv), terminal=terminal)
        except paramiko.ChannelException:
            raise CannotStart(f"{self._route} refuses a session; check sshd's MaxSessions") from None
        except LINK_ERRORS:
            raise Unreachable(_LOST) from None
        return _ChannelCommand(channel, self._wire)

    def link_to(self, route: Route, timeout: float) -> Link:
        try:
            channel = self._wire.open_channel(
                "direct-tcpip", (route.hostname, route.port), ("127.0.0.1", 0), timeout=timeout
            )
        except LINK_ERRORS as error:
            jump = f"the jump host {self._route.alias}"
            if not self.alive:
                raise Dropped(f"the connection to {jump} was lost; check it and the network") from None
            if getattr(error, "code", None) == paramiko.common.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
                raise Unreachable(f"{jump} may not forward to {route}; check AllowTcpForwarding") from None
            raise Unreachable(
                f"{jump} cannot reach {route}; check that the node is up, and its address"
            ) from None
        return JumpLink(channel, self._wire.link, timeout)

    def close(self) -> None:
        self._wire.hang_up()


class _ChannelCommand(Command):
    def __init__(self, channel: paramiko.Channel, wire: Wire) -> None:
        super().__init__()
        self._channel = channel
        self._wire = wire
        self._news = threading.Event()
        channel.in_buffer.set_event(self._news)
        channel.in_stderr_buffer.set_event(self._news)

    def read(self, timeout: float) -> bytes | None:
        channel = self._channel
        while True:
            self._news.clear()
            ended = channel.closed or channel.eof_received
            complained = self._drain_errors()
            if channel.recv_ready():
                try:
                    return channel.recv(CHUNK)
                except LINK_ERRORS:
                    return b""
            if ended:
                return b""
            if complained:
                return None
            if not self._news.wait(timeout) and not channel.recv_ready():
                raise TimeoutError

    def send(self, data: bytes, timeout: float) -> None:
        self._wire.link.patience = timeout
        self._channel.settimeout(min(timeout, 1))  # The program may be waiting for its errors to be read.
        sent, progress = 0, time.monotonic()
        while sent < len(data):
            try:
                count = self._channel.send(data[sent : sent + _PACKET - 64])
            except TimeoutError:
                self._drain_errors()
                if time.monotonic() - progress >= timeout:
                    raise
                continue
            except LINK_ERRORS:
                count = 0
            if not count:
                if self._wire.link.stalled:
                    raise TimeoutError
                raise Unreachable("the program on the node has ended" if self._wire.is_active() else _LOST)
            sent, progress = sent + count, time.monotonic()

    def close(self) -> None:
        self._wire.link.patience = min(self._wire.link.patience, 1)
        with contextlib.suppress(*LINK_ERRORS):
            self._channel.close()

    def _drain_errors(self) -> bool:
        if not self._channel.recv_stderr_ready():
            return False
        with contextlib.suppress(*LINK_ERRORS):
            self._keep_errors(self._channel.recv_stderr(2**22))
        return True
