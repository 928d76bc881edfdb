"""The user's keys and certificates, in files and in ssh-agent. Each is loaded once, and only when needed."""

from __future__ import annotations

import base64
import io
import os
import socket
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from remedy.transport.ssh.config import Route
from remedy.transport.ssh.wire import LINK_ERRORS, agent_keys

_PASSPHRASE_TRIES = 3
_AGENT_LIST_TIMEOUT = 5
_AGENT_SIGN_TIMEOUT = 60  # The user may have to confirm, or touch a token.
_OPENSSH_MAGIC = b"openssh-key-v1\0"


class UnusableKey(Exception):
    """Why a key cannot sign, and the cure."""


class Identity(paramiko.PKey):
    """A key or a certificate, as paramiko offers it. Its private half may be locked, or in ssh-agent."""

    def __init__(
        self, label: str, public: bytes, sign: Callable[[bytes, str], bytes], *, quiet: bool
    ) -> None:
        self.label = label
        self.public = public
        self.sign = sign
        self.quiet = quiet  # Signing cannot bother the user, so the server need not be asked first.

    def get_name(self) -> str:
        return paramiko.Message(self.public).get_binary().decode(errors="replace")

    def asbytes(self) -> bytes:
        return self.public

    def sign_ssh_data(self, data: bytes, algorithm: str | None = None) -> paramiko.Message:
        kind = algorithm or self.get_name()  # Under RSA's old names too, sshd takes a SHA-2 signature.
        return paramiko.Message(self.sign(data, "rsa-sha2-512" if kind.startswith("ssh-rsa") else kind))


class Keyring:
    """Thread-safe."""

    def __init__(self, ask_secret: Callable[[str], str] | None) -> None:
        self.ask_secret = partial(_ask_alone, ask_secret, threading.Lock()) if ask_secret else None
        self.accepted: dict[tuple[object, ...], bytes] = {}  # for each kind of login, the key that opened one
        self._lock = threading.Lock()
        self._file = cache(lambda path: _KeyFile(path, self.ask_secret) if os.path.exists(path) else None)
        self._certificate = cache(_public_file)
        self._agent = cache(self._list_agent)
        self._sockets: list[socket.socket] = []

    def for_route(self, route: Route, private_key: str | None) -> tuple[list[Identity], list[str]]:
        """What to offer, in order, and what is wrong with the key files that are left out."""
        paths = [private_key] if private_key else []
        paths += map(route.path, route.options.get("identityfile", ()))
        certificates = list(map(route.path, route.options.get("certificatefile", ())))
        with self._lock:
            in_agent = self._agent_of(route)
            files = [file for path in dict.fromkeys(paths) if (file := self._file(path))]
            found = [self._in_file(file, certificates, in_agent) for file in files]
        chosen = found.pop(0) if files and files[0].path == private_key else []
        from_files = [identity for identities in found for identity in identities]
        agent_holds = {identity.public for identity in in_agent}
        # As ssh does: configured keys that the agent holds, the agent's other keys, then the files.
        ordered = chosen + [identity for identity in from_files if identity.public in agent_holds]
        ordered += ([] if route.enabled("identitiesonly") else in_agent) + from_files
        unique: dict[bytes, Identity] = {}
        for identity in ordered:
            unique.setdefault(identity.public, identity)
        return list(unique.values()), [file.fault for file in files if file.fault and not file.public]

    def close(self) -> None:
        for connection in self._sockets:
            connection.close()

    def _in_file(self, file: _KeyFile, certificates: list[str], in_agent: list[Identity]) -> list[Identity]:
        if not file.public:
            return []
        own = Identity(file.path, file.public, file.sign, quiet=file.unlocked)
        if not file.unlocked:
            own = next((identity for identity in in_agent if identity.public == file.public), own)
        # A certificate repeats its key's fields after its own kind and a nonce.
        fields = file.public[4 + int.from_bytes(file.public[:4]) :]
        identities = []
        for path in (*certificates, f"{file.path}-cert.pub"):
            certificate = self._certificate(path)
            if certificate and _after_nonce(certificate).startswith(fields):
                identities.append(Identity(path, certificate, own.sign, quiet=own.quiet))
        return [*identities, own]

    def _agent_of(self, route: Route) -> list[Identity]:
        path = route.options.get("identityagent", ["SSH_AUTH_SOCK"])[0]
        path = os.environ.get(path, "") if path == "SSH_AUTH_SOCK" else route.path(path)
        return self._agent(path) if path not in ("", "none") else []

    def _list_agent(self, path: str) -> list[Identity]:
        connection = socket.socket(socket.AF_UNIX)
        self._sockets.append(connection)
        connection.settimeout(_AGENT_LIST_TIMEOUT)
        try:
            connection.connect(path)
            keys = agent_keys(connection)
        except (*LINK_ERRORS, ValueError):  # A stale SSH_AUTH_SOCK is no error.
            return []
        connection.settimeout(_AGENT_SIGN_TIMEOUT)
        turn = threading.Lock()  # Threads that share the socket would get each other's signatures.

        def sign(key: paramiko.AgentKey, data: bytes, algorithm: str) -> bytes:
            with turn:
                try:
                    return bytes(key.sign_ssh_data(data, algorithm))
                except LINK_ERRORS as error:
                    if isinstance(error, TimeoutError):
                        connection.close()
                    raise UnusableKey("ssh-agent did not sign; check it with ssh-add -l") from None

        return [Identity("ssh-agent", key.blob, partial(sign, key), quiet=False) for key in keys]


class _KeyFile:
    def __init__(self, path: str, ask_secret: Callable[[str], str] | None) -> None:
        self.path = path
        self.fault = ""
        self.public: bytes | None = None
        self._ask_secret = ask_secret
        self._lock = threading.Lock()
        self._key: paramiko.PKey | None = None
        try:
            self._data = Path(path).read_bytes()
        except OSError as error:
            self.fault = f"cannot read {path}: {error.strerror}"
            return
        try:
            self._key = _load(self._data, None)
        except TypeError:  # It is encrypted.
            self.public = _public_inside(self._data) or _public_file(f"{path}.pub")
            if not self.public:
                self._unlock()
        except (ValueError, UnsupportedAlgorithm):
            # It may still name a key that the agent holds: a .pub file, or a hardware token's stub.
            self.fault = f"{path} is not an Ed25519, ECDSA or RSA private key"
            self.public = _public_inside(self._data) or _public_file(path)
        if self._key:
            self.public = self._key.asbytes()

    @property
    def unlocked(self) -> bool:
        return self._key is not None

    def sign(self, data: bytes, algorithm: str) -> bytes:
        with self._lock:
            if not self._key and not self.fault:
                self._unlock()
        if not self._key:
            raise UnusableKey(self.fault)
        return bytes(self._key.sign_ssh_data(data, algorithm))

    def _unlock(self) -> None:
        self.fault = f"{self.path} needs its passphrase; add it to ssh-agent, or run remedy on a terminal"
        for _ in range(_PASSPHRASE_TRIES):
            if not self._ask_secret or not (passphrase := self._ask_secret(f"Passphrase for {self.path}")):
                return
            try:
                self._key = _load(self._data, os.fsencode(passphrase))
            except (ValueError, TypeError, UnsupportedAlgorithm):
                self.fault = f"the passphrase for {self.path} was wrong"
            else:
                self.fault = ""
                return


def _ask_alone(ask: Callable[[str], str], turn: threading.Lock, question: str) -> str:
    with turn:
        return ask(question)


def _load(data: bytes, passphrase: bytes | None) -> paramiko.PKey:
    # Proving that the user's own RSA key is made of primes takes up to 0.3 s; ssh does not do it either.
    load = serialization.load_ssh_private_key if b"OPENSSH" in data else serialization.load_pem_private_key
    key = load(data, passphrase, unsafe_skip_rsa_key_validation=True)
    if isinstance(key, rsa.RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, ed25519.Ed25519PrivateKey):
        text = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        return paramiko.Ed25519Key(file_obj=io.StringIO(text.decode()))
    raise ValueError("unsupported kind of key")


def _public_inside(private: bytes) -> bytes | None:
    """OpenSSH's own format keeps the public key in the clear, after the cipher's parameters."""
    try:
        body = base64.b64decode(private.split(b"-----")[2])
    except (ValueError, IndexError):
        return None
    if not body.startswith(_OPENSSH_MAGIC):
        return None
    message = paramiko.Message(body.removeprefix(_OPENSSH_MAGIC))
    for _ in ("cipher", "kdf", "kdf options"):
        message.get_binary()
    message.get_int()
    return message.get_binary()


def _public_file(path: str) -> bytes | None:
    try:
        return base64.b64decode(Path(path).read_bytes().split()[1], validate=True)
    except (OSError, ValueError, IndexError):
        return None


def _after_nonce(certificate: bytes) -> bytes:
    message = paramiko.Message(certificate)
    for _ in ("kind", "nonce"):
        message.get_binary()
    return message.get_remainder()
