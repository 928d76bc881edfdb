"""HTTP over a unix socket, for container engines. `http.client` would cost 30 ms to import."""

import _socket
import os
import select
import time

from remedy.agent.core import HEARTBEAT_SECONDS, Refused, heartbeat, op, raw, text
from remedy.agent.reading import netlink, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Sequence, Set

MAX_RESPONSE = 32 << 20
OUTWAIT_SECONDS = 5


def _exchange(link: "_socket.socket", request: bytes, timeout: float) -> bytes:
    deadline = time.monotonic() + timeout
    link.sendall(request)
    response = bytearray()
    while time.monotonic() < deadline:
        if select.select([link], [], [], HEARTBEAT_SECONDS / 2)[0]:
            part = link.recv(1 << 16)
            if not part:
                return bytes(response)
            response += part
            if len(response) > MAX_RESPONSE:
                raise Refused("an answer over the limit of %d MiB" % (MAX_RESPONSE >> 20))
        heartbeat()
    raise Refused("no answer within %.0f s to %s" % (timeout, text(request.partition(b" HTTP/")[0])))


@op
def http(
    socket: str,
    path: str,
    method: str = "GET",
    body: "Optional[str]" = None,
    timeout: float = 30,
    ok: "Optional[Sequence[int]]" = None,
    when: "Sequence[Dict[str, Any]]" = (),
    outwait: str = "",
) -> "Optional[List[Any]]":
    """With `when`, nothing is sent unless those conditions hold.

    While the answer has the text `outwait`, it asks again for a few seconds.
    """
    if outwait:
        deadline = time.monotonic() + OUTWAIT_SECONDS
        while True:
            found = http(socket, path, method, body, timeout, ok, when)
            if not found or raw(outwait) not in found[1] or time.monotonic() > deadline:
                return found
            time.sleep(0.1)
    if not all(_holds(socket, condition) for condition in when):
        return None
    # HTTP/1.0, so that the answer is never chunked and ends with the connection.
    content = raw(body or "")
    head = "%s %s HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        link.settimeout(HEARTBEAT_SECONDS * 2)
        try:
            link.connect(raw(socket))
        except (FileNotFoundError, ConnectionRefusedError):
            if ok is None:
                return None
            raise Refused("nothing listens on %s" % socket) from None
        except PermissionError as error:
            raise PermissionError(error.errno, "may not use %s: say `become: true`" % socket) from None
        response = _exchange(link, raw(head % (method, path, len(content))) + content, timeout)
    finally:
        link.close()
    header, _, answer = response.partition(b"\r\n\r\n")
    if not header.startswith(b"HTTP/"):
        raise Refused("%s closed the connection without an answer" % socket)
    status = int(header.split()[1])
    if ok is not None and status not in ok:
        raise Refused("%s %s: %d %s" % (method, path, status, text(answer).strip()[:500]))
    return [status, answer]


@op
def http_require(
    socket: str,
    conditions: "Sequence[Dict[str, Any]]",
    complaint: str,
    delay: float = 0,
    patience: float = 0,
    sooner: "Sequence[Dict[str, Any]]" = (),
) -> None:
    """Fails unless the conditions hold after `delay` seconds, or at some time in `patience` more.

    The delay ends as soon as the conditions in `sooner` hold.
    """
    if sooner:
        _come_true(socket, sooner, delay)
    else:
        time.sleep(delay)
    if not _come_true(socket, conditions, patience):
        raise Refused(complaint)


@op
def socket_clients(socket: str) -> "List[Any]":
    """The id and command line of each process that is connected to it, and the time.

    The id is 0 for a connection whose holder may not be seen.
    """
    now, peers = time.time(), _peers(raw(socket))
    clients, claimed, is_blind = [], set(), False
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")) if peers else ():
        folder = b"/proc/" + pid
        try:
            own = peers.intersection(_targets(folder + b"/fd"))
            is_client = bool(own)
            claimed |= own
        except PermissionError:
            is_blind, is_client = True, slurp(folder + b"/comm") == b"docker\n"
        except OSError:
            continue  # it has ended
        if is_client:
            clients.append([int(pid), slurp(folder + b"/cmdline") or b""])
    return [clients + [[0, b""]] * (is_blind and bool(peers - claimed)), now]


def _targets(folder: bytes) -> "List[bytes]":
    found = []
    for name in os.listdir(folder):
        try:
            found.append(os.readlink(folder + b"/" + name))
        except FileNotFoundError:
            continue
    heartbeat()
    return found


def _peers(socket: bytes) -> "Set[bytes]":
    """The far end of each connection, as /proc names it. See sock_diag(7)."""
    import struct

    sock_diag, by_family, dump, established, name_and_peer, failed = 4, 20, 0x301, 1 << 1, 1 | 4, 2
    request = struct.pack(
        "=IHH8xB3xIII8x", 40, by_family, dump, _socket.AF_UNIX, established, 0, name_and_peer
    )
    data, at, peers = netlink(request, sock_diag), 0, set()
    while at < len(data):
        size, kind = struct.unpack_from("=IH", data, at)
        if kind == failed or (kind != by_family and any(data[at + 16 : at + 20])):
            raise Refused("the kernel lacks unix_diag")
        fields, place = {}, at + 32
        while place < at + size:
            length, key = struct.unpack_from("=HH", data, place)
            fields[key] = data[place + 4 : place + length]
            place += (length + 3) & ~3
        name, peer = fields.get(0, b"").rstrip(b"\0"), struct.unpack("=I", fields.get(2, bytes(4)))[0]
        is_alike = name[:1] == b"/" and os.path.basename(name) == os.path.basename(socket)
        if peer and is_alike and os.path.realpath(name) == os.path.realpath(socket):
            peers.add(b"socket:[%d]" % peer)
        at += (size + 3) & ~3
    return peers


def _come_true(socket: str, conditions: "Sequence[Dict[str, Any]]", seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.01
    while not all(_holds(socket, condition) for condition in conditions):
        if time.monotonic() >= deadline:
            return False
        heartbeat()
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    return True


def _holds(socket: str, condition: "Dict[str, Any]") -> bool:
    """Whether the JSON at `path` is there, has the values in `same`, and matches the patterns in `like`."""
    import json
    import re

    answer = http(socket, condition["path"], ok=(200, 404, 409, *condition.get("may_answer", ())))
    if not answer or answer[0] != 200:
        return False
    document = json.loads(text(answer[1]))
    return all(_values(document, keys) == [value] for keys, value in condition.get("same", ())) and all(
        re.fullmatch(pattern, str(value))
        for keys, pattern in condition.get("like", ())
        for value in _values(document, keys)
    )


def _values(document: "Any", keys: "Sequence[Any]") -> "List[Any]":
    """What the keys and indexes lead to; "*" stands for each item of a list."""
    values = [document]
    for key in keys:
        if key == "*":
            values = [item for value in values for item in value or ()]
        else:
            values = [value[key] for value in values if value and key in _keys(value)]
    return values


def _keys(value: "Any") -> "Any":
    return range(len(value)) if isinstance(value, list) else value
