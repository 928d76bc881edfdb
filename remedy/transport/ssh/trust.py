"""Whether a server is the one that it claims to be."""

from __future__ import annotations

import base64
import shlex
import threading
import time
from typing import TYPE_CHECKING

from remedy.transport.ssh.config import Route
from remedy.transport.ssh.known_hosts import AUTHORITY, REVOKED, KnownHosts, Record
from remedy.transport.ssh.patterns import matches
from remedy.transport.stream import Unreachable

if TYPE_CHECKING:
    from paramiko.pkey import PKey, PublicBlob

_CERTIFICATE = "-cert-v01@openssh.com"
_CURVES = ("ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)))
_KEY_KINDS = {kind: kind for kind in _CURVES} | {"rsa-sha2-512": "ssh-rsa", "rsa-sha2-256": "ssh-rsa"}


class UnknownHostKey(Unreachable):
    def __init__(self, route: Route, shown: PKey, *, would_ask: bool) -> None:
        cure = "run remedy on a terminal to confirm it, or add it" if would_ask else "check it, and add it"
        super().__init__(
            f"unknown host key for {route.key_name} ({shown.get_name()} {shown.fingerprint}); "
            f"{cure} to known_hosts"
        )
        self.route = route
        self.shown = shown
        self.would_ask = would_ask


class Trust:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: dict[tuple[str, ...], KnownHosts] = {}

    def would_ask(self, route: Route) -> bool:
        """Whether ssh would ask the user about any key that this server can show."""
        return route.get("stricthostkeychecking") == "ask" and all(
            record.marker == REVOKED for record in self._known(route).records(route.key_name)
        )

    def algorithms(self, route: Route) -> list[str]:
        """The host key algorithms to offer: first those that can be checked."""
        records = self._known(route).records(route.key_name)
        on_record = {record.kind for record in records if not record.marker}
        algorithms = sorted(_KEY_KINDS, key=lambda algorithm: _KEY_KINDS[algorithm] not in on_record)
        if any(record.marker == AUTHORITY for record in records):
            algorithms = [algorithm + _CERTIFICATE for algorithm in algorithms] + algorithms
        allowed = route.get("hostkeyalgorithms").split(",")
        return [algorithm for algorithm in algorithms if algorithm in allowed]

    def check(self, route: Route, shown: PKey) -> bool:
        """Raise unless the login may go on. False if it may although the key has changed."""
        known, name = self._known(route), route.key_name
        records = known.records(name)
        _refuse_revoked(name, shown.asbytes(), records)
        fault = _certificate_fault(route, shown.public_blob, records) if shown.public_blob else None
        if shown.public_blob and not fault:
            return True
        for thorough in (False, True):
            keys = [record for record in known.records(name, thorough=thorough) if not record.marker]
            if any(record.key == shown.asbytes() for record in keys):
                return True
        strictness = route.get("stricthostkeychecking")
        lax = strictness in ("no", "false", "off")
        if keys and lax:
            return False
        if keys:
            place = next((record for record in keys if record.kind == shown.get_name()), keys[0]).place
            raise Unreachable(
                f"the host key of {name} has changed: {shown.fingerprint} is not the one at {place}; "
                f"if the node was reinstalled, run: ssh-keygen -R {shlex.quote(name)} "
                f"-f {shlex.quote(place.rpartition(':')[0])}"
            )
        if fault and not lax:
            raise Unreachable(f"the host certificate of {name} {fault}; have the node's key signed again")
        if not lax and strictness != "accept-new":
            raise UnknownHostKey(route, shown, would_ask=self.would_ask(route))
        self.accept(route, shown)
        return True

    def accept(self, route: Route, shown: PKey) -> None:
        file = next(iter(route.files("userknownhostsfile")), None)
        if file != "/dev/null" or route.get("stricthostkeychecking") == "ask":
            hashed = route.enabled("hashknownhosts")
            self._known(route).add(route.key_name, shown.get_name(), shown.asbytes(), file, hashed=hashed)

    def _known(self, route: Route) -> KnownHosts:
        files = route.files("userknownhostsfile") + route.files("globalknownhostsfile")
        with self._lock:
            if files not in self._files:
                self._files[files] = KnownHosts(files)
            return self._files[files]


def _refuse_revoked(name: str, key: bytes, records: list[Record]) -> None:
    for record in records:
        if record.marker == REVOKED and record.key == key:
            raise Unreachable(f"the host key of {name} is revoked at {record.place}; give the node a new key")


def _certificate_fault(route: Route, shown: PublicBlob, records: list[Record]) -> str | None:
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    try:
        certificate = serialization.load_ssh_public_identity(
            shown.key_type.encode() + b" " + base64.b64encode(shown.key_blob)
        )
        if not isinstance(certificate, serialization.SSHCertificate):
            return "is no certificate"
        certificate.verify_cert_signature()
    except (ValueError, InvalidSignature, UnsupportedAlgorithm):
        return "has no valid signature"
    signer = certificate.signature_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    authority = base64.b64decode(signer.split()[1])
    _refuse_revoked(route.key_name, authority, records)
    if not any(record.marker == AUTHORITY and record.key == authority for record in records):
        return "is signed by an authority that known_hosts does not name for it"
    # cryptography accepts SHA-1, and does not tell which kind it checked. The signature follows the signer.
    signature = shown.key_blob.rpartition(authority)[2]
    algorithm = signature[8 : 8 + int.from_bytes(signature[4:8])].decode(errors="replace")
    if algorithm not in route.get("casignaturealgorithms").split(",") and (
        algorithm == "ssh-rsa" or route.get("casignaturealgorithms")
    ):
        return f"is signed with {algorithm}, which CASignatureAlgorithms does not allow"
    if certificate.type != serialization.SSHCertificateType.HOST or certificate.critical_options:
        return "is not a plain host certificate"
    if not certificate.valid_after <= time.time() < certificate.valid_before:
        return "has expired or is not yet valid"
    name = (route.get("hostkeyalias") or route.hostname).lower()
    principals = [principal.decode(errors="replace") for principal in certificate.valid_principals]
    if principals and not any(matches(name, principal) for principal in principals):
        return f"does not name {name}"
    return None
