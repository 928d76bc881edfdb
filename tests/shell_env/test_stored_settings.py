"""The files that hold the settings: who may read them, their older format, their end, and a shared home."""

from pathlib import Path

import pytest

from tests.shell_env.logins import append, messages, play, shells
from tests.shell_env.test_who_wins import at_top, called, picked


def test_a_secret_is_never_written_where_all_can_read_it(lab, node, remedy):
    before = node.snapshot(["/var/lib/remedy"])
    for export in ("HF_TOKEN: swordfish", "https_proxy: 'http://me:swordfish@proxy:3128'"):
        refused = remedy("apply", play(f"{{user: all, exports: {{{export}}}}}"))
        assert refused.status == 1 and "name each account" in messages(refused)
        assert "swordfish" not in refused.stdout
    assert node.snapshot(["/var/lib/remedy"]) == before

    at_top(node, "/home/ops/.bashrc", "export HF_TOKEN=expired\n")
    assert remedy("apply", play("{exports: {HF_TOKEN: swordfish}}")).status == 0
    assert lab.ssh(node, "echo $HF_TOKEN").stdout == "swordfish\n"
    assert node.sh("grep -rl swordfish /home /etc | xargs stat -c '%a %n'") == "600 /home/ops/.remedy-env.sh"


def test_the_settings_of_format_1_are_carried_on(lab, node, converges):
    stored = (Path(__file__).parent / "stored/format-1.sh").read_text()
    node.write("/home/ops/.remedy-env.sh", stored, owner="ops")
    node.write("/home/ops/set env.sh", "export ABI=$1\n", owner="ops")
    hook = '[ ! -r "$HOME/.remedy-env.sh" ] || . "$HOME/.remedy-env.sh" # remedy: keep'
    at_top(node, "/home/ops/.bashrc", f"_remedy_user=; {hook} first\n")
    append(node, "/home/ops/.bashrc", f"export B=old http_proxy=http://proxy\n{hook} last\n")
    append(node, "/home/ops/.profile", f"{hook} last\n")
    wanted = {"A": "it's\n}", "B": "new", "C": "3", "ABI": "--cxx_abi=0", "http_proxy": None}

    def effect():
        for variables in shells(lab, node):
            assert picked(variables, wanted) == wanted and variables["PATH"].startswith("/a:/b c:")
        assert {each["B"] for each in called(lab, node, "export B=mine").values()} == {"mine"}
        assert b"keep last" not in node.read("/home/ops/.bashrc") + node.read("/home/ops/.profile")

    converges(play("{exports: {C: 3}}"), effect=effect)


@pytest.mark.slow
def test_the_last_setting_takes_the_file_and_the_hooks_with_it(node, remedy):
    assert remedy("apply", play("{exports: {A: 1}}")).status == 0
    assert node.read("/home/ops/.remedy-env.sh").count(b"\n") < 10
    assert remedy("apply", play("{absent: A}")).status == 0
    assert (
        not node.sh("grep -rl remedy: /home/ops || :") and "/home/ops/.remedy-env.sh" not in node.snapshot()
    )


def on_one_home(node):
    """Two names for one machine stand for two machines on one NFS home: each has an agent and a journal."""
    line = f"ansible_host={node.address} ansible_user=ops remedy_state_dir=/tmp/state-"
    return "[nodes]\n" + "".join(f"{name} {line}{name}\n" for name in "ab")


@pytest.mark.slow
@pytest.mark.parametrize("waits_at", [None, 1, 3, 6, 8, 11])
def test_nodes_that_share_a_home_both_succeed(lab, node, remedy, waits_at):
    """One node stands still in its Nth trial shell until the other has written."""
    node.write("/home/ops/mine.sh", "export B=old\n", owner="ops")
    node.write("/opt/team.sh", "export C=old\n")
    append(node, "/home/ops/.bashrc", "export A=old GONE=old\n. ~/mine.sh\n. /opt/team.sh\n")
    wait = f"""if [ -n "$_REMEDY_TRIAL" ] && [ ! -e /tmp/seen-$$ ] && : >/tmp/seen-$$; then
        echo >>/tmp/shells-$PPID; [ -e /tmp/slow ] || ln -s $PPID /tmp/slow 2>/dev/null
        if [ "$(readlink /tmp/slow) $(wc -l </tmp/shells-$PPID)" = "$PPID {waits_at}" ]; then
            : >/tmp/waited; until grep -q remedy: ~/mine.sh; do sleep 0.1; done
        fi
    fi\n"""
    node.write("/opt/wait.sh", wait)
    for name in (".bashrc", ".profile"):
        at_top(node, f"/home/ops/{name}", ". /opt/wait.sh\n")
    playbook = play("{exports: {A: new, B: new}}", "{exports: {C: new}, unset: GONE}", become="false")
    applied = remedy("apply", playbook, inventory=on_one_home(node))
    assert applied.status == 0, applied
    assert node.sh("ls /tmp | grep -c waited || :") == ("1" if waits_at else "0")
    wanted = {"A": "new", "B": "new", "C": "new", "GONE": None}
    assert all(picked(variables, wanted) == wanted for variables in shells(lab, node))
    assert node.read("/home/ops/.bashrc").count(b"remedy: keep") == 2


def test_a_no_log_value_stays_out_of_an_open_start_up_file(lab, node, remedy):
    at_top(node, "/home/ops/.bashrc", "export X=stale\n")
    assert remedy("apply", play("{user: ops, exports: {X: hushhush}}\n      no_log: true")).status == 0
    assert b"hushhush" not in node.read("/home/ops/.bashrc")
    assert next(shells(lab, node))["X"] == "hushhush"
