import random

import pytest

from remedy.common.errors import InputError
from remedy.common.hostlist import expand, fold


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", ""),
        ("login", "login"),
        ("gpu[01-03],node[9-11,20]", "gpu01 gpu02 gpu03 node9 node10 node11 node20"),
        ("n[098-100]", "n098 n099 n100"),
        ("n[1,01,001]", "n1 n01 n001"),
        ("r2n[1-2].x,r10n1.x", "r2n1.x r2n2.x r10n1.x"),
        ("10.0.0.[1-2],10.0.1.1", "10.0.0.1 10.0.0.2 10.0.1.1"),
    ],
)
def test_both_ways(text, names):
    assert expand(text) == names.split()
    assert fold(reversed(names.split() * 2)) == text


def test_expand_keeps_the_order_and_combines_ranges():
    assert expand("z, r[1-2]n[5, 3] a") == ["z", "r1n5", "r1n3", "r2n5", "r2n3", "a"]


def test_folding_loses_no_name():
    chance = random.Random(0)
    for _ in range(500):
        names = {"".join(chance.choices("00119n-", k=chance.randint(1, 4))) for _ in range(30)}
        assert sorted(expand(fold(names))) == sorted(names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n[1-", "do not pair up"),
        ("n[[1]]", "do not pair up"),
        ("n[]", "not a range"),
        ("n[a-c]", "not a range"),
        ("n[١-٢]", "not a range"),
        ("n[5-1]", "backwards"),
        ("n[1-999999999999999999]", "100,000 hosts"),
        ("n[1-999][1-999]", "100,000 hosts"),
        ("n[1-60000,1-60000]", "100,000 hosts"),
        ("a[1-60000],b[1-60000]", "100,000 hosts"),
        ("n" * 300 + "[1-9]", "253 characters"),
    ],
)
def test_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        expand(text)
