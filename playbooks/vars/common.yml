# For the smoke tests and packages. The names before `| default` are yours to set, in the inventory or with -e.

job_user: "{{ [training_user | default(facts.system.user)] | flatten | join(',') | split(',') | first }}"
job_python: "{{ training_python | default('python3') }}"
# conda and venvs are on the PATH only at the prompt.
job_path: "{{ facts.system.shell_values.PATH | first }}"
