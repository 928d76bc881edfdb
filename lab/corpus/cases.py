"""Each case breaks one thing on a working pair of nodes, and runs a job there."""

from collections.abc import Callable

from msgspec import Struct

from lab.clusters.gloo import pytorch
from lab.corpus import HEALTHY, JOB_ERROR
from lab.corpus.pair import JOB, PATH_LINE, Pair, rank
from lab.jobs import Job


class Case(Struct, frozen=True):
    job: Callable[[Pair], Job]
    one: str = ""  # scripts that root runs on the nodes first
    two: str = ""
    systemd: bool = False


def _firewall(rule: str) -> str:
    return "\n".join(f"{tool} -A INPUT ! -i lo -p tcp --syn {rule}" for tool in ("iptables", "ip6tables"))


def _export(setting: str) -> str:
    return f"sed -i '1i export {setting}' ~ops/.bashrc"


def _alone(words: str, before: str = "") -> Callable[[Pair], Job]:
    return lambda pair: pair.each(f"{before} timeout 60 python {JOB} alone {words}")


def _port_taken(job: Callable[[Pair], Job]) -> Callable[[Pair], Job]:
    def run(pair: Pair) -> Job:
        pair.one.listen(29500)
        return job(pair)

    return run


def _logged_out(words: str) -> Callable[[Pair], Job]:
    """The job is a service's, and a login of its account ends while it runs."""

    def run(pair: Pair) -> Job:
        job = f"timeout 60 {pytorch()}/bin/python {JOB} alone logout {words}"
        pair.one.run(f"systemd-run --uid=ops sh -c '{job} >/tmp/log 2>&1; echo $? >/tmp/status'")
        pair.one.run("until ls /dev/shm | grep -qE '^(sem|torch)'; do sleep 0.1; done")
        pair.each("true")
        pair.one.run("until [ -s /tmp/status ]; do sleep 0.1; done")
        return pair.each("cat /tmp/log; exit $(cat /tmp/status)")

    return run


DROPS = _firewall("! --dport 22 -j DROP")
REJECTS = (
    f"{DROPS}\niptables -R INPUT 1 ! -i lo -p tcp --syn ! --dport 22 -j REJECT --reject-with host-prohib"
)
RENDEZVOUS_ONLY = _firewall("-m multiport ! --dports 22,29500 -j DROP")
OWN_NAME_ON_LOOPBACK = 'sed -i "1i 127.0.1.1 $(hostname)" /etc/hosts'
FORGETS_NODE1 = "sed -i /node1/d /etc/hosts"
NAMELESS = "hostname localhost.localdomain; echo 127.0.0.1 localhost.localdomain >>/etc/hosts"
# node1's key goes, and the controller still logs in.
REFUSES_KEY = """sed -i 's/^/from="10.77.0.1" /' ~ops/.ssh/authorized_keys"""
FORGETS_HOST_KEY = "sed -i '/node2\\|10.77.0.12/d' ~ops/.ssh/known_hosts"
PATH_AT_THE_END = f"sed -i '/conda/d' ~ops/.bashrc; echo '{PATH_LINE}' >>~ops/.bashrc"
UNMOUNTED = "rm -r /shared/*"
QUICK_LOGOUT = "echo UserStopDelaySec=0 >>/etc/systemd/logind.conf; systemctl restart systemd-logind"

# By label and name.
CASES = {
    f"{HEALTHY}/ranks": Case(lambda pair: pair.ranks("apex proxy-loss")),
    f"{HEALTHY}/torchrun": Case(Pair.torchrun),
    f"{HEALTHY}/late-master": Case(
        lambda pair: pair.each(f"sleep 6; {rank(0)}", rank(1, before="PATIENCE=30"))
    ),
    f"{HEALTHY}/pdsh": Case(Pair.pdsh),
    f"{HEALTHY}/mpirun": Case(Pair.mpirun),
    f"{JOB_ERROR}/before-the-meeting": Case(lambda pair: pair.ranks("bad-config")),
    f"{JOB_ERROR}/torchrun-shape": Case(lambda pair: pair.torchrun("shape")),
    f"{JOB_ERROR}/torchrun-killed": Case(lambda pair: pair.torchrun("killed")),
    f"{JOB_ERROR}/no-memory": Case(lambda pair: pair.ranks("no-memory")),
    f"{JOB_ERROR}/misspelt-script": Case(lambda pair: pair.pdsh("python /shared/trian.py")),
    "port-blocked/drops": Case(lambda pair: pair.ranks("apex"), DROPS),
    "port-blocked/torchrun-rejects": Case(Pair.torchrun, REJECTS),
    "port-blocked/rendezvous-only": Case(Pair.ranks, RENDEZVOUS_ONLY, RENDEZVOUS_ONLY),
    "port-blocked/mpirun-rejects": Case(lambda pair: pair.mpirun("hostname"), REJECTS),
    "peer-not-ready/no-worker": Case(lambda pair: pair.each(rank(0))),
    "peer-not-ready/no-master": Case(lambda pair: pair.each("", rank(1))),
    "name-unresolved/ranks": Case(Pair.ranks, two=FORGETS_NODE1),
    "name-unresolved/pdsh": Case(lambda pair: pair.pdsh("hostname"), "sed -i /node2/d /etc/hosts"),
    "hostname-loopback/debian": Case(Pair.ranks, OWN_NAME_ON_LOOPBACK, OWN_NAME_ON_LOOPBACK),
    "hostname-loopback/localdomain": Case(Pair.ranks, NAMELESS, NAMELESS),
    "gloo-no-interface/absent": Case(Pair.ranks, two=_export("GLOO_SOCKET_IFNAME=ens99")),
    "port-in-use/ranks": Case(_port_taken(Pair.ranks)),
    "port-in-use/docker": Case(_port_taken(lambda pair: pair.docker("-p 29500:29500"))),
    "ssh-between-nodes/pdsh-key": Case(lambda pair: pair.pdsh("hostname"), two=REFUSES_KEY),
    "ssh-between-nodes/pdsh-host-key": Case(lambda pair: pair.pdsh("hostname"), FORGETS_HOST_KEY),
    "ssh-between-nodes/mpirun-key": Case(Pair.mpirun, two=REFUSES_KEY),
    "ssh-between-nodes/mpirun-refused": Case(Pair.mpirun, "echo Port 2222 >/etc/ssh/ssh_config.d/port.conf"),
    "ssh-between-nodes/deepspeed-first-host": Case(Pair.deepspeed, "rm ~ops/.ssh/id_ed25519"),
    "ssh-between-nodes/deepspeed-key": Case(Pair.deepspeed, two=REFUSES_KEY),
    "launcher-missing/pdsh-python": Case(Pair.pdsh, two=PATH_AT_THE_END),
    "launcher-missing/ssh-torchrun": Case(lambda pair: pair.each("ssh node2 torchrun"), two=PATH_AT_THE_END),
    "launcher-missing/mpirun-orted": Case(Pair.mpirun, two="rm /usr/bin/orted"),
    "launcher-missing/mpirun-python": Case(lambda pair: pair.mpirun("python -V"), two=PATH_AT_THE_END),
    "launcher-missing/other-python": Case(
        lambda pair: pair.pdsh("python3 -m torch.distributed.run --help >/dev/null"), two=PATH_AT_THE_END
    ),
    "shared-folder-missing/pdsh": Case(Pair.pdsh, two=UNMOUNTED),
    "shared-folder-missing/pdsh-cd": Case(lambda pair: pair.pdsh("cd /shared && ls"), two="rm -r /shared"),
    "shared-folder-missing/mpirun": Case(lambda pair: pair.mpirun("-wdir /shared ls"), two="rm -r /shared"),
    "shm-too-small/node": Case(_alone("data"), "mount -o remount,size=64m /dev/shm"),
    "shm-too-small/docker": Case(lambda pair: pair.docker("", f"{pytorch()}/bin/python {JOB} alone data")),
    "shm-not-writable/lock": Case(_alone("data"), "chmod 755 /dev/shm"),
    "shm-not-writable/tensor": Case(_alone("logout tensor"), "mount -o remount,ro /dev/shm"),
    "ipc-removed/semaphore": Case(_logged_out(""), QUICK_LOGOUT, systemd=True),
    "ipc-removed/tensor": Case(_logged_out("tensor"), QUICK_LOGOUT, systemd=True),
    "nofile-too-low/loader": Case(_alone("batches", "ulimit -n 128;")),
    "container-toolkit-missing/docker": Case(lambda pair: pair.docker("--gpus all")),
}
