"""Ports that Docker publishes never meet INPUT: NAT sends them through FORWARD."""

import pytest

from tests.firewall.support import answering, closed, messages

WEB, DATABASE = 8080, 8081
OPEN = f"ports: {WEB}, group: peers"


def await_greetings(pair):
    return f"""greets() {{ busybox nc {pair.server.address} $1 </dev/null | grep -q hi; }}
        for _ in {{1..300}}; do greets {WEB} && greets {DATABASE} && exit; sleep 0.1; done; exit 1"""


@pytest.fixture
def docker(pair):
    pair.server.start_docker()
    pair.sh(f"""docker run --detach --publish {WEB}:80 --publish {DATABASE}:81 train:1 \\
        sh -c 'nc -ll -p 80 -e echo hi & nc -ll -p 81 -e echo hi'
        {await_greetings(pair)}""")
    return pair


def reached(pair):
    """By the peer, and by a stranger."""
    calls = [f"{pair.server.address},{port},tcp" for port in (WEB, DATABASE)]
    return [
        {int(call.split(",")[1]) for call in answering(each.run, calls)} for each in (pair.peer, pair.lab)
    ]


def test_a_port_that_docker_user_drops_is_opened_there(docker):
    docker.sh(closed())
    assert reached(docker) == [{WEB, DATABASE}] * 2
    docker.run("audit", OPEN)
    docker.sh("iptables -I DOCKER-USER ! -s 192.168.0.0/16 -j DROP")  # the answers too
    assert reached(docker) == [set(), set()]

    def effect():
        assert reached(docker) == [{WEB}, set()]

    (task,) = docker.converges(OPEN, effect=effect).tasks()
    assert [change["target"] for change in task["changes"]] == ["iptables filter DOCKER-USER"]


@pytest.mark.slow
def test_all_ports_leaves_a_ban_of_the_containers_port_and_a_group_is_followed(docker):
    docker.server.enable_persistence()
    docker.sh("""iptables -I DOCKER-USER -p tcp --dport 81 -j REJECT
        iptables -I DOCKER-USER -i eth0 -j REJECT
        netfilter-persistent save""")
    applied = docker.run("apply", "ports: all, group: peers")
    assert f"will newly reach tcp {WEB} (docker-proxy)" in messages(applied)
    docker.sh("iptables -F DOCKER-USER; netfilter-persistent start")
    assert reached(docker) == [{WEB}, set()]
    docker.run("apply", "ports: all, group: peers", members=["10.77.0.0", "10.77.0.1"])
    assert reached(docker) == [set(), {WEB}]
    docker.run("apply", f"ports: {WEB}-{DATABASE}")
    assert reached(docker) == [{WEB, DATABASE}] * 2
    docker.run("apply", "ports: all, state: absent")
    assert "remedy" not in docker.rules() + docker.sh("cat /etc/iptables/rules.v4")


@pytest.mark.slow
def test_a_forward_chain_of_nftables_is_opened_and_saved(docker):
    text = """table inet t {}
        delete table inet t
        table inet t {
            chain forward {
                type filter hook forward priority 0; policy drop;
            }
        }\n"""
    docker.server.write("/etc/nftables.conf", text)
    docker.sh("nft -f /etc/nftables.conf")

    def effect():
        assert reached(docker) == [{WEB}, set()]
        docker.sh("nft -f /etc/nftables.conf")
        assert reached(docker) == [{WEB}, set()]

    docker.converges(OPEN, effect=effect)
    docker.run("apply", OPEN, f"ports: {DATABASE}")
    docker.sh("nft list table inet t >/etc/nftables.conf")
    docker.run("audit", OPEN, f"ports: {DATABASE}")
    assert reached(docker) == [{WEB, DATABASE}, {DATABASE}]


@pytest.mark.slow
def test_rules_for_docker_in_ufws_file_gain_the_opening(docker):
    rules = "*filter\n:DOCKER-USER - [0:0]\n-A DOCKER-USER -i eth0 -j REJECT\nCOMMIT\n"
    docker.server.run("cat >>/etc/ufw/after.rules; ufw allow 22/tcp; ufw --force enable", input=rules)
    assert reached(docker) == [set(), set()]
    assert "until reboot" not in messages(docker.run("apply", OPEN))
    docker.sh("ufw reload")
    assert reached(docker) == [{WEB}, set()]
    docker.run("audit", OPEN)


@pytest.mark.slow
def test_a_port_that_nftables_sends_on(pair):
    """The controller calls the server, which sends it on to the peer."""
    pair.peer.listen(80)
    pair.sh(f"""sysctl -w net.ipv4.ip_forward=1
        nft 'table ip t {{
            chain pre {{ type nat hook prerouting priority -100
                tcp dport {WEB} dnat to {pair.peer.address}:80; }}
            chain post {{ type nat hook postrouting priority 100; masquerade; }}
            chain on {{ type filter hook forward priority 0
                ct state established accept; tcp dport 80 drop; }}
        }}'""")

    def effect():
        assert reached(pair)[1] == {WEB}

    assert reached(pair)[1] == set()
    pair.converges(f"ports: {WEB}, sources: 10.77.0.0/30", effect=effect)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule",
    [
        f"iptables -t nat -A PREROUTING -p tcp --dport {WEB} -j REDIRECT --to-ports 6174",
        f"""nft 'table ip t {{ chain pre {{ type nat hook prerouting priority -100
            tcp dport {WEB} redirect to :6174; }}; }}'""",
    ],
    ids=["iptables", "nftables"],
)
def test_a_port_that_is_redirected_on_the_node(pair, rule):
    pair.sh(closed() + rule)
    pair.run("apply", OPEN)
    assert reached(pair) == [{WEB}, set()]
    pair.run("audit", OPEN)
    pair.run("apply", f"{OPEN}, state: absent")
    assert reached(pair) == [set(), set()]


@pytest.mark.slow
def test_a_port_of_a_stopped_container_is_opened_before_it_starts(docker):
    both = f"ports: [{WEB}, {DATABASE}], group: peers"
    docker.server.enable_persistence()
    docker.sh("iptables -I DOCKER-USER -p tcp --dport 81 -j DROP; netfilter-persistent save")
    docker.sh("docker kill $(docker ps -q)")
    docker.run("audit", OPEN)

    def effect():
        docker.sh(f"docker start $(docker ps -aq); {await_greetings(docker)}")
        assert reached(docker) == [{WEB, DATABASE}, {WEB}]
        docker.run("audit", both)
        docker.sh("docker kill $(docker ps -q)")

    docker.converges(both, effect=effect)
    docker.run("apply", both)
    docker.sh("iptables -F DOCKER-USER; netfilter-persistent start")
    effect()
