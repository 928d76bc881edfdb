"""Tries a TCP connection between two nodes, and starts no process in either."""

import ctypes
import socket
from concurrent.futures import ThreadPoolExecutor

from lab.node import LabNode


def reaches(client: LabNode, server: LabNode, address: str, port: int = 0, seconds: float = 2) -> bool:
    """Whether `client` gets through to a listener at an address of `server`. Port 0 is an ephemeral one."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with _socket_in(server, family) as listener, _socket_in(client, family) as caller:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        caller.settimeout(seconds)
        try:
            listener.bind((address, port))
            listener.listen()
            caller.connect(listener.getsockname())
        except OSError:
            return False
    return True


def _socket_in(node: LabNode, family: int) -> socket.socket:
    def make() -> socket.socket:
        with open(f"/proc/{node.pid}/ns/net") as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
                raise OSError(ctypes.get_errno(), "setns")
        return socket.socket(family)

    # The thread that moves into the node ends here. Its socket stays in the node.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(make).result()
