"""What Red Hat's family has and Debian has not. `tests/systems` runs the common cases on these nodes too."""

import pytest

from lab import ascend
from tests.shell_env import logins
from tests.shipped.conftest import job, leaves_alone  # noqa: F401
from tests.shipped.reading import faults, said
from tests.shipped.staging import SOURCE_CANN, install_package, know_each_other

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

OPEN_PORT = """
    - hosts: node1
      become: true
      tasks:
        - firewall: {ports: [6174]}
"""
OWN_TABLE = """table inet site {
    chain input {
        type filter hook input priority 0; policy drop;
        ct state established,related accept
        tcp dport 22 accept
    }
}
"""


@pytest.fixture(autouse=True)
def redhat(monkeypatch):
    monkeypatch.setenv("REMEDY_LAB_SYSTEM", "redhat")


def test_a_node_whose_only_python_is_the_platform_s(node, remedy, python36):
    node.run(f"rm /usr/bin/python3*; ln -sf {python36} /usr/libexec/platform-python")
    playbook = """
        - hosts: nodes
          tasks:
            - assert:
                that:
                  - facts.system.python == '/usr/libexec/platform-python'
                  - (ansible_os_family, ansible_distribution_major_version) == ('RedHat', '9')
                  - facts.system.environment.PATH.endswith(':/home/ops/bin:/usr/local/bin:/usr/bin')
    """
    assert remedy("audit", playbook).status == 0


def test_a_fresh_installation_is_made_to_train(lab, converges, job):  # noqa: F811
    for node in lab.start(2):
        node.write("/etc/hosts", "127.0.0.1 localhost localhost.localdomain\n::1 localhost localhost6\n")
    assert job(seconds=2)
    assert "port-blocked" in faults(converges("network", effect=lambda: job() is None))


def test_a_cluster_that_works_is_left_alone(lab, leaves_alone, job):  # noqa: F811
    for node in know_each_other(lab.start(2)):
        ascend.install_ascend(node)
        install_package(node, "torch")
        node.write("/etc/profile.d/cann.sh", SOURCE_CANN + "\n")
        node.run("firewall-cmd --zone=trusted --add-source=10.77.0.0/16")
    assert job() is None
    leaves_alone("ascend", "hccl")


@pytest.mark.parametrize("user", ["ops", "all"])
def test_settings_reach_every_shell_past_the_banner_and_a_line_in_profile_d(lab, node, converges, user):
    node.write("/etc/profile.d/site.sh", "export NCCL_DEBUG=TRACE\n")
    assert "Welcome to" in lab.ssh(node, "", tty=True, input="exit\n").stdout

    def effect():
        assert {variables["NCCL_DEBUG"] for variables in logins.shells(lab, node)} == {"WARN"}

    converges(logins.play(f"{{user: {user}, exports: {{NCCL_DEBUG: WARN}}}}", become=True), effect=effect)


def test_an_audit_names_the_line_that_locks_a_variable(node, remedy):
    audit = remedy("audit", logins.play("{exports: {TMOUT: 0}}"))
    assert "/etc/profile.d/tmout.sh:1 makes TMOUT read-only" in said(audit)


@pytest.mark.parametrize("service", ["iptables", "nftables"])
def test_a_rule_is_saved_where_sysconfig_s_service_loads_it(lab, converges, service):
    (node,) = lab.start(1, systemd=True)
    node.write("/etc/nftables/site.nft", OWN_TABLE)
    node.run(f"""set -e
        echo 'include "/etc/nftables/site.nft"' >>/etc/sysconfig/nftables.conf
        systemctl disable --now firewalld; nft flush ruleset; systemctl enable --now {service}
    """)
    node.listen(6174, 6175)

    def reached():
        node.run(f"systemctl reset-failed {service}; systemctl restart {service}")  # its limit on starts
        call = f"timeout 1 bash -c ': </dev/tcp/{node.address}/%d'"
        return [port for port in (6174, 6175) if lab.run(call % port).returncode == 0]

    assert reached() == []
    assert "until reboot" not in said(converges(OPEN_PORT, effect=lambda: reached() == [6174], state=reached))
