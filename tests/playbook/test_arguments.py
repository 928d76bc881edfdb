from typing import ClassVar, Literal

import pytest
from pydantic import BaseModel, ConfigDict, model_validator

from remedy.common.errors import InputError, Origin
from remedy.common.yaml_source import parse_yaml
from remedy.playbook.arguments import bind, check_arguments
from remedy.playbook.plays import Task
from remedy.playbook.templating.scope import Scope
from remedy.resources.base import Resource


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid")
    soft: int


class Sample(Resource):
    unrendered: ClassVar = frozenset({"raw"})

    path: str
    state: Literal["present", "absent"] = "present"
    ports: list[int] = []  # noqa: RUF012
    either: Literal["all"] | list[int] = "all"
    env: dict[str, str] = {}  # noqa: RUF012
    limits: Limits | None = None
    raw: str = ""

    @model_validator(mode="after")
    def absolute(self):
        if not self.path.startswith("/"):
            raise ValueError("the path must be absolute")
        return self


def task_of(source, **keywords):
    arguments, origin = parse_yaml(source, "site.yml"), Origin("site.yml", 1)
    validated = check_arguments("sample", Sample, arguments, origin, ())
    fields = {"resource": Sample, "arguments": arguments, "validated": validated}
    return Task(name="t", action="sample", origin=origin, **fields, **keywords)


def test_untemplated_arguments_are_validated_once():
    task = task_of("{path: /a, ports: [1], raw: '{{ x }}'}")
    assert bind(task, Scope([])) is task.validated
    assert task.validated == Sample(path="/a", ports=[1], raw="{{ x }}")


def test_templates_are_rendered_for_each_host_and_numbers_become_text():
    task = task_of("""
        path: "{{ p }}"
        state: "{{ u | default(omit) }}"
        either: ["{{ n }}", 2]
        env: {N: "{{ n }}", V: 3.10}
        limits: "{{ {'soft': n} }}"
        """)
    for n in (1, 2):
        expected = Sample(path="/a", either=[n, 2], env={"N": str(n), "V": "3.10"}, limits=Limits(soft=n))
        assert bind(task, Scope([{"p": "/a", "n": n}])) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("state: '{{ s }}'", "1: sample needs the parameter 'path'"),
        (
            "ports: []\npaht: '{{ p }}'",
            "2: sample does not support the parameter 'paht'; did you mean 'path'?",
        ),
        (
            "path: '{{ p }}'\nstate: absnt",
            "2: 'state' of sample: expected 'present' or 'absent', not 'absnt'; did",
        ),
        ("path: /a\nports:\n- '{{ p }}'\n- x", "4: 'ports' of sample: expected a whole number, not 'x'"),
        (
            "path: '{{ p }}'\nlimits:\n  sfot: 1",
            "3: sample does not support the parameter 'limits.sfot'; did you",
        ),
        ("path: '{{ p }}'\neither: [x]", "2: 'either' of sample: expected a whole number"),
        ("path: a", "1: sample: the path must be absolute"),
    ],
)
def test_what_is_wrong_for_every_host_is_refused_at_load(source, message):
    with pytest.raises(InputError) as caught:
        task_of(source)
    assert str(caught.value).startswith(f"site.yml:{message}")


@pytest.mark.parametrize(("no_log", "tail"), [(False, ", not 'hunter2'"), (True, "")])
def test_a_bad_rendered_value_is_named_at_its_line(no_log, tail):
    with pytest.raises(InputError) as caught:
        bind(task_of("path: /a\nports: '{{ p }}'", no_log=no_log), Scope([{"p": ["hunter2"]}]))
    assert str(caught.value) == f"site.yml:2: 'ports' of sample: expected a whole number{tail}"
