"""Connection variables, and the work that hosts share."""

import base64
import hmac
import random
import subprocess

import pytest

from remedy.common.errors import InputError, Origin
from remedy.common.source import Text
from remedy.transport.connections import ConnectionOptions, Connections
from remedy.transport.settings import host_settings
from remedy.transport.ssh import config, known_hosts

OPTIONS = ConnectionOptions(user="cli", password="cli-secret", become_password="cli-sudo", private_key="/cli")


@pytest.mark.parametrize(
    ("name", "variables", "expected"),
    [
        ("gpu1", {}, {"kind": "ssh", "address": "gpu1", "ssh_args": ("-l", "cli"), "password": "cli-secret"}),
        ("gpu1", {"ansible_user": "ops", "ansible_port": "2222"}, {"ssh_args": ("-p", "2222", "-l", "ops")}),
        (
            "gpu1",
            {"ansible_ssh_host": "old", "ansible_ssh_pass": 1234},
            {"address": "old", "password": "1234"},
        ),
        ("gpu1", {"ansible_host": "[fd00::1]"}, {"address": "fd00::1"}),
        ("gpu1", {"ansible_sudo_pass": "x\n"}, {"become_password": "x"}),
        ("gpu1", {"ansible_python_interpreter": "auto"}, {"python": ()}),
        ("gpu1", {"ansible_become_method": "ansible.builtin.sudo", "ansible_timeout": 3}, {"timeout": 3}),
        ("gpu1", {"ansible_connection": "ansible.builtin.local"}, {"kind": "local"}),
        ("train", {"ansible_connection": "docker"}, {"address": "train", "user": None}),
        ("localhost", {}, {"kind": "local"}),
        ("localhost", {"ansible_port": 2222}, {"kind": "ssh"}),
        ("127.0.0.1", {"ansible_ssh_common_args": "-J gpu1"}, {"kind": "ssh"}),
    ],
)
def test_variables_win_over_options(name, variables, expected):
    settings = host_settings(name, variables, OPTIONS)
    assert {field: getattr(settings, field) for field in expected} == expected
    assert "cli-s" not in repr(settings) + repr(OPTIONS)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ansible_connection", "winrm", "is 'winrm', not ssh, local or docker"),
        ("ansible_connection", "dokcer", "did you mean 'docker'"),
        ("ansible_port", "twenty", "must be a number from 1 to 65535"),
        ("ansible_ssh_port", "65536", "must be a number"),
        ("ansible_host", "-oProxyCommand=id", "must be a host name"),
        ("ansible_host", "a$(id)", "must be a host name"),
        ("ansible_user", "a;id", "must be a user name"),
        ("ansible_become_method", "su", "only sudo"),
        ("ansible_become_flags", "-i", "is not supported"),
        ("ansible_become_password", "two\nlines", "must be one line"),
        ("ansible_host_key_checking", "maybe", "must be true or false"),
        ("ansible_ssh_common_args", "-o 'ProxyJump x", "no closing quotation"),
        ("ansible_python_interpreter", "/opt/!/python", "cannot hold '!'"),
        ("remedy_via", "gpu2", "is for containers"),
    ],
)
def test_a_bad_variable_is_refused_with_its_place(name, value, cause):
    variables = {name: Text(value, Origin("hosts.ini", 7))}
    with pytest.raises(InputError) as refusal:
        Connections(ConnectionOptions(), lambda host: variables).prepare(["gpu1"])
    assert str(refusal.value).startswith(f"hosts.ini:7: {name} of gpu1 ")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"ansible_ssh_args": "-o NoSuchOption=1"}, "Bad configuration option: nosuchoption"),
        ({"ansible_ssh_args": "-o ProxyCommand=nc %h %p"}, "'%h' is not an option"),
        ({"ansible_ssh_args": "-o RevokedHostKeys=/x"}, "RevokedHostKeys"),
        ({"ansible_ssh_private_key_file": "/nowhere"}, "cannot read the private key /nowhere"),
        ({"ansible_host": ["a", "b"]}, "must be a single value"),
        ({"ansible_connection": "docker", "remedy_via": "gpu9"}, "gpu9, which is not in the inventory"),
        ({"ansible_connection": "docker", "remedy_via": "gpu1"}, "is a container itself"),
    ],
)
def test_refused_before_connecting(variables, cause):
    with pytest.raises(InputError, match=cause):
        Connections(ConnectionOptions(), {"gpu1": variables}.__getitem__).prepare(["gpu1"])


def test_jump_hosts_in_a_circle(tmp_path):
    (tmp_path / "config").write_text("Host a\n ProxyJump b\nHost b\n ProxyJump a\n")
    with pytest.raises(InputError, match="goes in a circle"):
        Connections(ConnectionOptions(), lambda host: {"ansible_ssh_args": f"-F {tmp_path}/config"}).prepare(
            ["a"]
        )


HEADS = [
    "Host gpu*",
    "Host gpu1 npu2",
    "host=* !gpu2",
    'Host "npu?"',
    "Host 10.0.*",
    "Host GPU*",
    "Match all",
]
HEADS += ["Match host gpu*,!gpu3", "Match final host *.lan", "Match originalhost npu1", "Match user bob"]
HEADS += ['Match exec "test %h = gpu3"']
LINES = ["User bob", "Port 2200", "HostName gpu1", "HostName %h.lan", "IdentityFile /k/%h", "ProxyJump hop"]
LINES += ["UserKnownHostsFile /k/%h", "StrictHostKeyChecking no", "Port 2201", "User eve"]
ALIASES = ["gpu1", "gpu2", "gpu3", "gpu4", "npu1", "npu2", "npu3", "GPU5", "10.0.0.1", "10.0.0.2", "10.1"]


@pytest.mark.parametrize("seed", range(25))
def test_a_shared_answer_is_what_ssh_gives_each_host(tmp_path, seed):
    chance = random.Random(seed)
    for name, include in (("more", ""), ("config", f"Include {tmp_path}/more")):
        blocks = [f"{chance.choice(HEADS)}\n  {chance.choice(LINES)}" for _ in range(chance.randrange(3))]
        blocks.insert(chance.randint(0, len(blocks)), include)
        (tmp_path / name).write_text("\n".join(blocks) + "\n")
    args = ("-F", f"{tmp_path}/config")
    shared = config.SshConfig()
    for alias in chance.sample(ALIASES, len(ALIASES)):
        own = subprocess.check_output(["ssh", "-GT", *args, alias], text=True).splitlines()
        route = shared.route(alias, args)
        options = {**route.options, "host": [alias], "hostname": [route.hostname], "loglevel": ["INFO"]}
        assert set(own) <= {f"{name} {value}" for name, values in options.items() for value in values}, alias


def test_ssh_is_asked_once_for_each_kind_of_host(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(
        "Host hop\n HostName 10.0.0.1\nHost gpu*\n ProxyJump hop\nMatch final all\n"
    )
    asked, ask = [], config._ask_ssh
    monkeypatch.setattr(config, "_ask_ssh", lambda alias, args: asked.append(alias) or ask(alias, args))
    shared = config.SshConfig()
    for alias in (f"{kind}{number}" for number in range(1000) for kind in ("gpu", "npu")):
        shared.jump_of(shared.route(alias, ("-F", f"{tmp_path}/config", "-q")))
    assert asked == ["gpu0", "hop", "npu0"]


def test_hashed_known_hosts_are_not_searched_whole_for_each_host(tmp_path, monkeypatch):
    def line(name):
        salt = name.encode().ljust(20)
        hashed = "|".join(
            base64.b64encode(part).decode() for part in (salt, hmac.digest(salt, name.encode(), "sha1"))
        )
        return f"|1|{hashed} ssh-ed25519 {base64.b64encode(name.encode()).decode()}\n"

    fleet = [f"gpu{number}" for number in range(2000)]
    (tmp_path / "known").write_text("".join(map(line, [f"other{number}" for number in range(500)] + fleet)))
    tests, is_for = [], known_hosts._HashedName.is_for
    monkeypatch.setattr(known_hosts._HashedName, "is_for", lambda *both: tests.append(1) or is_for(*both))
    known = known_hosts.KnownHosts([f"{tmp_path}/known"])
    assert [[record.key.decode() for record in known.records(name)] for name in fleet] == [
        [name] for name in fleet
    ]
    assert len(tests) < 100 * len(fleet)
