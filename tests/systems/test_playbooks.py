"""Each shipped playbook on a broken cluster, and a cluster that works."""

import pytest

from lab import ascend, failures
from tests.shipped import test_broken_clusters as broken
from tests.shipped import test_field_failures as field
from tests.shipped import test_working_clusters as working
from tests.systems.cases import again

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

test_network = again(broken.test_nodes_that_are_all_called_localhost, "gloo", "open ports")
test_ascend = again(field.test_paddle_on_ascend, "firewall", "idle containers")
test_hccl = again(field.test_hccl_init, "firewall")
test_nccl = again(field.test_nccl_no_interface)
test_paddle_ps = again(field.test_parameter_server, "firewall")
test_a_working_cluster = again(
    working.test_pytorch_on_ascend_needs_no_table_no_atb_and_nothing_of_paddle_s, "firewall", "open ports"
)


def test_ascend_with_a_busy_container(lab, converges):
    first, second = nodes = lab.start(2)
    failures.paddle_on_ascend(lab, nodes, container=False)
    ascend.start_container(first)
    first.run("docker exec --detach train nc -l -p 9000")
    first.listen(60000)

    def effect():
        assert lab.ssh(first, ascend.LOAD_LIBMKI).returncode == 0 and second.connects(first, 60000)
        kept = f"test -c /dev/davinci7 && cat {ascend.LAYER_FILE} {ascend.VOLUME_FILE}"
        assert first.sh(["docker", "exec", "train", "sh", "-c", kept]) == "notes\nstep 9000"

    converges(
        "ascend",
        args=["--disrupt"],
        effect=effect,
        state=lambda: first.sh("docker inspect -f '{{.Id}} {{.State.Status}}' train"),
        ignore=["/etc/group-", "/etc/gshadow-"],
    )
