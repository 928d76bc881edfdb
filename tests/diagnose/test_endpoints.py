"""The peers and ports that a line names. They are tried on the nodes, so a wrong one misleads."""

import pytest

from remedy.diagnose.endpoints import Endpoints
from tests.diagnose.ranking import diagnose

GARBLED = [
    "[ead0:0:726::]:3074",
    "[::30a4:c267:bf7f:0]:48601",
    "58.86.0.0:48700",
    "0.0.0.5:7",
    "[?UNKNOWN?]:1",
]


@pytest.mark.parametrize(
    ("line", "peers", "ports"),
    [
        ("NCCL WARN Connect to 10.0.0.2<4000> failed", {"10.0.0.2"}, {4000}),
        ("NCCL WARN Connect to fe80::1%ib1<4000> failed", {"fe80::1%ib1"}, {4000}),
        ("local=[10.0.0.1]:5, remote=[10.0.0.2]:4000$1", {"10.0.0.2"}, set()),
        ("connect [fd77::12]:4000: Connection refused", {"fd77::12"}, set()),
        ("failed to connect to [ead0:0:726::]:3074", {"ead0:0:726::"}, {3074}),
        ("failed to connect to ead0:0:726::1", set(), set()),
        ("while trying to connect to (gpu1, 29500).", {"gpu1"}, {29500}),
        ("failed to connect/validate to host gpu1:29500 - retrying", {"gpu1"}, {29500}),
        ("ep:[ps0:6174] meets grpc error", {"ps0"}, {6174}),
        ("not ready endpoints:['ps0:6174', 'ps1:6175']", {"ps0", "ps1"}, {6174, 6175}),
        ("ssh: connect to host gpu2 port 22: Connection refused", {"gpu2"}, set()),
        ("ssh: Could not resolve hostname gpu2: Name or service not known", {"gpu2"}, set()),
        ("connect to gpu1:99999", {"gpu1"}, set()),
    ],
)
def test_peers_and_ports(line, peers, ports):
    found = Endpoints()
    found.add_line(line)
    assert (found.peers, found.ports) == (peers, ports)


@pytest.mark.parametrize("address", GARBLED)
@pytest.mark.parametrize(
    "line",
    [
        "The client socket has failed to connect to {} (errno: 113 - No route to host).",
        "The client socket has failed to connect to {} (errno: 110 - Connection timed out).",
    ],
)
def test_pytorchs_garbled_address_is_no_peer(line, address):
    true = "The client socket has failed to connect to any network address of (10.0.0.1, 29500)."
    garbled = line.format(address)
    findings = diagnose(f"[c10d] {garbled}\n[c10d] {true} {garbled}\n").findings
    assert findings[0].cause == "port-blocked"
    assert {(*each.endpoints.peers, *each.endpoints.ports) for each in findings} == {("10.0.0.1", 29500)}
