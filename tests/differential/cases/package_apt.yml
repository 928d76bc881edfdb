start: {packages: [python3-apt]}
prepare: tests.system.repositories:serve_debs
ignore: [/var/cache/apt, /var/lib/apt, /var/lib/dpkg/status-old]
probes: [apt-mark showauto alpha beta gamma]
---
- hosts: all
  become: true
  tasks:
    - apt: {name: alpha=1.*, update_cache: true, install_recommends: false, allow_downgrade: true}
    - package: {name: [alpha, gamma]}
    - apt: name=letter
    - apt: {name: alpha, state: latest}
    - apt: {name: "gam*", state: absent, purge: true}
    - package: name=nowhere state=absent
    - {package: name=nowhere, ignore_errors: true}
