"""Each library's choice of an address, and the values that would steer it."""

import random

import pytest

from remedy.formats.config.nccl import with_setting
from remedy.formats.config.no_proxy import bypasses, entries_of
from remedy.formats.config.port_ranges import ports_text
from remedy.job.libraries import Surroundings, choose, hccl_ports
from remedy.job.mends import IFNAME, mended, mends, spelling
from remedy.job.namespace import HeldAddress, Namespace

LOOPBACK = HeldAddress("lo", "127.0.0.1", 8)
NODE = Namespace(
    (
        LOOPBACK,
        HeldAddress("lo", "10.99.0.1", 32),
        HeldAddress("eth1", "10.1.0.1", speed=100_000),
        HeldAddress("eth1", "10.1.0.101", speed=100_000),
        HeldAddress("eth1:old", "10.4.0.1", speed=100_000),
        HeldAddress("eth10", "10.10.0.1", speed=1000),
        HeldAddress("docker0", "172.17.0.1", bridged=True),
        HeldAddress("br-1", "172.18.0.1", bridged=True),
        HeldAddress("down0", "10.5.0.1", running=False),
        HeldAddress("lo", "::1", 128),
        HeldAddress("eth1", "fd00::1", 64),
        HeldAddress("six0", "fd06::1", 64),
        HeldAddress("bare0", "fe80::1", 64),
    ),
    default_address="10.10.0.1",
)


def offered(library, variables=None, **more):
    choice = choose(library, Surroundings(NODE, variables or {}, "node1", **more))
    return " ".join(choice.addresses) or None


@pytest.mark.parametrize(
    ("value", "own_addresses", "expected"),
    [
        (None, ["10.1.0.101"], "10.1.0.101"),
        (None, ["127.0.1.1", "10.1.0.1"], "127.0.1.1"),
        (None, ["192.0.2.9", "10.99.0.1"], "10.99.0.1"),
        (None, ["192.0.2.9"], "127.0.0.1"),
        (None, [], "127.0.0.1"),
        ("", ["10.1.0.1"], "10.1.0.1"),
        ("x", ["10.1.0.1"], "10.1.0.1"),
        ("eth1", [], "10.1.0.1"),
        ("eth1:old", [], "10.4.0.1"),
        ("eth1,eth10", [], "10.1.0.1 10.10.0.1"),
        ("lo", [], "127.0.0.1"),
        ("six0", [], "fd06::1"),
        ("eth", [], None),
        ("=eth1", [], None),
        ("eth1,gone", [], None),
        ("eth1\r", [], None),
    ],
)
def test_gloo(value, own_addresses, expected):
    variables = {} if value is None else {"GLOO_SOCKET_IFNAME": value}
    assert offered("gloo", variables, own_addresses=own_addresses) == expected


@pytest.mark.parametrize(
    ("variables", "more", "expected"),
    [
        ({}, {}, "10.1.0.1 10.4.0.1"),
        ({}, {"rdma": True}, "10.1.0.1"),
        ({"NCCL_IB_DISABLE": "1"}, {"rdma": True}, "10.1.0.1 10.4.0.1"),
        ({"NCCL_SOCKET_IFNAME": "=eth1"}, {}, "10.1.0.1"),
        ({"NCCL_SOCKET_IFNAME": "eth10,br"}, {}, "10.10.0.1 172.18.0.1"),
        ({"NCCL_SOCKET_IFNAME": "^eth,lo,docker,six"}, {}, "172.18.0.1"),
        ({"NCCL_SOCKET_IFNAME": "=eth1", "NCCL_SOCKET_FAMILY": "AF_INET6"}, {}, "fd00::1"),
        ({"NCCL_SOCKET_IFNAME": "down0"}, {}, None),
        ({}, {"confs": {"own": "", "system": "NCCL_SOCKET_IFNAME=eth10\n"}}, "10.10.0.1"),
        ({}, {"confs": {"own": "NCCL_SOCKET_IFNAME=ib9\n", "system": "NCCL_SOCKET_IFNAME=eth10\n"}}, None),
        ({"NCCL_SOCKET_IFNAME": "eth10"}, {"confs": {"system": "NCCL_SOCKET_IFNAME=ib9\n"}}, "10.10.0.1"),
    ],
)
def test_nccl(variables, more, expected):
    assert offered("nccl", variables, **more) == expected


@pytest.mark.parametrize(
    ("library", "variables", "expected"),
    [
        ("hccl", {}, "172.18.0.1"),
        ("hccl", {"HCCL_SOCKET_IFNAME": "eth"}, "10.1.0.1"),
        ("hccl", {"HCCL_SOCKET_IFNAME": "^br,down,eth"}, "172.17.0.1"),
        ("hccl", {"HCCL_SOCKET_IFNAME": "=eth1", "HCCL_SOCKET_FAMILY": "AF_INET6"}, "fd00::1"),
        ("hccl", {"HCCL_SOCKET_IFNAME": "ib"}, None),
        ("hccl", {"HCCL_SOCKET_IFNAME": "ib", "HCCL_IF_IP": "10.1.0.101"}, "10.1.0.101"),
        ("hccl", {"HCCL_IF_IP": "192.0.2.9"}, None),
        ("vllm", {}, "10.10.0.1"),
        ("vllm", {"VLLM_HOST_IP": "10.1.0.1", "SGLANG_HOST_IP": "192.0.2.9"}, "10.1.0.1"),
        ("sglang", {"SGLANG_HOST_IP": "192.0.2.9"}, None),
        ("ray", {"VLLM_HOST_IP": "10.1.0.1"}, "10.10.0.1"),
    ],
)
def test_the_others(library, variables, expected):
    assert offered(library, variables) == expected


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "60000-60031"),
        ({"HCCL_IF_BASE_PORT": "50000"}, "50000-50031"),
        ({"HCCL_IF_BASE_PORT": "65520"}, "65520-65535"),
        ({"HCCL_IF_BASE_PORT": "80"}, "60000-60031"),
        ({"HCCL_IF_BASE_PORT": "50000", "HCCL_HOST_SOCKET_PORT_RANGE": "7000,7100-7110"}, "7000,7100-7110"),
        ({"HCCL_HOST_SOCKET_PORT_RANGE": "auto"}, ""),
        ({"HCCL_HOST_SOCKET_PORT_RANGE": "many"}, "60000-60031"),
    ],
)
def test_hccl_s_ports(variables, expected):
    assert ports_text(hccl_ports(variables)) == expected


@pytest.mark.parametrize("library", IFNAME)
def test_a_shared_value_picks_the_wanted_interface_on_every_node(library):
    names = ["eth1", "eth10", "enp4s0", "enp4s0f1", "ib0", "bond0", "bond0.7"]
    spelt = 0
    for seed in range(300):
        draw = random.Random(seed)
        namespaces, wanted = {}, {}
        for node in range(draw.randint(1, 3)):
            own = [
                HeldAddress(name, f"10.{at}.0.{node + 1}") for at, name in enumerate(draw.sample(names, 3))
            ]
            namespaces[node], wanted[node] = Namespace((LOOPBACK, *own)), draw.choice(own)
        if value := spelling(library, {node: held.name for node, held in wanted.items()}, namespaces):
            spelt += 1
            for node, held in wanted.items():
                around = Surroundings(namespaces[node], {IFNAME[library]: value})
                assert choose(library, around).addresses == (held.address,), seed
    assert spelt > 90


@pytest.mark.parametrize("library", [*IFNAME, "vllm"])
@pytest.mark.parametrize("in_container", [False, True])
def test_some_mend_cures_any_setting(library, in_container):
    values = [None, "gone0", "lo", "br", "192.0.2.9"]
    for seed in range(100):
        draw = random.Random(seed)
        names = [*IFNAME.values(), "HCCL_IF_IP", "VLLM_HOST_IP"]
        variables = {name: value for name in names if (value := draw.choice(values))}
        confs = {
            path: f"NCCL_SOCKET_IFNAME={draw.choice(values[1:])}\n" * draw.randint(0, 1)
            for path in ("own", "/etc/nccl.conf")
        }
        around = Surroundings(NODE, variables, draw.choice(["node1", "localhost"]), ["127.0.1.1"], confs)
        own = spelling(library, {"node1": "eth1"}, {"node1": NODE})
        candidates = list(mends(library, [around], "10.1.0.1", [], own, in_container=in_container))
        assert ("10.1.0.1",) in [choose(library, mended(around, each)).addresses for each in candidates], seed
        assert not in_container or all(None not in each.variables.values() for each in candidates)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "N=v\n"),
        ("A=1", "A=1\nN=v\n"),
        ("N=old\r\nA=1\r\nN=later\n", "N=v\nA=1\r\nN=later\n"),
        ("\ufeffN=old\n", "N=v\n"),
        ("export N = old\n", "N=v\n"),
        (" N=ignored\nN=old\n", " N=ignored\nN=v\n"),
        ("# N=old\n", "# N=old\nN=v\n"),
    ],
)
def test_a_line_of_nccl_conf(before, after):
    assert with_setting(before, "N", "v") == after


@pytest.mark.parametrize(
    ("listed", "host", "passes"),
    [
        ("*", "node1", True),
        ("a, Node1", "node1", True),
        ("node", "node1", False),
        (".lab.example", "node1.lab.example", True),
        ("lab.example", "node1.collab.example", False),
        ("10.0.0.0/8", "10.77.0.11", True),
        ("10.0.0.0/16", "10.77.0.11", False),
        ("10.0.0.0/8", "node1", False),
        ("", "localhost", False),
    ],
)
def test_no_proxy(listed, host, passes):
    assert bypasses(entries_of(listed), host) == passes
