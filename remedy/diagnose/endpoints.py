"""Who wrote a log line, and whom it was trying to reach."""

from __future__ import annotations

import re

from msgspec import Struct, field

# Every repeat is bounded, and so is the line that these run on.
_NAME = r"([A-Za-z0-9][\w.-]{0,252})"
_ADDRESS = r"([\w.:%-]{1,253})"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.ASCII)


_HOST = _any_of(
    rf"(?<![\w.-])(?!\d\d?:){_NAME}:\d{{1,8}}:\d{{1,8}} \[\d{{1,3}}\] ",  # NCCL
    rf"^\[{_NAME}:\d{{3,8}}(?::\d{{1,3}}:\d{{1,8}})?\]",  # Open MPI, UCX
    r"^(?!python|mlx|rank)(\d{1,3}(?:\.\d{1,3}){3}|[a-z][a-z_.-]{0,60}\d[a-z0-9_.-]{0,60}): ",  # pdsh
    rf"pid=\d{{1,8}}, ip={_NAME}\)",  # Ray
    rf"srun: error: {_NAME}: ",
)
_RANK = _any_of(
    r"\[[Rr]ank ?(\d{1,7})\]",  # PyTorch
    r"RankID:(\d{1,7})",  # torch_npu
    r"^\[\d{1,7},(\d{1,7})\]<std",  # mpirun --tag-output
    r"^ {0,6}(\d{1,7}): ",  # srun --label
    r", rank=(\d{1,7}),",  # Gloo
)
# Each has a peer and a port.
_CALLS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"(?:onnect to|peer) {_ADDRESS}<(\d{{1,5}})>",  # NCCL
        # Gloo's port is one that the kernel handed out, and is printed with its bytes swapped.
        rf"(?:remote=|connect )\[{_ADDRESS}\]:\d()",
        rf"(?:connect to |ep:)\[{_ADDRESS}\]:(\d{{1,5}})\b",
        rf"(?:address(?:es)? of|connect to) \({_ADDRESS}, (\d{{1,5}})\)",  # c10d
        rf"(?:ep:\[|connect to |to host |endpoints:\['|', '){_NAME}:(\d{{1,5}})(?![\w]|:\w|::)",  # Paddle
        rf"ssh: (?:connect to host|Could not resolve hostname) {_NAME}()",
        rf"@{_NAME}: Permission denied \(()",
    )
]
_TAKEN = _any_of(r"port: (\d{1,5}), useIpv6", r"failed to bind to (?:\[::\]|0\.0\.0\.0):(\d{1,5}) ")  # c10d
# PyTorch 2.13 prints stray memory here, which can look like any address. The true one is its (host, port).
_RESOLVED = re.compile(r"(?:client socket has failed to connect to|server socket on) (?!any )\S+")


def _found(pattern: re.Pattern[str], line: str) -> set[str]:
    return {match[match.lastindex or 0] for match in pattern.finditer(line)}


class Endpoints(Struct):
    hosts: set[str] = field(default_factory=set)
    ranks: set[int] = field(default_factory=set)
    peers: set[str] = field(default_factory=set)
    ports: set[int] = field(default_factory=set)

    def add_line(self, line: str) -> None:
        self.hosts |= _found(_HOST, line)
        self.ranks.update(map(int, _found(_RANK, line)))
        self.ports.update(port for port in map(int, _found(_TAKEN, line)) if 0 < port < 2**16)
        line = _RESOLVED.sub("", line)
        for peer, port in (call for pattern in _CALLS for call in pattern.findall(line)):
            self.peers.add(peer)
            if port and 0 < int(port) < 2**16:
                self.ports.add(int(port))
