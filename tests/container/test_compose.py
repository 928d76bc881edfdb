import json
import random

import pytest
import yaml

from remedy.formats.container.compose import with_settings
from remedy.formats.container.edits import Ambiguous, Unusable
from remedy.formats.container.settings import ContainerSettings, Device, Gpus, Mount, Ulimit, parse_host

NPU = ContainerSettings(devices={"/dev/npu": Device.parse("/dev/npu")})
SHM = ContainerSettings(shm_size=2**34)
ENV = ContainerSettings(env={"B": "no"})
LOCK = ContainerSettings(ulimits={"memlock": Ulimit(-1, -1)})
GPUS = ContainerSettings(gpus=Gpus.parse("all"))
DRIVER = ContainerSettings(mounts={"/d": Mount.parse("/d:/d:ro")})
AWKWARD = "a: 'b' \"c\" ${X} # é\n, z"
EVERYTHING = ContainerSettings(env={"TEXT": AWKWARD}, hosts=dict([parse_host("ps0:10.0.0.9")]))
for more in (NPU, SHM, LOCK, GPUS, DRIVER):
    EVERYTHING = EVERYTHING.plus(more)
HOST = ContainerSettings(network="host")
MODES = ContainerSettings(privileged=True, ipc="host", workdir="/w")
TOP = "services:\n  a:\n"
RESERVED = "    deploy: {resources: {reservations: {devices: [{capabilities: [gpu]%s}]}}}\n"


@pytest.mark.parametrize(
    ("wanted", "before", "after"),
    [
        (
            NPU,
            "    image: i # c\n\n  b: {}\n",
            "    image: i # c\n    devices:\n      - /dev/npu\n\n  b: {}\n",
        ),
        (
            NPU,
            "    devices:\n    - /dev/x # c\n    # d\n",
            "    devices:\n    - /dev/x # c\n    - /dev/npu\n    # d\n",
        ),
        (NPU, "    devices: [/dev/x, ]\n", "    devices: [/dev/x, /dev/npu, ]\n"),
        (NPU, "    devices: []", "    devices: [/dev/npu]"),
        (
            NPU,
            "    devices: # none\n    tty: true\n",
            "    devices: # none\n      - /dev/npu\n    tty: true\n",
        ),
        (
            NPU,
            "    command: |\n      x\n  b: {}\n",
            "    command: |\n      x\n    devices:\n      - /dev/npu\n  b: {}\n",
        ),
        (SHM, '    shm_size: "1gb" # c\n', '    shm_size: "16g" # c\n'),
        (SHM, "    image: i", "    image: i\n    shm_size: 16g"),
        (ENV, "    environment:\n      - A=$A\n", "    environment:\n      - A=$A\n      - B=no\n"),
        (ENV, "    environment:\n      B: 1\n", '    environment:\n      B: "no"\n'),
        (LOCK, "    ulimits:\n      memlock: {soft: 1, hard: 2}\n", "    ulimits:\n      memlock: -1\n"),
        (
            LOCK,
            "    ulimits:\n      memlock:\n        soft: 1\n        hard: 2\n",
            "    ulimits:\n      memlock:\n        -1\n",
        ),
        (DRIVER, "    volumes:\n      - /d:/d\n", "    volumes:\n      - /d:/d:ro\n"),
        (MODES, "    ipc: private\n", "    ipc: host\n    privileged: true\n    working_dir: /w\n"),
        (
            ContainerSettings(capabilities=frozenset({"BPF"})),
            "    cap_drop: [BPF, KILL]\n",
            "    cap_drop: [KILL]\n    cap_add:\n      - BPF\n",
        ),
        (
            HOST,
            "    ports:\n      - 80:80\n    # c\n"
            "    sysctls:\n      net.a: 1\n      kernel.sem: 2\n    networks: [n]\n",
            "    # c\n    sysctls:\n      kernel.sem: 2\n    network_mode: host\n",
        ),
        (HOST, "    {hostname: h, image: i, sysctls: [net.a=1]}\n", "    {image: i, network_mode: host}\n"),
        (GPUS, RESERVED % ", count: 1", RESERVED % ", count: all"),
    ],
)
@pytest.mark.parametrize(
    ("start", "newline"), [("", "\n"), ("\ufeff# \udcd6\udcd0 中😀\n", "\r\n")], ids=["lf", "crlf"]
)
def test_edits(wanted, before, after, start, newline):
    before, after = ((start + TOP + text).replace("\n", newline) for text in (before, after))
    assert with_settings(before, "a", wanted) == after
    assert with_settings(after, "a", wanted) == after


@pytest.mark.parametrize(
    ("wanted", "body"),
    [
        (NPU, "    devices: [{source: /dev/npu, target: /dev/npu}]\n"),
        (NPU, "    privileged: True\n"),
        (SHM, "    ipc: host\n"),
        (LOCK, "    ulimits: {memlock: {soft: -1, hard: -1}}\n"),
        (DRIVER, "    volumes: [{type: bind, source: /d, target: /d, read_only: true}]\n"),
        (GPUS, RESERVED % ""),
        (GPUS, "    gpus: all\n"),
        (GPUS, "    runtime: nvidia\n    environment: [NVIDIA_VISIBLE_DEVICES=all]\n"),
    ],
)
def test_equivalent_spellings_stay(wanted, body):
    assert with_settings(TOP + body, "a", wanted) == TOP + body


def test_what_is_merged_in_is_overridden_for_this_service_alone():
    text = "x: &x\n  devices: [/dev/x]\n  environment: {A: 1, B: 2}\n"
    text += "services:\n  b: {<<: *x}\n  a:\n    <<: *x\n"
    edited = with_settings(text, "a", NPU.plus(ENV))
    assert edited.startswith(text)
    assert yaml.safe_load(edited)["services"] == {
        "a": {"devices": ["/dev/x", "/dev/npu"], "environment": {"A": 1, "B": "no"}},
        "b": {"devices": ["/dev/x"], "environment": {"A": 1, "B": 2}},
    }


def test_a_named_volume_is_declared():
    edited = with_settings(
        TOP + "    image: i\n", None, ContainerSettings(mounts={"/c": Mount.parse("cache:/c")})
    )
    assert yaml.safe_load(edited)["volumes"] == {"cache": {"name": "cache"}}


def test_an_override_file_counts():
    text = TOP + "    image: i\n"
    assert with_settings(text, "a", SHM, override=TOP + "    ipc: host\n") == text
    assert "16g" in with_settings(text, "a", SHM, override="# nothing yet\n")
    for wanted, said in ((SHM, "shm_size: 1g"), (HOST, "ports: [80]")):
        with pytest.raises(Ambiguous, match="override file has the last word"):
            with_settings(text, "a", wanted, override=f"{TOP}    {said}\n")
    with pytest.raises(Unusable, match="its override file:2: not valid YAML"):
        with_settings(text, "a", SHM, override="services:\n\ta: {}")


def test_json_stays_json():
    edited = with_settings('{"services": {"a": {"image": "i"}}}', None, EVERYTHING)
    assert json.loads(edited)["services"]["a"]["devices"] == ["/dev/npu"]


@pytest.mark.parametrize(
    ("wanted", "body", "cause", "line"),
    [
        (NPU, "    devices: &d [/dev/x]\n  b:\n    devices: *d\n", "shared through an anchor", 3),
        (NPU, "    x: &d [/dev/x]\n    devices: *d\n", "shared through an anchor", 4),
        (NPU, "    devices: ['/dev/${DEVICE}']\n", "variable may already", 3),
        (NPU, "    extends: {file: base.yml, service: b}\n", "extends another", 3),
        (NPU, "    image: i\n  b:\n    extends: a\n", "b extends a", 5),
        (
            NPU.plus(SHM),
            "    devices:\n      - /dev/x\n    shm_size: ${SHM:-1g}\n",
            "variable may already",
            5,
        ),
        (ENV, "    environment:\n      B:\n", "variable may already", 4),
        (DRIVER, "    volumes: [{type: volume, target: /d}]\n", "says more than the task", 3),
        (HOST, "    <<: {ports: [80]}\n", "inherits a --publish", 3),
        (GPUS, "    gpus: [{count: 1}]\n", "another key", 3),
    ],
)
def test_doubt_gives_the_edit_instead(wanted, body, cause, line):
    with pytest.raises(Ambiguous, match=cause) as raised:
        with_settings(TOP + body, "a", wanted)
    assert raised.value.place == f":{line}"
    by_hand = TOP + "".join(f"    {each}\n" for each in raised.value.edit)
    assert with_settings(by_hand, "a", wanted) == by_hand


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "a", "is empty"),
        ("a: b", "a", "no services"),
        ("services: {train: {}}", "trian", "did you mean 'train'"),
        ("services: {a: {}, b: {}}", None, "several services"),
        ("services:\n\ta: {}", "a", "not valid YAML"),
        (TOP + "    devices: []\n    devices: []\n", "a", "given twice"),
        (TOP + "    devices: /dev/x\n", "a", "form that compose does not take"),
        ("a: " + "[" * 999 + "]" * 999, "a", "nested deeper"),
    ],
    ids=range(8),
)
def test_unusable_files(text, name, cause):
    with pytest.raises(Unusable, match=cause):
        with_settings(text, name, NPU)


def check_edit(text, name):
    edited = with_settings(text, name, EVERYTHING)
    rest = iter(edited)
    assert all(char in rest for char in text), "a byte is gone"
    assert with_settings(edited, name, EVERYTHING) == edited
    old, new = yaml.safe_load(text), yaml.safe_load(edited)
    was, now = old["services"].pop(name), new["services"].pop(name)
    assert new == old
    for key, value in was.items():
        if isinstance(value, list):
            assert now[key][: len(value)] == value
        elif key != "deploy":
            assert now[key] == (now[key] | value if isinstance(value, dict) else value)
    assert "/dev/npu" in now["devices"] and now["ulimits"]["memlock"] == -1
    literal = AWKWARD.replace("$", "$$")
    assert f"TEXT={literal}" in now["environment"] or now["environment"]["TEXT"] == literal


def test_random_files_keep_their_bytes_and_other_services():
    chance = random.Random(5)
    keys = {
        "command": ["a\nb\n", "x y " * 40, ["sh", "-c", "a"]],
        "devices": [[], ["/dev/x"]],
        "volumes": [["./a:/a", {"type": "bind", "source": "/b", "target": "/b"}]],
        "environment": [{"A": "${A}"}, ["A=1"], {}],
        "extra_hosts": [{"db": "10.0.0.1"}, ["db=10.0.0.1"]],
        "ulimits": [{"nofile": {"soft": 1, "hard": 2}}],
        "deploy": [{"replicas": 1}, {"resources": {"limits": {"cpus": "1"}}}],
    }
    for _ in range(80):
        services = {
            name: {"image": "i"} | {key: chance.choice(keys[key]) for key in chance.sample(list(keys), 4)}
            for name in "ab"
        }
        style = {"default_flow_style": chance.choice([None, False, True]), "indent": chance.choice([2, 4])}
        style |= {
            "default_style": chance.choice([None, None, '"', "|"]),
            "line_break": chance.choice(["\n", "\r\n"]),
        }
        check_edit(
            yaml.safe_dump(json.loads(json.dumps({"services": services})), **style), chance.choice("ab")
        )


def test_published_files(samples):
    for path in sorted(samples.glob("docker/compose-*")):
        for name in yaml.safe_load(path.read_text())["services"]:
            check_edit(path.read_text(), name)
