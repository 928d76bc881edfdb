# For the tasks that run a program. The names before `| default` are yours to set, in the inventory or with -e.

job_users: "{{ [training_user | default(facts.system.user)] | flatten | join(',') | regex_findall('[^, ]+') }}"
job_user: "{{ job_users | first }}"
job_python: "{{ training_python | default('python3') }}"
# conda and venvs are on the PATH only at the prompt.
job_path: "{{ facts.system.shell_values.PATH | first }}"
