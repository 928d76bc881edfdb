"""Runs on a node: the lab's engine behind a second socket, in the form of Docker 18.09 (API 1.39).

That release's HostConfig has no DeviceRequests, and its decoder drops a field that it does not know.
"""

import json
import socket
import socketserver
import sys


def without_requests(body):
    document = json.loads(body)
    document.get("HostConfig", {}).pop("DeviceRequests", None)
    return json.dumps(document).encode()


class Relay(socketserver.StreamRequestHandler):
    def handle(self):
        method, path, _ = self.rfile.readline().decode().split()
        headers = dict(line.decode().split(": ", 1) for line in iter(self.rfile.readline, b"\r\n"))
        body = self.rfile.read(int(headers["Content-Length"]))
        if path.startswith("/containers/create"):
            body = without_requests(body)
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect("/run/docker.sock")
            head = (
                f"{method} {path} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            )
            engine.sendall(f"{head}\r\n\r\n".encode() + body)
            head, _, answer = engine.makefile("rb").read().partition(b"\r\n\r\n")
        if path == "/version":
            answer = b'{"Version": "18.09.0", "ApiVersion": "1.39", "MinAPIVersion": "1.12"}'
        elif path.startswith("/containers/") and path.count("/") == 3 and path.endswith("/json"):
            answer = without_requests(answer)
        self.wfile.write(head.partition(b"\r\n")[0] + b"\r\n\r\n" + answer)


socketserver.ThreadingUnixStreamServer(sys.argv[1], Relay).serve_forever()
