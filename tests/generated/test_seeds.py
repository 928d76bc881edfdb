"""The shipped playbooks on generated clusters. `python -m lab.clusters` does the same for any seeds."""

import pytest

from lab.clusters.build import build
from lab.clusters.exam import Outcome, examine
from lab.clusters.faults import draw


@pytest.mark.parametrize("seed", [0, 2, 4, 7, 8])
def test_a_working_cluster_is_left_alone_and_a_broken_one_is_cured(lab, gloo, seed):
    cluster = draw(seed)
    build(lab, cluster)
    outcome, story = examine(lab, cluster, gloo)
    wanted = Outcome.CURED if cluster.gloo_faults or cluster.collective_faults else Outcome.LEFT_ALONE
    assert outcome == wanted, "\n".join([str(cluster), *story])
