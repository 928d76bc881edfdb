"""Journals of format 1 with other targets than files, as real runs of stored/targets.yml wrote them."""

import json
from pathlib import Path

import pytest
from msgspec.structs import asdict

from remedy.engine.journal.log import parse_log

EXAMPLES = Path(__file__).with_name("stored") / "targets-1"
LABELS = {
    "kernel": [
        "iptables filter INPUT",
        "nftables inet strict input",
        "sysctl net.core.somaxconn",
        "/etc/sysctl.d/90-t.conf",
        "user ops in group video",
    ],
    "container": ["container train"],
    "ufw": ["ufw", "/etc/ufw/user.rules"],
    "firewalld": ["firewalld zone public", "firewalld zone public, permanent"],
    "systemd": ["unit job.service at boot", "unit job.service", "mask of unit rival.service"],
}


def log_of(example):
    (path,) = (EXAMPLES / example).glob("*/log")
    return path.parent.name, path.read_text()


def install(node, folder, log):
    node.write(f"/var/lib/remedy/runs/{folder}/log", log)
    node.run("cd /var/lib/remedy; mkdir marks; touch lock; chmod -R go-rwx .")


@pytest.mark.parametrize("example", LABELS)
def test_it_opens_whole(example):
    folder, log = log_of(example)
    run = parse_log("/var/lib/remedy", folder, log.encode())
    assert (run.state, run.host, run.run) == ("applied", "node1", folder.partition("-")[2])
    assert [entry.target().label for entry in run.entries] == LABELS[example]
    begun = [event for event in map(json.loads, log.strip().split("\n")) if event["event"] == "begin"]
    for entry, event in zip(run.entries, begun, strict=True):
        assert asdict(entry.target()).items() >= event["fields"].items()
        assert (entry.before, entry.after, entry.undo) == (event["before"], event["after"], event["undo"])


def test_rules_a_sysctl_and_a_group_are_undone(node, remedy):
    def state():
        return node.sh("""iptables -S; nft list table inet strict; id ops
            sysctl net.core.somaxconn; ls /etc/sysctl.d""")

    node.admit_only_ssh()
    node.run("""set -e; sysctl -w net.core.somaxconn=4096
        nft 'table inet strict { chain input { type filter hook input priority 0; tcp dport != 22 drop; }; }'
    """)
    start = state()
    node.run("""set -e
        iptables -A INPUT -s 10.77.0.0/24 -p tcp -m multiport --dports 6174,60000:60031 \\
            -m comment --comment remedy -j ACCEPT
        nft 'insert rule inet strict input ip saddr 10.77.0.0/24 tcp dport { 6174, 60000-60031 }' \\
            'accept comment "remedy"'
        echo net.core.somaxconn=5000 >/etc/sysctl.d/90-t.conf; sysctl -w net.core.somaxconn=5000
        gpasswd -a ops video
    """)
    install(node, *log_of("kernel"))
    undone = remedy("rollback")
    assert (undone.status, len(undone.diffs()), state()) == (0, 5, start), undone


def test_a_recreation_is_undone(node, remedy):
    folder, log = log_of("container")
    stored_id = json.loads(log.split("\n")[2])["before"]["id"]
    stamp = f"{folder.partition('-')[2]}-{stored_id[:6]}"
    node.start_docker()
    old = node.sh(f"docker create --name train-remedy-old-{stamp} --network none train:1 sleep infinity")
    node.run(f"""docker run -d --name train --network none --restart always --label remedy.change={stamp} \\
        --label remedy.replaces={old[:12]} train:1 sleep infinity""")
    # Docker lets nobody choose an id.
    install(node, folder, log.replace(stored_id, old).replace(stored_id[:12], old[:12]))
    assert (undone := remedy("rollback")).status == 0, undone
    look = "docker inspect -f '{{.Id}} {{.HostConfig.RestartPolicy.Name}} {{.Name}}' $(docker ps -q)"
    assert node.sh(look) == f"{old} always /train"
