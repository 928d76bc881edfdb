"""What carries an SSH connection: TCP, a ProxyCommand, or a channel through a jump host.

paramiko wakes ten times a second on every socket to see whether it was closed, retries a stalled write for
ever, and waits for ever for some answers. A link is the socket that it is given: it sleeps, and it gives up.
"""

from __future__ import annotations

import contextlib
import errno
import math
import os
import select
import signal
import socket
import struct
import threading
import time
from typing import Any

from remedy.transport.local import LocalCommand
from remedy.transport.ssh.config import Route
from remedy.transport.stream import CHUNK, Unreachable, last_words

_POLL_LIMIT = 2_000_000  # seconds; poll() takes a 32-bit count of milliseconds
_QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)


class Link:
    def __init__(self, end: Any, patience: float) -> None:
        self.closed = False
        self.stalled = False  # whether it was closed for its silence
        self.answer_due = math.inf  # on the monotonic clock
        self.patience = patience  # for a write that makes no progress
        self._end = end  # a socket, or an SSH channel, which acts as one
        self._writing = False
        self._buffer = bytearray()

    def is_busy(self) -> bool:
        """Whether a write would have to wait behind another, which may be stuck."""
        return self._writing

    def complaint(self) -> str:
        """Why the link ended, if it knows."""
        return ""

    def settimeout(self, timeout: float | None) -> None:
        """paramiko's polling interval, which a link does without."""

    def recv(self, size: int) -> bytes:
        # paramiko reads a packet in two pieces. Each system call is also a turn of the interpreter lock.
        while not self._buffer and time.monotonic() < self.answer_due:
            with contextlib.suppress(TimeoutError, BlockingIOError):
                self._buffer += self._read()
                break
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def send(self, data: bytes) -> int:
        self._writing = True
        try:
            return self._write(data)
        except TimeoutError:
            self.stalled = True
            self.close()
            raise BrokenPipeError(errno.EPIPE, "the link is silent") from None
        finally:
            self._writing = False

    def close(self) -> None:
        """End the link, and with it a read in another thread."""
        if not self.closed:
            self.closed = True
            self._interrupt()

    def release(self) -> None:
        """Free what is left, once nothing reads any more."""
        self._end.close()

    def _write(self, data: bytes) -> int:
        self._end.settimeout(self.patience)  # Reads share it, which lets them look at `answer_due`.
        return int(self._end.send(data))

    def _read(self) -> bytes:
        return bytes(self._end.recv(CHUNK))

    def _interrupt(self) -> None:
        with contextlib.suppress(OSError):
            self._end.shutdown(socket.SHUT_RDWR)


class TcpLink(Link):
    def __init__(self, route: Route, timeout: float) -> None:
        end = _connect(route, timeout)
        # Python's own timeout would add a poll to every read and write.
        end.settimeout(None)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", math.ceil(timeout), 0))
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):  # Firewalls forget a connection that idles while others work.
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        super().__init__(end, timeout)

    def _write(self, data: bytes) -> int:
        while True:
            with contextlib.suppress(BlockingIOError):
                return int(self._end.send(data, socket.MSG_DONTWAIT))
            poll = select.poll()
            poll.register(self._end, select.POLLOUT)
            if not poll.poll(min(self.patience, _POLL_LIMIT) * 1000):
                raise TimeoutError

    def _read(self) -> bytes:
        # Until a session starts, sshd holds a small packet back until the one before is acknowledged.
        if _QUICK_ACK:
            self._end.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
        return super()._read()


def _connect(route: Route, timeout: float) -> socket.socket:
    family = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}.get(route.get("addressfamily"))
    source = (route.get("bindaddress"), 0) if route.get("bindaddress") else None
    try:
        host = socket.getaddrinfo(route.hostname, route.port, family)[0][4][0] if family else route.hostname
        return socket.create_connection((str(host), route.port), timeout, source)
    except socket.gaierror:
        fault = f"the name {route.hostname} does not resolve; check its spelling, or set ansible_host"
    except TimeoutError:
        fault = f"no answer from {route} within {timeout:g} s; check that the node is up, and its firewall"
    except (OSError, UnicodeError) as error:
        cure = {
            errno.ECONNREFUSED: "check that sshd runs there, and the port",
            errno.EMFILE: "raise the limit with ulimit -n",
        }.get(getattr(error, "errno", 0), "check that the node is up, and its address")
        fault = f"cannot connect to {route}: {str(getattr(error, 'strerror', None) or error).lower()}; {cure}"
    raise Unreachable(fault)


class CommandLink(Link):
    """fabric's own ProxyCommand has no shell, shares the terminal's Ctrl-C, and hides why it ended."""

    def __init__(self, route: Route, timeout: float) -> None:
        try:
            self._command = LocalCommand(["/bin/sh", "-c", "exec " + route.expand(route.get("proxycommand"))])
        except OSError as error:
            raise Unreachable(f"cannot run the ProxyCommand: {error.strerror}") from None
        super().__init__(self._command.end, timeout)

    def complaint(self) -> str:
        return last_words(self._command.errors(), 2)

    def release(self) -> None:
        self._command.close()

    def _read(self) -> bytes:
        self._command.errors()  # Unread, they would stall it.
        return super()._read()

    def _interrupt(self) -> None:
        super()._interrupt()
        if self._command.process.poll() is None:
            with contextlib.suppress(OSError):
                os.killpg(self._command.process.pid, signal.SIGTERM)


class JumpLink(Link):
    def __init__(self, channel: Any, carrier: Link, timeout: float) -> None:
        self._carrier = carrier
        super().__init__(channel, timeout)

    def is_busy(self) -> bool:
        return super().is_busy() or self._carrier.is_busy()

    def release(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            super().release()

    def _write(self, data: bytes) -> int:
        # All nodes behind the jump host share its link, which must outwait the most patient of them.
        self._carrier.patience = max(self._carrier.patience, self.patience)
        return super()._write(data)

    def _interrupt(self) -> None:
        if self._carrier.is_busy():  # Closing a channel is a write.
            threading.Thread(target=self.release, daemon=True).start()
        else:
            self.release()
