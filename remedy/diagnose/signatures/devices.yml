# Causes that every kind of accelerator has. The vendors' own wordings are in nvidia, gpu-start and ascend.yml.
causes:
  - id: shm-too-small
    title: /dev/shm is too small
    why: >-
      NCCL and data loaders pass tensors between processes through /dev/shm. Docker gives a container 64 MiB
      of it, and a job wants 1 GiB or more.
    playbooks: [{name: ascend, action: fixes, when: ascend}, {name: nccl, action: fixes}]
    advice: Start the container with --shm-size=16g or --ipc=host; in Kubernetes, mount a memory emptyDir there.
  - id: memlock-too-low
    title: The limit on locked memory is too low
    why: >-
      RDMA pins its queues and buffers in memory, which counts against `ulimit -l`. Containers and systemd
      services, Slurm's among them, do not read limits.conf.
    playbooks: [{name: ascend, action: fixes, when: ascend}, {name: nccl, action: fixes}]
    advice: Set memlock to unlimited in limits.conf, with --ulimit memlock=-1, or with LimitMEMLOCK=infinity.
  - id: nofile-too-low
    title: The limit on open files is too low
    why: >-
      Every peer's socket and every shared tensor takes a file descriptor. The job has used all that
      `ulimit -n` allows.
    playbooks: [{name: ascend, action: fixes, when: ascend}, {name: nccl, action: fixes}]
    advice: Raise nofile in limits.conf, with --ulimit nofile=1048576, or with LimitNOFILE.
  - id: device-not-in-container
    title: The job sees no accelerator
    why: >-
      The device files or the driver's libraries are missing where the job runs, as in a container that was
      created without them. Or CUDA_VISIBLE_DEVICES or ASCEND_RT_VISIBLE_DEVICES is empty or names no device.
    playbooks: [{name: ascend, action: fixes, when: ascend}, {name: nccl, action: fixes}]
    advice: >-
      Unset the job's CUDA_VISIBLE_DEVICES or ASCEND_RT_VISIBLE_DEVICES, or list devices that it has. Create
      the container with --gpus all, or on Ascend with /dev/davinci*, /dev/devmm_svm, /dev/hisi_hdc and the
      driver's mounts. Outside a container, install the driver.
  - id: device-permission
    title: The user may not open the device
    why: >-
      The device files belong to a group that the job's user is not in. The driver resets their mode at every
      start, so chmod does not last.
    playbooks: [{name: ascend, action: fixes, when: ascend}]
    advice: Add the user to the devices' group (HwHiAiUser on Ascend, often video on NVIDIA) and log in again.
  - id: device-busy
    title: Another process holds the device
    why: >-
      An NPU serves one container at a time, and a GPU in exclusive mode one process. An earlier job or
      another container still has it.
    advice: Find the holder with `npu-smi info` or `nvidia-smi`, stop it, and wait ten seconds.
  - id: device-fault
    title: An accelerator reports a hardware fault
    why: >-
      The device fell off the bus or met an error that it cannot correct. No setting of the job repairs that.
    playbooks: [{name: ascend, action: checks, when: ascend}]
    advice: Drain the node, read the Xid lines in `dmesg`, and reset or replace the device.

signatures:
  - id: device-file-denied
    likely: device-permission
    patterns:
      - '/dev/(?:nv[ihm][^e]|davinci|devmm_svm|hisi_hdc|kfd|accel|infiniband/).*(?:Permission denied|EACCES)|NvRm\w+.*Permission denied'
      - '/dev/(?:davinci|devmm_svm|hisi_hdc|kfd).*Operation not permitted|(?:nvidia|npu)-smi\W+Permission denied'
      - 'Permission denied\W+/dev/(?:nvidia|davinci|devmm_svm|hisi_hdc|kfd|accel|infiniband/)'
    example: 'open /dev/davinci0: Permission denied'
  - id: device-file-busy
    likely: device-busy
    patterns: ['/dev/(?:nvidia|davinci|accel|vfio/)\w*.{0,40}Device or resource busy|in use by another (?:client|process).*GPU|GPU.*in use by another (?:client|process)']
    example: 'open /dev/davinci0: Device or resource busy'
  - id: device-memory-taken
    possible: [device-busy]
    patterns:
      - 'Free memory on device .* on startup is less than|may be occupied by other processes|other process(?:es)? (?:is |are )?occupying'
      - 'Error in memory profiling\. Initial free memory'
    example: 'ValueError: Free memory on device (3.1/79.2 GiB) on startup is less than desired'

  # Start scripts try these tools on any machine and carry on.
  - id: device-tool-missing
    at_end: true
    possible: [device-not-in-container, driver-not-loaded, container-toolkit-missing]
    patterns:
      - '(?:nvidia|npu)-smi\W{1,4}(?:(?:command )?not found|No such file|未找到命令)|(?:No such file or directory|not found)\W+(?:nvidia|npu)-smi'
      - '(?:nvidia|npu)-smi.*exit (?:status|code)\W+127\b'
    example: 'bash: npu-smi: command not found'
  - id: device-tool-raised
    possible: [device-not-in-container, driver-not-loaded, container-toolkit-missing]
    unless: [made-progress]
    patterns: ['FileNotFoundError: .*directory\W+(?:nvidia|npu)-smi']
    example: "FileNotFoundError: [Errno 2] No such file or directory: 'nvidia-smi'"
  - id: device-count-printed
    at_end: true
    unless: [cpu-build, made-progress]
    symptom: true
    possible: [device-not-in-container, driver-not-loaded, driver-mismatch]
    patterns: ['(?:Num [GN]PUs Available|[GN]PU count)\W+0\s*$|no compatible GPUs were discovered']
    example: 'Num GPUs Available:  0'

  # Limits; limits.yml has more wordings
  - id: shm-full
    unless: [shm-denied]
    likely: shm-too-small
    patterns:
      - 'insufficient shared memory|out of shared memory|DataLoader (?:worker|process) .*(?:Bus error|SIGBUS)|bus error encountered in'
      - 'Error while creating shared memory segment|posix_fallocate failed ?: No space left|failed to extend /dev/shm'
      - '(?:shm_open|shared[ _]memory|\bshm\b).*No space left|No space left.*(?:/dev/shm|/psm_|/torch_)'
      - 'unable to (?:write to|resize) file </torch_|unable to allocate shared memory\(shm\)|\bMIE04E120208\b'
      - 'Not enough memory to write total of|mm_iface failed to allocate|fail.{0,20}(?:creat|allocat)\w* shared memory|shmget.*(?:failed|No space)'
      - '/dev/shm.*(?:too small|not enough|insufficient)|insufficient space in /dev/shm|shared memory .*(?:is not enough|insufficient)'
    example: 'RuntimeError: unable to write to file </torch_71_1234_0>: No space left on device (28)'
  - id: bus-error
    symptom: true
    possible: [shm-too-small]
    patterns: ['Bus error(?:$|[^:]|: [^s])|\bSIGBUS\b|undefined portion of a memory object|(?:code|status)\W{1,4}(?:-7|135)\b']
    example: 'traceback : Signal 7 (SIGBUS) received by PID 71'
  - id: memlock-verbs
    likely: memlock-too-low
    patterns:
      - 'ibv_(?:reg_mr|create_cq|create_qp)\w*(?:(?:\(.*\))? failed\s*$|.*Cannot allocate memory)'
      - "Couldn't allocate MR|(?:Unable|Failed) to (?:register|create CQ|create QP).*Cannot allocate memory"
      - 'locked memory limit.*too low|memlock limit.*too low|allocate some locked memory'
      - 'ERROR.*max locked memory limit'
    example: 'gpu1:50:61 [0] NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory'
  - id: memlock-warning
    with: [nccl-link-failed, memlock-verbs]
    likely: memlock-too-low
    patterns: ['RLIMIT_MEMLOCK is \d+']
    example: 'libibverbs: Warning: RLIMIT_MEMLOCK is 65536 bytes.'
  - id: too-many-files
    likely: nofile-too-low
    patterns: ['Too many open files|received 0 items of ancdata']
    example: 'OSError: [Errno 24] Too many open files'
