import json
from collections import Counter
from pathlib import Path

import pytest

from remedy.common.yaml_source import load_yaml
from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import SHIPPED, shipped_catalog
from remedy.diagnose.scan import Evidence
from tests.diagnose.ranking import causes

CATALOG = shipped_catalog()
BY_ID = {signature.id: signature for signature in CATALOG.signatures}
SHARED = Path(__file__).parents[3] / "shared"
NO_INTERFACE = "NCCL WARN Bootstrap : no socket interface found"
STORE_TIMEOUT = "[c10d] The client socket has timed out after 60s while trying to connect to (gpu1, 29500)."
TRAINING = "step 1 loss 2.1\nstep 2 loss 2.0\nstep 3 loss 1.9\ndone\n"


@pytest.mark.parametrize(
    "signature", [each for each in CATALOG.signatures if each.causes], ids=lambda s: s.id
)
def test_a_signatures_example_gives_its_best_cause_first(signature):
    context = [BY_ID[name].example for name in signature.with_[:1]]
    context += ["Traceback (most recent call last):"] * signature.ends_traceback
    log = "\n".join([*context, *[signature.example] * (1 + signature.repeated)])
    assert causes(log)[0] == signature.causes[0]


@pytest.mark.parametrize("kind", ["causes", "signatures"])
def test_no_shipped_entry_replaces_another(kind):
    ids = [entry["id"] for path in SHIPPED.glob("*.yml") for entry in load_yaml(path).get(kind, ())]
    assert [name for name, count in Counter(ids).items() if count > 1] == []


def test_every_cause_has_two_sentences():
    assert [cause.id for cause in CATALOG.causes.values() if cause.why.count(". ") != 1] == []


def test_every_signature_means_something_or_is_a_condition():
    named = {name for each in CATALOG.signatures for name in (*each.with_, *each.unless)}
    named |= {playbook.when for cause in CATALOG.causes.values() for playbook in cause.playbooks}
    silent = {each.id for each in CATALOG.signatures if not (each.causes or each.note or each.job_error)}
    assert silent - named == set()


def test_one_error_from_64_ranks_is_one_finding():
    log = "".join(
        f"\x1b[31m[rank{rank}]:\x1b[0m 2026-01-01 10:00:00 gpu{rank // 8}:70:71 [{rank % 8}] "
        "NCCL WARN Bootstrap : no \x1b[1msocket\x1b[0m interface found\n"
        for rank in range(64)
    )
    [finding] = diagnose_text("starting\n" + log, "job.log")
    assert (finding.lines, finding.endpoints.ranks) == (64, set(range(64)))
    assert finding.endpoints.hosts == {f"gpu{number}" for number in range(8)}
    assert finding.evidence == [
        Evidence("job.log", 2, f"[rank0]: 2026-01-01 10:00:00 gpu0:70:71 [0] {NO_INTERFACE}")
    ]
    assert finding.fix(["my hosts.yml"]) == "remedy apply nccl -i 'my hosts.yml' --tags nccl-no-interface"


@pytest.mark.parametrize(
    ("prefix", "hosts", "ranks"),
    [
        ("10.0.0.7: [rank3]: ", {"10.0.0.7"}, {3}),
        ("worker-1: ", {"worker-1"}, set()),
        (" 12: ", set(), {12}),
        ("[1,5]<stderr>:gpu2:9:9 [5] ", {"gpu2"}, {5}),
        ("(Worker pid=70, ip=10.0.0.8) ", {"10.0.0.8"}, set()),
        ("[gpu3:12345] ", {"gpu3"}, set()),
        ("(PID:7, Device:1, RankID:9) ", set(), {9}),
        ("(PID:7, Device:1, RankID:-1) ", set(), set()),
        ("python3: ", set(), set()),
        ("RuntimeError: ", set(), set()),
        ("2026-01-01 10:00:00 [0] ", set(), set()),
        ("[10:20:30] ", set(), set()),
    ],
)
def test_prefixes_name_hosts_and_ranks(prefix, hosts, ranks):
    [finding] = diagnose_text(prefix + NO_INTERFACE)
    assert (finding.endpoints.hosts, finding.endpoints.ranks) == (hosts, ranks)


def test_the_root_cause_is_ahead_of_earlier_and_more_timeouts():
    log = f"[rank1]: {STORE_TIMEOUT}\n" * 50 + "[rank0]: RuntimeError: Address already in use\n"
    root, *later = diagnose_text(log)
    assert (root.cause, root.likelihood, root.endpoints.ranks) == ("port-in-use", "likely", {0})
    assert {finding.likelihood for finding in later} == {"consequence"}


def test_ambiguous_text_gives_ranked_candidates():
    findings = diagnose_text(STORE_TIMEOUT)
    assert [finding.cause for finding in findings[:2]] == ["peer-not-ready", "port-blocked"]
    assert {finding.likelihood for finding in findings} == {"possible"}
    assert findings[0].endpoints.peers == {"gpu1"}


def test_interleaved_lines():
    assert causes(f"step 5 logpu1:7:7 [0] {NO_INTERFACE}ss 2.0 gpu2:8:8 [1] NCCL INFO") == [
        "nccl-no-interface"
    ]


@pytest.mark.parametrize(
    "log",
    [
        "",
        "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=100, OpType=ALLREDUCE)",
        "[c10d] The server socket has failed to bind to [::]:29400 (errno: 98 - Address already in use).\n"
        + TRAINING,
        "[c10d] The IPv6 network addresses of (gpu1, 1) cannot be retrieved "
        "(gai error: -2 - Name or service not known).\n" + TRAINING,
        "[c10d] The IPv6 network addresses of (gpu1, 1) cannot be retrieved "
        "(gai error: -2 - Name or service not known).\n",
        "server not ready, wait 3 sec to retry...\n" + TRAINING,
        "gpu1:7:7 [0] NCCL INFO Call to connect returned Connection refused, retrying\n" + TRAINING,
        "[W ProcessGroupGloo.cpp:7] Warning: Unable to resolve hostname to a (local) address.\n" + TRAINING,
        "gpu1:7:7 [0] NCCL INFO NET/Socket : Using [0]eth0:10.0.0.1<0> [1]veth1:fe80::1%veth1<0>\n",
        "NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory\n",
        "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected\n" + TRAINING,
        "Could not load dynamic library; dlerror: libcuda.so.1: cannot open shared object file\n" + TRAINING,
        "start.sh: line 3: nvidia-smi: command not found\n" + TRAINING,
        "socket.gaierror: [Errno -2] Name or service not known\nurllib3.exceptions.MaxRetryError",
        "I0101 10:00:00 step 1343225860 tokens\n",
        "[INFO] HCCL(7,python): load ranktable /etc/hccl/rank_table.json success\n",
        "OSError: [Errno 28] No space left on device: '/data/checkpoint.pt'\n",
    ],
)
def test_no_finding_on_a_healthy_log(log):
    assert causes(log) == []


@pytest.mark.parametrize(
    ("log", "playbook"),
    [
        ("DataLoader worker (pid 7) is killed by signal: Bus error.", "nccl"),
        ("import torch_npu\nDataLoader worker (pid 7) is killed by signal: Bus error.", "ascend"),
        ("listen on ip[10.0.0.1] and specific port[60003] fail.", "hccl"),
        ("listen on ip[10.0.0.1] and specific port[16666] fail.", None),
    ],
)
def test_the_playbook_suits_the_log(log, playbook):
    finding = diagnose_text(log)[0]
    assert finding.fix() == (
        f"remedy apply {playbook} -i INVENTORY --tags {finding.cause}" if playbook else finding.advice
    )


def test_a_playbook_that_only_checks_is_not_offered_as_the_fix():
    [finding] = diagnose_text("Failed to initialize NVML: Driver/library version mismatch")
    assert finding.fix() == finding.advice
    assert finding.command() == "remedy audit nccl -i INVENTORY --tags driver-mismatch"


@pytest.mark.skipif(not SHARED.is_dir(), reason="no samples beside the project")
def test_public_logs():
    cases = [json.loads(line) for line in (SHARED / "samples/logs.jsonl").read_text().split("\n") if line]
    found = {case["id"]: [*causes(case["log"]), "none"][0] for case in cases}
    assert found == {case["id"]: case["cause"] for case in cases}


@pytest.mark.skipif(not SHARED.is_dir(), reason="no samples beside the project")
@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("hccl-init-failure", {"rank-table-invalid", "mtu-mismatch"}),
        ("nccl-no-interface", {"nccl-no-interface"}),
        ("paddle-on-ascend", {"atb-env-missing", "xccl-backend-unset"}),
        ("paddle-parameter-server", {"rpc-deadline", "paddle-no-distribute"}),
    ],
)
def test_field_reports(post, expected):
    assert expected <= set(causes((SHARED / f"posts/{post}.txt").read_text()))
