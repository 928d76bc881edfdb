"""What remedy calls lasting holds after a real reboot, and can still be rolled back."""

import json

import pytest

from lab import ascend
from tests.firewall.support import closed
from tests.vm.staging import at_login, rc_local

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]

SERVICE = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
SETTINGS = f"""
- hosts: node1
  become: true
  tasks:
    - etc_hosts: {{group: nodes, entries: {{registry: 10.0.0.5}}}}
    - shell_env: {{exports: {{NCCL_DEBUG: WARN}}, source: [{ascend.HOME}/ascend-toolkit/set_env.sh]}}
    - pam_limits: {{domain: ops, limit_type: "-", limit_item: memlock, value: unlimited}}
    - sysctl: {{name: vm.max_map_count, value: 2000000, sysctl_file: /etc/sysctl.d/90-jobs.conf}}
    - sysctl: {{name: net.netfilter.nf_conntrack_max, value: 500000, sysctl_file: /etc/sysctl.d/90-jobs.conf}}
    - modprobe: {{name: brd, params: rd_nr=2 rd_size=2048, persistent: present}}
    - modprobe: {{name: nbd, params: nbds_max=1, persistent: present}}
    - modprobe: {{name: dummy, state: absent, persistent: absent}}
    - service: {{name: exporter, state: started, enabled: true}}
    - systemd: {{name: miner, state: stopped, enabled: false}}
    - user: {{name: ops, groups: [video], append: true}}
    - job_shared_memory:
    - mtu: {{mtu: 1400, undo_after: 600}}
    - lineinfile: {{path: /etc/systemd/logind.conf, line: RemoveIPC=no}}
    - copy: {{dest: /etc/hostname, content: "gpu1\\n"}}
"""
AT_LOGIN = {
    "hosts": "getent hosts node2 registry | xargs",
    "variable": "echo $NCCL_DEBUG",
    "set_env": "echo $ASCEND_TOOLKIT_HOME",
    "memlock": "ulimit -l",
    "sysctls": "cat /proc/sys/vm/max_map_count /proc/sys/net/netfilter/nf_conntrack_max | xargs",
    "brd": "cat /sys/module/brd/parameters/rd_{nr,size} | xargs",
    "nbd": "cat /sys/module/nbd/parameters/{nbds_max,max_part} | xargs",
    "dummy": "ls -d /sys/module/dummy",
    "services": "systemctl is-active exporter miner | xargs",
    "group": "id -Gn",
    "shm": "fallocate -l 100M /dev/shm/batch && echo room; rm /dev/shm/batch",
    "mtu": "cat /sys/class/net/eth0/mtu",
}
LOGIND = "busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager"


def test_settings(lab, node, peer, lasts):
    ascend.install_ascend(node)
    # The first of these is read after brd.conf. An nbd.conf in /etc would hide the second.
    node.write("/usr/lib/modprobe.d/vendor.conf", "options brd rd_nr=1\noptions nf_conntrack hashsize=1024\n")
    node.write("/usr/lib/modprobe.d/nbd.conf", "options nbd max_part=3\n")
    node.write("/usr/lib/modules-load.d/vendor.conf", "dummy\n")
    for name in ("exporter", "miner"):
        node.write(f"/etc/systemd/system/{name}.service", SERVICE)
    node.run("restorecon -R /etc/systemd /usr/lib/mod*.d; systemctl enable --now miner; modprobe dummy")
    rc_local(node, "mount -o remount,size=64m /dev/shm; chmod 755 /dev/shm; modprobe nf_conntrack")
    wanted = {
        "hosts": "10.77.0.12 node2 10.0.0.5 registry",
        "variable": "WARN",
        "set_env": f"{ascend.HOME}/ascend-toolkit/latest",
        "memlock": "unlimited",
        "sysctls": "2000000 500000",
        "brd": "2 2048",
        "nbd": "1 3",
        "dummy": "",
        "services": "active inactive",
        "group": "ops video",
        "shm": "room",
        "mtu": "1400",
    }

    def booted():
        assert node.sh(f"hostname; {LOGIND} RemoveIPC") == "gpu1\nb false"

    lasts(
        SETTINGS,
        observe=lambda: at_login(lab, node, AT_LOGIN),
        wanted=wanted,
        booted=booted,
        ignore=["/etc/group-", "/etc/gshadow-"],
    )


def nft_table(name):
    return f"""table inet {name} {{
        chain calls {{
            type filter hook input priority 0;
            ct state established accept
            tcp dport 22 accept
            meta l4proto icmpv6 accept
            iif != lo drop
        }}
    }}\n"""


MANGLE = "*mangle\n:INPUT ACCEPT [0:0]\n-A INPUT -p tcp -m tcp --dport 6000:7999 -j DROP\nCOMMIT\n"
LISTINGS = {
    "ufw": "iptables-nft -S ufw-user-input",
    "iptables-persistent": "iptables-nft -t mangle -S",
    "iptables by a script": "iptables-legacy -S",
    "nftables.service": "nft list table inet saved",
    "nft by a script": "nft list table inet scripted",
    "firewalld": "nft list table inet firewalld",
}


def test_six_firewalls_on_top_of_each_other(lab, node, peer, lasts):
    node.enable_persistence()
    node.write("/etc/iptables/rules.v4", MANGLE)
    node.write("/etc/nftables.conf", nft_table("saved"))
    # firewalld's unit would stop the others.
    node.run("""set -e
        sed '/^Conflicts=/d' /usr/lib/systemd/system/firewalld.service >/etc/systemd/system/firewalld.service
        restorecon -R /etc/iptables /etc/systemd
        ufw allow 22/tcp; ufw --force enable
        systemctl enable --now ufw nftables netfilter-persistent firewalld
        netfilter-persistent start; iptables -t mangle -S | grep -q DROP
    """)
    rc_local(node, f"{closed('iptables-legacy')}\nnft -f - <<END\n{nft_table('scripted')}END")

    def observe():
        counts = node.sh("".join(f"{each} | grep -c 6174 || :\n" for each in LISTINGS.values())).split()
        stranger = lab.run(f"timeout 5 bash -c '</dev/tcp/{node.address}/6174'").returncode == 0
        assert not stranger and not peer.connects(node, 6175)
        return dict(zip(LISTINGS, counts, strict=True)) | {"open": peer.connects(node, 6174)}

    node.listen(6174, 6175)
    lasts(
        "- {hosts: node1, become: true, tasks: [firewall: {ports: 6174, sources: 10.77.0.12}]}",
        observe=observe,
        wanted=dict.fromkeys(LISTINGS, "1") | {"open": True},
        booted=lambda: node.listen(6174, 6175),
        ignore=["/etc/firewalld/zones"],  # firewalld keeps the file that it made
    )


CONTAINERS = """
- hosts: node1
  become: true
  tasks:
    - container:
        name: train
        privileged: true
        ulimits: {memlock: -1}
        shm_size: 1g
        env: {NCCL_DEBUG: WARN}
        extra_hosts: {ps0: 10.0.0.9}
    - container: {name: serve, env: {MODE: new}}
"""
INSIDE = "ulimit -l; test -b /dev/vda && echo disk; df -m /dev/shm | awk 'END {print $2}'; echo $NCCL_DEBUG"


def test_containers_under_cgroups_v2(node, lasts):
    node.start_docker()
    node.run("""set -e
        test -e /sys/fs/cgroup/cgroup.controllers
        run='docker run --detach --stop-timeout 1 --network none'
        $run --name train --restart always --memory 64m --volume /data train:1 sleep infinity
        $run --name serve --restart unless-stopped --privileged --ulimit memlock=-1 train:1 sleep infinity
        docker exec train sh -c 'echo notes >/root/notes; echo step 9000 >/data/checkpoint'
    """)
    first = node.sh("docker ps -q --no-trunc | sort")

    def observe():
        running = json.loads(node.sh("docker inspect $(docker ps -q)"))
        policies = {each["Name"]: each["HostConfig"]["RestartPolicy"]["Name"] for each in running}
        assert policies == {"/train": "always", "/serve": "unless-stopped"}
        kept = "cat /root/notes /data/checkpoint /sys/fs/cgroup/memory.max"
        said = node.sh(["docker", "exec", "train", "sh", "-c", f"{kept}; {INSIDE}; grep ps0 /etc/hosts; :"])
        assert said.splitlines()[:3] == ["notes", "step 9000", str(64 << 20)]
        assert node.sh("docker exec serve sh -c 'ulimit -l; test -b /dev/vda'") == "unlimited"
        return {"train": said.split()[4:], "made anew": {each["Id"] not in first for each in running}}

    wanted = {"train": ["unlimited", "disk", "1024", "WARN", "10.0.0.9", "ps0"], "made anew": {True}}
    lasts(CONTAINERS, observe=observe, wanted=wanted)
