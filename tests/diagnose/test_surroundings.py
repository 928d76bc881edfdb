"""What a log shows of the job's surroundings orders the candidates of an ambiguous line."""

import pytest

from remedy.common.errors import InputError
from remedy.diagnose.catalog import Catalog, shipped_catalog
from tests.diagnose.ranking import causes

LEANING = [each for each in shipped_catalog().signatures if each.leans]
SYSTEM_ERROR = "RuntimeError: NCCL error: unhandled system error"
STORE_TIMEOUT = "[c10d] The client socket has timed out after 60s while trying to connect to ({}, 29500)."
NO_CHANNEL = "UNAVAILABLE: failed to connect to all addresses"
UNKNOWN = "RuntimeError: CUDA unknown error"


@pytest.mark.parametrize(
    ("around", "line", "alone", "cause"),
    [
        ("torchrun --nnodes=1 train.py", SYSTEM_ERROR, "nccl-wrong-interface", "shm-too-small"),
        ("(VllmWorker rank=1 pid=7) INFO up", SYSTEM_ERROR, "nccl-wrong-interface", "shm-too-small"),
        ('  File "/workspace/a.py", line 1', SYSTEM_ERROR, "nccl-wrong-interface", "shm-too-small"),
        ("HTTP_PROXY=http://gate:8080", NO_CHANNEL, "peer-not-ready", "proxy-intercepts"),
        ("root@0123456789ab:/# ./train", UNKNOWN, "driver-not-loaded", "device-not-in-container"),
        ("| NVIDIA-SMI 550.54 |", UNKNOWN, "driver-not-loaded", "driver-mismatch"),
        ("GPU 0: NVIDIA H200", "error: cuInit failed", "driver-mismatch", "fabric-manager-down"),
    ],
)
def test_the_surroundings_pick_the_first_cause(around, line, alone, cause):
    assert causes(line)[0] == alone
    assert causes(f"{around}\n{line}")[0] == cause


def test_several_nodes_outweigh_the_signs_of_one():
    assert causes(f"VllmWorker up\nnnodes: 4\n{SYSTEM_ERROR}")[0] == "nccl-wrong-interface"


@pytest.mark.parametrize(
    ("host", "second"),
    [("gpu1", "port-blocked"), ("job-master-0", "name-unresolved"), ("localhost", "hostname-loopback")],
)
def test_the_peers_name_picks_the_second_cause(host, second):
    assert causes(STORE_TIMEOUT.format(host))[:2] == ["peer-not-ready", second]


@pytest.mark.parametrize("signature", LEANING, ids=lambda each: each.id)
def test_surroundings_suggest_no_cause(signature):
    assert causes(signature.example + "\nstep 1 loss 2.1") == []


def test_a_likely_cause_stays_ahead():
    log = "connect() to 10.0.0.2 failed: No route to host [btl_tcp_endpoint.c:7]\nOSError: EMFILE"
    log += "\nmpirun: received unexpected process identifier"
    assert causes(log)[:2] == ["nofile-too-low", "nccl-wrong-interface"]


def test_leaning_to_an_unknown_cause_names_the_line(tmp_path):
    own = tmp_path / "site.yml"
    own.write_text("signatures:\n  - id: a\n    leans: {shm-small: 5}\n    patterns: [a]\n    example: a\n")
    with pytest.raises(InputError, match=r"site.yml:3: .*did you mean 'shm-too-small'"):
        Catalog([own])
