"""A trial shell starts with the PATH that the node's own sshd gives."""

import pytest

from remedy.facts.shell import SshdPaths

SBIN_FIRST = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
# Debian's for ordinary users, and one as long in RHEL 8's manner.
COMPILED, OTHER = "/usr/local/bin:/usr/bin:/bin:/usr/games", "/usr/local/bin:/usr/bin:/usr/local/sbin"
PLAYBOOK = """
    - hosts: node1
      become: {become}
      tasks:
        - check_command: {{cmd: vendor-tool, user: ops}}
"""


@pytest.mark.parametrize(
    ("roots", "others"),
    [
        (f"{SBIN_FIRST}:/sbin:/bin", COMPILED),
        (SBIN_FIRST, "/usr/local/bin:/usr/bin"),  # RHEL 7
        (SBIN_FIRST, "/usr/local/bin:/usr/bin:/usr/local/sbin:/usr/sbin"),  # RHEL 8
        (f"{SBIN_FIRST}:/sbin:/bin", f"{SBIN_FIRST}:/sbin:/bin:/usr/games"),
    ],
)
def test_root_s_is_told_from_the_others(roots, others):
    for order in ([roots, others], [others, "no such bin:/%s", roots]):
        assert SshdPaths().parse([path.encode() for path in order]) == [roots, others]


@pytest.mark.parametrize("program", ["/usr/sbin/sshd", "/opt/sshd"])
def test_a_tool_in_an_sbin_folder_is_found_where_ssh_finds_it(lab, node, remedy, program):
    node.write("/usr/local/sbin/vendor-tool", "#!/bin/sh\n", mode=0o755)
    playbook = PLAYBOOK.format(become=program != "/usr/sbin/sshd")
    assert (lab.ssh(node, "vendor-tool").returncode, remedy("audit", playbook).status) == (127, 3)

    node.run(f"""set -e
        sed 's|{COMPILED}|{OTHER}|' /usr/sbin/sshd >/tmp/sshd; install /tmp/sshd {program}
        pid=$(</run/sshd.pid); kill $pid; while kill -0 $pid 2>/dev/null; do sleep 0.01; done
        {program}; until [ -s /run/sshd.pid ]; do sleep 0.01; done
    """)
    assert (lab.ssh(node, "vendor-tool").returncode, remedy("audit", playbook).status) == (0, 0)
