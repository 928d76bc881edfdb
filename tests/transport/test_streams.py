"""A running program's stream: bulk data, deadlines and endings."""

import json
import os
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from lab.slurm import start_with_remedy
from remedy.transport.connections import ConnectionOptions, Connections

DRIVER = Path(__file__).with_name("driver.py")

PRELUDE = """
import hashlib, os, signal, subprocess, sys, time
from remedy.transport.connections import ConnectionOptions, Connections
from remedy.transport.stream import Unreachable
connections = Connections(ConnectionOptions(), lambda host: {})

def start(program, *, become):
    global connection
    connection = globals().get("connection") or connections.open(sys.argv[1])
    return connection.start(program, become=become)

def read_all(stream):
    return b"".join(iter(lambda: stream.receive(60), b""))

def outcome(action, *arguments):
    try:
        action(*arguments)
    except (TimeoutError, Unreachable) as error:
        return type(error).__name__
"""
BULK = """
    stream = start(b'''if 1:
        import hashlib, sys
        sys.stderr.write("x" * 3_000_000 + "the end")
        sys.stderr.flush()
        data = sys.stdin.buffer.read(5_000_000)
        sys.stdout.buffer.write(data[::-1])
    ''', become=True)
    data = os.urandom(5_000_000)
    stream.send(data, 60)
    assert read_all(stream) == data[::-1]
    errors = stream.errors()
    print(errors[-7:], len(errors) < 100_000, outcome(stream.send, data, 60))
"""


def script(lab, host, body):
    return lab.run([sys.executable, "-c", PRELUDE + dedent(body), host], check=True).stdout.strip()


@pytest.mark.parametrize("host", ["localhost", "node1"])
def test_bulk_data_past_a_flood_of_errors(lab, node, host):
    node.configure_sshd("RekeyLimit 2M")
    assert script(lab, host, BULK) == "the end True Unreachable"


def test_bulk_data_on_a_terminal(lab, node):
    node.write("/etc/sudoers.d/strict", "Defaults requiretty, use_pty\n", mode=0o440)
    assert script(lab, "node1", BULK) == "True Unreachable"


@pytest.mark.parametrize(
    ("way", "sending"),
    [
        ("", "TimeoutError"),
        ("ProxyCommand ssh -q -W %h:%p node1", "TimeoutError"),
        # The jump host's own link is the silent one, and it has the longest deadline of all behind it.
        pytest.param("ProxyJump node1", "Unreachable", marks=pytest.mark.slow),
    ],
)
def test_a_silent_link_is_given_up(lab, node, configure, way, sending):
    configure(f"Host {node.address}\n {way}")
    body = f"""
        stream = start(b"import os; os.write(1, b'up'); os.read(0, 1)", become=False)
        assert stream.receive(60) == b"up"
        subprocess.run("nsenter -t {node.pid} -n ip link set eth0 down", shell=True, check=True)
        print(outcome(stream.receive, 0.2), outcome(stream.send, bytes(50_000_000), 0.3))
        connections.close()
    """
    assert script(lab, node.address, body) == f"TimeoutError {sending}"


@pytest.mark.parametrize("way", ["", "ProxyJump node1"])
def test_closing_does_not_wait_for_a_stuck_write(lab, node, configure, way):
    configure(f"Host {node.address}\n {way}")
    body = f"""
        import threading
        stream = start(b"import os; os.write(1, b'up'); os.read(0, 1)", become=False)
        stream.receive(60)
        subprocess.run("nsenter -t {node.pid} -n ip link set eth0 down", shell=True, check=True)
        stuck = threading.Thread(target=lambda: print(outcome(stream.send, bytes(50_000_000), 9999)))
        stuck.start()
        stuck.join(0.3)
        connections.close()
    """
    assert script(lab, node.address, body) == "Unreachable"


@pytest.mark.parametrize("sudoers", ["", "Defaults requiretty"])
def test_the_program_outlives_its_controller(lab, node, sudoers):
    node.write("/etc/sudoers.d/strict", sudoers + "\n", mode=0o440)
    body = """
        stream = start(b'''if 1:
            import contextlib, os, time
            os.write(1, b"up")
            with contextlib.suppress(OSError):
                os.read(0, 1)
            time.sleep(0.3)
            open("/run/finished", "w")
        ''', become=True)
        stream.receive(60)
        os._exit(0)
    """
    script(lab, "node1", body)
    node.run("until [ -e /run/finished ]; do sleep 0.02; done", timeout=30)


@pytest.mark.parametrize("host", ["localhost", "node1"])
def test_ctrl_c_reaches_neither_the_program_nor_a_proxy(lab, node, configure, host):
    configure(f"Host node1\n ProxyCommand ssh -q -W localhost:22 {node.address}")
    body = """
        stream = start(b"import os; os.write(1, b'up'); os.write(1, os.read(0, 9))", become=False)
        stream.receive(60)
        signal.signal(signal.SIGINT, lambda *_: None)
        os.killpg(0, signal.SIGINT)
        stream.send(b"alive", 60)
        print(read_all(stream).decode())
    """
    argv = ["setsid", "--wait", sys.executable, "-c", PRELUDE + dedent(body), host]
    assert lab.run(argv, check=True).stdout == "alive\n"


def test_local_programs_leave_no_descriptor_open():
    before = len(os.listdir("/proc/self/fd"))
    connections = Connections(ConnectionOptions(), lambda host: {})
    connection = connections.open("localhost")
    streams = [connection.start(b"import os; os.write(1, os.read(0, 9))", become=False) for _ in range(2)]
    with pytest.raises(TimeoutError):
        streams[0].receive(0.01)
    streams[1].send(b"second", 60)
    assert streams[1].receive(60) == b"second"
    connections.close()
    assert streams[0].receive(60) == b""
    assert len(os.listdir("/proc/self/fd")) == before


def test_this_machine_as_a_plain_user(lab):
    """The controller is a node here, so that its sudo and Docker can be set up."""
    [node] = start_with_remedy(lab, 1)
    node.start_docker(python=True)
    node.run("docker run -d --name train --hostname box --network none train-py:1 sleep 999")
    node.run("chpasswd -c SHA256 -s 1000", input="ops:sesame\n")
    job = {
        "hosts": {"localhost": {}, "train": {"ansible_connection": "docker"}},
        "options": {"become_password": "sesame"},
        "others": {},
        "become": True,
        "secrets": None,
        "confirm": None,
    }
    for sudoers in ("", "Defaults requiretty\n"):
        node.write("/etc/sudoers.d/ops", sudoers + "ops ALL=(ALL) ALL\n")
        argv = ["runuser", "-u", "ops", "--", sys.executable, "-B", DRIVER]
        found = json.loads(node.run(argv, input=json.dumps(job)).stdout)["hosts"]
        assert [(host.get("host", host), host.get("uid"), host.get("login")) for host in found.values()] == [
            ("node1", 0, "ops"),
            ("box", 0, "root"),
        ]
