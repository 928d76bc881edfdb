"""The commands that a report ends with."""

import shlex

import pytest

from remedy.cli import commands
from remedy.cli.next_steps import next_steps
from remedy.engine.results import HostReport, RunReport, TaskReport

DRIFT, CHANGED = TaskReport("t", "drifted"), TaskReport("t", "changed")
FAILED, HELD = TaskReport("t", "failed"), TaskReport("t", "held", disruptive=True)
CUT_OFF = TaskReport("t", "failed", is_check=True, data={"reached": [], "unreached": ["n2"]})


@pytest.mark.parametrize(
    ("typed", "tasks", "interrupted", "steps"),
    [
        ("audit p", [TaskReport("t", "ok")], False, []),
        ("audit p -f 64 -T 10", [DRIFT], False, ["apply p"]),
        ("audit p -T 40 -f 8 -l 'n*' -K", [DRIFT], False, ["apply p -l 'n*' -f 8 -T 40 -K"]),
        ("audit p -e token=abcdef -t a", [DRIFT], False, ["apply p -e ... --tags a"]),
        ("audit p -e db=abcdef -e @f.yml", [DRIFT], False, ["apply p -e ... -e @f.yml"]),
        ("audit p -e job_group=a -e 'job_group=a b=c'", [DRIFT], False, ["apply p -e job_group=a -e ..."]),
        ("audit p --out f", [DRIFT, HELD], False, ["apply p --plan f", "apply p --plan f --disrupt"]),
        ("audit p --out f", [FAILED], False, ["audit p --out f"]),
        ("audit p", [DRIFT], True, ["audit p"]),
        ("apply p", [DRIFT], True, ["apply p"]),
        ("apply p -l n1", [CHANGED, CUT_OFF], False, ["apply p", "rollback RUN -l n1"]),
        ("apply p -l n1", [CUT_OFF, FAILED], False, ["apply p -l n1"]),
        ("rollback --dry-run", [DRIFT], False, ["rollback RUN"]),
        ("rollback --dry-run", [DRIFT], True, ["rollback RUN --dry-run"]),
    ],
)
def test_the_next_command(typed, tasks, interrupted, steps):
    name, *words = shlex.split(typed)
    wrote = name != "audit" and "--dry-run" not in words
    report = RunReport("RUN", name, {"n1": HostReport("n1", tasks)}, wrote, interrupted)
    context = commands.get_command(None, name).make_context(name, words)
    assert [step.partition(": remedy ")[2] for step in next_steps(report, context)] == steps
