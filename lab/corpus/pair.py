"""Two nodes on which the corpus's job runs, and the ways to start it."""

from pathlib import Path

from lab.clusters.gloo import pytorch
from lab.fleet import Lab
from lab.jobs import Job, run_everywhere
from lab.machine import CACHE, SCRIPTS, made_once
from lab.pythons import uv

PACKAGES = ("pdsh", "openmpi-bin", "libpam-systemd")
# Listed, because the resolver would fetch a second PyTorch of several GB.
DEEPSPEED = (
    *("deepspeed==0.18.2", "einops", "hjson", "msgpack", "packaging", "psutil", "py-cpuinfo", "tqdm"),
    *("pydantic==2.11.7", "pydantic-core==2.33.2", "annotated-types", "typing-inspection"),
)
CONDA = "/opt/conda"
PATH_LINE = f"export PATH={CONDA}/bin:$PATH"
MEETING = "MASTER_ADDR=node1 MASTER_PORT=29500"
JOB = "/shared/train.py"


def deepspeed() -> Path:
    folder = CACHE / DEEPSPEED[0].replace("==", "-")
    install = ("pip", "install", "--no-deps", "--compile-bytecode", "--python", pytorch() / "bin/python")
    return made_once(folder, lambda: uv(*install, "--target", folder, *DEEPSPEED))


class Pair:
    """They know each other's names, and `ops` logs in from node1 to both without a prompt."""

    def __init__(self, lab: Lab, systemd: bool) -> None:
        self.lab = lab
        self.folders = {str(pytorch()): CONDA, str(deepspeed()): "/opt/deepspeed"}
        self.nodes = lab.start(2, systemd, map(Path, self.folders), PACKAGES)
        self.one, self.two = self.nodes
        names = "".join(f"{node.address} {node.name}\n" for node in self.nodes)
        for node in self.nodes:
            node.write("/etc/hosts", f"127.0.0.1 localhost\n{names}")
            node.write(JOB, (SCRIPTS / "train.py").read_text())
            node.run(f"ln -s {pytorch()} {CONDA}; sed -i '1i {PATH_LINE} OMP_NUM_THREADS=1' ~ops/.bashrc")
        for name in ("id_ed25519", "known_hosts"):
            self.one.write(f"/home/ops/.ssh/{name}", (lab.home / ".ssh" / name).read_text(), 0o600, "ops")

    def each(self, one: str, two: str = "") -> Job:
        """Runs a command on each node that is given one, through `ssh host cmd`."""
        commands = {node: f"({line})" for node, line in zip(self.nodes, (one, two), strict=True) if line}
        succeeded, log = run_everywhere(self.lab, commands)
        for folder, usual in self.folders.items():
            log = log.replace(folder, usual)
        return Job(succeeded, log)

    def ranks(self, words: str = "", before: str = "") -> Job:
        return self.each(*(rank(number, words, before) for number in (0, 1)))

    def torchrun(self, words: str = "") -> Job:
        """A launcher that still waits after 40 s is stopped, as by a scheduler."""
        line = "timeout -k 5 40 torchrun --nnodes 2 --master-addr node1 --rdzv-conf timeout=12 --node-rank"
        return self.each(*(f"{line} {number} {JOB} {words}" for number in (0, 1)))

    def pdsh(self, command: str = f"{MEETING} RANK=%n python {JOB}") -> Job:
        return self.each(f"pdsh -S -R ssh -w node1,node2 '{command}'")

    def mpirun(self, command: str = f"env {MEETING} python {JOB}") -> Job:
        return self.each(f"timeout -k 5 30 mpirun --oversubscribe -H node1,node2 {command}")

    def deepspeed(self) -> Job:
        self.one.write("/shared/hostfile", "node1 slots=1\nnode2 slots=1\n")
        launcher = f"PYTHONPATH={deepspeed()} DS_ACCELERATOR=cpu python {deepspeed()}/bin/deepspeed"
        return self.each(f"{launcher} --hostfile /shared/hostfile {JOB}")

    def docker(self, options: str, command: str = "true") -> Job:
        self.one.start_docker(python=True)
        libraries = "/usr/lib/x86_64-linux-gnu"
        mounts = " ".join(f"-v {path}:{path}:ro" for path in (pytorch(), "/shared", libraries))
        return self.each(f"sudo docker run --rm {mounts} {options} train-py:1 {command}")


def rank(number: int, words: str = "", before: str = "") -> str:
    return f"{MEETING} RANK={number} {before} timeout -k 5 40 python {JOB} {words}"
