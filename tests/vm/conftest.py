"""On a virtual machine with SELinux enforcing: `./check -m slow tests/vm`."""

import pytest

from lab.vm import WATCHED
from tests.support import JOURNALS

WRONG_LABELS = f"restorecon -nvRi -e /etc/selinux {' '.join(WATCHED)} | grep ^Would || :"


@pytest.fixture
def node(lab):
    (machine,) = lab.start(1, system="vm")
    assert machine.sh("getenforce") == "Enforcing"
    return machine


@pytest.fixture
def peer(lab, node):
    return lab.start(1, system="debian-12")[0]


@pytest.fixture
def mislabelled(node):
    """What `restorecon` would change."""
    return lambda: set(node.sh(WRONG_LABELS).splitlines())


@pytest.fixture
def lasts(node, remedy, mislabelled):
    """Applies each playbook, reboots, audits and rolls back.

    `observe()` gives a dict. All of it must differ from `wanted` at the start, be `wanted` before and after
    the reboot, and be as it was after the rollback.
    """

    def run(*playbooks, observe, wanted, args=(), ignore=(), booted=lambda: None):
        def files():
            return node.snapshot([*JOURNALS, *ignore])

        start, before, wrong = observe(), files(), mislabelled()
        assert [name for name in wanted if start[name] == wanted[name]] == []
        results = []
        for playbook in playbooks:
            results.append(applied := remedy("apply", playbook, *args))
            assert applied.status == 0 and "until reboot" not in applied.stdout, applied
        assert observe() == wanted
        assert mislabelled() <= wrong

        node.reboot()
        booted()
        assert node.sh("getenforce; systemctl --failed --no-legend") == "Enforcing"
        assert observe() == wanted
        for playbook in playbooks:
            assert (audit := remedy("audit", playbook, *args)).status == 0, audit

        for applied in reversed(results):
            undone = remedy("rollback", applied.json["run"], *(word for word in args if word == "--disrupt"))
            assert undone.status == 0, undone
        assert observe() == start
        assert files() == before

    return run
