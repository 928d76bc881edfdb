"""`audit --local`. These audits run on the test's machine, and look only at a temporary folder."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest

from lab.slurm import REMEDY, start_with_remedy
from remedy.common.errors import InputError
from remedy.engine.fleet import local as this_node
from remedy.engine.options import Options
from remedy.engine.variables.layers import RunVariables
from remedy.inventory import load_inventory
from tests.support import Result

FLEET = """
[gpu]
a ansible_host=127.0.0.2 rack=1
b ansible_host=127.0.0.3 rack=2
c ansible_host=127.0.0.4 rack=3
[gpu:vars]
kind=trainer
[storage]
s ansible_host=127.0.0.5
"""


@pytest.fixture
def local(tmp_path):
    """Runs as host `name` in a prolog's environment: no PATH, HOME or locale."""

    def run(tasks, *options, name="b", head="hosts: gpu", before=""):
        play = f"{before}- {head}\n  tasks:\n{indent(dedent(tasks), '    ')}"
        (tmp_path / "play.yml").write_text(play)
        (tmp_path / "hosts").write_text(FLEET)
        argv = [Path(sys.executable).with_name("remedy"), "audit", "--local", "play.yml", "-i", "hosts"]
        environment = {"SLURMD_NODENAME": name, "PYTHONPROFILEIMPORTTIME": "1"}
        done = subprocess.run(
            [*argv, *options], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert "remedy.engine.run" in done.stderr
        assert "paramiko" not in done.stderr
        said = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
        return Result(done.returncode, done.stdout, "\n".join(said))

    return run


def outcomes(result, host="b"):
    return {task["name"]: (task["status"], task["message"]) for task in result.tasks(host)}


def test_own_variables_and_the_inventory_s_lists_hold(local):
    result = local(
        """
        - {name: own, debug: {msg: "{{ inventory_hostname }} {{ rack }} {{ kind }} {{ group_names }}"}}
        - {name: racks, debug: {msg: "{{ groups.gpu | map('extract', hostvars, 'rack') | join }}"}}
        - {name: play, debug: {msg: "{{ ansible_play_hosts | join }} {{ ansible_play_batch | join }}"}}
        - {set_fact: {mine: 7}}
        - {name: self, debug: {msg: "{{ hostvars.b.mine }} {{ hostvars.b.ansible_kernel }}"}}
        """,
        "--json",
        head="hosts: gpu\n  serial: 2",
    )
    assert result.status == 0, result
    assert list(result.json["hosts"]) == ["b"]
    said = {name: message for name, (_, message) in outcomes(result).items() if message}
    assert said == {
        "own": "b 2 trainer ['gpu']",
        "racks": "123",
        "play": "abc ab",
        "self": f"7 {os.uname().release}",
    }


def test_what_needs_other_nodes_is_left_out_and_is_no_drift(local, tmp_path):
    (tmp_path / "more.yml").write_text("- set_fact: {included: 1}\n")
    result = local(
        f"""
        - name: facts
          copy:
            dest: {tmp_path}/peers
            content: "{{% for h in groups.gpu %}}{{{{ hostvars[h].ansible_kernel | d }}}}{{% endfor %}}"
          register: written
          notify: restart
        - {{name: reader, fail: {{msg: x}}, when: written is not defined or written.changed}}
        - name: loop
          set_fact: {{kernels: "{{{{ kernels | default([]) + [hostvars[item].ansible_kernel] }}}}"}}
          loop: [b, c]
        - {{name: shorter, debug: {{msg: "{{{{ kernels }}}}"}}}}
        - {{name: registered, debug: {{msg: "{{{{ hostvars.a.written | default('none') }}}}"}}}}
        - {{name: other play, debug: {{msg: "{{{{ hostvars.s.export | default('none') }}}}"}}}}
        - {{name: same, check_same: {{group: gpu, value: "{{{{ ansible_kernel }}}}"}}}}
        - {{name: reach, check_reachable: {{group: gpu, ports: [60000]}}}}
        - {{name: table, rank_table: {{group: gpu, dest: {tmp_path}/table.json}}}}
        - {{name: once, set_fact: {{token_of_first: 1}}, run_once: true}}
        - {{name: after once, debug: {{var: token_of_first}}}}
        - {{name: include, include_tasks: more.yml, when: hostvars.a.ansible_kernel == 'x'}}
        - {{name: after include, debug: {{msg: "{{{{ included | default(0) }}}}"}}}}
        - {{name: own, file: {{path: {tmp_path}, state: directory}}}}
        - {{name: end, meta: end_host, when: hostvars.a.ansible_kernel == 'x'}}
        - {{name: perhaps, fail: {{msg: x}}}}
        """,
        "--json",
        head="hosts: gpu\n  any_errors_fatal: true\n  handlers: [{name: restart, command: 'true'}]",
        before="- {hosts: storage, tasks: [set_fact: {export: /data}]}\n",
    )
    assert (result.status, result.host("b")["status"]) == (0, "ok"), result
    found = outcomes(result)
    assert found.pop("own") == ("ok", "")
    assert {status for status, _ in found.values()} == {"skipped"}
    assert {name: message.removeprefix("left out: ") for name, (_, message) in found.items()} == {
        "facts": "it needs a",
        "reader": "'written' comes from a task that was left out",
        "loop": "it needs c",
        "shorter": "'kernels' comes from a task that was left out",
        "registered": "it needs 'written' of a",
        "other play": "it needs 'export' of s",
        "same": "it needs a,c",
        "reach": "it needs a,c",
        "table": "it needs a,c",
        "once": "it runs once, on a",
        "after once": "'token_of_first' comes from a task that was left out",
        "include": "it needs a",
        "after include": "'included' comes from a task that was left out",
        "end": "it needs a\nso is the rest of the play",
    }
    assert not any(task["provisional"] for task in result.tasks("b"))


@pytest.mark.parametrize(
    "include",
    [
        'include_tasks: "rack{{ rack }}.yml"',
        '{include_tasks: "{{ item }}.yml", loop: ["rack{{ rack }}"]}',
        "include_tasks: \"rack{{ rack if ansible_kernel | default('') else 2 }}.yml\"",
        'include_tasks: "{{ kind }}.yml"',
    ],
    ids=["variable", "loop", "fact", "nested"],
)
def test_what_only_another_node_s_include_sets_is_not_taken_for_unset(local, tmp_path, include):
    (tmp_path / "trainer.yml").write_text('- include_tasks: "rack{{ rack }}.yml"')
    (tmp_path / "rack1.yml").write_text("- set_fact: {serves: true}")
    (tmp_path / "rack2.yml").write_text("[]")
    result = local(
        f"""
        - {include}
        - name: list
          debug: {{msg: "{{{{ groups.gpu | map('extract', hostvars, 'serves') | map('d', 0) | list }}}}"}}
        - name: address
          debug: {{msg: "{{{{ hostvars.a.cluster_address | d(hostvars.a.ansible_host) }}}}"}}
        - {{name: unset, debug: {{msg: "{{{{ hostvars.a.spare | default('no') }}}}"}}}}
        """,
        "--json",
    )
    found = outcomes(result)
    assert found["list"] == ("skipped", "left out: it needs 'serves' of a")
    assert found["address"] == ("ok", "127.0.0.2")
    assert found["unset"][0] == ("skipped" if "ansible_kernel" in include else "ok")


def test_the_first_host_runs_a_run_once_task_and_drift_names_this_node(local, tmp_path):
    result = local(f"- {{file: {{path: {tmp_path}/new, state: directory}}, run_once: true}}", name="a")
    assert result.status == 3, result
    assert "remedy apply play.yml -i hosts -l a\n" in result.stdout
    assert not (tmp_path / "new").exists()


def test_a_node_in_no_play_is_an_error(local):
    result = local("- debug: {msg: x}", "--json", name="s")
    assert (result.status, result.stdout) == (2, "")
    assert result.stderr == (
        "error: play.yml:1: this machine is s (in all, storage), and no play is for it: they are for 'gpu'"
    )


@pytest.mark.parametrize(
    ("hosts", "hostname", "slurm", "limit", "expected"),
    [
        ("n1\nn2", "n1", "n2", None, "n2"),
        ("n1\nn2", "n1", "other", None, "n1"),
        ("n1\nn2", "n1", "n1", "n2", "n2"),
        ("n1\nn10", "N1.site", "", None, "n1"),
        ("n1.site\nn10.site", "n1", "", None, "n1.site"),
        ("n1.east\nn1.west", "n1.west", "", None, "n1.west"),
        ("n1\nn1.east", "n1", "", None, "n1"),
        ("n1.east\nn1.west", "n1", "", None, "cannot tell which host this machine is: its host name n1 fits"),
        ("[e]\nn1.east\nn2.east\n[w]\nn1.west", "n1", "", "e", "n1.east"),
        ("n1.east", "n1.west", "", None, "this machine is no host in the inventory"),
        ("a ansible_host=n1.site\nb", "n1", "", None, "a"),
        ("a ansible_host=10.0.0.8\nb ansible_host=10.0.0.9", "x", "", None, "b"),
        ("a\nb cluster_address=FD00:0::9", "x", "", None, "b"),
        ("10.0.0.8\n10.0.0.9", "10", "", None, "10.0.0.9"),
        ("a ansible_host={{nowhere}}\nb ansible_host=10.0.{{0}}.9", "x", "", None, "b"),
        ("a ansible_host=10.0.0.9\nb ansible_host=10.0.0.9", "x", "", None, "cannot tell which host"),
        ("n1\nbox ansible_connection=docker ansible_host=x", "x", "", None, "this machine is no host"),
        ("localhost", "x", "", None, "localhost"),
        ("localhost\nn1", "localhost.localdomain", "", None, "this machine is no host in the inventory"),
        ("n1\nn2\nn3", "n3", "", "n1,n2", "this machine is no host within --limit n1,n2"),
    ],
)
def test_which_host_this_machine_is(tmp_path, monkeypatch, hosts, hostname, slurm, limit, expected):
    (tmp_path / "hosts.ini").write_text(hosts)
    variables = RunVariables(load_inventory([str(tmp_path / "hosts.ini")]), Options())
    monkeypatch.setenv("SLURMD_NODENAME", slurm)
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", hostname, "", "", "")))
    monkeypatch.setattr(this_node, "_held_addresses", lambda: dict.fromkeys(["10.0.0.9", "fd00::9"]))
    if " " in expected:
        with pytest.raises(InputError, match=expected):
            this_node.this_host(variables, limit)
    else:
        assert this_node.this_host(variables, limit) == expected


def test_a_node_sees_what_the_controller_sees(lab, remedy):
    """Root on the node, found by its address, judges the home of the user whom the controller logs in as."""
    (node,) = start_with_remedy(lab, 1)
    playbook = """
        - hosts: all
          tasks:
            - copy: {dest: "~/note", content: "{{ inventory_hostname }}"}
            - shell_env: {exports: {RANKS: "{{ groups.all | length }}"}}
            - {etc_hosts: {group: all}, become: true}
    """
    inventory = f"x ansible_host={node.address} ansible_user=ops\ny ansible_host=10.77.0.99\n"
    node.write("/srv/play.yml", dedent(playbook))
    node.write("/srv/hosts", inventory)

    def local():
        done = node.run(
            f"cd /; env -i {REMEDY} audit --local --json /srv/play.yml -i /srv/hosts", check=False
        )
        return Result(done.returncode, done.stdout, done.stderr)

    start, before = node.snapshot(), local()
    assert before.status == 3, before
    assert node.snapshot() == start
    assert b"Accepted" not in node.read("/var/log/sshd.log")
    applied = remedy("apply", playbook, "-l", "x", inventory=inventory)
    assert applied.status == 0, applied
    assert before.diffs("x") == applied.diffs("x")
    assert "10.77.0.99" in before.diffs("x")[-1]
    assert local().status == 0


@pytest.mark.slow
def test_a_node_s_containers_are_its_share(lab):
    (node,) = start_with_remedy(lab, 1)
    node.start_docker(python=True)
    node.run("docker run -d --name train train-py:1 sleep 1000 && docker exec train mkdir /inside")
    box = "ansible_connection=docker ansible_host=train"
    node.write("/srv/hosts", f"node1\nnode2\nbox1 {box} remedy_via=node1\nbox2 {box} remedy_via=node2\n")
    node.write("/srv/play.yml", "- {hosts: all, tasks: [file: {path: /inside, state: directory}]}")
    done = node.run(f"env -i {REMEDY} audit --local --json /srv/play.yml -i /srv/hosts", check=False)
    hosts = Result(done.returncode, done.stdout, done.stderr).json["hosts"]
    assert {name: host["status"] for name, host in hosts.items()} == {"node1": "drifted", "box1": "ok"}
