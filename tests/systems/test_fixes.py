"""The five fixes, each through its audit, apply, effect, second run and rollback."""

import pytest

from lab import ascend
from tests.container import test_recreation as recreation
from tests.container import test_releases as releases
from tests.container.conftest import Engine, start_engine
from tests.container.test_releases import keeps_gpu  # noqa: F401
from tests.etc_hosts import test_etc_hosts as etc_hosts
from tests.firewall import test_firewalld as firewalld
from tests.firewall import test_iptables as iptables
from tests.firewall import test_nftables as nftables
from tests.firewall import test_ufw as ufw_rules
from tests.firewall.test_nftables import strict  # noqa: F401
from tests.firewall.test_ufw import ufw  # noqa: F401
from tests.shell_env import logins
from tests.shell_env import test_shell_env as shell_env
from tests.systems.cases import again

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture
def docker(node):
    start_engine(node)
    node.run("mknod /dev/own c 1 5")  # in a user namespace, runc looks for a device under its name inside
    return Engine(node)


test_etc_hosts = again(etc_hosts.test_a_messy_file_gives_each_address_alone)
test_nftables = again(nftables.test_the_chain_that_drops_is_opened_and_nothing_is_reloaded, "nftables")
test_ufw = again(ufw_rules.test_an_allow_goes_ahead_of_the_deny_and_survives_ufw, "firewall", "ufw")
test_firewalld = again(
    firewalld.test_the_peers_zone_is_opened_at_run_time_and_its_permanent_zone_too, "nftables"
)
test_shell_env = again(shell_env.test_every_shell_has_it_despite_older_exports_and_a_hostile_script)
test_container = again(recreation.test_one_recreation_gives_everything_and_keeps_all_else, "idle containers")
test_gpus = again(releases.test_gpus_outlast_a_recreation_and_its_rollback, "idle containers")
test_old_journal = again(
    releases.test_gpus_outlast_the_rollback_of_the_first_release_s_journal, "idle containers"
)
test_interfaces = again(releases.test_each_interface_stays_on_its_network, "idle containers")


@pytest.mark.needs("firewall")
@pytest.mark.parametrize(
    "tool", [pytest.param("iptables-nft", marks=pytest.mark.needs("nftables")), "iptables-legacy"]
)
def test_iptables(pair, tool):
    iptables.test_the_rule_goes_ahead_of_the_block_and_behind_established_traffic(pair, tool)


def test_set_env(lab, node, converges):
    ascend.install_ascend(node)
    scripts = [f"{ascend.HOME}/ascend-toolkit/set_env.sh", f"{ascend.HOME}/nnal/atb/set_env.sh --cxx_abi=1"]

    def effect():
        assert lab.ssh(node, ascend.LOAD_LIBMKI).returncode == 0
        assert all(variables["ATB_HOME_PATH"].endswith("cxx_abi_1") for variables in logins.shells(lab, node))

    converges(logins.play(f"{{source: {scripts}}}"), effect=effect)
    assert "libmki.so: cannot open" in lab.ssh(node, ascend.LOAD_LIBMKI).stderr
