"""The edits behind lineinfile, blockinfile and replace, on files as people really save them."""

import random
import re

import pytest

from remedy.formats.config.lines import (
    Anchor,
    MarkerError,
    replaced,
    with_block,
    with_line,
    without_block,
    without_lines,
)
from remedy.node.reads import bytes_of, text_of

MARKERS = ("# BEGIN", "# END")
FOREIGN = [
    b"",
    b" ",
    b"# note",
    b"[a]",
    "训练节点".encode("gbk"),
    "训练\u2028\x85".encode(),
    b"\xff\xfe",
    b"a\rb\x0c\0",
]
PLACES = [Anchor(), Anchor(before="BOF"), Anchor(after=r"^\[a\]$"), Anchor(before="note", first_match=True)]
KEY = re.compile("^key=")


def files(*own):
    """Seeded files of foreign lines, with LF, CRLF or both, a BOM or none, and a last line end or none."""
    for seed in range(400):
        chance = random.Random(seed)
        endings = chance.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
        lines = chance.choices([*FOREIGN, *own], k=chance.randrange(8))
        body = b"".join(line + chance.choice(endings) for line in lines) + chance.choice([b"", b"\xb5last"])
        yield text_of(chance.choice([b"", b"\xef\xbb\xbf"]) + body), chance.choice(PLACES)


def foreign(text, own):
    """The bytes, less the lines that start with one of `own`, and less the end of a line that had none."""
    kept = re.sub(rb"(?:^|(?<=\n)|(?<=\xef\xbb\xbf))(?:%s)[^\n]*\n?" % own, b"", bytes_of(text))
    return re.sub(rb"(?<=last)\r?\n", b"", kept)


def keeps_one_kind_of_ending(before, after):
    crlf, total = before.count("\r\n"), before.count("\n")
    return after.count("\r\n") == (after.count("\n") if crlf else 0) or 0 < crlf < total


@pytest.mark.parametrize("line", ["key=新", "key=1\nmore=2"])
@pytest.mark.parametrize("pattern", [KEY, None])
def test_a_line_is_set_once_and_nothing_else_moves(line, pattern):
    for text, place in files(b"key=0"):
        edited, _ = with_line(text, line, pattern, place)
        assert line in edited.replace("\r\n", "\n")
        assert with_line(edited, line, pattern, place)[0] == edited
        assert foreign(edited, b"key=|more=") == foreign(text, b"key=")
        assert keeps_one_kind_of_ending(text, edited)


@pytest.mark.parametrize("unwanted", [KEY, "key=0"])
def test_removing_lines_leaves_exactly_the_others(unwanted):
    for text, _ in files(b"key=0"):
        edited, count = without_lines(text, unwanted)
        assert bytes_of(edited) == foreign(text, b"key=")
        assert count == text.count("key=0")


def test_a_block_comes_changes_and_goes_without_a_trace():
    for text, place in files():
        added = with_block(text, "own 1\nown 二\n", MARKERS, place)
        assert with_block(added, "own 1\nown 二\n", MARKERS, place) == added
        changed = with_block(added, "own 3", MARKERS, place)
        assert changed == with_block(text, "own 3", MARKERS, place)
        assert foreign(changed, b"# BEGIN|own|# END") == bytes_of(text)
        assert foreign(without_block(changed, MARKERS), b"nothing") == bytes_of(text)
        assert keeps_one_kind_of_ending(text, changed)
        aired = with_block(text, "own", MARKERS, place, blank_before=True, blank_after=True)
        assert with_block(aired, "own", MARKERS, place, blank_before=True, blank_after=True) == aired


def test_a_replacement_touches_its_matches_alone():
    for text, _ in files(b"key=0", b"key=12"):
        edited, count = replaced(text, r"^(key)=.*$", r"\1:新")
        assert bytes_of(edited) == re.sub(rb"key=\d+", "key:新".encode(), bytes_of(text))
        assert count == text.count("key=")
        assert replaced(edited, r"^(key)=.*$", r"\1:新") == (edited, 0)


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("a\nkey=0", "key=1", "a\nkey=1"),
        ("key=0\nz", "key=1", "key=1\nz"),
        ("a\nkey=1", "key=1", "a\nkey=1"),
        ("a", "key=1", "a\nkey=1\n"),
        ("a\r\nb", "key=1\n", "a\r\nb\r\nkey=1\r\n"),
        ("\ufeffkey=0\r\n", "key=1", "\ufeffkey=1\r\n"),
        ("", "", "\n"),
    ],
)
def test_line_ends(text, line, expected):
    assert with_line(text, line, KEY, Anchor())[0] == expected


@pytest.mark.parametrize(
    ("pattern", "replacement", "expected"),
    [
        (r" +$", "", "a\r\nb\r\n"),
        (r"^b\n", "", "a \r\n"),
        ("^b$", r"b\nc", "a \r\nb\r\nc\r\n"),
        (r"\r$", "", "a \nb\n"),
    ],
)
def test_crlf_stays_unless_the_pattern_names_it(pattern, replacement, expected):
    assert replaced("a \r\nb\r\n", pattern, replacement)[0] == expected


@pytest.mark.parametrize(
    ("text", "line"),
    [("# BEGIN\nmine\n", 1), ("mine\n# END\n# BEGIN\n", 2), ("# BEGIN\nmine\n# BEGIN\nx\n# END\n", 1)],
)
def test_a_lone_marker_is_named_and_never_guessed_at(text, line):
    with pytest.raises(MarkerError, match=f"line {line} has"):
        with_block(text, "x", MARKERS, Anchor())
    with pytest.raises(MarkerError):
        without_block(text, MARKERS)
