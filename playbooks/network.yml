# Any Linux nodes that train together: names, interfaces, firewall, proxy and shared memory.
# The other playbooks import the same two task files. docs/rehearsal.md has the variables.

- name: The cluster's network
  hosts: "{{ job_group }}"
  become: true
  vars:
    job_group: all
  vars_files: [vars/common.yml]
  tasks:
    - name: This is a Linux node
      assert:
        that: ansible_system == 'Linux'
        fail_msg: not a Linux node, so nothing was changed
      tags: always

    - import_tasks: tasks/network.yml

    - name: Jobs have shared memory
      job_shared_memory:
      tags: [shm-too-small, shm-not-writable]

    - import_tasks: tasks/network-checks.yml

    - name: A Gloo all-reduce runs across the nodes
      check_command:
        cmd: "{{ job_python | quote }} -c {{ lookup('file', 'gloo_all_reduce.py') | quote }}"
        user: "{{ job_user }}"
        timeout: 300
      environment:
        PATH: "{{ job_path }}"
        MASTER_ADDR: "{{ ansible_play_batch | first }}"
        MASTER_PORT: "{{ smoke_port | default(29599) }}"
        WORLD_SIZE: "{{ ansible_play_batch | length }}"
        RANK: "{{ ansible_play_batch.index(inventory_hostname) }}"
      tags: [never, smoke]
