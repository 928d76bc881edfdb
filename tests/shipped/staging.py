"""Real-life parts, put on lab nodes."""

from lab import ascend

SITE_PACKAGES = "/usr/lib/python3/dist-packages"
SOON = 2  # seconds for a job that is expected to fail
IDLE = "--detach --stop-timeout 0"
CONTROL_DEVICES = " ".join(f"--device /dev/{name}" for name in ascend.CONTROL_DEVICES)
# As vllm-ascend's documentation has them.
DRIVER_MOUNTS = " ".join(
    f"-v {path}:{path}"
    for path in (
        "/usr/local/dcmi",
        "/usr/local/bin/npu-smi",
        f"{ascend.HOME}/driver/lib64/",
        f"{ascend.HOME}/driver/version.info",
        "/etc/ascend_install.info",
    )
)
SOURCE_CANN = f". {ascend.HOME}/ascend-toolkit/set_env.sh\n. {ascend.HOME}/nnal/atb/set_env.sh --cxx_abi=1"


def know_each_other(nodes, address=lambda node: node.address):
    lines = "".join(f"{address(node)} {node.name}\n" for node in nodes)
    for node in nodes:
        node.write("/etc/hosts", f"127.0.0.1 localhost\n{lines}")
    return nodes


def on(subnet, node):
    return f"{subnet}.{node.address.rpartition('.')[2]}"


def add_network(lab, subnet, names, joined=True):
    """A further NIC on each node, all on one switch or each on nothing."""
    switch = f"sw{subnet.replace('.', '')}"
    lab.run(f"ip link add {switch} up type bridge", check=True)
    for node, name in zip(
        lab.nodes, [names] * len(lab.nodes) if isinstance(names, str) else names, strict=True
    ):
        port = f"{switch}-{node.name[4:]}"
        master = f"master {switch}" * joined
        lab.run(f"ip link add {port} up {master} type veth peer name {name} netns {node.pid}", check=True)
        node.run(f"ip link set {name} up; ip address add {on(subnet, node)}/24 dev {name}")


def at_top(node, lines, user="ops"):
    """Above .bashrc's early return, where `ssh host cmd` reads it."""
    path = f"/home/{user}/.bashrc"
    node.write(path, f"{lines}\n".encode() + node.read(path))


def add_account(node, name):
    node.run(
        f"useradd -m -s /bin/bash {name}; cp -r /home/ops/.ssh /home/{name}/; chown -R {name}: /home/{name}"
    )


def install_package(node, *names):
    for name in names:
        node.run(f"mkdir -p {SITE_PACKAGES}/{name}")


def install_only_the_driver(node, npus=8):
    ascend.install_ascend(node, npus)
    node.run(f"rm -r {ascend.HOME}/ascend-toolkit {ascend.HOME}/nnal")
    node.start_docker()


def container_ids(node):
    return node.sh("docker ps -aq --no-trunc").split()
