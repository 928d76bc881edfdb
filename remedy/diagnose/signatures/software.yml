causes:
  - id: nccl-lib-missing
    title: The NCCL library is not found
    why: >-
      The framework loads libnccl.so when it first uses several GPUs. It is not installed, or its folder is
      not on the loader's path.
    playbooks: [{name: nccl, action: checks}]
    advice: >-
      Install NCCL for the job's CUDA and put its folder on LD_LIBRARY_PATH. Paddle wants the name libnccl.so,
      which comes with the development package.
  - id: xccl-backend-unset
    title: PADDLE_XCCL_BACKEND is not set
    why: >-
      Paddle 3.0 reads the device type from this variable when it starts several cards. Without it one card
      works, and several ask for a variable called FLAGS_selected_s.
    playbooks: [{name: ascend, action: fixes}]
    advice: Export PADDLE_XCCL_BACKEND=npu.
  - id: paddle-env-missing
    title: Paddle's role variables are missing or wrong
    why: >-
      Each process learns its role and its peers from the environment, under names that differ between fluid
      and fleet. A server's own endpoint must also equal an entry of the list, as text.
    playbooks: [{name: paddle-ps, action: fixes}]
    advice: Export the variable that the error names, or start the job through paddle.distributed.launch.
  - id: paddle-no-distribute
    title: This Paddle was built without distributed training
    why: >-
      The send, receive and collective operators exist only in a build with WITH_DISTRIBUTE. No setting of the
      node adds them.
    advice: Install a Paddle wheel that has them, or build with -DWITH_DISTRIBUTE=ON.
  - id: paddle-package-missing
    title: A Python package that Paddle's suites use is missing
    why: >-
      PaddleOCR and its siblings import packages that the Paddle wheel does not bring. The job's Python lacks
      one of them.
    playbooks: [{name: ascend, action: fixes, when: ascend}]
    advice: >-
      Install the package that the error names. For PaddleOCR, run
      `pip install scikit-image albumentations pyclipper shapely lmdb rapidfuzz visualdl`.

signatures:
  - id: nccl-library-missing
    likely: nccl-lib-missing
    patterns:
      - 'libnccl\.so[.\d]*: cannot open|dynamic library \(libnccl\.so|Failed to find dynamic library: libnccl'
      - "You may need to install 'nccl2'|Failed to (?:load|import) NCCL library|(?:Cannot|Could not|Unable to) (?:find|load).{0,20}libnccl\\.so"
      - "NCCL (?:library )?(?:is )?not (?:found|installed)|nccl\\.h\\W+(?:No such file|file not found)|cannot find \\W?-lnccl|'ncclGetVersion' is not defined"
    example: 'ImportError: libnccl.so.2: cannot open shared object file: No such file or directory'
  - id: nccl-library-relayed
    likely: nccl-lib-missing
    patterns:
      - 'libnccl\.so[.\d]*\W{1,5}(?:not found|no such file|无法打开)|(?:Failed|Unable) to load NCCL|NCCL (?:library|runtime) .{0,20}(?:missing|unavailable)'
      - 'Could NOT find NCCL|NCCL.{0,32}version.{0,30}(?:too old|mismatch|does not match|not found)|Can ?not find (?:library: )?libnccl\.so'
      - "(?:undefined symbol: |undefined reference to .|Symbol not found: _)nccl|No module named '[\\w.]*nccl'|cannot import name 'nccl'|(?:Error|Exception): NCCL (?:is not|not) enabled"
    example: 'ImportError: libtorch_cuda.so: undefined symbol: ncclCommRegister'
  # These leave NCCL out when they do not find it while they are being installed.
  - id: nccl-left-out
    possible: [nccl-lib-missing]
    patterns:
      - "(?:Error|Exception)\\b.*(?:(?:built|compiled) without NCCL|not (?:been )?(?:built|compiled) with NCCL|compile with \\w*USE_NCCL|requires NCCL|NCCL support is not)"
      - "module '[\\w.]*nccl' has no attribute|UnsatisfiedLinkError.*nccl"
      - 'has no attribute ._nccl_|No OpKernel was registered to support Op .Nccl|rebuild with USE_NCCL'
    example: 'MXNetError: compile with USE_NCCL=1 to use nccl'
  - id: torch-without-nccl
    note: >-
      This PyTorch was built without NCCL, as those for the CPU, Windows and macOS are. Installing NCCL on the
      node does not help: install a CUDA build of PyTorch, or choose the gloo or hccl backend.
    patterns: ["Distributed package doesn.{1,3}t have NCCL"]
    example: "RuntimeError: Distributed package doesn't have NCCL built in"
  - id: paddle-check-fails-on-several-cards
    symptom: true
    unless: [ascend]
    possible: [nccl-lib-missing, shm-too-small, nccl-no-interface]
    patterns: ['Paddle\w* (?:has|meets) some problem with (?:multiple|\d+) GP|installed successfully ONLY for single GPU']
    example: 'PaddlePaddle meets some problem with 8 GPUs. This may be caused by:'
  # Paddle loads whichever NCCL it finds, and one for another CUDA fails as it starts.
  - id: paddle-nccl-unfit
    symptom: true
    unless: [nccl-explained]
    possible: [nccl-lib-missing, driver-mismatch, shm-too-small]
    patterns: ['unhandled cuda error.*paddle/.*(?:nccl|collective)_helper']
    example: 'Nccl error, unhandled cuda error (at /paddle/paddle/fluid/platform/collective_helper.cc:100)'
  - id: xccl-device-type-empty
    likely: xccl-backend-unset
    patterns: ['FLAGS_selected_s\b']
    example: 'ValueError: environment variable FLAGS_selected_s is needed, but not set.'
  - id: paddle-variable-missing
    likely: paddle-env-missing
    patterns:
      - "KeyError: u?'(?:PADDLE_\\w+|TRAINING_ROLE|POD_IP|FLAGS_selected_\\w+s)'|wrong with PaddleCloud"
      - "Error: Can(?: ?not|'t) find (?:PADDLE_\\w+|TRAINING_ROLE|POD_IP)"
      - 'Error: .*\b(?:PADDLE_(?:TRAINER|PSERVER|CURRENT|PORT)\w*|POD_IP)\b.{0,24}(?:should not be None|not (?:set|found)|must be)'
      - 'environment variable (?:PADDLE_\w+|FLAGS_selected_\w+s) is needed|(?:Please set|"can.t find) PADDLE_(?:MASTER|TRAINER|PSERVER|CURRENT)'
      - 'Error: .*TRAINING_ROLE (?:must be|environment variable must be)'
    example: 'ValueError: Can not find PADDLE_TRAINERS_NUM, please check your environment.'
  - id: paddle-variable-read
    patterns: ['(?:getenv|environ\.get)\(\W+(?:PADDLE_\w+|TRAINING_ROLE|POD_IP)|(?:worker|server|trainer)_endpoints(?:\(\))?\[|role_maker\.py.*in (?:_?generate_role|_\w+_env)|fleet\w*\.py.*in (?:run_server|init_server|init_worker|stop_worker)']
    example: 'trainer_id = int(os.getenv("PADDLE_TRAINER_ID"))'
  - id: paddle-variable-none
    with: [paddle-variable-read]
    possible: [paddle-env-missing]
    patterns: ["Error: .*NoneType|IndexError: list index|invalid literal for int|AssertionError"]
    example: "AttributeError: 'NoneType' object has no attribute 'split'"
  - id: paddle-endpoint-not-listed
    likely: paddle-env-missing
    patterns: ["ValueError: u?'[\\w.-]*:\\d+' is not in list", 'Error: .*current.endpoint.*not in |Error: .*(?:the length of \w+_endpoints list must|current_id must be less|not equal to endpoint numbers|trainer_endpoints size should|not a valid endpoint)']
    example: "ValueError: 'ps0:6174' is not in list"
  # Without the variables, fleet takes the job for a local one and sets nothing up.
  - id: paddle-not-distributed
    possible: [paddle-env-missing, paddle-no-distribute]
    patterns: ['Error: .*(?:Fleet can not find suitable runtime handler|Call paddle\.distributed\.init_parallel_env first|trainer_id .{0,24}trainers)']
    example: 'ValueError: Fleet can not find suitable runtime handler'
  - id: paddle-operator-missing
    likely: paddle-no-distribute
    patterns:
      - '(?:Operator|The kernel) \W{0,2}(?:send\w*|recv\w*|\w*barrier|\w*listen_and_serv|gen_nccl_id|c_\w+|prefetch|distributed_\w+|split_byref)\W{0,2} (?:has not been|is not) registered'
      - "paddle.*(?:core\\w*|libpaddle)[.\\w]*'? has no attribute '(?:Dist[A-Z]|\\w*Communicator|ProcessGroup|\\w+ParallelContext|Gloo|Fleet|c_\\w+|\\w*tcp_?store|CommContext|EagerReducer|WorkerInfo)"
      - "cannot import name '(?:Dist[FMC]|\\w*Communicator|ProcessGroup)\\w*' from 'paddle"
      - 'not compiled with (?:WITH_)?DISTRIBUTE|compile .*with.{0,24}WITH_(?:DISTRIBUTE|GLOO|PSCORE)'
      - 'reinstall Paddle with (?:NCCL|GLOO) support|Paddle\w* should (?:be )?compiled? with (?:NCCL|GLOO|DISTRIBUTE)'
    example: 'ValueError: Operator "recv" has not been registered.'
  - id: paddle-suite-import
    with: [paddle]
    likely: paddle-package-missing
    patterns: ["No module named '(?:skimage|imgaug|albumentations|pyclipper|shapely|lmdb|rapidfuzz|visualdl)'"]
    example: "ModuleNotFoundError: No module named 'pyclipper'"
  - id: paddle-suite-frame
    patterns: ['File ".*\b(?:pp(?:ocr|det|cls|structure|gan|diffusers)|paddle(?:ocr|x|nlp|seg|clas|det\w*|speech|hub|rec|gan|video|3d|slim))[/\\]']
    example: 'File "/opt/PaddleOCR/ppocr/data/imaug/text.py", line 9, in <module>'
  - id: paddle-own-module
    patterns: ["No module named '?(?:paddle|pp[a-z]|tools|\\w+_pb2|\\w+\\.|_)"]
    example: "ModuleNotFoundError: No module named 'ppocr'"
  - id: paddle-suite-lacks-another
    with: [paddle-suite-frame]
    unless: [paddle-own-module, ascend]
    possible: [paddle-package-missing]
    patterns: ['(?:Import|ModuleNotFound)Error: (?:No module named|Please install)']
    example: "ModuleNotFoundError: No module named 'pycocotools'"
  - id: paddle-suite-says-so
    unless: [ascend]
    possible: [paddle-package-missing]
    patterns: ['paddlex\.utils\.deps\.DependencyError|A dependency error occurred during (?:pipeline|predictor) creation']
    example: 'RuntimeError: A dependency error occurred during pipeline creation.'
  - id: paddle-exit-crash
    with: [paddle]
    note: >-
      Old Paddle releases crash like this while closing their gRPC client at exit. It is a bug of Paddle and
      no fault of the node: upgrade Paddle.
    patterns: ['pure virtual method called']
    example: 'pure virtual method called'
