"""How tasks, playbooks and changing groups add up, whatever the back end."""

import pytest
from pydantic import ValidationError

from remedy.resources.fixes.firewall import RESOURCE
from tests.firewall.support import HCCL, OPENED, PORTS, closed, messages, play

GROUP = f"{HCCL}, group: peers"
CONTROLLER = "10.77.0.1"


def test_a_node_that_filters_nothing_needs_nothing_and_no_tool(pair):
    pair.sh("iptables -A FORWARD -j DROP; rm /usr/sbin/{nft,xtables-*}")
    assert pair.reached() == set(PORTS)
    pair.run("audit", GROUP, "ports: 6175")


def test_tasks_add_up_and_an_earlier_one_serves_a_later_one(pair):
    pair.sh(closed())
    tasks = ("ports: 6174, group: peers", "ports: 60000-60031, group: peers")
    applied = pair.converges(*tasks, f"ports: 60031, sources: {pair.peer.address}")
    assert [task["status"] for task in applied.tasks()] == ["changed", "changed", "ok"]


def test_members_reach_each_other_and_themselves_on_the_interface_that_they_use(pair):
    both = (pair.server, pair.peer)
    pair.peer.listen(6174)
    for node in both:
        node.run("""iptables -A INPUT -i ib0 -j ACCEPT
            iptables -A INPUT -p tcp --syn ! --dport 22 -j REJECT""")
    playbook = play("ports: 6174, group: nodes").replace("node1", "nodes")
    assert pair.remedy("apply", playbook).status == 0
    assert all(caller.connects(node, 6174) for caller in both for node in both)
    assert pair.reached(pair.lab) == set()


def test_a_group_is_followed_and_other_openings_stay(pair):
    pair.sh(closed())
    pair.run("apply", GROUP)
    pair.run("apply", f"ports: 6175, sources: {pair.peer.address}")
    pair.run("apply", "ports: 60032, group: peers")
    assert pair.reached() == set(PORTS)
    pair.run("apply", GROUP, members=[CONTROLLER])
    assert (pair.reached(), pair.reached(pair.lab)) == ({6175, 60032}, OPENED)


def test_absent_takes_back_only_what_remedy_opened(pair):
    pair.sh(closed() + "iptables -I INPUT -p tcp --dport 6175 -j ACCEPT")
    pair.run("apply", HCCL)

    def effect():
        assert pair.reached() == {6175, 60031}

    pair.converges("ports: [6174-6175, 60000], state: absent", effect=effect)


@pytest.mark.slow
def test_narrowing_from_anyone_to_a_group_settles(pair):
    pair.sh(closed())
    pair.run("apply", HCCL)
    pair.converges(f"{HCCL}, state: absent", GROUP)


def test_a_task_gets_its_own_rule_when_the_one_that_served_it_goes(pair):
    pair.sh(closed())
    pair.run("apply", GROUP)
    tasks = (f"ports: 6174, sources: {pair.peer.address}", GROUP)
    pair.run("apply", *tasks, members=[CONTROLLER])
    assert pair.reached() == {6174}


def test_contradicting_tasks_are_named_and_nothing_changes(pair):
    pair.sh(closed())
    result = pair.run("apply", GROUP, "ports: 60005, group: peers, state: absent", status=1)
    assert "want different things of tcp port 60005" in messages(result)
    assert pair.reached() == set()


def test_remedy_does_not_shut_itself_out(pair):
    pair.sh(closed() + "iptables -R INPUT 4 -p tcp --dport 22 -m comment --comment remedy:peers -j ACCEPT")
    for task in ("ports: 22, state: absent", "ports: all, group: peers"):
        assert "own SSH connection" in messages(pair.run("apply", task, status=3))
    assert pair.lab.ssh(pair.server, "true").returncode == 0
    pair.run("apply", "ports: 22, group: peers", members=[CONTROLLER])
    assert not pair.peer.connects(pair.server, 22)


@pytest.mark.parametrize("back_end", ["iptables", pytest.param("nftables", marks=pytest.mark.slow)])
def test_a_thousand_scattered_peers_among_five_thousand_rules(pair, back_end):
    bans = [f"172.{16 + n // 250}.{n % 250}.1" for n in range(5000)]
    if back_end == "iptables":
        rules = "".join(f"-A INPUT -s {address} -j DROP\n" for address in bans)
        pair.server.run("iptables-restore", input=f"*filter\n{rules}COMMIT\n")
        pair.sh(closed())
    else:
        rules = "".join(f"ip saddr {address} drop\n" for address in bans)
        chain = f"type filter hook input priority 0\n{rules}tcp dport != 22 reject\n"
        pair.server.run("nft -f /dev/stdin", input=f"table inet t {{ chain in {{ {chain} }}; }}\n")
    members = [f"10.78.{n // 100}.{n % 100 * 2}" for n in range(999)]
    pair.run("apply", GROUP, members=[*members, pair.peer.address])
    assert (pair.reached(), pair.reached(pair.lab)) == (OPENED, set())
    changed = pair.run("apply", GROUP, members=[*members, CONTROLLER])
    assert sum(line[0] in "+-" for line in changed.diffs()[0].splitlines()[2:]) <= 2
    assert (pair.reached(), pair.reached(pair.lab)) == (set(), OPENED)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"ports": "all"}, "needs a group or sources"),
        ({"ports": []}, "at least 1"),
        ({"ports": "0"}, "outside 1-65535"),
        ({"ports": "1-65536"}, "outside 1-65535"),
        ({"ports": "9-5"}, "ends before it starts"),
        ({"ports": "80/tcp"}, "not a port"),
        ({"ports": "80; reboot"}, "not a port"),
        ({"ports": 80, "sources": []}, "sources is empty"),
        ({"ports": 80, "sources": None}, "sources is empty"),
        ({"ports": 80, "group": None}, "group is empty"),
        ({"ports": 80, "sources": "node2"}, "not an IP address"),
        ({"ports": 80, "sources": "10.0.0.5/24"}, "write 10.0.0.0/24 or 10.0.0.5"),
        ({"ports": 80, "sources": "fe80::1%eth0"}, "plain address"),
        ({"ports": 80, "protocol": "icmp"}, "'tcp' or 'udp'"),
    ],
)
def test_bad_parameters_are_refused(parameters, cause):
    with pytest.raises(ValidationError, match=cause):
        RESOURCE(**parameters)


def test_other_spellings_mean_the_same():
    spelt = RESOURCE(ports=[" 6174, 60000 : 60031", "ALL"], protocol="TCP", sources="10.0.0.0/255.255.255.0")
    assert spelt == RESOURCE(ports=["6174,60000-60031", "all"], sources=["10.0.0.0/24"])


def test_a_bad_port_is_one_line_with_its_place(remedy):
    result = remedy("validate", play("ports: 70000"), inventory="node1,", json=False)
    assert result.status == 2 and "playbook.yml:4" in result.stderr and "outside 1-65535" in result.stderr


MARKS = {
    "iptables": """iptables -A INPUT -j MARK --set-xmark 0x0/0xf0000
        iptables -A INPUT -j CONNMARK --restore-mark
        iptables -A INPUT -p tcp --dport 6175 -j MARK --set-xmark 0x10000/0x10000
        iptables -A INPUT -m mark --mark 0x10000/0x10000 -j MARK --or-mark 0x8000
        iptables -A INPUT -p tcp --dport 60000 -j MARK --set-xmark 0x4000/0x4000
        iptables -A INPUT -p tcp ! --dport 22 -m mark --mark 0x8000/0x8000 -j REJECT""",
    "nftables": """nft 'table inet t { chain in { type filter hook input priority 0
        meta mark set meta mark & 0xfff0ffff
        meta mark set ct mark
        tcp dport 6175 meta mark set meta mark | 0x10000
        meta mark & 0xffff0000 == 0x10000 meta mark set meta mark | 0x8000
        tcp dport 60000 meta mark set meta mark & 0xffffbfff ^ 0x4000
        tcp dport != 22 meta mark & 0x8000 == 0x8000 reject; }; }'""",
}


@pytest.mark.parametrize("back_end", MARKS)
def test_a_drop_by_mark_blocks_only_where_a_rule_may_set_those_bits(pair, back_end):
    pair.sh(MARKS[back_end])
    assert pair.reached() == set(PORTS) - {6175}
    pair.run("audit", GROUP)
    pair.run("apply", "ports: 6175, group: peers")
    assert pair.reached() == set(PORTS)
