import json
import random

import pytest

from remedy.common.errors import InputError, Origin
from remedy.common.source import Text
from remedy.playbook.extra_vars import parse_extra_vars
from remedy.playbook.key_value import parse_free_form, parse_pairs
from remedy.playbook.templating.scope import Scope

PIECES = [
    "a",
    "b=",
    "=",
    " ",
    "\n",
    '"',
    "'",
    "\\",
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "中",
    "\\x",
    "\\ud800",
    "#",
]


def text(source):
    return Text(source, Origin("site.yml", 3))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("a=1  b='x y'\n c=", {"a": "1", "b": "x y", "c": ""}),
        (
            """a={{ x | d("p q") }}/y b="{{ z['k'] }} "  """,
            {"a": '{{ x | d("p q") }}/y', "b": "{{ z['k'] }} "},
        ),
        (r"regexp='^\s*a\.b$' line=a=b", {"regexp": r"^\s*a\.b$", "line": "a=b"}),
        ("a=1 \\\n b=2", {"a": "1", "b": "2"}),
    ],
)
def test_pairs(written, expected):
    assert parse_pairs(text(written)) == expected


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("a=x y", "not 'y'"),
        ("a='x", "never closed"),
        ("a=1 a=2", "given twice"),
        ("=1", "expected key=value"),
    ],
)
def test_bad_pairs(written, cause):
    with pytest.raises(InputError, match=f"site.yml:3: .*{cause}"):
        parse_pairs(text(written))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("echo  hi chdir=/x", {"cmd": "echo  hi", "chdir": "/x"}),
        ("creates='/a b' FOO=1 make x=y", {"cmd": "FOO=1 make x=y", "creates": "/a b"}),
        ("echo 'a chdir=/x' --chdir=/y", {"cmd": "echo 'a chdir=/x' --chdir=/y"}),
        ("cat <<E\n  it's\nE\n", {"cmd": "cat <<E\n  it's\nE\n"}),
        ("a\nchdir=/x b", {"cmd": "a\n b", "chdir": "/x"}),
    ],
)
def test_free_form(written, expected):
    assert parse_free_form(text(written), "cmd") == expected


def test_any_text_is_parsed_or_refused():
    rng = random.Random(1)
    for _ in range(5000):
        written = "".join(rng.choices(PIECES, k=rng.randrange(12)))
        assert parse_free_form(text(written), "cmd") == ({"cmd": written} if written.strip() else {})
        try:
            pairs = parse_pairs(text(written))
        except InputError as error:
            assert error.origin == Origin("site.yml", 3)
        else:
            assert all(key in written and value.encode() is not None for key, value in pairs.items())


def test_quoted_values_come_back():
    rng = random.Random(2)
    pieces = [piece for piece in PIECES if "{" not in piece]
    for _ in range(2000):
        values = {key: "".join(rng.choices(pieces, k=rng.randrange(6))) for key in "abc"}
        assert (
            parse_pairs(text(" ".join(f"{key}={json.dumps(each)}" for key, each in values.items()))) == values
        )


def test_extra_vars(write):
    write({"v.yml": "n: 3\nv: 3.10"})
    options = ["a=1 b='x {{ n }}' n=0", '{"c": [1, true], "d": "2"}', "@v.yml"]
    expected = {"a": "1", "b": "x 3", "c": [1, True], "d": "2", "n": 3, "v": "3.10"}
    assert dict(Scope([parse_extra_vars(options)])) == expected


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("v.yml", "given as @v.yml"),
        ("@none.yml", "cannot read"),
        ("[1]", "a mapping"),
        ("a-b=1", "cannot name"),
        ("word", "key=value"),
        ("{a: ", "not valid YAML"),
        ("a={{ b c }}", "bad template"),
        ("a=\udcff", "UTF-8"),
    ],
    ids=ascii,
)
def test_bad_extra_vars(option, cause):
    with pytest.raises(InputError, match=f"^-e.*{cause}"):
        parse_extra_vars([option])
