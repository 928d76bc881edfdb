"""Opens hosts as the engine does, for what a test cannot say or see through the command line.

Reads a job as JSON, starts a small program on every host at once, and prints what came of it.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import asdict

from remedy.transport.connections import ConnectionOptions, Connections
from remedy.transport.stream import CannotStart, Unreachable

# Says who and where it is, then echoes its input.
PROGRAM = b"""
import json, os, sys
assert __name__ == "__main__"
os.write(2, b"noise on stderr")
about = dict(uid=os.getuid(), login=os.environ.get("SUDO_USER"), host=os.uname()[1], terminal=os.isatty(0),
             python="%d.%d" % sys.version_info[:2], peer=os.environ.get("SSH_CONNECTION", "").split(" ")[0])
os.write(1, json.dumps(about).encode() + b"\\n")
for data in iter(lambda: os.read(0, 65536), b""):
    while data:
        data = data[os.write(1, data):]
"""
EVERY_BYTE = bytes(range(256)) * 8 + b"\r\n~.\n\x04"


def visit(connections, host, become):
    try:
        connection = connections.open(host)
        stream = connection.start(PROGRAM, become=become)
        stream.send(EVERY_BYTE, 30)
        received = b""
        while len(received.partition(b"\n")[2]) < len(EVERY_BYTE):
            data = stream.receive(30)
            assert data, f"{host} ended after {received!r}: {stream.errors()}"
            received += data
    except (Unreachable, CannotStart) as error:
        assert "\n" not in str(error)
        return {"error": f"{'Unreachable' if isinstance(error, Unreachable) else 'CannotStart'}: {error}"}
    about, _, echo = received.partition(b"\n")
    assert echo == EVERY_BYTE, f"the stream of {host} is not clean"
    return json.loads(about)


def main():
    job = json.load(sys.stdin)
    questions, confirmations = [], []

    def ask_secret(question):
        questions.append(question)
        return job["secrets"].pop(0)

    def confirm_keys(keys):
        confirmations.append([asdict(key) for key in keys])
        return job["confirm"]

    options = ConnectionOptions(
        ask_secret=None if job["secrets"] is None else ask_secret,
        confirm_keys=None if job["confirm"] is None else confirm_keys,
        **job["options"],
    )
    hosts = list(job["hosts"])
    connections = Connections(options, (job["hosts"] | job["others"]).__getitem__)
    connections.prepare(hosts)
    with ThreadPoolExecutor(64) as pool:
        results = list(pool.map(lambda host: visit(connections, host, job["become"]), hosts))
    connections.close()
    results = dict(zip(hosts, results, strict=True))
    json.dump({"hosts": results, "questions": questions, "confirmations": confirmations}, sys.stdout)


if __name__ == "__main__":
    main()
