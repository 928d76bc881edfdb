from types import SimpleNamespace

import pytest

from lab.clusters.places import places
from tests.support import JOURNALS


@pytest.fixture
def shell(lab):
    """The variables that `ssh node cmd` has, or with `prompt` a login at a terminal."""

    def variables(node, prompt=False, user="ops"):
        done = lab.ssh(node, "bash -lic env </dev/null" if prompt else "env", user=user)
        return dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)

    return variables


@pytest.fixture
def job(lab, gloo):
    """Why a real Gloo all-reduce fails in some place, or None where it runs in all."""

    def failure(accounts=("ops",), container=False, seconds=30):
        everywhere = places(lab, SimpleNamespace(accounts=accounts, has_containers=container))
        return next(filter(None, (gloo.failure(place, seconds) for place in everywhere)), None)

    return failure


@pytest.fixture
def leaves_alone(lab, remedy):
    """Asserts that an audit is clean and that an apply changes nothing. Gives the audit."""

    def state():
        containers = "! test -S /run/docker.sock || docker ps -aq"
        return [(node.snapshot(JOURNALS), node.sh(f"iptables -S; {containers}")) for node in lab.nodes]

    def run(*arguments):
        before, audit = state(), remedy("audit", *arguments)
        assert audit.status == 0, audit
        assert remedy("apply", *arguments).status == 0
        assert state() == before
        return audit

    return run
