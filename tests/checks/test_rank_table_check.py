"""`remedy rank-table check`."""

import copy
import json
import random

import pytest
from click.testing import CliRunner

from remedy.cli import commands
from remedy.formats.hardware.rank_table import RankDevice, Server, table_text
from remedy.formats.hardware.rank_table_faults import check_table

GONE = object()


def servers(pods):
    return [
        Server(
            f"n{s}",
            f"10.0.0.{s + 1}",
            [RankDevice(d, f"10.1.{s}.{d + 1}", pod and str(s * 8 + d)) for d in range(2)],
            pod,
        )
        for s, pod in enumerate(pods)
    ]


def instance(number):
    devices = [{"device_id": "0", "device_ip": f"10.1.0.{number + 1}"}]
    return {"pod_name": f"pod{number}", "server_id": f"n{number}", "devices": devices}


def rank(number):
    addresses = [{"addr_type": "IPV4", "addr": f"10.1.0.{number + 1}", "ports": ["1/0"]}]
    level = {
        "net_layer": 0,
        "net_instance_id": "a",
        "net_type": "TOPO_FILE_DESC",
        "rank_addr_list": addresses,
    }
    return {"rank_id": number, "local_id": number, "device_id": number, "level_list": [level]}


GROUP = {
    "group_name": "",
    "device_count": "2",
    "instance_count": "2",
    "instance_list": [instance(0), instance(1)],
}
TABLES = {
    "1.0": json.loads(table_text(servers([None, None]))),
    "1.2": json.loads(table_text(servers("aab"))),
    "group_list": {"status": "completed", "group_count": "1", "group_list": [GROUP]},
    "2.0": {"version": "2.0", "rank_count": 2, "rank_list": [rank(0), rank(1)]},
}


def edited(form, edits):
    table = copy.deepcopy(TABLES[form])
    for path, value in edits.items():
        *above, last = (int(word) if word.isdecimal() else word for word in path.split("/"))
        holder = table
        for key in above:
            holder = holder[key]
        if value is GONE:
            del holder[last]
        else:
            holder[last] = value
    return json.dumps(table, indent=1)


@pytest.mark.parametrize("form", TABLES)
def test_good_tables(form):
    verdict = check_table(edited(form, {}))
    assert (verdict.form, verdict.faults) == (form, [])


DEVICE = "server_list/1/device/1"
INSTANCE = "group_list/0/instance_list/1"


@pytest.mark.parametrize(
    ("form", "edits", "faults"),
    [
        ("1.0", {"status": GONE, "version": GONE}, ["status is missing", "version is missing"]),
        ("1.0", {"status": "initializing"}, ['must be "completed"']),
        ("1.0", {"status": GONE, "stauts": "completed"}, ['misspelt "stauts"']),
        ("1.0", {"status": GONE, "Status": "completed"}, ['misspelt "Status"']),
        ("1.0", {"version": "2.0"}, ["does not go with server_list"]),
        ("1.0", {"server_count": "3"}, ["does not match the 2 listed"]),
        ("1.0", {"server_count": 2}, ["must be a string"]),
        ("1.0", {"server_list": [], "server_count": "0"}, ["server_list is empty"]),
        ("1.0", {"server_list/1/server_id": "n0"}, ['server_id "n0" is used at line']),
        ("1.0", {"server_list/1/server_id": "127.0.1.1"}, ["is loopback"]),
        ("1.0", {"server_list/1/server_id": "n" * 65}, ["longer than 64"]),
        ("1.0", {f"{DEVICE}/device_ip": "10.1.0.1"}, ['device_ip "10.1.0.1" is used at line']),
        ("1.0", {f"{DEVICE}/device_ip": "127.0.0.1"}, ["is loopback"]),
        ("1.0", {f"{DEVICE}/device_ip": "10.1.0.300"}, ["is no IP address"]),
        ("1.0", {f"{DEVICE}/device_ip": "fd00::1"}, ["is IPv6"]),
        ("1.0", {f"{DEVICE}/device_ip": GONE}, ["device_ip is missing"]),
        ("1.0", {"server_list/1": GONE, "server_count": "1", "server_list/0/device/0/device_ip": GONE}, []),
        ("1.0", {f"{DEVICE}/device_id": "0"}, ['device_id "0" is used at line']),
        ("1.0", {f"{DEVICE}/rank_id": "2"}, ['rank_id "2" is used at line']),
        ("1.0", {f"{DEVICE}/rank_id": "4"}, ["not consecutive", "outside 0-3; unused: 3"]),
        ("1.0", {f"{DEVICE}/rank_id": "-1"}, ["no whole number"]),
        ("1.0", {f"{DEVICE}/rank_id": "0", "server_list/0/device/0/rank_id": "3"}, ["not consecutive"] * 2),
        ("1.0", {f"{DEVICE}/device_port": "70000"}, ["from 1 to 65535"]),
        ("1.2", {"version": "1.0"}, ['needs version "1.2"']),
        ("1.2", {f"{DEVICE}/super_device_id": "0"}, ['super_device_id "0" is used']),
        ("1.2", {"server_list/2/device/0/super_device_id": "0"}, []),
        ("1.2", {f"{DEVICE}/super_device_id": GONE}, ["super_device_id is missing"]),
        ("1.2", {"super_pod_list/1/server_list/0/server_id": "x"}, ["in no super pod", "not in server_list"]),
        (
            "1.2",
            {
                "super_pod_list/0/server_list/1/server_id": "n2",
                "super_pod_list/1/server_list/0/server_id": "n1",
            },
            ["stands apart"],
        ),
        ("group_list", {"group_list/0/device_count": "8"}, ["does not match the 2 listed"]),
        ("group_list", {f"{INSTANCE}/pod_name": "pod0"}, ['pod_name "pod0" is used']),
        ("group_list", {f"{INSTANCE}/server_id": "n0"}, ['device_id "0" is used']),
        ("group_list", {"version": "1.0"}, ["does not go with group_list"]),
        ("2.0", {"rank_list/1/rank_id": "1"}, ["must be a number"]),
        ("2.0", {"rank_count": 3}, ["does not match"]),
        ("2.0", {"rank_list/1/level_list/0/net_type": "CLOS"}, ["must be TOPO_FILE_DESC"]),
        ("2.0", {"rank_list/1/level_list/0/rank_addr_list/0/addr": "fd00::1"}, ["no IPV4 address"]),
    ],
)
def test_each_fault_is_named_once(form, edits, faults):
    found = [fault.message for fault in check_table(edited(form, edits)).faults]
    assert len(found) == len(faults), found
    assert all(part in message for part, message in zip(faults, found, strict=True)), found


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "the file is empty"),
        ('{\n"a": 1, // note\n}', 2, "comments are not allowed"),
        ('{"a": [1,\n]}', 1, "a comma before ']'"),
        ('{\n"a": 1, \n}', 2, "a comma before '}'"),
        ('{"a": "b,]"\nx}', 2, "at 'x}'"),
        ('{\n"a"：1}', 2, "at '：1}'"),
        ("[]", 1, "one JSON object"),
        ("[" * 100_000, 1, "nested deeper than 32"),
        ('{"status": "completed",\n"serverList": []}', 1, "did you mean 'server_list'"),
        (
            '{"status": "x",\n"status": "completed", "rank_list": ' + "9" * 9000 + "}",
            2,
            "status is given twice",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_table(text, line, cause):
    assert any(fault.line == line and cause in fault.message for fault in check_table(text).faults)


def paths_in(value, above=""):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [path for key in keys for path in (f"{above}{key}", *paths_in(value[key], f"{above}{key}/"))]


@pytest.mark.parametrize("form", TABLES)
def test_a_value_of_the_wrong_kind_is_a_fault_anywhere(form):
    for path in paths_in(TABLES[form]):
        for value in (None, True, 1.5, [None], {"x": []}):
            assert check_table(edited(form, {path: value})).faults or path.endswith("group_name"), (
                path,
                value,
            )


def test_whatever_remedy_writes_is_valid():
    chance = random.Random(5)
    for _ in range(100):
        count = chance.randint(1, 9)
        pods = chance.choice([[None] * count, chance.choices("abc", k=count)])
        verdict = check_table(table_text(servers(pods)))
    assert (verdict.ranks, verdict.faults) == (2 * count, [])


def test_the_command_names_file_and_line(tmp_path):
    path = tmp_path / "table.json"
    good = table_text(servers([None, None]))
    for text, status, first in [
        ("\ufeff" + good.replace("\n", "\r\n"), 0, f"{path}: no fault (1.0, 4 ranks)"),
        (good.replace("10.1.1.2", "\\u001b[2J"), 3, f'{path}:12: device_ip "\\u001b[2J" is no IP address'),
    ]:
        path.write_text(text)
        path.chmod(0o640)
        result = CliRunner().invoke(commands, ["rank-table", "check", str(path)])
        assert (result.exit_code, result.output.splitlines()[0]) == (status, first)
    assert CliRunner().invoke(commands, ["rank-table", "check", str(tmp_path / "none")]).exit_code == 2


def test_real_tables(samples):
    paths = list((samples / "rank-tables").iterdir())
    assert paths
    for path in paths:
        assert bool(check_table(path.read_text()).faults) == path.name.startswith("broken"), path.name
