"""Real PyTorch and Paddle jobs, failing before the playbook and running after it."""

import re

import pytest

from lab import jobs
from lab.frameworks import PADDLE, TORCH
from remedy.diagnose import diagnose_text

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def test_a_gloo_all_reduce_runs_after_network_yml(lab, remedy):
    log = jobs.failed_gloo_job(lab, 3)
    assert diagnose_text(log)[0].cause == "name-unresolved", log

    assert remedy("apply", "network", "--skip-tags", "port-blocked").status == 0
    assert not jobs.gloo_all_reduce(lab, seconds=5).succeeded, "the firewall alone must stop it too"

    assert remedy("apply", "network").status == 0
    job = jobs.gloo_all_reduce(lab)
    assert job.succeeded, job.log
    assert re.findall(r"rank (\d) of 3: the sum is 6", job.log) == ["0", "1", "2"]
    assert remedy("audit", "network").status == 0
    smoke = remedy("audit", "network", "--tags", "smoke", "-e", f"training_python={TORCH.python}")
    assert smoke.status == 0, smoke


def test_a_parameter_server_job_runs_after_paddle_ps_yml(lab, remedy):
    jobs.start_paddle_fleet(lab)
    endpoints = ",".join(f"{node.address}:6174" for node in lab.nodes[:2])
    common = f"PADDLE_PSERVERS_IP_PORT_LIST={endpoints} PADDLE_PORT=6174 PADDLE_TRAINERS_NUM=2"
    by_hand = {
        node: f"{common} POD_IP={node.address} TRAINING_ROLE={role} PADDLE_TRAINER_ID={number % 2}"
        for number, (node, role) in enumerate(zip(lab.nodes, ["PSERVER"] * 2 + ["TRAINER"] * 2, strict=True))
    }
    before = jobs.paddle_job(lab, by_hand, seconds=30)
    assert not before.succeeded
    assert "the loss went" not in before.log
    assert "not ready endpoints:['10.77.0.11:6174', '10.77.0.12:6174']" in before.log, before.log

    assert remedy("audit", "paddle-ps").status == 3
    assert remedy("apply", "paddle-ps").status == 0
    after = jobs.paddle_job(lab, dict.fromkeys(lab.nodes, "SMOKE_SECONDS=40 paddle-ps-start"))
    assert after.succeeded, after.log
    trained = re.findall(r"trainer (\d) of 2, 2 servers: the loss went from (\S+) to (\S+)", after.log)
    assert [number for number, _, _ in trained] == ["0", "1"], after.log
    assert max(float(first) for _, first, _ in trained) > 10 > 1 > max(float(last) for *_, last in trained)
    assert remedy("audit", "paddle-ps").status == 0


def test_one_machine_is_server_and_trainer(lab, remedy):
    PADDLE.start(lab, 1)
    done = remedy("apply", "paddle-ps", "--tags", "all,smoke", "-e", f"training_python={PADDLE.python}")
    assert done.status == 0, done
    assert done.tasks()[-1]["status"] == "ok"
