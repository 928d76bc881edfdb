"""Meanings that need no Ansible to check, or in which remedy goes beyond it."""

import os
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remedy.common.errors import InputError, Origin
from remedy.common.source import Text
from remedy.inventory import load_inventory, program
from remedy.inventory.ini_values import words

SHIPPED = Path(__file__).parents[2] / "inventory"


def hostvars(inventory):
    return {host: inventory.listed_variables(host) for host in inventory.hosts}


@pytest.mark.parametrize(
    "spelling", ["3.10", "0644", "0x10", "1e3", "1_000", "+1", "00", "1:30", "2026-01-01"]
)
def test_a_number_that_would_print_differently_stays_text(load, spelling):
    ini = load(f"a own={spelling}\n[all:vars]\nshared={spelling}")
    yaml = load(f"all: {{hosts: {{a: {{own: {spelling} }}}}, vars: {{shared: {spelling} }}}}")
    assert hostvars(ini) == hostvars(yaml) == {"a": {"own": spelling, "shared": spelling}}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("['é', 3.10, -1, (True, None)]", ["é", "3.10", -1, [True, None]]),
        ("3.10 # comment", "3.10"),
        (r"'C:\data'", r"C:\data"),
        *((text, text) for text in ["true", "{1, 2}", "b'x'", "1j,", "{**a}", "-a,", r"'\ud800'", "f'{a}'"]),
        pytest.param("(" * 5000, "(" * 5000, id="unclosed"),
        pytest.param("-" * 50_000 + "1,", "-" * 50_000 + "1,", id="signs"),
    ],
)
def test_ini_values(load, written, value):
    assert hostvars(load(f"a\n[all:vars]\nv={written}")) == {"a": {"v": value}}


def test_ini_strings_are_templates_that_know_their_line(load):
    variables = load("[g]\na one={{x}}\n[g:vars]\ntwo=['{{ x }}']").variables("a")
    assert [(type(text), text.origin) for text in (variables["one"], variables["two"][0])] == [
        (Text, Origin("hosts", 2)),
        (Text, Origin("hosts", 4)),
    ]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("ab= \t'\"\\#", max_size=12))
def test_words_are_those_of_shlex(line):
    try:
        expected = shlex.split(line, comments=True)
    except ValueError:
        with pytest.raises(InputError):
            words(line, Origin("hosts"))
    else:
        assert words(line, Origin("hosts")) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hosts", "# 训练节点\n[g]\na v=1\nb v=1\n"),
        ("hosts.yml", "[g]\na v=1\nb v=1\n"),
        ("hosts", "  [ g ] ; 注释\n\ta\tv=1  \n\n b\u3000v=1\n"),
        ("hosts", "[g]\na\nb\n[g:VARS]\nv = 1"),
        ("hosts", "# 训练节点\ng:\n  hosts:\n    a:\n    b:\n  vars: {v: 1}\n"),
        ("hosts.ini", "---\ng: {hosts: {a: {v: 1}, b: {v: 1}}}\n...\n"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(load, name, text, newline):
    inventory = load("\ufeff" + text.replace("\n", newline), name)
    assert (inventory.groups["g"], hostvars(inventory)) == (["a", "b"], {"a": {"v": 1}, "b": {"v": 1}})


def test_an_executable_bit_alone_runs_nothing(write):
    write({"hosts": "node1"})
    os.chmod("hosts", 0o777)
    assert load_inventory(["hosts"]).hosts == ["node1"]


def test_slurm_lists_in_files(load):
    assert load("[g]\ngpu[08-10,20]").hosts == ["gpu08", "gpu09", "gpu10", "gpu20"]


def test_user_at_host_in_a_file(load):
    assert hostvars(load("ops@a")) == {"ops@a": {"ansible_user": "ops", "ansible_host": "a"}}


def test_the_inventory_names_its_own_folder(load, tmp_path):
    assert load("a", "site/hosts").variables("a") == {
        "inventory_dir": str(tmp_path / "site"),
        "inventory_file": str(tmp_path / "site/hosts"),
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("node1,", {"node1": {}}),
        ("b, a,b", {"b": {}, "a": {}}),
        ("gpu[01-02,7]", {"gpu01": {}, "gpu02": {}, "gpu7": {}}),
        ("ops@a:2222,fd00::1", {"a": {"ansible_user": "ops", "ansible_port": 2222}, "fd00::1": {}}),
        ("[fd00::1]:22,n[1:2]", {"fd00::1": {"ansible_port": 22}, "n1": {}, "n2": {}}),
    ],
)
def test_lists(write, source, expected):
    assert list(hostvars(load_inventory([source])).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "any",
            "a slots=8 # one\nb slots = 4 max-slots=6",
            {"a": {"slots": 8}, "b": {"slots": 4, "max_slots": 6}},
        ),
        (
            "machinefile",
            "10.0.0.1:8\nb:2 ifhn=b-ib",
            {"10.0.0.1": {"slots": 8}, "b": {"slots": 2, "ifhn": "b-ib"}},
        ),
        ("job.nodefile", "a\na\na\nb", {"a": {"slots": 3}, "b": {}}),
        (
            "Hostfile.txt",
            "ops@a port=2222 cpu=2",
            {"a": {"ansible_user": "ops", "ansible_port": 2222, "slots": 2}},
        ),
        ("hosts", "a:2222", {"a": {"ansible_port": 2222}}),
        ("hostfile", "[g]\na:2222", {"a": {"ansible_port": 2222}}),
    ],
)
def test_hostfiles(load, name, text, expected):
    assert hostvars(load(text, name)) == expected


def test_a_hostfile_of_any_name(write):
    write({"hosts": "a:8"})
    assert hostvars(load_inventory(["hostfile:hosts"])) == {"a": {"slots": 8}}


def test_public_hostfiles(samples):
    def read(kind):
        return hostvars(load_inventory([str(samples / f"inventories/hostfile-{kind}.txt")]))

    for kind in ("openmpi", "deepspeed", "mpich"):
        assert {tuple(variables) for variables in read(kind).values()} == {("slots",)}
    assert list(read("bare-names").values()) == [{}] * 4


def test_a_script_s_strings_are_templates_unless_marked(load):
    listed = '{"g": {"hosts": ["a"], "vars": {"t": "{{ x }}", "u": {"__ansible_unsafe": "{{ x }}"}}}'
    variables = load(f"""#!/bin/sh\necho '{listed}, "_meta": {{"hostvars": {{}}}}}}'""").variables("a")
    assert (type(variables["t"]), type(variables["u"]), variables["u"]) == (Text, str, "{{ x }}")


def test_a_script_that_hangs_is_stopped_with_its_children(load, monkeypatch):
    monkeypatch.setattr(program, "TIME_LIMIT", 0.1)
    with pytest.raises(InputError, match="did not finish"):
        load("#!/bin/sh\nsleep 600 &\nwait")


@pytest.fixture
def slurm(write, tmp_path, monkeypatch):
    write({"bin/sinfo": "#!/bin/sh\nprintf 'gpu|g1|g1\\nnpu|g1|g1\\ngpu|g2|10.0.0.2\\nnpu|n1|n1\\n'"})
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "get_exec_path", lambda env=None: [str(tmp_path / "bin")])
    return os.environ


def test_slurm_partitions(slurm):
    assert hostvars(load_inventory(["slurm:gpu"])) == {"g1": {}, "g2": {"ansible_host": "10.0.0.2"}}
    assert load_inventory(["slurm:gpu,npu"]).groups["npu"] == ["g1", "n1"]
    with pytest.raises(InputError, match=r"no partition 'gpus'.*did you mean 'gpu'"):
        load_inventory(["slurm:gpus"])
    os.remove("bin/sinfo")
    with pytest.raises(InputError, match="cannot run sinfo"):
        load_inventory(["slurm:gpu"])


def test_slurm_job(slurm):
    with pytest.raises(InputError, match="not inside a Slurm job"):
        load_inventory(["slurm:"])
    slurm.update(SLURM_JOB_NODELIST="g[2,09-10]", SLURM_JOB_PARTITION="gpu")
    assert load_inventory(["slurm:"]).groups["gpu"] == ["g2", "g09", "g10"]
    slurm.update(SLURM_JOB_NODELIST_HET_GROUP_0="ps1", SLURM_JOB_NODELIST_HET_GROUP_1="g[1-2]")
    assert load_inventory(["slurm:"]).hosts == ["ps1", "g1", "g2"]


def test_shipped_inventories():
    assert hostvars(load_inventory([str(SHIPPED / "hosts.yml")])) == {
        "localhost": {"ansible_connection": "local"}
    }
    example = load_inventory([str(SHIPPED / "cluster.example.yml")])
    assert [len(example.groups[name]) for name in ("ascend", "nvidia", "pservers", "trainers")] == [
        3,
        4,
        1,
        4,
    ]
    assert example.variables("npu01-train")["remedy_via"] in example.groups["ascend"]
