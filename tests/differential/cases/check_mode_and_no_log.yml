---
- hosts: all
  become: true
  tasks:
    - {command: echo word, check_mode: false, register: looked}
    - {copy: {content: "{{ looked.stdout }}\n", dest: /srv/hidden, mode: "0644"}, no_log: true, register: hidden}
    - {lineinfile: path=/srv/hidden2 line=x create=true, check_mode: false, diff: false}
    - debug: msg="{{ hidden is changed }}"
    - {command: "false", no_log: true, ignore_errors: true}
