causes:
  - id: container-toolkit-missing
    title: The container engine cannot hand out GPUs
    why: >-
      Docker needs the NVIDIA Container Toolkit to give a container a GPU. It is not installed, or the engine
      has not been set up for it.
    playbooks: [{name: nccl, action: checks}]
    advice: >-
      Install nvidia-container-toolkit, run `nvidia-ctk runtime configure --runtime=docker` (for CDI,
      `nvidia-ctk cdi generate`), and restart Docker while the node is idle.
  - id: cgroup-device-lost
    title: A running container lost its GPUs
    why: >-
      With systemd cgroups, `systemctl daemon-reload` rebuilds a container's device rules. GPUs that the
      NVIDIA hook added are not among them.
    advice: >-
      Restart the container. To keep the GPUs, pass each /dev/nvidia* with --device, or use CDI or the cgroupfs
      driver, and leave no-cgroups off in the toolkit's config.toml.

signatures:
  - id: toolkit-absent
    likely: container-toolkit-missing
    patterns:
      - 'could not select device(?: driver|\s*$)|with capabilities: \[\[\W*(?:\w+ )*gpu'
      - 'unknown (?:or invalid runtime name|runtime specified)\W+nvidia|no runtime for \W+nvidia\W+is configured'
      - 'nvidia-container-(?:runtime|toolkit|cli)[\w-]*\W*(?:executable file not found|no such file)'
      - 'unresolvable CDI devices|failed to discover GPU vendor from CDI|no known GPU vendor found|nvidia\.com/gpu=\S+ is not an absolute path'
    example: 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
  - id: toolkit-not-set-up
    likely: container-toolkit-missing
    patterns:
      - 'runtime ?(?:handler|class)?\W+nvidia\W+(?:is )?not (?:found|configured|supported)|find runtime handler nvidia'
      - 'nvidia-(?:container-\S+|docker|ctk): (?:command )?not found|not found: nvidia-(?:container|docker|ctk)'
      - "(?:couldn.t|could not|unable to) find .{0,20}nvidia-container|libnvidia-container[\\w-]*\\.so[.\\d]*: cannot open"
      - 'stat\S{0,4} (?:device )?nvidia\.com/gpu=|CDI spec not found|failed to stat CDI host device|no CDI device driver registered'
      - 'Runtime Hook directly .*is not supported|NVIDIA Container Toolkit\W+(?:which )?is not installed'
    example: 'Error: default OCI runtime "nvidia" not found: invalid argument'
  # Few engines have any hook but the accelerator's.
  - id: container-hook-failed
    symptom: true
    unless: [bad-device-choice]
    possible: [container-toolkit-missing, driver-not-loaded, driver-mismatch]
    patterns:
      - 'error (?:running|executing) (?:prestart |createRuntime |createContainer )?hook(?: #\d|: exit| `)|hooks\.d/\d+-nvidia\.sh exited'
      - 'Unsupported config option for services\S+ \W(?:runtime|device_requests|gpus)\W'
    example: 'error during container init: error running prestart hook #0: exit status 1'
  - id: host-file-not-mounted
    possible: [device-not-in-container, container-toolkit-missing, device-permission]
    patterns: ['(?:failed to mount|error mounting|bind source path does not exist).{0,24}/(?:npu-smi|dcmi|Ascend/driver|ascend_install|hccn\.conf|davinci)']
    example: 'error mounting "/usr/local/bin/npu-smi" to rootfs at "/usr/local/bin/npu-smi": not a directory'
  # Kubernetes' device plug-in gets the driver's libraries only through the toolkit's runtime.
  - id: device-plug-in-blind
    likely: container-toolkit-missing
    possible: [device-not-in-container, driver-not-loaded]
    patterns: ['did you configure the NVIDIA Container Toolkit|did you set the docker default runtime to|Detected non-NVML platform|Incompatible (?:platform|strategy) detected']
    example: 'If this is a GPU node, did you configure the NVIDIA Container Toolkit?'
  - id: no-gpu-to-schedule
    at_end: true
    possible: [container-toolkit-missing, device-busy, driver-not-loaded]
    patterns: ['Insufficient nvidia\.com/gpu']
    example: '0/2 nodes are available: 2 Insufficient nvidia.com/gpu.'

  # The toolkit runs on the host, so what it lacks is the host's driver and not a container's mounts.
  - id: host-driver-absent
    unless: [driver-version, driver-too-old, gpu-permission]
    likely: driver-not-loaded
    possible: [container-toolkit-missing, driver-mismatch, device-not-in-container]
    patterns:
      - 'nvidia-container-cli[.\w]*: initialization error: (?:load library failed|driver (?:rpc )?error|cuda error)'
      - 'Could not load UVM kernel module'
    example: 'nvidia-container-cli: initialization error: load library failed: libnvidia-ml.so.1'
  - id: no-adapter-in-wsl
    possible: [driver-not-loaded, device-not-in-container]
    patterns: ['WSL environment detected but no adapters']
    example: 'nvidia-container-cli: initialization error: WSL environment detected but no adapters were found'
  - id: host-gpu-unreadable
    possible: [device-fault, driver-not-loaded, driver-mismatch]
    patterns: ['nvidia-container-cli[.\w]*: detection error: (?:nvml|driver rpc) error']
    example: 'nvidia-container-cli: detection error: nvml error: unknown error'
  # A CDI specification lists the files of the driver that it was made for.
  - id: driver-file-gone
    likely: driver-mismatch
    possible: [container-toolkit-missing]
    patterns: ['(?:stat|open|mount).*lib(?:nvidia|cuda|EGL_nvidia|GLX_nvidia)[\w-]*\.so\.\d+\.[\d.]+\W+no such file']
    example: 'crun: cannot stat `/usr/lib64/libcuda.so.550.54.14`: No such file or directory'
  - id: persistence-daemon-gone
    possible: [driver-mismatch, driver-not-loaded, container-toolkit-missing]
    patterns: ['nvidia-persistenced/socket: no such file|mount error: .*/proc/driver/nvidia/\S+ no such file']
    example: 'open /run/nvidia-persistenced/socket: no such file or directory'
  - id: bad-device-choice
    patterns: ['device error: .*unknown device|unknown driver capability']
    example: 'nvidia-container-cli: device error: 9: unknown device'

  - id: nvml-unknown-error
    unless: [host-gpu-unreadable]
    likely: cgroup-device-lost
    patterns:
      - '\bNVML(?:Error)?(?: init\w*)?(?: failed)?\W+(?:ERROR_)?Unknow|NVML_?Error_Unknown'
      - 'nvmlInit\w*(?:\(\))?(?: failed| err\w*)\W+(?:Unknown|999\b)'
    example: 'Failed to initialize NVML: Unknown Error'
  - id: gpu-access-revoked
    unless: [nvml-unknown-error, nvls-bind-failed]
    likely: cgroup-device-lost
    possible: [device-permission, device-not-in-container]
    patterns:
      - '/dev/nvidia[\w-]*.{0,40}(?:Operation not permitted|EPERM)|GPU access blocked by the operating system'
      - 'CUDA error: operation not permitted\s*$|CUDA_ERROR_NOT_PERMITTED|cuda.*(?:error|err|failure)\W{1,3}800(?:$|[^\d.])|failed to get device context 80[01]'
    example: 'openat(AT_FDCWD, "/dev/nvidiactl", O_RDWR) = -1 EPERM (Operation not permitted)'
  # The job had the GPU earlier in the log.
  - id: gpu-vanished
    with: [gpu-was-used, made-progress]
    unless: [cpu-by-choice]
    possible: [cgroup-device-lost, device-fault]
    patterns: ['no CUDA-capable device|No CUDA GPUs are available']
    example: 'failed to initialize CUDA: no CUDA-capable device is detected'
  - id: gpu-was-used
    patterns: ['offloaded [1-9]\d*/\d+ layers to GPU|inference compute.*library=cuda']
    example: 'llm_load_tensors: offloaded 33/33 layers to GPU'
  - id: device-rules-refused
    possible: [container-toolkit-missing, device-permission, cgroup-device-lost]
    patterns: ['cgroup subsystem devices not found|failed to add device rules|BPF_CGROUP_DEVICE\) failed|devices\.allow: (?:operation not|permission)|nvidia-container-cli: .*permission denied']
    example: 'nvidia-container-cli: container error: cgroup subsystem devices not found'
