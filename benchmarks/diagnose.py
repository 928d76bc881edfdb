"""How fast and how right `remedy diagnose` is.

python -m benchmarks.diagnose speed [--megabytes 200]
python -m benchmarks.diagnose corpus [--record]
python -m benchmarks.diagnose accuracy LOGS.jsonl     # lines of {"id", "log", "cause"}; "none" for no cause
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from lab.corpus import HEALTHY, JOB_ERROR, LOGS
from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import shipped_catalog
from remedy.diagnose.findings import Finding

RESULTS = LOGS / "results.txt"
NO_CAUSE = ("none", HEALTHY, JOB_ERROR)
LAST_LINE = b"gpu7:811:811 [0] bootstrap.cc:45 NCCL WARN Bootstrap : no socket interface found\n"
ORDINARY = (
    "[rank{rank}]:[2026-03-01 10:{m:02}:{s:02},{n}] [train.py:{n}] step {step} loss={x:.5f} lr={x:.3e}",
    "gpu{m}:{step}:{step} [{d}] NCCL INFO Channel {s:02}/0 : {rank}[{d}] -> {d}[{d}] via P2P/CUMEM",
    "gpu{m}:{step}:{step} [{d}] NCCL INFO AllReduce: opCount {step:x} sendbuff 0x7f{step:010x} count {n}",
    "\x1b[32m2026-03-01 10:{m:02}:{s:02}\x1b[0m | INFO | saved shard {d} to /data/run/step-{step}/model.pt",
    "\r {s}%|████▌     | {n}/1000 [{m:02}:{s:02}<{s:02}:{m:02}, {x:.2f}it/s]",
    "[INFO] HCCL({step},python3):2026-03-01-10:{m:02}:{s:02}.{n} [op_base.cc:{n}] Entry-HcclAllReduce",
    "I0301 10:{m:02}:{s:02}.{step} {n} tcp_utils.cc:130] Successfully connected to 10.0.{d}.{m}:{step}",
    "[rank{rank}]: torch/utils/checkpoint.py:{n}: UserWarning: gradient error {x:.4f} is above the limit",
)
FLOOD = (
    "[rank{rank}]: gpu{m}:{n}:{n} [{d}] NCCL WARN Connect to 10.0.0.{m}<{step}> failed : No route to host",
    "[rank{rank}]:[E socket.cpp:{n}] [c10d] The client socket has timed out after 60s trying to connect",
)


def lines(templates: tuple[str, ...], rng: random.Random) -> bytes:
    def line() -> str:
        limits = {"rank": 512, "m": 60, "s": 60, "n": 1000, "d": 8, "step": 65536}
        values = {name: rng.randrange(limit) for name, limit in limits.items()}
        return rng.choice(templates).format(x=rng.random(), **values)

    return "".join(line() + "\n" for _ in range(40_000)).encode()


def write(path: Path, block: bytes, megabytes: int) -> None:
    with path.open("wb") as file:
        for _ in range(0, megabytes * 10**6, len(block)):
            file.write(block)
        file.write(LAST_LINE)


# A child's peak memory starts from its parent's, so a bare interpreter is the parent.
METER = """
import os, sys
usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], {**os.environ, "LC_ALL": "C"}), 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, file=sys.stderr)
"""


def measure(argv: list[str], size: int) -> tuple[str, str]:
    """The output, and the speed by CPU time with the peak memory."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", METER, *argv], capture_output=True, text=True, check=True
    )
    seconds, peak = map(float, done.stderr.split("\n")[-2].split())
    return done.stdout, f"{size / 1e6 / seconds:6.0f} MB/s {peak / 1e6:5.0f} MB"


def posix_patterns() -> str:
    """The shipped patterns in the dialect of `grep -E`."""
    text = "\n".join(pattern for each in shipped_catalog().signatures for pattern in each.patterns)
    spellings = {"(?:": "(", r"[\d.]": "[0-9.]", r"[.\d]": "[0-9.]", r"\d": "[0-9]", r"\D": "[^0-9]"}
    spellings |= {r"[\w-]": "[[:alnum:]_-]", r"[\w.-]": "[[:alnum:]_.-]", r"[\^=]": "[=^]"}
    for re2_spelling, posix in spellings.items():
        text = text.replace(re2_spelling, posix)
    return text + "\n"


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--megabytes", default=200, help="Size of the large logs.")
def speed(megabytes: int) -> None:
    rng = random.Random(7)
    cases: dict[str, tuple[Callable[[], bytes], int]] = {
        "training log": (lambda: lines(ORDINARY, rng), megabytes),
        "errors on every line": (lambda: lines(FLOOD, rng), megabytes),
        "one line": (lambda: lines(ORDINARY, rng).replace(b"\n", b" "), megabytes // 10),
    }
    remedy = str(Path(sys.executable).with_name("remedy"))
    with tempfile.TemporaryDirectory() as folder:
        log, patterns = Path(folder, "job.log"), Path(folder, "patterns")
        patterns.write_text(posix_patterns())
        for name, (block, size) in cases.items():
            write(log, block(), size)
            output, figures = measure([remedy, "diagnose", "--json", str(log)], log.stat().st_size)
            if json.loads(output)["findings"][0]["cause"] != "nccl-no-interface":
                raise click.ClickException(f"{name}: the cause on the last line was missed")
            click.echo(f"{name:22}{size:5} MB  remedy  {figures}")
            output, figures = measure(["grep", "-Eaic", "-f", str(patterns), str(log)], log.stat().st_size)
            click.echo(f"{name:22}{size:5} MB  grep -E {figures}  {int(output):,} lines")


def score(cases: Iterable[tuple[str, str, list[Finding]]]) -> None:
    """Each case has a name, a label and what was found."""
    faults = first = among_three = others = false_alarms = 0
    for name, label, findings in cases:
        causes = [finding.cause for finding in findings if finding.is_open]
        if label in NO_CAUSE:
            others += 1
            false_alarms += bool(causes)
        else:
            faults += 1
            first += label in causes[:1]
            among_three += label in causes[:3]
        if causes[:1] != ([] if label in NO_CAUSE else [label]):
            click.echo(f"{name}: labelled {label}, found {', '.join(causes) or 'nothing'}")
    click.echo(f"{faults} logs with a cause: first {first}, among the first three {among_three}")
    click.echo(f"{others} logs without: a cause named on {false_alarms}")


def diagnose_corpus() -> dict[str, list[Finding]]:
    logs = sorted(LOGS.glob("*/*.log"))
    return {f"{log.parent.name}/{log.stem}": diagnose_text(log.read_text()) for log in logs}


def result_lines(found: dict[str, list[Finding]]) -> list[str]:
    return [
        " ".join([f"{name}:", *(f"{each.cause}({each.likelihood})" for each in findings)])
        for name, findings in found.items()
    ]


@main.command()
@click.option("--record", is_flag=True, help="Keep these results as the ones to compare with.")
def corpus(record: bool) -> None:
    """Score the staged jobs' logs, and show which results differ from the recorded ones."""
    found = diagnose_corpus()
    lines, recorded = result_lines(found), RESULTS.read_text().splitlines()
    changes = [f"- {line}" for line in recorded if line not in lines]
    changes += [f"+ {line}" for line in lines if line not in recorded]
    changes.sort(key=lambda line: line.split()[1])
    click.echo("\n".join(changes) or "The results are the recorded ones.")
    score((name, name.partition("/")[0], findings) for name, findings in found.items())
    if record:
        RESULTS.write_text("".join(f"{line}\n" for line in lines))


@main.command()
@click.argument("labelled", type=click.Path(exists=True, path_type=Path))
def accuracy(labelled: Path) -> None:
    cases = [json.loads(line) for line in labelled.read_text().split("\n") if line.strip()]
    score((case["id"], case["cause"], diagnose_text(case["log"])) for case in cases)


if __name__ == "__main__":
    main()
