- name: Jobs have shared memory
  job_shared_memory: {containers: true}
  tags: [shm-too-small, shm-not-writable]

- name: Jobs may lock memory
  job_limit: {limit: memlock}
  tags: memlock-too-low

- name: Jobs may open many files
  job_limit: {limit: nofile}
  tags: nofile-too-low
