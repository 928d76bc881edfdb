# Ascend nodes on which PyTorch, vLLM, MindSpore or Paddle does not start, in a shell or in a container.
# docs/ascend-containers.md and docs/failures/paddle-on-ascend.md have the variables.

- name: Ascend training nodes
  hosts: "{{ job_group }}"
  become: true
  vars:
    job_group: "{{ 'ascend' if 'ascend' in groups else 'all' }}"
  vars_files: [vars/common.yml]
  tasks:
    - import_tasks: tasks/ascend-guard.yml

    - name: Paddle and its NPU plug-in are installed
      pip:
        name: ["paddlepaddle=={{ release }}", "paddle-custom-npu=={{ release }}"]
        interpreter: "{{ job_python }}"
        extra_args: "{{ pip_args | default(omit) }}"
        umask: "0022"
      vars: {release: "{{ paddle_version | default('3.0.0') }}"}
      become_user: "{{ job_user }}"
      environment: {PATH: "{{ job_path }}"}
      tags: [never, paddle]

    - name: The packages that Paddle's suites import are installed
      pip:
        name: >-
          {{ paddle_packages | default(
               ['scikit-image', 'albumentations', 'pyclipper', 'shapely', 'lmdb', 'rapidfuzz', 'visualdl']) }}
        interpreter: "{{ job_python }}"
        extra_args: "{{ pip_args | default(omit) }}"
        umask: "0022"
      become_user: "{{ job_user }}"
      environment: {PATH: "{{ job_path }}"}
      tags: [never, paddle, paddle-package-missing]

    - import_tasks: tasks/network.yml

    - name: Every place has CANN
      job_cann: {package: cann}
      tags: [cann-env-missing, atb-env-missing]

    - name: Every place that needs ATB has it
      job_cann: {package: atb}
      tags: atb-env-missing

    - name: Paddle can use several NPUs
      job_variables: {of: paddle-npu}
      tags: [xccl-backend-unset, paddle]

    - name: The training accounts can open the NPUs
      job_devices:
      tags: device-permission

    - name: Training containers have their NPUs and the driver
      job_containers:
      tags: device-not-in-container

    - import_tasks: tasks/limits.yml
    - import_tasks: tasks/network-checks.yml

    - name: Every chip is healthy
      check_ascend: {topic: chips}
      tags: device-fault

    - name: Paddle's own test passes
      check_command:
        cmd: "{{ job_python | quote }} -c 'import paddle; paddle.utils.run_check()'"
        expect: PaddlePaddle is installed successfully!
        user: "{{ job_user }}"
        timeout: 600
      environment: {PATH: "{{ job_path }}"}
      tags: [never, smoke]
