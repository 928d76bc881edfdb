"""The hooks and remedy's own file, as text and in this machine's shells."""

import random
import shutil
import subprocess

import pytest
from pydantic import ValidationError

from remedy.formats.shell.hooks import (
    first_hook,
    later_hook,
    with_first,
    with_hook_after,
    with_last,
    without_hooks,
)
from remedy.formats.shell.runtime import TRIAL, script_runs
from remedy.formats.shell.settings import Script, ShellSettings, Variable, parse, render
from remedy.resources.fixes.shell_env import ShellEnv

FIRST, LAST = first_hook("F"), later_hook("m")
HOOK_CASES = {
    "empty": ("", "<\n>\n"),
    "no last newline": ("a", "<\na\n>\n"),
    "crlf": ("a\r\n", "<\r\na\r\n>\r\n"),
    "shebang": ("#!/bin/sh\na\n", "#!/bin/sh\n<\na\n>\n"),
    "comments around": ("# a\n\n<\nb\n>\n# c",) * 2,
    "appended to": ("<\na\n>\nconda\n", "<\na\n>\nconda\n>\n"),
    "prepended to": ("return\n<\n>\n", "<\nreturn\n>\n"),
    "open continuation": ("a \\\n", "<\na \\\n\n>\n"),
    "wrapped in a block": ("<\nif a; then\n>\nfi\n", "<\nif a; then\n>\nfi\n>\n"),
}
# As format 1 wrote it, less the machinery. Every release must read this.
STORED = """\
# remedy shell_env, format 1. Change it with a playbook: other edits are lost.
_remedy_variables() {
  export A='it'"'"'s
}'
  _remedy_prepend PATH '/a:/b c'
  unset http_proxy
}
_remedy_scripts() {
  _remedy_source 30 '~/set env.sh' --cxx_abi=0
}
"""
STORED_SETTINGS = ShellSettings(
    (Variable("A", "it's\n}"), Variable("PATH", ("/a", "/b c")), Variable("http_proxy", None)),
    (Script("~/set env.sh", ("--cxx_abi=0",), 30),),
)


def with_hooks(text, first, last):
    return with_last(with_first(text, first), last)


@pytest.mark.parametrize("case", HOOK_CASES.values(), ids=HOOK_CASES)
def test_hooks(case):
    before, after = (text.replace(">", LAST).replace("<", FIRST) for text in case)
    assert with_hooks(before, FIRST, LAST) == after


def test_hooks_are_idempotent_and_keep_foreign_lines():
    chance = random.Random(1)
    pool = ["", "# \udcd6\udcd0", "export A=1", "  fi", "a \\", "if a; then", "\f", "a\rb", FIRST, LAST]
    for _ in range(3000):
        end = chance.choice(["\n", "\r\n"])
        before = "".join(line + end for line in chance.choices(pool, k=chance.randrange(7)))
        after = with_hooks(before, FIRST, LAST)
        assert with_hooks(after, FIRST, LAST) == after
        assert without_hooks(after) in (without_hooks(before), without_hooks(before) + end)


@pytest.mark.parametrize("text", [STORED, STORED.replace("\n", "\r\n"), "\ufeff" + STORED])
def test_a_stored_file_is_read(text):
    assert parse(text) == STORED_SETTINGS


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("export A=1\n", "not written by remedy"),
        (STORED.replace("format 1", "format 3"), "newer remedy"),
        (STORED.replace("unset http_proxy", "export B=$HOME"), "line 6"),
        (STORED.replace("unset http_proxy", 'export B="x'), "line 6"),
        (STORED[:120], "line 3"),
    ],
)
def test_a_file_that_cannot_be_read_is_not_overwritten(text, said):
    with pytest.raises(ValueError, match=said):
        parse(text)


def test_settings_add_up_in_the_order_wanted():
    chance = random.Random(1)

    def settings(items):
        return ShellSettings((Variable("P", tuple(items)),), tuple(Script(item, (), 1) for item in items))

    for _ in range(1000):
        old, new = (chance.sample("abcdef", chance.randint(1, 4)) for _ in range(2))
        both = settings(old).plus(settings(new))
        assert both.plus(settings(new)) == both
        for items in (both.variables[0].value, [script.path for script in both.scripts]):
            assert sorted(items) == sorted({*old, *new})
            assert [item for item in items if item in new] == new
    both = settings("a").plus(settings("b"))
    assert both.variables[0].value == ("b", "a")
    assert [script.path for script in both.scripts] == ["a", "b"]


@pytest.fixture(params=["bash", "dash", "zsh"])
def start(request, tmp_path):
    """`start(settings, code)`: the variables of a strict shell that has read the file and run `code`."""
    if not shutil.which(request.param):
        pytest.skip(f"no {request.param} here; the lab has it")

    def run(settings, code=":", outvotes=True, **variables):
        (tmp_path / "env.sh").write_text(
            render(settings, "_remedy_user", outvotes=outvotes), errors="surrogateescape"
        )
        argv = [request.param, "-euc", f". ./env.sh; {code}; exec cat /proc/self/environ"]
        env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)} | variables
        done = subprocess.run(argv, cwd=tmp_path, env=env, input=b"", capture_output=True, check=True)
        assert not done.stderr
        return dict(
            pair.split("=", 1) for pair in done.stdout.decode(errors="surrogateescape").split("\0")[:-1]
        )

    return run


def sourcing(folder, code, timeout=30):
    (folder / "set_env.sh").write_text(code)
    return ShellSettings((), (Script("~/set_env.sh", (), timeout),))


def test_any_value_stays_text(start, tmp_path):
    chance = random.Random(1)
    pieces = [*"'\"\\\n\r\t $`!*~=#}&;:", "$(touch ran)", "中", "\udcd6", "\n}\n"]
    values = {f"V{i}": "".join(chance.choices(pieces, k=chance.randrange(8))) for i in range(200)}
    settings = ShellSettings(tuple(Variable(*pair) for pair in values.items()))
    assert parse(render(settings, "m")) == settings
    assert start(settings).items() >= values.items()
    assert start(settings, outvotes=False).items() >= values.items()
    (tmp_path / "values.sh").write_text(render(settings, "m"), errors="surrogateescape")
    assert start(sourcing(tmp_path, "unset _REMEDY_OFF; . ~/values.sh")).items() >= values.items()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "trap",
    [
        "echo noise; echo noise >&2",
        "read answer",
        "exit 1",
        "set -eu; false",
        "set -x; IFS=:; cd /",
        "trap 'echo bye' EXIT",
        "a=(1 2); f() { :; }; export -f f",
        ". ~/env.sh",
        "(sleep 1 &); { sleep 1; } &",
        "PATH=$PATH:/none; set -a; shopt -s nocasematch extglob",
    ],
)
def test_a_script_can_do_no_harm(start, tmp_path, trap):
    variables = start(sourcing(tmp_path, f"export A=1\n{trap}\n"))
    assert variables["A"] == "1"
    assert not {"_REMEDY_OFF", "BASH_ENV"} & variables.keys()
    assert not [name for name in variables if name.startswith("_r")]


CANN = """echo >>~/runs; export ROOT=/cann TUNING=1 URL=a:1:1 PATH=/cann/bin:$PATH LIST=/cann/lib:$LIST
export TAIL=${TAIL:+$TAIL:}/cann/last"""
AGAIN = later_hook("_remedy_user").partition(" #")[0]


def test_a_script_runs_once_and_a_later_hook_puts_its_paths_back(start, tmp_path):
    stale = f"export ROOT=/old TUNING=2 PATH=/old:$PATH LIST=/old; {AGAIN}"
    variables = start(sourcing(tmp_path, CANN), f". ./env.sh; {stale}", TAIL="/z")
    assert (tmp_path / "runs").read_text() == "\n"
    wanted = {"ROOT": "/cann", "TUNING": "2", "URL": "a:1:1", "TAIL": "/z:/cann/last"}
    assert (
        variables.items()
        >= (wanted | {"PATH": "/cann/bin:/old:/usr/bin:/bin", "LIST": "/cann/lib:/old"}).items()
    )


def test_the_callers_values_and_entries_come_before_a_scripts(start, tmp_path):
    variables = start(sourcing(tmp_path, CANN), TUNING="", LIST="/mine", PATH="/venv/bin:/usr/bin:/bin")
    wanted = {
        "ROOT": "/cann",
        "TUNING": "",
        "LIST": "/mine:/cann/lib",
        "PATH": "/venv/bin:/cann/bin:/usr/bin:/bin",
    }
    assert variables.items() >= wanted.items()


@pytest.mark.parametrize("before", ["plain", "two\nlines\n", "NEW=in a value", "\udce4"])
@pytest.mark.parametrize(
    ("given", "system", "wanted"),
    [
        ({}, ":", "new"),
        ({}, "export NEW=stale", "new"),
        ({"RENEW": "x"}, ":", "new"),
        ({"NEW": "mine"}, ":", "mine"),
        ({"NEW": "mine"}, "export NEW=stale", "mine"),
        ({"NEW": "mine"}, "unset NEW", "mine"),
    ],
)
def test_a_starting_bash_tells_the_callers_value_from_the_systems(tmp_path, before, given, system, wanted):
    (tmp_path / "env.sh").write_text(render(ShellSettings((Variable("NEW", "new"),)), "_remedy_user"))
    env = {"LC_ALL": "C.UTF-8", "SSH_CLIENT": "x", "BEFORE": before, **given}
    argv = ["/bin/bash", "--norc", "-euc", f'{system}; . ./env.sh; echo "$NEW"']
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{wanted}\n", "")


def test_nothing_of_a_script_is_mixed_into_the_installation_that_the_caller_chose(start, tmp_path):
    given = {"ROOT": "/mine", "LIST": "/mine/lib", "PATH": "/mine/bin:/usr/bin:/bin"}
    variables = start(sourcing(tmp_path, CANN), **given)
    assert variables.items() >= given.items() and not {"TUNING", "TAIL"} & variables.keys()


def test_a_hook_goes_where_a_command_can_stand():
    for text in (
        ". x\n>\nreturn\n",
        "if a; then\n  . x\n>\nfi\n",
        "case a in a) . x ;;\n# c\nb) ;;\nesac\n>\nreturn\n",
        ". x \\\n  a &&\n  b\n>\n",
        ". x 'a\nb'\n>\n",
        ". x <<END\na\nEND\n>\n",
        "if . x\nthen\n>\n:; fi\n",
    ):
        before, after = text.replace("\n>\n", "\n"), text.replace("\n>\n", f"\n{LAST}\n")
        line = before[: before.index(". x")].count("\n") + 1
        assert with_hook_after(before, line, LAST) == after == with_hook_after(after, line, LAST)
        subprocess.run(["sh", "-n"], input=after, text=True, check=True)


def test_a_script_that_hangs_is_given_up_once(start, tmp_path):
    variables = start(sourcing(tmp_path, "echo >>~/runs; sleep 3", timeout=1), ". ./env.sh", **{TRIAL: "1"})
    assert script_runs(variables)[f"{tmp_path}/set_env.sh"].ending == "timeout"
    assert (tmp_path / "runs").read_text() == "\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"user": "ops"}, "at least one"),
        ({"exports": {"A;id": "1"}}, "no variable name"),
        ({"exports": {"A\n": "1"}}, "no variable name"),
        ({"exports": {"A": "\0"}}, "no NUL"),
        ({"unset": "HOME"}, "belongs to the shell"),
        ({"exports": {"A": "1"}, "unset": ["A"]}, "named twice"),
        ({"exports": {"PATH": "/a:${PATH}"}}, "use prepend"),
        ({"prepend": {"PATH": "/a:"}}, "current directory"),
        ({"prepend": {"PATH": "/a:$PATH"}}, "not be expanded"),
        ({"source": "set_env.sh"}, "from /"),
        ({"source": "/a 'b"}, "closing quotation"),
        ({"source": "~/a", "user": "all"}, "from /"),
    ],
)
def test_bad_parameters(arguments, said):
    with pytest.raises(ValidationError, match=said):
        ShellEnv(**arguments)
