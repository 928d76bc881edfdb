"""Logs whose cause shows only in the frames, or in how the job went on."""

import pytest

from tests.diagnose.ranking import causes, first_cause

TRACEBACK = "Traceback (most recent call last):\n"
TENSORFLOW_WARNS = [
    "E cuda_driver.cc:9] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected\n",
    "W cuda_driver.cc:9] failed call to cuInit: UNKNOWN ERROR (303)\n",
    "I cuda_diagnostics.cc:9] no NVIDIA GPU device is present: /dev/nvidia0 does not exist\n",
]
SUITE_FRAME = '  File "/srv/PaddleDetection/ppdet/data/coco.py", line 9, in <module>\n'


@pytest.mark.parametrize("warning", TENSORFLOW_WARNS)
@pytest.mark.parametrize("error", ["RuntimeError: the labels are empty", "OSError: cannot read a.h5"])
def test_tensorflows_warning_does_not_explain_the_jobs_own_error(warning, error):
    assert causes(warning + TRACEBACK + error) == []


@pytest.mark.parametrize("warning", TENSORFLOW_WARNS[:2])
def test_tensorflows_warning_explains_an_operator_that_needs_a_gpu(warning):
    error = "InvalidArgumentError: No OpKernel was registered to support Op 'CudnnRNN'"
    assert causes(warning + TRACEBACK + error)[0] == "device-not-in-container"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (TENSORFLOW_WARNS[1] + "building\n" * 5, "device-not-in-container"),
        (TENSORFLOW_WARNS[1] + "Epoch 1/3\n", None),
        (TRACEBACK + "    torch._C._cuda_init()\nRuntimeError: 7", "device-not-in-container"),
        (TRACEBACK + "    torch._C._cuda_init()\nRuntimeError: out of memory", None),
        (TRACEBACK + "    torch_npu._C._npu_init()\nRuntimeError: 7", "device-not-in-container"),
        (TRACEBACK + "    torch_npu._C._npu_init()\nRuntimeError: error code is 100002", None),
        ("error: cuInit gave CUDA_ERROR_OUT_OF_MEMORY", None),
        (SUITE_FRAME + "ModuleNotFoundError: No module named 'pycocotools'", "paddle-package-missing"),
        (SUITE_FRAME + "ModuleNotFoundError: No module named 'ppdet'", None),
        ("paddlex.utils.deps.DependencyError: `OCR` needs more", "paddle-package-missing"),
        ('File "paddle/fleet/fleet.py", line 9, in init_server\nTypeError: NoneType', "paddle-env-missing"),
        ("ValueError: current endpoint a:1 is not in ['b:1']", "paddle-env-missing"),
        ("WARN lost task 3: Exception: Binding port 12400 failed", "port-in-use"),
        ("NvRmGpuLibOpen failed, error=4", "device-permission"),
        ("NCCL WARN socketFinalizeAccept: wrong magic 1 != 2", None),
        ('unable to connect from "a" to "b" (Connection refused)', "hostname-loopback"),
        ("Check failed: HCCL get root info failed", "port-in-use"),
        ("[E112]Not connected to 10.0.0.2:1 yet\nstep 1 loss=2.1", None),
        ("[W] failed to connect to [gpu1]:1 (errno: 22)\nGPU available: True", None),
        ("Error: the nvml operation is not available on this device", None),
        ("ValueError: --response-timeout of the server must be positive", None),
        ("NVRM: Xid (PCI:0000:01:00): 149, NETIR Fatal", "device-fault"),
        ("NVRM: Xid (PCI:0000:01:00): 145, RLW_RXPIPE Nonfatal", None),
        ("P2P=Enabled Latency\n   0   2.10 49000.50", "acs-enabled"),
        ("P2P=Enabled Latency\n   0   2.10   1.50", None),
        ("Waiting to connect to: tcp://gpu1:1\nRegistered to: tcp://gpu1:1", None),
        ("runc: waiting for the setup of the node: connection reset by peer", None),
        ("Error waiting on exit barrier\nRuntimeError: Socket Timeout", None),
        ("error: status 503, the model is loading", None),
        ("ERROR: CUDA initialization failure with error 3\nTypeError: no object", "driver-mismatch"),
        ("ERROR: CUDA initialization failure with error 2\nTypeError: no object", None),
        ("RuntimeError: unable to mmap 8 bytes from file </torch_1>: Cannot allocate memory", None),
        ("import torch_npu\nNo platform detected, vLLM is running", None),
        ("[802] Call to cuInit gave an unnamed error", "fabric-manager-down"),
        ("[803] Call to cuInit gave an unnamed error", "driver-mismatch"),
        ("Check failed: status == cudaSuccess (30 vs. 0)", "driver-not-loaded"),
        ("no entry point for cuInit (CUDA error 34)", "device-not-in-container"),
        (
            "WARNING: the file descriptor limit is too low: errors may follow\nStarted a local Ray instance",
            None,
        ),
    ],
)
def test_the_first_cause(log, cause):
    assert first_cause(log) == cause
