"""A job's own error demotes the timeouts that it explains, and erases nothing."""

import pytest

from remedy.diagnose.catalog import shipped_catalog
from remedy.diagnose.scan import PIECE
from tests.diagnose.ranking import causes, diagnose, first_cause, traceback

SIGNATURES = shipped_catalog().signatures
TIMEOUT = "[c10d] The client socket has timed out after 60s while trying to connect to (gpu1, 29500).\n"
NO_ATTRIBUTE = traceback("AttributeError: 'Engine' object has no attribute 'group'")
IGNORED = "Exception ignored in: <function Engine.__del__ at 0x7f00>\n"
OWN = [
    NO_ATTRIBUTE,
    traceback("ValueError: the batch size must be even"),
    traceback("ModuleNotFoundError: No module named 'apex'"),
    "".join(f"node2: [rank1]: {line}\n" for line in traceback("KeyError: 'labels'").splitlines()),
    "torch.OutOfMemoryError: CUDA out of memory.\n",
    "RuntimeError: mat1 and mat2 shapes cannot be multiplied (1x2 and 3x4)\n",
    "OSError: [Errno 122] Disk quota exceeded\n",
    "failed (exitcode: -9) local_rank: 0\n",
]


@pytest.mark.parametrize("error", OWN, ids=range(len(OWN)))
def test_the_timeouts_stay_as_consequences(error):
    for logs in ([error + TIMEOUT], [TIMEOUT + error], [error, TIMEOUT], [TIMEOUT, error]):
        diagnosis = diagnose(*logs)
        assert [each.cause for each in diagnosis.findings] == causes(TIMEOUT)
        assert {each.likelihood for each in diagnosis.findings} == {"consequence"}
        [note] = diagnosis.notes
        assert (note.id, note.evidence.text) == ("job-error", error.splitlines()[-1])
    assert diagnose(error).findings == []


def test_no_signature_is_cancelled_by_a_jobs_error():
    errors = {each.id for each in SIGNATURES if each.job_error}
    assert [each.id for each in SIGNATURES if errors.intersection(each.unless)] == []


def test_a_stated_cause_keeps_its_place():
    assert first_cause(NO_ATTRIBUTE, "OSError: [Errno 24] Too many open files") == "nofile-too-low"


def test_a_nodes_fault_may_be_raised_as_a_value_error():
    assert first_cause(traceback("ValueError: not allowed to raise maximum limit")) == "nofile-too-low"


SURVIVED = [
    "ModuleNotFoundError: No module named 'apex', continuing without it\n",
    "ImportError: cannot import name 'flash_attn'; using the slow path\n",
    "WARNING no fast kernels (ModuleNotFoundError: No module named 'fast')\n",
    "skipping sample 7: KeyError: 'label'\n",
    "INFO If you are running out of memory, lower the batch size\n",
    "WARNING size mismatch for head.weight, which is made anew\n",
    traceback("AttributeError: 'MessageFactory' object has no attribute 'GetPrototype'"),
    "Unable to shutdown process 7 via 15, forcefully exiting via 9\n  exitcode  : -9\n",
    IGNORED + NO_ATTRIBUTE,
    IGNORED * 2 + NO_ATTRIBUTE * 2,
    "Error in atexit._run_exitfuncs:\n" + NO_ATTRIBUTE,
    "During handling of the above exception, another exception occurred:\n\n" + traceback("AssertionError"),
    "Traceback (most recent call last):\n    except KeyError: stop()\nRuntimeError: gone\n",
]


@pytest.mark.parametrize("lines", SURVIVED, ids=range(len(SURVIVED)))
def test_an_error_that_did_not_end_the_job_demotes_nothing(lines):
    timeout = traceback(f"torch.distributed.DistNetworkError: {TIMEOUT.strip()}")
    assert first_cause(lines + timeout) == first_cause(timeout + lines) == "peer-not-ready"
    assert first_cause(lines + timeout + NO_ATTRIBUTE) is None


@pytest.mark.parametrize("back", [10, 70, 130, 190])
def test_a_traceback_across_two_reads(back):
    start, end = TIMEOUT + "." * (PIECE - len(TIMEOUT) - back) + "\n", "bye\n" * 9000
    assert first_cause(start + IGNORED + NO_ATTRIBUTE + end) == "peer-not-ready"
    [note] = diagnose(start + NO_ATTRIBUTE + end).notes
    assert note.evidence.line == 2 + NO_ATTRIBUTE.count("\n")


def test_a_flood_of_advice_is_no_error():
    assert (
        first_cause("If you run out of memory, lower the batch size\n" * 6000 + TIMEOUT) == "peer-not-ready"
    )
