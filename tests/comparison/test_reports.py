"""Text, JSON and the page, of made-up fleets."""

import json
from html.parser import HTMLParser

import pytest

from benchmarks.diff import large_fleet
from remedy.comparison.differences import against, between
from remedy.report.comparison.document import comparison_document
from remedy.report.comparison.page import render
from remedy.report.comparison.terminal import comparison_lines
from remedy.report.style import Style
from tests.comparison.support import fleet


@pytest.fixture(scope="module")
def thousand():
    return large_fleet(1000)


@pytest.mark.parametrize("columns", [80, 110])
def test_a_thousand_nodes_fit_on_two_screens(thousand, columns):
    style = Style(columns=columns)
    lines = comparison_lines(between(thousand), style)
    text = "\n".join(lines)
    assert style.rows_of(lines) < 48
    assert (
        text.index("libnccl2: absent -> 2.18") < text.index("lib0: 1.0 -> 2.0") < text.index("and 297 more")
    )
    assert "node7 differs" in text and "SLOT (ops by ssh): 1,000 different values" in text
    assert "HOST_IP" not in text and "MASTER_ADDR" not in text and "memory" not in text


def test_nothing_is_lost_by_folding(thousand):
    comparison = between(thousand)
    whole = "\n".join(comparison_lines(comparison, Style(verbose=True)))
    document = json.dumps(comparison_document(comparison, {}, 3))
    for output in (whole, document, render(comparison, {})):
        assert all(word in output for word in ("lib299", "tool990", "s999")) and len(output) < 500_000


def test_like_changes_are_told_once(thousand):
    lines = comparison_lines(against(thousand, large_fleet(1000, day=1), thousand), Style())
    assert lines[0].startswith("node[100,200,") and "(10 nodes) changed since 2027-01-15" in lines[0]
    assert len(lines) == 6


def test_lines_of_files():
    usual = {"/a": "x=1\ny=1", "/b": "x=1\ny=1", "/c": "x=1\ny=1"}
    odd = {"/a": "x=1\ny=2", "/b": "x=1\ny=1\nz=1"}
    assert comparison_lines(between(fleet("files", usual, usual, odd)), Style()) == [
        "node3 differs from node[1-2] (usual -> here)",
        "  files      /a: y=1 -> y=2",
        "             /b: + z=1",
        "             /c: present -> absent",
        "               - x=1",
        "               - y=1",
    ]


def test_a_tie_says_whose_each_line_is():
    assert comparison_lines(between(fleet("files", {"/a": "x=1"}, {"/a": "x=1\ny=1"})), Style()) == [
        "node1 | node2 differ, with no majority",
        "  files      /a (- node1, + node2): + y=1",
    ]


def test_text_stays_text():
    markup = '"><script>x</script><b id=bold>\x1b]0;title\x07'
    states = fleet("files", *({markup: f"{markup}{n}", "/a": f"a\n{markup}{n}"} for n in (1, 1, 2)))
    comparison = between({f"{name}{markup}": state for name, state in states.items()})
    tags = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.feed(page := render(comparison, {}))
    assert not tags & {"script", "id", "src", "href"} and page.count("&lt;script&gt;") >= 6
    assert "\x1b" not in page + "".join(comparison_lines(comparison, Style()))
