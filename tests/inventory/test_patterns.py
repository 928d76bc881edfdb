import pytest

from remedy.common.errors import InputError, Origin
from remedy.common.source import Text


@pytest.fixture
def inventory(load):
    return load("""
        [gpu]
        gpu[01:04]
        [ps_nodes]
        ps1
        fd00::1
        gpu04
        [spare]
        [all:vars]
        ansible_connection=ssh
        shared=1
    """)


@pytest.mark.parametrize(
    ("pattern", "hosts"),
    [
        ("ps_nodes:gpu[0]", "ps1 fd00::1 gpu04 gpu01"),
        ("!gpu02:&gpu:all", "gpu01 gpu03 gpu04"),
        ("gpu[1:2]", "gpu02 gpu03"),
        ("gpu[:1],gpu[-1]", "gpu01 gpu02 gpu04"),
        ("gpu[01-02,04]", "gpu01 gpu02 gpu04"),
        ("gpu[01]", "gpu01"),
        ("gpu:!gpu[02-03]", "gpu01 gpu04"),
        ("ps_nodes,!fd00::1", "ps1 gpu04"),
        ("~gpu0{1,2}[13]$", "gpu01 gpu03"),
        ("~(?:ps|none)1", "ps1"),
        ("gpu0[12]*", "gpu01 gpu02"),
        ("spare", ""),
        ("spare[0]", ""),
        ("ps1:!spare", "ps1"),
        ("localhost:127.0.0.1", "localhost"),
    ],
)
def test_selects(inventory, pattern, hosts):
    assert inventory.select(pattern) == inventory.limit(pattern) == hosts.split()


@pytest.mark.parametrize(
    ("pattern", "hosts"),
    [("ascend", []), ("ascend[0]", []), ("ascend:ps1", ["ps1"]), ("gpu:&ascend", []), ("ps1:!old*", ["ps1"])],
)
def test_a_play_may_name_a_group_that_is_not_there_but_a_limit_may_not(inventory, pattern, hosts):
    assert inventory.select(pattern) == hosts
    with pytest.raises(InputError):
        inventory.limit(pattern)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("all:!gpu1", "did you mean 'gpu0"),
        ("all:!zzz", "list it as an empty group"),
        ("all:!gpu[04-06]", "lacks gpu[05-06]"),
        ("gpu[1-2]", "lacks gpu[1-2]"),
        ("PS-nodes", "did you mean 'ps_nodes'"),
        ("all, ! ps1", "a name must follow"),
        ("gpu[4]", "past the end"),
        ("~(", "not a valid regular expression"),
        (" , ", "empty"),
        ("@lost", "cannot read lost"),
    ],
)
def test_refused_with_the_line(inventory, pattern, cause):
    with pytest.raises(InputError) as refusal:
        inventory.select(Text(pattern, Origin("site.yml", 7)))
    assert cause in refusal.value.cause
    assert refusal.value.origin == Origin("site.yml", 7)


def test_a_limit_from_a_file(inventory, write):
    write({"retry": "# failed\r\nps1\r\n\r\ngpu[01-02] \r\n", "typo": "ps1\nps2", "empty": "# none\n"})
    assert inventory.limit("@retry,!gpu01") == ["ps1", "gpu02"]
    assert inventory.limit("gpu,!@retry") == ["gpu03", "gpu04"]
    assert inventory.limit("gpu,&@retry") == ["gpu01", "gpu02"]
    with pytest.raises(InputError, match="typo:2: no host or group matches 'ps2'"):
        inventory.limit("@typo")
    with pytest.raises(InputError, match="names no host"):
        inventory.limit("@empty,!ps1")


def test_the_implicit_localhost_is_local_and_in_no_group(inventory):
    variables = inventory.variables("localhost")
    assert (variables["ansible_connection"], variables["shared"]) == ("local", "1")
    assert inventory.groups_of("localhost") == []
    assert "localhost" not in inventory.select("all")


def test_a_listed_localhost_is_an_ordinary_host(load):
    inventory = load("127.0.0.1:2222")
    assert inventory.select("localhost") == ["127.0.0.1"]
    assert inventory.listed_variables("127.0.0.1") == {"ansible_port": 2222}
