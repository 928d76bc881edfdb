causes:
  - id: cann-env-missing
    title: The CANN environment is not loaded
    why: >-
      CANN's libraries and Python modules are found only through the variables that its set_env.sh exports.
      The job's shell has not sourced it.
    playbooks: [{name: ascend, action: fixes}]
    advice: Source /usr/local/Ascend/ascend-toolkit/set_env.sh before the job.
  - id: atb-env-missing
    title: The ATB environment is not loaded
    why: >-
      libatb.so and libmki.so come with NNAL, apart from the toolkit. Its own set_env.sh has not been sourced,
      or NNAL is not installed.
    playbooks: [{name: ascend, action: fixes}]
    advice: Source /usr/local/Ascend/nnal/atb/set_env.sh after the toolkit's.
  - id: cann-version-mismatch
    title: The Ascend software's versions do not fit
    why: >-
      The driver, CANN, its kernels, ATB and the framework's plug-in are released as sets. One of them here
      is from another set, lacks an operator that another calls, or is built for the other C++ ABI.
    playbooks: [{name: hccl, action: checks}]
    unseen: whether the framework's plug-in fits CANN
    advice: >-
      Install the CANN release that the plug-in names, with its kernels, the same on every node, and match ATB's
      --cxx_abi. If the missing operator is the plug-in's own, build the plug-in again for this chip.

signatures:
  # The environment
  - id: cann-library-missing
    likely: cann-env-missing
    patterns:
      - 'lib(?:hccl\w*|hcom\w*|ascendcl|acl_\w+|ge_\w+|opapi|nnopbase|ascendalog|msprofiler|ascend_(?:[^h\W]|h[^a])\w*)\.so[.\d]*\W+(?:cannot open|not found|无法打开)'
      - 'Please check that the cann package is installed|(?:Error|Exception)\b.*ASCEND_\w+_PATH.{0,3} (?:environment variable )?(?:is not set|not set|is not found)'
      - "KeyError: 'ASCEND_(?:HOME_PATH|OPP_PATH|TOOLKIT_HOME)'|No module named '?(?:tbe|te_fusion|op_gen|op_compile_base)\\b"
    example: 'ImportError: libascendcl.so: cannot open shared object file: No such file or directory'
  - id: cann-module-missing
    with: [ascend]
    likely: cann-env-missing
    patterns: ["No module named '?(?:te|acl|hccl|op_compile\\w*|llm_datadist|auto_tune)\\b", 'lib(?:graph|runtime|register|c_sec|mmpa)\.so: cannot open']
    example: "ModuleNotFoundError: No module named 'acl'"
  - id: cann-module-named
    possible: [cann-env-missing]
    patterns: ["(?:No module named|cannot import name) '?(?:te|acl)\\b"]
    example: "ModuleNotFoundError: No module named 'te'"
  - id: cann-not-found
    unless: [atb-library-missing]
    likely: cann-env-missing
    patterns:
      - '(?:Error|Exception)\b.*(?:(?:source|run)\b.{0,60}set_env\.sh|Could not find ASCEND_\w+)|^\W*Please (?:run .)?source \S*set_env\.sh'
      - 'Can(?: ?not|.t) find CANN_INSTALL|set_env\.sh\W+(?:No such file|没有那个文件)'
      - '\b(?:atc|ccec|bisheng|msopgen)\W+(?:command not found|not found|未找到命令)|No such file or directory\W+(?:atc|ccec|bisheng)\b'
      - 'environment variable \W?(?:ASCEND_\w+PATH|PYTHONPATH)\W? is invalid|no valid so about OpsKernelInfoStore'
      - '(?:acl/acl\w*|hccl/hccl\w*)\.h\W+(?:No such file|file not found)|cannot find -l(?:ascendcl|hccl|acl_)'
    example: 'RuntimeError: Could not find ASCEND_HOME_PATH in env. Please run set_env.sh first.'
  # The frameworks warn at import, and some jobs run all the same.
  - id: cann-path-warning
    unless: [made-progress]
    likely: cann-env-missing
    patterns:
      - 'Can ?not find (?:ccec_compiler|(?:the )?tbe op|driver so|opp path)'
      - 'ASCEND_(?:HOME|OPP|AICPU)_PATH.{0,3} (?:environment variable )?(?:is not set|not set|is not found)'
    example: 'Cannot find driver so(need by mindspore-ascend).'
  - id: cann-variable-read
    patterns: ['(?:getenv|environ\.get)\(\W+ASCEND_\w*(?:PATH|HOME)\W+$']
    example: 'home = os.getenv("ASCEND_HOME_PATH")'
  - id: cann-variable-none
    with: [cann-variable-read]
    possible: [cann-env-missing]
    patterns: ['Error: .*NoneType']
    example: 'TypeError: expected str, bytes or os.PathLike object, not NoneType'
  # Which of CANN's many libraries exist depends on its release.
  - id: cann-inner-library-missing
    possible: [cann-env-missing, cann-version-mismatch]
    patterns: ['lib(?:opapi_\w+|error_manager|platform|fmk_\w+|cann_\w+|op_?tiling|op_common|exe_graph|graph_base|aoe\w*|profapi|tsdclient|datatransfer)\.so\W+(?:cannot open|not found)']
    example: 'ImportError: liberror_manager.so: cannot open shared object file'
  - id: other-library-missing
    with: [ascend]
    unless: [cann-library-missing, atb-library-missing, npu-driver-missing, system-library-missing]
    possible: [cann-env-missing, cann-version-mismatch, device-not-in-container]
    patterns: ['(?:(?:OS|Import|Runtime|Value)Error|loading shared libraries|Load dynamic library:|Fail to open).*\.so[.\d]*: cannot open shared object']
    example: 'Load dynamic library: libmindspore_ascend.so failed. libopp_x.so: cannot open shared object file'
  - id: system-library-missing
    patterns: ['lib(?:GL|g|X|cu|nv|nccl|torch|c10|python|ssl|crypto|mpi|jpeg|png|av|snd)[\w.-]*\.so[.\d]*: cannot open']
    except: ['(?-i:WARNING|Warning|INFO)|dlerror: ']
    example: 'ImportError: libGL.so.1: cannot open shared object file'
  - id: npu-plug-in-failed
    symptom: true
    with: [ascend]
    unless: [system-library-missing, python-build-broken]
    possible: [cann-env-missing, cann-version-mismatch, device-not-in-container]
    patterns: ['Failed to load the backend extension: torch_npu|Unsupported device target Ascend|Failed to infer device type']
    example: 'RuntimeError: Failed to load the backend extension: torch_npu.'
  - id: atb-library-missing
    likely: atb-env-missing
    patterns:
      - 'lib(?:atb\w*|mki|asdops\w*|lcal|tbe_adapter)\.so\W+(?:cannot open|not found|无法打开)'
      - 'Please check that the nnal package is installed|(?:ATB_\w*|MKI_|ASDOPS_)HOME_PATH.{0,3} (?:is not set|not set|not exist)'
      - "KeyError: 'ATB_\\w*HOME_PATH'|atb/set_env\\.sh\\W+No such file|atb/\\w+\\.h\\W+No such file|cannot find -latb"
      - '(?:please|Error\b.*) (?:run )?\W?source \S*(?:atb|nnal)\S*/set_env\.sh'
    example: 'OSError: libmki.so: cannot open shared object file: No such file or directory'
  - id: atb-plug-in-failed
    possible: [atb-env-missing, cann-version-mismatch, cann-env-missing]
    patterns:
      - "Could not load this library: \\S*atb|No module named '(?:atb_llm|atb_speed|torch_atb|mindie_llm)|libmindie\\w*\\.so: cannot open"
      - "'_OpNamespace' 'atb' object has no attribute|instantiate class '(?:Model|Operation)Torch\\."
    example: 'OSError: Could not load this library: /opt/venv/torch_npu/lib/libop_plugin_atb.so'
  - id: died-loading-atb
    symptom: true
    possible: [atb-env-missing, cann-version-mismatch, cann-env-missing]
    patterns: [', in _register_atb_extensions']
    example: 'File "torch_npu/op_plugin/atb/_atb_ops.py", line 86, in _register_atb_extensions'
  # 500001 is CANN's general failure. The lines after it, or the plog, tell which import broke.
  - id: cann-compiler-failed
    unless: [cann-library-missing, cann-module-missing, cann-not-found, cann-inner-library-missing]
    note: >-
      CANN's operator compiler, which runs in the job's Python, did not start. Most often a package that it
      imports is missing (decorator, scipy, attrs) or NumPy is 2.0 or newer; the plog in ~/ascend/log names
      it. If the module is te or tbe, the job has overwritten PYTHONPATH.
    patterns: ['(?:AclSetCompileopt|ACL error).*error code is\W+500001|Failed to import Python module|Failed to init tbe|OpCompileProcessor init failed']
    example: 'NPU function error: AclSetCompileopt(ACL_PRECISION_MODE, precision_mode), error code is 500001'

  # Versions
  - id: cann-symbol-missing
    likely: cann-version-mismatch
    possible: [cann-env-missing]
    patterns:
      - '(?:/Ascend/|torch_npu|custom-npu|_ascend).*undefined symbol'
      - 'undefined symbol: (?:acl|Hccl|Msprof|hal[A-Z]|rt[A-Z]|drv[A-Z]|_ZNK?\d+(?:ge|c10_npu|at_npu)\d)'
      - 'not in libopapi\.so|\bE(?:I0008|E1015)\b|(?:CANN|torch_npu|firmware) versions?.{0,30}(?:inconsistent|mismatch|not match|too (?:low|old))'
      - "AttributeError: .*'(?:torch[_.]npu|acl|tbe)[\\w.]*' (?:object )?has no attribute|'_OpNamespace' '(?:npu|atb)' object has no attribute"
      - 'driver and firmware packages do not match|driver version capability is insufficient|please change new package'
    example: 'ImportError: /usr/local/Ascend/nnal/atb/lib/libatb.so: undefined symbol: _ZN3Mki3LogEv'
  # ATB's set_env.sh picks a C++ ABI by the torch that it finds.
  - id: atb-symbol-missing
    likely: cann-version-mismatch
    possible: [atb-env-missing]
    patterns: ['undefined symbol: _ZNK?\d+(?:Mki|atb|AsdOps)\d']
    example: 'undefined symbol: _ZN3atb15CreateContextEv'
  - id: cann-other-release
    with: [ascend]
    possible: [cann-version-mismatch, cann-env-missing]
    patterns:
      - '(?:Error|Exception)\b.*(?:Please upgrade (?:the )?(?:CANN|HDK|driver)|Failed to find function (?:acl|Hccl|rt))'
      - '(?:driver|CANN|opp|toolkit)\b.{0,30}version.{0,40}(?:incompatible|not compatible)'
      - 'aclnn\w+.{0,20}(?:not found|not declared)|(?:ImportError|OSError): .*undefined symbol'
      - 'error: \W*(?:acl|Hccl)\w+\W* (?:was|has) not (?:been )?declared|undeclared identifier \W*(?:acl|Hccl)|undefined reference to \W*(?:acl|Hccl)'
      - "npu_\\w+\\(\\) (?:expected at most|got an unexpected keyword|is missing value)|Unknown keyword argument .* operator 'npu::"
      - 'operator (?:torch_)?npu::\w+ does not exist|\bom (?:model )?version.{0,24}(?:not compatible|not match|mismatch)'
      - 'Failed to verify the OPP|\bE3(?:0006|0009|9006)\b'
    example: 'RuntimeError: Failed to find function aclrtStreamQuery, Please upgrade CANN version.'
  - id: cann-name-missing
    possible: [cann-version-mismatch, cann-env-missing]
    patterns: ["cannot import name .* from '(?:torch_npu|tbe|te|te_fusion|llm_datadist|torchair)\\b"]
    example: "ImportError: cannot import name 'get_soc_spec' from 'tbe.common.platform'"
  - id: cann-release-warning
    unless: [made-progress]
    possible: [cann-version-mismatch]
    patterns: ['(?:Ascend AI software|"(?:te|hccl|topi)" wheel) package.*does not match']
    example: 'MindSpore version 2.2.0 and "te" wheel package version 6.3 does not match.'
  # The kernels are a package of their own, one for each chip and release.
  - id: cann-kernel-missing
    unless: [unsupported-type]
    possible: [cann-version-mismatch, cann-env-missing]
    patterns:
      - 'does not has any binary|Parse dynamic kernel config fail|Unsupported soc version|(?:error|code|ret|errno|failed)\D{0,8}561(?:103|003|112)\b'
      - 'Cannot find bin of op|binary bin not found|binary_info_config\.json.*(?:not exist|fail)|is not found in this op store|Load op info json failed'
      - 'No supported Ops kernel and engine|\bE[Z19]\d{4}\b.*(?:(?:kernels?|opp|ops) package.{0,12}installed|soc.?version.{0,40}(?:invalid|not exist))'
    example: 'EZ9999: Op Cast does not has any binary.'
  - id: npu-kernel-build-failed
    symptom: true
    unless: [unsupported-by-design]
    possible: [cann-version-mismatch, cann-env-missing]
    patterns: ['Failed to run BiSheng\w+ pipeline|Failed to compile Op \[|RegisterAscendBinary \w+ ret 107000|Cannot find option named \WAscend']
    example: 'Failed to run BiShengIR pipeline'
  - id: npu-feature-missing
    symptom: true
    possible: [cann-version-mismatch]
    patterns: ['(?:error|code|ret|result|failed)\D{0,12}207000\b|reason=\[feature not support']
    example: 'Create stream failed, ret:207000'

  # The devices
  - id: npu-driver-missing
    unless: [npu-permission]
    likely: device-not-in-container
    possible: [cann-env-missing]
    patterns: ['lib(?:ascend_hal|dcmi|drvdsmi\w*)\.so\W+(?:cannot open|not found|无法打开)|npu-smi: error while loading shared|libascend_hal\.so, needed by']
    example: 'ImportError: libascend_hal.so: cannot open shared object file: No such file or directory'
  - id: npu-device-file-missing
    likely: device-not-in-container
    patterns: ['/dev/(?:davinci\w+|devmm_svm|hisi_hdc).*No such file|HDC init failed|\bEL0001\b|driver error:no valid device']
    example: 'open /dev/davinci_manager: No such file or directory'
  - id: npu-mount-missing
    at_end: true
    possible: [device-not-in-container, container-toolkit-missing]
    patterns:
      - 'No such file or directory\W+/(?:usr/local/(?:Ascend/driver|dcmi)|etc/(?:ascend_install\.info|hccn\.conf)|dev/davinci)'
      - '(?:Ascend/driver/\S+|ascend_install\.info|hccn\.conf|hccn_tool)\W+(?:No such file|does not exist|(?:command )?not found)'
    example: "FileNotFoundError: [Errno 2] No such file or directory: '/etc/hccn.conf'"
  - id: npu-count-zero
    unless: [made-progress, npu-driver-refuses]
    possible: [device-not-in-container, device-permission, device-busy]
    patterns:
      - "Can't get ascend_hal device count|drvGetDevNum.*(?:failed|drvRetCode)|get (?:platform info|device count) failed, drvErr"
      - '(?:aclInit|aclrtGetDeviceCount|acl\.init).*\b507(?:899|008)\b'
    example: "UserWarning: Can't get ascend_hal device count"
  # The driver answers 87 to a container whose devices another container holds.
  - id: npu-driver-refuses
    possible: [device-busy, device-not-in-container, device-permission]
    patterns: ['failed ?, (?:drvErr|err|drvRet\w*)\W{1,2}87\b|\b(?:hal|drv)Get\w+ .*\bret\w*\W{1,2}87\b']
    example: 'get platform info failed, drvErr=87.'
  - id: npu-start-failed
    unless: [npu-open-failed]
    possible: [device-not-in-container, device-busy, device-permission]
    patterns:
      - 'No NPUs are available|(?:error|code|ret|result|failed)\D{0,12}(?:507899|507008|207004)\b|CustomDevice: npu, visible devices count: 0|Failed to obtain the (?:SOC version|number of devices)'
      - 'rtSetDevice execute failed|(?:drv|hal)\w+ failed.*drvRet|dcmi \w+ initiali[sz]\w+ failed'
    example: 'RuntimeError: No NPUs are available'
  # A container numbers its devices from 0, whatever their numbers on the host.
  - id: npu-not-opened
    symptom: true
    possible: [device-not-in-container, device-busy, cann-version-mismatch]
    patterns: ['(?:NPU (?:function )?error|open device \d+ failed|Set_?Device).*\b107001\b|\[ERROR\] DRV\(\d+, ?npu-smi|Failed to recognize Ascend chip']
    example: 'NPU function error: c10_npu::SetDevice(device_id), error code is 107001'
  - id: died-starting-npu
    symptom: true
    unless: [forked, cann-compiler-failed, made-progress, python-build-broken]
    possible: [device-not-in-container, cann-version-mismatch, device-busy, cann-env-missing]
    patterns: ['_C\._npu_(?:init|setDevice)\(|npu_sys_ctrl\.cpp:\d+ NPU (?:function )?error']
    example: '    torch_npu._C._npu_init()'
  - id: npu-open-failed
    possible: [device-busy, device-not-in-container, cann-version-mismatch, device-fault]
    patterns: ['(?:error|code|ret|result|failed)\D{0,12}507033\b|Failed to start the device|TsdOpen failed|\bE3(?:0003|0005|900[4579])\b']
    example: 'Device 0 call rtSetDevice failed, ret[507033]'
  - id: dcmi-refused
    likely: device-permission
    possible: [device-busy, device-not-in-container]
    patterns: ['dcmi.*(?:ret is|failed\W+) ?-8005']
    example: 'dcmi module initialize failed. ret is -8005'
  - id: npu-permission
    likely: device-permission
    patterns:
      - '\bEL0007\b|(?:error|code|ret|result|failed)\D{0,12}207006\b|\[ERROR\] DRV.*errno\W{1,3}13\b'
      - 'lib(?:ascend_hal|dcmi|drvdsmi\w*)\.so: .*Permission denied|Permission denied\W+\S*/Ascend/driver/'
    example: 'EL0007: You have no permission.'
  - id: cann-file-denied
    possible: [device-permission, cann-env-missing]
    patterns: ['Permission denied\W+/(?:usr/local/Ascend|etc/ascend_install|etc/hccn)|/usr/local/Ascend/\S+ Permission denied']
    example: "PermissionError: [Errno 13] Permission denied: '/usr/local/Ascend/ascend-toolkit/latest/opp'"
  - id: npu-busy
    likely: device-busy
    patterns: ['because the device is used|ret is -8020|last training process is running|\bEJ0001\b|\bEL0005\b|Conflict open udevid']
    example: 'dcmi model initialized failed, because the device is used. ret is -8020'
  - id: npu-hardware
    likely: device-fault
    patterns:
      - 'HBM MULTI BIT ECC|\bUCE ERROR|(?:error|code|ret|result|failed)\D{0,12}5070(?:10|53|54)\b|reason=\[.*lost heartbeat'
      - '\| \d+ +(?:910|310|Ascend)\w* +\| (?:Critical|Alarm) '
    example: 'NPU function error: HBM MULTI BIT ECC ERROR, error code is 507054'
