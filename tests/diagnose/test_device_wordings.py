"""Lines about devices and their software whose meaning depends on the rest of the log."""

import pytest

from remedy.diagnose import diagnose_text
from tests.diagnose.ranking import diagnose, first_cause

COMPILER_FAILED = "NPU function error: AclSetCompileopt(ACL_PRECISION_MODE, mode), error code is 500001"
NO_DEVICE = "failed to initialize CUDA: no CUDA-capable device is detected"
NO_NVML = "UserWarning: Can't initialize NVML"
NO_PLATFORM = "RuntimeError: Failed to infer device type"
RELEASE_WARNING = '[WARNING] MindSpore version 2.2.0 and "te" wheel package version 6.3 does not match.'
NONE_SPLIT = "AttributeError: 'NoneType' object has no attribute 'split'"


@pytest.mark.parametrize(
    "reason",
    [
        "",
        "Failed to import Python module [AttributeError: `np.float_` was removed in the NumPy 2.0 release.]",
        "A module that was compiled using NumPy 1.x cannot be run in NumPy 2.1.0",
        "ModuleNotFoundError: No module named 'decorator'",
    ],
)
def test_canns_compiler_failing_on_a_python_package_is_a_note(reason):
    diagnosis = diagnose(f"{COMPILER_FAILED}\n{reason}")
    assert (diagnosis.findings, [note.id for note in diagnosis.notes]) == ([], ["cann-compiler-failed"])


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (f"{COMPILER_FAILED}\nModuleNotFoundError: No module named 'tbe'", "cann-env-missing"),
        (NO_DEVICE, "device-not-in-container"),
        (f"offloaded 33/33 layers to GPU\n{NO_DEVICE}", "cgroup-device-lost"),
        (f"nvidia-container-cli: initialization error: cuda error: {NO_DEVICE}", "driver-not-loaded"),
        (NO_PLATFORM, "device-not-in-container"),
        (f"Failed to load plugin vllm_ascend\n{NO_PLATFORM}", "cann-env-missing"),
        (RELEASE_WARNING, "cann-version-mismatch"),
        (f'    ips = os.getenv("PADDLE_PSERVER_IPS").split(",")\n{NONE_SPLIT}', "paddle-env-missing"),
        ("libascend_hal.so: cannot open shared object file: Permission denied", "device-permission"),
        ("step 200 loss: 2.31\nRuntimeError: No CUDA GPUs are available", "cgroup-device-lost"),
    ],
)
def test_the_rest_of_the_log_picks_the_cause(log, cause):
    assert diagnose_text(log)[0].cause == cause


@pytest.mark.parametrize(
    "log",
    [
        NONE_SPLIT,
        NO_NVML,
        "INFO pynccl.py:69] vLLM is using nccl==2.21.5",
        "CANN failure 100002: ACL_ERROR_REPEAT_INITIALIZE ; NPU=0 ; expr=aclInit(nullptr);",
        f"{RELEASE_WARNING}\nepoch: 1 step: 1, loss is 2.3",
        "ACSCtl: SrcValid+ TransBlk- ReqRedir+\n# Avg bus bandwidth : 180.1",
        "torch.cuda.is_available(): False\nAssertionError: Torch not compiled with CUDA enabled",
        "RuntimeError: Distributed package doesn't have NCCL built in",
        "RuntimeError: CUDA error: operation not permitted when stream is capturing",
        "[cuda:0] validation error: 35.2",
        "[ERROR] 2026-01-01-10:00:00.507033 the sample is too long",
        "import torch_npu\nDetected kernel version 5.4.0, which is below the recommended minimum of 5.5.0",
        "op type Cast is not found in this op store.\ndata type DT_INT8 of input [x] is not supported",
    ],
)
def test_no_finding(log):
    assert diagnose_text(log) == []


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("start failed, CUresult=802", "fabric-manager-down"),
        ("cuCtxCreate failed: 46", "device-busy"),
        ("fatal: No OpenCL device found", "device-not-in-container"),
        ("RuntimeError: No HIP GPUs are available", "device-permission"),
        ("nvidia-container-cli: requirement error: unsatisfied condition: arch=9.0", "driver-mismatch"),
        ("Detected non-NVML platform: could not load NVML", "container-toolkit-missing"),
        ("boost::interprocess error: No space left on device", "shm-too-small"),
        ("fatal error: 'nccl.h' file not found", "nccl-lib-missing"),
        ("RuntimeError: aclnnFoo or aclnnFooGetWorkspaceSize not in libopapi.so", "cann-version-mismatch"),
        ("RuntimeError: this kernel requires a Blackwell GPU", None),
        ("ValueError: the weights leave no GPU memory", None),
        ("ValueError: the tile does not fit in shared memory", None),
        ("RuntimeError: could not unlink the shared memory file /torch_1", "ipc-removed"),
        ("RuntimeError: cannot load on CUDA device 2, as torch.cuda.device_count() is 1", None),
        ("WARN Failed to initialize NVML, so the load will not be shown", None),
        ("NVML error: Not Supported", None),
        ("[Hint: received id:0 >= GetGPUDeviceCount():0.]", "device-not-in-container"),
        ("[Hint: received id:4 >= GetGPUDeviceCount():2.]", None),
        ("E failed call to cuInit: CUDA_ERROR_NO_DEVICE", "device-not-in-container"),
        ("E failed call to cuInit: CUDA_ERROR_NO_DEVICE" + "\nsaved" * 3, None),
        ("Tiling failed\nlaunch failed for Add, errno:561103", None),
    ],
)
def test_other_programs_words(log, cause):
    assert first_cause(log) == cause


def test_hidden_devices_are_named_in_the_advice():
    finding = diagnose_text("RuntimeError: No CUDA GPUs are available")[0]
    assert "CUDA_VISIBLE_DEVICES" in finding.why
    assert "CUDA_VISIBLE_DEVICES" in finding.advice
