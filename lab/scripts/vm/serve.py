#!/usr/bin/python3 -IS
"""Runs in a virtual machine, and starts the commands that `ask.py` sends to its serial port."""

import json
import os
import signal
import subprocess
import threading
from fcntl import F_SETFL, F_SETOWN, fcntl
from typing import Any

PORT = "/dev/virtio-ports/lab"


def answer(request: dict[str, Any]) -> None:
    done = subprocess.run(
        ["env", "--", *request["argv"]],
        env=request["env"],
        input=bytes.fromhex(request["input"]),
        capture_output=True,
    )
    reply = json.dumps([request["id"], done.returncode, done.stdout.hex(), done.stderr.hex()])
    with writing, open(port, "wb", closefd=False) as out:
        out.write(f"\n{reply}\n".encode())


port, writing = os.open(PORT, os.O_RDWR), threading.Lock()
# With nobody at the other end a read does not wait. SIGIO tells of the next caller.
signal.signal(signal.SIGIO, lambda *_: None)
woken, wake = os.pipe()
os.set_blocking(wake, False)
signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
fcntl(port, F_SETOWN, os.getpid())
fcntl(port, F_SETFL, os.O_ASYNC)
with open(port, "rb") as requests:
    while True:
        if not (line := requests.readline()):
            os.read(woken, 1 << 16)
        elif line.endswith(b"}\n"):  # else its sender was cut off
            threading.Thread(target=answer, args=[json.loads(line)]).start()
