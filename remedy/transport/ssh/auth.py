"""One login's proofs: the server's of who it is, then the user's, in the order in which ssh gives them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import paramiko

from remedy.transport.settings import HostSettings
from remedy.transport.ssh.config import Route
from remedy.transport.ssh.identities import Identity, Keyring, UnusableKey
from remedy.transport.ssh.trust import Trust
from remedy.transport.ssh.wire import Wire
from remedy.transport.stream import Unreachable, last_words

_METHODS = {
    "publickey": "pubkeyauthentication",
    "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
}
_MOST_QUESTIONS = 10


class Authentication(paramiko.MissingHostKeyPolicy):
    """What paramiko calls a host key policy, and an authentication strategy."""

    def __init__(self, route: Route, host: HostSettings | None, trust: Trust, keyring: Keyring) -> None:
        """`host` is None for a jump host, which gets neither the node's password nor its key, as with ssh."""
        self._route = route
        self._trust = trust
        self._keyring = keyring
        self._untried, self._faults = keyring.for_route(route, host.private_key if host else None)
        self._password = host.password if host else None
        # Only a jump host's password is asked for. For nodes there is -k, which asks once for all.
        self._has_password = bool(self._password if host else keyring.ask_secret)
        self._password_sent = self._key_has_changed = False
        preferred = route.get("preferredauthentications") or ",".join(_METHODS)
        self._methods = [name for name in preferred.split(",") if route.enabled(_METHODS.get(name, ""))]
        self._tried: list[str] = []
        self._questions = 0
        # The key that opened a node with the same user and keys goes first, and without asking.
        self._alike = (route.user, host is None, *(key.public for key in self._untried))
        self._proven = keyring.accepted.get(self._alike)
        self._untried.sort(key=lambda key: key.public != self._proven)

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        """paramiko is given no known_hosts, so every key comes here. fabric's policy accepts them all."""
        self._key_has_changed = not self._trust.check(self._route, key)

    def authenticate(self, transport: Wire) -> None:
        transport.ensure_session()
        try:
            if not (self._untried and self._methods[:1] == ["publickey"]):
                transport.auth_none(self._route.user)  # to learn which methods the server takes
            for _ in range(len(self._untried) + _MOST_QUESTIONS):
                if transport.answers.authenticated or not self._try_next(transport):
                    break
        except EOFError:
            if "too many" not in transport.farewell.lower():
                raise
            raise self._failure(
                f"hung up after too many keys for {self._route.user}; "
                "name the right one with --private-key, or set IdentitiesOnly"
            ) from None
        if not transport.answers.authenticated:
            raise self._refusal(transport.answers.offered)

    def _try_next(self, wire: Wire) -> bool:
        """False if nothing is left to try."""
        has_password = self._has_password and not self._password_sent
        has_answers = has_password or (wire.answers.partly_in and self._keyring.ask_secret)
        for method in filter(wire.answers.offered.__contains__, self._methods):
            if method == "publickey" and self._untried:
                self._try_key(wire, self._untried.pop(0))
            elif self._key_has_changed:  # Like ssh, give no secret to a server that may be another.
                continue
            elif method == "password" and has_password:
                wire.auth_password(self._route.user, _encoded(self._give_password()), fallback=False)  # type: ignore[arg-type]
            elif method == "keyboard-interactive" and has_answers:
                wire.auth_interactive(self._route.user, self._answer)  # type: ignore[arg-type]
                if not wire.answers.partly_in:
                    self._methods.remove(method)
            else:
                continue
            return True
        return False

    def _try_key(self, wire: Wire, key: Identity) -> None:
        self._tried.append(key.label)
        try:
            if key.quiet or key.public == self._proven or wire.answers.would_accept(self._route.user, key):
                wire.auth_publickey(self._route.user, key)
        except (UnusableKey, paramiko.AuthenticationException) as error:  # The latter: no common algorithm.
            self._faults.insert(0, str(error))
        if wire.answers.authenticated:
            self._keyring.accepted[self._alike] = key.public
        elif "publickey" not in wire.answers.offered and not wire.answers.partly_in:
            self._untried.insert(0, key)  # The server may want it after the password.

    def _give_password(self) -> str:
        # It is sent once only: every wrong try counts towards locking the account.
        self._password_sent = True
        self._tried.append("the password")
        return self._password or self._ask("password")

    def _answer(self, title: str, instructions: str, prompts: Sequence[tuple[str, bool]]) -> list[bytes]:
        self._questions += len(prompts) or 1
        if self._questions > _MOST_QUESTIONS:
            raise self._failure("asks questions without end; check its PAM configuration")
        answers = []
        for prompt, _ in prompts:
            question = last_words(prompt).rstrip(": ")
            wants_code = re.search(r"code|token|otp|one-time", question, re.IGNORECASE)
            answers.append(
                self._ask(question) if self._password_sent or wants_code else self._give_password()
            )
        return list(map(_encoded, answers))

    def _ask(self, question: str) -> str:
        who = f"{self._route.user}@{self._route.alias}"
        if not self._keyring.ask_secret:
            raise Unreachable(f"the login as {who} asks '{question}'; run remedy on a terminal to answer")
        return self._keyring.ask_secret(f"{who}: {question}")

    def _refusal(self, offered: list[str]) -> Unreachable:
        takes_password = "password" in offered or "keyboard-interactive" in offered
        if self._password_sent:
            cure = "check the user and the password"
        elif self._faults:
            cure = self._faults[0]
        elif takes_password and self._key_has_changed:
            cure = "its host key has changed, so it gets no password; mend known_hosts"
        elif not takes_password and "publickey" not in offered:
            cure = f"it takes only {last_words(', '.join(offered))}, which remedy does not support"
        else:
            cure = "check the user (-u) and the key (--private-key)"
            cure += ", or give a password (-k)" if takes_password else ""
        tried = f"tried {', '.join(dict.fromkeys(self._tried))}" if self._tried else "no key to try"
        return self._failure(f"refused the login as {self._route.user} ({tried}); {cure}")

    def _failure(self, what: str) -> Unreachable:
        return Unreachable(
            f"{self._route} {what}", "login-password" if self._password_sent else "unreachable"
        )


def _encoded(secret: str) -> bytes:
    """paramiko takes bytes too, and would refuse text that was typed in another encoding."""
    return secret.encode(errors="surrogateescape")
