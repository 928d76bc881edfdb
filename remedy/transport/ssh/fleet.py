"""What the SSH logins of one run share: configuration, known keys, and jump hosts."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from remedy.common.errors import InputError
from remedy.transport.settings import ConnectionOptions, HostSettings, UnknownKey
from remedy.transport.ssh.config import Route, SshConfig
from remedy.transport.ssh.known_hosts import fingerprint
from remedy.transport.ssh.links import CommandLink, Dropped, Link, TcpLink
from remedy.transport.ssh.trust import Trust, UnknownHostKey
from remedy.transport.stream import Unreachable

if TYPE_CHECKING:
    from remedy.transport.ssh.logins import Logins
    from remedy.transport.ssh.session import Session

_LOGINS_A_SERVER = 8  # sshd starts to drop connections when 10 have not yet logged in.
_NODES_A_JUMP = 500  # Each takes one of the 1,024 descriptors that the jump host's sshd usually has.
_MOST_HOPS = 8
_TRIES = 8
_KEY_FETCHES = 64


class _Jump(Struct):
    """A jump host's login, or why it failed a moment ago."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    sessions: list[Session] = field(default_factory=list)
    uses: int = 0
    failure: Unreachable | None = None
    failed_at: float = 0


class SshFleet:
    """Thread-safe."""

    def __init__(self, options: ConnectionOptions) -> None:
        self._options = options
        self._config = SshConfig()
        self._trust = Trust()
        self._lock = threading.Lock()
        self._logins: Logins | None = None
        self._jumps: dict[Route, _Jump] = {}
        self._gates: dict[tuple[Route | None, str, int], threading.Semaphore] = {}
        self._early: dict[str, Session | Unreachable] = {}  # what fetching a host's key came to

    def prepare(self, hosts: Sequence[HostSettings]) -> None:
        for host in {host.ssh_args: host for host in hosts}.values():
            self._path(host)
        if self._options.confirm_keys:
            self._confirm_unknown_keys(hosts, self._options.confirm_keys)

    def open(self, host: HostSettings, first: Sequence[str]) -> Session:
        """`first` is the command that the session will run first, if that is known."""
        early = self._early.pop(host.name, None)
        if isinstance(early, Unreachable):
            raise early
        return early or self._connect(self._path(host), host, first)

    def logins(self) -> Logins:
        """Importing paramiko takes as long as a round trip or two, so it waits until links are under way."""
        with self._lock:
            if not self._logins:
                from remedy.transport.ssh.logins import Logins

                self._logins = Logins(self._trust, self._options.ask_secret)
            return self._logins

    def close(self) -> None:
        sessions = [early for early in self._early.values() if not isinstance(early, Unreachable)]
        for session in sessions + [
            session for jump in list(self._jumps.values()) for session in jump.sessions
        ]:
            session.close()
        if self._logins:
            self._logins.close()

    def _path(self, host: HostSettings) -> list[Route]:
        """The servers on the way to a host, from the first jump host to the host itself."""
        path = [self._config.route(host.address, host.ssh_args)]
        while jump := self._config.jump_of(path[0]):
            path.insert(0, jump)
            if len(path) > _MOST_HOPS:
                raise InputError(f"ProxyJump of {host.name} goes in a circle; exclude {jump.alias} from it")
        return path

    def _confirm_unknown_keys(
        self, hosts: Sequence[HostSettings], confirm: Callable[[Sequence[UnknownKey]], bool]
    ) -> None:
        # One visit for all names of a server: newer sshd shuts out a client that often leaves before a login.
        servers: dict[tuple[object, ...], HostSettings] = {}
        for host in hosts:
            if any(map(self._trust.would_ask, path := self._path(host))):
                way = ((hop.hostname, hop.key_name, hop.files("userknownhostsfile")) for hop in path)
                servers.setdefault(tuple(way), host)
        hosts = list(servers.values())
        # One round, and one more for each level of unknown jump hosts: no login goes through one unconfirmed.
        while hosts:
            from concurrent.futures import ThreadPoolExecutor

            pool = ThreadPoolExecutor(_KEY_FETCHES)
            try:
                results = list(pool.map(self._fetch_key, hosts))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
            unknown: dict[tuple[str, bytes], tuple[str, UnknownHostKey]] = {}
            behind_unknown_jump = []
            for host, result in zip(hosts, results, strict=True):
                if not isinstance(result, UnknownHostKey) or not result.would_ask:
                    self._early[host.name] = result
                    continue
                is_jump = result.route != self._path(host)[-1]
                name = result.route.alias if is_jump else host.name
                unknown.setdefault((result.route.key_name, result.shown.key), (name, result))
                if is_jump:
                    behind_unknown_jump.append(host)
            keys = [
                UnknownKey(name, found.route.key_name, found.shown.kind, fingerprint(found.shown.key))
                for name, found in unknown.values()
            ]
            if not keys or not confirm(keys):
                return
            for result in results:
                if isinstance(result, UnknownHostKey) and result.would_ask:
                    self._trust.accept(result.route, result.shown)
            for jump in self._jumps.values():
                jump.failure = None
            hosts = behind_unknown_jump

    def _fetch_key(self, host: HostSettings) -> Session | Unreachable:
        try:
            return self._connect(self._path(host), host)
        except Unreachable as error:
            return error

    def _connect(
        self, path: list[Route], host: HostSettings, first: Sequence[str] = (), *, is_jump: bool = False
    ) -> Session:
        route = path[-1]
        server = (path[-2] if len(path) > 1 else None, route.hostname, route.port)
        gate = self._gates.setdefault(server, threading.Semaphore(_LOGINS_A_SERVER))
        tries, waited = 1, 0.0
        while True:
            algorithms = self._trust.algorithms(route)
            try:
                with gate:
                    link = self._link(path, host)
                    link.greet()
                    return self.logins().log_in(link, route, algorithms, host, first, is_jump=is_jump)
            except Dropped:
                if tries == _TRIES or waited > host.timeout:
                    raise
                pause = random.uniform(0.5, 1.5) * 0.05 * 2**tries
                time.sleep(pause)
                tries, waited = tries + 1, waited + pause
            except Unreachable:
                # A refused key leads to a search of all hashed lines, which may find a better kind on record.
                if self._trust.algorithms(route) == algorithms:
                    raise

    def _link(self, path: list[Route], host: HostSettings) -> Link:
        route = path[-1]
        if len(path) > 1:
            return self._jump_session(path[:-1], host).link_to(route, host.timeout)
        return (CommandLink if route.get("proxycommand") else TcpLink)(route, host.timeout)

    def _jump_session(self, path: list[Route], host: HostSettings) -> Session:
        jump = self._jumps.setdefault(path[-1], _Jump())
        with jump.lock:
            if jump.failure and time.monotonic() < jump.failed_at + host.timeout:
                raise jump.failure.with_traceback(None)
            if not jump.sessions or not jump.sessions[-1].alive or jump.uses >= _NODES_A_JUMP:
                # A watch opens links without end. The newest login may be about to get a channel.
                for spent in [session for session in jump.sessions[:-1] if not session.in_use]:
                    jump.sessions.remove(spent)
                    spent.close()
                try:
                    jump.sessions.append(self._connect(path, host, is_jump=True))
                except Unreachable as error:
                    named = Unreachable(f"jump host {path[-1].alias}: {error}")
                    jump.failure = error if isinstance(error, UnknownHostKey) else named
                    jump.failed_at = time.monotonic()
                    raise jump.failure from None
                jump.uses = 0
            jump.uses += 1
            return jump.sessions[-1]
