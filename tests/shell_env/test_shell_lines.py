"""Mending one line of a start-up file, as text and in this machine's shells."""

import random
import subprocess
from types import SimpleNamespace

import pytest

from remedy.common.errors import TaskError
from remedy.formats.shell.lines import mended, mended_for_pam, restored, restored_for_pam
from remedy.formats.shell.settings import ShellSettings, Variable
from remedy.resources.fixes.shell_env.limits import refuse_values_by_node

CASES = [
    ("export X=old", "new", 'export X="${X-new}"'),
    ("  export X='a b' # why\r", None, "  : # why"),
    ("export A=1 X=old B=2", None, "export A=1 B=2"),
    ("X=old; export X", None, ":; :"),
    ("if a; then export X=$(b); fi", "new", 'if a; then export X="${X-new}"; fi'),
    ("[ -d /x ] && declare -x X=old", None, "[ -d /x ] && :"),
    ("declare -rx X=old", "new", ":"),
    ("unset A X", "new", "unset A "),
    ("a) export X=old ;;", None, "a) : ;;"),
]


@pytest.mark.parametrize(("line", "value", "now"), CASES)
def test_a_line_is_mended_once_and_comes_back(line, value, now):
    before = f"# \udcd6\udcd0\n{line}\nexport X=later\n"
    after = mended(before, 2, "X", value)
    assert after == f"# \udcd6\udcd0\n{now} # remedy: was: {line.lstrip()}\nexport X=later\n"
    assert mended(after, 2, "X", value) == after
    assert restored(after, "X") == before


@pytest.mark.parametrize(
    "text", ["X=1 cmd", "echo X=1", "# export X=1", "export XX=1", "export X='a\nb'", "X='"]
)
def test_what_is_no_plain_assignment_is_left_to_a_hook(text):
    assert mended(text, 1, "X", None) is None


def test_one_variable_of_a_line_comes_back_alone():
    both = mended(mended("export X=1 Y=2 Z=3\n", 1, "X", "new"), 1, "Y", None)
    assert restored(both, "X") == mended("export X=1 Y=2 Z=3\n", 1, "Y", None)
    assert restored(both, "Y") == mended("export X=1 Y=2 Z=3\n", 1, "X", "new")


def test_etc_environment():
    before = "A=1\n X='old'\nXX=2\n"
    after = mended_for_pam(before, "X", "a b")
    assert after == "A=1\n# remedy: was:  X='old'\nX=\"a b\"\nXX=2\n" == mended_for_pam(after, "X", "a b")
    assert restored_for_pam(after, "X") == restored_for_pam(mended_for_pam(after, "X", None), "X") == before


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_mending_changes_that_variable_and_nothing_else(shell):
    chance = random.Random(1)
    commands = [
        "export X=old",
        "export A=1 X='o d' B=2",
        "X=old; export X",
        "export C=3 \\\n X=old",
        "export D=4",
    ]
    frames = ["%s", "if true; then\n%s\nfi", "true && %s", "case a in a) %s ;; esac", "%s # it's", "{ %s; }"]
    scripts = {"after": "", "wanted": ""}
    for _ in range(100):
        before = after = "\n".join(chance.choice(frames) % chance.choice(commands) for _ in range(3))
        value = chance.choice([None, "=e th0,^ib*"])
        for line in range(1, before.count("\n") + 2):
            after = mended(after, line, "X", value) or after
        wanted = f"X='{value}'" if value and "X=" in before else "unset X"
        for name, text in (("after", after), ("wanted", f"{before}\n{wanted}")):
            scripts[name] += f'unset A B C D X\n{text}\necho "$A $B $C $D ${{X-unset}}"\n'
    after, wanted = (subprocess.check_output([shell, "-c", scripts[name]]) for name in ("after", "wanted"))
    assert after == wanted


@pytest.mark.parametrize(
    ("kind", "written", "refused"), [("nfs4", {"X"}, True), ("nfs4", set(), False), ("ext4", {"X"}, False)]
)
def test_nodes_that_share_a_home_may_not_get_different_values(kind, written, refused):
    known = {}
    fleet = SimpleNamespace(fixed=lambda key, compute: known.setdefault(key, compute()))
    file = SimpleNamespace(target=SimpleNamespace(path="/home/ops/.remedy-env.sh"))

    def ask(name, value):
        mounts = f"/dev/sda / ext4 rw\nserver:/export /home {kind} rw\n"
        node = SimpleNamespace(name=name, variables={}, fleet=fleet, get=lambda _: mounts)
        node.derive = lambda _, compute: compute()
        setup = SimpleNamespace(node=node, settings_file=file)
        refuse_values_by_node(setup, ShellSettings((Variable("X", value),)), written)

    ask("a", "eth0")
    ask("b", "eth0")
    if refused:
        with pytest.raises(TaskError, match="a shares this home folder and wants another value of X"):
            ask("c", "eth1")
    else:
        ask("c", "eth1")
