"""The reference is current, and its schema agrees with the loader."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from lab.machine import PROJECT
from remedy.common.errors import InputError
from remedy.playbook.loader import load_playbook
from remedy.reference.markdown import COMMAND, reference_files
from remedy.reference.pages import resource_page
from remedy.reference.schema import playbook_schema
from remedy.resources import resource_names
from tests.product.support import command


@pytest.fixture(scope="module")
def schema():
    Draft7Validator.check_schema(playbook_schema())
    return Draft7Validator(playbook_schema())


def test_the_pages_are_current():
    on_disk = {path.name: path.read_text() for path in (PROJECT / "docs/reference").iterdir()}
    wanted = reference_files()
    stale = sorted(name for name in on_disk.keys() | wanted.keys() if on_disk.get(name) != wanted.get(name))
    assert not stale, f"run: {COMMAND}"


@pytest.mark.parametrize("name", sorted(resource_names()))
def test_a_resource_has_an_example_and_describes_its_parameters(name):
    page = resource_page(name)
    assert page.example and page.paragraphs
    assert [each.name for each in page.parameters if not each.description] == []


def test_the_schema_accepts_what_is_shipped(schema):
    paths = [*PROJECT.glob("playbooks/*.yml"), *PROJECT.glob("playbooks/tasks/*.yml")]
    assert paths
    for path in paths:
        schema.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "task",
    [
        "cpoy: {dest: /x}",
        "copy: {dset: /x}",
        "ansible.builtin.file: {path: /x, state: directroy}",
        "{debug: {}, wen: x}",
        "block: [{shell_env: {exports: [A]}}]",
    ],
)
def test_the_schema_refuses_what_remedy_does(task, schema, tmp_path):
    (path := tmp_path / "play.yml").write_text(f"- hosts: all\n  tasks:\n    - {task}\n")
    assert not schema.is_valid(yaml.safe_load(path.read_text()))
    with pytest.raises(InputError):
        load_playbook(path, {})


def test_the_commands():
    assert json.loads(command("schema").stdout) == playbook_schema()
    assert all(f"\n  {name} " in listing for listing in [command("doc").stdout] for name in resource_names())
    assert "regexp (text; also regex)" in command("doc", "ansible.builtin.lineinfile").stdout
    assert "loop_control.label" in command("doc", "keywords").stdout
    assert command("doc", "ascend").stdout == (PROJECT / "playbooks/ascend.yml").read_text()
