"""paramiko's transport. Every use of its private parts is here, each for what has no public way.

tests/transport/test_paramiko.py has a test for each name. Run it before the cap on paramiko is raised.
"""

from __future__ import annotations

import contextlib
import logging
import queue
import re
import socket
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import paramiko
from paramiko import Message, common
from paramiko.auth_handler import AuthOnlyHandler
from paramiko.packet import Packetizer

from remedy.transport.ssh.config import Route
from remedy.transport.ssh.links import Link

# paramiko's threads log each failure with a traceback; remedy reports it in one line.
logging.getLogger("paramiko").setLevel(logging.CRITICAL + 1)

LINK_ERRORS = (paramiko.SSHException, EOFError, OSError)
ANSWER_TIMEOUTS = 3  # PAM delays a refusal, may ask a directory server, and runs before a session opens.

# The post-quantum exchange where the server has it, then the cheapest: sshd does P-256 in OpenSSL, but
# X25519 in portable C. GCM encrypts and authenticates in one call.
_FIRST_KEX = ("mlkem768x25519-sha256", "ecdh-sha2-nistp256", "curve25519-sha256")
_FIRST_CIPHERS = ("aes128-gcm@openssh.com", "aes256-gcm@openssh.com")
# paramiko knows X25519 only by its older name, which a hardened sshd may not list.
_KEX: dict[str, Any] = dict(paramiko.Transport._kex_info)  # type: ignore[attr-defined]
if "curve25519-sha256@libssh.org" in _KEX:
    _KEX["curve25519-sha256"] = _KEX["curve25519-sha256@libssh.org"]


class _Packetizer(Packetizer):
    def start_handshake(self, timeout: float) -> None:
        """paramiko would give up after 15 s, whatever the timeout; `Wire.start_client` has the deadline."""


class Answers(AuthOnlyHandler):
    """Deals with the answers to a login in the thread that waits for them.

    paramiko's handler would count the user's typing against the deadline, miss an answer that comes at once,
    drop a refusal's list of methods, and take only UTF-8 from PAM. It cannot ask whether a key would do.
    """

    def __init__(self, wire: Wire) -> None:
        super().__init__(wire)
        self.offered = ["publickey"]  # by the server; a guess until its first refusal
        self.partly_in = False
        self._last = 0
        self._queue: queue.SimpleQueue[tuple[int, Message] | None] = queue.SimpleQueue()

    @property
    def _handler_table(self) -> dict[int, Any]:
        return {kind: partial(self.put, kind) for kind in super()._handler_table}  # type: ignore[misc]

    def put(self, kind: int, message: Message) -> None:
        if kind != common.MSG_USERAUTH_BANNER and not self.authenticated:
            self._queue.put((kind, message))

    def abort(self) -> None:
        self._queue.put(None)

    def wait_for_response(self, event: object = None) -> list[str]:
        try:
            answer = self._queue.get(timeout=self.transport.auth_timeout)
        except queue.Empty:
            raise TimeoutError from None
        if answer is None:
            raise EOFError
        self._last, message = answer
        if self._last == common.MSG_USERAUTH_FAILURE:
            self.offered, self.partly_in = message.get_list(), message.get_boolean()
        elif self._last == common.MSG_USERAUTH_SUCCESS:
            super()._handler_table[self._last](message)  # type: ignore[misc]
        elif self._last == common.MSG_USERAUTH_INFO_REQUEST and self.auth_method == "keyboard-interactive":
            message.get_text = lambda: message.get_binary().decode(errors="replace")  # type: ignore[method-assign]
            super()._handler_table[self._last](message)  # type: ignore[misc]
            return self.wait_for_response()
        return [] if self.authenticated else self.offered

    def auth_none(self, username: str) -> list[str]:  # type: ignore[override]
        """paramiko's own raises a TypeError."""
        return self.send_auth_request(username, "none", lambda _: None)

    def would_accept(self, username: str, key: paramiko.PKey) -> bool:
        """RFC 4252, section 7. It spares the user a passphrase or a touch for a key that is refused."""
        algorithm = self._finalize_pubkey_algorithm(key.get_name())
        self.send_auth_request(
            username, "publickey", lambda request: request.add(False, algorithm, key.asbytes())
        )
        return self._last == common.MSG_USERAUTH_PK_OK

    def _finalize_pubkey_algorithm(self, key_type: str) -> str:
        # These know an RSA certificate by its old name alone, and 7.4 takes SHA-2 without listing it.
        if re.search(r"-OpenSSH_7\.[2-7](?!\d)", self.transport.remote_version):
            return "rsa-sha2-512" if key_type == "ssh-rsa" else key_type
        return str(super()._finalize_pubkey_algorithm(key_type))  # type: ignore[misc]


class Wire(paramiko.ServiceRequestingTransport):
    """The plain transport asks for the login service before each attempt, on which some servers hang up."""

    _kex_info = _KEX

    def __init__(self, link: Link, route: Route, host_keys: Sequence[str], timeout: float) -> None:
        link._closed = True  # type: ignore[attr-defined]  # or `close` would wait for the thread
        super().__init__(link, packetizer_class=_Packetizer)  # type: ignore[arg-type]
        self.link = link
        self.answers = Answers(self)
        self.farewell = ""  # the server's reason for hanging up
        self.local_version = "SSH-2.0-remedy"
        self.auth_timeout = self.channel_timeout = timeout * ANSWER_TIMEOUTS
        self._patience = timeout
        self._key_algorithms = tuple(host_keys)
        options = self.get_security_options()
        options.kex = _choose(_FIRST_KEX, (*options.kex, *_KEX), route.get("kexalgorithms"))
        options.ciphers = _choose(_FIRST_CIPHERS, options.ciphers, route.get("ciphers"))
        # With GCM the MAC goes unused, but paramiko still wants to agree on one.
        options.digests = _choose((), options.digests, route.get("macs"))

    @property
    def preferred_keys(self) -> tuple[str, ...]:
        """paramiko's own would add the certificate of each, after all plain keys."""
        return self._key_algorithms

    def start_client(self, event: threading.Event | None = None, timeout: float | None = None) -> None:
        super().start_client(done := threading.Event())
        if not done.wait(self._patience):
            raise TimeoutError
        if not self.is_active():
            raise self.get_exception() or EOFError()

    def ensure_session(self) -> None:
        """paramiko's own sleeps a tenth of a second at a time, and for ever if the server is gone."""
        if not self.auth_handler:
            self.auth_handler = self.answers
            self._tell(common.cMSG_SERVICE_REQUEST, "ssh-userauth")
            self.answers.wait_for_response()

    def run(self) -> None:
        try:
            super().run()
        finally:
            self.answers.abort()
            self.link.release()

    def close(self) -> None:
        if self.is_authenticated() and not self.link.is_busy():
            self.link.patience = 0.001
            with contextlib.suppress(*LINK_ERRORS):
                # Without this, sshd logs a broken connection. 11 is "by application".
                self._tell(common.cMSG_DISCONNECT, 11, "", "")
        super().close()
        self.link.close()
        if self.ident is None:  # The thread never ran.
            self.link.release()

    def _tell(self, kind: bytes, *fields: str | int) -> None:
        message = Message()
        message.add_bytes(kind).add(*fields)
        self._send_message(message)  # type: ignore[attr-defined]

    def _parse_service_accept(self, message: Message) -> None:
        self.answers.put(common.MSG_SERVICE_ACCEPT, message)

    def _parse_disconnect(self, message: Message) -> None:
        message.get_int()
        self.farewell = message.get_binary().decode(errors="replace")


def _choose(first: Sequence[str], supported: Sequence[str], configured: str) -> tuple[str, ...]:
    usable = set(supported).intersection(configured.split(","))
    return tuple(dict.fromkeys(name for name in (*first, *supported) if name in usable))


def agent_keys(connection: socket.socket) -> Sequence[paramiko.AgentKey]:
    """The keys of the ssh-agent at the other end. `paramiko.Agent` knows only SSH_AUTH_SOCK."""
    agent: Any = paramiko.agent.AgentSSH()
    agent._connect(connection)
    for key in agent.get_keys():
        key.inner_key = None  # Otherwise the agent is asked to sign with a certificate's bare key.
    return tuple(agent.get_keys())
