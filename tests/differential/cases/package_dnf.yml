start: {system: redhat}
prepare: tests.system.repositories:serve_rpms
ignore: [/srv/rpms, /root/rpmbuild, /var/lib/rpm, /var/lib/dnf, /var/cache/dnf]
probes: [rpm -qa | sort]
---
- hosts: all
  become: true
  tasks:
    - dnf: {name: alpha-1.0, use_backend: dnf4}
    - dnf: {name: [letter, alpha], use_backend: dnf4}
    - yum: {name: alpha, state: latest, use_backend: dnf4}
    - dnf: {name: alpha-1.0, use_backend: dnf4}
    - dnf: {name: alpha, state: absent, use_backend: dnf4}
    - {dnf: {name: nowhere, use_backend: dnf4}, ignore_errors: true}
