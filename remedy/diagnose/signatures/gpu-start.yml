# A job that finds no GPU, or cannot start CUDA and does not say why. Both fit several causes.
signatures:
  # No device
  - id: gpu-absent
    unless: [host-driver-absent, other-platform, device-plug-in-blind]
    likely: device-not-in-container
    possible: [driver-not-loaded, container-toolkit-missing]
    patterns:
      - 'Found no NVIDIA driver|NVIDIA Driver was not detected'
      - '(?:(?:OS|Import|Runtime)Error|loading shared libraries): .*lib(?:cuda|nvcuvid|nvidia-(?:ml|encode))\.so(?:\.1)?: cannot open'
      - "couldn't find libnvidia-ml\\.so|NVML Shared Library Not Found|is an NVIDIA driver library and can only be found"
      - '(?:exec: |file )\W{0,2}nvidia-smi\W{0,4}(?:executable file )?not found|NVMLError_LibraryNotFound'
    example: 'RuntimeError: Found no NVIDIA driver on your system.'
  - id: gpu-library-absent
    unless: [cpu-by-choice, tensorflow-warning, gpu-was-used, made-progress, other-platform, device-plug-in-blind]
    possible: [device-not-in-container, driver-not-loaded, container-toolkit-missing]
    patterns:
      - 'lib(?:cuda|nvidia-ml)\.so[.\d]*\W{1,4}(?:cannot (?:open|be found|found)|not found|no such file|无法打开)'
      - '(?:error|fatal|failed|cannot|could not|unable)\b.*(?:load|open|find|locate)\w* .{0,24}lib(?:cuda|nvcuvid|nvidia-(?:ml|encode))\.so'
      - 'ERROR_LIBRARY_NOT_FOUND|could not load NVML|CUDA_ERROR_STUB_LIBRARY|CUDA driver is a stub library|\(CUDA error 34\)'
      - 'CUDA driver library cannot be found|cannot find -lcuda\b|Could not find any nv(?:idia)? (?:files|libraries)|load the \W?cuda\W? shared library'
    example: 'AssertionError: libcuda.so cannot found!'
  - id: gpu-count-zero
    unless: [cpu-by-choice]
    possible: [device-not-in-container, cgroup-device-lost, device-permission, driver-not-loaded]
    patterns:
      - 'No CUDA GPUs are available|no CUDA-capable device|CUDA_ERROR_NO_DEVICE|cudaErrorNoDevice'
      - 'ProcessGroupNCCL is only supported with GPUs'
    example: 'RuntimeError: No CUDA GPUs are available'
  - id: gpu-count-relayed
    unless: [cpu-by-choice, gpu-count-zero, cpu-build, no-amd-gpu]
    possible: [device-not-in-container, driver-not-loaded, device-permission, cgroup-device-lost]
    patterns:
      - '(?:Error|Exception)\b.*(?:\bno (?:[\w-]+ ){0,2}GPU\S* (?:backend |devices? )?(?:were |was |is |are )?(?:found|available|detected)|CUDA is not available|CUDA unavailable)'
      - 'deserialize object on (?:a )?CUDA device.* but .*(?:False|is 0)|Torch is not able to use GPU|your machine only has: \[\]'
      - 'cu(?:da|Init).{0,32}(?:error|err|code|returned|failed|failure)\W{1,3}(?:100|38)(?:$|[^\w.%]|\.\D)|Cannot use GPU because there is no GPU'
      - 'GPU number on your machine is 0|Must have at least one device|Error: Device string must not be empty'
      - 'no platforms that are instances of gpu|\b0 active drivers|Invalid CUDA \W+device.* requested|cannot find any torch accelerator|currently only (?:works on NVIDIA|supports GPUs)'
      - '[AU]Accelerator\W+can not run on your system|GPUs? requested,? but none|visible devices \(0\)|Error: .*(?:can only be used on CUDA|CUDA is required but)'
      - 'assigned to /device:GPU:0 but available devices are \[[^G]*CPU:0 ?\]|device specification \S+GPU:0.*All available devices \[[^G]*CPU:0 ?\]'
      - 'cudaSuccess \((?:100|38) vs|device.?count.{0,16}code\W{1,3}100\b|accelerator device when none is available|double check that GPU passthrough|Unsupported device target GPU'
      - 'No OpenCL (?:device|platform)s? (?:found|available)|PLATFORM_NOT_FOUND_KHR|unsupported gpu id \d+\. GPUs with .* are: *$'
    example: 'MisconfigurationException: No supported gpu backend found!'
  # These go on without the GPU, and what fails next has nothing to do with it.
  - id: gpu-given-up
    unless: [made-progress, cpu-build, other-platform, ascend]
    possible: [device-not-in-container, driver-not-loaded, driver-mismatch, cgroup-device-lost]
    patterns: ['No platform detected, vLLM|GPU version Paddle, but your CUDA device is not set']
    example: 'INFO [__init__.py:243] No platform detected, vLLM is running on UnspecifiedPlatform'
  - id: devices-hidden
    unless: [made-progress, cpu-build]
    with: [crashed]
    symptom: true
    possible: [device-not-in-container]
    patterns: ['_VISIBLE_DEVICES\W? (?:is )?(?:set to (?:an |the )?empty|empty)']
    example: 'CUDA_VISIBLE_DEVICES is set to an empty string'
  # Programs word it so when they got the CPU for want of a GPU.
  - id: cpu-instead-of-gpu
    unless: [cpu-build, made-progress]
    symptom: true
    possible: [device-not-in-container, driver-mismatch, driver-not-loaded]
    patterns: ['Error: (?:Your setup doesn.t support bf16/gpu|Expected a cuda device, but got: cpu|.*available devices\W{1,5}cpu\W*$)']
    example: 'ValueError: Expected a cuda device, but got: cpu'
  - id: other-platform
    patterns: ['Confirmed (?:ROCm|[THX]PU|CPU|Neuron) platform is available|Platform plugin \w+ is activated|(?:Found|Using|Detected) (?:\d+ )?(?:Intel|AMD) GPU']
    example: 'DEBUG [__init__.py:107] Confirmed ROCm platform is available.'
  # PyTorch's extension builder says this whenever it sees no GPU, as in `docker build`.
  - id: builder-sees-no-gpu
    at_end: true
    symptom: true
    unless: [cpu-build, made-progress, build-failed]
    possible: [device-not-in-container, driver-mismatch, driver-not-loaded]
    patterns: ['No CUDA runtime is found']
    example: "No CUDA runtime is found, using CUDA_HOME='/usr/local/cuda'"
  - id: build-failed
    patterns: ['error: (?:invalid )?command |Failed building wheel|ninja: build stopped']
    example: 'ninja: build stopped: subcommand failed.'
  - id: gpus-fewer-than-asked
    symptom: true
    unless: [cpu-build]
    possible: [device-not-in-container, device-busy, device-fault]
    patterns:
      - 'number of required [GN]PUs exceeds|No devices found\.\s*$|GPU count is: 0\b|No available node types can fulfill .*[GN]PU'
      - '>= Get(?:CUDA|GPU)DeviceCount\(\):0\b|[GN]PUs?\b.{0,30}\b(?:requested|required)\W+[1-9]\d*\W+available\W+0\b'
    example: 'ValueError: The number of required GPUs exceeds the total number of available GPUs'
  - id: cpu-build
    patterns: ['not compiled with (?:CUDA|GPU)|torch[=-]{1,2}[\d.]+\+cpu|CUDA-enabled jaxlib is not installed']
    example: 'AssertionError: Torch not compiled with CUDA enabled'
  # TensorFlow says that it found no GPU and carries on, often inside a PyTorch job.
  - id: cpu-by-choice
    patterns: ['failed call to cuInit: (?:CUDA_ERROR_NO_DEVICE|UNKNOWN ERROR \((?:303|34|-1)\))']
    example: 'E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected'
  - id: tensorflow-warning
    patterns: ['dso_loader\.cc|dlerror: |cuda_diagnostics\.cc']
    example: "W dso_loader.cc:64] Could not load dynamic library 'libcuda.so.1'"
  - id: tensorflow-ends-without-gpu
    symptom: true
    at_end: true
    unless: [crashed, made-progress]
    possible: [device-not-in-container, driver-not-loaded, cgroup-device-lost, driver-mismatch]
    patterns: ['no NVIDIA GPU device is present|kernel driver does not appear to be running|failed call to cuInit: CUDA_ERROR_NO_DEVICE']
    example: 'I cuda_diagnostics.cc:163] no NVIDIA GPU device is present: /dev/nvidia0 does not exist'
  - id: tensorflow-ends-without-library
    symptom: true
    at_end: true
    unless: [crashed, made-progress]
    possible: [device-not-in-container, driver-not-loaded, driver-mismatch]
    patterns: ['unable to find libcuda\.so DSO']
    example: 'I cuda_diagnostics.cc:200] libcuda reported version is: Not found: was unable to find libcuda.so DSO'
  - id: tensorflow-has-no-driver
    symptom: true
    unless: [crashed, made-progress, program-went-on]
    possible: [device-not-in-container, driver-not-loaded, driver-mismatch]
    patterns: ['failed call to cuInit: UNKNOWN ERROR \((?:303|34|-1)\)|cuInit\(0\) failed: Unknown CUDA error 303']
    example: 'E cuda_driver.cc:265] failed call to cuInit: UNKNOWN ERROR (303)'
  - id: program-went-on
    patterns: ['\bEpoch \d+/\d|\d ?m?s/step|\d ?it/s|Running on (?:local URL|http)|Ignore above cudart dlerror']
    example: 'Epoch 1/10'
  - id: tensorflow-needed-the-gpu
    symptom: true
    with: [cpu-by-choice]
    possible: [device-not-in-container, driver-not-loaded, cgroup-device-lost, driver-mismatch]
    patterns: ['(?:InvalidArgument|Unimplemented|NotFound|FailedPrecondition)Error\b.*(?:\bGPU|Cudnn|NCHW|NHWC|on (?:the |device type )?CPU)|xla_bridge\.py", line \d+, in backends']
    example: 'UnimplementedError: The Conv2D op currently only supports the NHWC tensor format on the CPU.'
  - id: gpu-device-file-missing
    unless: [tensorflow-warning]
    possible: [driver-not-loaded, device-not-in-container, container-toolkit-missing]
    patterns: ['/dev/nvidia[\w-]*.{0,40}(?:no such file|does not exist|not a device)']
    example: 'error gathering device information while adding custom device "/dev/nvidia0": no such file or directory'
  # The start failed by the program's doing: it forked, started twice, or had filled the memory.
  - id: forked
    patterns:
      - 're-initialize (?:CUDA|NPU) in forked|CUDA (?:is already |was )?initialized(?: before fork|\. Did you)'
      - 'ACL_ERROR_REPEAT_INITIALIZE|(?:acl.?Init|error code is).{0,24}\b100002\b|cuInit.*OUT_OF_MEMORY|CUDA initialization failure with error:? 2\b'
    example: 'RuntimeError: Cannot re-initialize CUDA in forked subprocess.'

  # CUDA does not start, and says no more
  - id: gpu-start-unknown
    unless: [made-progress]
    possible: [driver-not-loaded, driver-mismatch, device-not-in-container, cgroup-device-lost]
    patterns: ['CUDA unknown error']
    example: 'RuntimeError: CUDA unknown error - this may be due to an incorrectly set up environment'
  - id: gpu-start-failed
    symptom: true
    possible: [driver-not-loaded, driver-mismatch, device-not-in-container, cgroup-device-lost]
    patterns: ['CUDA (?:failure|error|runtime error)\W{1,3}(?:999|30)\W+unknown error|cudaGetDeviceCount(?:\(\))? returned (?:3|30)\b|cudaSuccess \((?:30|999) vs']
    example: 'CUDA failure 999: unknown error'
  # A toolkit that is older than the driver leaves out one of the driver's libraries.
  - id: gpu-start-lacks-symbol
    possible: [container-toolkit-missing, driver-mismatch, device-not-in-container]
    patterns: ['(?:cudaGetDeviceCount|cuInit).*(?:named symbol not found|CUDA_ERROR_NOT_FOUND)|named symbol not found.*(?:cudaGetDeviceCount|GPU=-1)']
    example: 'Unexpected error from cudaGetDeviceCount(). Error 500: named symbol not found'
  - id: nvidia-smi-failed
    at_end: true
    symptom: true
    unless: [made-progress]
    possible: [cgroup-device-lost, driver-mismatch, driver-not-loaded]
    patterns: ['nvidia-smi.*exit (?:status|code)\W+255\b']
    example: "Command '['nvidia-smi']' returned non-zero exit status 255."
  - id: gpu-platform-unknown
    symptom: true
    unless: [ascend]
    possible: [device-not-in-container, driver-not-loaded, cann-env-missing, driver-mismatch]
    patterns: ['Failed to infer device type']
    example: 'RuntimeError: Failed to infer device type'
  - id: gpu-driver-start-failed
    symptom: true
    possible: [driver-mismatch, driver-not-loaded, device-not-in-container, cgroup-device-lost]
    patterns: ['CUDA driver initialization failed|driver library init failure: 3\b']
    example: 'RuntimeError: CUDA driver initialization failed, you might not have a CUDA gpu.'
  # TensorRT's constructors then return nothing, which Python reports as a TypeError.
  - id: gpu-start-gave-nothing
    unless: [forked, driver-insufficient, driver-too-old, driver-version, gpu-count-relayed]
    possible: [driver-mismatch, driver-not-loaded, device-not-in-container]
    patterns: ['CUDA initialization failure with error']
    example: 'ERROR: CUDA initialization failure with error 3.'
  # A GPU in exclusive mode fails this search as an absent one does.
  - id: gpu-search-failed
    symptom: true
    possible: [device-busy]
    patterns: ['No compatible CUDA device is available|requested CUDA device could not be loaded']
    example: 'exception: No compatible CUDA device is available'
  # Whatever the error's words, the traceback shows that it came from the driver's first call.
  - id: died-starting-cuda
    symptom: true
    with: [crashed]
    unless: [forked, cpu-build, made-progress, cuda-libraries-outdated, ascend, gpu-start-explained]
    possible: [device-not-in-container, driver-mismatch, driver-not-loaded]
    patterns: ['_C\._cuda_init\(\)|\bself\.cuInit\(0\)|Error at driver init|, in (?:nvmlInit\w*|_LoadNvmlLibrary|make_c_api_client|make_gpu_client)\s*$']
    example: '    torch._C._cuda_init()'
  - id: gpu-start-explained
    patterns: ['Found no NVIDIA driver|No CUDA GPUs are|Unexpected error from cudaGetDeviceCount|CUDA unknown error|driver on your system is too old|NVMLError|CUDA_ERROR_']
    example: 'RuntimeError: No CUDA GPUs are available'
  # ROCm sees no device when the user is outside the group of /dev/kfd.
  - id: no-amd-gpu
    unless: [made-progress]
    possible: [device-permission, device-not-in-container, driver-not-loaded]
    patterns: ['No HIP GPUs are available|no ROCm-capable device|hipErrorNoDevice|rocBLAS error.*No devices found']
    example: 'RuntimeError: No HIP GPUs are available'
  - id: gpu-start-relayed
    symptom: true
    unless: [cpu-by-choice, tensorflow-warning, forked, driver-version, nvml-unknown-error, gpu-permission, driver-silent]
    possible: [driver-not-loaded, driver-mismatch, device-not-in-container, fabric-manager-down]
    patterns: ['(?:cuInit|cuda\w* init|library init).{0,24}(?:CUDA_ERROR_UNKNOWN|unknown error|\b999\b)|cudaGetDeviceCount.{0,24}(?:unknown error|\b999\b|initialization error)']
    example: 'cudaGetDeviceCount returned 999'
  - id: nvml-start-failed
    symptom: true
    unless: [driver-version, nvml-unknown-error, gpu-permission, driver-silent, made-progress, monitoring-only]
    possible: [driver-mismatch, cgroup-device-lost, driver-not-loaded, device-not-in-container]
    patterns: ['nvmlInit\w*(?:\(\))? (?:failed|INTERNAL ASSERT)|(?:Failed to|could not) init(?:ialize)? NVML']
    example: 'error: Failed to initialize NVML'
  # Loggers read NVML for their charts, and the job needs none of it.
  - id: monitoring-only
    patterns: ['NVML.*(?:will|may) not (?:be )?(?:display|report|collect|show)']
    example: 'NVML is absent, so GPU metrics will not be reported'
  # A Jetson also says this to a user who may not open the GPU.
  - id: gpu-start-not-supported
    symptom: true
    possible: [driver-mismatch, device-permission, device-not-in-container]
    patterns: ['cudaGetDeviceCount.*\b801\b']
    example: 'Unexpected error from cudaGetDeviceCount(). Error 801: operation not supported'
  - id: gpu-os-call-failed
    symptom: true
    possible: [device-permission, device-not-in-container, driver-not-loaded]
    patterns: ['OS call failed or operation not supported|CUDA_ERROR_OPERATING_SYSTEM']
    example: 'Error 304: OS call failed or operation not supported on this OS'
