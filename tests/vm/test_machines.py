"""The virtual machines themselves."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab.machine import PROJECT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]

OWNER = """
import sys
from lab import Lab
lab = Lab(sys.argv[1])
print(lab.start(1, system="vm")[0].pid, flush=True)
input()
"""


def test_two_run_at_once_with_disks_and_kernels_of_their_own(lab):
    first, second = lab.start(2, system="vm")
    first.write("/srv/bytes", bytes(range(256)) * 1024)
    assert first.read("/srv/bytes") == bytes(range(256)) * 1024
    first.run("modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0")
    assert "ACTIVE" in first.sh("rdma link")
    second.run("test ! -e /srv/bytes -a ! -e /sys/module/rdma_rxe")
    first.listen(6174)
    assert second.connects(first, 6174) and second.connects(first.address6, 6174)
    assert [lab.ssh(node, "hostname").stdout for node in (first, second)] == ["node1\n", "node2\n"]


def test_it_ends_with_an_owner_that_is_killed(lab):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER, f"{lab.name}-killed"], cwd=PROJECT, **pipes) as owner:
        qemu = Path(f"/proc/{int(owner.stdout.readline())}")
        assert (qemu / "comm").read_text().startswith("qemu-system")
        owner.kill()
    while qemu.exists():
        time.sleep(0.1)
