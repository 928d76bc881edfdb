"""What outlasts the task that made it: `hostvars` kept in a variable, and an action that could not start."""

import json
import subprocess
import sys

import pytest

KEEP = "set_fact: {peers: \"{{ groups.all | map('extract', hostvars) | list }}\"}"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "hosts").write_text(f"n[1:3] ansible_connection=local remedy_state_dir={tmp_path}/state\n")

    def command(words, playbook=None):
        if playbook:
            (tmp_path / "play.yml").write_text(playbook)
        argv = [sys.executable, "-m", "remedy", *words.split(), "-i", "hosts", "--json"]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
        return [host["tasks"][-1] for host in json.loads(done.stdout)["hosts"].values()]

    return command


def test_kept_hostvars_give_facts_in_a_later_play(run):
    playbook = f"""
- hosts: all
  tasks: [{KEEP}]
- hosts: all
  tasks:
    - debug: {{msg: "{{{{ peers | map(attribute='ansible_system') | join(' ') }}}}"}}
"""
    assert [task["message"] for task in run("audit play.yml", playbook)] == ["Linux Linux Linux"] * 3


@pytest.mark.parametrize(("once", "peers"), [(True, "peers"), (False, "hostvars.n1.peers")])
def test_hostvars_that_a_peer_kept_wait_where_their_reader_is(run, once, peers):
    playbook = f"""
- hosts: all
  tasks:
    - {KEEP}
      run_once: {once}
    - {{meta: end_host, when: inventory_hostname == 'n1'}}
    - set_fact: {{own: "{{{{ inventory_hostname }}}}"}}
    - debug: {{msg: "{{{{ {peers}[1:] | map(attribute='own') | join(' ') }}}}"}}
"""
    assert [task["message"] for task in run("audit play.yml", playbook)[1:]] == ["n2 n3"] * 2


def test_a_plan_binds_no_further_than_an_action_that_could_not_start(run, tmp_path):
    playbook = f"""
- hosts: n1
  tasks:
    - {{command: 'true', become: true, become_user: no-such-user, register: ran, ignore_errors: true}}
    - {{copy: {{dest: {tmp_path}/instead, content: x}}, when: ran.failed}}
"""
    run("audit play.yml --out plan.json", playbook)
    assert run("apply play.yml --plan plan.json")[0]["status"] == "changed"


def test_kept_facts_of_peers_are_read_in_a_later_play(run):
    playbook = """
- hosts: all
  tasks: [set_fact: {known: "{{ groups.all | map('extract', hostvars, 'ansible_facts') | list }}"}]
- hosts: all
  tasks:
    - debug: {msg: "{{ known | map(attribute='system') | join(' ') }}"}
"""
    assert [task["message"] for task in run("audit play.yml", playbook)] == ["Linux Linux Linux"] * 3


def test_a_nodes_text_beside_kept_hostvars_stays_text(run):
    playbook = """
- hosts: n1
  tasks:
    - {command: "printf %s%s { '{ 6 * 7 }}'", register: said, changed_when: false}
    - set_fact: {both: ["{{ said.stdout }}", "{{ hostvars }}"]}
    - debug: {msg: "{{ both[0] }} {{ both[1].n2.inventory_hostname }}"}
"""
    assert run("audit play.yml", playbook)[0]["message"] == "{{ 6 * 7 }} n2"
