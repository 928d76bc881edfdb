"""Approved plans, the prompt, rolling runs, and values that need the whole fleet."""

import json
import os
import pty
import select

import pytest

from remedy.engine.fleet.cohorts import FINISHED, Cohort
from remedy.engine.fleet.scheduler import Scheduler

PLAYBOOK = """
- hosts: nodes
  become: true
  KEYWORD: VALUE
  tasks:
    - copy: {dest: /etc/first, content: "secret of the plan\\n"}
    - lineinfile: {path: /etc/app.conf, line: a=1}
"""
PLAIN = PLAYBOOK.replace("KEYWORD: VALUE", "")


def start(lab, count, without_conf=()):
    nodes = lab.start(count)
    for number, node in enumerate(nodes, 1):
        if number not in without_conf:
            node.write("/etc/app.conf", "b=2\n")
    return nodes


def written(nodes):
    return [not node.run("test -e /etc/first", check=False).returncode for node in nodes]


def test_a_node_that_no_longer_matches_the_plan_stops_before_it_writes(lab, remedy, tmp_path):
    nodes = start(lab, 3)
    plan = tmp_path / "plan.json"
    assert remedy("audit", PLAIN, "--out", plan, "--limit", "node1,node2").status == 3
    assert "secret" not in plan.read_text()
    nodes[1].write("/etc/app.conf", "b=2\n" + "# far from the edit\n" * 9)
    result = remedy("apply", PLAIN, "--plan", plan)
    assert result.status == 1
    assert written(nodes) == [True, False, False]
    assert "no longer" in result.host("node2")["message"]
    assert "not in the plan" in result.host("node3")["message"]
    assert remedy("apply", PLAIN, "--plan", plan, "--limit", "node1").status == 0


def test_a_plan_does_not_cover_another_playbooks_changes(lab, remedy, tmp_path):
    nodes = start(lab, 1)
    remedy("audit", PLAIN, "--out", tmp_path / "plan.json")
    assert remedy("apply", PLAIN.replace("a=1", "a=2"), "--plan", tmp_path / "plan.json").status == 1
    assert written(nodes) == [False]


def test_a_plan_binds_a_commands_input_and_environment(node, remedy):
    playbook = """
    - hosts: nodes
      tasks:
        - {command: {cmd: tee /tmp/said, stdin: "{{ said }}"}, environment: {MODE: "{{ mode }}"}}
    """
    remedy("audit", playbook, "-e", "said=a mode=a", "--out", "plan")
    given = ("said=b mode=a", "said=a mode=b", "said=a mode=a")
    assert [remedy("apply", playbook, "-e", each, "--plan", "plan").status for each in given] == [1, 1, 0]


def test_what_a_plan_shows_as_undetermined_is_applied(lab, remedy):
    nodes = lab.start(3)
    playbook = """
    - hosts: node1,node2
      tasks:
        - {command: echo shared, run_once: true, register: once}
        - copy: {dest: /tmp/made, content: "{{ once.stdout }}"}
    - hosts: node3
      tasks:
        - {copy: {dest: /tmp/made, content: real}, when: not ansible_check_mode}
    """
    remedy("audit", playbook, "--out", "plan", "--limit", "node1")
    assert remedy("apply", playbook, "--plan", "plan", "--limit", "node3").status == 1
    assert remedy("audit", playbook, "--out", "plan").tasks("node3")[0]["status"] == "undetermined"
    assert remedy("apply", playbook, "--plan", "plan").status == 0
    assert [node.read("/tmp/made") for node in nodes] == [b"shared", b"shared", b"real"]


def converse(lab, argv, answer, meanwhile=lambda: None):
    ours, theirs = pty.openpty()
    process = lab.popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    screen, answered = b"", False
    while select.select([ours], [], [], 60)[0]:
        try:
            screen += os.read(ours, 65536)
        except OSError:
            break
        if b"[y/N]" in screen and not answered:
            meanwhile()
            os.write(ours, answer)
            answered = True
    os.close(ours)
    return process.wait(), screen.decode()


def test_a_terminal_is_asked_once_and_gets_only_what_it_saw(lab, tmp_path):
    nodes = start(lab, 2)
    (tmp_path / "p.yml").write_text(PLAIN)
    argv = ["remedy", "apply", tmp_path / "p.yml", "-i", lab.inventory]

    status, screen = converse(lab, argv, b"n\n")
    assert (status, written(nodes), screen.count("[y/N]")) == (3, [False, False], 1)
    assert "\x1b[32m+a=1" in screen.partition("[y/N]")[0]

    status, screen = converse(lab, argv, b"y\n", lambda: nodes[1].write("/etc/app.conf", "edited\n"))
    assert (status, written(nodes)) == (1, [True, False])
    assert "not in the plan that was approved" in screen

    status, screen = converse(lab, [*argv, "--yes"], b"")
    assert (status, written(nodes), "[y/N]" in screen) == (0, [True, True], False)

    status, screen = converse(lab, ["remedy", "rollback", "-i", lab.inventory], b"y\n")
    assert (status, written(nodes), screen.count("[y/N]")) == (0, [True, False], 1)


def test_the_time_that_was_approved_is_the_time_that_is_written(lab, node, tmp_path):
    task = "copy: {dest: /tmp/made, content: '{{ ansible_date_time.iso8601_micro }}'}"
    (tmp_path / "p.yml").write_text(f"- {{hosts: nodes, tasks: [{task}]}}")
    status, screen = converse(lab, ["remedy", "apply", tmp_path / "p.yml", "-i", lab.inventory], b"y\n")
    assert status == 0
    assert f"+{node.sh('cat /tmp/made')}" in screen.partition("[y/N]")[0]


@pytest.mark.parametrize(
    ("keywords", "broken", "reached"),
    [
        ("serial: [1, 100%]", [1], [True, False, False, False]),
        ("serial: 2", [1], [True, True, True, True]),
        ("serial: 50%\n  max_fail_percentage: 49", [1], [True, True, False, False]),
        ("serial: 50%\n  max_fail_percentage: 50", [1], [True, True, True, True]),
    ],
)
def test_a_failed_cohort_stops_those_after_it(lab, remedy, keywords, broken, reached):
    nodes = start(lab, 4)
    for number in broken:
        nodes[number - 1].run("mount --bind -o ro /etc/app.conf{,}")
    result = remedy("apply", PLAYBOOK.replace("KEYWORD: VALUE", keywords))
    assert (result.status, written(nodes)) == (1, reached)
    for node, was_reached in zip(nodes, reached, strict=True):
        assert was_reached or "node1 failed" in result.host(node)["message"]


@pytest.mark.parametrize("keyword", ["any_errors_fatal: true", "max_fail_percentage: 10"])
def test_a_fatal_error_stops_the_others_before_they_write(lab, remedy, keyword):
    nodes = start(lab, 3, without_conf=[2])
    result = remedy("apply", PLAYBOOK.replace("KEYWORD: VALUE", keyword), "--forks", "1")
    assert (result.status, written(nodes)[::2]) == (1, [False, False])
    assert "node2 failed" in result.host("node3")["message"]


PEERS = """
- hosts: nodes
  become: true
  vars: {cluster_subnet: 10.77.0.0/16}
  tasks:
    - copy: {dest: /etc/first, content: x}
    - etc_hosts: {group: nodes}
"""


def test_a_peer_list_is_whole_whatever_the_limit_and_the_forks(lab, remedy):
    first, *others = lab.start(3)
    before = [node.snapshot() for node in others]
    assert remedy("apply", PEERS, "--limit", "node1", "--forks", "1").status == 0
    assert [first.sh(f"getent hosts {node.name}").split()[0] for node in others] == [
        n.address for n in others
    ]
    assert [node.snapshot() for node in others] == before


def test_a_member_that_is_down_fails_the_task_that_needs_it_by_name(lab, remedy):
    first, second = lab.start(2)
    second.stop()
    hosts = first.read("/etc/hosts")
    result = remedy("apply", PEERS, "--limit", "node1", "-T", "1")
    assert [task["status"] for task in result.tasks()] == ["changed", "failed"]
    assert "node2" in result.tasks()[1]["message"]
    assert first.read("/etc/hosts") == hosts
    # Where the inventory has the address, the member is not needed.
    assert remedy("apply", PEERS.replace("cluster_subnet", "unused"), "-T", "1").status == 4
    assert second.address in first.read("/etc/hosts").decode()


def test_a_node_waits_for_what_a_slower_peer_registers(lab, remedy):
    nodes = lab.start(3)
    playbook = """
    - hosts: nodes
      tasks:
        - shell: "[ $(hostname) != node3 ] || sleep 1; hostname"
          register: said
          changed_when: false
        - copy:
            dest: ~/peers
            content: "{{ groups.nodes | map('extract', hostvars, ['said', 'stdout']) | join(' ') }}
              {{ groups.nodes | map('extract', hostvars, 'ansible_hostname') | join(' ') }}"
    """
    assert remedy("apply", playbook, "--forks", "2").status == 0
    assert {node.read("/home/ops/peers") for node in nodes} == {b"node1 node2 node3 node1 node2 node3"}


def test_an_audit_marks_what_lies_behind_an_action(node, remedy):
    playbook = """
    - hosts: nodes
      tasks:
        - {shell: "echo made > ~/made; echo 7", register: made}
        - {copy: {dest: ~/number, content: "{{ made.stdout }}"}}
        - {lineinfile: {path: ~/made, line: more}}
        - {copy: {dest: ~/plain, content: x}}
    """
    before = node.snapshot()
    audit = remedy("audit", playbook)
    assert node.snapshot() == before
    found = [(task["status"], task["provisional"]) for task in audit.tasks()]
    assert found == [("drifted", False), ("undetermined", True), ("undetermined", True), ("drifted", True)]
    assert audit.tasks()[0]["changes"][0]["notes"] == ["cannot be undone"]
    assert remedy("apply", playbook).status == 0
    assert node.sh("cat /home/ops/number /home/ops/made") == "7made\nmore"


def test_a_handler_that_was_missed_is_made_up_for(node, remedy):
    playbook = """
    - hosts: nodes
      tasks:
        - {copy: {dest: ~/conf, content: x}, notify: reload}
        - {command: test -e /home/ops/mended, changed_when: false}
      handlers:
        - {name: reload, shell: echo ran >> ~/reloads}
    """
    assert remedy("apply", playbook).status == 1
    node.write("/home/ops/mended", "")
    assert json.dumps(remedy("audit", playbook).tasks()).count("reloads") == 1
    assert [remedy("apply", playbook).status for _ in range(2)] == [0, 0]
    assert node.read("/home/ops/reloads") == b"ran\n"


def test_a_failure_stops_the_next_write_and_not_the_one_that_all_have_met_for():
    cohort = Cohort(Scheduler(2), ["quick", "slow"], tolerated=0)
    for name in cohort.names:
        cohort.reach(name, (1,))
    assert cohort.meet((1,))
    cohort.failed.append("quick")
    cohort.reach("quick", FINISHED)
    assert cohort.meet((1,))
    cohort.reach("slow", (2,))
    assert not cohort.meet((2,))
