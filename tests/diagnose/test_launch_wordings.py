"""Launchers, mounts, /dev/shm and clocks in words that the corpus lacks, and their harmless look-alikes."""

import pytest

from tests.diagnose.ranking import first_cause, traceback

LOSS = "\nstep 1 loss 2.1"
WAITS = traceback("DistStoreError: Timed out after 61 seconds waiting for clients. 1/2 clients joined.")
NO_TORCH = traceback("ModuleNotFoundError: No module named 'torch'")
SEGMENT = "NCCL WARN Error while {} shared memory segment /dev/shm/nccl-a1 (size 9), error: {}"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("pdsh@gpu1: gpu2: rcmd: socket: Permission denied", "ssh-between-nodes"),
        ("git@code.example: Permission denied (publickey).", None),
        ("Host key verification failed.\nfatal: Could not read from remote repository.", None),
        ("ssh: Could not resolve hostname github.com: Try again", None),
        ("backup@store: Permission denied (publickey)." + LOSS, None),
        ("sh: 1: torchrun: not found", "launcher-missing"),
        ("zsh:1: command not found: deepspeed", "launcher-missing"),
        ("bash: /opt/conda/envs/a/bin/python: No such file or directory", "launcher-missing"),
        ("/usr/bin/env: 'python': No such file or directory", "launcher-missing"),
        ("slurmstepd: error: execve(): python: No such file or directory", "launcher-missing"),
        ("RuntimeError: launcher 'pdsh' not installed.", "launcher-missing"),
        ("run.sh: line 3: python: command not found" + LOSS, None),
        ("rm: cannot remove '/tmp/python': No such file or directory", None),
        (NO_TORCH + WAITS, "launcher-missing"),
        (NO_TORCH, None),
        (
            "error: couldn't chdir to `/a': No such file or directory: going to /tmp instead",
            "shared-folder-missing",
        ),
        ("OSError: [Errno 107] Transport endpoint is not connected: '/data/a'", "shared-folder-missing"),
        ("OSError: [Errno 107] Transport endpoint is not connected", None),
        ("FileNotFoundError: [Errno 2] No such file or directory", None),
        ("PermissionError: [Errno 13] Permission denied", None),
        ("NCCL WARN Call to shm_open failed : Permission denied", "shm-not-writable"),
        (SEGMENT.format("creating", "Permission denied (13)"), "shm-not-writable"),
        (SEGMENT.format("creating", "No space left on device (28)"), "shm-too-small"),
        (SEGMENT.format("attaching to", "No such file or directory (2)"), "ipc-removed"),
        (
            "x509: certificate has expired or is not yet valid: current time 2020-01-01 is before",
            "clock-skew",
        ),
        ("x509: certificate has expired or is not yet valid: current time 2030-01-01 is after", None),
        ("make: warning:  Clock skew detected.  Your build may be incomplete." + LOSS, None),
    ],
)
def test_the_first_cause(log, cause):
    assert first_cause(log) == cause
