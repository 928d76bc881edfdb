"""Start-up files made of random parts: one apply is enough, and the caller still wins."""

import random

import pytest

from tests.shell_env.logins import BASH_KINDS, append, play, shells
from tests.shell_env.test_who_wins import CALLERS, LOGIN_KINDS, at_top, called, picked

FILES = [
    "/home/ops/.bashrc",
    "/home/ops/.profile",
    "/etc/profile",
    "/etc/bash.bashrc",
    "/etc/profile.d/site.sh",
]
SAYINGS = [
    "export @=old",
    "@=old; export @",
    "export KEPT=1 @='o ld'",
    "eval export @=old",
    ". /opt/@.sh",
    ". ~/@.sh",
]
FRAMES = ["%s", "if [ -d /opt ]; then\n  %s\nfi", "[ ! -d /opt ] || { %s; }", "case a in a) %s ;; esac"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_start_up_files(lab, node, converges, seed):
    chance = random.Random(seed)
    user = chance.choice(["ops", "all"])
    wanted = {"V1": "new", "V2": "it's", "V3": "new", "V4": None, "V5": None}
    for name in wanted:
        node.write(f"/opt/{name}.sh", f"export {name}=old\n")
        node.write(f"/home/ops/{name}.sh", f"export {name}=old\n", owner="ops")
    node.write("/etc/profile.d/site.sh", "\n")
    node.write("/etc/environment", "".join(f"{name}=old\n" for name in chance.sample(list(wanted), 2)))
    for _ in range(9):
        path = chance.choice(FILES)
        saying = chance.choice(SAYINGS if "home" in path else SAYINGS[:-1])
        text = chance.choice(FRAMES) % saying.replace("@", chance.choice(list(wanted))) + "\n"
        owner = "ops" if "home" in path else "root"
        if chance.random() < 0.5:
            at_top(node, path, text, owner)
        else:
            node.write(path, node.read(path) + text.encode(), owner=owner)
    append(node, "/home/ops/.bashrc", "export PATH=/opt/conda/bin:$PATH\n")

    def effect():
        for kind, variables in zip(BASH_KINDS, shells(lab, node), strict=True):
            if "ssh" in kind:
                assert picked(variables, wanted) == wanted, kind
            assert all(variables.get(name) in (None, value) for name, value in wanted.items()), kind
        assert all(
            each["PATH"].startswith("/opt/mpi") or user == "all"
            for each in shells(lab, node, kinds=LOGIN_KINDS)
        )
        give = "export " + " ".join(f"{name}=mine" for name in wanted)
        for kind, variables in called(lab, node, give, CALLERS).items():
            assert picked(variables, wanted) == dict.fromkeys(wanted, "mine"), kind

    tasks = (
        "exports: {V1: new, V2: it's}, unset: V4",
        "exports: {V3: new}, unset: V5, prepend: {PATH: /opt/mpi}",
    )
    converges(play(*(f"{{user: {user}, {task}}}" for task in tasks)), effect=effect)
