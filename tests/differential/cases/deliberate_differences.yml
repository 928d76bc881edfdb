# Rows of the table in docs/playbooks.md. `-` is what Ansible leaves, and `+` what remedy does.
setup: |
  cd /srv; mkdir tree; ln -s ../outside tree/link; ln -s target link; echo old | tee outside target >several
  printf 'a=1\r\nb=1\r\n' | tee line >replace; printf a=1 >unended; printf '# BEGIN\nmine\n' >lone
differs:
  - ^-node1 /srv/decimal directory 1204
  - ^\+node1 /srv/decimal directory 0644
  - ^-node1 /srv/line .* b'a=2\\nb=1(\\r)?\\n'
  - ^\+node1 /srv/line .* b'a=2\\r\\nb=1\\r\\n'
  - ^-node1 /srv/replace .* b'a=2\\nb=1\\n'
  - ^\+node1 /srv/replace .* b'a=2\\r\\nb=1\\r\\n'
  - ^-node1 /srv/unended .* b'a=2\\n'
  - ^\+node1 /srv/unended .* b'a=2'
  - ^-node1 /srv/link file .* b'new'
  - ^\+node1 /srv/link link
  - ^-.*playbook.yml:8 (changed|ok)
  - ^\+.*playbook.yml:8 failed
  - ^-node1 /srv/outside file 0700
  - ^\+node1 /srv/outside file 0644
  - ^-node1 /srv/several .* b'old\\na\\nb\\na\\nb\\n'
  - ^\+node1 /srv/several .* b'old\\na\\nb\\n'
  - ^-node1 /srv/lone .* b'# BEGIN\\nmine\\n# BEGIN
  - ^\+node1 /srv/lone .* b'# BEGIN\\nmine\\n'
  - ^-.*playbook.yml:(10|11) (changed|ok)
  - ^\+.*playbook.yml:(10 ok|11 failed)
  - ^-.*playbook.yml:(12|13) changed
  - ^\+.*playbook.yml:(12|13) ok
  - ^-.*playbook.yml:14 ok 3.1$
  - ^\+.*playbook.yml:14 ok 3.10$
---
- hosts: all
  become: true
  tasks:
    - file: {path: /srv/decimal, state: directory, mode: 644}
    - lineinfile: {path: /srv/line, regexp: ^a=, line: a=2}
    - replace: {path: /srv/replace, regexp: ^a=1, replace: a=2}
    - lineinfile: {path: /srv/unended, regexp: ^a=, line: a=2}
    - {copy: {content: new, dest: /srv/link}, ignore_errors: true}
    - file: {path: /srv/tree, recurse: true, mode: "0700"}
    - lineinfile: {path: /srv/several, line: "a\nb"}
    - {blockinfile: {path: /srv/lone, marker: "# {mark}", block: x}, ignore_errors: true}
    - file: {path: /srv/brief, state: directory}
    - file: {path: /srv/brief, state: absent}
    - {debug: "msg={{ python }}", vars: {python: 3.10}}
