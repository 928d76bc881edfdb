import pytest

from tests.system.plays import play

PORTS = "net.ipv4.ip_local_reserved_ports"


def live(node, *keys):
    return node.sh(f"sysctl -n {' '.join(keys)}").split()


def boot(node):
    node.run("/lib/systemd/systemd-sysctl --prefix=/net")


def test_values_hold_now_and_at_boot_and_are_undone(node, converges):
    keys = "net.core.somaxconn", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_sack", PORTS
    node.write("/etc/sysctl.conf", "# ours\r\nnet/core/somaxconn = 200\r\nnet.ipv4.tcp_ecn = 0\r\nvm.x = 1")
    node.write("/etc/sysctl.d/99-zz.conf", f"{PORTS} = 30000-30010\n")
    node.run(f"sysctl -w {PORTS}=30000-30010,40000")
    wanted = ["5000", "20000", "50000", "0", "30000-30010,40000,60000-60032"]

    def effect():
        assert live(node, *keys) == wanted
        assert live(node, "net.ipv4.tcp_ecn") == ["2"], "another key of the file was loaded"
        kept = b"# ours\r\nnet/core/somaxconn = 5000\r\nnet.ipv4.tcp_ecn = 0\r\n"
        assert node.read("/etc/sysctl.conf") == kept + b"net.ipv4.ip_local_port_range=20000   50000\r\n"
        node.run(f"sysctl -w net.core.somaxconn=1 net.ipv4.tcp_sack=1 {PORTS}=1")
        boot(node)
        assert live(node, *keys) == [*wanted[:-1], "30000-30010,60000-60032"]
        node.run(f"sysctl -w {PORTS}={wanted[-1]} net.ipv4.tcp_ecn=2")

    tasks = f"""
        - sysctl: name=net.core.somaxconn value=4000
        - ansible.posix.sysctl: name=net.core.somaxconn value=5000
        - sysctl: {{name: vm.x, state: absent}}
        - sysctl: {{name: net.ipv4.ip_local_port_range, value: "20000   50000"}}
        - sysctl: {{name: net.ipv4.tcp_sack, value: false, sysctl_file: /etc/sysctl.d/90-t.conf}}
        - sysctl: name={PORTS} value={{{{ item }}}} append=true sysctl_file=/etc/sysctl.d/90-t.conf
          loop: [60000-60031, 60032]
        """
    converges(play(tasks), effect=effect, state=lambda: live(node, *keys))


def test_it_lasts_on_a_node_that_has_no_sysctl_conf(node, converges):
    node.run("rm -f /etc/sysctl.conf /etc/sysctl.d/99-sysctl.conf")

    def effect():
        node.run("sysctl -w net.core.somaxconn=1")
        boot(node)
        assert live(node, "net.core.somaxconn") == ["5000"]

    converges(play("- sysctl: {name: net.core.somaxconn, value: 5000}"), effect=effect)


def test_a_file_that_overrides_it_at_boot_is_named(node, remedy):
    node.write("/etc/sysctl.d/99-zz.conf", "\nnet.core.somaxconn = 128\n")
    task = "- sysctl: {name: net.core.somaxconn, value: 5000}\n"
    for command, status in (("audit", 3), ("apply", 1), ("audit", 3)):
        ran = remedy(command, play(task))
        assert ran.status == status, ran
        assert ran.tasks()[0]["message"].count("/etc/sysctl.d/99-zz.conf:2 sets") == 1
    cure = "- sysctl: {name: net.core.somaxconn, state: absent, sysctl_file: /etc/sysctl.d/99-zz.conf}"
    assert remedy("apply", play(task + cure)).status == 0

    node.run("rm /etc/sysctl.d/99-sysctl.conf")
    assert "is not read at boot" in remedy("audit", play(task)).tasks()[0]["message"]


def test_lone_crs_and_boms_are_read_as_the_boot_reads_them(node, remedy):
    task = play("- sysctl: {name: net.core.somaxconn, value: 5000}")
    node.write("/etc/sysctl.conf", "\ufeffnet.core.somaxconn=5000\n")
    node.write("/etc/sysctl.d/99-zz.conf", "\ufeffnet.core.somaxconn=128\n")
    assert remedy("apply", task).status == 0
    node.run("sysctl -w net.core.somaxconn=1; /lib/systemd/systemd-sysctl --prefix=/net", check=False)
    assert live(node, "net.core.somaxconn") == ["5000"]

    node.write("/etc/sysctl.d/99-zz.conf", "# old\rnet.core.somaxconn=128\r")
    assert "99-zz.conf:2 sets net.core.somaxconn to 128" in remedy("audit", task).stdout
    node.run("/lib/systemd/systemd-sysctl --prefix=/net", check=False)
    assert live(node, "net.core.somaxconn") == ["128"]

    node.write("/etc/sysctl.conf", text := "\nnet.core.somaxconn=1\rnet.ipv4.tcp_sack=0\r\n")
    refused = remedy("apply", task)
    assert refused.status == 1 and "/etc/sysctl.conf:2 holds lines that end with CR alone" in refused.stdout
    assert (node.read("/etc/sysctl.conf").decode(), live(node, "net.core.somaxconn")) == (text, ["128"])


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ("name: net.core.nothing, value: 1", "this kernel has no net.core.nothing"),
        ("name: net.core.somaxconn, value: '$(touch /tmp/x)'", "Invalid argument"),
    ],
)
def test_what_the_kernel_refuses_is_not_written(node, remedy, parameters, said):
    before = node.read("/etc/sysctl.conf")
    ran = remedy("apply", play(f"- sysctl: {{{parameters}}}"))
    assert ran.status == 1
    assert said in ran.tasks()[0]["message"]
    assert node.read("/etc/sysctl.conf") == before
    node.run("test ! -e /tmp/x")


def test_a_key_of_a_module_that_is_not_loaded_can_be_kept_for_later(node, remedy):
    ran = remedy("apply", play("- sysctl: {name: net.later.key, value: 1, ignoreerrors: true}"))
    assert ran.status == 0, ran
    assert node.read("/etc/sysctl.conf").endswith(b"\nnet.later.key=1\n")


def test_a_rollback_leaves_a_value_that_was_set_since(node, remedy):
    assert remedy("apply", play("- sysctl: {name: net.core.somaxconn, value: 5000}")).status == 0
    node.run("sysctl -w net.core.somaxconn=777")
    assert "conflict: sysctl net.core.somaxconn" in remedy("rollback").stdout
    assert live(node, "net.core.somaxconn") == ["777"]
