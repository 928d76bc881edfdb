"""The topics, in the order of a report, with what in each matters to training."""

from __future__ import annotations

import re

from msgspec import Struct

ALL, NONE = "", "(?!)"
JOB_VARIABLE = (
    r"(?:NCCL|HCCL|RCCL|GLOO|UCX|OMPI|OMP|MKL|FI|CUDA|CUDNN|NVIDIA|NVSHMEM|ASCEND|ATB|(?:PY)?TORCH|PADDLE|FLAGS"
    r"|MASTER|VLLM|SGLANG|RAY|MS|TP|LD|CONDA|VIRTUAL|RANK|WORLD)_|PYTHON|PATH$|\w+_(?:proxy|PROXY)$"
)
_DRIVER = r"nvidia|nv_peer|nouveau|gdrdrv|amdgpu|mlx|ib_|rdma|hns|davinci|ascend|drv_|efa|lustre|bonding"


class Topic(Struct, frozen=True):
    """Each pattern is matched at the start of a key."""

    important: str = ALL
    approximate: str = NONE  # numbers that follow the size of the memory, which like machines do not share
    personal: bool = False  # may hold the node's own name or address
    shared_keys: bool = False  # a key that a node lacks is no difference, for another topic has the cause
    absent: str = "absent"
    own: str = NONE  # no difference if no two nodes share it, as when each has built an image for itself

    def may_be_own(self, key: str) -> bool:
        return bool(re.match(self.own, key))


TOPICS = {
    "drivers": Topic(),
    "devices": Topic(),
    "system": Topic(),
    "cmdline": Topic(r".*(?:iommu|pci|nvidia|nouveau|huge|cgroup|numa|cpus|mitigations|smt)", personal=True),
    "hardware": Topic(approximate="memory$"),
    "interfaces": Topic(),
    "firewall": Topic(absent="open"),
    "variables": Topic(JOB_VARIABLE, personal=True, absent="unset"),
    "programs": Topic(personal=True, absent="not found"),
    "python": Topic(
        r"python$|torch|nvidia-|cuda|triton|paddle|mind|vllm|sglang|ray$|deepspeed|megatron|transformer|flash"
        r"|apex|accelerate|numpy$|jax|tensorflow|xformers|nccl|hccl|mpi4py|protobuf"
    ),
    "containers": Topic(personal=True, own=".*\timage build$"),
    "files": Topic(r".*(?:nccl|hccn|docker|container|nvidia|scend|ld\.so|slurm|limits)", personal=True),
    "limits": Topic("memlock|nofile|stack|nproc|as$", approximate="memlock|nproc|sigpending"),
    "mounts": Topic(approximate="/dev/shm\tsize", personal=True),
    "accounts": Topic(),
    "time": Topic(),
    "hosts": Topic(personal=True),
    "services": Topic(r"nv|docker|containerd|firewalld|ufw|nftables|iptables|slurm|munge|openibd|chrony"),
    "modules": Topic(_DRIVER, absent="not loaded"),
    "sysctl": Topic(
        r"net\.core\.|net\.ipv4\.(?:ip_|tcp_|conf\.)|.*disable_ipv6|kernel\.(?:numa_bal|shm|pid_max|yama)"
        r"|vm\.(?:overcommit|max_map|swapp|nr_huge|zone_recl)",
        approximate=r"vm\.min_free|fs\.file-max|.*(?:threads-max|user_watches|(?:tcp|udp)_mem)$",
        shared_keys=True,
    ),
    "packages": Topic(
        rf"(?:lib)?(?:{_DRIVER}|cuda|cudnn|nccl|ibverbs|ucx|openmpi|docker|containerd|runc|slurm)"
        r"|Ascend|libc6$|glibc$|libstdc\+\+6?$|python3$|gcc$"
    ),
    "images": Topic(NONE, own=".*\tbuild$"),
}


def topic_of(name: str) -> Topic:
    return TOPICS.get(name, Topic(NONE))


def is_important(topic: str, key: str) -> bool:
    return bool(re.match(topic_of(topic).important, key))
