"""Under `umask 0077`, what remedy makes for a job is still the job's to read."""

import pytest

from lab import ascend
from tests.shipped.reading import remaining, said
from tests.shipped.staging import SOURCE_CANN, add_account, at_top, know_each_other

TABLE = "/etc/hccl/rank_table.json"
WRITE = f"""
    - hosts: nodes
      become: true
      tasks:
        - rank_table: {{group: nodes, dest: {TABLE}}}
"""


@pytest.fixture
def strict(node):
    know_each_other([node])
    ascend.install_ascend(node, npus=2)
    at_top(node, f"umask 0077\n{SOURCE_CANN}")
    return node


def test_the_table_the_hostfile_and_the_launcher(lab, strict, converges):
    add_account(strict, "bob")
    at_top(strict, SOURCE_CANN, "bob")
    strict.run("mv /usr/local/bin/npu-smi /usr/bin/; rmdir /usr/local/bin")

    def effect():
        assert lab.ssh(strict, "cat /opt/job/hccl/table.json").returncode == 0
        assert lab.ssh(strict, "cat /opt/job/hccl/hostfile /usr/local/bin/hccl-mpirun", "bob").returncode == 0
        assert strict.sh("stat -c %a /opt/job/hccl/table.json") == "640"

    variables = ("-e", "rank_table_file=/opt/job/hccl/table.json", "-e", "training_user=ops,bob")
    converges("hccl", args=variables, effect=effect)


def test_paddle_s_launcher(lab, strict, converges):
    strict.run("rm -r /usr/local/bin")
    converges(
        "paddle-ps", effect=lambda: lab.ssh(strict, "test -x /usr/local/bin/paddle-ps-start").returncode == 0
    )


def test_a_folder_that_was_made_closed_is_opened_unless_that_shows_more(lab, strict, remedy, converges):
    assert remedy("apply", WRITE).status == 0
    strict.run("chmod 700 /etc/hccl; install -m 600 /dev/null /etc/hccl/private")
    converges(WRITE, effect=lambda: lab.ssh(strict, f"cat {TABLE}").returncode == 0)

    strict.run("chmod 644 /etc/hccl/private")
    done = remedy("apply", WRITE)
    assert (done.status, strict.sh("stat -c %a /etc/hccl")) == (3, "700")
    assert f"ops cannot reach {TABLE}, because /etc/hccl is closed" in said(done)

    strict.run("setfacl -m u:ops:x /etc/hccl")
    assert remedy("audit", WRITE).status == 0
    strict.run("setfacl -m u:ops:-,g::rx,o::rx /etc/hccl")
    assert f"ops cannot read {TABLE}" in said(remedy("audit", WRITE))


def test_a_right_table_that_root_made_is_a_fault_only_for_a_shell_that_names_it(
    lab, strict, remedy, converges, leaves_alone
):
    assert remedy("apply", WRITE).status == 0
    strict.run(f"chown root: {TABLE}; chmod go= /etc/hccl {TABLE}")
    leaves_alone("hccl")
    at_top(strict, f"export RANK_TABLE_FILE={TABLE}")
    done = converges("hccl", effect=lambda: lab.ssh(strict, "cat $RANK_TABLE_FILE").returncode == 0)
    assert remaining(done) == []
