"""The corpus's job: a few training steps over Gloo. Its arguments name the mishaps of its own."""

import os
import signal
import sys
import time
from datetime import timedelta

import torch  # type: ignore[import-not-found]
from torch import distributed


def import_apex() -> None:
    try:
        __import__("apex")
    except ModuleNotFoundError as error:
        print(f"{type(error).__name__}: {error}, continuing without it", flush=True)


def load_data() -> None:
    data = torch.utils.data.TensorDataset(torch.zeros(4, 20_000_000, dtype=torch.uint8))
    list(torch.utils.data.DataLoader(data, batch_size=4, num_workers=1))


def outlive_a_logout() -> None:
    torch.multiprocessing.set_sharing_strategy("file_system")
    context = torch.multiprocessing.get_context("spawn")
    held = torch.zeros(8).share_memory_() if "tensor" in sys.argv else context.Lock()
    while os.listdir("/dev/shm"):
        time.sleep(0.1)
    worker = context.Process(target=print, args=[held])
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)


def keep_batches() -> None:
    list(torch.utils.data.DataLoader(range(500), num_workers=1))


def train() -> None:
    rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
    mishaps = sys.argv if rank == 1 else []
    if "bad-config" in mishaps:
        raise ValueError("the batch size must be even")
    seconds = int(os.environ.get("PATIENCE", 10))
    distributed.init_process_group("gloo", rank=rank, world_size=2, timeout=timedelta(seconds=seconds))
    layer = torch.nn.Linear(8, 1)
    for step in range(3):
        if step == 1 and "killed" in mishaps:
            os.kill(os.getpid(), signal.SIGKILL)
        if "no-memory" in mishaps:
            torch.empty(2**50)
        loss = layer(torch.ones(4, 9 if "shape" in mishaps else 8)).square().mean()
        distributed.all_reduce(loss.detach())
        print(f"rank {rank} step {step} loss {loss.item():.4f}", flush=True)
    if "proxy-loss" in sys.argv:
        print("proxy model failed to converge, using proxy loss")
    distributed.destroy_process_group()


if __name__ == "__main__":
    steps = {"apex": import_apex, "data": load_data, "logout": outlive_a_logout, "batches": keep_batches}
    for word in sys.argv:
        if word in steps:
            steps[word]()
    if "alone" not in sys.argv:
        train()
