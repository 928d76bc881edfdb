causes:
  - id: driver-mismatch
    title: The NVIDIA driver does not fit its libraries
    why: >-
      The loaded kernel module is of another version than the libraries, or older than the job's CUDA needs.
      An upgrade without a reboot is the usual reason.
    playbooks: [{name: nccl, action: checks}]
    unseen: a driver that is too old for the job's CUDA
    advice: Reboot after a driver upgrade. If the driver is too old, upgrade it or use a build for an older CUDA.
  - id: driver-not-loaded
    title: The NVIDIA driver is not loaded
    why: >-
      The tools are installed, but no kernel module answers them. A new kernel without a rebuilt module, or
      Secure Boot, is the usual reason.
    playbooks: [{name: nccl, action: checks}]
    advice: Read `dkms status` and `dmesg`, rebuild the module for the running kernel, and `modprobe nvidia`.
  - id: fabric-manager-down
    title: The fabric manager is not running
    why: >-
      On NVSwitch machines CUDA starts only after the fabric manager has set up the switches. It refuses to run
      unless its version is exactly the driver's.
    playbooks: [{name: nccl, action: checks}]
    advice: Install nvidia-fabricmanager at the driver's version, and start its service.
  - id: acs-enabled
    title: PCIe ACS or the IOMMU breaks GPUDirect
    why: >-
      ACS sends traffic between PCIe devices through the root complex. Direct transfers between GPUs and
      adapters then fail or hang.
    playbooks: [{name: nccl, action: checks}]
    unseen: the IOMMU
    advice: >-
      On bare metal, turn ACS off in the firmware and boot with iommu=pt; virtual machines need it on.
      NCCL_P2P_DISABLE=1 NCCL_NET_GDR_LEVEL=0 tests the guess.

signatures:
  # Held or forbidden
  - id: gpu-permission
    likely: device-permission
    patterns: ['nvml.{0,40}Insufficient(?: Permissions|\s*$)|NVMLError_NoPermission|NVML_ERROR_NO_PERMISSION|nvidia-smi.*exit (?:status|code)\W+4\b']
    example: 'Failed to initialize NVML: Insufficient Permissions'
  # A Jetson opens its GPU through files of the video group.
  - id: tegra-not-opened
    possible: [device-permission, device-not-in-container, driver-not-loaded]
    patterns: ['initialize nvrm channel|NvRm(?:MemInit|GpuLibOpen)\w* failed']
    example: "Error: Can't initialize nvrm channel"
  - id: gpu-busy
    likely: device-busy
    possible: [device-fault]
    patterns:
      - 'CUDA-capable devices?(?:\(s\))? (?:is/are|are|is) busy|(?:is|are) busy or unavailable|exclusive-thread device already in use'
      - 'cudaErrorDevice(?:sUnavailable|AlreadyInUse)|CUDA_ERROR_(?:CONTEXT_ALREADY_IN_USE|DEVICE_UNAVAILABLE)'
      - '\bcu(?:da|Init|Ctx|Device).{0,40}(?:error|code|returned|failed|failure)\W{1,3}46(?:$|[^\w.%]|\.\D)|cudaSuccess \(46 vs|\b46\W{1,2}(?:from|Call to) \W?cu'
    example: 'RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable'
  # Before CUDA 11, a GPU in exclusive mode refused a second process as an invalid device.
  - id: gpu-context-refused
    possible: [device-busy]
    patterns:
      - '(?:CtxRetain|CtxCreate|initializing Context|CreateContext).{0,16}(?:\W|CUDA_ERROR_|CL_)INVALID_DEVICE\b|clCreate(?:Context|CommandQueue)\W+-33\b|-33\b.*clCreate(?:Context|CommandQueue)'
      - 'MPS client failed to connect|MPS server is not ready|required to create MPS client have been exhausted'
      - 'failed to lock GPU|no more unused GPUs|compute mode (?:prohibit|is set to prohibit)'
      - 'Will try again to get a GPU|\bTPU is already in use|Device acquire failed|NeuronCore\(s\) not available'
    example: 'failed call to cuDevicePrimaryCtxRetain: CUDA_ERROR_INVALID_DEVICE'

  # The driver
  - id: driver-version
    likely: driver-mismatch
    patterns:
      - 'driver/library version|LIB_RM_VERSION_MISMATCH|LibRmVersionMismatch|NVML/RM version mismatch'
      - 'NVRM: API mismatch|this kernel module has the version|kernel version \S+ does not match DSO version'
      - 'unsupported display driver|cuda driver combination|forward compatibility was attempted'
      - 'CUDA_ERROR_(?:SYSTEM_DRIVER_MISMATCH|COMPAT_NOT_SUPPORTED_ON_DEVICE)|cudaError(?:SystemDriverMismatch|CompatNotSupportedOnDevice)'
      - 'cu(?:da|Init).*(?:error|err|code|returned|failed|failure)\W{1,3}80[34]\b|cudaSuccess \(80[34] vs|\b80[34]\W{1,2}(?:from|Call to) \W?cu'
      - '(?:nvidia-smi.*exit (?:status|code)|NVMLError|nvml\w* (?:err\w*|failed|returned))\W+18\b'
    example: 'Failed to initialize NVML: Driver/library version mismatch'
  - id: driver-too-old
    likely: driver-mismatch
    patterns:
      - 'driver on your system is too old|too old \(found version|unsatisfied condition: (?:cuda|driver|brand)\b|requirement error: unsatisfied'
      - 'built for NVIDIA Driver Release|please update your driver to a newer version|CUDA Driver version found is \d+\. Minimum'
      - 'PTX was compiled with an unsupported|UNSUPPORTED_PTX_VERSION|UnsupportedPtxVersion|Unsupported \.version \d'
      - 'CallRequiresNewerDriver|requires a newer CUDA driver|not supported in the installed CUDA driver|Driver does not support the required'
      - 'caused by stale driver|CUDA driver (?:is )?too old|cu(?:da|LinkAdd).*(?:error|code)\W{1,3}222\b|LinkerError: \[222\]'
    example: 'RuntimeError: The NVIDIA driver on your system is too old (found version 11040).'
  - id: driver-lacks-function
    likely: driver-mismatch
    patterns:
      - '(?:undefined symbol: |Can.t find |Cannot load )(?:nvml(?:Device|System|Init|Gpu)|cu(?:Tensor[M]ap|Mem[A-Z]|Ctx|Launch|GetProc|Module|Library|Multicast|Device))'
      - 'NVML(?:Error)?[\W_]+(?:Function ?Not ?Found|Argument ?Version ?Mismatch)'
    example: 'ImportError: _C.so: undefined symbol: cuTensorMapEncodeTiled'
  # An upgrade removes the files that carry the old driver's number.
  - id: driver-library-stale
    unless: [made-progress]
    likely: driver-mismatch
    possible: [device-not-in-container, container-toolkit-missing]
    patterns: ['lib(?:cuda|nvidia-[a-z]+)\.so[.\d]*: file too short|lib(?:cuda|nvidia-[a-z]+)\.so\.\d{3}\.[\d.]+: cannot open']
    example: 'libnvidia-ptxjitcompiler.so.535.54.03: cannot open shared object file'
  # The runtime says this when it finds no driver at all, too.
  - id: driver-insufficient
    likely: driver-mismatch
    possible: [device-not-in-container, driver-not-loaded]
    patterns:
      - 'driver version is insufficient|insufficient for CUDA runtime|Insufficient driver(?:: \d|\s*$)|cudaErrorInsufficientDriver|CUDA_ERROR_INSUFFICIENT_DRIVER'
      - 'cu(?:da|Init).{0,32}(?:error|returned|failed|failure)\W{1,3}35(?:$|[^.\d]|\.\D)|cudaSuccess \(35 vs'
    example: "NCCL WARN Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'"
  - id: driver-rejects-kernel
    symptom: true
    possible: [driver-mismatch]
    patterns: ['device kernel image is invalid|CUDA_ERROR_INVALID_(?:IMAGE|PTX)|PTX JIT compil(?:ation failed|er library not found)|cuda_asm_compiler.*cuLinkAddData|CUDA error: named symbol not found']
    example: 'RuntimeError: Triton Error [CUDA]: device kernel image is invalid'
  - id: driver-silent
    likely: driver-not-loaded
    possible: [driver-mismatch, device-not-in-container]
    patterns:
      - '(?:n.{1,3}t|not) communicate with the NVIDIA|NVIDIA-SMI has failed because|Driver Not Loaded|DriverNotLoaded|DRIVER_NOT_LOADED'
      - 'nvidia-smi.*exit (?:status|code)\W+9\b'
    example: "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
  - id: driver-module-absent
    likely: driver-not-loaded
    possible: [driver-mismatch]
    patterns:
      - "Module nvidia[\\w-]* not found|could not insert (?:'nvidia|module \\S*nvidia)|nvidia\\w*: (?:disagrees about version|Unknown symbol)"
      - 'Failed to (?:load|initialize) the NVIDIA kernel module|NVIDIA kernel module (?:missing|not found|is not loaded)'
      - 'NVIDIA probe routine (?:was not called|failed)|Failed to query NVIDIA devices|/proc/driver/nvidia/\w+\W+No such file'
      - 'Consult /var/lib/dkms/nvidia|nvidia[\w-]*\.ko\W.*(?:version mismatch|Invalid module format|Key was rejected|Required key)'
    example: 'modprobe: FATAL: Module nvidia not found in directory /lib/modules/6.8.0-45-generic'
  - id: nvidia-smi-finds-none
    possible: [driver-not-loaded, device-fault, device-not-in-container]
    patterns: ['^\W*No devices were found|RmInitAdapter failed']
    example: 'No devices were found'

  # Between devices
  - id: fabric-not-ready
    likely: fabric-manager-down
    patterns:
      - 'system not yet(?: initialized|\s*$)|CUDA error: system not ready|CUDA_ERROR_SYSTEM_NOT_READY|cudaErrorSystemNotReady'
      - '\bcu(?:da|Init|result).*(?:error|err|code|returned|failed|failure|status|result)\W{1,3}802\b|(?:CUDA|CUresult|cudaError_t|cuInit)\W{1,3}802\b|cudaSuccess \(802 vs|\b802\W{1,2}(?:from|Call to) \W?cu'
      - 'fabric ?manager.*(?:failed|t match|not running|inactive)|Failed to start NVIDIA fabric manager|from NVSwitch driver failed|t have a fabric address'
    example: 'Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized'
  - id: nvls-bind-failed
    symptom: true
    possible: [fabric-manager-down, driver-mismatch]
    patterns: ['Failed to bind NVLink SHARP|nvls\.cc:\d+ (?:\S+ )?NCCL WARN Cuda failure|INFO transport/nvls\.cc:\d+ -> 1\b']
    example: "NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 1"
  - id: fabric-service
    patterns: ['fabricmanager\.service - ']
    example: 'nvidia-fabricmanager.service - NVIDIA fabric manager service'
  - id: fabric-state
    patterns: ['^\s*Fabric\s*$']
    example: '    Fabric'
  - id: fabric-state-pending
    with: [fabric-state, fabric-service]
    likely: fabric-manager-down
    patterns: ['State +: (?:In Progress|Not Started)|Active: (?:inactive|failed)']
    example: '        State      : In Progress'
  - id: rdma-protection-error
    likely: acs-enabled
    possible: [rdma-unreachable]
    patterns:
      - 'Got completion .*(?:error (?:4|11),|status=(?:4|11) |IBV_WC_LOC_PROT_ERR|IBV_WC_REM_OP_ERR)|Failed status (?:4|11): wr_id'
      - 'AMD-Vi: .*IO_PAGE_FAULT|DMAR: (?:\[DMA (?:Read|Write).*fault|DRHD: handling fault)'
    example: 'NCCL WARN NET/IB : Got completion with error 4, opcode 1, len 0, vendor err 81'
  - id: peer-copy-corrupt
    unless: [made-progress]
    possible: [acs-enabled]
    patterns: ['Verification error @ element|ACSCtl:\s+SrcValid\+']
    example: 'Verification error @ element 1: val = 0.000000, ref = 4.000000'
  - id: peer-latency-table
    patterns: ['P2P=Enabled Latency']
    example: 'P2P=Enabled Latency (P2P Writes) Matrix (us)'
  # A direct write takes microseconds. One that the IOMMU drops takes the test's whole timeout.
  - id: peer-copy-stalls
    with: [peer-latency-table]
    possible: [acs-enabled]
    patterns: ['^ +\d+(?: +\d+\.\d\d)* +\d{5}\.\d\d(?: |$)']
    example: '     0   4.95 49206.88'

  - id: gpu-hardware
    likely: device-fault
    patterns:
      - 'fallen off the bus|uncorrectable (?:ECC|NVLink) error (?:encountered|detected)|GPU is lost|GpuIsLost|GPU requires res(?:et|tart)|Corrupted infoROM'
      - 'ERROR_(?:GPU_IS_LOST|RESET_REQUIRED|ECC_UNCORRECTABLE|NVLINK_UNCORRECTABLE)|cudaError(?:(?:ECC|Nvlink)Uncorrectable|Contained)'
      - 'nvidia-smi.*exit (?:status|code)\W+1[45]\b'
      - 'Unable to determine the device handle for GPU|\bXid(?: \(\S+\))?\W{1,3}(?:48|6[234]|74|79|9[245]|119|120|14[03])\b'
    example: 'RuntimeError: CUDA error: uncorrectable ECC error encountered'
  - id: gpu-hardware-suspected
    symptom: true
    possible: [device-fault]
    patterns: ['Surprise Down Error|controller: NVIDIA .*\(rev ff\)|over nvlink or a hardware error|HW Exception by GPU|PCIe Bus Error: severity=Uncorr|Xid \(\S+\): \d+, (?:\w+ )?Fatal']
    example: 'CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error'
