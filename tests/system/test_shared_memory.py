import pytest

from tests.system.plays import play

TASK = play("- job_shared_memory: {}")
SHRINK = "mount -o remount,size=64m /dev/shm"


def size(node):
    return int(node.sh("df -B1 --output=size /dev/shm | tail -1"))


@pytest.mark.parametrize("stated", ["64m", "2G", "50%"])
def test_it_lasts_and_can_be_undone_after_a_boot(lab, converges, stated):
    (node,) = lab.start(systemd=True)
    node.write("/etc/fstab", line := f"tmpfs /dev/shm tmpfs size={stated} 0 0\n")
    node.run(SHRINK)

    def effect():
        assert node.read("/etc/fstab").decode() == line.replace("64m", "50%")
        cured = size(node)
        node.run(f"{SHRINK}; mount -o remount /dev/shm")
        if stated != "64m":  # so a script shrinks it
            node.run(f"{SHRINK}; systemctl start remedy-shm")
        assert size(node) == cured >= 2**30
        assert stated != "2G" or cured == 2**31

    converges(TASK, node, effect=effect, state=lambda: size(node), ignore=["/var/lib/systemd"])


def test_no_unit_is_made_where_fstab_sets_no_limit(lab, remedy):
    (node,) = lab.start(systemd=True)
    node.write("/etc/fstab", "tmpfs /dev/shm tmpfs size=0 0 0\n")
    node.run(SHRINK)
    assert [change["target"] for change in remedy("apply", TASK).tasks()[0]["changes"]] == ["mount /dev/shm"]


def test_a_size_that_the_next_boot_would_shrink_is_told_and_left(node, remedy):
    node.write("/etc/fstab", "tmpfs /dev/shm tmpfs size=64m 0 0\n")
    result = remedy("audit", TASK, "-v")
    assert result.status == 0 and "/etc/fstab gives /dev/shm only 64m" in result.stdout, result
