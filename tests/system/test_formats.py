import random

import pytest
from msgspec.structs import astuple

from remedy.formats.config import limits_conf, module_conf, sysctl_conf
from remedy.formats.config.requirements import Environment, lines_of, requirement_of, split_names


@pytest.mark.parametrize(
    ("key", "value", "line"),
    [
        ("net.core.somaxconn", "4096", "net.core.somaxconn   =  4096 \r\n"),
        ("net.core.somaxconn", "4096", "\ufeff\n\r -net/core/somaxconn=0x1000"),
        ("net.ipv4.tcp_rmem", "1 2 8", "net.ipv4.tcp_rmem = 1\t2   010\n"),
        ("net.ipv4.conf.eth0/5.rp_filter", "0", "net/ipv4/conf/eth0.5/rp_filter = 0\n"),
        ("net.ipv4.ip_local_reserved_ports", "5-7,9", "net.ipv4.ip_local_reserved_ports = 9,5,6-7\n"),
        ("vm.swappiness", "1", "vm.swappiness = 60\nvm.swappiness = 1\n"),
    ],
)
def test_an_equivalent_sysctl_is_left_alone(key, value, line):
    assert sysctl_conf.with_setting(line, key, value) == line


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "vm.a=1\n"),
        ("#vm.a=1\n; vm.a=1\nvm.ab=1", "#vm.a=1\n; vm.a=1\nvm.ab=1\nvm.a=1\n"),
        ("vm.a=1\r\n-vm/a = 2\r\n", "vm.a=1\r\n-vm/a = 1\r\n"),
        ("\ufeffvm.a=1\n", "\ufeffvm.a=1\nvm.a=1\n"),
        ("\ufeff", "\ufeff\nvm.a=1\n"),
        ("vm.a = 1 # the kernel gets this too\n", "vm.a = 1\n"),
    ],
)
def test_a_sysctl_is_set_where_it_counts(before, after):
    assert sysctl_conf.with_setting(before, "vm.a", "1") == after


def test_foreign_lines_survive_every_edit():
    chance = random.Random(4)
    foreign = ["# \udcb2\udce2", "", "  ", "vm.b = 1", "bob soft core 0", "#ops soft core 1", "odd\x0c\u2028"]
    ours = ["vm.a=7", " vm/a = 8 ", "ops soft core 7", "ops\tSOFT  Core 8 # why"]
    for _ in range(300):
        lines = [chance.choice(foreign + ours) + chance.choice(["\n", "\r\n"]) for _ in range(8)]
        text = "".join(lines)
        changed = sysctl_conf.with_setting(text, "vm.a", "1")
        assert sysctl_conf.settings_of(changed, "vm/a")[-1].value == "1"
        others = "".join(line for line in lines if not line.strip().startswith(("vm.a", "vm/a")))
        assert sysctl_conf.without_setting(changed, "vm.a") == others
        changed = limits_conf.with_value(text, limits_conf.limits_of(text, "ops", "core"), "1", "")
        assert changed == text.replace("core 7", "core 1").replace("Core 8", "Core 1")


def test_continued_module_options_are_one_line():
    text = 'options a-b x=1 \\\n  y-z="p q"\noptions a_bc y_z=1\n'
    assert [each.line for each in module_conf.option_lines(text, "a_b")] == [0, 1]
    assert module_conf.with_options(text, "a_b", {"y_z": "y_z=2"}) == text.replace('y-z="p q"', "y_z=2")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("options m m=0\n", "options m m=1\n"),
        ("options m m=0\\\n x=0\n", "options m m=1\\\n x=0\n"),
        ("options m x=0 \\\r\n m\r\n", "options m x=0 \\\r\n m=1\r\n"),
    ],
)
def test_only_the_option_itself_is_corrected(before, after):
    assert module_conf.with_options(before, "m", {"m": "m=1"}) == after


ENVIRONMENT = Environment.of(
    {
        "markers": {"python_version": "3.6", "python_full_version": "3.6.8"},
        "found": [
            [
                "Torch_NPU",
                "2.1.0.post3+cpu",
                ["numpy<2", "a; extra=='x'", "b; python_version>'3.7'"],
                "",
            ],
            ["numpy", "1.26.0rc1", [], ""],
            ["numpy", "2.0", [], ""],
            ["odd", "dev-build", [], "git+https://host/odd.git@v1"],
            ["broken", "1", ["numpy>=2"], ""],
        ],
    }
)


@pytest.mark.parametrize(
    ("wanted", "met"),
    [
        ("torch-npu==2.1.0.post3", True),
        ("torch.npu==2.1.0", False),
        ("torch-npu[x]", False),
        ("numpy>=2", False),
        ("broken", False),
        ("odd", True),
        ("odd>=1", False),
        ("odd @ git+https://me:secret@host/odd.git@v1", True),
        ("odd @ git+https://host/odd.git@v2", False),
        ("https://host/torch_npu-2.1.0.post3%2Bcpu-py3-none-any.whl#sha256=0", True),
        ("/tmp/numpy-2.0-py3-none-any.whl", False),
        ("gone; python_version > '3.7'", True),
    ],
)
def test_whether_a_requirement_is_met(wanted, met):
    assert ENVIRONMENT.meets_all([requirement_of(wanted)], dependencies=True) is met


def test_requirements_as_people_write_them():
    assert split_names(["a[x,y]>=1,<2, b", "c"]) == ["a[x,y]>=1,<2", "b", "c"]
    text = "\ufeffa==1 \\\r\n  --hash=sha256:0\r\n\r\n-i x # y\r\n-rmore.txt\r\n--constraint=c.txt\r\n-e ."
    assert list(map(astuple, lines_of(text))) == [
        ("package", "a==1"),
        ("r", "more.txt"),
        ("c", "c.txt"),
        ("e", "."),
    ]
