import json
import re

import pytest

from remedy.common.errors import Origin
from remedy.playbook.plays import Entry
from remedy.playbook.tags import is_selected

TASKS = {"U": [], "A": ["a"], "B": ["a", "b"], "W": ["always"], "X": ["always", "b"], "N": ["never", "a"]}
CASES = [
    ("", "", "UABWX"),
    ("all", "", "UABWX"),
    ("a", "", "ABWXN"),
    ("b", "", "BWX"),
    ("a", "b", "AWN"),
    ("never", "", "WXN"),
    ("tagged", "", "ABWX"),
    ("untagged", "", "UWX"),
    ("all,a", "", "UABWXN"),
    ("", "always", "UAB"),
    ("", "all", "WX"),
    ("", "all,b", "WX"),
    ("", "tagged", "U"),
    ("", "untagged", "ABWX"),
]


@pytest.mark.parametrize(("tags", "skip_tags", "expected"), CASES)
def test_selection(tags, skip_tags, expected):
    entries = [Entry(name=name, origin=Origin("f"), tags=frozenset(own)) for name, own in TASKS.items()]
    chosen = tags.replace(",", " ").split(), skip_tags.replace(",", " ").split()
    assert "".join(entry.name for entry in entries if is_selected(entry, *chosen)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("tags", "skip_tags", "expected"), CASES)
def test_ansible_selects_the_same(ansible_playbook, write, tags, skip_tags, expected):
    tasks = [{"name": name, "debug": {}, "tags": own} for name, own in TASKS.items()]
    write({"site.yml": json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}])})
    options = [
        f"{option}={value}" for option, value in (("--tags", tags), ("--skip-tags", skip_tags)) if value
    ]
    assert "".join(re.findall(r"TASK \[(\w)\]", ansible_playbook("site.yml", *options))) == expected
