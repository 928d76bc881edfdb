"""The services that listen on a node, for a plan to say what an opening exposes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_address

from remedy.formats.firewall.spans import Spans
from remedy.node.reads import Command, Contents
from remedy.node.view import View

_WAITING = {"tcp": "0A", "udp": "07"}
# For each socket that the arguments match, its inode and the name of a process that holds it.
_HOLDERS = r"""
find /proc/[0-9]*/fd -maxdepth 1 \( -false "$@" \) -printf '%l %h\n' 2>/dev/null |
    while read -r socket folder; do read -r name <"${folder%/fd}/comm" && echo "$socket $name"; done
"""


def listening(node: View, protocol: str, ports: Spans) -> list[str]:
    """`6379 (redis-server)` for each of these ports on which something listens beyond loopback."""
    reads = [Contents(f"/proc/net/{protocol}{version}") for version in ("", "6")]
    node.load(reads)
    sockets = [
        (port, inode)
        for read in reads
        for port, inode in _sockets(node.get(read) or "", _WAITING[protocol])
        if port in ports
    ]
    if not sockets:
        return []
    tests = (word for _, inode in sockets for word in ("-o", "-lname", rf"socket:\[{inode}\]"))
    printed = node.get(Command(("sh", "-c", _HOLDERS, "sh", *tests))).stdout
    holders = dict(re.findall(r"^socket:\[(\d+)\] (.*)", printed, re.MULTILINE))
    # NFS and the like listen inside the kernel.
    programs = {port: holders.get(inode, "no process") for port, inode in sorted(sockets)}
    return [f"{port} ({program})" for port, program in programs.items()]


def _sockets(table: str, state: str) -> Iterator[tuple[int, str]]:
    for words in map(str.split, table.splitlines()[1:]):
        if words[3] == state:
            digits, port = words[1].split(":")
            # Each word of four bytes is little-endian, on x86 and Arm.
            packed = b"".join(bytes.fromhex(digits[at : at + 8])[::-1] for at in range(0, len(digits), 8))
            address = ip_address(packed)
            if not (getattr(address, "ipv4_mapped", None) or address).is_loopback:
                yield int(port, 16), words[9]
