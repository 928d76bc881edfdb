"""ask.py SOCKET COMMAND...: runs a command in a virtual machine through `serve.py`, once that is up."""

import json
import os
import socket
import sys

mine = os.urandom(8).hex()
given = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
request = {"id": mine, "argv": sys.argv[2:], "env": dict(os.environ), "input": given.hex()}
with socket.socket(socket.AF_UNIX) as port:
    port.connect(sys.argv[1])
    port.sendall(f"\n{json.dumps(request)}\n".encode())
    for line in port.makefile():
        if line.startswith(f'["{mine}"'):  # an earlier caller may have given up on its answer
            _, status, output, errors = json.loads(line)
            sys.stdout.buffer.write(bytes.fromhex(output))
            sys.stderr.buffer.write(bytes.fromhex(errors))
            sys.exit(status)
sys.exit("the virtual machine has ended")
