"""Whatever goes wrong, one working container is left under the name, and no file is lost."""

import os
import pty
import signal
import time

import pytest

NPUS = "name: train, devices: [/dev/davinci*]"
JOB = "docker exec -d train nc -l -p 9000"
# Passes requests on to the engine. It can run a script once the plan has been read, and kill the agent that
# calls it after the Nth change: by its command line as `pkill -f` would, or with its guard too.
RELAY = r"""
import os, socket, struct
server = socket.socket(socket.AF_UNIX)
server.bind("/run/relay.sock")
server.listen()
while True:
    with server.accept()[0] as client, socket.socket(socket.AF_UNIX) as engine:
        request = client.recv(1 << 20)
        engine.connect("/run/docker.sock")
        engine.sendall(request)
        answer = engine.makefile("rb").read()
        if b"/top?" in request and os.path.exists("/run/meanwhile"):
            os.system("sh /run/meanwhile; rm /run/meanwhile")
        if request.startswith(b"POST") and os.path.exists("/run/countdown"):
            left = int(open("/run/countdown").read()) - 1
            with open("/run/countdown", "w") as file:
                file.write(str(left))
            if left == 0:
                agent = struct.unpack("3i", client.getsockopt(1, socket.SO_PEERCRED, 12))[0]
                for child in open(f"/proc/{agent}/task/{agent}/children").read().split():
                    is_alike = "<remedy:" in open(f"/proc/{child}/cmdline").read()
                    if is_alike or os.path.exists("/run/guard-too"):
                        os.kill(int(child), 9)
                os.kill(agent, 9)
                continue
        client.sendall(answer)
"""
CHANGING_REQUESTS = 9  # kill, commit, create, commit, create, update, rename, rename, start
UNDOING_REQUESTS = 6  # kill, update, rename, rename, update, start


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def start(docker):
    docker.run("--restart always -v /data -e TOKEN=secret")
    docker.inside("echo a >/layer; echo b >/data/volume")
    return docker.identity()


@pytest.fixture
def relay(node):
    if node.run("test -S /run/relay.sock", check=False).returncode:
        node.spawn(["python3", "-c", RELAY])
        node.run("until test -S /run/relay.sock; do sleep 0.05; done")
    yield "/run/relay.sock"
    node.run("rm -f /run/guard-too /run/countdown")


def assert_whole(docker):
    assert docker.running() == ["train"] and docker.inside("cat /layer /data/volume") == "a\nb"
    assert docker.inspect()["HostConfig"]["RestartPolicy"]["Name"] == "always"


def test_a_container_that_cannot_start_leaves_nothing_behind(docker, play, remedy, start, python36):
    old_python, images = f"ansible_python_interpreter={python36}", docker.images()
    failed = remedy("apply", play("name: train, mounts: '/opt/driver:/layer'"), "--disrupt", "-e", old_python)
    assert failed.status == 1 and "not a directory" in failed.stdout
    assert (docker.identity(), docker.states(), docker.images()) == (start, {"train": "running"}, images)
    assert_whole(docker)


def test_a_container_that_ends_at_once_is_taken_back(docker, play, remedy):
    docker.run("--restart always", """sh -c '[ -z "$BAD" ] && exec sleep infinity'""")
    start = docker.identity()
    failed = remedy("apply", play("name: train, env: {BAD: 1}"))
    assert failed.status == 1 and "ended at once" in failed.stdout
    assert (docker.identity(), docker.running()) == (start, ["train"])


@pytest.mark.parametrize(
    ("script", "signals"),
    [("sleep 1d; true", ["9"]), ("trap exit TERM; sleep 1d & wait", ["15"])],
    ids=["deaf", "trap"],
)
def test_an_idle_shell_gets_sigterm_only_if_it_listens(docker, node, play, remedy, python36, script, signals):
    since = node.sh("date +%s.%N")
    old = docker.run("--stop-timeout 600", f"sh -c '{script}'")
    node.run("until docker top train -o pid,comm | grep -q sleep; do sleep 0.05; done")
    assert remedy("apply", play(NPUS), "-e", f"ansible_python_interpreter={python36}").status == 0
    new = docker.inspect()["Id"]
    assert remedy("rollback").status == 0
    kills = f"docker events --since {since} --until $(date +%s.%N) -f event=kill"
    for container in (old, new):
        sent = node.sh(
            f"{kills} -f container={container} --format '{{{{.Actor.Attributes.signal}}}}'"
        ).split()
        assert sent[:1] == signals


def test_a_failed_pull_leaves_nothing(docker, play, remedy):
    assert remedy("apply", play("name: train, image: '127.0.0.1:1/none'")).status == 1
    assert docker.states() == {}


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [
        (JOB, "has become busy since the plan"),
        ("docker update --cpu-shares 7 train", "changed since the plan"),
    ],
)
def test_what_happens_between_plan_and_write_is_noticed(
    docker, node, play, remedy, start, relay, meanwhile, said
):
    node.write("/run/meanwhile", meanwhile)
    started = docker.inspect()["State"]
    failed = remedy("apply", play(f"{NPUS}, socket: {relay}"))
    assert failed.status == 1 and said in failed.stdout
    assert docker.inspect()["State"] == started


@pytest.mark.parametrize("command", ["apply", "rollback"])
def test_a_job_that_starts_during_the_prompt_lives(lab, docker, node, play, remedy, tmp_path, start, command):
    (playbook := tmp_path / "p.yml").write_text(play(NPUS))
    if command == "rollback":
        remedy("apply", playbook)
    ours, theirs = pty.openpty()
    words = ["remedy", command, *[playbook] * (command == "apply"), "-i", lab.inventory]
    run = lab.popen(words, stdin=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    while b"these changes?" not in screen:
        screen += os.read(ours, 4096)
    node.run(JOB)
    before = docker.identity()
    os.write(ours, b"y\n")
    assert "busy" in run.communicate()[0] and run.returncode == 3
    os.close(ours)
    assert docker.identity() == before and "nc -l" in docker.inside("ps")


def test_a_job_in_a_half_made_container_lives(docker, node, play, remedy, start, relay):
    node.run("echo 9 >/run/countdown; touch /run/guard-too")
    playbook = play(f"{NPUS}, socket: {relay}")
    assert remedy("apply", playbook).status == 4
    node.run(JOB)
    assert "only with --disrupt" in remedy("apply", playbook).stdout and "nc -l" in docker.inside("ps")


def test_a_killed_controller_does_not_stop_the_change(lab, docker, play, tmp_path):
    docker.run(
        "--restart always -v /data", "sh -c 'trap \"mkdir /stopping\" TERM; while :; do sleep 0.1; done'"
    )
    docker.inside("echo a >/layer; echo b >/data/volume")
    old = docker.inspect()["Id"]
    (tmp_path / "p.yml").write_text(play(NPUS))
    run = lab.popen(["remedy", "apply", tmp_path / "p.yml", "-i", lab.inventory])
    wait_until(lambda: "/stopping" in docker.node.sh(f"docker diff {old}"))
    run.send_signal(signal.SIGKILL)
    run.communicate()
    docker.node.run("flock /var/lib/remedy/lock true")
    assert_whole(docker)
    docker.inside("test -c /dev/davinci0")


@pytest.mark.parametrize(
    ("after", "cure"),
    [
        pytest.param(after, cure, marks=() if (after, cure) == (7, "apply") else pytest.mark.slow)
        for after in range(1, CHANGING_REQUESTS + 1)
        for cure in ("apply", "rollback")
    ],
)
def test_the_next_run_makes_up_for_a_killed_guard(docker, node, play, remedy, start, relay, after, cure):
    node.run(f"echo {after} >/run/countdown; touch /run/guard-too")
    images = docker.images()
    playbook = play(f"{NPUS}, socket: {relay}")
    assert remedy("apply", playbook).status == 4
    cured = remedy("apply", playbook) if cure == "apply" else remedy("rollback")
    assert cured.status == 0, cured
    assert_whole(docker)
    if cure == "apply":
        docker.inside("test -c /dev/davinci0")
    else:
        assert docker.identity() == start
        assert after > 8 or (docker.states(), docker.images()) == ({"train": "running"}, images)


@pytest.mark.parametrize(
    ("command", "after"),
    [
        pytest.param(command, after, marks=() if (command, after) == ("apply", 2) else pytest.mark.slow)
        for command, requests in (("apply", CHANGING_REQUESTS), ("rollback", UNDOING_REQUESTS))
        for after in range(1, requests + 1)
    ],
)
def test_a_killed_agent_leaves_it_up(docker, node, play, remedy, start, relay, python36, command, after):
    docker.inside("echo 10.1.1.1 by-hand >>/etc/hosts")
    words = [play(f"{NPUS}, socket: {relay}"), "-e", f"ansible_python_interpreter={python36}"]
    if command == "rollback":
        assert remedy("apply", *words).status == 0
    node.write("/run/countdown", str(after))
    assert remedy(command, *words * (command == "apply")).status == 4
    node.run("flock /var/lib/remedy/lock true")
    assert_whole(docker)
    assert (docker.identity(), docker.inside("grep -c by-hand /etc/hosts")) == (start, "1")
    assert remedy("apply", *words).status == 0
    docker.inside("test -c /dev/davinci0")


@pytest.mark.slow
def test_a_stop_that_outlasts_the_agent_is_waited_for(lab, docker, node, play, tmp_path):
    old = docker.run(
        "--stop-timeout 4", "sh -c 'trap \"mkdir /stopping\" TERM; while :; do usleep 99999; done'"
    )
    (tmp_path / "p.yml").write_text(play(NPUS))
    run = lab.popen(["remedy", "apply", tmp_path / "p.yml", "-i", lab.inventory, "--disrupt"])
    wait_until(lambda: "/stopping" in node.sh(f"docker diff {old}"))
    started = docker.inspect()["State"]["StartedAt"]
    node.run("kill -9 $(ps -o ppid= -C undo-guard); flock /var/lib/remedy/lock true")
    run.communicate()
    assert docker.running() == ["train"] and docker.inspect()["State"]["StartedAt"] != started


@pytest.mark.slow
def test_no_running_container_is_updated(docker, node, play, remedy, start):
    since = node.sh("date +%s.%N")
    assert remedy("apply", play(NPUS)).status == remedy("rollback").status == 0
    events = f"docker events --since {since} --until $(date +%s.%N) -f type=container"
    events += " --format '{{.Action}} {{.ID}}'"
    running, updates = {start[0]}, 0
    for action, container in (line.split()[:2] for line in node.sh(events).splitlines()):
        assert action != "update" or container not in running
        updates += action == "update"
        running = running | {container} if action == "start" else running - {container * (action == "die")}
    assert updates == 3


def test_the_old_container_does_not_come_back_with_the_daemon(docker, node, play, remedy):
    node.run("docker network create --subnet 10.9.0.0/24 front")
    docker.run("--restart always --network front --ip 10.9.0.7 --stop-timeout 0")
    assert remedy("apply", play(NPUS)).status == 0
    node.run("pid=$(cat /run/docker.pid); kill $pid; while [ -e /run/docker.pid ]; do sleep 0.05; done")
    down = remedy("audit", play(NPUS))
    assert down.status == 1 and "Docker does not answer" in down.stdout
    node.start_docker()
    wait_until(docker.running)
    assert docker.running() == ["train"] and "10.9.0.7" in docker.inside("ip address; test -c /dev/davinci0")
