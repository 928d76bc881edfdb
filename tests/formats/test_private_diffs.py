import random
import re

import pytest

from remedy.formats.private_diffs import private_hunks

ABOVE, BELOW = "export OBS_SK=above\n", "wandb login below\n"
ONE = "******** (1 line of a private file)"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (None, "export A=b", ["+export A=b"]),
        ("export NCCL_SOCKET_IFNAME=ens99", "export NCCL_SOCKET_IFNAME=eth0", None),
        ("export GLOO_SOCKET_IFNAME=lo", None, ["-export GLOO_SOCKET_IFNAME=lo"]),
        ("PermitRootLogin yes", "PermitRootLogin no", None),
        (". /usr/local/Ascend/set_env.sh", ". /opt/cann/set_env.sh", None),
        ("export DB=swordfish", "export DB=new", ["-export DB=********", "+export DB=new"]),
        ("export DB=swordfish", None, [f"-{ONE}"]),
        ("swordfish", "new", [f"-{ONE}", "+new"]),
        ("export NCCL_TOKEN=swordfish", None, [f"-{ONE}"]),
        ("unlock a b", "# unlock a b", ["-unlock ********", "+# unlock ********"]),
        (
            "export NCCL_IB_HCA=a;X=swordfish",
            "export NCCL_IB_HCA=b;X=swordfish",
            ["-export NCCL_IB_HCA=a;X=********", "+export NCCL_IB_HCA=b;X=********"],
        ),
        (
            "url=https://old/swordfish",
            "url=https://new/swordfish",
            ["-url=********", "+url=https://new/********"],
        ),
        ("127.0.1.1 vault", "10.0.0.1 node1", ["-127.0.1.1 ********", "+10.0.0.1 node1"]),
    ],
)
def test_only_what_explains_the_edit_is_shown(old, new, shown):
    before, after = (ABOVE + (f"{line}\n" if line else "") + BELOW for line in (old, new))
    header, *lines = private_hunks(before, after).splitlines()
    assert re.fullmatch(r"@@ -\S+ \+\S+ @@", header)
    assert lines == (shown or [f"-{old}", f"+{new}"])
    undone = private_hunks(after, before, undoing=True).splitlines()[1:]
    assert sorted(undone) == sorted("-+"[line[0] == "-"] + line[1:] for line in lines)


def test_a_last_line_that_only_gains_its_end_stays_hidden():
    assert private_hunks("unlock it", "unlock it\nnew\n") == f"@@ -1 +1,2 @@\n-{ONE}\n+{ONE}\n+new\n"


@pytest.mark.parametrize("seed", range(50))
def test_no_edit_shows_the_owners_words(seed):
    chance = random.Random(seed)
    forms = ["{}", "export A={}", "run -p{} old", "k: '{}' # old", "old:5432:{}", "NCCL_DEBUG=old; unlock {}"]
    words = [f"w{chance.getrandbits(40):x}" for _ in range(12)]
    old = [chance.choice(forms).format(word) for word in words]
    edits = [
        str,
        str,
        "# {}".format,
        "{} more".format,
        "{}\r".format,
        lambda line: line.replace("old", "new"),
    ]
    new = [chance.choice(edits)(line) for line in old if chance.random() < 0.9] + ["remedy's own"]
    new.insert(0, new.pop(chance.randrange(len(new) - 1)))
    before, after = "\n".join(old) + chance.choice(["", "\n"]), "\n".join(new) + "\n"
    shown = private_hunks(before, after) + private_hunks(after, before, undoing=True)
    assert "+remedy's own\n" in shown
    assert [word for word in words if word in shown] == []
