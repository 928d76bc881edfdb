"""What surrounds the error in a whole log: a healthy start, a launcher's farewell, and the other ranks."""

import io

import pytest

from remedy.common.errors import InputError
from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import Catalog, shipped_catalog
from remedy.diagnose.findings import conclude
from remedy.diagnose.scan import Scan
from tests.diagnose.ranking import causes, first_cause


def traceback(error, function="main"):
    frame = f'  File "lib.py", line 9, in {function}\n    call()\n'
    return f"Traceback (most recent call last):\n{frame * 4}{error}\n"


def causes_of_logs(*logs):
    scan = Scan(shipped_catalog())
    for number, log in enumerate(logs):
        scan.read(io.BytesIO(log.encode()), f"rank{number}.log")
    return [finding.cause for finding in conclude(scan).findings]


LOSS = "step 1 loss 2.1\n"
WAITING = "not ready endpoints:['10.0.0.1:6174']\n"
TIMEOUT = "[c10d] The client socket has timed out after 60s while trying to connect to (gpu1, 29500).\n"
HUNG_UP = traceback("RuntimeError: Connection reset by peer", "init_process_group")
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
def test_a_hung_jobs_last_words_are_those_above_its_stop(stop, filler):
    first = diagnose_text("starting\n" * filler + WAITING + stop + "\n\n", "log")[0]
    assert (first.cause, first.evidence) == ("peer-not-ready", [("log", filler + 1, WAITING.strip())])


@stops
@pytest.mark.parametrize("later", [LOSS, "loading\n" * 3])
def test_stopping_a_job_that_went_on_finds_nothing(stop, later):
    assert causes(WAITING + later + stop) == []


@stops
def test_a_stop_is_no_crash(stop):
    warning = "WARNING: /dev/shm has only 67108864 bytes available\n" + "loading\n" * 3
    assert causes(warning + stop) == []
    assert causes(warning + traceback("RuntimeError: a worker is gone") + stop) == ["shm-too-small"]


def test_a_launchers_summary_does_not_revive_a_wait_above_the_jobs_own_error():
    summary = "failed (exitcode: 1) local_rank: 0\n" + traceback("ChildFailedError: ")
    assert causes("Waiting peer start\n" + traceback("RuntimeError: no labels") + summary) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("| distributed init (rank 1): env://", "peer-not-ready"),
        ("gpu1:7:7 [0] NCCL INFO Using network Socket", "nccl-wrong-interface"),
        ("gpu1:7:7 [0] NCCL INFO Connected all trees", "acs-enabled"),
        ("3   gloo::transport::tcp::Pair::waitUntilConnected(bool)", "port-blocked"),
        ('  File "api.py", line 9, in next_rendezvous', "peer-not-ready"),
    ],
)
def test_a_line_of_the_start_counts_only_in_a_stopped_job(line, cause):
    assert first_cause(line) is None
    assert first_cause(f"{line}\n{STOPS['torchrun']}") == cause
    assert causes_of_logs(f"{line}\n{STOPS['torchrun']}", LOSS) == []
    assert causes_of_logs(f"{line}\n{STOPS['torchrun']}", traceback("RuntimeError: no labels")) == []


def test_a_time_limit_cancels_what_follows_from_it():
    assert first_cause(TIMEOUT + TIME_LIMIT) == "peer-not-ready"
    assert first_cause(TIME_LIMIT + TIMEOUT) is None
    assert causes_of_logs(TIME_LIMIT, TIMEOUT) == []
    assert first_cause(LOSS + TIMEOUT + TIME_LIMIT) is None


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
    assert causes_of_logs(trouble, training) == causes_of_logs(training, trouble) == []
    restart = "failed: ChildFailedError\n" + "restarting\n" * (3 + filler)
    assert causes(trouble + LOSS + restart + trouble) == causes(trouble)
    assert causes(LOSS + "loading\n" * (3 + filler) + trouble) == []  # one node's log below another's


def test_a_setting_is_not_training():
    assert causes_of_logs("aux_loss_weight: 0.1\n" + "loading\n" * 3, TIMEOUT)[0] == "peer-not-ready"


@pytest.mark.parametrize(
    "remark",
    [
        "WARNING no fast kernels (ModuleNotFoundError: No module named 'fast')",
        "INFO If you are running out of memory, lower the batch size",
        "AttributeError: 'MessageFactory' object has no attribute 'GetPrototype'",
        "Unable to shutdown process 7 via 15, forcefully exiting via 9\n  exitcode  : -9",
    ],
)
def test_an_error_in_passing_cancels_nothing(remark):
    assert first_cause(f"{remark}\n{TIMEOUT}") == "peer-not-ready"
    assert first_cause(f"{remark}\nTypeError: no labels\n{TIMEOUT}") is None


@pytest.mark.parametrize(
    "start",
    [
        "See https://huggingface.co/docs/cache for the new cache",
        'HTTP Request: HEAD https://huggingface.co/a/config.json "HTTP/1.1 200 OK"',
        "Downloading https://models.example/a.pt\n100%|####| 9M/9M",
    ],
)
@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("socket.gaierror: Name or service not known", "name-unresolved"),
        ("<Response [502]>", "proxy-intercepts"),
    ],
)
def test_a_download_that_worked_hides_nothing(start, error, cause):
    assert first_cause(f"{start}\n{error}") == cause


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("RuntimeError: the checkpoint is from another model", None),
        ("PermissionError: [Errno 13] Permission denied: '/data/a'", None),
        ("OSError: [Errno 122] Disk quota exceeded", None),
        ("RuntimeError: the engine did not start", "peer-not-ready"),
        ("OSError: [Errno 24] Too many open files", "nofile-too-low"),
    ],
)
def test_one_ranks_own_error_explains_why_it_left(error, cause):
    assert next(iter(causes_of_logs(HUNG_UP, traceback(error))), None) == cause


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


@pytest.mark.parametrize(("key", "kind"), [("until", "signature"), ("without", "term")])
def test_a_condition_on_nothing_is_refused(tmp_path, key, kind):
    own = tmp_path / "site.yml"
    own.write_text(f"signatures:\n  - {{id: a, patterns: [a], example: a, {key}: [nothing]}}\n")
    with pytest.raises(InputError, match=f"site.yml:2: no {kind} has the id 'nothing'"):
        Catalog([own])


LISTENS = traceback("DistStoreError: Timed out after 61 seconds waiting for clients. 1/2 clients joined.")


@pytest.mark.parametrize(
    ("logs", "first"),
    [([LISTENS], "peer-not-ready"), ([TIMEOUT], "peer-not-ready"), ([LISTENS, TIMEOUT], "port-blocked")],
    ids=["the store alone", "a client alone", "both"],
)
def test_logs_of_both_ends_tell_a_firewall_from_an_absent_peer(logs, first):
    assert causes_of_logs(*logs)[0] == causes_of_logs("".join(logs))[0] == first


def task_connected(number):
    return f"I /job:worker/replica:0/task:{number} has connected to coordination service. Incarnation: 7\n"


RAY_STARTS = "INFO scripts.py:926 -- \x1b[37mLocal node IP\x1b[39m: 10.0.0.2\n"
NO_NAME = "[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved (gai error: -3).\n"
STOPPED_MEETING = traceback("KeyboardInterrupt", "_rendezvous")


@pytest.mark.parametrize(
    ("log", "first"),
    [
        (task_connected(0), "peer-not-ready"),
        (task_connected(0) + task_connected(1), None),
        (RAY_STARTS, "port-blocked"),
        (RAY_STARTS + "---\nRay runtime started.\n---\nTo terminate the Ray runtime, run\n", None),
        (NO_NAME * 3 + "Sending process 7 closing signal\n" * 3 + STOPPED_MEETING, "name-unresolved"),
        (NO_NAME + "Sending process 7 closing signal\n" * 3 + STOPPED_MEETING, "peer-not-ready"),
    ],
    ids=["first task", "all tasks", "ray waits", "ray joined", "name stays unknown", "name asked once"],
)
def test_a_start_that_never_ends_is_told_from_one_that_does(log, first):
    assert next(iter(causes(log)), None) == first


@pytest.mark.parametrize("timeout", [TIMEOUT, "RuntimeError: RPC ran for more than set timeout (60000 ms)\n"])
@pytest.mark.parametrize("other", ["", "{limit}", "{limit}{timeout}", "{timeout}"])
def test_a_timeout_above_its_logs_time_limit_counts_in_any_order_of_logs(timeout, other):
    hung, other = timeout + TIME_LIMIT, other.format(limit=TIME_LIMIT, timeout=timeout)
    assert causes_of_logs(other, hung) == causes_of_logs(hung, other) == causes_of_logs(hung) != []
    assert causes_of_logs(timeout, TIME_LIMIT) == []


def causes_by_own(tmp_path, keys, log):
    own = tmp_path / "own.yml"
    own.write_text(
        "signatures:\n"
        "- {id: mounted, patterns: [mounted], example: mounted}\n"
        f"- {{id: locked, patterns: ['scratch is locked: '], example: 'scratch is locked: ', {keys}}}\n"
    )
    scan = Scan(Catalog([own]))
    scan.read(io.BytesIO(log.encode()), "log")
    return [finding.cause for finding in conclude(scan).findings]


LOCKED = "scratch is locked: \n"
EXCUSED = "WARNING: scratch is locked: \n"


@pytest.mark.parametrize("end", ["", "\n", "\n \n"])
def test_a_last_line_keeps_its_trailing_space(tmp_path, end):
    keys = "at_end: true, causes: {port-blocked: 90}"
    assert causes_by_own(tmp_path, keys, "scratch is locked: " + end) == ["port-blocked"]


@pytest.mark.parametrize("filler", [0, 9000])
@pytest.mark.parametrize(("below", "found"), [("", []), (LOCKED, ["port-blocked"])])
def test_a_line_that_is_passed_over_is_no_relapse(tmp_path, filler, below, found):
    log = LOCKED + "mounted\n" + below + "loading\n" * filler + EXCUSED
    keys = "until: [mounted], without: [remark], causes: {port-blocked: 90}"
    assert causes_by_own(tmp_path, keys, log) == found


def test_4000_warnings_are_no_error_of_the_job(tmp_path):
    log = EXCUSED * 4000 + TIMEOUT
    assert causes_by_own(tmp_path, "job_error: true, without: [remark]", log) == causes(TIMEOUT) != []
