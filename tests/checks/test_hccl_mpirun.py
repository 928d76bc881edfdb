"""The launcher that the playbook `hccl` installs, under Debian's MPICH and Open MPI."""

from pathlib import Path

import pytest

TEMPLATE = Path(__file__).parents[2] / "templates/hccl-mpirun.j2"
PLAYBOOK = f"""
    - hosts: nodes
      become: true
      tasks:
        - etc_hosts: {{group: nodes}}
        - copy: {{content: "node1 slots=2\\nnode2 slots=1\\n", dest: /etc/host file}}
        - template: {{src: {TEMPLATE}, dest: /usr/local/bin/hccl-mpirun, mode: "0755"}}
          vars: {{rank_table: /etc/rank table.json, hostfile: /etc/host file, ranks: 3}}
"""
RANK = """#!/bin/sh
echo "${PMI_RANK:-$OMPI_COMM_WORLD_RANK} $(hostname) $HCCL_IF_IP $HCCL_BUFFSIZE $RANK_TABLE_FILE $1"
"""


@pytest.mark.slow
def test_ranks_follow_the_table_and_each_node_keeps_its_own_address(lab, remedy):
    one, two = lab.start(2, packages=["mpich", "openmpi-bin"])
    assert (result := remedy("apply", PLAYBOOK)).status == 0, result
    for node in (one, two):
        node.write("/usr/local/bin/rank", RANK, mode=0o755)
        node.run(f"echo HCCL_IF_IP={node.address} >>/etc/environment")
        node.run("echo 'StrictHostKeyChecking accept-new' >/etc/ssh/ssh_config.d/lab.conf")
    one.run("ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519")
    two.write("/root/.ssh/authorized_keys", one.read("/root/.ssh/id_ed25519.pub"), mode=0o600)
    for flavour in ("mpich", "openmpi"):
        for node in (one, two):
            node.run(f"update-alternatives --set mpirun /usr/bin/mpirun.{flavour}")
        ranks = one.sh(f"cd /; HCCL_IF_IP={one.address} HCCL_BUFFSIZE=64 timeout 60 hccl-mpirun rank 'a  b'")
        assert sorted(ranks.splitlines()) == [
            f"{rank} {node.name} {node.address} 64 /etc/rank table.json a  b"
            for rank, node in enumerate((one, one, two))
        ], flavour
