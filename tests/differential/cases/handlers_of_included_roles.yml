files:
  roles/db/tasks/main.yml: "- debug: msg=db\n"
  roles/db/handlers/main.yml: "- {name: restart, debug: {msg: 'db {{ port | d(0) }}'}}\n- {listen: topic, debug: msg=db}\n"
  imports.yml: "- import_role: name=db\n"
---
- hosts: all
  handlers: &own
    - {name: restart, debug: msg=own}
    - {listen: topic, debug: msg=own}
  tasks:
    - {include_role: name=db, when: false}
    - {include_tasks: imports.yml, when: false}
    - {include_role: name=db, loop: []}
    - {debug: msg=x, changed_when: true, notify: [restart, topic]}
- hosts: all
  handlers: *own
  tasks:
    - {debug: msg=x, changed_when: true, notify: [restart, topic]}
    - meta: flush_handlers
    - {include_role: name=db, vars: {port: 1}}
    - {include_role: name=db, vars: {port: 2}, when: false}
    - {debug: msg=x, changed_when: true, notify: [restart, topic]}
- hosts: all
  tasks:
    - {include_role: name=db, when: false}
    - {debug: msg=x, notify: restart}
