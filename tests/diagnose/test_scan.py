import io
import random
import tracemalloc

import pytest

from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import shipped_catalog
from remedy.diagnose.findings import conclude
from remedy.diagnose.scan import EVIDENCE_CHARS, PIECE, Scan

ERROR = "NCCL WARN Bootstrap : no socket interface found"


def scanned(data):
    scan = Scan(shipped_catalog())
    scan.read(io.BytesIO(data), "log")
    return conclude(scan).findings


@pytest.mark.parametrize("filler", ["x", "x\n", "\x1b[0m", "x\r\n", "\r"])
def test_an_error_is_found_once_wherever_the_pieces_are_cut(filler):
    coloured = ERROR.replace("socket", "\x1b[1;31msocket\x1b[0m")
    for length in [*range(PIECE - 70, PIECE + 4, 3), *range(2 * PIECE - 70, 2 * PIECE + 4, 3)]:
        before = filler * (length // len(filler)) + " " * (length % len(filler))
        [finding] = scanned(f"{before} {coloured} {filler * 9000}".encode())
        assert (finding.lines, finding.evidence[0].line) == (1, before.count("\n") + 1)
        assert ERROR in finding.evidence[0].text


def test_line_numbers_and_counts_agree_with_a_plain_reading():
    rng = random.Random(1)
    for _ in range(20):
        lines = [
            f"[rank{number}]: {ERROR}" if rng.random() < 0.1 else "é" * rng.choice([0, 40, 900, 30_000])
            for number in range(1, 60)
        ]
        lines += [f"[rank60]: {ERROR}", "server not ready, wait 3 sec", *[""] * rng.randrange(5)]
        wanted = [number for number, line in enumerate(lines, 1) if ERROR in line]
        root, waiting, *_ = scanned(rng.choice(["\n", "\r\n"]).join(lines).encode())
        assert (root.evidence[0].line, root.lines, root.endpoints.ranks) == (
            wanted[0],
            len(wanted),
            set(wanted),
        )
        assert waiting.evidence[0].line == 61


def test_a_flood_is_sampled_and_hides_no_other_cause():
    flood = "".join(f"[rank{rank}]: {ERROR}\n" for rank in range(30_000))
    first, second = scanned(f"{flood}Failed to initialize NVML: Unknown Error".encode())
    assert first.sampled
    assert 4096 < first.lines < 5000
    assert max(first.endpoints.ranks) > 20_000
    assert (second.cause, second.evidence[0].line) == ("cgroup-device-lost", 30_001)


def test_an_error_is_found_in_a_line_that_is_crowded_with_others():
    examples = [each.example for each in shipped_catalog().signatures if each.causes and not each.symptom]
    crowd = " ".join([each for each in examples if "FLAGS_selected_s" not in each] * 7)
    assert len(crowd) > 2 * PIECE
    found = scanned(f"{crowd} FLAGS_selected_s {crowd}".encode())
    assert "xccl-backend-unset" in [finding.cause for finding in found]


def test_a_long_line_takes_little_memory():
    data = b"a" * 20_000_000 + ERROR.encode() + b"b" * 1_000_000
    shipped_catalog()
    tracemalloc.start()
    [finding] = scanned(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert "no socket interface found" in finding.evidence[0].text
    assert len(finding.evidence[0].text) <= EVIDENCE_CHARS + 2


def test_bytes_that_are_not_text_hide_nothing():
    [finding] = scanned(b"\xff\x00WARN \xb4\xed Connect to 10.0.0.2<1> failed \xff: No route to host")[:1]
    assert finding.cause == "port-blocked"


@pytest.mark.parametrize(
    "line",
    [
        f"{ERROR} HF_TOKEN=hunter2hunter2",
        f"--password hunter2hunter2 {ERROR}",
        f"https://ops:hunter2hunter2@proxy {ERROR}",
        f"API_KEY={'hunter2' * 100} {ERROR}",
        f"API_KEY={'hunter2' * 400} {ERROR}",
        f"API_\x1b[0mKEY=hunter2 {ERROR}",
        f"\x1b]0;hunter2\x07\x9b2J\x08\u202e{ERROR}\x1bc",
    ],
)
def test_evidence_has_no_secret_and_no_control(line):
    [finding] = diagnose_text(line)
    assert "hunter2" not in finding.evidence[0].text
    assert finding.evidence[0].text.isprintable()
