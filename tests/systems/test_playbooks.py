"""Each shipped playbook on a broken cluster, and a cluster that works."""

import pytest

from tests.shipped import test_broken_clusters as broken
from tests.shipped import test_field_failures as field
from tests.shipped import test_working_clusters as working
from tests.systems.cases import again

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

test_network = again(broken.test_nodes_that_are_all_called_localhost, "gloo", "open ports")
test_ascend = again(field.test_paddle_on_ascend, "firewall", "docker")
test_hccl = again(field.test_hccl_init, "firewall")
test_nccl = again(field.test_nccl_no_interface)
test_paddle_ps = again(field.test_parameter_server, "firewall")
test_a_working_cluster = again(
    working.test_pytorch_on_ascend_needs_no_table_no_atb_and_nothing_of_paddle_s, "firewall", "open ports"
)
