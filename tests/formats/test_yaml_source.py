import json

import pytest
import yaml

from remedy.common.errors import InputError, Origin
from remedy.common.source import Text, typed
from remedy.common.yaml_source import parse_yaml


def test_scalars_keep_their_spelling_and_line():
    table = parse_yaml("# 注释\na: 3.10\nb:\n  - '1'\n  - ~\n  - 'null'\nc: |\n  no\n", "f")
    assert table == {"a": "3.10", "b": ["1", None, "null"], "c": "no\n"}
    texts = [table["a"], table["b"][0], table["c"]]
    assert [(text.origin.line, text.unquoted) for text in texts] == [(2, True), (4, False), (7, False)]
    assert (table.origin, table["b"].origin) == (Origin("f", 2), Origin("f", 4))


def test_tags():
    unsafe, text, number = parse_yaml("[!unsafe '{{ a }}', !!str 1, !!int '1']", "f")
    assert (unsafe, isinstance(unsafe, Text)) == ("{{ a }}", False)
    assert (typed(text), typed(number)) == ("1", 1)


@pytest.mark.parametrize("text", ["", "# only\n", "---\n", "---\n...\n---\n"])
def test_no_document(text):
    assert parse_yaml(text, "f") is None


def test_merges_have_the_values_and_order_of_pyyaml():
    text = "a: &a {p: a, q: a}\nb: &b {r: b, q: b}\nc: {s: c, <<: [*a, *b], p: c}\nd: {'<<': d}"
    assert json.dumps(parse_yaml(text, "f")) == json.dumps(yaml.safe_load(text))


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))
REFUSED = [
    ("a: 1\nb: 2\na: 3", 3, "given twice, first on line 1"),
    ("a:\n\tb: 1", 2, "a tab"),
    ("a:\n\u00a0\u00a0b: 1", 2, "no-break or full-width space"),
    ("a:\n\u3000b: 1", 2, "no-break or full-width space"),
    ("a: 1\nb：2\nc: 3", 3, "'b：' has a full-width colon"),
    ("a:\n  b:\u00a01\n  # c\n  d: 2", 4, "on line 2, a no-break"),
    ("```yaml\na: 1\n```", 1, "Markdown code fence"),
    ("a: {{ b }}", 1, "needs quotes"),
    ("a: {{ b }}/c", 1, "needs quotes"),
    ("a: 'b\n\nc: 1", 3, "from line 1"),
    ("é: 1\nb: \x07", 2, "control characters"),
    ("a: 1\n---\nb: 2", 3, "second YAML document"),
    ("[a]: 1", 1, "a key must be text"),
    ("<<: 1", 1, "merges mappings only"),
    ("a: *b", 1, "no finished anchor"),
    ("a: &a [*a]", 1, "no finished anchor"),
    ("a: !vault x", 1, "!vault is not supported"),
    ("a: !!binary aGk=", 1, "!!binary is not supported"),
    ("a: !!python/object/apply:print [1]", 1, "!!python/object/apply:print is not supported"),
    ("[" * 100_000, 1, "limit of 64 levels"),
    (f"a: &a {'x' * 64_000}\nb: [{'*a,' * 1000}]", 2, "values, aliases included"),
    ('a: "C:\\Users"', 1, "so use single ones"),
    ('{\n\t"a": "\\q"}', 2, "starts an escape"),
    ("a: echo b: c", 1, "a value that holds ': ' needs quotes"),
    (TOWER, 64, "limit of 64 levels"),
    (LAUGHS, 18, "limit of 1,000,000 values"),
]


@pytest.mark.parametrize(("text", "line", "cause"), REFUSED, ids=[cause for _, _, cause in REFUSED])
def test_refused(text, line, cause):
    with pytest.raises(InputError) as refusal:
        parse_yaml(text, "f")
    assert cause in refusal.value.cause
    assert refusal.value.origin == Origin("f", line)
