"""`ansible_facts` beside real Ansible's, on the same node."""

import json

import pytest

from lab import peers
from remedy.facts.ansible import NAMES
from remedy.facts.lacking import IN_ANSIBLE_FACTS

PLAYBOOK = """
- hosts: all
  become: true
  gather_facts: true
  tasks:
    - copy:
        dest: /tmp/facts.json
        content: "{{ [ansible_facts, ansible_eth0, ansible_facts['lo'], ansible_eth9 is defined] | to_json }}"
"""


@pytest.fixture
def both(lab, remedy, tmp_path):
    """Each node's values by remedy, and by Ansible."""
    playbook = tmp_path / "facts.yml"
    playbook.write_text(PLAYBOOK)

    def run():
        argv = [peers.program("ansible-playbook"), "-i", lab.inventory, playbook]
        assert (done := lab.run(argv, env=peers.ansible_environment())).returncode == 0, done.stdout
        theirs = [json.loads(node.read("/tmp/facts.json")) for node in lab.nodes]
        for node in lab.nodes:
            node.run("rm /tmp/facts.json")
        assert (result := remedy("apply", playbook)).status == 0, result
        return zip([json.loads(node.read("/tmp/facts.json")) for node in lab.nodes], theirs, strict=True)

    return run


def within(theirs, ours):
    """Ansible's value, less the keys that remedy does not give."""
    if isinstance(ours, dict):
        return {key: within(theirs[key], ours[key]) for key in ours}
    return [within(*pair) for pair in zip(theirs, ours, strict=True)] if isinstance(ours, list) else theirs


def test_the_values_are_equal(node, both):
    node.run(f"""set -e
        ip route replace default via 10.77.0.1
        ip address add 192.168.9.1/24 dev eth0
        echo '{node.address} node1.cluster.test node1' >/etc/hosts
    """)
    ((ours, theirs),) = both()
    assert ours[0].keys() == {*NAMES, "lo", "eth0"}
    assert theirs[0].keys() - ours[0].keys() - IN_ANSIBLE_FACTS == {"_ansible_facts_gathered"}
    assert (ours[0]["domain"], ours[0]["default_ipv4"]["address"]) == ("cluster.test", node.address)
    for facts in (ours[0], theirs[0]):
        facts["interfaces"].sort()
        facts["memfree_mb"] = facts["memfree_mb"] > 0
        facts["env"] = {name: facts["env"][name] for name in ("HOME", "USER", "PATH", "SUDO_USER")}
        clock = facts["date_time"]
        facts["date_time"] = {name: len(text) for name, text in clock.items() if name != "weekday"}
        facts["date_time"]["tz"] = clock["tz"]
    assert ours == within(theirs, ours)


RELEASES = [
    ("Ubuntu", "ubuntu", "22.04", "22.04.4 LTS (Jammy Jellyfish)", {"lsb-release": "DISTRIB_ID=Ubuntu"}),
    ("CentOS Linux", "centos", "7", "7 (Core)", {"centos-release": "CentOS Linux release 7.9.2009 (Core)"}),
    (
        "Rocky Linux",
        "rocky",
        "9.3",
        "9.3 (Blue Onyx)",
        {"redhat-release": "Rocky Linux release 9.3 (Blue Onyx)"},
    ),
    (
        "Red Hat Enterprise Linux",
        "rhel",
        "8.9",
        "8.9 (Ootpa)",
        {"redhat-release": "Red Hat Enterprise Linux release 8.9 (Ootpa)"},
    ),
    ("openEuler", "openEuler", "22.03", "22.03 (LTS-SP3)", {}),
    ("EulerOS", "euleros", "2.0", "2.0 (SP10)", {}),
    ("Kylin Linux Advanced Server", "kylin", "V10", "V10 (Sword)", {}),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "key", "number", "version", "more"), RELEASES)
def test_other_distributions_release_files(node, both, name, key, number, version, more):
    node.run("rm /etc/os-release /usr/lib/os-release /etc/debian_version /usr/bin/lsb_release")
    codename = "VERSION_CODENAME=jammy\n" * (key == "ubuntu")
    node.write(
        "/etc/os-release", f'NAME="{name}"\nID={key}\nVERSION_ID="{number}"\nVERSION="{version}"\n{codename}'
    )
    for file, text in more.items():
        node.write(f"/etc/{file}", f"{text}\n")
    node.run("[ ! -e /etc/centos-release ] || ln -s centos-release /etc/redhat-release")
    ((ours, theirs),) = both()
    names = [name for name in NAMES if name.startswith(("distribution", "os_"))]
    assert [ours[0][name] for name in names] == [theirs[0][name] for name in names]
