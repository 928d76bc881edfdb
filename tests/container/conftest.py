"""One node with one Docker engine serves a whole file of tests, and is emptied between them."""

import json
import os
from pathlib import Path
from textwrap import indent

import pytest

from lab import Lab

PREPARE = """
    for n in 0 1; do mknod -m 666 /dev/davinci$n c 1 5; done
    mknod -m 666 /dev/davinci_manager c 1 5
    mkdir -p /opt/driver /opt/data; echo 24.1 >/opt/driver/version.info
"""
EMPTY = """
    docker ps -aq | xargs -r docker rm -fv
    docker images -q remedy-snapshot | xargs -r docker rmi -f
    docker network ls -qf type=custom | xargs -r docker network rm
    rm -rf /var/lib/remedy
"""
# Lends a container the node's programs, sshd among them.
LENT = "-v /usr:/usr:ro -v /usr/lib:/lib:ro -v /usr/lib64:/lib64:ro -v /etc/ssh:/etc/ssh"
LENT += " -v /etc/passwd:/etc/passwd"
FILES = """
    find w bin/busybox bin/[y]* -printf '%p %y %m %U:%G %Ts %l\\n' 2>/dev/null | sort
    find w -type f -printf '%p %s %n ' \\
        -exec sh -c 'echo $(($(stat -c %b "$0") >> 11)) $(md5sum <"$0")' {} ';' | sort
    find w bin/busybox -print0 | sort -z | xargs -0 getfattr -hd -m - -e hex
"""


class Engine:
    def __init__(self, node):
        self.node = node

    def run(self, options="", command="sleep infinity", name="train", image="train:1"):
        return self.node.sh(f"docker run -d --name {name} {options} {image} {command}")

    def inside(self, script, name="train"):
        return self.node.sh(["docker", "exec", name, "sh", "-c", script])

    def beside(self, script, name="train"):
        """With the node's tools, in the container's root folder."""
        return self.node.sh(f"set -e; cd /proc/{self.inspect(name)['State']['Pid']}/root; {script}")

    def files(self, name="train"):
        """All that is known of the files in /w and /bin."""
        return self.beside(FILES, name)

    def inspect(self, name="train"):
        return json.loads(self.node.sh(["docker", "inspect", name]))[0]

    def states(self):
        lines = self.node.sh("docker ps -a --format '{{.Names}} {{.State}}'").splitlines()
        return dict(line.split() for line in lines)

    def running(self):
        return sorted(name for name, state in self.states().items() if state == "running")

    def snapshots(self):
        return self.node.sh("docker images remedy-snapshot --format '{{.Tag}}'").split()

    def images(self):
        """Those without a tag too."""
        return sorted(self.node.sh("docker images -aq").split())

    def identity(self, name="train"):
        """What a rollback must bring back."""
        found = self.inspect(name)
        return found["Id"], found["State"]["Status"], found["Config"], found["HostConfig"]


def start_engine(node):
    node.run(PREPARE)
    # The toolkit's hook needs a GPU. This one only lets Docker accept a request for some.
    node.write("/usr/bin/nvidia-container-runtime-hook", "#!/bin/sh\ncat >/dev/null\n", mode=0o755)
    node.start_docker()


@pytest.fixture(scope="module")
def lab():
    with Lab(f"{os.environ.get('REMEDY_LAB', 'test')}-docker-{os.getpid()}") as shared:
        # A folder with another release's dockerd and its companions, to try in place of the lab's own.
        other = [Path(folder) for folder in filter(None, [os.environ.get("REMEDY_TEST_DOCKER")])]
        node = shared.start(1, shares=other)[0]
        for folder in other:
            node.run(["cp", "-s", *folder.iterdir(), "/usr/local/bin"])
        start_engine(node)
        yield shared


@pytest.fixture
def node(lab):
    return lab.nodes[0]


@pytest.fixture
def docker(node):
    yield Engine(node)
    node.run(EMPTY, check=False)


@pytest.fixture
def overlay2(docker):
    if docker.node.sh("docker info -f '{{.Driver}}'") != "overlay2":
        pytest.skip("only overlay2 shows a stopped container's layer")


@pytest.fixture
def play():
    """`play("name: train, shm_size: 1g", ...)`: a playbook with one container task for each."""

    def playbook(*tasks, become=True):
        lines = "".join(
            task + "\n" if task.startswith("- ") else f"- container: {{{task}}}\n" for task in tasks
        )
        return f"- hosts: all\n  become: {become}\n  tasks:\n{indent(lines, '    ')}"

    return playbook
