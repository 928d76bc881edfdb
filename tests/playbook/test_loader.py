from pathlib import Path

import pytest

from remedy.common.errors import InputError
from remedy.engine.play.handlers import answering
from remedy.playbook.arguments import bind
from remedy.playbook.loader import load_playbook
from remedy.playbook.plays import Guarded, Meta, Task, walk
from remedy.playbook.tags import is_selected
from remedy.playbook.templating.scope import Scope
from remedy.shipped import playbook_names


def tasks_of(play):
    return [entry for entry in walk(play.steps) if isinstance(entry, Task)]


def scope_of(play, task, **facts):
    layers = [task.parameters, facts, task.variables, play.variables, task.defaults, play.defaults]
    return Scope(layers, task.folders)


def messages(play, tags=(), **facts):
    scopes = [(task, scope_of(play, task, **facts)) for task in tasks_of(play) if is_selected(task, tags, ())]
    return [scope.value(bind(task, scope).msg) for task, scope in scopes if scope.holds(task.when)]


def test_keywords_are_inherited_and_the_innermost_wins(load):
    [play] = load("""
        - hosts: [a, "!b"]
          become: Yes
          tags: p
          environment: {A: 1}
          remote_user: ops
          serial: [1, 50%]
          max_fail_percentage: 10
          tasks:
            - block:
                - debug: msg=one
                  when: inner
                  become: false
                  tags: "t, u"
                  environment: "{{ more }}"
                  vars: {v: task}
                - debug: msg=two
              when: outer
              vars: {v: block, w: block}
              no_log: true
              diff: false
              check_mode: false
              notify: h
          handlers: [{name: h, debug: }]
        """)
    one, two = tasks_of(play)
    assert (play.hosts, play.defaults, play.max_fail_percentage) == ("a,!b", {"ansible_user": "ops"}, 10)
    assert (one.when, one.become, one.tags) == (("outer", "inner"), False, {"p", "t", "u"})
    assert (one.variables, one.environment) == ({"v": "task", "w": "block"}, ({"A": "1"}, "{{ more }}"))
    assert (two.become, two.no_log, two.show_diff, two.runs_in_audit) == (True, True, False, True)
    assert (two.notify, play.handlers[0].notify, two.origin.line) == (("h",), (), 16)


def test_parts_come_in_order_with_a_flush_after_each(load):
    [play] = load(
        """
        - hosts: all
          post_tasks: [debug: msg=post]
          tasks: [{block: [debug: msg=body], rescue: [debug: msg=rescue], always: [debug: msg=always]}]
          roles: [r]
          pre_tasks: [debug: msg=pre]
        """,
        {"roles/r/tasks/main.yaml": "- debug: msg={{ role_name }}"},
    )
    assert [type(step) for step in play.steps] == [Task, Meta, Task, Guarded, Meta, Task, Meta]
    assert messages(play) == ["pre", "r", "body", "rescue", "always", "post"]
    assert is_selected(play.steps[1], ["other"], ["always"])


@pytest.mark.parametrize(
    ("loop", "items"),
    [
        ("loop: [1, a]", [1, "a"]),
        ("with_list: '{{ d | list }}'", ["a"]),
        ("with_dict: {a: '{{ d.a }}'}", [{"key": "a", "value": 1}]),
        ("with_dict: '{{ u | default(d) }}'", [{"key": "a", "value": 1}]),
    ],
)
def test_loops(load, loop, items):
    [play] = load(f"- hosts: all\n  tasks:\n  - debug:\n    {loop}\n    loop_control: {{loop_var: x}}")
    [task] = tasks_of(play)
    assert (Scope([{"d": {"a": 1}}]).value(task.loop.items), task.loop.variable) == (items, "x")


ROLES = {
    **{f"roles/{role}/defaults/main.yml": f"d: {role}" for role in ("a", "b", "c", "common")},
    **{f"roles/{role}/vars/main.yml": f"v: {role}" for role in ("a", "b", "c", "common")},
    **{f"roles/{role}/meta/main.yml": "dependencies: [common]" for role in "ab"},
    **{
        f"roles/{role}/tasks/main.yml": f"- debug: msg='{role} {{{{ d }}}} {{{{ v }}}} {{{{ f }}}}'"
        for role in ("a", "b", "c", "common")
    },
    "sub.yml": "- debug: msg='sub {{ f }}'",
}
PRECEDENCE = """
    - hosts: all
      gather_facts: false
      vars: {v: play, facts_first: true}
      pre_tasks:
        - {set_fact: f=fact, tags: never, when: facts_first}
      roles:
        - {role: a, when: false}
        - {role: b, vars: {f: entry, v: entry}}
        - {role: b, vars: {f: entry, v: entry}}
        - common
        - {role: common, f: parameter}
      tasks:
        - debug: msg="play {{ d }} {{ v }}"
        - {import_tasks: sub.yml, vars: {f: import}}
        - {include_tasks: sub.yml, vars: {f: include}}
        - {import_role: name=c, vars: {f: import, v: import}}
        - {include_role: name=c, vars: {f: include}}
        - {block: [import_role: name=c], vars: {v: block}}
        - import_role: name=a
    """
PRECEDENCE_GIVES = [
    *("common common common fact", "b b entry fact", "common common common parameter", "play a a"),
    *("sub fact", "sub include", "c c import fact", "c c c include", "c c block fact", "a a a fact"),
]


def test_precedence_of_roles_imports_and_includes(load):
    assert messages(load(PRECEDENCE, ROLES)[0], f="fact") == PRECEDENCE_GIVES


@pytest.mark.slow
def test_ansible_has_the_same_precedence(write, ansible_playbook):
    write({"site.yml": PRECEDENCE, **ROLES})
    lines = ansible_playbook("site.yml", "--tags=all,never").splitlines()
    assert [line.split('"')[3] for line in lines if '"msg"' in line] == PRECEDENCE_GIVES


@pytest.mark.parametrize(
    ("tags", "roles"), [([], "common a b"), (["b"], "common b"), (["a", "b"], "common a b")]
)
def test_a_shared_dependency_runs_once_under_any_tags(load, tags, roles):
    [play] = load("- {hosts: all, roles: [{role: a, tags: a}, {role: b, tags: b}]}", ROLES)
    assert [message.split()[0] for message in messages(play, tags, f=0)] == roles.split()


def test_a_roles_handlers_and_files(load):
    files = {
        "roles/r/tasks/main.yml": "- {import_tasks: more.yml, notify: ['r : {{ unit }}', topic]}",
        "roles/r/tasks/more.yml": "- debug: msg={{ lookup('file', 'f') }}",
        "roles/r/handlers/main.yml": "- {name: '{{ unit }}', debug: , listen: topic}\n- {name: old, debug: }",
        "roles/r/defaults/main/a.yml": "unit: sshd",
        "roles/r/files/f": "the role's",
        "files/f": "the play's",
    }
    [play] = load("- {hosts: all, roles: [r], handlers: [{name: old, debug: msg=new}]}", files)
    assert (messages(play), tasks_of(play)[0].notify) == (["the role's"], ("r : sshd", "topic"))
    assert (play.handlers[0].name, play.handlers[0].listen) == ("sshd", ("topic", "r : sshd"))
    assert [handler.validated.msg for handler in answering(play.handlers, "old")] == ["new"]


def test_handlers_of_listed_roles_come_first_and_of_imported_roles_last(load):
    files = {f"roles/{role}/handlers/main.yml": f"- {{name: {role}, debug: }}" for role in "ab"}
    [play] = load(
        "- {hosts: a, pre_tasks: [import_role: name=a], roles: [b], handlers: [{name: c, debug: }]}", files
    )
    assert [handler.name for handler in play.handlers] == ["b", "c", "a"]


def test_an_includes_condition_and_tags_stop_at_it(load):
    [play] = load(
        """
        - hosts: all
          tags: play
          tasks:
            - include_tasks: {file: "{{ kind }}.yml", apply: {become: true}}
              when: wanted
              tags: own
        """,
        {"x.yml": "- debug:", "bad.yml": "- {debug: , notify: nobody}"},
    )
    include = play.steps[0]
    [task] = include.load("x.yml")
    assert (include.when, include.tags, include.known) == (("wanted",), {"play", "own"}, ())
    assert (task.when, task.tags, task.become) == ((), {"play"}, True)
    assert include.load("x.yml")[0] is task
    for _ in range(2):
        with pytest.raises(InputError, match=r"bad\.yml:1: no handler answers 'nobody'"):
            include.load("bad.yml")


def test_imported_playbooks_and_vars_files(load):
    files = {
        "sub/p.yml": """
            - hosts: all
              vars: {x: play, y: play}
              vars_files: [[none.yml, "{{ kind }}.yml"]]
              tasks: [debug: "msg='{{ x }} {{ y }}'"]
            """,
        "sub/vars/k.yml": "y: file",
    }
    site = "- {ansible.builtin.import_playbook: sub/p.yml, vars: {x: import, y: import}, tags: t, when: go}"
    [play] = load(site, files, kind="k")
    assert (messages(play, ["t"], go=True), messages(play, go=False)) == (["import file"], [])
    assert play.folder == Path("sub").absolute()


def test_every_shipped_playbook_can_be_imported_by_name(load):
    for name in playbook_names():
        assert load(f"- import_playbook: {name}")[0].steps


def test_a_windows_file_gives_the_same_plays(write):
    source = "\ufeff---\n# 训练节点\n- hosts: all\n  tasks:\n  - debug:\n      msg: |\n        a\n"
    Path("site.yml").write_text(source, newline="\r\n")
    assert messages(load_playbook(Path("site.yml"))[0]) == ["a\n"]
