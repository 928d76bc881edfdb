"""A template or a pattern that does not end meets a limit, or Ctrl-C; all others give what they gave."""

import json
import random
import re
import signal
import time

import pytest

from remedy.common import backtracking, time_limits
from remedy.common.backtracking import is_quick
from remedy.common.errors import InputError, Origin
from remedy.common.source import Text
from remedy.common.time_limits import limits
from remedy.playbook.templating import filters
from remedy.playbook.templating.scope import Scope
from tests.resources.plays import messages, play, statuses

LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
TRAP, BAIT = "^(a+)+$", "a" * 60 + "!"


@pytest.fixture(autouse=True)
def fresh_limits():
    yield
    limits.end_run()


def render(template, **variables):
    return Scope([variables]).value(Text(template, Origin("site.yml", 7)))


@pytest.mark.parametrize(
    "template",
    [
        LOOPS,
        "{% set r = range(99999) %}{% for a in r %}{% for b in r if b < 0 %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
        "{% for n in [60] recursive %}{% if n %}{{ loop([n - 1, n - 1]) }}{% endif %}{% endfor %}",
        "{{ ([range(99999)] * 99999) | map('sum') }}",
        "{% set s = namespace(v=[]) %}{% for i in range(60) %}{% set s.v = [s.v, s.v] %}{% endfor %}"
        "{{ s.v | to_json }}",
        "{{ bait | regex_search(trap) }}",
        "{{ bait | regex_replace(trap, '') }}",
        "{{ bait | regex_findall(trap) }}",
        "{{ [bait] | select('match', trap) }}",
        "{{ ('a' * 9999) is search('.*.*.*.*x') }}",
        "{% for i in range(99999) %}{{ bait[-18:] is match(trap) }}{% endfor %}",
    ],
)
def test_the_limit_ends_it(monkeypatch, template):
    monkeypatch.setattr(time_limits, "MAX_SECONDS", 0.1)
    with pytest.raises(InputError, match=r"site.yml:7: .* over the limit of 0.1 s"):
        render(template, trap=TRAP, bait=BAIT)


def test_a_list_cannot_grow_without_end(monkeypatch):
    monkeypatch.setattr(filters, "MAX_ITEMS", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000 items"):
        render("{{ range(99999) | product(range(99999)) }}")


@pytest.mark.parametrize(
    "pattern",
    [
        r"^NCCL_DEBUG=",
        r"^#?\s*PermitRootLogin\s+.*$",
        r"^([^#].*\sswap\s.*)$",
        r"(\d{1,3}\.){3}\d{1,3}",
        r"^(a|b)=(.*)",
    ],
)
def test_usual_patterns_need_no_second_process(pattern):
    text = (
        "# A comment, of the length that such lines have in the files of a distribution\nkey  = 10.0.0.1\n"
        * 60
    )
    assert is_quick(re.compile(pattern, re.M), text)


def _random_pattern(pick, depth=0):
    atoms = ["a", "b", ".", "[ab]", r"\w", r"\s", "(?i:A)"]
    parts = []
    for _ in range(pick.randint(1, 3)):
        inner = depth < 2 and pick.random() < 0.3
        group = pick.choice(["(%s)", "(?:%s|a)", "(?=%s)", "(?>%s)"])
        atom = group % _random_pattern(pick, depth + 1) if inner else pick.choice(atoms)
        parts.append(atom + pick.choice(["", "", "*", "+", "?", "*?", "{1,3}"]))
    return "".join(parts)


def test_what_is_called_quick_ends(monkeypatch):
    """On such a text, a pattern that was misjudged takes years."""
    monkeypatch.setattr(backtracking, "MAX_STEPS", 10**6)
    pick, text = random.Random(1), "a" * 300 + "\n" + "ab" * 20
    patterns = [re.compile(_random_pattern(pick) + "!") for _ in range(600)]
    quick = [each for each in patterns if is_quick(each, text)]
    assert 100 < len(quick) < 500
    assert not any(each.search(text) for each in quick)


def test_a_pattern_means_the_same_in_the_second_process(monkeypatch):
    pick = random.Random(2)
    template = """{{ [t | regex_findall(p), t | regex_replace(p, '<\\g<0>>'), t | regex_search(p),
        t is match(p), t | regex_search('(?P<x>a)(b)?', '\\g<x>', '\\2')] }}"""
    cases = [
        {"p": _random_pattern(pick), "t": "".join(pick.choices("abA \n\udcff", k=8))} for _ in range(100)
    ]
    monkeypatch.setattr(time_limits, "is_quick", lambda *_, **__: True)
    here = [render(template, **case) for case in cases]
    monkeypatch.setattr(time_limits, "is_quick", lambda *_, **__: False)
    assert [render(template, **case) for case in cases] == here
    assert len(limits.idle) == 1
    with pytest.raises(InputError, match="invalid group reference"):
        render(r"{{ 'a' | regex_replace('a', '\3') }}")


def test_files_are_edited_by_patterns_that_cannot_be_judged(node, converges):
    node.write("/srv/conf", "a-b-c=1\r\nx=1\r\n" + "#" * 200 + "\r\n")
    tasks = r"""
        - lineinfile: {path: /srv/conf, regexp: '^((\w+-)+c)=', line: '\1=2', backrefs: true}
        - blockinfile: {path: /srv/conf, insertafter: '^(\w+-)+', block: y, marker: "# {mark}"}
        - replace: {path: /srv/conf, regexp: '^(x+)+=1', replace: '\1=3'}
        - lineinfile: {path: /srv/conf, regexp: '^(##)+$', state: absent}
    """
    wanted = b"a-b-c=2\r\n# BEGIN\r\ny\r\n# END\r\nx=3\r\n"
    converges(play(tasks), effect=lambda: node.read("/srv/conf") == wanted)


ENDLESS = [
    f'copy: {{content: "{LOOPS}", dest: /srv/conf}}',
    f"lineinfile: {{path: /srv/conf, regexp: '{TRAP}', line: x}}",
    f"lineinfile: {{path: /srv/conf, insertbefore: '{TRAP}', line: x}}",
    f"blockinfile: {{path: /srv/conf, insertafter: '{TRAP}', block: x}}",
    f"replace: {{path: /srv/conf, regexp: '{TRAP}'}}",
    f"replace: {{path: /srv/conf, after: '{TRAP}', regexp: a}}",
    f"check_command: {{cmd: cat /srv/conf, expect: '{TRAP}'}}",
]


@pytest.mark.slow
def test_every_node_of_a_run_meets_the_limit(lab, remedy):
    nodes = lab.start(3)
    for node in nodes:
        node.write("/srv/conf", BAIT)
    result = remedy("apply", play("\n".join(f"- {{{task}, ignore_errors: true}}" for task in ENDLESS)))
    assert statuses(result) == ["failed"] * len(ENDLESS)
    assert all("over the limit of 10 s" in message for message in messages(result))
    for node in nodes:
        assert [task["message"] for task in result.tasks(node)] == messages(result)
        assert node.read("/srv/conf") == BAIT.encode()


@pytest.mark.parametrize("task", ENDLESS[:2], ids=["loops", "pattern"])
def test_ctrl_c_ends_it(lab, node, tmp_path, task):
    node.write("/srv/conf", BAIT)
    (tmp_path / "play.yml").write_text(play(f"- command: touch /srv/reached\n- {task}"))
    controller = lab.popen(["remedy", "apply", tmp_path / "play.yml", "-i", lab.inventory, "--json"])
    node.run("until [ -e /srv/reached ]; do sleep 0.02; done")
    time.sleep(0.5)  # most likely within the task by then; the outcome is the same before it
    controller.send_signal(signal.SIGINT)
    output, _ = controller.communicate()
    assert (controller.returncode, json.loads(output)["hosts"]["node1"]["message"]) == (1, "interrupted")
    assert "over the limit" not in output
