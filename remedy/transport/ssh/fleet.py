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
from remedy.transport.ssh.links import CommandLink, TcpLink
from remedy.transport.ssh.trust import Trust, UnknownHostKey
from remedy.transport.stream import Dropped, Unreachable

if TYPE_CHECKING:
    from remedy.transport.ssh.identities import Keyring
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
        self._keyring: Keyring | None = None
        self._jumps: dict[Route, _Jump] = {}
        self._gates: dict[tuple[Route | None, str, int], threading.Semaphore] = {}
        self._early: dict[str, Session | Unreachable] = {}  # what fetching a host's key came to

    def prepare(self, hosts: Sequence[HostSettings]) -> None:
        for host in {host.ssh_args: host for host in hosts}.values():
            self._path(host)
        if self._options.confirm_keys:
            self._confirm_unknown_keys(hosts, self._options.confirm_keys)

    def open(self, host: HostSettings) -> Session:
        early = self._early.pop(host.name, None)
        if isinstance(early, Unreachable):
            raise early
        return early or self._connect(self._path(host), host)

    def keyring(self) -> Keyring:
        """Importing paramiko takes as long as a round trip or two, so it waits until links are under way."""
        with self._lock:
            if not self._keyring:
                import remedy.transport.ssh.session  # noqa: F401  # under the lock, and so by one thread
                from remedy.transport.ssh.identities import Keyring

                self._keyring = Keyring(self._options.ask_secret)
            return self._keyring

    def close(self) -> None:
        jumps = [session for jump in list(self._jumps.values()) for session in jump.sessions]
        for opened in (*self._early.values(), *jumps, self._keyring):
            if opened and not isinstance(opened, Unreachable):
                opened.close()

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
        while hosts and (unknown := self._unknown_keys(hosts)):
            hosts = [host for host, found in unknown if found.route != self._path(host)[-1]]
            keys: dict[tuple[str, str], UnknownKey] = {}
            for host, found in unknown:
                name = host.name if found.route == self._path(host)[-1] else found.route.alias
                key = UnknownKey(name, found.route.key_name, found.shown.get_name(), found.shown.fingerprint)
                keys.setdefault((key.address, key.fingerprint), key)
            if not confirm(list(keys.values())):
                return
            for _, found in unknown:
                self._trust.accept(found.route, found.shown)
            for jump in self._jumps.values():
                jump.failure = None

    def _unknown_keys(self, hosts: Sequence[HostSettings]) -> list[tuple[HostSettings, UnknownHostKey]]:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(_KEY_FETCHES)
        try:
            return list(filter(None, pool.map(self._fetch_key, hosts)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _fetch_key(self, host: HostSettings) -> tuple[HostSettings, UnknownHostKey] | None:
        try:
            self._early[host.name] = self._connect(self._path(host), host)
        except Unreachable as error:
            if isinstance(error, UnknownHostKey) and error.would_ask:
                return host, error
            self._early[host.name] = error
        return None

    def _connect(self, path: list[Route], host: HostSettings, *, is_jump: bool = False) -> Session:
        route = path[-1]
        server = (path[-2] if len(path) > 1 else None, route.hostname, route.port)
        gate = self._gates.setdefault(server, threading.Semaphore(_LOGINS_A_SERVER))
        tries, waited = 1, 0.0
        while True:
            algorithms = self._trust.algorithms(route)
            try:
                with gate:
                    direct = CommandLink if route.get("proxycommand") else TcpLink
                    way = self._jump_session(path[:-1], host) if path[1:] else direct(route, host.timeout)
                    keyring = self.keyring()
                    from remedy.transport.ssh.auth import Authentication
                    from remedy.transport.ssh.session import Session

                    proofs = Authentication(route, None if is_jump else host, self._trust, keyring)
                    return Session(route, way, algorithms, proofs, host.timeout)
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
                    named = Unreachable(f"jump host {path[-1].alias}: {error}", error.kind)
                    jump.failure = error if isinstance(error, UnknownHostKey) else named
                    jump.failed_at = time.monotonic()
                    raise jump.failure from None
                jump.uses = 0
            jump.uses += 1
            return jump.sessions[-1]
