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
    playbooks: [{name: network, action: fixes}]
    advice: >-
      Install the program at the same path on every node. Where it is installed, move its PATH line to the top of
      ~/.bashrc, or start it by its full path (mpirun takes --prefix).
    unseen: a program that no node has, or MPI's launchers and accelerate
  - id: shm-not-writable
    title: The job may not write to /dev/shm
    why: >-
      Python's locks, data loaders and NCCL make files in /dev/shm. It is mounted read-only here, or its mode is
      not 1777.
    playbooks: [{name: network, action: fixes}]
    advice: Mount /dev/shm as a writable tmpfs with mode 1777.
  - id: ipc-removed
    title: A logout removes the job's shared memory
    why: >-
      With RemoveIPC=yes, logind deletes an account's semaphores and files in /dev/shm when its last session
      ends. A job that Slurm or a service started is no session, and loses them.
    playbooks: [{name: network, action: checks}]
    advice: Set RemoveIPC=no in /etc/systemd/logind.conf, or run `loginctl enable-linger USER`.
  - id: shared-folder-missing
    title: A shared folder is missing or stale on a node
    why: >-
      Every rank looks for the job's code and data at the same path. On this node the folder is not mounted, or
      the mount no longer answers.
    advice: Compare `findmnt -T FOLDER` and `ls FOLDER` on the nodes, and mount the folder again where they differ.
    unseen: a folder that no node mounts from a server, unless training_folders names it
  - id: clock-skew
    title: A node's clock is wrong
    why: >-
      Slurm's credentials, certificates and torchrun's heartbeats carry the time. A node whose clock is far from
      the others' refuses them or is taken for dead.
    advice: Compare `date` on the nodes, and have chrony or systemd-timesyncd follow one server on all of them.

signatures:
  - id: git-over-ssh
    patterns: ['Could not read from remote repository']
    example: 'fatal: Could not read from remote repository.'
  - id: ssh-login-refused
    unless: [git-over-ssh, training]
    likely: ssh-between-nodes
    patterns:
      - 'Permission denied \((?:publickey|password|keyboard-interactive|gssapi)|Too many authentication failures'
      - 'Host key verification failed|rcmd: socket: Permission denied'  # the latter is pdsh trying rsh
    except: ['\bgit@']
    example: 'node2: ops@node2: Permission denied (publickey,password).'
  - id: ssh-refused
    unless: [git-over-ssh, download, training]
    likely: ssh-between-nodes
    possible: [port-blocked]
    patterns: ['ssh: connect to host \S+ port \d+: Connection refused']
    example: 'ssh: connect to host gpu2 port 22: Connection refused'
  - id: ssh-cannot-connect
    unless: [git-over-ssh, download, training]
    possible: [port-blocked, ssh-between-nodes, peer-not-ready]
    patterns: ['ssh: connect to host \S+ port \d+: (?:No route|Network is|\w+ timed out)']
    example: 'ssh: connect to host gpu2 port 22: Connection timed out'
  # DeepSpeed and Horovod try ssh first, and hide what it said. 255 is ssh's own status.
  - id: ssh-failed
    symptom: true
    possible: [ssh-between-nodes, name-unresolved, port-blocked]
    patterns: ['Command .{1,3}ssh\b.*exit status 255|SSH was not successful|not reachable via ssh|connect to some hosts via ssh|ssh exited with exit code 255']
    example: 'pdsh@node1: node2: ssh exited with exit code 255'

  # As bash, dash, zsh, env, Slurm and MPICH put it.
  - id: launcher-not-found
    unless: [made-progress]
    likely: launcher-missing
    patterns:
      - '(?:sh|\d|exec|execve\(\)): (?:\S*/)?(?:python[\d.]*|torchrun|deepspeed|accelerate|msrun|mpirun|orted|prted|hydra_pmi_proxy): (?:command not found|not found|No such file or directory|未找到命令)'
      - '(?:command not found:|execvp error on file) (?:\S*/)?(?:python[\d.]*|torchrun|deepspeed|accelerate|msrun|mpirun|orted|prted)(?:\s|$)'
      - 'env: \W{1,3}(?:python[\d.]*|torchrun)\W{1,3}: No such file|(?:orted|prted): error while loading shared'
      - 'finding module specification for .(?:torch\.distributed|deepspeed\.launcher|paddle\.distributed)|launcher .\w+. not installed'
    example: 'node2: bash: line 1: torchrun: command not found'
  - id: mpi-program-not-found
    possible: [launcher-missing, shared-folder-missing]
    patterns: ['was unable to find the specified executable file|execvp error on file .*No such file|execve\(\): .*No such file']
    example: 'mpirun was unable to find the specified executable file, and therefore'
  # Where a peer waits, the same command started there. So this node differs, and the job is not at fault.
  - id: framework-absent-here
    with: &a-peer-waits [store-waits, store-unreachable, rendezvous-unreachable]
    ends_traceback: true
    possible: [launcher-missing]
    patterns: ["No module named '(?:torch|deepspeed|paddle|mindspore)'"]
    example: "ModuleNotFoundError: No module named 'torch'"
  - id: script-absent-here
    with: *a-peer-waits
    possible: [shared-folder-missing]
    patterns: ['python[\d.]*: can.t open file .*No such file']
    example: "node2: python: can't open file '/shared/train.py': [Errno 2] No such file or directory"
  - id: working-folder-absent
    unless: [made-progress]
    possible: [shared-folder-missing]
    patterns:
      - '^[\w.-]+: (?:ba)?sh: (?:line \d+: )?cd: /.*: No such file|Could not chdir to home directory'
      - 'change to the specified working directory|couldn.t chdir to .*No such file.*going to /tmp instead'
    example: 'node2: bash: line 1: cd: /shared: No such file or directory'
  - id: mount-stale
    likely: shared-folder-missing
    patterns: ['Stale (?:NFS )?file handle|Transport endpoint is not connected: ./|/\S+ Transport endpoint is not connected']
    except: ['gloo|c10d|NCCL|socket']  # a socket has the same words as a dead FUSE mount
    example: "OSError: [Errno 116] Stale file handle: '/shared/data'"

  - id: shm-denied
    likely: shm-not-writable
    patterns:
      - '(?:unable to open shared memory object|shm_open|shared memory segment).*(?:Permission denied|Read-only file system)'
      - 'Read-only file system: ./(?:dev/shm/|psm_)|Permission denied: ./psm_'
    example: 'RuntimeError: unable to open shared memory object </torch_7_1_0> in read-write mode: Permission denied (13)'
  - id: makes-a-semaphore
    patterns: ['_multiprocessing\.SemLock\(']
    example: '    sl = self._semlock = _multiprocessing.SemLock('
  - id: semaphore-denied
    with: [makes-a-semaphore]
    likely: shm-not-writable
    patterns: ['Error: \[Errno (?:13\] Permission denied|30\] Read-only file system)\s*$']
    example: 'PermissionError: [Errno 13] Permission denied'
  - id: opens-a-semaphore
    patterns: ['SemLock\._rebuild\(']
    example: '    self._semlock = _multiprocessing.SemLock._rebuild(*state)'
  # Both also go when the process that made them ends.
  - id: semaphore-gone
    with: [opens-a-semaphore]
    symptom: true
    possible: [ipc-removed]
    patterns: ['FileNotFoundError: \[Errno 2\] No such file or directory\s*$']
    example: 'FileNotFoundError: [Errno 2] No such file or directory'
  - id: segment-gone
    symptom: true
    possible: [ipc-removed]
    patterns:
      - 'could not unlink the shared memory file|unable to open shared memory object .*: No such file'
      - 'attaching to shared memory segment /dev/shm/nccl-\w+ .*No such file'
    example: 'RuntimeError: could not unlink the shared memory file /torch_7_1_0 : No such file or directory (2)'

  - id: credential-from-the-future
    likely: clock-skew
    patterns: ['Munge decode failed: Rewound credential|Check for out of sync clocks']
    example: 'slurmd: error: Munge decode failed: Rewound credential'
  # A node that stalls for minutes lets a credential expire too.
  - id: time-looks-wrong
    symptom: true
    unless: [ended-well]
    possible: [clock-skew]
    patterns:
      - 'Munge decode failed: Expired credential|make(?:\[\d+\])?: warning: +Clock skew detected'
      - 'certificate is not yet valid|not yet valid: current time \S+ is before'
    example: 'slurmstepd: error: Munge decode failed: Expired credential'
