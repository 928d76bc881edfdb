# Ascend jobs that run on one card and fail on several ("Init plugin so failed, ret = 1343225860"): the rank
# table, ports, HCCL's variables, and versions that agree. docs/failures/hccl-init.md has the variables.

- name: HCCL across Ascend nodes
  hosts: "{{ job_group }}"
  become: true
  vars:
    job_group: "{{ 'ascend' if 'ascend' in groups else 'all' }}"
  vars_files: [vars/common.yml]
  tasks:
    - import_tasks: tasks/ascend-guard.yml
    - import_tasks: tasks/network.yml

    - name: HCCL accepts its variables
      job_variables: {of: hccl}
      tags: hccl-env

    - name: No other program is handed one of HCCL's ports
      job_hccl_ports:
      tags: port-in-use

    - name: The rank table is right on every node
      job_rank_table: {launcher: ../templates/hccl-mpirun.j2}
      tags: rank-table-invalid

    - name: Debug logging is on
      job_logging: {debug: true}
      tags: [never, debug-on]

    - name: Debug logging is off
      job_logging: {debug: false}
      tags: [never, debug-off]

    - import_tasks: tasks/network-checks.yml

    - name: The firmware fits the driver, and all nodes have the same
      check_ascend: {topic: versions, group: "{{ job_group }}"}
      tags: cann-version-mismatch

    - name: All nodes use one CANN
      check_cann: {group: "{{ job_group }}"}
      tags: cann-version-mismatch

    - name: Every NPU's link is up
      check_ascend: {topic: links, group: "{{ job_group }}"}
      tags: npu-links

    - name: All NPUs have one TLS switch
      check_ascend: {topic: tls, group: "{{ job_group }}"}
      tags: tls-mismatch

    - name: MindSpore's init() succeeds on every NPU
      check_command:
        cmd: "{{ job_python | quote }} -c {{ lookup('file', 'mindspore_init.py') | quote }} {{ inventory_hostname | quote }}"
        user: "{{ job_user }}"
        timeout: 600
      environment:
        PATH: "{{ job_path }}"
        RANK_TABLE_FILE: "{{ rank_table_file | default('/etc/hccl/rank_table.json') }}"
      tags: [never, smoke]
