# The end of the network's tasks. These wait for the changes before them, so a play puts them after its own.

- name: The cluster interface has the MTU in cluster_mtu
  mtu: {mtu: "{{ cluster_mtu }}"}
  when: cluster_mtu is defined
  tags: mtu-mismatch

- name: A job would start
  check_job:
  tags:
    - name-unresolved
    - hostname-loopback
    - gloo-no-interface
    - nccl-no-interface
    - nccl-wrong-interface
    - hccl-no-interface
    - host-address
    - container-network
    - container-stopped
    - port-blocked
    - mtu-mismatch
    - nic-firmware

- name: A logout does not take a job's shared memory
  check_ipc: {user: "{{ job_users }}"}
  tags: ipc-removed
