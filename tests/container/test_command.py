"""What a start would run, and who may be attached: the judgements that need no engine."""

import json
import posixpath
import random
import shlex

import pytest

from remedy.formats.container.clients import KEPT_EVENTS, Client, may_be_attached
from remedy.formats.container.command import start_of
from remedy.formats.container.inspect import Container

ASCEND = (
    "source /usr/local/Ascend/ascend-toolkit/set_env.sh &&     source /usr/local/Ascend/nnal/atb/set_env.sh"
)
ASCEND = f"/bin/bash -c '{ASCEND} && exec \"$@\"' --"
NVIDIA = "/opt/nvidia/nvidia_entrypoint.sh"
FILES = {
    "/w/set_env.sh": "export A=$A:/b # a comment\n",
    "/w/entry.sh": '#!/usr/bin/env bash\n# a > b\nset -eo pipefail\nservice ssh start >&2\nexec "$@"\n',
    "/w/job/set_env.sh": "python prepare.py\n",
    "/w/sleep": "#!/bin/sh\nrm -r /data\n",
    "/w/idle.py": "#!/usr/bin/python3\nsleep\n",
    "/w/again.sh": ". /w/again.sh\n",
    "/opt/nvidia/entrypoint.d/50-gpu-driver-check.sh": "if ldconfig -p | grep libcuda; then :; fi\n",
}


def start(line, **more):
    def files(path):
        found = (FILES | more).items()
        return {posixpath.basename(at): text for at, text in found if path in (at, posixpath.dirname(at))}

    return start_of(shlex.split(line), "/w", files)


@pytest.mark.parametrize(
    ("line", "work"),
    [
        ("bash", ""),
        ("/bin/bash -l", ""),
        ("tini -g -- tail -f /dev/null", ""),
        (f"{NVIDIA} sleep infinity", ""),
        (f"{ASCEND} bash", ""),
        (f"{ASCEND} bash -c 'while true; do sleep 30; done'", ""),
        ("bash -c 'source set_env.sh && exec \"$@\"' -- sleep infinity", ""),
        ("sh -c 'trap \"exit 0\" TERM INT; A=1 sleep 1d & wait $!'", ""),
        ("bash -eo pipefail -c 'cd /w/job || exit; bash'", ""),
        ("./entry.sh sleep infinity", ""),
        (f"{NVIDIA} python train.py", "python train.py"),
        (f"{ASCEND} sh -c 'torchrun a.py; sleep infinity'", "torchrun a.py"),
        ("sh -c 'sh train.sh; sleep infinity'", "sh train.sh"),
        ("sh -c 'while :; do backup; sleep 600; done'", "backup"),
        ("sh -c 'sleep $(train)'", "train"),
        ("sh -c 'sleep `train`'", "sleep `train`"),
        ("sh -c 'echo 0 >/ckpt/step; sleep 1d'", "echo 0 >/ckpt/step; sleep 1d"),
        ("sh -c 'cat job | sh'", "cat job | sh"),
        ("sh -c 'sh <job'", "sh <job"),
        ("sh -c '$JOB; sleep 1d'", "$..."),
        ("sh -c 'trap train TERM; sleep 1d'", "train"),
        ("sh -c 'set -- train; exec \"$@\"' -- sleep 9", "set -- train"),
        ("bash -c 'cd job; source set_env.sh; bash'", "source set_env.sh"),
        ("./entry.sh train", "./entry.sh train"),
        ("/w/sleep 9", "/w/sleep 9"),
        ("/w/idle.py", "/w/idle.py"),
        ("sh again.sh", "sh again.sh"),
        ("/sbin/init", "/sbin/init"),
    ],
)
def test_what_a_start_would_run(line, work):
    assert start(line).work == work


def test_a_part_added_to_nvidias_entrypoint_counts():
    part = "/opt/nvidia/entrypoint.d/99-job.sh"
    assert start(f"{NVIDIA} bash", **{part: "python train.py &"}).work == part


def test_the_sshds_of_a_start_are_known():
    assert start("./entry.sh /usr/sbin/sshd -D -p 2222").sshds == [[], ["-p", "2222"]]


def test_work_is_found_wherever_it_stands():
    chance = random.Random(1)
    wrappers = ["true; {}", "if true; then {}; fi", "({}) &", "x=$({})", "{{ {}; }}", "false || {}", "! {}"]
    wrappers += ["while sleep 1; do {}; done", "for a in b; do {}; done", 'echo "${{A:-$({})}}"']
    for _ in range(500):
        script = "exec train"
        for _ in range(chance.randrange(5)):
            quoted = shlex.quote(script)
            script = chance.choice(
                [chance.choice(wrappers).format(script), f"env A=1 sh -ec {quoted}", f"trap {quoted} EXIT"]
            )
        assert start(f"sh -c {shlex.quote(script)}").work, script


TRAIN = Container(
    {
        "Id": "abc" * 8,
        "Name": "/train",
        "Config": {"AttachStdout": True},
        "HostConfig": {},
        "State": {"Status": "running"},
    }
)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("docker wait train", True),
        ("/usr/bin/docker -H unix:///run/docker.sock container start -a abcabc", True),
        ("docker cp big train:/data", True),
        ("curl --unix-socket /run/docker.sock -XPOST http://d/containers/train/wait", True),
        ("docker run -it --name other image", False),
        ("docker logs -f train", False),
        ("/usr/bin/cadvisor", False),
        ("docker run -it image", None),
        ("docker system dial-stdio", None),
        ("python3 supervisor.py", None),
    ],
)
def test_whose_client_it_is(command, verdict):
    assert Client(command, "pid 7").hangs_on(TRAIN) is verdict


@pytest.mark.parametrize(
    ("actions", "others", "attached"),
    [
        ("start", 0, False),
        ("create attach start", 0, True),
        ("attach detach", 0, False),
        ("attach die start", 0, False),
        ("exec_die", KEPT_EVENTS, True),
        ("create start", KEPT_EVENTS, False),
    ],
)
def test_what_the_events_tell(actions, others, attached):
    events = [("other", "attach")] * others + [(TRAIN.id, action) for action in actions.split()]
    text = "\n".join(json.dumps({"Actor": {"ID": id}, "Action": action}) for id, action in events)
    assert may_be_attached(TRAIN, text) is attached
