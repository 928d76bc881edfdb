# An example cluster. Copy it, put in your own nodes, and delete the groups that you do not have:
#
#   remedy inventory -i inventory/cluster.yml
#   remedy audit ascend -i inventory/cluster.yml
#
# The names and addresses here are reserved for examples, and reach nothing.
all:
  vars:
    # ~/.ssh/config and ssh-agent apply too, so often none of these is needed.
    ansible_user: ops
    # ansible_port: 22
    # ansible_ssh_private_key_file: ~/.ssh/cluster

    # The network that training traffic must use. Without it, any network on which a job starts will do.
    cluster_subnet: 198.51.100.0/24

  children:
    ascend:
      hosts:
        # Peers know a node by the name on the left; remedy logs in at ansible_host.
        npu01: {ansible_host: 192.0.2.11}
        npu02: {ansible_host: 192.0.2.12}
        # cluster_address names one node's training address, and wins over cluster_subnet.
        npu03: {ansible_host: 192.0.2.13, cluster_address: 203.0.113.13}

    nvidia:
      hosts:
        # A range, of names that already resolve.
        gpu[01:04].cluster.example:

    # Roles in a parameter-server job. A node may be in several groups.
    pservers:
      hosts:
        ps0: {ansible_host: 192.0.2.31}
    trainers:
      children:
        nvidia:

    # A running container is a host too, and needs no sshd.
    containers:
      hosts:
        npu01-train:
          ansible_connection: docker
          ansible_host: train # the container's name
          ansible_user: root # the user inside it
          remedy_via: npu01 # the node that runs it; leave out for this machine
