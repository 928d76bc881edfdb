# A Paddle parameter-server job ("grpc error: Deadline Exceeded"), on the machines or containers in the groups
# `pservers` and `trainers`. docs/failures/paddle-parameter-server.md has the variables.

- name: Paddle's parameter servers and trainers
  hosts: "{{ job_group }}"
  become: true
  vars:
    # Without the two groups, a single machine is both.
    has_roles: "{{ 'pservers' in groups or 'trainers' in groups }}"
    job_group: "{{ 'pservers:trainers' if has_roles else 'all' }}"
    rendezvous_port: "{{ paddle_port | default(6174) }}"
    # fleet's launcher meets over Gloo.
    training_libraries: "{{ 'paddle-ps, gloo' if paddle_launcher | default(false) | bool else 'paddle-ps' }}"
  vars_files: [vars/common.yml]
  tasks:
    - name: This node has a role in the job
      assert:
        that: groups.pservers | default([]) and groups.trainers | default([]) if has_roles else groups.all | length == 1
        fail_msg: >-
          the job needs a server and a trainer, so nothing was changed;
          put the nodes in the inventory's groups `pservers` and `trainers`
      tags: always

    - import_tasks: tasks/network.yml
      tags: rpc-deadline # a name, a port or a proxy is the usual reason for it

    - name: A trainer has time to wait for the slowest
      job_variables: {of: paddle-ps}
      tags: rpc-deadline

    - name: paddle-ps-start runs a job in the node's role, servers first
      paddle_ps_start:
        src: ../templates/paddle-ps-start.j2
        servers: "{{ 'pservers' if has_roles else 'all' }}"
        trainers: "{{ 'trainers' if has_roles else 'all' }}"
        port: "{{ rendezvous_port }}"
        deadline: "{{ paddle_rpc_deadline | default(omit) }}"
        for_launcher: "{{ paddle_launcher | default(false) }}"
      tags: paddle-env-missing

    - import_tasks: tasks/network-checks.yml

    - name: A small job trains on the servers and trainers
      check_command:
        cmd: /usr/local/bin/paddle-ps-start {{ job_python | quote }} -c {{ lookup('file', 'paddle_ps_job.py') | quote }}
        user: "{{ job_user }}"
        timeout: 600
      environment: {PATH: "{{ job_path }}"}
      tags: [never, smoke]
