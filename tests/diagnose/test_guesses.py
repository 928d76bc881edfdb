import io
import itertools
import re
from pathlib import Path

import pytest

from remedy.common.errors import InputError
from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import Catalog, shipped_catalog
from remedy.diagnose.findings import conclude
from remedy.diagnose.scan import GUESS_LINES, Scan

CATALOG = shipped_catalog()
UNKNOWN = "[rank3]: fatal: the driver is older than this CUDA build needs"
PAGE = (Path(__file__).parents[2] / "docs/diagnose.md").read_text()
OWN = "".join(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))


def found(text):
    return [(finding.cause, finding.likelihood) for finding in diagnose_text(text)]


@pytest.mark.parametrize(
    "guess", [each for each in CATALOG.guesser.guesses if each.causes], ids=lambda g: g.id
)
def test_a_guesss_example_gives_its_best_cause_first(guess):
    context = [each.example for each in CATALOG.signatures if each.id in guess.with_[:1]]
    assert found("\n".join([*context, guess.example]))[0][0] == max(guess.causes, key=guess.causes.get)


def test_every_term_is_used():
    used = {term for guess in CATALOG.guesser.guesses for term in (*guess.terms, *guess.without)}
    used |= {term for signature in CATALOG.signatures for term in signature.without}
    assert [term.id for term in CATALOG.guesser.terms if not term.role and term.id not in used] == []


def test_the_order_of_the_words_does_not_matter():
    for words in itertools.permutations(["completion queue", "create", "error"]):
        assert found(": ".join(words))[0] == ("memlock-too-low", "guessed")


@pytest.mark.parametrize("filler", [0, 5, 9000])
@pytest.mark.parametrize("end", ["", "\n", "\r\nbye\r\n\r\n"])
def test_a_guess_has_its_place(filler, end):
    first = diagnose_text("starting\n" * filler + UNKNOWN + end, "job.log")[0]
    assert (first.cause, first.likelihood, first.places.ranks) == ("driver-mismatch", "guessed", {3})
    assert first.evidence == [("job.log", filler + 1, UNKNOWN)]


def test_a_guess_shows_no_secret():
    assert "hunter2" not in diagnose_text(f"{UNKNOWN} HF_TOKEN=hunter2hunter2")[0].evidence[0].text


def test_a_likely_cause_leaves_no_guess():
    assert found(f"{UNKNOWN}\nRuntimeError: Address already in use") == [("port-in-use", "likely")]


def test_guesses_never_make_a_cause_likely():
    log = "\n".join(each.example for each in CATALOG.guesser.guesses if each.id.startswith("memlock"))
    assert found(log) == [("memlock-too-low", "guessed")]


@pytest.mark.parametrize(
    "log",
    [
        f"{UNKNOWN}\nstep 1 loss 2.1",
        f"{UNKNOWN}\n\r 10%|#  | 1/10 [00:01<00:09, 1.00it/s]",
        UNKNOWN + "\nsaved" * GUESS_LINES,
        f"{UNKNOWN}\ntorch.OutOfMemoryError: CUDA out of memory",
        f"{UNKNOWN}\nTypeError: forward() takes 2 arguments",
        "AssertionError: the batch size must be even\nRuntimeError: Socket Timeout",
        "ImportError: cannot import name 'Trainer'\nerror: could not connect to the master",
        "collective operation timeout: WorkNCCL(SeqNum=4711)\nerror: could not connect to the master",
        "No GPU found, falling back to the CPU",
        "UserWarning: no CUDA devices",
        "gpu1:7:7 [0] NCCL INFO NET/IB : No device found.",
        "(Worker pid=7) ERROR 01-01 [core.py:7]     self.socket.bind(address)",
        '  File "torch/cuda/error.py", line 7, in gpu_not_found',
        "ProcessGroupNCCL.cpp:957, invalid usage: error",
        "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 101376",
        "error: failed to connect to the server https://models.example",
        "Port 8000 is already in use, trying port 8001",
        "TypeError: cannot resolve the name 'Tensor'",
        "RuntimeError: call aclnnCast failed, detail:EZ1001: dtype not supported",
    ],
)
def test_no_guess_on_a_healthy_log_or_the_jobs_own_failure(log):
    assert found(log) == []


def test_the_manuals_own_guess(tmp_path):
    (tmp_path / "site.yml").write_text(OWN)
    scan = Scan(Catalog([tmp_path / "site.yml"]))
    scan.read(io.BytesIO(b"timeout on Lustre"), "log")
    assert [(each.cause, each.likelihood) for each in conclude(scan).findings] == [
        ("scratch-stale", "guessed")
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("[lustre, timeout]", "[lustre, timeuot]", 16, "did you mean 'timeout'"),
        ("[lustre, timeout]", "[lustre, refused]", 15, "do not fit its example"),
        ("{scratch-stale: 50}", "{scratch: 50}", 17, "no cause has the id"),
        ("example: LustreError", "example: other", 13, "matches its example"),
    ],
)
def test_a_bad_guess_names_its_line(tmp_path, old, new, line, message):
    (tmp_path / "site.yml").write_text(OWN.replace(old, new))
    with pytest.raises(InputError, match=f"site.yml:{line}: .*{message}"):
        Catalog([tmp_path / "site.yml"])
