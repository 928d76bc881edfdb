setup: ip link add mgmt type veth peer name roce-a
args: [-u, ops]
---
- hosts: all
  gather_facts: true
  tasks:
    - debug: msg="{{ ansible_user_id }} {{ ansible_user_dir }} {{ ansible_env.HOME }} {{ ansible_env.SUDO_USER | d('-') }}"
    - {debug: "msg={{ ansible_user_uid }}", become: true}
    - {file: "path={{ ansible_env.HOME }}/made state=directory", become: true}
    - debug: msg="{{ ansible_mgmt.mtu | d(0) }} {{ ansible_facts.roce_a.device | d('-') }} {{ 'mgmt' in ansible_facts | list }}"
    - debug: msg="{{ ansible_user | d('-') }} {{ ansible_ssh_user | d('-') }} {{ ansible_ssh_host | d('-') }}"
    - debug: msg="{{ ansible_connection | d('-') }}"
    - debug: msg="{{ (hostvars.node1 | to_json | from_json).inventory_hostname }}"
    - {debug: "msg={{ ansible_index_var }}", loop: [1], loop_control: {index_var: at}}
- hosts: all
  become: true
  become_user: daemon
  gather_facts: true
  tasks:
    - debug: msg="{{ ansible_user_id }} {{ ansible_env.HOME }}"
- hosts: all
  become: true
  gather_facts: true
  tasks:
    - debug: msg="{{ ansible_user_id }} {{ ansible_env.HOME }} {{ ansible_env.SUDO_USER }}"
