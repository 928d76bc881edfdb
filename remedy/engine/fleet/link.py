"""The way to one node's agent, opened when first needed."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Sequence
from queue import SimpleQueue
from typing import Any

from remedy.common.errors import NodeLost
from remedy.node.reads import Call
from remedy.transport.client import AgentClient
from remedy.transport.connections import Connections
from remedy.transport.stream import CannotStart, Connection, Unreachable

_REFUSED_PASSWORD = re.compile("rejected the password|check the user and the password")


class Link:
    """Thread-safe, because peers read through it too. A node that was lost is not tried again."""

    def __init__(self, name: str, connections: Connections, silence: float) -> None:
        self.name = name
        self.writing = False
        self.task = ""  # the one that requests are made for, where they serve one alone
        self.doing = ""  # what is being waited for
        self._connections = connections
        self._silence = silence
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._opened: SimpleQueue[Connection | BaseException] = SimpleQueue()
        self._agents: dict[bool, AgentClient] = {}
        self._starting: Connection | None = None  # where an agent is being waited for
        self._second: Link | None = None  # a login that is made only to read
        self._lost: dict[bool, NodeLost] = {}
        self._closed_requests = 0
        self._was_idle = self._interrupted = False
        self._login_is_old = False  # the node may have changed since

    @property
    def requests(self) -> int:
        return self._closed_requests + sum(agent.requests for agent in list(self._agents.values()))

    def ask(self, calls: Sequence[Call], *, become: bool) -> list[Any]:
        with self._lock:
            if lost := self._lost.get(become):
                raise NodeLost(str(lost), unreachable=lost.unreachable)
            was_idle, self._was_idle = self._was_idle, False
            self._login_is_old |= self.writing
            try:
                self.doing = "connecting"
                agent = self._agent(become)
                self.doing = self.task or ("writing" if self.writing else "reading")
                return agent.ask(calls)
            except NodeLost as error:
                if was_idle and not self._interrupted:  # a firewall may have dropped a quiet connection
                    self.close()
                    return self.ask(calls, become=become)
                self._lost |= dict.fromkeys((True, False) if error.unreachable else (become,), error)
                raise
            finally:
                self.doing = ""

    def renew(self) -> None:
        """Before another audit: a lost node gets a new try, unless that could lock an account."""
        with self._lock:
            if self._lost and not any(_REFUSED_PASSWORD.search(str(lost)) for lost in self._lost.values()):
                self.close()
                self._lost = {}
            self._was_idle = self._login_is_old = bool(self._agents)
            self._closed_requests -= self.requests

    def can_log_in_again(self) -> bool:
        """Whether a second, new connection works, beside the one that is open."""
        try:  # Ctrl-C does not end it, for it decides whether a change stays.
            self._twin().ask_once([Call("identity", {})])
        except NodeLost:
            return False
        return True

    def ask_as_after_login(self, calls: Sequence[Call]) -> list[Any]:
        """Until the node changes, the open login is as good as a new one, and far cheaper."""
        with self._lock, contextlib.suppress(NodeLost):  # sshd may allow one session only
            if self._connection and not self._login_is_old:
                return self._agent(False).ask(calls)
        second = self._second = self._twin()
        if self._interrupted:
            second.interrupt()
        return second.ask_once(calls)

    def ask_once(self, calls: Sequence[Call]) -> list[Any]:
        with contextlib.closing(self):
            return self.ask(calls, become=False)

    def _twin(self) -> Link:
        return Link(self.name, self._connections, self._silence)

    def interrupt(self) -> None:
        """A change under way is finished; a read or a login is given up."""
        self._interrupted = True
        self._opened.put(Unreachable("interrupted"))
        if starting := self._starting:
            starting.close()
        if self._second:
            self._second.interrupt()
        for agent in list(self._agents.values()):
            if self.writing:
                agent.interrupt()
            else:
                agent.abandon_read()

    def close(self) -> None:
        with self._lock:
            self._closed_requests = self.requests
            if self._connection:  # first, which spares each channel a farewell of its own
                self._connection.close()
                self._connection = None
            while self._agents:
                self._agents.popitem()[1].close()

    def _open(self, become: bool) -> Connection:
        """On a thread of its own, so that Ctrl-C need not wait for a node that does not answer."""

        def attempt() -> None:
            try:
                self._opened.put(self._connections.open(self.name, become=become))
            except BaseException as error:
                self._opened.put(error)

        threading.Thread(target=attempt, daemon=True).start()
        if isinstance(opened := self._opened.get(), BaseException):
            raise opened
        return opened

    def _agent(self, become: bool) -> AgentClient:
        if become not in self._agents:
            try:
                self._starting = self._connection = self._connection or self._open(become)
                self._agents[become] = AgentClient(self._connection, become=become, silence=self._silence)
            except (Unreachable, TimeoutError) as error:
                raise NodeLost(str(error) or "no answer in time", unreachable=True) from None
            except CannotStart as error:
                raise NodeLost(str(error), unreachable=False) from None
            finally:
                self._starting = None
        return self._agents[become]
