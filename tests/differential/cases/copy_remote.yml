setup: |
  mkdir -p /srv/r/tree/sub /srv/r/into /srv/r/merged; cd /srv/r; echo secret >key; chmod 600 key
  echo a >tree/a; echo b >tree/sub/b; chmod 750 tree/sub/b; chmod 700 tree/sub; echo old >merged/a
differs:  # the copy of a closed file stays closed
  - ^-node1 /srv/r/plain file 0644
  - ^\+node1 /srv/r/plain file 0600
---
- hosts: all
  become: true
  tasks:
    - copy: {src: /srv/r/key, dest: /srv/r/plain, remote_src: true}
    - copy: {src: /srv/r/key, dest: /srv/r/into, remote_src: true, mode: preserve}
    - copy: {src: /srv/r/key, dest: /srv/r/tree/a, remote_src: true, force: false}
    - copy: {src: /srv/r/tree, dest: /srv/r/into, remote_src: true}
    - copy: {src: /srv/r/tree/, dest: /srv/r/merged, remote_src: true}
    - copy: {src: /srv/r/tree/, dest: /srv/r/fresh, remote_src: true, owner: ops}
    - copy: {src: /srv/r/tree/sub, dest: /srv/r/nested/, remote_src: true}
    - copy: {src: /srv/r/missing, dest: /srv/r/x, remote_src: true}
      ignore_errors: true
