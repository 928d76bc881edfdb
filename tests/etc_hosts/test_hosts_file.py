import random
from ipaddress import ip_address

import pytest

from remedy.formats.config.hosts_file import WantedNames, with_names

WANTED = WantedNames([(ip_address("10.0.0.1"), ["node1.cluster", "node1"])], absent=["old"])
LINE = b"10.0.0.1 node1.cluster node1\n"

CASES = {
    "empty": (b"", LINE),
    "no last newline": (b"127.0.0.1 localhost", b"127.0.0.1 localhost\n" + LINE),
    "crlf": (b"127.0.0.1 localhost\r\n10.9.9.9 node1\r\n", b"127.0.0.1 localhost\r\n" + LINE[:-1] + b"\r\n"),
    "another spelling": (b" 10.0.0.1\tNODE1  Node1.Cluster x # ok",) * 2,
    "half there": (b"10.0.0.1\tnode1\n", b"10.0.0.1\tnode1\n10.0.0.1 node1.cluster\n"),
    "stale first": (b"10.9.9.9\tNode1 nfs\n" + LINE, b"10.9.9.9\tnfs\n" + LINE),
    "stale last, with no newline": (LINE + b"10.9.9.9 node1", LINE),
    "twice": (LINE + LINE, LINE),
    "loopback": (
        b"127.0.0.1 localhost node1\n::1 node1 localhost\n",
        b"127.0.0.1 localhost\n::1 localhost\n" + LINE,
    ),
    "other family": (b"fd00::1 node1\n" + LINE,) * 2,
    "mapped is the same family": (b"::ffff:10.9.9.9 node1\n", LINE),
    "comment stays": (b"10.9.9.9 node1# \xd6\xd0\xce\xc4\n", b"# \xd6\xd0\xce\xc4\n" + LINE),
    "commented out": (
        b"#10.0.0.1 node1\n1.1.1.1 a # node1\n",
        b"#10.0.0.1 node1\n1.1.1.1 a # node1\n" + LINE,
    ),
    "longer names": (b"1.1.1.1 node10 node1.other\n" + LINE,) * 2,
    "dead after a BOM": (b"\xef\xbb\xbf" + LINE, b"\xef\xbb\xbf" + LINE + LINE),
    "dead address": (b"10.0.0.01 node1\n", b"10.0.0.01 node1\n" + LINE),
    "absent in each family": (b"1.1.1.1 a OLD b\nfd00::1 old\n" + LINE, b"1.1.1.1 a b\n" + LINE),
}


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_edit(before, after):
    assert with_names(before, WANTED) == after
    assert with_names(after, WANTED) == after


def lookup(content, name):
    """What a resolver with `multi on` gives."""
    rows = [line.partition(b"#")[0].lower().split() for line in content.split(b"\n")]
    return [row[0].decode() for row in rows for each in row[1:] if each == name]


def random_file(chance):
    addresses = [b"10.0.0.1", b"10.0.0.1", b"10.9.9.9", b"127.0.1.1", b"::1", b"fd00::1"]
    names = [b"node1", b"NODE1", b"node1.cluster", b"old", b"localhost", b"nfs", b"node11"]
    lines = []
    for number in range(chance.randrange(8)):
        fields = [chance.choice(addresses), *chance.choices(names, k=chance.randrange(4))]
        comment = chance.choice([b"", b"", b" # \xd6\xd0 node1 <%d>" % number, b"#<%d>" % number])
        line = chance.choice([b" ", b"\t", b"   "]).join(fields) + comment
        lines.append(chance.choice([line, line, line, b"", b"# " + line, LINE[:-1]]))
    end = chance.choice([b"\n", b"\r\n"])
    return end.join(lines) + chance.choice([end, b""])


def test_any_file_gives_the_wanted_address_alone_and_keeps_the_rest():
    chance = random.Random(1)
    for _ in range(3000):
        before = random_file(chance)
        after = with_names(before, WANTED)
        assert with_names(after, WANTED) == after
        for name in (b"node1", b"node1.cluster"):
            assert [each for each in lookup(after, name) if each != "fd00::1"] == ["10.0.0.1"], before
        assert not lookup(after, b"old")
        for name in (b"localhost", b"nfs", b"node11"):
            assert lookup(after, name) == lookup(before, name)
        remaining = iter(after.splitlines())
        for line in before.splitlines():
            data, mark, comment = line.partition(b"#")
            if WANTED.wanted.keys().isdisjoint(data.lower().split()):
                assert line in remaining, before
            assert mark + comment in after


def test_two_thousand_peers_in_a_hundred_thousand_lines():
    peers = WantedNames((ip_address(0x0A000001 + i), [f"n{i}.cluster", f"n{i}"]) for i in range(2000))
    foreign = b"".join(b"0.0.0.0 ad%d.example\n" % i for i in range(100_000))
    stale = b"".join(b"10.9.9.9 n%d\n" % i for i in range(2000))
    after = with_names(stale + foreign, peers)
    assert after.startswith(foreign + b"10.0.0.1 n0.cluster n0\n")
    assert after.count(b"\n") == 102_000
    assert with_names(after, peers) == after


@pytest.mark.parametrize(
    ("address", "absent", "clash"),
    [
        ("10.0.0.1", [], None),
        ("10.0.0.2", [], "node1"),
        ("fd00::1", [], None),
        ("::1", [], "node1"),
        ("10.0.0.1", ["NODE1.cluster"], "node1.cluster"),
    ],
)
def test_clash(address, absent, clash):
    other = WantedNames([(ip_address(address), ["Node1"])], absent)
    assert WANTED.clash(other) == other.clash(WANTED) == clash


def test_real_files(samples):
    for path in (samples / "hosts").iterdir():
        before = path.read_bytes()
        after = with_names(before, WANTED)
        assert lookup(after, b"node1") == ["10.0.0.1"]
        assert lookup(after, b"localhost") == lookup(before, b"localhost") != []
