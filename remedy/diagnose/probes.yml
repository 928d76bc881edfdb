# Checks that `remedy diagnose -i` adds to a shipped playbook's own, for the names and ports that the log was
# reaching for.
- hosts: all
  become: true
  tasks:
    - name: The names in the log resolve
      check_that:
        that: unresolved == []
        fail_msg: "{{ unresolved | join(', ') }}: no such name"
      vars:
        unresolved: "{{ facts.network.resolved[log_names] | dict2items | rejectattr('value') | map(attribute='key') | list }}"
      when: log_names
      tags: name-unresolved

    - name: Peers connect to the ports in the log
      check_reachable: {group: "{{ job_group }}", ports: "{{ log_ports }}", by_name: false}
      when: log_ports
      tags: port-blocked
