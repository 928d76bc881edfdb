"""A lab node cannot load modules, so modprobe and /sys/module are stand-ins here."""

import pytest

from tests.system.plays import play

MODPROBE = """#!/bin/sh
if [ "$1" = -r ]; then exec rm -r "/sys/module/$2"; fi
if [ "$1" = nowhere ]; then echo "modprobe: FATAL: Module $1 not found" >&2; exit 1; fi
mkdir -p "/sys/module/$1" && echo "$@" >"/sys/module/$1/initstate"
"""


def fit_out(node):
    node.write("/usr/sbin/modprobe", MODPROBE)
    node.run("""set -e
        chmod +x /usr/sbin/modprobe; mount -t tmpfs none /sys/module
        mkdir -p /lib/modules/$(uname -r) /etc/modules-load.d /etc/modprobe.d
        echo kernel/drivers/built-in.ko >/lib/modules/$(uname -r)/modules.builtin
        modprobe nouveau; echo nouveau >/etc/modules-load.d/x.conf
        printf 'options nouveau a=1\\noptions peer-mem  keep=1 size=1\\n' >/etc/modprobe.d/x.conf
        """)


def test_modules_are_loaded_kept_and_undone(node, converges, remedy):
    fit_out(node)

    def effect():
        assert node.sh("cat /sys/module/*/initstate").split() == ["peer_mem", "size=2", "more=1"]
        assert (
            node.read("/etc/modprobe.d/x.conf") == b"#options nouveau a=1\noptions peer-mem  keep=1 size=2\n"
        )
        assert node.read("/etc/modprobe.d/peer_mem.conf") == b"options peer_mem more=1\n"
        assert node.sh("cd /etc/modules-load.d; cat peer_mem.conf x.conf").split() == ["peer_mem", "#nouveau"]

    tasks = """
        - community.general.modprobe: {name: peer_mem, params: size=2 more=1, persistent: present}
        - modprobe: {name: nouveau, state: absent, persistent: absent}
        - modprobe: name=built_in
        """
    converges(play(tasks), effect=effect, state=lambda: node.sh("ls /sys/module"))

    ran = remedy("apply", play("- modprobe: name=nowhere persistent=present"))
    assert "Module nowhere not found" in ran.tasks()[0]["message"]
    node.run("test ! -e /etc/modules-load.d/nowhere.conf")


@pytest.mark.parametrize(
    ("shipped", "made"),
    [
        ({"a.conf": "options fast size=1"}, "fast.conf"),
        ({"m.conf": "options fast size=1"}, "zz-fast.conf"),
        ({"fast.conf": "options fast other=1"}, "zz-fast.conf"),
        ({"a.conf": "options fast size=2", "zzz.conf": "options fast size=1"}, "zzz_fast.conf"),
        ({"a.conf": "options fast size=1", "m.conf": "options fast size=2"}, None),
    ],
)
def test_parameters_are_read_after_the_vendor_s_and_hide_none_of_them(node, converges, shipped, made):
    fit_out(node)
    node.write("/usr/lib/modules-load.d/fast.conf", "other\n")
    for name, line in shipped.items():
        node.write(f"/usr/lib/modprobe.d/{name}", line + "\n")

    def effect():
        assert node.sh("cd /etc/modprobe.d; grep -r fast || :") == (
            f"{made}:options fast size=2" if made else ""
        )
        assert node.sh("cd /etc/modules-load.d; grep -r fast") == "zz-fast.conf:fast"
        assert node.sh("cd /usr/lib/modprobe.d; grep -rh fast | sort") == "\n".join(sorted(shipped.values()))

    converges(play("- modprobe: {name: fast, params: size=2, persistent: present}"), effect=effect)


def test_a_vendor_s_list_counts_and_is_overridden_by_a_copy(node, converges, remedy):
    fit_out(node)
    node.write("/usr/lib/modules-load.d/vendor.conf", "fast\nother\n")
    node.run("modprobe fast")
    assert remedy("audit", play("- modprobe: {name: fast, persistent: present}")).status == 0
    converges(
        play("- modprobe: {name: fast, state: absent, persistent: absent}"),
        effect=lambda: node.read("/etc/modules-load.d/vendor.conf") == b"#fast\nother\n",
    )


def test_what_would_win_at_boot_is_named(node, remedy):
    fit_out(node)
    node.write("/usr/lib/modprobe.d/ban.conf", "# blacklist peer_mem\nblacklist peer-mem\n")
    node.run(
        "echo 'ro peer-mem.size=4 peer_mem.keep=1 x.size=5' >/run/line; mount --bind /run/line /proc/cmdline"
    )
    done = remedy("apply", play("- modprobe: {name: peer_mem, params: size=2 keep=1, persistent: present}"))
    said = done.tasks()[0]["message"]
    assert done.status != 0 and "/usr/lib/modprobe.d/ban.conf:2 blacklists it" in said
    assert "command line sets peer_mem.size=4" in said and "keep" not in said


def test_a_sysctl_brings_its_module_to_the_boot_if_that_is_loaded(node, converges):
    fit_out(node)
    node.run("modprobe nf_conntrack")
    rest = "value: 1, reload: false, sysctl_file: /etc/sysctl.d/jobs.conf"
    tasks = f"""
        - sysctl: {{name: net.netfilter.nf_conntrack_max, {rest}}}
        - sysctl: {{name: net.bridge.bridge-nf-call-iptables, {rest}}}
        """

    def effect():
        listed = node.sh("cd /etc/modules-load.d; grep -r -e nf_conntrack -e br_netfilter")
        assert listed == "nf_conntrack.conf:nf_conntrack"

    converges(play(tasks), effect=effect)
