"""A file that a program has open for writing."""

import pytest

from tests.faults.tripwire import Tripwire
from tests.resources.plays import play

GROW = "- lineinfile: {path: /srv/log, line: first, insertbefore: BOF}"
SHRINK = "- lineinfile: {path: /srv/log, line: stale, state: absent}"


def hold_open(node, redirection=">>"):
    """Gives a function that has the program write a line."""
    node.run("mkfifo /run/said; chown ops /srv/log")
    node.spawn(f"exec 3{redirection}/srv/log; touch /run/open; while :; do cat /run/said >&3; done")
    node.run("until [ -e /run/open ]; do sleep 0.01; done")
    return lambda line: node.run(
        f"echo {line} >/run/said; timeout 5 sh -c 'until grep -q {line} /srv/log; do :; done'"
    )


def test_later_writes_are_kept(node, remedy, python36):
    node.write("/srv/log", "stale\nold\n")
    say = hold_open(node)
    assert remedy("apply", play(GROW)).status == remedy("rollback").status == 0
    say("one")
    assert remedy("apply", play(GROW), "-e", f"ansible_python_interpreter={python36}").status == 0
    say("two")
    assert remedy("apply", play(SHRINK, become=False)).status == 0  # ops cannot see root's process
    say("three")
    assert node.sh("cat /srv/log; ls -A /srv").split() == ["first", "old", "one", "two", "three", "log"]


@pytest.mark.parametrize(("task", "left"), [(GROW, "first\nstale\nold\n"), (SHRINK, "old\n")])
def test_so_is_a_write_in_the_middle_of_the_edit(lab, node, tmp_path, task, left):
    node.write("/srv/log", "stale\nold\n")
    say = hold_open(node)
    tripwire = Tripwire(lab, node, tmp_path, play(task))
    controller = tripwire.start("_overwrite")
    say("meanwhile")
    tripwire.release()
    controller.communicate()
    say("later")
    assert node.read("/srv/log").decode() == left + "meanwhile\nlater\n"


def test_what_would_lose_a_write_is_refused(node, remedy):
    assert remedy("apply", play("- copy: {dest: /srv/log, content: ''}")).status == 0
    say = hold_open(node, ">")
    (undo,) = remedy("rollback").tasks()
    assert undo["status"] == "held" and "has it open for writing" in undo["message"]
    say("one")
    (edit,) = remedy("apply", play(GROW)).tasks()
    assert edit["status"] == "failed" and "does not append" in edit["message"]
    say("two")
    assert node.read("/srv/log") == b"one\ntwo\n"
