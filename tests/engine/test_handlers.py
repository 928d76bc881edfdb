"""A handler belongs to its playbook, and to a role that the node really ran."""

import hashlib

import pytest

MARKS = "/home/ops/.local/state/remedy/node1/marks"
PLAY = """
- hosts: nodes
  vars: {{unit: {unit}}}
  tasks:
    - {{copy: {{dest: ~/{unit}.conf, content: x}}, notify: restart}}
    - {{fail: , when: breaks | default('') == unit}}
  handlers:
    - {{name: restart, shell: "echo {{{{ unit }}}} >>~/ran"}}
"""
INCLUDES = """
- hosts: nodes
  tasks:
    - {include_role: name=db, when: inventory_hostname == with_db}
    - {copy: {dest: ~/conf, content: x}, notify: restart}
    - {fail: , when: breaks is defined}
  handlers:
    - {name: %s, shell: echo own >>~/ran}
"""


@pytest.fixture
def apply(remedy, tmp_path):
    """Writes the playbook if it is given, and gives the exit status."""
    (tmp_path / "roles/db/handlers").mkdir(parents=True)
    (tmp_path / "roles/db/handlers/main.yml").write_text("- {name: restart, shell: echo db >>~/ran}")

    def apply(name, text=None, variables="unused="):
        if text:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return remedy("apply", name, "-e", variables).status

    return apply


def ran(node):
    return node.sh("cd /home/ops; touch ran; cat ran; rm ran").split()


@pytest.mark.parametrize(
    ("web", "db"),
    [("web.yml", "db.yml"), pytest.param("web/site.yml", "db/site.yml", marks=pytest.mark.slow)],
)
def test_another_playbook_leaves_an_owed_handler_alone(node, apply, web, db):
    node.write("/home/ops/db.conf", "x")
    assert apply(web, PLAY.format(unit="web"), "breaks=web") == 1
    assert (apply(db, PLAY.format(unit="db")), ran(node)) == (0, [])
    assert (apply(web), ran(node), node.sh(f"ls {MARKS}")) == (0, ["web"], "")


@pytest.mark.slow
def test_so_does_another_play_of_the_same_name(node, apply):
    both = PLAY.format(unit="db") + PLAY.format(unit="web")
    assert (apply("site.yml", both, "breaks=web"), ran(node)) == (1, ["db"])
    assert (apply("site.yml"), ran(node)) == (0, ["web"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("checkout/web.yml", PLAY.format(unit="web"), ["web"]),
        ("web.yml", PLAY.format(unit="web").replace("echo", "echo mended"), ["mended", "web"]),
        ("site.yml", "- import_playbook: web.yml", ["web"]),
    ],
    ids=["moved", "mended", "imported"],
)
def test_it_stays_owed_to_its_own_playbook(node, apply, name, text, said):
    assert apply("web.yml", PLAY.format(unit="web"), "breaks=web") == 1
    assert (apply(name, text), ran(node), node.sh(f"ls {MARKS}")) == (0, said, "")


def test_a_mark_that_names_no_playbook_is_honoured(node, apply):
    mark = "owed-" + hashlib.sha256(b"nodes\0restart").hexdigest()[:16]
    assert (apply("site.yml", INCLUDES % "restart", "with_db="), ran(node)) == (0, ["own"])
    node.run(f"touch {MARKS}/{mark}")
    assert (apply("site.yml", None, "with_db="), ran(node), node.sh(f"ls {MARKS}")) == (0, ["own"], "")


def test_an_included_roles_handler_answers_only_where_it_was_included(lab, apply):
    nodes = lab.start(2)
    assert apply("site.yml", INCLUDES % "restart", "with_db=node2") == 0
    assert list(map(ran, nodes)) == [["own"], ["db"]]


@pytest.mark.slow
def test_what_is_owed_goes_to_the_handler_that_was_notified(lab, apply):
    nodes = lab.start(2)
    assert apply("site.yml", INCLUDES % "restart", "with_db=node2 breaks=yes") == 1
    assert apply("site.yml", None, "with_db=node1") == 0
    assert list(map(ran, nodes)) == [["own"], ["db"]]


def test_a_notification_that_only_a_skipped_role_answers_fails(node, apply, remedy):
    result = remedy("apply", INCLUDES % "other", "-e", "with_db=")
    assert (result.status, ran(node)) == (1, [])
    assert "no handler answers 'restart'" in result.tasks()[-1]["message"]
    assert (remedy("apply", INCLUDES % "other", "-e", "with_db=").status, ran(node)) == (0, [])


BY_SERVICE = """
- hosts: nodes
  vars: {svc: web, unit: "{{ svc }}"}
  tasks:
    - {copy: {dest: "~/{{ svc }}.conf", content: x}, notify: restart}
    - {fail: , when: boom is defined}
  handlers:
    - {name: restart, shell: "{{ how | default('echo') }} {{ unit }} >>~/ran"}
"""


@pytest.mark.parametrize("first", ["svc=web boom=1", pytest.param("boom=1", marks=pytest.mark.slow)])
def test_a_run_with_other_values_leaves_an_owed_handler_alone(node, apply, remedy, first):
    assert apply("site.yml", BY_SERVICE, first) == 1
    other = remedy("apply", "site.yml", "-e", "svc=db")
    assert (other.status, ran(node)) == (0, ["db"]) and "'restart' is still owed" in other.stdout
    assert (apply("site.yml", None, "svc=web"), ran(node), node.sh(f"ls {MARKS}")) == (0, ["web"], "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("broken", "variables"),
    [
        (BY_SERVICE, "svc=web how=false"),
        (BY_SERVICE.replace("'echo'", "'false'"), "svc=web"),
        (BY_SERVICE.replace("'echo'", "'false'").replace("{{ unit }}", "x"), "svc=web"),
    ],
    ids=["by -e", "in the playbook", "to read the variable"],
)
def test_a_handler_that_was_corrected_is_run_and_cleared(node, apply, broken, variables):
    assert apply("site.yml", broken, variables) == 1
    assert (apply("site.yml", BY_SERVICE, "svc=web"), ran(node), node.sh(f"ls {MARKS}")) == (0, ["web"], "")
