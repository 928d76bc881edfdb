"""What remedy makes has the policy's label, and what it replaces or brings back has its own."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]

PLAYBOOK = """
- hosts: all
  become: true
  tasks:
    - file: {path: /home/train/.ssh, state: directory, owner: train, mode: "0700"}
    - copy: {src: KEY, dest: /home/train/.ssh/authorized_keys, owner: train}
    - lineinfile: {path: /home/train/.gnupg/gpg.conf, line: quiet, create: true}
      become_user: train
    - copy: {dest: /etc/hosts.allow, content: "ALL: LOCAL\\n"}
    - file: {path: /etc/resolv.conf, src: /run/resolv.conf, state: link, force: true}
    - copy: {dest: /srv/shared/new, content: new}
    - copy: {dest: "/srv/{{ item }}", content: new}
      loop: [replaced, linked]
    - file: {path: /srv/gone, state: absent}
"""


def test_labels(lab, node, converges, mislabelled):
    node.run("""set -e
        useradd --create-home --password '*' train
        rm -f /etc/hosts.allow
        cd /srv; mkdir shared gone; touch replaced linked gone/file; ln linked other; ln -s file gone/link
        chcon -t public_content_t shared
        chcon -hR -t etc_t replaced linked gone
    """)
    on_purpose = mislabelled()
    assert any("/srv/replaced" in line for line in on_purpose)

    def effect():
        assert lab.ssh(node, "id -un", user="train").stdout == "train\n"
        assert mislabelled() <= on_purpose
        paths = "/home/train/{.ssh,.gnupg/gpg.conf} /srv/{shared/new,replaced,linked}"
        labels = node.sh(f"stat -c %C {paths} | cut -d: -f3").split()
        assert labels == ["ssh_home_t", "gpg_secret_t", "public_content_t", "etc_t", "etc_t"]

    # The snapshots that this compares have each path's label.
    converges(PLAYBOOK.replace("KEY", f"{lab.home}/.ssh/id_ed25519.pub"), effect=effect)
