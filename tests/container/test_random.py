"""Containers built from random parts: every apply, rollback and prune is held, or loses nothing."""

import random
from typing import NamedTuple

import pytest

from tests.container.conftest import LENT

USUAL_SEEDS, ALL_SEEDS = (1, 2), range(1, 41)


class Part(NamedTuple):
    script: str
    is_beside: bool = False  # it needs the node's tools
    may_hold: bool = False


# A command that works appends to a file of the node's, so that a second run shows.
COMMANDS = [
    Part("sleep infinity"),
    Part("sh"),
    Part("tail -f /dev/null"),
    Part("""sh -c '. /job/set_env.sh && exec "$@"' -- sleep infinity"""),
    Part("sh -c 'while true; do sleep 600; done'"),
    Part("/job/entry.sh sleep 1d"),
    Part("sh -c 'sh /job/train.sh; sleep infinity'", may_hold=True),
    Part("sh -c 'while :; do echo loop >>/job/runs; sleep 600; done'", may_hold=True),
    Part("/job/entry.sh sh -c '. /job/train.sh; exec sh'", may_hold=True),
]
OPTIONS = [
    "--init",
    "--restart always",
    "-v /w/volume",
    "-e TOKEN=x",
    "--network host",
    "-w /w",
    "--tmpfs /run",
]
DEEDS = [
    Part("echo N >/w/plain-N; chown 7:8 /w/plain-N; chmod 4750 /w/plain-N"),
    Part("mkdir -p '/w/a b/N'; ln -s /none '/w/a b/N/link'; mkfifo /w/pipe-N"),
    Part("echo N >/w/one-N; ln /w/one-N /w/two-N; echo N >/w/$(printf '\\326\\320')-N"),
    Part("mkdir -p /w/volume; echo N >/w/volume/N"),
    Part("rm -f /bin/yes"),
    Part("echo N | dd of=/w/sparse-N bs=1M seek=3"),
    Part("echo 10.9.9.9 peer-N >>/etc/hosts"),
    Part("echo search zone-N >>/etc/resolv.conf"),
    Part("echo log-N >/proc/1/fd/1"),
    Part("echo N >w/acl-N; chmod 640 w/acl-N; setfacl -m u:9:rw w/acl-N; ln w/acl-N w/same-N", True),
    Part("mkdir -p w/team-N/in; setfacl -dm g:9:r w/team-N; touch w/team-N/after", True),
    Part("echo N >w/tag-N; setfattr -n user.sum -v N w/tag-N bin/busybox", True),
    Part("echo N >/dev/shm/data-N", may_hold=True),
    Part("echo N >/scratch/data-N", may_hold=True),
    Part("touch /w/.wh.N 2>/dev/null || true", may_hold=True),
    Part("setsid nc -l -p 9$$ </dev/null >/dev/null 2>&1 &", may_hold=True),
    Part("mkdir -p /run/sshd; /usr/sbin/sshd -o ListenAddress=127.0.0.1:2$$", may_hold=True),
]
WISHES = ["devices: /dev/davinci*", "shm_size: 1g", "ipc: host", "mounts: /opt/driver", "cap_add: SYS_PTRACE"]


def do_some(docker, chance, tag):
    deeds = [each for each in DEEDS if chance.random() < (0.06 if each.may_hold else 0.4)]
    for deed in deeds:
        (docker.beside if deed.is_beside else docker.inside)(deed.script.replace("N", tag))
    return deeds


def all_it_has(docker):
    """Its files, and apart from them all that only a running container has."""
    look = "grep -rs '' /dev/shm/data-* /scratch; grep peer- /etc/hosts; grep zone- /etc/resolv.conf"
    daemons = docker.node.sh("docker top train -o pid,args | grep -e 'nc -l' -e sshd || true")
    return docker.files(), (docker.inside(f"{look}; true"), daemons, docker.node.read("/opt/job/runs"))


def logs(node):
    return node.sh("for each in $(docker ps -aq); do docker logs $each; done 2>&1 | grep log- | sort").split()


def prune_keeps_everything(docker, remedy):
    before = all_it_has(docker), logs(docker.node)
    assert remedy("leftovers", "--prune").status == 0
    assert (all_it_has(docker), logs(docker.node)) == before


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=() if seed in USUAL_SEEDS else pytest.mark.slow) for seed in ALL_SEEDS]
)
def test_it_is_held_or_nothing_is_lost(docker, node, play, remedy, record_property, seed):
    chance = random.Random(seed)
    node.write("/opt/job/runs", "")
    node.write("/opt/job/train.sh", "echo trained >>/job/runs\n")
    node.write("/opt/job/set_env.sh", "export A=b\n")
    node.write("/opt/job/entry.sh", '#!/bin/sh\nset -e\nexec "$@"\n', mode=0o755)
    (command,) = chance.choices(COMMANDS, [1 if each.may_hold else 3 for each in COMMANDS])
    options = " ".join(each for each in OPTIONS if chance.random() < 0.3)
    old = docker.run(f"-it {LENT} -v /opt/job:/job --tmpfs /scratch {options}", command.script)
    docker.inside("mkdir -p /w" + "; until test -s /job/runs; do usleep 50000; done" * command.may_hold)
    parts = [command, *do_some(docker, chance, "first")]

    start = all_it_has(docker)
    applied = remedy("apply", play(f"name: train, {chance.choice(WISHES)}"))
    record_property("apply", status := applied.tasks()[0]["status"])
    assert all_it_has(docker) == start
    assert (status, docker.inspect()["Id"] == old) in (("held", True), ("changed", False)), applied
    if status == "held":
        assert any(part.may_hold for part in parts), applied.tasks()[0]["message"]
        return
    if chance.random() < 0.3:
        prune_keeps_everything(docker, remedy)

    deeds, new = do_some(docker, chance, "later"), docker.inspect()["Id"]
    later, all_logs = all_it_has(docker), logs(node)
    undone = remedy("rollback")
    record_property("rollback", status := undone.tasks()[0]["status"])
    if status == "held":
        assert (docker.inspect()["Id"], all_it_has(docker)) == (new, later)
        is_gone = "has been removed" in undone.stdout
        assert is_gone or any(deed.may_hold or "/etc/" in deed.script for deed in deeds), undone
    else:
        assert (status, docker.inspect()["Id"], all_it_has(docker)[1]) == ("changed", old, later[1])
        assert logs(node) == all_logs
    prune_keeps_everything(docker, remedy)
    if status == "changed":
        # The old one is as it was, but for its volume. What was written since is in the one that is kept.
        now = docker.files()
        assert outside_volume(now) == outside_volume(start[0])
        if later[0] != now:
            node.run(f"docker stop -t0 train; docker start {new}")
            assert docker.files(new) == later[0]


def outside_volume(files):
    return [line for line in files.splitlines() if not line.startswith("w/volume")]
