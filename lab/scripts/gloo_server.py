"""Runs Gloo all-reduces for one import of torch: each rank is a fork that moves into its place.

Each line of standard input asks for a job, in JSON. The answer is a line with [outcome, message].
With `logs`, each rank's output goes to a file in that folder, and the job is left to fail in its own time.
"""

import ctypes
import json
import os
import re
import select
import signal
import sys
import time
import traceback
from datetime import timedelta
from typing import Any

import torch  # type: ignore[import-not-found]
from torch import distributed

setns = ctypes.CDLL(None, use_errno=True).setns


def enter(proc: str, uid: int, groups: list[int], environment: dict[str, str]) -> None:
    for namespace in [os.open(f"{proc}/ns/{kind}", os.O_RDONLY) for kind in ("uts", "ipc", "net", "mnt")]:
        if setns(namespace, 0):
            raise OSError(ctypes.get_errno(), "setns")
    os.setgroups(groups)
    os.setgid(groups[0])
    os.setuid(uid)
    os.environ.clear()
    os.environ.update(environment)


def run_rank(job: dict[str, Any], rank: int, pipe: int) -> None:
    def say(outcome: str, message: str = "") -> None:
        os.write(pipe, json.dumps([outcome, message[:300]]).encode().ljust(2048))

    size, timeout = len(job["ranks"]), timedelta(seconds=job["seconds"])
    if job["logs"]:
        log = os.open(f"{job['logs']}/rank{rank}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 2)
    try:
        enter(*job["ranks"][rank])
        store = distributed.TCPStore(
            job["master"], job["port"], size, rank == 0, timeout, wait_for_workers=False
        )
        if rank == 0:
            say("ok")
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=timeout)
        total = torch.tensor([rank + 1])
        distributed.all_reduce(total)
        assert total.item() == size * (size + 1) // 2, total
        say("ok")
    except RuntimeError as error:
        if job["logs"]:
            traceback.print_exc()
        say("failed", f"rank {rank}: " + re.sub(r"/\S+/gloo/|\s+", " ", str(error)))
        if job["logs"]:
            return
    except Exception as error:
        say("error", repr(error))
    # A rank that left would fail those that are still at work.
    time.sleep(job["seconds"])


def outwait(children: list[int]) -> None:
    """Each ends by its own error, or by its alarm."""
    for pid in children:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


def run_job(job: dict[str, Any]) -> list[str]:
    reader, writer = os.pipe()
    children = []

    def start(ranks: range, answers: int) -> list[str]:
        answer = ["ok", ""]
        for rank in ranks:
            if not (pid := os.fork()):
                try:
                    signal.alarm(3 * job["seconds"])
                    run_rank(job, rank, writer)
                finally:
                    os._exit(0)
            children.append(pid)
        for _ in range(answers):
            if not select.select([reader], [], [], job["seconds"])[0]:
                return ["failed", f"it hangs for {job['seconds']} s"]
            answer = json.loads(os.read(reader, 2048))
            if answer[0] != "ok":
                break
        return answer

    try:
        # The others start once rank 0 listens, which spares them a pause before a second try.
        listening = start(range(1), 1)
        others = range(1, len(job["ranks"]))
        answer = start(others, len(job["ranks"])) if listening[0] == "ok" else listening
        if job["logs"] and answer[0] == "failed":
            start(range(len(children), len(job["ranks"])), 0)
            outwait(children)
        return answer
    finally:
        for pid in children:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        os.close(reader)
        os.close(writer)


for line in sys.stdin:
    print(json.dumps(run_job(json.loads(line))), flush=True)
