"""A firewall that a script sets up. A boot is played here by a flush; `tests/vm` has real ones."""

import pytest

from lab.machine import LabError
from tests.firewall.support import HCCL, OPENED, Pair, closed, messages

GROUP = f"{HCCL}, group: peers"
SCRIPT = "/etc/remedy/boot-firewall.sh"
NFT = """nft -f - <<'END'
table inet mine {
    chain calls {
        type filter hook input priority 0;
        ct state established accept
        tcp dport 22 accept
        counter reject comment "it's $(the) `end`"
    }
}
END
"""
FLUSH = "nft flush ruleset; iptables-legacy -F; iptables-legacy -P INPUT ACCEPT\n"
FIREWALLS = {
    "iptables": closed(verdict="""REJECT -m comment --comment "it's \\$(the) \\\\ end" """),
    "legacy": closed("iptables-legacy"),
    "policy": closed(verdict="LOG") + "iptables -P INPUT DROP",
    "nft": NFT,
}


@pytest.fixture
def pair(lab, remedy, converges, monkeypatch):
    start = lab.start
    monkeypatch.setattr(lab, "start", lambda count: [*start(1, systemd=True), *start(count - 1)])
    return Pair(lab, remedy, converges)


def boot(pair, firewall):
    pair.sh(FLUSH + firewall)
    pair.sh(
        "systemctl daemon-reload; systemctl is-enabled remedy-firewall && systemctl start remedy-firewall"
    )


@pytest.mark.parametrize("kind", FIREWALLS)
def test_the_rules_come_back_at_their_place_and_only_once(pair, kind):
    pair.sh(FIREWALLS[kind])

    def effect():
        rules = pair.rules()
        boot(pair, FIREWALLS[kind])
        assert (pair.reached(), pair.reached(pair.lab)) == (OPENED, set())
        pair.sh("systemctl start remedy-firewall")
        assert pair.rules() == rules

    assert "until reboot" not in messages(pair.converges(effect=effect))


def test_tasks_add_up_and_absent_reaches_the_script_while_no_firewall_runs(pair):
    pair.sh(closed())
    pair.run("apply", GROUP, "ports: 6175")
    pair.sh("iptables -I INPUT 5 -p tcp --dport 99 -j ACCEPT")
    pair.run("audit", GROUP, "ports: 6175")

    pair.sh(FLUSH)
    pair.run("apply", "ports: 60000-60031, state: absent")
    boot(pair, closed())
    assert (pair.reached(), pair.reached(pair.lab)) == ({6174, 6175}, {6175})

    pair.run("apply", GROUP, members=["10.77.0.99"])
    boot(pair, closed())
    assert pair.reached() == {6175}

    pair.run("apply", "ports: all, state: absent")
    assert pair.sh("find /etc/remedy /etc/systemd -name '*-firewall.s*'") == ""


def test_a_rule_whose_block_is_gone_passes_no_ban_and_is_moved_by_the_next_apply(pair):
    pair.sh(closed())
    pair.run("apply", "ports: 6175")
    changed = f"iptables -A INPUT -s {pair.peer.address} -j DROP\n" + closed(verdict="DROP")
    boot(pair, changed)
    assert pair.reached() == set()

    pair.run("apply", "ports: 6175")
    boot(pair, changed)
    assert (pair.reached(), pair.reached(pair.lab)) == (set(), {6175})


def test_a_node_that_saves_its_rules_gets_no_script(pair):
    pair.server.enable_persistence()
    pair.sh(closed() + "netfilter-persistent save")
    assert "until reboot" not in messages(pair.run("apply", GROUP))
    with pytest.raises(LabError, match="No such file"):
        pair.server.read(SCRIPT)


def test_a_masked_unit_stays_masked_and_a_script_of_another_format_is_left_alone(pair):
    pair.sh(closed() + "ln -s /dev/null /etc/systemd/system/remedy-firewall.service")
    assert "until reboot" in messages(pair.run("apply", GROUP))
    pair.server.write(SCRIPT, "# format 2\n")
    assert f"{SCRIPT} cannot be read" in messages(pair.run("apply", GROUP, status=1))
