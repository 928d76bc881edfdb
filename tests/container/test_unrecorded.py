"""What neither a container's command nor its snapshot shows, and what a recreation must still respect."""

import pytest

from tests.container.test_stakes import NPUS, asking, assert_held, messages

pytestmark = pytest.mark.slow

STARTS = "docker inspect -f '{{.State.StartedAt}}' $(docker ps -aq)"
LAUNCHER = """
import subprocess, time
subprocess.run(["docker", "rm", "-f", "train"])
subprocess.run(["docker", "run", "-d", "--name", "train", "train:1", "sleep", "infinity"])
while subprocess.run(["docker", "top", "train"]).returncode == 0: time.sleep(2)
"""


def test_a_job_in_a_start_up_file_holds_it(docker, node, play, remedy):
    node.start_docker(python=True)
    job = "echo fresh >/data/ckpt"
    node.write("/opt/data/e.sh", job)
    cases = {
        "bashrc": ("", "bash", f"echo '{job}' >/root/.bashrc", "/root/.bashrc:1"),
        "linked": ("", "bash", "ln -s ../data/e.sh /root/.bashrc", "/root/.bashrc:1"),
        "profile": ("", "sh -l", f"echo '{job}' >/etc/profile", "/etc/profile:1"),
        "home": ("", "sh -l", f"echo '{job}' >/root/.profile", "/root/.profile:1"),
        "env": ("-e ENV=/data/e.sh", "sh", "true", "/data/e.sh:1"),
        "bashenv": ("-e BASH_ENV=/data/e.sh", "bash -c 'sleep 1d'", "true", "/data/e.sh:1"),
    }
    for name, (options, command, inside, _) in cases.items():
        docker.run(f"-it -v /opt/data:/data {options}", command, name=name, image="train-py:1")
        docker.inside(f"mkdir -p /root; {inside}", name)
    node.run("docker commit profile baked")
    docker.run("-it -v /opt/data:/data", "sh -l", name="baked", image="baked")
    docker.run("-it", "bash -l", name="stock", image="train-py:1")
    docker.inside("mkdir -p /root", "stock")
    docker.beside(
        "cp -a /etc/profile /etc/bash.bashrc etc; cp /etc/skel/.bashrc /etc/skel/.profile root", "stock"
    )
    node.write("/opt/data/ckpt", "trained")
    reasons = [f"would run `{case[-1]}` again" for case in cases.values()]
    assert_held(remedy("apply", asking(play, [*cases, "baked", "stock"])), [*reasons, "profile:1", "changed"])
    assert node.sh("cat /opt/data/ckpt") == "trained"


def test_what_is_only_in_the_kernel_holds_it(docker, node, play, remedy):
    cases = {
        "tmpfs": ("mkdir '/m m'; mount -t tmpfs x '/m m'", "lose the mount /m m"),
        "bind": ("mkdir /out; mount --bind /data /out", "lose the mount /out"),
        "covered": ("mount -t tmpfs x /data", "lose the mount /data"),
        "address": ("ip addr add 192.0.2.7/32 dev lo", "lose the address 192.0.2.7/32"),
        "route": ("ip route add 198.51.100.0/24 dev eth0", "lose the route 198.51.100.0/24"),
        "queue": ("touch /dev/mqueue/jobs", "holds /dev/mqueue/jobs"),
        "sysv": ("true", "lose the System V segment 0"),
        "named": (
            "cd /dev/shm; touch nccl-results.csv hccl_log.txt torch_1_2",
            "/dev/shm/hccl_log.txt, /dev/shm/nccl-results.csv, /dev/shm/torch_1_2",
        ),
    }
    for name, (inside, _) in cases.items():
        docker.run("--cap-add SYS_ADMIN --cap-add NET_ADMIN -v /opt/data:/data", name=name)
        docker.inside(inside, name)
    node.run(f"nsenter -i -t {docker.inspect('sysv')['State']['Pid']} ipcmk -M 4096")
    start = node.sh(STARTS)
    assert_held(remedy("apply", asking(play, cases)), [case[-1] for case in cases.values()])
    assert node.sh(STARTS) == start


def test_dockers_own_mounts_and_routes_do_not_hold_it(docker, node, play, remedy):
    node.run("docker network create --ipv6 --subnet fd00:7::/64 six; docker network create --internal closed")
    cases = {
        "many": "-t --init --network six --tmpfs /t -v /v -v /v/w -v /etc/hosts:/etc/hosts:ro",
        "below": "-v /dev:/dev -v /dev/shm:/dev/shm -v /sys:/host/sys:ro --ipc host --network none",
        "closed": "--network closed --read-only",
    }
    for name, options in cases.items():
        docker.run(options, name=name)
    node.run("docker network connect bridge many")
    assert messages(remedy("audit", asking(play, cases, "env: {A: b}"))) == ["drifted"] * 3


def test_the_root_folder_keeps_its_mode_and_a_mount_holds_the_rollback(docker, play, remedy, python36):
    docker.run("--cap-add SYS_ADMIN")
    docker.inside("chmod 750 /; chown 0:8 /")
    for size in ("1g", "2g"):
        task = asking(play, ["train"], f"shm_size: {size}")
        assert messages(remedy("apply", task, "-e", f"ansible_python_interpreter={python36}")) == ["changed"]
        assert docker.inside("stat -c '%a %g' /") == "750 8"
    docker.inside("mkdir /m; mount -t tmpfs x /m; echo precious >/m/f")
    assert_held(remedy("rollback"), ["lose the mount /m"])
    assert docker.inside("cat /m/f") == "precious"


def test_a_secret_goes_into_no_launch_file_that_all_can_read(node, play, remedy):
    token = "hf_" + "a1B" * 12
    for key, path, text in [
        ("script", "/opt/open.sh", "docker run -d train:1 sh\n"),
        ("compose", "/opt/open.yml", "services:\n  job:\n    image: train:1\n"),
    ]:
        node.write(path, text, mode=0o644)
        for variable in (f"HF_TOKEN: {token}", "DB_PASSWORD: opensesame"):
            refused = remedy("apply", play(f"{key}: {path}, env: {{{variable}}}"))
            assert refused.status == 1 and "every account can read" in refused.stdout
            assert node.read(path).decode() == text and token not in refused.stdout
        task = f"{key}: {path}, env: {{HF_TOKEN: {token}}}"
        assert remedy("apply", play(f"- file: {{path: {path}, mode: o-rwx}}", task)).status == 0
        assert token in node.read(path).decode() and node.sh(f"stat -c %a {path}") == "640"
        node.run(f"chmod 644 {path}")  # a secret that is there already is not remedy's doing
        assert remedy("apply", play(f"{task}, shm_size: 1g")).status == 0


def test_a_unit_that_makes_it_in_another_language_owns_it(docker, node, play, remedy, request):
    request.addfinalizer(lambda: node.run("rm /etc/systemd/system/{job,sdk,watch}.service"))
    units = {
        "job": ("ExecStart=/usr/bin/python3 /opt/job.py", LAUNCHER),
        "sdk": (
            "WorkingDirectory=/opt\nExecStart=/usr/bin/python3 sdk.py --name passed",
            "import docker, sys\ndocker.from_env().containers.run('train:1', name=sys.argv[2])\n",
        ),
        "watch": (
            "ExecStart=/opt/watch.py",
            "import subprocess\nsubprocess.run(['docker', 'top', 'free'])\n",
        ),
    }
    for name, (lines, script) in units.items():
        node.write(f"/opt/{name}.py", script)
        node.write(f"/etc/systemd/system/{name}.service", f"[Service]\nRestart=always\n{lines}\n")
    for name in ("train", "passed", "free"):
        docker.run(name=name)
    applied = remedy(
        "apply", play(NPUS, "name: passed, shm_size: 1g", "name: free, shm_size: 1g"), "--disrupt"
    )
    assert_held(applied, ["/opt/job.py makes it, then restart job.service", "restart sdk.service", "changed"])
