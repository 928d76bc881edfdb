"""A broken Ascend node. The devices and the vendor's files are stand-ins; the faults are real."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.fleet import Lab
from lab.node import LabNode

FILES = Path(__file__).with_name("ascend_files")
HOME = "/usr/local/Ascend"
DRIVER, FIRMWARE, CANN = "24.1.0", "7.5.0.1.129", "8.0.0"
TOOLKIT = f"{HOME}/ascend-toolkit/{CANN}"
CONTROL_DEVICES = ("davinci_manager", "devmm_svm", "hisi_hdc")
CONTAINER = "train"
LAYER_FILE, VOLUME_FILE = "/root/notes.txt", "/data/checkpoint"
LOAD_LIBMKI = """python3 -c 'import ctypes; ctypes.CDLL("libmki.so")'"""

PROGRAMS = {
    "/usr/local/bin/npu-smi": "npu-smi",
    f"{HOME}/driver/tools/hccn_tool": "hccn_tool",
    f"{HOME}/ascend-toolkit/set_env.sh": "toolkit_set_env.sh",
    f"{HOME}/nnal/atb/set_env.sh": "atb_set_env.sh",
}
SETTINGS = {
    "/etc/ascend_install.info": {
        "UserName": "HwHiAiUser",
        "UserGroup": "HwHiAiUser",
        "Firmware_Install_Path_Param": HOME,
        "Driver_Install_Type": "full",
        "Driver_Install_Path_Param": HOME,
    },
    f"{HOME}/driver/version.info": {
        "Version": DRIVER,
        "compatible_version_fw": "[7.0.0,7.5.99]",
        "package_version": DRIVER,
    },
    f"{HOME}/firmware/version.info": {"Version": FIRMWARE, "package_version": DRIVER},
    f"{TOOLKIT}/aarch64-linux/ascend_toolkit_install.info": {
        "package_name": "Ascend-cann-toolkit",
        "version": CANN,
        "arch": "aarch64",
        "path": f"{TOOLKIT}/aarch64-linux",
    },
}


def break_fleet(lab: Lab) -> None:
    """Make every node a broken Ascend node, in the group `ascend`."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(break_ascend, lab.nodes))
    lab.add_group("ascend", lab.nodes)


def break_ascend(node: LabNode, npus: int = 8, container: bool = True) -> None:
    """A node with no peers' names, no open port but SSH, no variables, and a container without devices."""
    install_ascend(node, npus)
    node.admit_only_ssh()
    if container:
        start_container(node)


def start_container(node: LabNode) -> None:
    """An idle container with no devices, a file in its own layer and one in a volume."""
    node.start_docker()
    node.run(f"""set -e
        docker run --detach --name {CONTAINER} --restart unless-stopped --stop-timeout 1 \\
            --volume /data train:1 sleep infinity
        docker exec {CONTAINER} sh -c 'echo notes >{LAYER_FILE}; echo step 9000 >{VOLUME_FILE}'
    """)


def install_ascend(node: LabNode, npus: int = 8) -> None:
    """What the vendor's installers leave on a node."""
    for path, source in PROGRAMS.items():
        node.write(path, (FILES / source).read_bytes(), mode=0o755)
    subnet = f"10.20.{node.address.rpartition('.')[2]}"
    network = {f"address_{npu}": f"{subnet}.{npu + 1}" for npu in range(npus)}
    network |= {f"netmask_{npu}": "255.255.0.0" for npu in range(npus)}
    for path, settings in {**SETTINGS, "/etc/hccn.conf": network}.items():
        node.write(path, "".join(f"{name}={value}\n" for name, value in settings.items()))
    devices = " ".join([*(f"davinci{npu}" for npu in range(npus)), *CONTROL_DEVICES])
    # Each device is /dev/full by another name: it opens, and nothing can come of that.
    node.run(f"""set -e
        useradd --system --user-group HwHiAiUser
        for device in {devices}; do mknod -m 666 /dev/$device c 1 7; done
        cd /dev && chown HwHiAiUser: {devices}
        cd {HOME}
        mkdir -p /usr/local/dcmi driver/lib64/driver {TOOLKIT}/{{bin,lib64,opp}}
        ln -s {CANN} ascend-toolkit/latest
        ln -s {HOME}/driver/tools/hccn_tool /usr/bin/
        touch driver/lib64/driver/libascend_hal.so {TOOLKIT}/lib64/lib{{ascendcl,hccl}}.so
        # A real shared object, so that the real loader can judge the search path.
        library=$(echo /usr/lib/$(uname -m)-*/libnss_files.so.2)
        for abi in 0 1; do
            install -D $library nnal/atb/{CANN}/atb/cxx_abi_$abi/lib/libmki.so
        done
        ln -s {CANN} nnal/atb/latest
    """)
