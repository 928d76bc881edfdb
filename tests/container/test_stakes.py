"""A recreation, a rollback and a prune go ahead only where nothing is lost or run again."""

import shlex

import pytest

from tests.container.conftest import LENT

NPUS = "name: train, devices: [/dev/davinci*]"
# Speaks to the engine as its libraries do, and stays connected.
CLIENT = """
import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect("/run/docker.sock")
link.sendall(sys.stdin.read().encode() + b" HTTP/1.1\\r\\nHost: docker\\r\\n\\r\\n")
link.recv(4096)
open("/run/connected", "w").close()
while link.recv(4096): pass
"""


def asking(play, names, what="shm_size: 1g"):
    return play(*(f"name: {name}, {what}" for name in names))


def messages(result):
    return [task["message"] if task["status"] == "held" else task["status"] for task in result.tasks()]


def assert_held(result, reasons):
    assert result.status == 3, result
    assert [
        (reason, said) for reason, said in zip(reasons, messages(result), strict=True) if reason not in said
    ] == []


def test_what_would_run_again_or_vanish_holds_it(docker, node, play, remedy):
    node.write("/opt/data/train.sh", "echo trained >>/data/checkpoint\n")
    node.run("rm -f /opt/data/checkpoint; docker volume create -o type=tmpfs -o device=tmpfs memory")
    cases = {
        "ended": (
            "-v /opt/data:/data",
            "sh -c 'sh /data/train.sh; sleep infinity'",
            "",
            "run `sh /data/train.sh` again",
        ),
        "loop": ("", "sh -c 'while :; do sync; sleep 600; done'", "", "run `sync` again"),
        "shm": ("", "sleep 1d", "echo 1 >/dev/shm/set; echo 2 >/dev/note", "holds /dev/note, /dev/shm/set"),
        "tmpfs": ("--tmpfs /s -v memory:/m", "sleep 1d", "touch /s/a /m/b", "holds /m/b, /s/a"),
        "covered": ("", "sleep 1d", "mkdir -p /opt/driver; echo 1 >/opt/driver/a", "hide /opt/driver/a"),
        "whiteout": ("", "sleep 1d", "", "would not keep /.wh.a"),
    }
    for name, (options, command, inside, _) in cases.items():
        docker.run(options, command, name=name)
        docker.inside(inside or "true", name)
    docker.inside("touch /.wh.a", "whiteout")
    start = node.sh("docker inspect -f '{{.State.StartedAt}}' $(docker ps -aq)")
    assert_held(
        remedy("apply", asking(play, cases, "mounts: /opt/driver")), [case[-1] for case in cases.values()]
    )
    assert node.sh("docker inspect -f '{{.State.StartedAt}}' $(docker ps -aq)") == start
    assert node.sh("cat /opt/data/checkpoint") == "trained"


def test_a_vendors_idle_container_needs_no_disrupt(docker, node, play, remedy):
    node.write(
        "/opt/nvidia/nvidia_entrypoint.sh",
        '#!/bin/sh\nfor p in /opt/nvidia/*.d/*; do . $p; done\nexec "$@"\n',
        mode=0o755,
    )
    node.write("/opt/nvidia/entrypoint.d/10-banner.sh", "echo CUDA | cat\n")
    node.write("/opt/Ascend/set_env.sh", "export A=$(uname -m | cat)\n")
    docker.run(
        "-it -v /opt/nvidia:/opt/nvidia --entrypoint /opt/nvidia/nvidia_entrypoint.sh", "sh", name="cuda"
    )
    docker.run(
        "-v /opt/Ascend:/usr/local/Ascend --tmpfs /run",
        """sh -c '. /usr/local/Ascend/set_env.sh && exec "$@"' -- sleep infinity""",
        name="cann",
    )
    docker.inside("touch /dev/shm/nccl-vzIpS6 /dev/shm/sem.mp-x7_k2q9a /run/old.pid", "cann")
    node.run("docker exec cuda missing-program", check=False)
    assert messages(remedy("apply", asking(play, ["cuda", "cann"]))) == ["changed"] * 2


@pytest.mark.slow
def test_an_sshd_counts_unless_the_start_brings_it_back(docker, node, play, remedy):
    sshd = "mkdir -p /run/sshd; /usr/sbin/sshd"
    docker.run(LENT, name="by-hand")
    docker.inside(sshd, "by-hand")
    for name in ("own", "moved"):
        docker.run(LENT, f"sh -c '{sshd}; sleep infinity'", name=name)
        docker.inside("until pidof sleep sshd | grep -q ' '; do usleep 50000; done", name)
    applied = remedy(
        "apply", play("name: by-hand, shm_size: 1g", "name: own, shm_size: 1g", "name: moved, network: host")
    )
    assert_held(applied, ["would end sshd: /usr/sbin/sshd", "changed", "port 22, which is taken on the node"])
    docker.inside("pidof sshd", "own")


@pytest.mark.usefixtures("overlay2")
def test_acls_attributes_and_holes_are_kept_twice_over(docker, node, play, remedy, python36):
    docker.run("-v /w/anonymous -v vacant:/w/named --mount dst=/w/mounted")
    docker.inside("chown 7:8 /w/*; chmod 700 /w/*")  # empty volumes, which `create` would reset
    docker.inside("""mkdir -p /w/shared; echo a >/w/acl; chmod 640 /w/acl; ln /w/acl /w/link; chown 7:8 /w
        echo b >/w/tagged; echo c >/w/shared/plain; rm /bin/yes
        echo head >/w/sparse; echo tail | dd of=/w/sparse bs=1M seek=5; truncate -s 9M /w/sparse""")
    docker.beside(
        "setfacl -m u:9:rw w/acl; setfacl -dm g:9:r w/shared; setfattr -n user.sum -v 7 w/tagged bin/busybox"
    )
    start = docker.files()
    assert "user.sum" in start and "posix_acl_default" in start
    for size in ("1g", "2g"):
        applied = remedy(
            "apply",
            asking(play, ["train"], f"shm_size: {size}"),
            "-e",
            f"ansible_python_interpreter={python36}",
        )
        assert (messages(applied), docker.files()) == (["changed"], start)
    assert remedy("rollback").status == 0
    remedy("leftovers", "--prune")
    assert (docker.states(), docker.files()) == ({"train": "running"}, start)


def test_edits_to_the_files_of_a_start_are_carried_both_ways(docker, play, remedy):
    docker.run("-h box --add-host db:10.0.0.2")
    docker.inside("""
        printf '10.0.0.5 box\\n%s\\n# peers\\n10.0.0.6 peer ps0\\n' "$(cat /etc/hosts)" >/etc/hosts
        echo nameserver 10.0.0.53 >/etc/resolv.conf""")
    look = "cat /etc/hosts /etc/resolv.conf"
    start = docker.inside(look)
    assert remedy("apply", play("name: train, extra_hosts: {ps0: 10.0.0.9}")).status == 0
    assert docker.inside(look) == start.replace(" ps0", "").replace("db\n", "db\n10.0.0.9\tps0\n")
    docker.inside("cp /etc/hosts /tmp; echo 10.0.0.7 since >>/etc/hosts; touch /dev/shm/since")
    assert_held(remedy("rollback"), ["holds /dev/shm/since; stopping train would forget the edits to since"])
    docker.inside("cat /tmp/hosts >/etc/hosts; rm /dev/shm/since")
    assert remedy("rollback").status == 0 and docker.inside(look) == start


@pytest.fixture
def on_loopback(node):
    original = node.read("/etc/hosts")
    node.run("echo 127.0.1.1 gpu1 >>/etc/hosts")
    yield
    node.write("/etc/hosts", original)


def test_on_the_nodes_network_the_nodes_names_win(docker, node, play, remedy, on_loopback):
    node.run("echo 10.0.0.3 retired >>/etc/hosts")
    docker.run("--network host")
    docker.inside("echo 10.0.0.6 peer gpu1 >>/etc/hosts; echo 127.0.1.1 former >>/etc/hosts")
    applied = remedy("apply", play(NPUS, "- etc_hosts: {entries: {gpu1: 10.0.0.1}, absent: retired}"))
    assert applied.status == 0 and "now decides former, gpu1" in applied.stdout, applied
    assert docker.inside("cat /etc/hosts") == node.sh("cat /etc/hosts") + "\n10.0.0.6 peer"
    assert docker.inside("grep -e gpu1 -e retired /etc/hosts") == "10.0.0.1 gpu1"


@pytest.mark.slow
def test_a_name_that_was_taken_off_loopback_inside_stays_off(docker, play, remedy, on_loopback):
    docker.run("--network host")
    docker.inside('echo "$(sed "s/127.0.1.1 gpu1/10.0.0.1 gpu1/" /etc/hosts)" >/etc/hosts')
    start = docker.inside("cat /etc/hosts")
    assert "10.0.0.1 gpu1" in start
    assert remedy("apply", play(NPUS)).status == 0 and docker.inside("cat /etc/hosts") == start
    assert remedy("rollback").status == 0 and docker.inside("cat /etc/hosts") == start


@pytest.mark.slow
def test_a_snapshot_needs_room(docker, node, play, remedy, request):
    size = node.sh("df -k --output=size /var/lib/docker | tail -1")
    request.addfinalizer(lambda: node.run(f"mount -o remount,size={size.strip()}k /var/lib/docker"))
    for name, megabytes in (("large", 30), ("one", 10), ("two", 11)):
        docker.run(name=name)
        docker.inside(f"dd if=/dev/zero of=/model bs=1M count={megabytes}", name)
    used = int(node.sh("df -m --output=used /var/lib/docker | tail -1"))
    node.run(f"mount -o remount,size={used + 25}m /var/lib/docker")
    applied = remedy("apply", asking(play, ["large", "one", "two"]))
    assert_held(applied, ["large takes 30 MiB", "changed", "two takes 11 MiB"])
    assert "the snapshot of its files takes 10 MiB of disk" in applied.stdout
    assert_held(remedy("apply", asking(play, ["large"]), "--disrupt"), ["make room first"])


@pytest.mark.slow
def test_a_unit_that_makes_it_in_a_script_owns_it(docker, node, play, remedy, request):
    request.addfinalizer(lambda: node.run("rm /etc/systemd/system/{job,each}.service"))
    node.write(
        "/opt/job.sh", "N=train\ndocker rm -f $N\ndocker run -d \\\n --name $N train:1 sh\ndocker wait $N\n"
    )
    node.write("/opt/outer.sh", 'exec /opt/inner.sh "$@"\n')
    node.write("/opt/inner.sh", 'docker run -d --name "$1" train:1 sh\n')
    node.write("/etc/systemd/system/job.service", "[Service]\nExecStart=/bin/bash /opt/job.sh\n")
    node.write("/etc/systemd/system/each.service", "[Service]\nExecStart=/opt/outer.sh passed\n")
    for name in ("train", "passed", "free"):
        docker.run(name=name)
    audit = remedy("audit", asking(play, ["train", "passed", "free"]), "--disrupt")
    assert_held(audit, ["`script: /opt/job.sh`, then restart job.service", "restart each.service", "drifted"])


def test_a_client_of_the_api_holds_what_it_hangs_on(docker, node, play, remedy):
    for name in ("attached", "awaited", "free"):
        docker.run(name=name)
    node.write("/opt/client.py", CLIENT)
    node.spawn("docker wait awaited")
    node.spawn("echo -n 'POST /containers/attached/attach?stream=1&stdout=1' | python3 /opt/client.py")
    node.run("until test -e /run/connected && [ $(ss -xH | grep -c docker.sock) -ge 2 ]; do sleep 0.05; done")
    audit = remedy("audit", asking(play, ["attached", "awaited", "free"]))
    assert_held(audit, ["the session of python3 /opt/client.py", "an attached docker wait", "drifted"])


@pytest.mark.slow
def test_a_client_in_another_container_is_seen(docker, node, play, remedy):
    docker.run()
    attach = (
        "curl -sN --unix-socket /run/docker.sock -XPOST http://d/containers/train/attach?stream=1&stdout=1"
    )
    docker.run(f"{LENT} -v /run/docker.sock:/run/docker.sock", shlex.join(attach.split()), name="console")
    pid = docker.inspect("console")["State"]["Pid"]
    node.run(f"until grep -q docker.sock /proc/{pid}/net/unix; do sleep 0.05; done")
    assert_held(remedy("audit", play(NPUS)), ["(in console), which may be attached"])


@pytest.mark.slow
def test_on_other_storage_odd_files_hold_it(docker, node, play, remedy):
    node.spawn("""exec unshare -n dockerd -s vfs -H unix:///run/vfs.sock --data-root /var/lib/docker/vfs \\
        --exec-root /run/vfs -p /run/vfs.pid -b none --iptables=false --containerd-namespace vfs \\
        --containerd /run/containerd/containerd.sock --exec-opt native.cgroupdriver=cgroupfs &>/run/log""")
    try:
        node.run(
            """set -e; on="docker -H unix:///run/vfs.sock"; until $on ps; do sleep 0.1; done
            docker save train:1 | $on load
            for name in plain odd stopped; do
                $on run -d --name $name --network none train:1 sleep 1d; $on exec $name touch /file
            done
            $on kill stopped; setfacl -m u:9:r /proc/$($on inspect -f {{.State.Pid}} odd)/root/file""",
            timeout=200,
        )
        applied = remedy(
            "apply", asking(play, ["plain", "odd", "stopped"], "shm_size: 1g, socket: /run/vfs.sock")
        )
        assert_held(applied, ["changed", "would not keep /file", "its storage is not overlay2"])
    finally:
        node.run(
            "export DOCKER_HOST=unix:///run/vfs.sock; docker rm -f $(docker ps -aq); kill $(cat /run/vfs.pid)"
        )


@pytest.mark.slow
def test_a_rollback_does_not_run_the_job_again(docker, node, play, remedy):
    node.run("rm -f /opt/data/runs")
    docker.run("-v /opt/data:/data --stop-timeout 0", "sh -c 'echo ran >>/data/runs; sleep infinity'")
    assert remedy("apply", play(NPUS), "--disrupt").status == 0
    node.run("docker stop train")
    runs = node.read("/opt/data/runs")
    assert_held(remedy("rollback"), ["starting train would run"])
    assert node.read("/opt/data/runs") == runs


@pytest.mark.slow
def test_files_copied_into_a_stopped_container_and_logs_are_kept(docker, node, play, remedy):
    old = docker.run(command="echo loss 0.1")
    node.run("docker wait train")
    assert remedy("apply", play(NPUS)).status == 0
    assert "only copy of its `docker logs`" in remedy("leftovers", "--prune").stdout
    node.run(f"docker cp /etc/hostname {old}:/late; docker cp /etc/hostname train:/copied")
    assert "written in it since it was replaced" in remedy("leftovers", "--prune").stdout
    undone = remedy("rollback")
    (kept,) = docker.states().keys() - {"train"}
    assert undone.status == 0 and kept in undone.diffs()[0]
    assert "such as /copied" in remedy("leftovers", "--prune").stdout
    assert node.sh(f"docker cp {kept}:/copied - | tar -xO; docker logs train") == "node1\nloss 0.1"
