"""Secrets stay out of every report, and what a node sends stays data."""

import pytest

SECRETS = (
    "hunter2-inventory",
    "hunter2-extra",
    "hunter2-nolog",
    "hunter2-context",
    "hunter2-nodiff",
    "hunter2-env",
)
PLAYBOOK = """
- hosts: nodes
  become: true
  tasks:
    - name: "Log in with {{ db_password }}"
      copy: {dest: /etc/a, content: "login {{ db_password }} {{ hub.token }}\\n"}
    - {copy: {dest: /etc/b, content: hunter2-nolog}, no_log: true}
    - lineinfile: {path: /etc/existing, line: added}
    - {copy: {dest: /etc/c, content: hunter2-nodiff}, diff: false}
    - shell: "cat /proc/[0-9]*/cmdline > /run/command-lines; echo $HF_TOKEN {{ db_password }}; exit 1"
      environment: {HF_TOKEN: hunter2-env}
      ignore_errors: true
    - debug: {var: hub}
"""


def test_secrets_reach_no_report_plan_or_command_line(lab, node, remedy, tmp_path):
    node.write("/etc/existing", "export WANDB_API_KEY=hunter2-context\n")
    inventory = lab.inventory.read_text() + "\n[all:vars]\ndb_password=hunter2-inventory\n"
    (tmp_path / "extra.yml").write_text("hub: {token: hunter2-extra}")
    options = ["-e", "@extra.yml", "-v"]
    runs = [
        remedy("audit", PLAYBOOK, *options, "--out", "plan", inventory=inventory),
        remedy("audit", PLAYBOOK, *options, inventory=inventory, json=False),
        remedy("apply", PLAYBOOK, *options, inventory=inventory),
        remedy("history"),
        remedy("rollback", "--dry-run", json=False),
    ]
    assert [run.status for run in runs] == [3, 3, 0, 0, 3]
    assert node.read("/etc/a") == b"login hunter2-inventory hunter2-extra\n"
    assert "+added" in runs[0].stdout
    assert runs[2].tasks()[4]["message"] == "exit status 1: ******** ********"
    seen = [run.stdout + run.stderr for run in runs]
    seen += [(tmp_path / "plan").read_text(), node.read("/run/command-lines").decode()]
    seen.append(node.sh("cat /var/lib/remedy/runs/*/log"))
    assert [(index, secret) for index, text in enumerate(seen) for secret in SECRETS if secret in text] == []
    assert node.sh("stat -c %a /var/lib/remedy /var/lib/remedy/runs/*") == "700\n700"


def test_what_a_node_sends_is_not_rendered_and_cannot_steer_the_terminal(node, remedy):
    node.write("/etc/odd", "{{ 6 * 7 }} \x1b]0;title\x07\x1b[2Jwiped\x9b\n")
    playbook = """
    - hosts: nodes
      become: true
      tasks:
        - {command: cat /etc/odd, register: odd, changed_when: false}
        - set_fact: {kept: "{{ odd.stdout }}"}
        - debug: {msg: "{{ kept }}"}
        - lineinfile: {path: /etc/odd, line: more}
    """
    text = remedy("audit", playbook, json=False).stdout
    assert text.count("{{ 6 * 7 }} wiped") == 2
    assert not {"\x1b", "\x07", "\x9b"} & set(text)


@pytest.mark.parametrize("command", ["yes", "head -c 9000000 /dev/zero | tr '\\0' x >&2; exit 1"])
def test_what_a_node_sends_is_bounded(node, remedy, command):
    result = remedy("apply", f"- hosts: nodes\n  tasks:\n    - shell: |\n        {command}\n")
    assert (result.status, result.tasks()[0]["status"]) == (1, "failed")
    assert len(result.stdout) < 100_000


def test_secrets_inside_values_are_masked_and_the_cause_beside_them_is_not(node, remedy):
    node.run("echo hunter2-looped > /tmp/kept")
    playbook = """
    - hosts: nodes
      vars:
        text: '[{"db": {"token": "hunter2-parsed"}}]'
      tasks:
        - set_fact: {app: {password: hunter2-fact}}
        - {command: "cat {{ item }}", loop: [/tmp/kept], register: read, no_log: true, changed_when: false}
        - debug: {msg: "{{ app.password }} {{ read.results[0].stdout }}"}
        - {debug: {msg: "got {{ item.db.token }}"}, loop: "{{ text | from_json }}"}
        - {command: "false", loop: [{password: hunter2-item, name: ada}]}
    """
    result = remedy("apply", playbook)
    assert "hunter2" not in result.stdout
    assert result.tasks()[-1]["message"] == "{'name': 'ada'}: exit status 1"


def test_a_peers_secret_and_a_secret_path_reach_no_report_history_or_rollback(lab, node, remedy):
    inventory = lab.inventory.read_text() + "\n[others]\nabsent hub_token=hunter2-peer\n"
    playbook = """
    - hosts: nodes
      vars: {db_password: hunter2-own}
      tasks:
        - copy: {dest: /tmp/from-peer, content: "{{ hostvars.absent.hub_token }}"}
        - copy: {dest: "/tmp/{{ db_password }}", content: x}
        - {copy: {dest: /tmp/hunter2-nolog, content: x}, no_log: true}
    - hosts: nodes
      vars: {other_password: hunter2-include}
      tasks:
        - include_tasks: "{{ other_password }}.yml"
    """
    runs = [remedy("apply", playbook, inventory=inventory), remedy("history"), remedy("rollback")]
    assert [(run.status, len(run.stdout) > 200) for run in runs] == [(1, True), (0, True), (0, True)]
    assert [run for run in runs if "hunter2" in run.stdout] == []
    assert node.sh("ls /tmp") == ""
