"""Playbooks beside an inventory whose hosts are all this machine. Only audits run."""

from pathlib import Path

import pytest

import remedy
from remedy.common.errors import InputError
from remedy.formats.container.activity import AGENT

HOSTS = """
[gpu]
node1 rack=1
node2 rack=2 {own}
[gpu:vars]
ansible_connection=local
"""


@pytest.fixture
def audit(write):
    def audit(playbook, own="", files=None, **settings):
        write({"site.yml": playbook, "hosts": HOSTS.format(own=own), **(files or {})})
        return remedy.audit("site.yml", "hosts", **settings)

    return audit


def last_message(report, host="node1"):
    return report.hosts[host].tasks[-1].message


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("ansible_usr", "ansible_user"),
        ("ansible_prot", "ansible_port"),
        ("ansible-host", "ansible_host"),
        ("ANSIBLE_USER", "ansible_user"),
        ("ansilbe_host", "ansible_host"),
        ("ansible_username", "ansible_user"),
        ("ansible_pyhton_interperter", "ansible_python_interpreter"),
        ("ansible_becom", "ansible_become"),
        ("cluster_adress", "cluster_address"),
        ("remedy_vai", "remedy_via"),
    ],
)
def test_a_misspelt_setting_stops_the_run(audit, written, meant):
    with pytest.raises(InputError, match=f"^hosts:3: '{written}' is no setting; did you mean '{meant}'"):
        audit("- hosts: gpu", f"{written}=x")


def test_a_misspelt_setting_of_a_play(audit):
    with pytest.raises(InputError, match=r"^site\.yml:2: 'ansible_usr' is no setting"):
        audit("- hosts: gpu\n  vars: {ansible_usr: ops}")


def test_other_names_are_the_user_s_own(audit):
    names = "scp_extra_args sftp_extra_args su_user su_pass python3_interpreter ssh_pipelining hostname role"
    own = " ".join(f"ansible_{name}=x" for name in names.split())
    report = audit("- {hosts: gpu, tasks: [debug: msg=x]}", f"{own} ansible_users=[1] cluster_address6=::1")
    assert last_message(report, "node2") == "x"


def test_a_setting_may_be_made_from_a_name_like_its_own(audit):
    variables = "ansible_username=ops ansible_user='{{ ansible_username }}'"
    report = audit("- {hosts: gpu, tasks: [debug: var=ansible_user]}", variables)
    assert "ops" in last_message(report, "node2")


def test_a_misspelt_node_of_a_container(audit):
    with pytest.raises(InputError, match=r"^hosts:3: remedy_via of node2 names ndoe1, .* mean 'node1'"):
        audit("- hosts: gpu", "ansible_connection=docker remedy_via=ndoe1")


@pytest.mark.parametrize("name", ["rack", "inventory_hostname", "ansible_os_family", "earlier"])
def test_vars_files_cannot_depend_on_the_host_even_with_a_default(audit, name):
    first = "- {hosts: gpu, tasks: [set_fact: {earlier: 1}]}\n"
    play = f"- hosts: gpu\n  vars_files: [\"{{{{ {name} | default('usual') }}}}.yml\"]"
    with pytest.raises(InputError, match=rf"^site\.yml:3: .* cannot depend on the host, .* '{name}'"):
        audit(first + play, files={"usual.yml": "a: 1"})


def test_vars_files_may_have_a_default_for_an_option(audit):
    play = "- hosts: gpu\n  vars_files: [\"{{ site | default('usual') }}.yml\"]\n  tasks: [debug: var=a]"
    files = {"usual.yml": "a: one", "east.yml": "a: two"}
    assert last_message(audit(play, files=files)).endswith("one")
    assert last_message(audit(play, "site=west", extra_vars={"site": "east"})).endswith("two")


@pytest.mark.parametrize("chosen", ["rack", "rack if ansible_kernel else 0"])
def test_a_peer_is_waited_for_where_its_include_sets_a_variable(audit, chosen):
    """With one fork, node1 would finish before node2 starts."""
    play = f"""
    - hosts: gpu
      tasks:
        - include_tasks: "rack{{{{ {chosen} }}}}.yml"
        - debug: {{msg: "{{{{ hostvars.node2.serves | default('nothing') }}}}"}}
    """
    files = {"rack1.yml": "[]", "rack2.yml": "- set_fact: {serves: data}"}
    assert last_message(audit(play, files=files, forks=1)) == "data"


@pytest.mark.parametrize("between", ["", "- hosts: gpu\n  tasks:\n"], ids=["one play", "two plays"])
@pytest.mark.parametrize(
    ("own", "limit", "message"),
    [
        ("", None, "12"),
        ("skips=1", None, "1"),
        ("", "node1", "needs 'share' of node2, which is outside --limit"),
        ("breaks=1", None, "needs 'share' of node2, which did not get that far"),
    ],
)
def test_a_list_of_what_peers_set_is_never_silently_shorter(audit, between, own, limit, message):
    play = f"""- hosts: gpu
  tasks:
    - {{fail: {{}}, when: breaks is defined}}
    - {{set_fact: {{share: "{{{{ rack }}}}"}}, when: skips is undefined}}
{between}    - debug: {{msg: "{{{{ groups.gpu | map('extract', hostvars, 'rack') | join }}}}"}}
    - debug: {{msg: "{{{{ groups.gpu | map('extract', hostvars, 'share') | select('defined') | join }}}}"}}
"""
    tasks = audit(play, own, limit=limit).hosts["node1"].tasks
    assert [task.message for task in tasks[-2:]] == ["12", message]


def test_templates_inside_an_ini_value_and_a_script_s_are_rendered(audit):
    play = '- {hosts: gpu, tasks: [debug: {msg: "{{ nested.a[0] + 1 }}"}]}'
    assert last_message(audit(play, """nested="{'a': ['{{ rack }}']}\""""), "node2") == "3"
    answer = '{"gpu": {"vars": {"nested": {"a": ["{{ rack }}"]}}}, "_meta": {"hostvars": {}}}'
    Path("script").write_text(f"#!/bin/sh\necho '{answer}'\n")
    Path("script").chmod(0o755)
    assert last_message(remedy.audit("site.yml", ["hosts", "script"])) == "2"


@pytest.mark.parametrize("own", ["ansible_port=0", "ansible_connection=docker remedy_via=!"])
def test_a_bad_setting_names_the_host_s_line_and_not_its_group_s(audit, own):
    hosts = f"[gpu:vars]\nansible_port=22\n[gpu]\nlocalhost {own}"
    with pytest.raises(InputError, match=r"^hosts:4: "):
        audit("- hosts: gpu", files={"hosts": hosts})


@pytest.mark.parametrize(
    ("expression", "meant"),
    [
        ("colur", "colour"),
        ("ansible_hostnme", "ansible_hostname"),
        ("nccl_debug", "NCCL_DEBUG"),
        ("hostvars.ndoe2.rack", "node2"),
        ("hostvars.node2.rakc", "rack"),
        ("lookup('vars', 'rakc')", "rack"),
        ("lookup('template', 'outer.j2')", "inner.j2"),
    ],
)
def test_the_nearest_name_while_running(audit, expression, meant):
    files = {"outer.j2": "{% include 'iner.j2' %}", "inner.j2": ""}
    tasks = f'[set_fact: {{colour: 1}}, debug: {{msg: "{{{{ {expression} }}}}"}}]'
    report = audit(f"- {{hosts: node1, vars: {{NCCL_DEBUG: 1}}, tasks: {tasks}}}", files=files)
    assert last_message(report).endswith(f"did you mean '{meant}'?")


@pytest.mark.parametrize("file", ["rack{{ chosen }}.yml", "{{ playbook_dir }}/{{ 'rack' ~ chosen }}.yml"])
@pytest.mark.parametrize(("own", "limit"), [("", "node1"), ("breaks=1", None)], ids=["limited", "failed"])
def test_what_only_a_missing_peer_s_include_sets_is_not_taken_for_unset(audit, file, own, limit):
    play = f"""
    - hosts: gpu
      vars: {{chosen: "{{{{ rack if ansible_kernel else 0 }}}}"}}
      tasks:
        - {{fail: {{}}, when: breaks is defined}}
        - include_tasks: "{file}"
        - debug: {{msg: "{{{{ hostvars.node2.spare | d('unset') }}}} {{{{ leaked | d('too') }}}}"}}
        - debug: {{msg: "{{{{ hostvars.node2.serves | default('nothing') }}}}"}}
    """
    files = {
        "rack1.yml": "[]",
        "rack2.yml": '- include_tasks: "{{ ansible_system }}.yml"\n- import_role: {name: other}',
        "Linux.yml": "- set_fact: {serves: data}",
        "roles/other/vars/main.yml": "leaked: 1",
        "rack3.yml": "not: tasks",
    }
    unset, needed = (task.message for task in audit(play, own, files, limit=limit).hosts["node1"].tasks[-2:])
    assert (unset, needed.partition(",")[0]) == ("unset too", "needs 'serves' of node2")


def test_the_agent_s_command_line_has_the_mark_that_a_container_s_hold_looks_for(audit):
    play = """
    - hosts: node1
      tasks:
        - {shell: cat /proc/$PPID/cmdline, changed_when: false, register: agent}
        - debug: {msg: "{{ mark in agent.stdout }}"}
    """
    assert last_message(audit(play, extra_vars={"mark": AGENT})) == "True"
