# Lines that name no cause of a node, but change what other lines mean.
signatures:
  - id: ascend
    patterns: ['torch_npu|hccl|/usr/local/Ascend|npu-smi|davinci|custom.npu|ascend_hal|lib\w*ascend|\bdcmi\b|\bCANN\b|Ascend ?[39]10|target Ascend|Ascend AI|mindie|(?:vllm|mindspore).ascend|\baclnn|\baclrt|\bnpu(?:::|_[a-z]+_| function)|\bE[EZLH39]\d{4}:|\bACL_[EF]']
    example: 'File "/opt/venv/torch_npu/__init__.py", line 9'
  - id: paddle
    patterns: ['paddle|ppocr|pserver|grpc_client\.cc|brpc']
    example: 'File "/opt/venv/paddle/__init__.py", line 9'
  - id: gloo
    patterns: ['gloo']
    example: 'backend_class = ProcessGroupGloo(store, rank, size)'
  - id: distributed
    patterns: ['torch[./]distributed|c10d|nccl|gloo|hccl|paddle[./]distributed|init_process_group|rendezvous|deepspeed|horovod|pserver']
    example: 'dist.init_process_group("nccl")'
  # Any warning but the harmless "Failed to open libibverbs.so".
  - id: nccl-explained
    patterns: ['NCCL WARN (?:[^F]|Failed to [^o])', 'Cuda failure', 'Duplicate GPU detected']
    except: ['ras/client_support']
    example: 'gpu1:7:7 [0] init.cc:5 NCCL WARN something'
  - id: cuda-libraries-outdated
    patterns: ['Outdated cu\w+ installation|Found cu\w+ version \d+, but JAX was built']
    example: 'Outdated cuSPARSE installation found.'
  - id: python-build-broken
    patterns: ['GLIBC(?:XX)?_[\d.]+\W+not found|cannot allocate memory in static TLS|removed in the NumPy 2|compiled using NumPy 1']
    example: "ImportError: libstdc++.so.6: version `GLIBCXX_3.4.29' not found"
  - id: made-progress
    patterns: ['\bloss\W{1,4}(?:is )?\d+\.\d|startup complete|installed successfully|Result = PASS|Avg bus bandwidth']
    example: 'step 7 loss=2.1'
  - id: ended-well
    at_end: true
    unless: [crashed]
    patterns: ['loss\w*\W{1,4}(?:is )?\d+\.\d|(?:training|run) (?:is )?(?:complete|finished)|startup complete|fired up and ready|Avg bus bandwidth|HTTP/1\.1" 200']
    example: 'step 7 loss=2.1'
  # One rank that trains shows that all of them met, whatever they printed on the way.
  - id: training
    patterns: ['(?:\b|train_)loss\W{1,4}(?:is )?\d+\.\d|\bEpoch\W{1,3}\d+(?:/\d+)?\W{1,4}[1-9]\d*%']
    example: 'step 7 loss=2.1'
  - id: crashed
    unless: [stopped]
    patterns: ['Traceback \(most recent|terminate called after|Fatal Python error|ChildFailedError']
    example: 'Traceback (most recent call last):'
  - id: trained-a-while
    patterns: ['collective operation timeout: Work\w+\(SeqNum=\d\d|, in num_nodes_waiting|failed to send a keep-alive']
    example: 'Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4711, OpType=ALLREDUCE)'

  - id: out-of-memory
    job_error: true
    patterns:
      - 'out of memory|_OUT_OF_MEMORY|OutOfMemoryError|\bMemoryError|std::bad_alloc|DefaultCPUAllocator: |oom[-_ ]kill|OOMKilled'
      - 'ResourceExhaustedError|CUBLAS_STATUS_ALLOC_FAILED|Failed to CUDA calloc|\bEL0004\b|\bEI0011\b'
      - 'killed by signal: Killed'
    except: ['(?:\bif\b|avoid|prevent|\bmay\b|\bmight\b|in case).{0,40}(?:out of memory|\boom)|oom.?kill(?:ed\W+false|.?disable|\W+0\b)']
    example: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB'
  - id: killed
    job_error: true
    unless: [killed-by-launcher]
    patterns: ['exitcode\s*:\s*-9\b']
    example: 'failed (exitcode: -9) local_rank: 0'
  - id: killed-by-launcher
    patterns: ['forcefully ex\w+ via']
    example: 'Unable to shutdown process 71 via 15, forcefully exiting via 9'
  - id: python-error
    job_error: true
    ends_traceback: true
    patterns: ['\b(?:Type|Value|Assertion|Index|Key|Name|Attribute|Syntax|ZeroDivision|NotImplemented|UnboundLocal|FileNotFound|Import|ModuleNotFound)Error\b']
    except: ["'MessageFactory' object has no attribute"]  # protobuf prints this and goes on
    example: "KeyError: 'labels'"
  - id: program-error
    job_error: true
    patterns:
      - 'size mismatch|shapes cannot be multiplied|must match the size of tensor|is invalid for input of size'
      - 'device-side assert|illegal memory access|killed by signal: (?:Segmentation|Floating|Aborted)|Error: Expected (?:tensor|scalar type|input|object of)|Expected all tensors to be on the same device'
      - 'Expected to have finished reduction|Duplicate GPU detected|invalid device ordinal|device_count\(\) is [1-9]|built? without libuv support'
      - 'collective mismatch|mismatch between collectives|\bEI0005\b|inconsistent between ranks'
      - 'Disk quota exceeded|Error\(s\) in loading state_dict|\.py: error: (?:unrecognized arg|argument |the following arg)|python[\d.]*: can.t open file'
      - '\bEZ1001\b|Failed to infer output shape'
    except: ['(?-i:\b(?:INFO|DEBUG|WARNING)\b|Warning: )']
    example: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (8x16 and 32x4)'
  - id: cancelled
    job_error: true
    with: [made-progress, trained-a-while]
    patterns: ['CANCELLED AT .*DUE TO (?:TIME LIMIT|PREEMPTION)']
    example: 'slurmstepd: error: *** JOB 7 ON gpu1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***'
  - id: stopped
    patterns: ['KeyboardInterrupt|^\^C|SignalException: |Terminating with signal|Termination signal. is detected|SIGTERM (?:received|caught)|CANCELLED AT \d|PBS: job killed|Sending Ctrl-C|killing job']
    example: 'KeyboardInterrupt'
  # The launcher waits here only after its own ranks have ended.
  - id: ranks-ended-apart
    job_error: true
    patterns: ['Error waiting on exit barrier']
    example: 'ERROR Error waiting on exit barrier. Elapsed: 300 seconds'

  - id: nccl-misused
    patterns: ['invalid usage|ncclInvalid|unhandled cuda error|has already checked in']
    example: 'NCCL error: invalid usage'
  - id: unsupported-type
    patterns: ['\bDT_[A-Z]+\d*\b.*not (?:support|implemented)|not (?:support|implemented).*\bDT_[A-Z]+\d*\b|Tiling failed']
    example: 'data type DT_INT8 of input [x1] is not supported'
  - id: unsupported-by-design
    patterns: ['\bDT_[A-Z]+\d*\b|(?:dtype|data ?type|shape|format).{0,40}(?:not support|unsupported)|(?:not support|unsupported).{0,40}(?:dtype|data ?type|shape|format)']
    example: 'EZ1001: Tensor self not implemented for DT_DOUBLE'
