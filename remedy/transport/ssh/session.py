"""One SSH login, which is a fabric connection, and the commands that run on it."""

from __future__ import annotations

import contextlib
import functools
import math
import re
import shlex
import time
from collections.abc import Sequence
from typing import Any

import fabric
import paramiko

from remedy.formats.shell.logind import keeping_segments
from remedy.transport.launch import in_shell
from remedy.transport.ssh.auth import Authentication
from remedy.transport.ssh.config import Route
from remedy.transport.ssh.links import JumpLink, Link
from remedy.transport.ssh.wire import ANSWER_TIMEOUTS, LINK_ERRORS, Wire
from remedy.transport.stream import CannotStart, Command, Dropped, Unreachable, last_words

_DROPPED = re.compile("_exchange_identification|closed by|reset by")  # in the words of ssh and nc
_LOST = "the connection was lost; check the node and the network"


class _Connection(fabric.Connection):  # type: ignore[misc]
    # fabric would write some attributes through to the configuration, which all threads share.
    __setattr__ = object.__setattr__

    def open(self) -> None:
        if not self.transport:  # fabric would log in again, unasked, where the connection was lost.
            super().open()


@functools.cache
def _fabric_config() -> fabric.Config:
    """Empty: OpenSSH has read the user's files already."""
    return fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig())


class Session:
    """A `Shell` on another machine. Making one logs in, over an open link or through a jump host."""

    def __init__(
        self,
        route: Route,
        way: Link | Session,
        host_keys: Sequence[str],
        proofs: Authentication,
        timeout: float,
    ) -> None:
        self._route = route
        self._timeout = timeout
        self._behind: list[Link] = []  # those that go through this login
        self._connection = connection = _Connection("node", route.user, route.port, _fabric_config())
        connection.host = route.hostname  # Above, fabric would read a user or a port into it.

        jump = way if isinstance(way, Session) else None

        def make_wire(end: Any, **_: object) -> Wire:
            if jump:
                jump._behind.append(end := JumpLink(end, jump._wire.link, timeout))
            self._wire: Wire = Wire(end, route, host_keys, timeout)
            return self._wire

        connection.connect_kwargs = {"sock": way, "transport_factory": make_wire, "auth_strategy": proofs}
        connection.client.set_missing_host_key_policy(proofs)
        if jump:
            connection.gateway = jump._connection
            jump._wire.channel_timeout = timeout
        try:
            connection.open()
        except Exception as error:
            if jump and not connection.client.get_transport():
                raise jump._dead_end(error, route) from None
            self._wire.close()
            raise error if isinstance(error, Unreachable) else self._explain(error) from None

    @property
    def alive(self) -> bool:
        return bool(self._connection.is_connected)

    @property
    def in_use(self) -> bool:
        """As a jump host."""
        return self.alive and not all(link.closed for link in self._behind)

    def run(self, argv: Sequence[str], *, terminal: bool, retries: int = 4) -> Command:
        try:
            channel = self._connection.create_session()
        except paramiko.ChannelException:
            if retries:  # A start that has just failed counts against MaxSessions a moment longer.
                time.sleep(0.1)
                return self.run(argv, terminal=terminal, retries=retries - 1)
            raise CannotStart(f"{self._route} refuses a session; check sshd's MaxSessions") from None
        except LINK_ERRORS:
            raise Unreachable(_LOST) from None
        link = self._wire.link
        link.answer_due = time.monotonic() + self._timeout * ANSWER_TIMEOUTS
        with contextlib.suppress(*LINK_ERRORS):  # A refusal closes the channel, which the first read meets.
            if terminal:
                channel.get_pty("dumb")
                argv = in_shell('stty raw -echo -iexten; exec "$@"', *argv)
            channel.exec_command("exec " + shlex.join(keeping_segments(argv)))
        link.answer_due = math.inf
        if not self.alive:
            raise Unreachable(_LOST)
        return _ChannelCommand(channel, link)

    def close(self) -> None:
        self._connection.close()

    def _dead_end(self, error: Exception, route: Route) -> Unreachable:
        jump = f"the jump host {self._route.alias}"
        if not self.alive:
            return Dropped(f"the connection to {jump} was lost; check it and the network")
        if getattr(error, "code", None) == paramiko.common.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
            return Unreachable(f"{jump} may not forward to {route}; check AllowTcpForwarding")
        return Unreachable(f"{jump} cannot reach {route}; check that the node is up, and its address")

    def _explain(self, error: Exception) -> Unreachable:
        wire, route, greeted = self._wire, self._route, self._wire.remote_version
        if isinstance(error, TimeoutError):
            how = "went silent during the login" if greeted else "does not answer as an SSH server"
            return Unreachable(f"{route} {how}; check the node and the port, or raise --timeout")
        if isinstance(error, paramiko.ssh_exception.IncompatiblePeer):
            return Unreachable(
                f"cannot agree with {route}: {last_words(str(error))}; allow a current one in sshd"
            )
        if "can't start new thread" in str(error):
            return Unreachable(f"cannot connect to {route}: {error}; raise the limit with ulimit -u")
        if greeted:
            cause = last_words(wire.farewell or str(error)) or "it hung up"
            return Unreachable(f"the login to {route} broke off ({cause}); see sshd's log there")
        if wire.is_alive():
            wire.join(1)  # Its last act is to read what a ProxyCommand said.
        if complaint := wire.link.complaint():
            kind = Dropped if _DROPPED.search(complaint) else Unreachable
            return kind(f"the ProxyCommand ended ({complaint}); try it by hand")
        return Dropped(f"{route} hung up before the login; check the port, and sshd's MaxStartups and log")


class _ChannelCommand(Command):
    faults = LINK_ERRORS

    def __init__(self, channel: paramiko.Channel, link: Link) -> None:
        super().__init__(channel)
        self._link = link

    def send(self, data: bytes, timeout: float) -> None:
        self._link.patience = timeout
        try:
            super().send(data, timeout)
        except Unreachable:
            if self._link.closed:
                raise TimeoutError if self._link.stalled else Unreachable(_LOST) from None
            raise

    def close(self) -> None:
        self._link.patience = min(self._link.patience, 1)
        with contextlib.suppress(*LINK_ERRORS):
            self.end.close()

    def _read_errors(self) -> bytes | None:
        return self.end.recv_stderr(2**22) if self.end.recv_stderr_ready() else None
