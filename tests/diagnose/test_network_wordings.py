"""Kinds of network failure in words that no example has, and their harmless look-alikes."""

import pytest

from remedy.diagnose import diagnose_text
from tests.diagnose.ranking import first_cause

NO_NAME = "[W] [c10d] The IPv6 network addresses of (gpu1, 1) cannot be retrieved (gai error: -2)\n"
OTHER_LINES = "loading\n" * 5
FRAME = '  File "torch/distributed/distributed_c10d.py", line 9, in init_process_group\n'


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (NO_NAME * 2, "name-unresolved"),
        (NO_NAME, None),
        (NO_NAME * 2 + OTHER_LINES, None),
        (FRAME + "RuntimeError: Connection reset by peer", "peer-not-ready"),
        ("RuntimeError: [gloo/transport/tcp/pair.cc:5] Connection closed by peer [127.0.1.1]:4711", None),
        ("[W] [c10d] recvValue failed: got 0 bytes. Did the remote server shutdown or crash?", None),
        ("ssh: connect to host gpu2 port 22: No route to host", "port-blocked"),
        ("ssh: connect to host github.com port 22: Connection timed out", None),
        ("Error: failed to lookup address information: Try again", "name-unresolved"),
        ("dial tcp: lookup nvcr.io on 10.0.0.2:53: no such host", None),
        ("RuntimeError: Failed to bind to address [::]:50051", "port-in-use"),
        ("RuntimeError: cannot bind the output tensor", None),
        ("UCX  DIAG  rdma_create_event_channel failed: No such device", None),
        ("rdma-worker-0:7:7 [0] NCCL WARN Socket recv failed while polling", None),
        ("TimeoutError: RPC call to execute_model timed out.", None),
    ],
)
def test_the_first_cause(log, cause):
    assert first_cause(log) == cause


@pytest.mark.parametrize("text", ["Too many open\nfiles", "Too many \nOpen files", "Too\nmany open\nfiles"])
def test_an_exception_that_the_terminal_wrapped(text):
    [finding] = diagnose_text(f"starting\nRuntimeError: {text}\n")
    assert (finding.cause, finding.lines) == ("nofile-too-low", 1)
    assert finding.evidence[0].line == 2


def test_an_error_that_a_wrapped_line_holds_whole_counts_once():
    [finding] = diagnose_text("OSError: Too many open files in\nthe folder\n" * 2)
    assert finding.lines == 2


@pytest.mark.parametrize(
    "log",
    [
        "RuntimeError: Failed to bind example inputs to forward signature",
        "RuntimeError: cannot bind to the output tensor",
        "UserWarning: Port `29500` is already in use. Accelerate will attempt to find an open port",
        "proxy model failed to converge, using proxy loss",
        "ERROR the gateway layer timed out waiting for its worker threads to start",
        "error: the port of this model to the new driver failed",
        "the host name column could not be parsed: error",
        "fatal: the peer review data set is unreachable",
        "ERROR Cannot resolve image_url host",
        "ras/client_support.cc:159 NCCL WARN Call to bind failed: Address already in use",
        FRAME + "DistStoreError: use_libuv was requested but PyTorch was built without libuv support",
        "[W socket.cpp:5] [c10d] The client socket has failed to connect to [pc]:1 (system error: 10049)",
    ],
)
def test_network_words_in_another_sense(log):
    assert first_cause(log) is None
