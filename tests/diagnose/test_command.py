import bz2
import gzip
import json
import lzma
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from remedy.cli.diagnose import command
from remedy.common.errors import InputError
from remedy.diagnose.catalog import Catalog, shipped_catalog

ERROR = b"gpu1:7:7 [0] NCCL WARN Bootstrap : no socket interface found\n"
PAGE = (Path(__file__).parents[2] / "docs/diagnose.md").read_text()
OWN = re.search(r"```yaml\n(causes:.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, stdin=None):
    return CliRunner().invoke(command, arguments, input=stdin, catch_exceptions=False)


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)


def fast_bzip2(data):
    return bz2.compress(data, 1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, fast_bzip2, lzma.compress])
@pytest.mark.parametrize("name", ["job.log", "-"])
def test_files_and_standard_input(pack, name):
    data = pack(b"fine\n" * 1000 + ERROR)
    write("job.log", data)
    result = run(name, "--json", stdin=data)
    [finding] = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["cause"], finding["hosts"]) == (3, "nccl-no-interface", ["gpu1"])
    assert finding["evidence"][0]["line"] == 1001
    assert finding["fix"] == "remedy apply nccl -i INVENTORY --tags nccl-no-interface"


@pytest.mark.parametrize("options", [["--yes"], ["--disrupt"], ["-l", "a"], ["-i", "a,", "-l", "b"]])
def test_options_that_would_do_nothing_are_refused(options):
    write("job.log", ERROR)
    done = subprocess.run(
        [sys.executable, "-m", "remedy", "diagnose", "job.log", *options], capture_output=True
    )
    assert (done.returncode, done.stdout) == (2, b"")


def test_a_folder_gives_its_logs_and_not_its_code_or_weights():
    write("job/log/workerlog.0", ERROR)
    write("job/log/deep/workerlog.1.gz", gzip.compress(ERROR.replace(b"gpu1", b"gpu2")))
    for name in ("train.py", ".git/config", "model.pt"):
        write(f"job/{name}", b"RuntimeError: Address already in use")
    write("job/core", b"\x7fELF\0 RuntimeError: Address already in use")
    os.mkfifo("job/pipe")
    os.symlink(".", "job/loop")
    result = run("job", "job/log/workerlog.0")
    assert "on gpu[1-2]; 2 lines" in result.stdout
    assert "port-in-use" not in result.stdout


def test_one_logs_own_error_explains_anothers_timeout():
    write("a.log", b"RuntimeError: Socket Timeout\n")
    write("b.log", b"torch.OutOfMemoryError: CUDA out of memory\n")
    assert run("a.log").exit_code == 3
    result = run("a.log", "b.log")
    note, consequences = result.stdout.split("Probably consequences")
    assert (result.exit_code, "b.log:1: torch.OutOfMemoryError" in note) == (0, True)
    assert "a.log:1: RuntimeError: Socket Timeout" in consequences
    assert "port-blocked" in consequences


def test_consequences_are_set_apart():
    result = run("-", stdin=b"RuntimeError: Socket Timeout\n" + ERROR)
    causes, consequences = result.stdout.split("Probably consequences")
    assert "1. nccl-no-interface" in causes
    assert "stdin:1: RuntimeError: Socket Timeout" in consequences


def test_a_log_copied_from_a_web_page():
    assert "1. nccl-no-interface" in run("-", stdin=ERROR.replace(b" ", "\xa0".encode())).stdout


def test_a_framework_bug_is_a_note():
    result = run("-", "--json", stdin=b"pure virtual method called\n@ paddle::GRPCClient::~GRPCClient()\n")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["findings"]) == (0, [])
    assert [note["id"] for note in document["notes"]] == ["paddle-exit-crash"]


def test_a_file_name_cannot_steer_the_terminal():
    write(os.fsdecode(b"job/\x1b]0;x\x07\xff.log"), ERROR)
    assert "job/\\xff.log:1:" in run("job").stdout


def test_a_cut_off_archive_still_gives_what_it_holds():
    write("job.gz", gzip.compress(ERROR + os.urandom(50_000).hex().encode())[:-2000])
    result = run("job.gz")
    assert (result.exit_code, "nccl-no-interface" in result.stdout) == (3, True)
    assert "warning: cannot read job.gz" in result.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot read job.log: No such file"),
        (gzip.compress(b"fine\n" * 9, mtime=0)[:-4], "cannot read job.log: Compressed file ended"),
        (b"\x1f\x8b\x08" + b"\0" * 7 + b"\xff" * 20, "cannot read job.log: Error -3"),
        (ERROR.decode().encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04", "unpack it first"),
    ],
)
def test_an_unread_log_is_never_called_healthy(data, message):
    if data:
        write("job.log", data)
    with pytest.raises(InputError, match=message):
        run("job.log")


def test_an_empty_folder_is_an_error():
    with pytest.raises(InputError, match="no log in"):
        run(".")


@pytest.mark.parametrize("saved", [OWN, "\ufeff" + OWN.replace("\n", "\r\n")])
def test_the_manuals_own_signature(saved):
    write("site.yml", saved.encode())
    result = run("-", "--signatures", "site.yml", stdin=b"OSError: Stale file handle: '/scratch/a'\n")
    assert result.exit_code == 3
    assert "1. scratch-stale" in result.stdout
    assert "remedy apply playbooks/storage.yml -i INVENTORY --tags scratch-stale" in result.stdout


def test_an_own_signature_replaces_the_shipped_one_of_its_id():
    write("site.yml", b"signatures: [{id: nccl-no-socket-interface, patterns: [never], example: never}]")
    findings = json.loads(run("-", "--json", "--signatures", "site.yml", stdin=ERROR).stdout)["findings"]
    assert findings == []


def test_a_pattern_that_would_backtrack_for_ever_ends():
    write("site.yml", "signatures: [{id: a, patterns: ['(a+)+错$'], example: a错, note: seen}]".encode())
    log = ("a" * 200_000 + "!\naa错\r\n").encode()
    assert "stdin:2: aa错" in run("-", "--signatures", "site.yml", stdin=log).stdout


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("'Stale file handle.*/scratch'", "'(?<!a)b'", 9, "not an RE2 pattern"),
        ("'Stale file handle.*/scratch'", "'a)(b'", 9, "not an RE2 pattern"),
        ("'Stale file handle.*/scratch'", "'x*'", 9, "matches an empty line"),
        ("'Stale file handle.*/scratch'", "'other'", 8, "matches its example"),
        ("patterns:", "pattern:", 9, "did you mean 'patterns'"),
        ("likely: scratch-stale", "likely: scratch-stael", 10, "did you mean 'scratch-stale'"),
        ("likely: scratch-stale", "possible: [scratch-stael]", 10, "did you mean 'scratch-stale'"),
        ("likely: scratch-stale", "causes: {scratch-stael: 90}", 10, "did you mean 'scratch-stale'"),
        ("likely: scratch-stale", "causes: {scratch-stale: high}", 10, "whole number"),
        (
            "    example:",
            "    except: [stale]\n    example:",
            8,
            "'except' of 'stale-handle' matches its example",
        ),
        ("signatures:", "terms: []\nsignatures:", 7, "no longer have 'terms': delete this section"),
        ("signatures:", "guesses: []\nsignatures:", 7, "no longer have 'guesses': delete this section"),
        (
            "    example:",
            "    leans: {port-blocked: 5}\n    example:",
            11,
            "no longer have 'leans': delete it",
        ),
        ("    example:", "    without: [remark]\n    example:", 11, "no longer have 'without': .*'except'"),
        ("    example:", "    until: [training]\n    example:", 11, "no longer have 'until': .*'unless'"),
        ("    example:", "    stops: true\n    example:", 11, "no longer have 'stops': delete it"),
        ("- id: scratch-stale", "- id: a;reboot", 2, "String should match"),
        ("    example:", "    with: [nothing]\n    example:", 11, "no signature has the id 'nothing'"),
        ("signatures:", "signatures:\n  - {id: stale-handle, patterns: [a], example: a}", 9, "given twice"),
        (OWN, "", 1, "expected a mapping"),
    ],
)
def test_a_bad_signature_file_names_its_line(old, new, line, message):
    write("site.yml", OWN.replace(old, new).encode())
    with pytest.raises(InputError, match=f"^site.yml:{line}: .*{message}"):
        Catalog([Path("site.yml")])


def test_the_manual_lists_every_cause():
    assert [cause for cause in shipped_catalog().causes if f"`{cause}`" not in PAGE] == []


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, remedy.diagnose; print({'re2', 'pydantic', 'yaml'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_log_that_expands_without_end_is_cut_off():
    filler = bz2.compress(b"step 1 of the run went well\n" * 2**16, 1)
    write("job.log", bz2.compress(ERROR) + filler * 20_000)
    result = run("job.log", "--json")
    assert result.exit_code == 3 and "over 256 MiB" in json.loads(result.stdout)["unread"][0]
