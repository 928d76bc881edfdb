"""The Python API, on files in a temporary folder."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

import remedy

PLAYBOOK = """
- hosts: all
  tasks:
    - name: Settings
      copy: {dest: "{{ folder }}/job.conf", content: "{{ job.note }} {{ job.ranks[1] + 1 }} {{ job.token }}"}
"""


@pytest.fixture
def playbook(tmp_path):
    (tmp_path / "play.yml").write_text(PLAYBOOK)
    return tmp_path / "play.yml"


def test_audit_decline_apply(playbook, tmp_path, capfd):
    job = {"note": "{{ text }}", "ranks": (0, 1), "token": "s3cr3t-value"}
    variables = {"folder": tmp_path, "job": job, "remedy_state_dir": tmp_path / "state"}
    found = remedy.audit(playbook, "localhost,", extra_vars=variables)
    assert found.exit_status is remedy.Exit.DRIFT
    [change] = found.hosts["localhost"].tasks[0].changes
    assert "+{{ text }} 2 ********" in change.diff
    assert remedy.apply([playbook], "localhost,", extra_vars=variables, confirm=lambda plan: False).declined
    assert not (tmp_path / "job.conf").exists()
    assert remedy.apply(playbook, "localhost,", extra_vars=variables).hosts["localhost"].status == "changed"
    assert (tmp_path / "job.conf").read_text() == "{{ text }} 2 s3cr3t-value"
    assert remedy.audit(playbook, "localhost,", extra_vars=variables).exit_status is remedy.Exit.OK
    assert capfd.readouterr() == ("", "")


def test_wrong_calls(playbook):
    with pytest.raises(TypeError, match="did you mean 'limit'"):
        remedy.audit(playbook, "localhost,", limt="a")
    for arguments, settings in (([[], "localhost,"], {}), ([playbook, []], {}), ([playbook], {"forks": 0})):
        with pytest.raises(remedy.InputError):
            remedy.audit(*arguments, **settings)


@pytest.mark.parametrize(("asked", "most"), [(3, 3), (9, 16)])
def test_reading_a_few_peers_starts_few_agents_and_leaves_none(tmp_path, asked, most):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho $$ >>{tmp_path}/agents\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    (tmp_path / "hosts").write_text(f"n[01:40] ansible_connection=local ansible_python_interpreter={python}")
    names = f"groups.all[:{asked}] | map('extract', hostvars, 'ansible_hostname') | list | length"
    (tmp_path / "play.yml").write_text(f'- {{hosts: all, tasks: [debug: {{msg: "{{{{ {names} }}}}"}}]}}')
    before = set(threading.enumerate())
    report = remedy.audit(tmp_path / "play.yml", tmp_path / "hosts", limit="n01")
    assert report.hosts["n01"].tasks[0].message == str(asked)
    for thread in set(threading.enumerate()) - before:  # those that wait for an agent's end are among them
        thread.join()
    agents = (tmp_path / "agents").read_text().split()
    assert asked <= len(agents) <= most + 1
    assert [pid for pid in agents if Path(f"/proc/{pid}/exe").exists()] == []


def test_with_no_inventory_this_machine_is_named_and_not_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REMEDY_INVENTORY", raising=False)
    task = f"copy: {{dest: {tmp_path}/f, content: x}}"
    play = f"- {{hosts: all, vars: {{remedy_state_dir: {tmp_path}/state}}, tasks: [{task}]}}"
    Path("all.yml").write_text(play)
    Path("own.yml").write_text(play.replace("all", "localhost", 1))

    def run(*words):
        return subprocess.run([sys.executable, "-m", "remedy", *words], capture_output=True, text=True)

    assert "no inventory was given" in remedy.audit("all.yml").hosts["localhost"].notes[0]
    with pytest.raises(remedy.InputError, match="-i localhost,"):
        remedy.apply("all.yml")
    audit, apply = run("audit", "all.yml"), run("apply", "all.yml", "--yes")
    assert (audit.returncode, apply.returncode, Path("f").exists()) == (3, 2, False)
    assert "no inventory was given" in audit.stderr and "remedy apply all.yml -i localhost," in audit.stdout
    assert "no inventory was given" in run("facts", "system", "--no-become").stderr
    Path("job.log").write_text("all is well\n")
    fix = run("diagnose", "job.log", "--fix", "--yes")
    assert fix.returncode == 2 and "-i localhost," in fix.stderr
    meant = run("apply", "own.yml")
    assert (meant.returncode, meant.stderr, Path("f").exists()) == (0, "", True)


def test_a_play_for_a_group_that_is_not_there_is_named(tmp_path):
    (tmp_path / "hosts").write_text("[trainers]\nlocalhost\n[empty]\n")
    plays = (f"- {{hosts: {group}, tasks: [debug: {{msg: x}}]}}\n" for group in ("all", "trainer", "empty"))
    (tmp_path / "play.yml").write_text("".join(plays))
    (note,) = remedy.audit(tmp_path / "play.yml", tmp_path / "hosts").hosts["localhost"].notes
    assert "'trainer'" in note and "did you mean 'trainers'" in note
