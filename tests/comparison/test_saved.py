"""The file of `--out`."""

import json
from pathlib import Path

import pytest

from benchmarks.diff import large_fleet
from remedy.common.errors import InputError
from remedy.comparison.differences import against, between
from remedy.comparison.saved import Saved, load_saved, saved_text
from remedy.comparison.sealing import under_key
from remedy.comparison.secrets import masked_variables
from tests.comparison.support import fleet, odd_ones

STORED = Path(__file__).with_name("stored") / "format-1.json"
TEXT = STORED.read_text()


def test_format_1_opens():
    saved = load_saved(STORED)
    assert odd_ones(saved.nodes) == {"eth0 mtu": {3: "1400"}, "NCCL_DEBUG": {3: "INFO"}}
    assert saved.patterns == ["/etc/site.conf"]


def test_a_thousand_nodes_are_saved_whole_and_small(tmp_path):
    states, path = large_fleet(1000), tmp_path / "state.json"
    path.write_text(saved_text(Saved(states)))
    assert path.stat().st_size < 600_000
    again = load_saved(path).nodes
    assert not against(again, states, states).differs
    assert between(again).differences == between(states).differences


def test_a_secrets_digest_is_saved_only_under_a_key():
    states = fleet("variables", values := masked_variables({"HF_TOKEN": "hunter2"}))
    digest = values["HF_TOKEN"].partition("\0")[2]
    texts = [saved_text(Saved(each)) for each in (states, under_key(states, b"a"), under_key(states, b"b"))]
    assert digest and len(set(texts)) == 3 and not any(digest in text or "hunter2" in text for text in texts)


def test_another_spelling_is_no_damage(tmp_path):
    path = tmp_path / "state.json"
    spaced = json.dumps(json.loads(TEXT), indent=2, sort_keys=True)
    path.write_bytes(("\ufeff" + spaced.replace("\n", "\r\n")).encode())
    assert odd_ones(load_saved(path).nodes) == odd_ones(load_saved(STORED).nodes)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TEXT[:2000], "state.json:1: the saved state is damaged"),
        (TEXT.replace('"1400"', '"1500"'), "does not match its checksum"),
        (TEXT.replace('"format":1', '"format":2'), r"a later remedy \(format 2\)"),
        ('{"remedy": "state", "format": 1}', "a part is missing"),
        ('{"remedy": "plan", "format": 9, "hosts": {}}', "not a state that"),
        ("[nodes]\nnode1\n", "not a state that"),
        ("[" * 100_000, "not a state that"),
        ("", "not a state that"),
    ],
    ids=range(8),
)
def test_refusals(tmp_path, text, said):
    (path := tmp_path / "state.json").write_text(text)
    with pytest.raises(InputError, match=said):
        load_saved(path)
