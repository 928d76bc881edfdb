"""Debian's cloud-init, on a seed that lies on the node."""

import pytest

from lab import managers
from lab.managers import boot_cloud_init, seed_cloud_init
from tests.etc_hosts.test_etc_hosts import messages, play, resolved

pytestmark = pytest.mark.slow

TASK = play("{group: nodes, entries: {registry: 10.0.0.5}, own_hostname: true}")
TEMPLATE, PART = "/etc/cloud/templates/hosts.debian.tmpl", "/etc/cloud/cloud.cfg.d/90-site.cfg"
FULL_NAME = "local-hostname: node1.example.org\n"


def instance(lab, setting="", user_data="", **seed):
    node = managers.start(lab, systemd=False)
    seed_cloud_init(node, user_data, **seed)
    node.write(PART, setting)
    boot_cloud_init(node)
    return node


@pytest.mark.parametrize(
    ("setting", "user_data", "seed", "edited"),
    [
        ("manage_etc_hosts: True", "", {}, TEMPLATE),
        ("manage_etc_hosts: false", "manage_etc_hosts: template", {"meta_data": FULL_NAME}, TEMPLATE),
        (
            "",
            "manage_etc_hosts: yes\nfqdn: node1.example.org",
            {"meta_data": "local-hostname: vm7"},
            TEMPLATE,
        ),
        ("manage_etc_hosts: true", "", {"meta_data": ""}, TEMPLATE),
        ("manage_etc_hosts: localhost", "", {}, "/etc/cloud/cloud.cfg.d/zz-remedy-hosts.cfg"),
        ("", "manage_etc_hosts: localhost", {"meta_data": FULL_NAME}, "/etc/cloud/cloud.cfg"),
        ("manage_etc_hosts: true", "manage_etc_hosts: false", {}, None),
    ],
)
def test_names_outlive_a_boot(lab, converges, setting, user_data, seed, edited):
    node = instance(lab, setting, user_data, **seed)
    assert resolved(node, "node1")[0] == "127.0.1.1"

    def effect():
        before = node.read("/etc/hosts")
        boot_cloud_init(node)
        assert (resolved(node, "node1"), resolved(node, "registry")) == ([node.address], ["10.0.0.5"])
        assert node.read("/etc/hosts").split() == before.split()
        node.write("/etc/hosts", before)  # cloud-init ends the file with a blank line

    applied = converges(TASK, effect=effect, ignore=["/var/lib/cloud", "/etc/hostname"])
    changed = [change["target"] for change in applied.tasks()[0]["changes"]]
    assert changed == ["/etc/hosts", *filter(None, [edited])]


def test_a_right_file_that_a_boot_would_lose_is_drift(lab, remedy):
    node = instance(lab, user_data="manage_etc_hosts: true")
    node.run("echo 10.0.0.5 registry >>/etc/hosts")
    task = play("{entries: {registry: 10.0.0.5}}")
    assert remedy("audit", task).status == 3
    unprivileged = remedy("audit", task.replace("become: true", "become: false"))
    assert unprivileged.status == 0 and "cloud-init may rewrite" in messages(unprivileged)
    node.write("/etc/cloud/cloud-init.disabled", "")
    assert remedy("audit", task).status == 0


def test_localhost_mode_stays_where_the_nodes_own_name_is_not_wanted(lab, remedy):
    node = instance(lab, "manage_etc_hosts: localhost")
    applied = remedy("apply", play("{entries: {registry: 10.0.0.5}}"))
    assert [change["target"] for change in applied.tasks()[0]["changes"]] == ["/etc/hosts"]
    boot_cloud_init(node)
    assert resolved(node, "registry") == ["10.0.0.5"]


def test_the_shipped_playbook_leaves_a_working_cluster_alone_and_cures_for_good(lab, remedy):
    node = instance(lab, user_data="manage_etc_hosts: true")
    (peer,) = lab.start()
    assert remedy("apply", "network").status == 0
    boot_cloud_init(node)
    assert remedy("audit", "network").status == 0

    assert remedy("rollback").status == 0
    for each in (node, peer):
        each.write("/etc/hosts", f"127.0.0.1 localhost\n{node.address} node1\n{peer.address} node2\n")
    assert remedy("audit", "network").status == 0
