files: {files/tree/a.conf: "a\n", files/tree/sub/b.sh: "b\n"}
controller: mkdir -p files/tree/empty files/tree/only/empty
setup: mkdir -p /srv/d/sub /srv/d/empty /srv/d/only/empty
---
- hosts: all
  become: true
  tasks:
    - copy: {src: tree/, dest: /srv/d, owner: ops, group: ops, directory_mode: "0700"}
