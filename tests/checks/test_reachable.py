import pytest

from remedy.resources.checks.check_reachable import ALL_PAIRS_UP_TO, pairs


def check(arguments="", before=""):
    return f"""
        - hosts: nodes
          become: true
          tasks:
            {before}
            - check_reachable: {{group: nodes, timeout: 1, {arguments}}}
    """


def lines(result, node):
    return result.tasks(node)[-1]["message"].splitlines()


def test_each_kind_of_failure_is_told_apart_and_names_its_pair(lab, remedy, python36):
    one, two, three = lab.start(3)
    one.write("/etc/hosts", f"{three.address} node2\n127.0.1.1 node3\n")
    three.write("/etc/hosts", f"{one.address6} node1\n{two.address} node2\n")
    two.run(f"""set -e
        iptables -A INPUT -s {one.address} -p tcp --dport 7000:7001 -j DROP
        iptables -A INPUT -s {one.address} -p tcp --dport 7002 -j REJECT --reject-with tcp-reset
        iptables -A INPUT -s {one.address} -p tcp --dport 7003 -j REJECT --reject-with icmp-host-prohibited
    """)
    one.run("ip6tables -A INPUT -p tcp --dport 7000 -j DROP")
    three.spawn("exec busybox httpd -f -p 127.0.0.1:7004")
    two.listen(7005)
    before = [node.sh("ss -Hltn") for node in (one, two)]
    result = remedy("audit", check("ports: [7000-7005]"), "-e", f"ansible_python_interpreter={python36}")
    assert result.status == 3
    expected = [
        f"node1 -> node2: the name resolves to {three.address}, which that node does not hold",
        "node1 -> node3: the name resolves to loopback (127.0.1.1)",
        f"node1 -> node2 ({two.address}) port 7000-7001: filtered (no answer)",
        f"node1 -> node2 ({two.address}) port 7002: refused, though a listener was up",
        f"node1 -> node2 ({two.address}) port 7003: filtered (no route to host)",
        f"node1 -> node3 ({three.address}) port 7004: refused: a program holds the port",
        "node2 -> node1: unresolved",
        f"node3 -> node1 by name ({one.address6}) port 7000: filtered (no answer)",
    ]
    assert [line[: len(start)] for line, start in zip(lines(result, one), expected, strict=True)] == expected
    assert [node.sh("ss -Hltn") for node in (one, two)] == before
    assert two.sh("ss -Htn state time-wait '( sport >= 7000 and sport <= 7004 )'") == ""


def test_a_lost_packet_is_no_fault(lab, remedy):
    """The kernel would repeat the dropped SYN only after the timeout."""
    _, two = lab.start(2)
    two.run("iptables -A INPUT -p tcp --syn --dport 7000 -m limit --limit 1/day --limit-burst 1 -j DROP")
    assert remedy("audit", check("ports: 7000, by_name: false")).status == 0
    assert two.sh("iptables -nvL INPUT 1").split()[0] == "1"


def test_it_waits_for_the_peers_changes_and_frees_the_ports_at_once(lab, remedy):
    nodes = lab.start(2)
    nodes[1].delay_ssh(0.05)
    playbook = check("ports: [60000-60031], domain: cluster", "- etc_hosts: {group: nodes, domain: cluster}")
    playbook += """
            - check_command: "! ss -Hltn | grep :6000"
    """
    result = remedy("apply", playbook)
    assert result.status == 0, result
    assert [task["status"] for task in result.tasks()] == ["changed", "ok", "ok"]


def test_members_outside_the_limit_take_part_and_a_dead_one_is_named(lab, remedy):
    one, two, three = lab.start(3)
    one.admit_only_ssh()
    three.stop()
    playbook = check("ports: 7000, by_name: false")
    playbook += """
            - check_reachable: {group: node2, from: node1, ports: 7000, by_name: false, listen: false}
    """
    result = remedy("audit", playbook, "-l", "node1", "-T", "2")
    assert result.status == 3
    inward, dead = result.tasks()[0]["message"].splitlines()
    assert inward.startswith(f"node2 -> node1 ({one.address}) port 7000: filtered")
    assert dead.startswith("node3 could not be checked: ")
    assert lines(result, one)[0].startswith(
        f"node1 -> node2 ({two.address}) port 7000: refused: nothing listens"
    )


@pytest.mark.slow
def test_past_32_nodes_a_closed_node_is_still_found(lab, node, remedy):
    """34 names, each with an address of its own on one real node."""
    node.run("for n in {1..34}; do ip address add 10.88.0.$n/32 dev eth0; done")
    node.run("iptables -A INPUT -d 10.88.0.20 -j DROP")
    inventory = lab.inventory.read_text() + "\n[many]\n"
    inventory += "".join(
        f"n{n} ansible_host={node.address} cluster_address=10.88.0.{n}\n" for n in range(1, 35)
    )
    for every, failing in (("false", 5), ("true", 34)):
        playbook = check(f"ports: 22, by_name: false, all_pairs: {every}").replace("nodes", "many")
        result = remedy("audit", playbook, "-T", "90", "-f", "4", inventory=inventory)
        assert [host["status"] for host in result.json["hosts"].values()].count("drifted") == failing, result


@pytest.mark.parametrize(("sources", "targets"), [(33, 33), (5000, 5000), (2, 500), (500, 2), (500, 1)])
def test_a_large_fleet_tries_few_pairs_and_leaves_nobody_out(sources, targets):
    servers = [f"s{number}" for number in range(targets)]
    clients = servers if sources == targets else [f"c{number}" for number in range(sources)]
    chosen = pairs(clients, servers, ALL_PAIRS_UP_TO)
    assert all(chosen[name] and name not in chosen[name] for name in clients)
    assert {name for tried in chosen.values() for name in tried} == set(servers)
    assert sum(map(len, chosen.values())) <= 4 * max(sources, targets)


def test_32_nodes_try_every_pair():
    names = [f"n{number}" for number in range(32)]
    assert sum(map(len, pairs(names, names, ALL_PAIRS_UP_TO).values())) == 32 * 31
