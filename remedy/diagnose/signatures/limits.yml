# Shared memory, locked memory and file descriptors, as the programs that run out of them put it.
signatures:
  - id: shm-relayed
    unless: [shm-denied]
    likely: shm-too-small
    patterns:
      - 'Error while \w+(?: to)? shared memory segment|failed to create shared memory file'
      - "not enough space for .*(?:/dev/shm|shared.memory|segment)|Couldn't allocate shared memory|check shared memory limits"
      - 'could not resize shared memory|No space left.*(?:shared[ _]memory|\bshm\b)'
      - '(?:Error|Exception)\b.*(?:--shm-size|(?:increase|raise) .{0,24}shared memory (?:size|limit))'
      - 'Memory map failed when (?:create|rebuild)|storage space in /dev/shm|exceeds memory available in /dev/shm|exceeds /dev/shm size'
      - 'Failed to increase the shared memory pool|Unable to initialize shared memory key|shm_open.*No space'
    except: ['nccl-\w+ .*No such file']
    example: 'NCCL WARN Error while attaching to shared memory segment /dev/shm/nccl-a1 (size 9637888)'
  - id: shm-no-space
    with: [shm-frames]
    possible: [shm-too-small]
    patterns: ['No space left on device']
    example: 'OSError: [Errno 28] No space left on device'
  - id: shm-frames
    patterns: ['SemLock|interprocess|SharedMemory|multiprocessing/(?:heap|shared_memory|synchronize)\.py|_multiprocessing_helpers|pandarallel|memmapping|_share_fd_|_new_shared|shm\.(?:h|cc):']
    example: 'sl = self._semlock = _multiprocessing.SemLock('
  # Ray says this and carries on, slowly.
  - id: shm-is-small
    symptom: true
    with: [crashed, nccl-link-failed, bus-error]
    possible: [shm-too-small]
    patterns: ['/dev/shm has only \d{1,9} bytes|SHMEM allocation limit is set to the default']
    example: 'WARNING: The object store is using /tmp instead of /dev/shm because /dev/shm has only 67108864 bytes available.'
  - id: nccl-failed-in-shm
    symptom: true
    possible: [shm-too-small]
    patterns: ['CCL INFO \S*shm\w*\.(?:h|cc|cu):\d+ -> 2\b']
    example: 'NCCL INFO include/shm.h:41 -> 2'
  - id: sigbus
    symptom: true
    possible: [shm-too-small]
    patterns: ['(?:with|on|by|caught|received) signal\W{1,3}7(?:$|[^\w.]|\.\D)|signal\W{1,4}-7\b|总线错误']
    example: 'the shard was shut down with signal 7'
  # A bus error ends a worker with a signal, not with a status.
  - id: loader-worker-left
    patterns: ['exited unexpectedly with exit code [1-9]\. ']
    example: 'DataLoader worker (pid 71) exited unexpectedly with exit code 1. Details are lost'
  - id: loader-worker-died
    symptom: true
    unless: [loader-worker-left]
    possible: [shm-too-small, nofile-too-low]
    patterns: ['DataLoader worker \(pid.*exited unexpectedly|DataLoader \d+ workers exit unexpectedly']
    example: 'RuntimeError: DataLoader worker (pid(s) 71) exited unexpectedly'
  - id: loader-thread-died
    symptom: true
    unless: [shm-reason-given]
    possible: [nofile-too-low, shm-too-small]
    patterns: ['Error: Pin memory thread exited unexpectedly|, in recvfds']
    example: 'RuntimeError: Pin memory thread exited unexpectedly'
  - id: triton-stub-died
    symptom: true
    possible: [shm-too-small]
    patterns: ['Stub process (?:\S+ )?is (?:unhealthy|not healthy)']
    example: 'Stub process is unhealthy and it will be restarted'
  - id: memlock-relayed
    likely: memlock-too-low
    patterns:
      - 'Please set max locked memory|"memlock" limits are set|Memlock limit: +\d|(?:error|fail).*(?:RLIMIT_MEMLOCK|ulimit -l)'
      - '(?:ibv_|mlx5dv_|fi_mr_|rdma_create|\bmlock|NET/OFI)\w*.*(?:Cannot allocate memory|ENOMEM)'
      - "(?:Couldn't|Unable to|Failed to) (?:create (?:CQ|QP)|register (?:MR|memory))"
    example: "ibv_reg_mr(address=0x7f00, length=4096) failed : Please set max locked memory (ulimit -l) to 'unlimited'"
  - id: nofile-relayed
    likely: nofile-too-low
    patterns:
      - '\bEMFILE\b|ERR_SYS_LIMITS_(?:PIPES|SOCKETS|FILES)|max open files limit \(ulimit -n\)|limit on (?:the )?number of (?:files|pipes|network connections)'
      - '(?:errno|os error)\W{1,3}24\b|No file descriptors available|TooManyOpenFiles|Too may open files|filedescriptor out of range in select|打开的文件过多'
    example: 'accept failed: EMFILE'
  - id: limit-not-raised
    symptom: true
    possible: [nofile-too-low, memlock-too-low]
    patterns: ['not allowed to raise maximum limit|current limit exceeds maximum limit']
    example: 'ValueError: not allowed to raise maximum limit'
  - id: nccl-cannot-accept
    symptom: true
    unless: [trained-a-while, ended-well]
    possible: [nofile-too-low, nccl-wrong-interface]
    patterns: ['Accept failed: Bad file descriptor']
    example: 'NCCL WARN socketTryAccept: Accept failed: Bad file descriptor'
  # PyTorch leaves the reason out. Opening takes a descriptor, and no space yet.
  - id: shm-not-opened
    unless: [shm-reason-given]
    possible: [nofile-too-low, shm-too-small]
    patterns: ['unable to open shared memory object <\S+> in read-write mode']
    example: 'RuntimeError: unable to open shared memory object </torch_7_1> in read-write mode'
  - id: shm-reason-given
    patterns: ['in read-write mode: \w']
    example: 'unable to open shared memory object </torch_7_1> in read-write mode: Permission denied (13)'
