"""The logs of real staged jobs. `python -m benchmarks.diagnose corpus --record` accepts a change."""

import pytest

from benchmarks.diagnose import NO_CAUSE, RESULTS, diagnose_corpus, result_lines
from lab.corpus import LOGS
from lab.corpus.cases import CASES
from lab.machine import CACHE, LABS, PROJECT
from remedy.diagnose import diagnose_text
from remedy.diagnose.catalog import shipped_catalog


def test_the_results_are_the_recorded_ones():
    assert result_lines(diagnose_corpus()) == RESULTS.read_text().splitlines()


def test_each_log_can_be_staged_again_and_has_a_known_label():
    assert {f"{log.parent.name}/{log.stem}" for log in LOGS.glob("*/*.log")} == set(CASES)
    assert {name.partition("/")[0] for name in CASES} <= {*shipped_catalog().causes, *NO_CAUSE}


def test_no_log_has_a_path_of_the_machine():
    text = "".join(log.read_text() for log in LOGS.glob("*/*.log"))
    assert [path for path in (CACHE, LABS, PROJECT) if f"{path}/" in text] == []


@pytest.mark.parametrize(
    ("name", "hosts", "peers", "ports"),
    [
        ("port-blocked/torchrun-rejects", set(), {"node1"}, {29500}),
        ("port-blocked/drops", set(), {"node1"}, {29500}),
        ("ssh-between-nodes/pdsh-key", {"node2"}, {"node2"}, set()),
        ("launcher-missing/pdsh-python", {"node2"}, set(), set()),
        ("shared-folder-missing/pdsh", {"node2"}, set(), set()),
    ],
)
def test_the_first_finding_names_its_nodes_and_ports(name, hosts, peers, ports):
    found = diagnose_text((LOGS / f"{name}.log").read_text())[0].endpoints
    assert (found.hosts, found.peers, found.ports) == (hosts, peers, ports)
