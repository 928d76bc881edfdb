"""The way to a node: ssh_config, jump hosts, proxy commands, and what a dead end says."""

import pytest


def admit_only(node, source):
    node.run(f"iptables -A INPUT -p tcp --dport 22 ! -s {source.address} -j REJECT")


def logins(node):
    return node.read("/var/log/sshd.log").count(b"Accepted publickey")


def test_ssh_config_with_include_and_variables_over_it(node, visit, configure, ssh_folder, lab):
    node.configure_sshd("Port 22\nPort 2222")
    key = (lab.directory / "ssh_host_ed25519_key.pub").read_text()
    (ssh_folder / "known_hosts").write_text(f"[{node.address}]:2222,{node.address6} {key}")
    (ssh_folder / "rack.conf").write_text(
        f"Host gpu* # rack 7\n HostName {node.address}\n Port 2222\n User root\n"
    )
    configure("Include *.conf")
    hosts = {
        "gpu1": {},
        "gpu2": {"ansible_ssh_user": "ops"},
        "gpu3": {"ansible_port": 22},
        "six": {"ansible_host": node.address6},
    }
    found = visit(hosts)
    assert [found[name].get("uid") for name in hosts] == [0, 1000, None, 1000]
    assert f"unknown host key for {node.address}" in found["gpu3"]["error"]


def test_one_and_two_jumps_share_their_logins(lab, visit, configure, ssh_folder):
    outer, inner, target = lab.start(3)
    admit_only(inner, outer)
    admit_only(target, inner)
    configure(f"Host near*\n HostName {inner.address}\n ProxyJump root@node1:22")
    far = {"ansible_host": target.address, "ansible_ssh_common_args": f"-J node1,{inner.address}"}
    hosts = {f"near{number}": {} for number in range(4)} | {f"far{number}": far for number in range(4)}
    hosts["closed"] = far | {"ansible_port": 23}
    found = visit(hosts, become=True)
    assert list(found.errors()) == ["closed"]
    assert f"the jump host {inner.address} cannot reach {target.address} port 23" in found["closed"]["error"]
    assert (found["near3"]["host"], found["far3"]["host"]) == ("node2", "node3")
    assert (logins(outer), logins(inner)) == (2, 4 + 1)

    # A jump host's key is checked like any other, and confirmed before anything goes through it.
    (ssh_folder / "known_hosts").write_text("")
    assert "unknown host key for node1" in visit({"far": far})["far"]["error"]
    found = visit({"far": far}, confirm=True)
    assert found.errors() == {}
    assert [[key["host"] for key in keys] for keys in found.confirmations] == [
        ["node1"],
        [inner.address],
        ["far"],
    ]


def test_a_jump_host_never_gets_the_nodes_password(lab, visit):
    jump, target = lab.start(2)
    jump.run("rm ~ops/.ssh/authorized_keys; echo ops:sesame | chpasswd")
    jump.configure_sshd("PasswordAuthentication yes")
    behind = {"ansible_host": target.address, "ansible_password": "sesame", "ansible_ssh_args": "-J node1"}
    assert "jump host node1: node1 refused the login" in visit({"a": behind})["a"]["error"]
    found = visit({"a": behind, "b": behind}, secrets=["sesame"])
    assert (found.errors(), found.questions) == ({}, ["ops@node1: password"])


def test_proxy_command(lab, visit):
    jump, target = lab.start(2)
    admit_only(target, jump)
    commands = {
        "good": "ssh -q -W %h:%p node1",
        "bad": "ssh -W %h:%p -p 23 node1",
        "absent": "no-such-proxy %h",
    }
    hosts = {
        name: {"ansible_host": target.address, "ansible_ssh_common_args": f'-o ProxyCommand="{command}"'}
        for name, command in commands.items()
    }
    found = visit(hosts)
    assert found["good"]["host"] == "node2"
    assert (
        "the ProxyCommand ended (ssh: connect to host node1 port 23: Connection refused)"
        in found["bad"]["error"]
    )
    assert "no-such-proxy: not found" in found["absent"]["error"]


def test_each_dead_end_says_why(lab, node, visit):
    node.run("iptables -A INPUT -p tcp --dport 24 -j DROP")
    mute = "import socket, time; s = socket.create_server(('', 25)); open('/run/mute', 'w'); time.sleep(99)"
    node.spawn(["python3", "-c", mute])
    node.listen(26)
    node.run("until [ -e /run/mute ]; do sleep 0.01; done")
    hosts = {
        str(port): {"ansible_host": "node1", "ansible_port": port, "ansible_timeout": 1}
        for port in range(23, 27)
    }
    errors = visit(hosts | {"node1": {}}).errors()
    assert list(errors) == ["23", "24", "25", "26"]
    assert "cannot connect to node1 port 23: connection refused" in errors["23"]
    assert "no answer from node1 port 24 within 1 s" in errors["24"]
    assert "does not answer as an SSH server" in errors["25"]
    assert "hung up before the login" in errors["26"]


def test_a_server_that_never_answers_the_command_is_given_up(lab, node, visit):
    # The command is the first long packet that the node gets.
    node.run("iptables -A INPUT -p tcp --dport 22 -m length --length 1400: -j DROP")
    assert "the connection was lost" in visit(["node1"], timeout=1)["node1"]["error"]
    assert logins(node) == 1


def test_a_hardened_server(node, visit):
    node.configure_sshd(
        "KexAlgorithms curve25519-sha256\nCiphers aes256-ctr\nMACs hmac-sha2-512-etm@openssh.com"
    )
    found = visit(
        {"node1": {}, "gcm": {"ansible_host": "node1", "ansible_ssh_args": "-c aes128-gcm@openssh.com"}}
    )
    assert list(found.errors()) == ["gcm"]
    assert "no acceptable ciphers" in found["gcm"]["error"]


def test_a_server_that_drops_logins_is_tried_again(node, visit):
    node.configure_sshd("MaxStartups 3")
    assert visit({f"name{number}": {"ansible_host": "node1"} for number in range(8)}).errors() == {}


@pytest.mark.slow
@pytest.mark.parametrize("way", ["ProxyJump node1", "ProxyCommand ssh -q -W %h:%p node1"])
def test_64_nodes_through_one_jump_host_with_default_limits(lab, visit, configure, way):
    jump, *targets = lab.start(64)
    jump.configure_sshd("MaxStartups 10:30:100")
    assert "maxstartups 10:30:100" in jump.sh("sshd -T")
    configure(f"Host 10.77.*\n {way}")
    found = visit({node.name: {"ansible_host": node.address} for node in (jump, *targets)})
    assert found.errors() == {}
    assert {(name, host["host"], host["peer"]) for name, host in found.items()} == {
        (node.name, node.name, jump.address) for node in (jump, *targets)
    }


@pytest.mark.slow
def test_2000_connections_stay_open_under_the_usual_file_limit(lab, visit):
    nodes = lab.start(4)
    hosts = {f"name{number}": {"ansible_host": nodes[number % 4].address} for number in range(2000)}
    assert visit(hosts, prefix=["prlimit", "--nofile=1024:"], timeout=60).errors() == {}
