import copy
import pickle
from pathlib import Path

import pytest

from remedy.common.errors import InputError, Origin
from remedy.common.hints import is_slip, suggestion
from remedy.common.source import Text, read_text, typed

HERE = Origin("site.yml", 3)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[("yes", True), ("OFF", False), ("True", True), ("0", 0), ("-12", -12), ("1.5", 1.5), ("2.0", 2.0)],
        *((text, text) for text in ["yEs", "y", "3.10", "0644", "-0", "1e3", "1_0", "1:30", "٣", "9" * 5000]),
    ],
    ids=lambda value: str(value)[:8],
)
def test_typed(written, value):
    found = typed(Text(written, HERE, unquoted=True))
    assert found == value and isinstance(found, type(value))
    assert typed(Text(written, HERE)) == written


def test_a_copy_of_text_keeps_its_origin():
    text = Text("1", HERE, unquoted=True)
    for twin in (copy.deepcopy(text), pickle.loads(pickle.dumps(text))):
        assert (twin, twin.origin, twin.unquoted) == ("1", HERE, True)


def test_bom_and_line_ends(tmp_path):
    (tmp_path / "f").write_bytes("\ufeff节点\r\nb\rc\n".encode())
    assert read_text(tmp_path / "f") == "节点\nb\nc\n"


@pytest.mark.parametrize(("encoding", "line"), [("gbk", 2), ("utf-16", 1)])
def test_another_encoding_is_named(tmp_path, encoding, line):
    (tmp_path / "f").write_bytes("a\n# 训练节点".encode(encoding))
    with pytest.raises(InputError, match=f"f:{line}: not UTF-8"):
        read_text(tmp_path / "f")


def test_an_endless_file_is_refused():
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read_text(Path("/dev/zero"))


@pytest.mark.parametrize("name", ["lost", ".", "a\0b"])
def test_an_unreadable_file_points_to_where_it_was_named(tmp_path, name):
    with pytest.raises(InputError, match=r"^site.yml:3: cannot read"):
        read_text(tmp_path / name, HERE)


def test_suggestion():
    assert suggestion("HOST", ["hosts", "vars"]) == "; did you mean 'hosts'?"
    assert suggestion("zzz", ["hosts"]) == ""
    assert suggestion("nccl_debg", ["NCCL_DEBUG"]) == "; did you mean 'NCCL_DEBUG'?"


def test_a_missing_file_s_neighbour_is_suggested(tmp_path):
    (tmp_path / "table.json").touch()
    with pytest.raises(InputError, match=r"did you mean 'table\.json'"):
        read_text(tmp_path / "tabel.json")


def test_slips():
    assert all(
        is_slip(word, "rank_id") for word in ["RankId", "rank-id", "rnak_id", "rank_i", "rank_ids", "rank_ud"]
    )
    assert not any(is_slip(word, "rank_id") for word in ["", "rank", "rnak_di", "bank_ip"])
    assert is_slip("rnak_di", "rank_id", 2)
