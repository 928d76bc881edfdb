import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from remedy.cli import commands
from remedy.common.masking import MASK

PROJECT = Path(__file__).parents[2]


@pytest.fixture
def run(write):
    write({"hosts": "login\n[gpu]\ngpu[1:3] slots=8\n[spare]\n[train:children]\ngpu\nspare\n"})
    return lambda *arguments: CliRunner().invoke(commands, ["inventory", "-i", "hosts", *arguments])


def test_tree(run):
    assert run().stdout.splitlines() == [
        "all (4)",
        "├── ungrouped (1): login",
        "└── train (3)",
        "    ├── gpu (3): gpu[1-3]",
        "    └── spare (0)",
    ]
    assert run("-l", "gpu2").stdout.splitlines() == ["all (1)", "└── train (1)", "    └── gpu (1): gpu2"]


def test_the_manual_s_example_is_true(monkeypatch):
    monkeypatch.chdir(PROJECT)
    line, shown = re.search(
        r"\$ remedy (.*?)\n(.*?)```", Path("docs/inventory.md").read_text(), re.S
    ).groups()
    assert CliRunner().invoke(commands, line).stdout == shown


@pytest.mark.parametrize("option", ["--json", "--list"])
def test_json(run, option):
    assert json.loads(run(option, "-l", "gpu2").stdout) == {
        "_meta": {"hostvars": {"gpu2": {"slots": 8}}},
        "all": {"children": ["ungrouped", "train"]},
        "gpu": {"hosts": ["gpu2"]},
        "train": {"children": ["gpu", "spare"]},
    }


def test_one_host(run, write):
    write({"play/host_vars/gpu1.yml": "room: 机房"})
    assert json.loads(run("--host", "gpu1", "--playbook-dir", "play").stdout) == {"slots": 8, "room": "机房"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("--host gpu", "matches 3"), ("--host logn", "did you mean 'login'"), ("-l gpu1,gpu9", "'gpu9'")],
)
def test_bad_usage_gets_one_line(run, arguments, cause):
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


@pytest.mark.parametrize("arguments", ["--json", "--host gpu1"])
def test_no_secret_is_printed(run, write, arguments):
    write(
        {
            "group_vars/gpu.yml": """
                ansible_ssh_pass: 987654
                ansible_password: "{{ first }}"
                first: "{{ second }}{{ first }}"
                second: hunter1
                ansible_become_password: hunter2
                registries: [{user: ops, password: hunter3}, {token: "{{ third }}"}]
                third: hunter4
                proxy: http://ops:hunter5@proxy:3128
                ansible_ssh_private_key_file: ~/.ssh/cluster
            """
        }
    )
    printed = run(*arguments.split()).stdout
    assert "hunter" not in printed and "987654" not in printed
    assert f'"ansible_become_password": "{MASK}"' in printed
    assert '"user": "ops"' in printed and "~/.ssh/cluster" in printed
