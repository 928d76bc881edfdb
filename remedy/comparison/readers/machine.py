"""The hardware and the kernel: release, command line, modules, sysctls, mounts and time zone."""

from __future__ import annotations

import re
from functools import lru_cache

from remedy.common.escapes import printable
from remedy.comparison.guard import Readings, TimeZone, readings_in, words_in
from remedy.comparison.readers.base import KEPT, Values, reader
from remedy.comparison.secrets import masked_setting
from remedy.comparison.state import NEEDS_ROOT, OF, Section
from remedy.facts.parts import get_or
from remedy.facts.system import MEMORY, MOUNTS, RELEASE_FILES, distribution, memory_kib
from remedy.formats.config.key_values import key_values
from remedy.formats.container.settings import is_within
from remedy.node.files import FileRead
from remedy.node.reads import Capacity, Contents, Identity
from remedy.node.view import View

_SYSTEM = {
    "transparent hugepages": "/sys/kernel/mm/transparent_hugepage/enabled",
    "SELinux enforcing": "/sys/fs/selinux/enforce",
    "CPU governor": "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "clock source": "/sys/devices/system/clocksource/clocksource0/current_clocksource",
}
_HARDWARE = {
    "model": "/sys/class/dmi/id/product_name",
    "BIOS": "/sys/class/dmi/id/bios_version",
    "CPUs online": "/sys/devices/system/cpu/online",
    "NUMA nodes": "/sys/devices/system/node/online",
    "SMT": "/sys/devices/system/cpu/smt/active",
}
_FIRST_CPU = Readings(("/proc/cpuinfo",), limit=600)  # the whole is slow on a large machine
_BOOT_DEVICE = re.compile(
    r"BOOT_IMAGE|BOOTIF|root|resume\w*|initrd|ip|hostname|systemd\.machine_id|rd\.(?:lvm\.lv|\w+\.uuid)|ostree"
)
_MODULES = Contents("/proc/modules")
_MODULE_VERSIONS = Readings(("/sys/module/*/version",))
_MODULE_PARAMETERS = Readings(
    (
        *(f"/sys/module/{name}/parameters/*" for name in ("nvidia*", "mlx5_core", "ib_core", "amdgpu")),
        "/proc/driver/nvidia/params",
    )
)
# Loaded by whatever was last run: `ss`, a firewall's rule, a container, a mounted image.
_ON_DEMAND = re.compile(
    r"\w+_diag|(?:nls|xt|nft|nf|ipt|ip6t|ip6?table|ip_set|algif|crypto|sch|cls|xfrm)_\w+|binfmt_misc|veth|tls|tun"
    r"|nfnetlink\w*"
    r"|cpuid|msr|loop|fuse|isofs|udf|uas|usb_storage|cdrom|sr_mod|ufs|qnx4|hfs|hfsplus|minix|ntfs|msdos|jfs"
)

# Counters, random values, names, switches that only act, and those of each interface.
_NO_SETTING = """
aio-nr dentry-state dentry-negative file-nr inode-nr inode-state quota binfmt_misc hostname domainname
version random ns_last_pid nr tainted cad_pid sched_domain hung_task_detect_count hung_task_warnings spl lnet
perf_event_max_sample_rate stat_refresh drop_caches compact_memory flush stats_clear nf_conntrack_count nf_log
netdev_rss_key tcp_fastopen_key stable_secret nsm_local_state transports cdrom parport conf neigh debug
tcp_available_ulp tcp_available_congestion_control tcp_allowed_congestion_control memory_failure_count
osrelease
"""
# The kernel works these out from the memory's size, and they are seldom set.
_DERIVED = """
user max_user_marks epoll admin_reserve_kbytes user_reserve_kbytes sctp_mem nfs_congestion_kb
tcp_ehash_entries udp_hash_entries
"""
_SIZED = (
    *("vm/min_free_kbytes", "fs/file-max", "fs/inotify/max_user_watches", "kernel/threads-max"),
    *("net/ipv4/tcp_mem", "net/ipv4/udp_mem"),
)
_SIZED_SYSCTLS = Readings(tuple(f"/proc/sys/{name}" for name in _SIZED))
_SYSCTLS = Readings(
    (
        "/proc/sys",
        *(
            f"/proc/sys/net/ipv{n}/{each}"
            for n in "46"
            for each in ("conf/all", "conf/default", "neigh/default")
        ),
    ),
    skipped=(*_NO_SETTING.split(), *_DERIVED.split(), *_SIZED_SYSCTLS.patterns),
)

_NO_STORAGE = re.compile(r"nsfs|squashfs|devtmpfs|rpc_pipefs|fuse\.(?:gvfsd-fuse|portal|lxcfs|snapfuse)")
_OF_THE_MOMENT = re.compile(
    r"/(?:proc|sys|run|snap)(?:/|$)|/dev/(?!shm$|hugepages)|.*[0-9a-f]{32}"
    r"|/var/lib/(?:docker|containerd|containers|kubelet)/|/var/snap/"
)
_OWN_OPTION = re.compile(r"(?:\w*addr|\w*port|size|nr_inodes|\w+dir\+?|fd|pgrp|subvolid|uuid|pipe_ino)=")
_SHM = Capacity("/dev/shm")
_LOCAL_TIME = FileRead("/etc/localtime", limit=-1)


def _named(node: View, paths: Values) -> dict[str, str]:
    words = words_in(node.get(Readings(tuple(paths.values()))))
    return {
        name: re.sub(r".*\[(\w+)\].*", r"\1", words[path]) for name, path in paths.items() if path in words
    }


@reader("system")
def _system(node: View) -> Values:
    node.announce(RELEASE_FILES)
    settings, agent, release = _named(node, _SYSTEM), node.get(Identity()), distribution(node)
    # The full name has what the version lacks: Ubuntu's point release, openEuler's service pack.
    fields = key_values(get_or(node, RELEASE_FILES[0], None) or "")
    full = fields.get("pretty_name", "").strip("\"'") or release.name
    named = printable(full if release.version in full else f"{full} {release.version}")
    return {"kernel": agent.kernel, "architecture": agent.machine, "distribution": named, **settings}


@reader("hardware", *_HARDWARE, "CPU", "microcode", "memory")
def _hardware(node: View) -> Values:
    node.announce([_FIRST_CPU, MEMORY])
    found = _named(node, _HARDWARE)
    cpu = key_values(
        "".join(each.text.rpartition("\n")[0] for each in readings_in(node.get(_FIRST_CPU))), ":"
    )
    found["CPU"] = printable(cpu.get("model name") or cpu.get("cpu part") or "unnamed")
    found["memory"] = f"{memory_kib(node).get('memtotal', 0) / 2**20:.2f} GiB"
    return found | ({"microcode": cpu["microcode"]} if "microcode" in cpu else {})


@reader("cmdline")
def _command_line(node: View) -> Values:
    found: dict[str, list[str]] = {}
    of_the_kernel = (node.get(Contents("/proc/cmdline")) or "").partition(" -- ")[0]
    for word in re.findall(r'(?:[^\s"]|"[^"]*")+', of_the_kernel):
        name, _, value = word.partition("=")
        if not _BOOT_DEVICE.fullmatch(name):
            found.setdefault(printable(name), []).append(value or "set")
    return {name: masked_setting(name, " ".join(values)) for name, values in found.items()}


@reader("modules")
def _modules(node: View) -> Values:
    node.load([_MODULES, _MODULE_VERSIONS, _MODULE_PARAMETERS])
    loaded = frozenset(re.findall(r"^\w+", node.get(_MODULES) or "", re.M))
    return _parsed_modules(loaded, node.get(_MODULE_VERSIONS), node.get(_MODULE_PARAMETERS))


@lru_cache(KEPT)
def _parsed_modules(loaded: frozenset[str], versions: bytes, parameters: bytes) -> Values:
    version_of = {path.split("/")[3]: word for path, word in words_in(versions).items()}
    found = {name: version_of.get(name, "loaded") for name in loaded if not _ON_DEMAND.fullmatch(name)}
    for each in readings_in(parameters):
        module, name = each.path.split("/")[3], each.path.rpartition("/")[2]
        settings = re.findall(r"^(\w+): (.*)", each.text, re.M) if name == "params" else [(name, each.text)]
        if each.has_text:
            found |= {f"{module}{OF}{key}": masked_setting("", value.strip()) for key, value in settings}
    return found


@lru_cache(KEPT)
def _parsed_sysctls(answer: bytes) -> Section:
    def name(path: str) -> str:
        return path.removeprefix("/proc/sys/").replace("/", ".")

    denied = {name(each.path): NEEDS_ROOT for each in readings_in(answer) if each.kind == "denied"}
    values = {name(path): word for path, word in words_in(answer).items()}
    commands = {key: masked_setting("", value) for key, value in values.items() if value.startswith("|")}
    return Section(values | commands, denied)


@reader("mounts")
def _mounts(node: View) -> Values:
    node.load([MOUNTS, _SHM])
    found = mounts_in(node.get(MOUNTS) or "")
    is_in_memory = found.get("/dev/shm") == "tmpfs"
    return found | ({f"/dev/shm{OF}size": f"{node.get(_SHM) >> 20} MiB"} if is_in_memory else {})


def mounts_in(table: str) -> dict[str, str]:
    """No mounted file system is touched."""
    rows = re.findall(r"^(\S+) (\S+) (\S+) (\S+)", table, re.M)
    # What an automounter has mounted tells only what was used lately.
    automatic = {place for _, place, kind, _ in rows if kind == "autofs" and not _OF_THE_MOMENT.match(place)}
    found = dict.fromkeys(map(printable, automatic), "mounted on demand")
    for source, place, kind, options in rows:
        if place == "/sys/fs/cgroup":
            found[place] = "version 2" if kind == "cgroup2" else "version 1"
        is_layer = kind == "overlay" and place != "/"
        if is_layer or _NO_STORAGE.fullmatch(kind) or _OF_THE_MOMENT.match(place):
            continue
        if not any(is_within(place, above) for above in automatic):
            is_remote = source.startswith("//") or (":" in source and not source.startswith("/dev/"))
            found[name := printable(place)] = masked_setting("", f"{kind} {source}" if is_remote else kind)
            kept = (masked_setting("", each) for each in options.split(",") if not _OWN_OPTION.match(each))
            found[f"{name}{OF}options"] = ",".join(kept)
    return found


@reader("time")
def _time_zone(node: View) -> Values:
    node.load([TimeZone(), _LOCAL_TIME])
    offsets, name = ", ".join(node.get(TimeZone())), node.get(_LOCAL_TIME).path.partition("zoneinfo/")[2]
    zone = "UTC" if offsets in ("UTC +0000", "GMT +0000") else f"{name} ({offsets})" if name else offsets
    return {"zone": printable(zone)}


READERS = (
    _system,
    _hardware,
    _command_line,
    _modules,
    reader("sysctl")(lambda node: _parsed_sysctls(node.get(_SYSCTLS))),
    reader("sysctl", kind="sized")(lambda node: _parsed_sysctls(node.get(_SIZED_SYSCTLS))),
    _mounts,
    _time_zone,
)
