"""logind's RemoveIPC, on a real logind."""

import pytest

CHECK = "- {hosts: all, become: true, tasks: [check_ipc: {user: [ops, root]}, check_ipc: {}]}"
KEEPERS = "pgrep -u ops -xf 'sleep 30'"
SESSIONS = "$(loginctl list-sessions --no-legend | wc -l)"
LOGGED_OUT = "! loginctl show-user ops >/dev/null 2>&1"


@pytest.fixture
def node(lab):
    (node,) = lab.start(1, systemd=True, packages=["libpam-systemd"])
    configure(node, "UserStopDelaySec=0")
    return node


def configure(node, setting):
    node.run(f"echo {setting} >>/etc/systemd/logind.conf; systemctl restart systemd-logind")


def as_service(node, command):
    node.run(f"systemd-run --quiet --uid=ops --wait {command}")


def wait(node, condition):
    node.run(f"until {condition}; do sleep 0.05; done", timeout=60)


def settle(node):
    """Waits until remedy's logins have ended, or stand as keepers. Gives the number of those."""
    kept = f"for pid in $({KEEPERS}); do grep -o 'session-.*' /proc/$pid/cgroup; done | sort -u | wc -l"
    wait(node, f"[ {SESSIONS} = $({kept}) ]")
    if not (count := int(node.sh(kept))):
        wait(node, LOGGED_OUT)
    return count


def wake_keeper(node):
    node.run(f"kill $({KEEPERS})")


@pytest.mark.slow
def test_remedys_logout_removes_no_segment(lab, node, remedy):
    as_service(node, "touch /dev/shm/job")
    lab.run("ssh node1 true")
    assert (settle(node), node.sh("ls /dev/shm")) == (0, ""), "a plain login does remove it"

    def kept(result, status):
        assert result.status == status, result
        assert (settle(node), node.sh("ls /dev/shm")) == (1, "job")

    def release():
        node.run("rm /dev/shm/job")
        wake_keeper(node)
        wait(node, LOGGED_OUT)

    ways = [
        (0, "check_that: {that: facts.limits.nofile}", ()),
        (1, "stat: {path: /}", ("-e", "ansible_python_interpreter=/missing")),
        (4, "shell: kill -KILL $PPID", ()),
    ]
    for status, task, options in ways:
        as_service(node, "touch /dev/shm/job")
        for _ in range(2):  # the second finds a keeper, and adds none
            kept(remedy("apply", f"- hosts: all\n  become: true\n  tasks:\n    - {task}", *options), status)
        release()
    as_service(node, "ipcmk -S 1")
    remedy("facts", "system")
    assert settle(node) == 1 and "ops" in node.sh("ipcs -s")


@pytest.mark.slow
def test_the_setting_is_a_fault_only_where_it_endangers_a_job(lab, node, remedy):
    def verdict():
        result = remedy("audit", CHECK)
        named, default = result.tasks()
        assert named["data"] == default["data"]
        assert default["message"] == (named["message"] if result.status else ""), "advice is given once"
        assert (result.status, bool(named["data"]["faults"])) in ((0, False), (3, True))
        return named["message"], result.status

    advice, status = verdict()
    assert (advice.startswith("advice: "), "\n" in advice, status, settle(node)) == (True, False, 0, 0)
    lab.run("ssh node1 'touch /dev/shm/job; setsid sleep 999 </dev/null >/dev/null 2>&1 &'")
    assert verdict() == (advice, 0), "a job in a session keeps its segments"
    wait(node, f"[ {SESSIONS} = 1 ]")
    node.run("kill $(pgrep -xf 'sleep 999')")
    assert settle(node) == 0

    as_service(node, "touch /dev/shm/job")
    for _ in range(2):
        message, status = verdict()
        assert status == 3 and "/dev/shm/job is outside any login" in message
    node.run("rm /dev/shm/job; systemd-run --quiet --uid=ops sleep 998")
    assert verdict() == (advice, 0), "a service without shared memory loses nothing"
    job = "import multiprocessing, time; lock = multiprocessing.Lock(); time.sleep(997)"
    node.run(f"systemd-run --quiet --uid=ops python3 -c '{job}'")
    wait(node, "grep -qs /dev/shm/ /proc/$(pgrep -u ops -x python3)/maps")
    message, status = verdict()
    assert status == 3 and "python3 (pid " in message

    node.run("loginctl enable-linger ops")
    assert verdict() == ("", 0)
    node.run("loginctl disable-linger ops")
    configure(node, "RemoveIPC=no")
    assert verdict() == ("", 0)
    wake_keeper(node)
    wait(node, "! pgrep -u ops -f remedy-login")


def test_a_node_without_logind_passes_in_one_request(lab, remedy):
    lab.start(1)
    result = remedy("audit", CHECK)
    assert (result.status, [task["message"] for task in result.tasks()]) == (0, ["", ""])
    assert result.host()["round_trips"] == 1
