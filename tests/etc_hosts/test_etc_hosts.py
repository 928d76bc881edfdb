import pytest
from pydantic import ValidationError

from remedy.resources.fixes.etc_hosts import EtcHosts

MESSY = (
    b"127.0.0.1\tlocalhost node1\r\n127.0.1.1\tNODE1.cluster\r\n::1 localhost Node2\r\n"
    b"# \xbc\xaf\xc8\xba\r\n10.9.9.9 node2 nfs # moved\r\n10.77.0.12 node2\r\n10.77.0.12 node2\r\n"
    b"10.8.8.8 old-master"
)


def play(*tasks, hosts="all"):
    return f"- hosts: {hosts}\n  become: true\n  tasks:\n" + "".join(
        f"    - etc_hosts: {each}\n" for each in tasks
    )


def resolved(node, name):
    lines = node.run(["getent", "ahosts", name], check=False).stdout.splitlines()
    return [line.split()[0] for line in lines if "STREAM" in line]


def messages(result, name="node1"):
    return "\n".join(task["message"] or "" for task in result.tasks(name))


def test_a_messy_file_gives_each_address_alone(lab, converges):
    nodes = lab.start(2)
    nodes[0].write("/etc/hosts", MESSY)

    def effect():
        for node in nodes:
            for peer in nodes:
                assert resolved(node, peer.name) == resolved(node, f"{peer.name}.cluster") == [peer.address]
            assert resolved(node, "registry") == ["10.0.0.5"]
            assert resolved(node, "v6") == ["fd77::5"]
            assert resolved(node, "old-master") == []
            assert "127.0.0.1" in resolved(node, "localhost")
        assert resolved(nodes[0], "nfs") == ["10.9.9.9"]
        edited = nodes[0].read("/etc/hosts")
        assert b"# \xbc\xaf\xc8\xba\r\n10.9.9.9 nfs # moved\r\n" in edited
        assert edited.count(b"\n") == edited.count(b"\r\n")

    tasks = (
        "{group: nodes, domain: cluster}",
        "{entries: {registry: 10.0.0.5, v6: 'fd77::5'}, absent: old-master}",
    )
    converges(play(*tasks), effect=effect)


def test_a_bind_mount_and_a_host_name_that_sudo_cannot_resolve(node, converges):
    node.run("hostname gpu-7; cp /etc/hosts /srv/hosts; mount --bind /srv/hosts /etc/hosts")

    def effect():
        assert resolved(node, "gpu-7") == [node.address]
        assert node.read("/srv/hosts") == node.read("/etc/hosts")

    converges(play("{own_hostname: true}"), effect=effect)


def test_a_read_only_file_stays_whole(node, remedy):
    node.run("mount --bind -o ro /etc/hosts /etc/hosts")
    before = node.snapshot(["/var/lib/remedy"])
    result = remedy("apply", play("{group: nodes}"))
    assert result.status == 1 and "Read-only" in messages(result)
    assert node.snapshot(["/var/lib/remedy"]) == before


def test_a_lone_local_machine_is_audited(remedy):
    inventory = "localhost ansible_connection=local\n"
    task = "{group: all, own_hostname: true, entries: {lone.example: 10.0.0.5}}"
    result = remedy("audit", play(task).replace("true\n", "false\n", 1), inventory=inventory)
    assert result.status == 3
    (diff,) = result.diffs("localhost")
    assert "+10.0.0.5 lone.example" in diff and "+10.77.0.1 localhost" not in diff


def test_a_peer_outside_the_limit_or_down_never_shortens_the_list(lab, remedy):
    one, two = lab.start(2)
    by_name = "[nodes]\nnode1\nnode2\n"
    assert remedy("apply", play("{group: nodes}"), "-l", "node1", inventory=by_name).status == 0
    assert resolved(one, "node2") == [two.address]
    two.stop()
    before = one.read("/etc/hosts")
    result = remedy("apply", play("{group: nodes, domain: x}"), "-l", "node1", "-T", "1", inventory=by_name)
    assert result.status == 1 and "node2" in messages(result)
    assert one.read("/etc/hosts") == before


@pytest.mark.parametrize(
    ("peer", "tasks", "said"),
    [
        ("cluster_address=10.77.0.11", ["{group: nodes}"], "same cluster address"),
        ("cluster_address=127.0.1.1", ["{group: nodes}"], "127.0.1.1"),
        (
            "cluster_address=10.77.0.99",
            ["{group: nodes}", "{entries: {NODE2: 10.0.0.9}}"],
            "address of node2",
        ),
    ],
)
def test_refused_before_any_write(node, remedy, peer, tasks, said):
    before = node.read("/etc/hosts")
    inventory = f"[nodes]\nnode1 ansible_host={node.address}\nnode2 {peer}\n"
    result = remedy("apply", play(*tasks, hosts="node1"), inventory=inventory)
    assert result.status == 1 and said in messages(result)
    assert node.read("/etc/hosts") == before


def test_a_right_file_that_the_resolver_does_not_use(node, remedy):
    node.write("/etc/hosts", "127.0.0.1 localhost node1\n10.0.0.5 registry\n", mode=0o600)
    node.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: dns\n")
    result = remedy("audit", play("{entries: {registry: 10.0.0.5}}"))
    assert result.status == 3 and not result.diffs()
    for said in ("registry resolves to nothing", "put 'files' first", "mode 0600"):
        assert said in messages(result)


def test_two_thousand_peers_and_a_hundred_thousand_lines(node, remedy):
    foreign = "127.0.0.1 localhost\n" + "".join(f"0.0.0.0 ad{i}.example\n" for i in range(100_000))
    node.write("/etc/hosts", foreign)
    peers = "".join(f"n{i} ansible_host=10.80.{i // 250}.{i % 250 + 1}\n" for i in range(2000))
    inventory = f"[nodes]\nnode1 ansible_host={node.address}\n{peers}"
    result = remedy("apply", play("{group: nodes, domain: cluster}", hosts="node1"), inventory=inventory)
    assert result.status == 0
    assert resolved(node, "n1000.cluster") == ["10.80.4.1"]
    assert node.read("/etc/hosts").startswith(foreign.encode())


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "at least one"),
        ({"domain": "x"}, "give group"),
        ({"entries": {"LocalHost": "10.0.0.1"}}, "never touches"),
        ({"absent": "localhost"}, "never touches"),
        ({"entries": {"a\n10.6.6.6 b": "10.0.0.1"}}, "no host name"),
        ({"entries": {"$(id)": "10.0.0.1"}}, "no host name"),
        ({"entries": {"10.0.0.1": "a"}}, "no host name"),
        ({"entries": {"a": "10.0.0.256"}}, "no IP address"),
        ({"entries": {"a": "10.0.0.1", "A": "10.0.0.2"}}, "cannot be both"),
        ({"entries": {"a": "10.0.0.1"}, "absent": ["a"]}, "cannot be both"),
    ],
)
def test_bad_parameters(arguments, said):
    with pytest.raises(ValidationError, match=said):
        EtcHosts(**arguments)


def test_a_node_without_cloud_init_is_asked_once(node, remedy):
    result = remedy("audit", play("{entries: {registry: 10.0.0.5}}"))
    assert (result.status, result.host()["round_trips"]) == (3, 1)
