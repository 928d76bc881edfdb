setup: |
  mkdir /srv/c; cd /srv/c; mkdir -m 700 closed
  ln -s self self; ln -s two one; ln -s ../c/one two; ln -s one into; ln -s self/x below; ln -s closed/x shut
---
- hosts: all
  tasks:
    - {stat: "path=/srv/c/{{ item }}", loop: [self, one, into, below, shut], register: found}
    - debug: msg="{{ item.stat.islnk }} {{ item.stat.lnk_target }} {{ item.stat.lnk_source }} {{ item.stat.readable }}"
      loop: "{{ found.results }}"
    - {stat: path=/srv/c/self follow=true, ignore_errors: true}
