setup: |
  mkdir -p /srv/l/tree/sub /srv/l/outside/deep /srv/l/merged; cd /srv/l
  echo a >tree/a; echo b >outside/deep/b; chmod 750 outside/deep; echo old >merged/alias
  ln -s a tree/alias; ln -s ../../outside tree/sub/folder; ln -s ../tree/a outside/back
---
- hosts: all
  become: true
  tasks:
    - copy: {src: /srv/l/tree/, dest: /srv/l/files, remote_src: true, local_follow: true}
    - copy: {src: /srv/l/tree/, dest: /srv/l/merged, remote_src: true, local_follow: true}
    - {copy: {src: /srv/l/tree/, dest: /srv/l/links, remote_src: true, local_follow: false}, changed_when: false}
    - {copy: {src: /srv/l/tree/, dest: /srv/l/unsaid, remote_src: true}, changed_when: false}
