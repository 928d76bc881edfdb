# Ascend jobs that run on one card and fail on several ("Init plugin so failed, ret = 1343225860"): one rank table,
# ports, HCCL's variables, and versions that agree. docs/failures/hccl-init.md has the variables.

- name: HCCL across Ascend nodes
  hosts: "{{ job_group }}"
  become: true
  vars:
    job_group: "{{ 'ascend' if 'ascend' in groups else 'all' }}"
    job_rank_table: "{{ rank_table_file | default('/etc/hccl/rank_table.json') }}"
    job_hostfile: "{{ job_rank_table | dirname }}/hostfile"
    # What HCCL accepts: whole numbers from, to.
    hccl_ranges:
      HCCL_BUFFSIZE: [1, 65535] # MiB; more than a card's memory is a count of bytes
      HCCL_CONNECT_TIMEOUT: [120, 7200]
      HCCL_IF_BASE_PORT: [1024, 65520]
      HCCL_WHITELIST_DISABLE: [0, 1]
    debug_logging: {ASCEND_GLOBAL_LOG_LEVEL: 0, ASCEND_SLOG_PRINT_TO_STDOUT: 1}
  vars_files: [vars/common.yml, vars/ascend.yml]
  tasks:
    - import_tasks: tasks/ascend-guard.yml
    - import_tasks: tasks/network.yml

    - name: No other program is handed one of HCCL's ports
      sysctl:
        name: net.ipv4.ip_local_reserved_ports
        value: "{{ job_hccl_ports }}"
        append: true
        sysctl_file: /etc/sysctl.d/90-remedy-hccl.conf
      tags: port-in-use

    - name: HCCL uses the cluster interface
      shell_env:
        user: "{{ node_shells }}"
        exports: {HCCL_SOCKET_IFNAME: "={{ job_interface }}"}
      when: hccl_env.HCCL_SOCKET_IFNAME is undefined
      tags: hccl-no-interface

    - name: No HCCL_IF_IP outvotes that
      shell_env: {user: "{{ job_user }}", unset: HCCL_IF_IP}
      when:
        - hccl_env.HCCL_IF_IP is undefined and networked
        - facts.system.shell_values.HCCL_IF_IP | difference([facts.network.cluster.address])
      tags: hccl-no-interface

    - name: HCCL's default replaces a value that it would refuse
      shell_env: {user: "{{ job_user }}", unset: "{{ item.key }}"}
      loop: "{{ hccl_ranges | dict2items }}"
      loop_control: {label: "{{ item.key }}"}
      vars:
        found: "{{ facts.system.shell_values[item.key] }}"
        accepted: >-
          {{ found | select('match', '[0-9]+$') | map('int')
             | select('ge', item.value[0]) | select('le', item.value[1]) | list }}
      when: accepted | length < found | length and item.key not in hccl_env | default({})
      tags: hccl-env

    - name: Every shell has the variables in hccl_env
      shell_env: {user: "{{ job_user }}", exports: "{{ hccl_env }}"}
      when: hccl_env | default({})
      tags: hccl-env

    - name: Debug logging is on
      shell_env: {user: "{{ job_user }}", exports: "{{ debug_logging }}"}
      tags: [never, debug-on]

    - name: Debug logging is off
      shell_env: {user: "{{ job_user }}", absent: "{{ debug_logging | list }}"}
      tags: [never, debug-off]

    - import_tasks: tasks/network-checks.yml

    - name: The firmware fits the driver
      check_that:
        that: facts.ascend.firmware_compatible is not false
        fail_msg: >-
          the firmware is {{ facts.ascend.firmware_version }}, and driver {{ facts.ascend.driver_version }} takes
          {{ facts.ascend.firmware_ranges | map('join', ' to ') | join(' or ') }}
      tags: cann-version-mismatch

    - name: CANN is 5.0.4 or newer
      check_that:
        that: facts.ascend.cann_version is version('5.0.4', '>=')
        fail_msg: CANN is {{ facts.ascend.cann_version }}
      when: facts.ascend.cann_version
      tags: cann-version-mismatch

    - name: Versions that could not be read
      debug: {msg: "{{ unknown | join('; ') }}"}
      vars:
        unknown: "{{ [facts.ascend.driver_unknown, facts.ascend.firmware_unknown, facts.ascend.cann_unknown] | select | list }}"
      when: unknown
      tags: cann-version-mismatch

    - name: Every NPU's link is up
      check_that:
        that: facts.ascend.links_down == []
        fail_msg: "{{ facts.ascend.links_unknown or 'down on device ' ~ facts.ascend.links_down | join(', ') }}"
      when: not single_machine and 'hccn_tool' in facts.ascend.tools
      tags: npu-links

    # After the node's own checks, which share one request and have read most of what these compare.
    - name: All nodes have one driver, firmware and CANN
      check_same:
        group: "{{ job_group }}"
        value: >-
          driver {{ facts.ascend.driver_version or 'unknown' }},
          firmware {{ facts.ascend.firmware_version or 'unknown' }},
          CANN {{ facts.ascend.cann_version or 'unknown' }}
      when: not single_machine
      tags: cann-version-mismatch

    - name: All nodes have one NIC firmware
      check_same:
        group: "{{ job_group }}"
        value: "{{ facts.network.cluster.firmware or 'none' }}"
      when: not single_machine
      tags: nic-firmware

    - name: All NPUs have one TLS switch
      check_same:
        group: "{{ job_group }}"
        value: >-
          {{ 'no hccn_tool' if 'hccn_tool' not in facts.ascend.tools
             else none if facts.ascend.tls_state == 'mixed' else facts.ascend.tls_state }}
        unknown: "{{ facts.ascend.tls_unknown or 'TLS is on for some of its NPUs and off for others' }}"
      tags: tls-mismatch

    # Last, because a table that would be short stops the node, and the checks above may say why.
    - name: One rank table is on every node
      rank_table:
        group: "{{ job_group }}"
        dest: "{{ job_rank_table }}"
        devices: "{{ hccl_devices | default(none) }}"
        version: "{{ rank_table_version | default('auto') }}"
      register: table
      tags: rank-table-invalid

    - name: Every shell knows the rank table
      shell_env:
        user: "{{ job_user }}"
        exports: {RANK_TABLE_FILE: "{{ job_rank_table }}"}
      tags: rank-table-invalid

    - name: mpirun's hostfile has the table's order
      copy: {content: "{{ table.hostfile }}", dest: "{{ job_hostfile }}", mode: "0644"}
      tags: rank-table-invalid

    - name: hccl-mpirun starts a job on every NPU
      template: {src: ../templates/hccl-mpirun.j2, dest: /usr/local/bin/hccl-mpirun, mode: "0755"}
      vars: {rank_table: "{{ job_rank_table }}", hostfile: "{{ job_hostfile }}", ranks: "{{ table.ranks }}"}
      tags: rank-table-invalid

    - name: To start a job
      debug:
        msg: >-
          mpirun --hostfile {{ job_hostfile }} -n {{ table.ranks }} -x RANK_TABLE_FILE COMMAND,
          or hccl-mpirun COMMAND, which hands on your HCCL_* and logging variables too
      tags: rank-table-invalid

    - name: MindSpore's init() succeeds on every NPU
      check_command:
        cmd: "{{ job_python | quote }} -c {{ lookup('file', 'mindspore_init.py') | quote }} {{ inventory_hostname | quote }}"
        user: "{{ job_user }}"
        timeout: 600
      environment: {PATH: "{{ job_path }}"}
      tags: [never, smoke]
