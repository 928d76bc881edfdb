import random
from ipaddress import ip_address

import jinja2
import pytest
import yaml

from remedy.formats.config import cloud_config
from remedy.formats.config.hosts_file import WantedNames, addresses_by_name, with_names

JINJA = "## template:jinja\n"
SHORT, FULL = {"hostname": "n1", "fqdn": "n1"}, {"hostname": "n1", "fqdn": "n1.example.org"}
GOAL = WantedNames([(ip_address("10.0.0.1"), ["n1"]), (ip_address("10.0.0.2"), ["n2"])], ["old"])
ADDED = "10.0.0.1 n1\n10.0.0.2 n2\n"


def edited(template, variables):
    return cloud_config.with_names_in_template(template.encode(), variables, [GOAL]).decode()


def rendered(template, variables):
    """With cloud-init's options."""
    body = template.partition("\n")[2]
    return (jinja2.Template(body, trim_blocks=True).render(variables) + "\n" * body.endswith("\n")).encode()


@pytest.mark.parametrize(
    ("variables", "before", "after"),
    [
        (SHORT, "127.0.1.1 {{fqdn}} {{hostname}}\n", ADDED),
        (FULL, "::1\t{{ fqdn }} {{ hostname }} # ours\n", "::1\t{{ fqdn }} # ours\n" + ADDED),
        (FULL, "10.0.0.1 {{fqdn}} {{hostname}}\n10.0.0.2 N2\n", None),
        (
            SHORT,
            "{#\n10.9.9.9 n2 {{hostname}}\n-#}\n10.9.9.9 n2 nfs old\n",
            "{#\n10.9.9.9 n2 {{hostname}}\n-#}\n10.9.9.9 nfs\n" + ADDED,
        ),
        (
            SHORT,
            "{% if a %}\n10.0.0.2 n2\n::1 {{hostname}} b\n{% endif -%}\n",
            "{% if a %}\n10.0.0.2 n2\n::1 b\n{% endif -%}\n#\n" + ADDED,
        ),
        (
            SHORT,
            "127.0.1.1 {{hostname}}.lan {{hostname}}\r\n10.0.0.2 n2\r\n",
            "127.0.1.1 {{hostname}}.lan\r\n10.0.0.2 n2\r\n10.0.0.1 n1\r\n",
        ),
        (SHORT, "127.0.1.1 {{ hostname }} {{ fqdn | upper }}x\n", "127.0.1.1 {{ fqdn | upper }}x\n" + ADDED),
    ],
)
def test_the_edit_of_a_template(variables, before, after):
    assert edited(JINJA + before, variables) == JINJA + (after or before)


def test_a_template_that_is_not_jinja():
    assert edited("127.0.1.1 ${fqdn} $hostname\n", FULL) == "127.0.1.1 ${fqdn}\n" + ADDED


def test_any_template_renders_what_the_edit_of_its_output_would_give():
    pieces = (
        *(
            "127.0.1.1 {{fqdn}} {{hostname}}",
            "::1 localhost {{ hostname }} # me",
            "10.0.0.1 {{hostname}}",
            "",
        ),
        *("10.0.0.2 n2", "10.9.9.9 old N2 nfs", "# n1", "{# 10.0.0.2 n2\n10.0.0.1 n1 -#}", "{% set a = 1 %}"),
        *("{% if fqdn %}\n127.0.0.1 n1 lo\n{% endif %}", "{% if not fqdn %}\n10.0.0.1 n1\n{% endif -%}"),
    )
    chance = random.Random(0)
    for _ in range(400):
        variables = chance.choice([SHORT, FULL])
        before = JINJA + "\n".join(chance.choices(pieces, k=chance.randrange(7))) + chance.choice(["", "\n"])
        after = edited(before, variables)
        wanted = with_names(rendered(before, variables), GOAL)
        assert addresses_by_name(rendered(after, variables)) == addresses_by_name(wanted), before
        assert edited(after, variables) == after


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("manage_etc_hosts: True", "template"),
        ("\ufeffmanage_etc_hosts: 'template'\r\n", "template"),
        ("#cloud-config\n---\nmanage_etc_hosts: localhost\n...\n", "localhost"),
        ("manage_etc_hosts: true\nmanage_etc_hosts: no\n", None),
        ("{% if a %}\nb: 1\n{% endif %}\nmanage_etc_hosts: on\n", "template"),
        ("manage_etc_hosts:\n", None),
    ],
)
def test_the_mode(text, mode):
    assert cloud_config.hosts_mode(cloud_config.settings(text)["manage_etc_hosts"]) == mode


@pytest.mark.parametrize(
    ("modules", "left"),
    [
        ("\n - a  # ours\n - update-etc-hosts\n - b\n", ["a", "b"]),
        (" [update_etc_hosts, a, [cc_update_etc_hosts, always]]\n", ["a"]),
        ("\n- [update_etc_hosts, once]\n- {name: update_etc_hosts}\n", [["update_etc_hosts", "once"]]),
        ("\n  - update_etc_hosts\n", []),
        ("\n- update_etc_hosts\n", []),
    ],
)
def test_the_module_is_taken_off_its_list(modules, left):
    after = cloud_config.without_hosts_module(f"list:{modules}next: 1\n", "list")
    assert yaml.safe_load(after) == {"list": left, "next": 1}


@pytest.mark.parametrize(
    ("said", "given", "names"),
    [
        ({}, None, ("running", "running")),
        ({}, "a.example.org", ("a", "a.example.org")),
        ({}, "a.localdomain", ("a", "a")),
        ({"hostname": "b"}, "a.example.org", ("b", "a.example.org")),
        ({"hostname": "b.lan"}, "a", ("b", "b.lan")),
        ({"fqdn": "c.lan"}, "a", ("c", "c.lan")),
        ({"fqdn": "c.lan", "hostname": "b"}, "a", ("b", "c.lan")),
    ],
)
def test_the_templates_variables(said, given, names):
    assert tuple(cloud_config.own_names(said, given, "running").values()) == names
