"""The text of a run, from made-up reports."""

import random
from collections import Counter

import pytest
from msgspec.structs import astuple

from remedy.common.diffs import hunks
from remedy.engine.results import ChangeReport, HostReport, TaskReport
from remedy.formats.shell import runtime as shell_runtime
from remedy.playbook.loader import load_playbook
from remedy.playbook.plays import Task, walk
from remedy.playbook.titles import title_of
from remedy.report.diffs import OWN_NAME, diff_lines, families
from remedy.report.grouping import alike, task_groups
from remedy.report.recap import recap_lines
from remedy.report.style import Style
from remedy.report.terminal import task_lines
from tests.product.support import large_report, report_of

SCREEN, PIPE, VERBOSE = Style(abridged=True), Style(), Style(verbose=True)


def body(report, style):
    return list(task_lines(report, task_groups(report), style))


def recap(report, style=SCREEN):
    return recap_lines(report, task_groups(report), style, spare=3)


def failing(message_of, count=64):
    tasks = ([TaskReport("The driver answers", "failed", message_of(n))] for n in range(1, count + 1))
    return report_of(HostReport(f"node{n}", own) for n, own in enumerate(tasks, 1))


def test_like_messages_are_one_entry_on_a_screen_and_all_there_in_a_pipe():
    report = failing(lambda n: f"exit status 1: node{n} pid {n * 37} at 10.0.0.{n} lost 3fa{n}9bc1")
    assert " ".join(" ".join(recap(report)[2:]).split()) == (
        "failed on node[1-64]: The driver answers: as on node1: "
        "exit status 1: node1 pid 37 at 10.0.0.1 lost 3fa19bc1"
    )
    assert len(body(report, SCREEN)) == 5
    for name, host in report.hosts.items():
        assert f"  {name}: {host.tasks[0].message}" in body(report, PIPE)


def test_other_causes_are_other_kinds():
    said = [("a1", "port 22: refused"), ("a2", "port 22: timed out"), ("a3", "port 2222: refused")]
    assert [list(kind.values()) for kind in alike(said)] == [[["a1"], ["a3"]], [["a2"]]]


@pytest.mark.parametrize("seed", range(30))
def test_the_recap_fits_the_last_screen(seed):
    chance = random.Random(seed)

    def words():
        letters = chance.choice(["abcdefgh  \n", "驱动丢失 ab"])
        return "x" + "".join(chance.choices(letters, k=chance.choice([5, 60, 900])))

    hosts = []
    for number in range(chance.choice([1, 16, 64])):
        states = chance.choices(["ok", "failed", "held", "drifted", "changed"], k=6)
        host = HostReport(f"rack{number % 7}-gpu{number}.cluster")
        host.tasks = [TaskReport(f"Task {at}", state, words()) for at, state in enumerate(states)]
        if chance.random() < 0.2:
            host.trouble, host.message = "unreachable", words()
        hosts.append(host)
    assert SCREEN.rows_of(recap(report_of(hosts))) <= 24 - 3 - 1


def test_one_noisy_task_does_not_hide_another():
    report = failing(lambda n: "".join(random.Random(n).choices("ghijklm", k=30)))
    report.hosts["node64"].tasks.append(TaskReport("The container", "held", "a job is running"))
    assert "  held on node64: The container: a job is running" in recap(report)
    assert len(recap(report, VERBOSE)) > 64


def test_each_unreached_nodes_cause_is_one_whole_line_in_a_pipe():
    causes = ["".join(random.Random(n).choices("ghijk ", k=200)).strip() + "." for n in range(40)]
    report = report_of(
        HostReport(f"n{n}", message=each, trouble="unreachable") for n, each in enumerate(causes)
    )
    assert {f"  n{n}: {cause}" for n, cause in enumerate(causes)} <= set(body(report, PIPE))


def test_a_thousand_nodes_hosts_files_are_one_diff():
    lines = body(large_report(), SCREEN)
    at = lines.index("  --- the same on node[2-990], with the node's own name in")
    assert lines[at + 1 : at + 3] == ["  -127.0.1.1 node1", ""]
    assert len(lines) < 200


@pytest.mark.parametrize("seed", range(20))
def test_a_family_loses_no_changed_line(seed):
    chance = random.Random(seed)
    diffs = {}
    for host in (f"node{n}" for n in range(12)):
        lines = [f"+line {n}" for n in range(chance.choice([1, 10])) if chance.random() < 0.9]
        diffs[host] = [*lines, *chance.choices([f"-own {host}", "+twice", "+node1"], k=chance.randrange(4))]
    variants = {}
    for host, lines in diffs.items():
        variants.setdefault(("\n".join(lines), ()), []).append(host)
    rebuilt = {}
    for family in families(variants, exact=False):
        model = Counter(family.diff.splitlines())
        rebuilt |= dict.fromkeys(family.hosts, model)
        for deviation, hosts in family.relatives.items():
            extra, lacking, named = astuple(deviation)
            for host in hosts:
                own = Counter(line.replace(OWN_NAME, host) for line in extra)
                own += Counter(line.replace(family.hosts[0], host) for line in named)
                rebuilt[host] = model - Counter(lacking + named) + own
    assert rebuilt == {host: Counter(lines) for host, lines in diffs.items()}


def drifting(diffs, target="/etc/motd"):
    def task(diff):
        return TaskReport("Greeting", "drifted", changes=[ChangeReport(target, diff)])

    return report_of(HostReport(name, [task(diff)]) for name, diff in diffs.items())


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ("+a +b +c +n1 +d", "--- the same on n2, and also|+d"),
        ("+a +b +n1", "--- the same on n2, without|+c"),
        ("+a +b +d +n1", "--- the same on n2, with|+d|--- in place of|+c"),
        ("+a +b +n2", "--- the same on n2, without|+c|--- and with the node's own name in|+n1"),
        ("@@ +a +b +c +n1", "--- the same on n2, with other lines around it"),
        ("+a -b", "--- /etc/motd on n2|+a|-b"),
    ],
)
def test_how_a_diff_differs_from_the_one_shown(other, said):
    lines = body(drifting({"n1": "+a\n+b\n+c\n+n1", "n2": other.replace(" ", "\n")}), SCREEN)
    assert "|".join(line.strip() for line in lines[7:-1]) == said


def test_scattered_nodes_are_counted_on_a_screen_and_named_in_a_pipe():
    report = drifting({f"gpu{n}": "+a" for n in range(1, 1000, 2)})
    assert body(report, SCREEN)[1] == "  drifted gpu[1,3,5,7,9,11,13,15,...] (500 nodes)"
    assert body(report, PIPE)[1].endswith(",997,999]")


def test_the_recap_names_what_would_change_and_a_failure_before_its_note():
    report = drifting({"n1": "+a", "n2": "+a"})
    check = TaskReport("Peers connect", is_check=True)
    check.say("each node tried a few peers")
    check.reach("failed", "n2 -> n1: filtered")
    report.hosts["n2"].tasks.append(check)
    assert recap(report)[3:] == [
        "  failed on n2: Peers connect: n2 -> n1: filtered (and 1 more)",
        "  to change on n[1-2]: /etc/motd",
        "  The checks saw the nodes as they are; apply tries them after the changes.",
    ]


def test_a_row_of_the_recap_gives_up_its_last_counts_to_fit():
    tasks = [TaskReport("t", state) for state in ("held", "undetermined", "drifted", "ok", "skipped") * 10]
    report = report_of([HostReport("rack01-gpu01.cluster", tasks)])
    assert recap(report)[1].endswith("drifted  10 held, 10 undetermined, 10 to change, 10 ok")
    assert recap(report, PIPE)[1].endswith("10 ok, 10 skipped")


def test_verbose_shows_each_nodes_own_diff():
    def host(name):
        change = ChangeReport("/etc/hosts", f"+a\n+b\n-{name}\n")
        return HostReport(name, [TaskReport("Hosts", "drifted", changes=[change])])

    assert {"  -n1", "  -n2"} <= set(body(report_of([host("n1"), host("n2")]), VERBOSE))


def test_only_remedys_own_helper_code_is_folded():
    settings = "_remedy_variables() {\n  export A='1'\n}\n"
    helpers = shell_runtime.helper_code("_remedy_user", outvotes=True, scripts="1f")
    shown = diff_lines(hunks("", settings + helpers))
    assert shown[1:-1] == [f"+{line}" for line in settings.splitlines()]
    assert shown[-1].startswith(f"... {len(helpers.splitlines())} changed lines")
    edited = helpers.replace("  shift 2\n", "  shift 2\n  echo mine\n")
    assert "-  echo mine" in diff_lines(hunks(edited, ""))
    assert "+fi" in diff_lines(hunks("_remedy_user=\n", "_remedy_user=\nfi\n"))


@pytest.mark.parametrize(
    ("task", "title"),
    [
        ("{name: Mine, file: {path: /x}}", "Mine"),
        ("ansible.builtin.file: path=/data state=directory", "file /data"),
        ("copy: {dest: '/etc/{{ file }}', content: x}", "copy /etc/{{ file }}"),
        ("firewall: {ports: [22, 60000-60031]}", "firewall 22 60000-60031"),
        ("shell_env: {exports: {HF_TOKEN: abcdef}}", "shell_env HF_TOKEN"),
        ("set_fact: {rank: 1}", "set_fact rank"),
        ("command: login --password abcdef", "command login --password ********"),
        ("{command: login abcdef, no_log: true}", "command"),
        ("{command: login abcdef, diff: false}", "command"),
    ],
)
def test_an_unnamed_task_is_called_by_resource_and_target(tmp_path, task, title):
    (tmp_path / "play.yml").write_text(f"- hosts: all\n  tasks:\n    - {task}\n")
    [play] = load_playbook(tmp_path / "play.yml", {})
    assert [title_of(entry) for entry in walk(play.steps) if isinstance(entry, Task)] == [title]


@pytest.mark.parametrize(
    ("message", "gist"),
    [
        ("exit status 2\n  loading\n  no device", "exit status 2 ... no device"),
        ("killed by signal 9\n  loading", "killed by signal 9 ... loading"),
        ("a is not set\nb is not set\nc is not set", "a is not set (and 2 more)"),
    ],
)
def test_the_recap_ends_a_programs_output_with_its_last_line(message, gist):
    assert recap(failing(lambda _: message, 1), PIPE)[-1].endswith(f"answers: {gist}")
