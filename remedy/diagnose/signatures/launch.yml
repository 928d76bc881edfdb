# Launchers that log in to the other nodes (pdsh, DeepSpeed, mpirun), and what a job expects of every node.
causes:
  - id: ssh-between-nodes
    title: One node cannot log in to another
    why: >-
      mpirun, pdsh and DeepSpeed start the other ranks over ssh, where nobody can answer a prompt. The peer does
      not accept this account's key, its host key is unknown or has changed, or its sshd does not answer.
    advice: Make `ssh -o BatchMode=yes PEER true` work for the job's account, from the launching node to every node.
  - id: launcher-missing
    title: A command over ssh does not find the launcher or its Python
    why: >-
      `ssh host cmd` does not get the PATH of a prompt. A conda or venv line below the early return in .bashrc
      never runs for it, or the program is not installed on this node.
    advice: >-
      Move the PATH line to the top of ~/.bashrc, or start the program by its full path (mpirun takes --prefix),
      and install it at the same path on every node.
  - id: shm-not-writable
    title: The job may not write to /dev/shm
    why: >-
      Python's locks, data loaders and NCCL make files in /dev/shm. It is mounted read-only here, or its mode is
      not 1777.
    advice: Mount /dev/shm as a writable tmpfs with mode 1777.
  - id: ipc-removed
    title: The job's shared memory was removed while it ran
    why: >-
      With RemoveIPC=yes, logind deletes an account's semaphores and files in /dev/shm when its last session
      ends. A job that Slurm or a service started is no session, and loses them.
    advice: Set RemoveIPC=no in /etc/systemd/logind.conf, or run `loginctl enable-linger USER`.
  - id: shared-folder-missing
    title: A shared folder is missing or stale on a node
    why: >-
      Every rank looks for the job's code and data at the same path. On this node the folder is not mounted, or
      the mount no longer answers.
    advice: Compare `findmnt -T FOLDER` and `ls FOLDER` on the nodes, and mount the folder again where they differ.
  - id: clock-skew
    title: A node's clock is wrong
    why: >-
      Slurm's credentials, certificates and torchrun's heartbeats carry the time. A node whose clock is far from
      the others' refuses them or is taken for dead.
    advice: Compare `date` on the nodes, and have chrony or systemd-timesyncd follow one server on all of them.

signatures:
  - id: ssh-login-refused
    likely: ssh-between-nodes
    patterns: ['Permission denied \((?:publickey|password|keyboard-interactive|gssapi)|Host key verification failed']
    example: 'node2: ops@node2: Permission denied (publickey).'
  - id: launcher-not-found
    likely: launcher-missing
    patterns: ['\b(?:torchrun|deepspeed|orted|prted): (?:command )?not found']
    example: 'bash: line 1: orted: command not found'
  - id: shm-denied
    likely: shm-not-writable
    patterns: ['unable to open shared memory object .*: (?:Permission denied|Read-only file system)']
    example: 'RuntimeError: unable to open shared memory object </torch_7_1_0> in read-write mode: Permission denied (13)'
  - id: semaphore-gone
    possible: [ipc-removed]
    patterns: ['SemLock\._rebuild\(']
    example: '    self._semlock = _multiprocessing.SemLock._rebuild(*state)'
  - id: mount-stale
    likely: shared-folder-missing
    patterns: ['Stale (?:NFS )?file handle']
    example: "OSError: [Errno 116] Stale file handle: '/shared/data'"
  - id: credential-out-of-time
    likely: clock-skew
    patterns: ['(?:Expired|Rewound) credential']
    example: 'slurmd: error: Munge decode failed: Rewound credential'
