"""Who is odd, and what only seems to differ."""

import random
from collections import Counter

import pytest

from remedy.common.variants import differing_lines, first_lines, narrowed
from remedy.comparison.differences import against, between
from remedy.comparison.tolerance import clock_section
from tests.comparison.support import fleet, odd_ones

ROSTER = {f"node{n}": f"10.0.0.{n}" for n in (1, 2, 3)}


@pytest.mark.parametrize(
    ("topic", "key", "values", "odd"),
    [
        ("packages", "a", ["1", "1", "2"], {3: "2"}),
        ("packages", "a", [None, None, "2"], {3: "2"}),
        ("packages", "a", ["1", "2"], {1: "1", 2: "2"}),
        ("packages", "a", ["1", "1", "2", "2", None], {1: "1", 2: "1", 3: "2", 4: "2", 5: None}),
        ("packages", "a", ["node1", "node2"], {1: "node1", 2: "node2"}),
        ("variables", "IP", ["10.0.0.1:80", "10.0.0.2:80"], None),
        ("variables", "IP", ["10.0.0.1", "10.0.0.2", "10.0.0.1"], {3: "10.0.0.1"}),  # a clone of node1
        ("variables", "IP", ["10.0.0.11", "10.0.0.21"], {1: "10.0.0.11", 2: "10.0.0.21"}),
        ("variables", "MASTER", ["node1", "node1", "node3"], {3: "<own name>"}),
        ("variables", "MASTER", ["node1", "node1", "node1", "other"], {4: "other"}),
        ("variables", "no_proxy", ["node1,node1", "node1,node2", "node1,node3"], None),
        ("variables", "PEERS", ["node1,node2,node3"] * 2 + ["node1,node2"], {3: "node1,node2"}),
        ("files", "/a", ["node1 x\nnode2 x\nme node1", "node1 x\nnode2 x\nme node2"], None),
        ("images", "a:1\tbuild", ["x", "y", "z"], None),
        ("images", "a:1\tbuild", ["x", "x", "z"], {3: "z"}),
        ("images", "a:1\tlayers", ["x", "y"], {1: "x", 2: "y"}),
        ("interfaces", "ib0\tmtu", ["4092", "4092", None], None),
        ("sysctl", "net.bridge.x", ["1", "1", None], None),
        ("sysctl", "net.ipv4.tcp_mem", ["1000 2000", "1001 2002", "1000 9000"], {3: "1000 9000"}),
        ("hardware", "memory", ["2015.50 GiB", "2015.48 GiB", "1952.40 GiB"], {3: "1952.40 GiB"}),
        ("limits", "nofile", ["65536", "65536", "65535"], {3: "65535"}),
        ("limits", "memlock", ["67584000", "67583000", "unlimited"], {3: "unlimited"}),
        ("time", "clock", ["+99.0 s ±0.1", "+100.5 s ±0.1", "+0.0 s ±0.1"], {3: "+0.0 s ±0.1"}),
        ("time", "clock", ["+0.0 s ±0.1", "-4.0 s ±3.0"], None),
    ],
)
def test_one_key(topic, key, values, odd):
    states = fleet(topic, *({} if value is None else {key: value} for value in values))
    assert odd_ones(states) == ({key.replace("\t", " "): odd} if odd else {})


def test_a_node_that_lacks_its_peers_names_is_the_odd_one():
    states = fleet("hosts", ROSTER, ROSTER, {"node3": "10.0.0.3"})
    assert odd_ones(states) == {"node1": {3: None}, "node2": {3: None}}


def test_what_is_unread_is_neither_a_difference_nor_a_vote():
    states = fleet("files", {"/a/x": "1", "/b": "1"}, {"/a/x": "2", "/b": "1"}, {}, unread={"/a/*": "closed"})
    comparison = between(states)
    assert odd_ones(states) == {"/a/x": {1: "1", 2: "2"}, "/b": {3: None}}
    assert [(gap.pattern, comparison.names(gap.nodes)) for gap in comparison.gaps] == [("/a/*", ["node3"])]
    whole = fleet("files", *[{"/a/x": "1", "/b": "1"}] * 2, {"/a/x": "1"})
    for comparison in (against(whole, states, whole), against(states, whole, whole)):
        assert set(odd_ones(None, comparison)["/a/x"]) == {2} and len(comparison.gaps) == 1


def test_a_slow_answer_tells_no_time():
    assert clock_section(59.9, 60.1).values == {"clock": "+60.0 s ±0.1"}
    assert not clock_section(-20, 20).knows("clock")


@pytest.mark.parametrize("seed", range(30))
def test_random_fleets_against_plain_counting(seed):
    chance = random.Random(seed)

    def draw():
        return [{k: chance.choice("11112") for k in "abcde" if chance.random() < 0.9} for _ in range(count)]

    count = chance.randint(2, 9)
    then, now = draw(), draw()
    expected, changed = {}, {}
    for key in "abcde":
        (usual, most), *rest = Counter(each.get(key) for each in now).most_common()
        if rest:
            tie = rest[0][1] == most
            expected[key] = {n: v.get(key) for n, v in enumerate(now, 1) if tie or v.get(key) != usual}
    for n, (old, new) in enumerate(zip(then, now, strict=True), 1):
        for key in (key for key in "abcde" if old.get(key) != new.get(key)):
            changed.setdefault((key, old.get(key), new.get(key)), []).append(f"node{n}")
    states = fleet("packages", *now)
    assert odd_ones(states) == expected
    since = against(fleet("packages", *then), states, states)
    assert changed == {
        (each.key, *(variant.value for variant in each.variants)): since.names(each.variants[1].nodes)
        for each in since.differences
    }


def test_long_values_are_shown_where_they_part():
    usual = ":".join(f"/opt/tool{n}/bin" for n in range(20))
    odd = usual.replace(":/opt/tool9/", ":/opt/cuda-11/bin:/opt/tool9/")
    assert "cuda-11" in narrowed([usual, odd], 40)[1] and max(map(len, narrowed([usual, odd], 40))) <= 42
    assert narrowed(["a", "b"], 40) == ["a", "b"]
    lines = differing_lines("\n".join(f"a{n}" for n in range(9)), "b")
    assert first_lines(lines, 3) == ["- a0", "- a1", "+ b", "and 7 more lines"]
