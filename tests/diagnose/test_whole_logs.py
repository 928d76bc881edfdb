"""What surrounds the error in a whole log: a healthy start, a launcher's farewell, and the other ranks."""

import pytest

from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import Catalog
from remedy.diagnose.scan import Evidence
from tests.diagnose.ranking import causes, diagnose, first_cause, traceback

LOSS = "step 1 loss 2.1\n"
WAITING = "not ready endpoints:['10.0.0.1:6174']\n"
TIMEOUT = "[c10d] The client socket has timed out after 60s while trying to connect to (gpu1, 29500).\n"
TIME_LIMIT = "slurmstepd: error: *** JOB 7 ON gpu1 CANCELLED AT 2026-01-01 DUE TO TIME LIMIT ***\n"
STOPS = {
    "ctrl-c": traceback("KeyboardInterrupt") * 2,
    "torchrun": "Received 15 death signal\n" + traceback("SignalException: Process 7 got signal: 15"),
    "paddle": (
        "--------------\nC++ Traceback (most recent call last):\n0   sleep()\n1   wait()\n2   poll()\n"
        "Error Message Summary:\nFatalError: `Termination signal` is detected by the operating system.\n"
        "  [TimeInfo: 1]\n  [SignalInfo: 15]\n"
    ),
    "slurm": TIME_LIMIT + "srun: Job step aborted\nsrun: error: gpu1: task 0: Terminated\nbye\n",
}
stops = pytest.mark.parametrize("stop", STOPS.values(), ids=STOPS)


@stops
@pytest.mark.parametrize("filler", [0, 9000])
def test_a_stopped_job_says_what_it_waited_for(stop, filler):
    first = diagnose_text("starting\n" * filler + WAITING + stop + "\n\n", "log")[0]
    assert (first.cause, first.evidence) == ("peer-not-ready", [Evidence("log", filler + 1, WAITING.strip())])


@stops
def test_stopping_a_job_that_went_on_finds_nothing(stop):
    assert causes(WAITING + LOSS + stop) == []


@stops
def test_a_stop_is_no_crash(stop):
    warning = "WARNING: /dev/shm has only 67108864 bytes available\n" + "loading\n" * 3
    assert causes(warning + stop) == []
    assert causes(warning + traceback("RuntimeError: a worker is gone")) == ["shm-too-small"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("3   gloo::transport::tcp::Pair::waitUntilConnected(bool)", "port-blocked"),
        ('  File "api.py", line 9, in next_rendezvous', "peer-not-ready"),
    ],
)
def test_a_call_of_the_start_counts_only_in_a_stopped_job(line, cause):
    assert first_cause(line) is None
    assert first_cause(f"{line}\n{STOPS['torchrun']}") == cause
    assert causes(f"{line}\n{STOPS['torchrun']}", LOSS) == []
    assert first_cause(f"{line}\n{STOPS['torchrun']}", traceback("KeyError: 'labels'")) is None


@pytest.mark.parametrize(
    "trouble",
    [
        TIMEOUT,
        "[c10d] The client socket has failed to connect to gpu1:29500 (errno: 113 - No route to host).\n",
        "[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved\n" * 2,
    ],
)
@pytest.mark.parametrize("filler", [0, 9000])
def test_a_late_peer_is_no_fault_once_a_rank_trains(trouble, filler):
    training = "loading\n" * filler + LOSS + traceback("RuntimeError: no labels")
    assert causes(trouble) != []
    assert causes(trouble + training) == []
    assert causes(trouble, training) == causes(training, trouble) == []
    assert causes(LOSS + "loading\n" * (3 + filler) + trouble) == []  # one node's log below another's


def test_a_setting_is_not_training():
    assert causes("aux_loss_weight: 0.1\n" + "loading\n" * 3, TIMEOUT)[0] == "peer-not-ready"


@pytest.mark.parametrize(
    "start",
    [
        "See https://huggingface.co/docs/cache for the new cache",
        'HTTP Request: HEAD https://huggingface.co/a/config.json "HTTP/1.1 200 OK"',
        "Downloading https://models.example/a.pt\n100%|####| 9M/9M",
    ],
)
def test_a_download_that_worked_hides_nothing(start):
    assert first_cause(f"{start}\nsocket.gaierror: Name or service not known") == "name-unresolved"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("Waiting for 1/2 tasks to connect.", "peer-not-ready"),
        ("Waiting for 1/2 tasks to connect.\nWaiting for 0/2 tasks to connect.", None),
        ("Waiting peer start\n" + "polling\n" * 5 + "Terminating with signal 2", "peer-not-ready"),
        ("Waiting peer start\nRun Pod: a\n" + "loading\n" * 3 + "Terminating with signal 2", None),
        ("JAX detected proxy variable(s)\nCoordinationService/RegisterTask", "proxy-intercepts"),
        ("Failed to connect to the meta server node url: 10.0.0.1:8118", "peer-not-ready"),
        ("[mpiexec@gpu1] HYD_send_signal: unable to write data to proxy", None),
        ("Ray runtime started.\n  If connection to the dashboard fails, check your firewall settings", None),
        ("AssertionError: No container in the pod", "hostname-loopback"),
        ("Terminating with signal 2\nAssertionError: No container in the pod", "peer-not-ready"),
        (traceback("RuntimeError: NCCL error: invalid usage", "ncclGetUniqueId"), "nccl-no-interface"),
        (traceback("RuntimeError: NCCL error: invalid usage", "ncclCommInitRank"), None),
        (LOSS + traceback("RendezvousClosedError"), None),
        ("2.The scheduler's port may be occupied", None),
    ],
)
def test_the_first_cause(log, cause):
    assert first_cause(log) == cause


LISTENS = traceback("DistStoreError: Timed out after 61 seconds waiting for clients. 1/2 clients joined.")


@pytest.mark.parametrize(
    ("logs", "first"),
    [([LISTENS], "peer-not-ready"), ([TIMEOUT], "peer-not-ready"), ([LISTENS, TIMEOUT], "port-blocked")],
    ids=["the store alone", "a client alone", "both"],
)
def test_logs_of_both_ends_tell_a_firewall_from_an_absent_peer(logs, first):
    assert causes(*logs)[0] == causes("".join(logs))[0] == first


NO_NAME = "[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved (gai error: -3).\n"
STOPPED_MEETING = traceback("KeyboardInterrupt", "_rendezvous")


@pytest.mark.parametrize(
    ("log", "first"),
    [
        (NO_NAME * 3 + "Sending process 7 closing signal\n" * 3 + STOPPED_MEETING, "name-unresolved"),
        (NO_NAME + "Sending process 7 closing signal\n" * 3 + STOPPED_MEETING, "peer-not-ready"),
    ],
    ids=["name stays unknown", "name asked once"],
)
def test_a_start_that_never_ends_is_told_from_one_that_does(log, first):
    assert next(iter(causes(log)), None) == first


def causes_by_own(tmp_path, keys, log):
    own = tmp_path / "own.yml"
    own.write_text(f"signatures: [{{id: a, patterns: ['is locked: '], example: 'is locked: ', {keys}}}]")
    return causes(log, catalog=Catalog([own]))


@pytest.mark.parametrize("end", ["", "\n", "\n \n"])
def test_a_last_line_keeps_its_trailing_space(tmp_path, end):
    assert causes_by_own(tmp_path, "at_end: true, likely: port-blocked", "is locked: " + end) == [
        "port-blocked"
    ]


@pytest.mark.parametrize("filler", [0, 9000])
@pytest.mark.parametrize(("below", "found"), [("", []), ("scratch is locked: \n", ["port-blocked"])])
def test_except_passes_over_its_lines_alone(tmp_path, filler, below, found):
    log = "WARNING scratch is locked: \n" + "loading\n" * filler + below
    assert causes_by_own(tmp_path, "except: [warning], likely: port-blocked", log) == found


@pytest.mark.parametrize(("weight", "likelihood"), [(69, "possible"), (70, "likely")])
def test_weights_give_the_order_and_the_likelihood(tmp_path, weight, likelihood):
    own = tmp_path / "own.yml"
    keys = f"causes: {{device-busy: 9, port-in-use: {weight}}}"
    own.write_text(f"signatures: [{{id: a, patterns: [locked], example: locked, {keys}}}]")
    found = [(each.cause, each.likelihood) for each in diagnose("locked", catalog=Catalog([own])).findings]
    assert found == [("port-in-use", likelihood), ("device-busy", "possible")]
