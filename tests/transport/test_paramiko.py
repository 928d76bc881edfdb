"""What `wire.py` uses of paramiko beyond its public interface. A failure means that it has changed."""

import ast
import inspect
import os
import re
import socket
import subprocess
import threading
from functools import cache
from pathlib import Path

import fabric
import invoke
import paramiko
import pytest
from paramiko import Message, common

from lab.machine import PROJECT
from remedy.transport.ssh import wire
from remedy.transport.ssh.config import SshConfig
from remedy.transport.ssh.links import Link

WIRE = Path(wire.__file__)
# Attributes and classes that have no underscore, and no place in paramiko's manual either.
UNDOCUMENTED = {"AuthOnlyHandler", "auth_handler", "send_auth_request", "wait_for_response", "inner_key"}
HOST_KEY = paramiko.ECDSAKey.generate()
USER_KEY = paramiko.RSAKey.generate(2048)


class Server(paramiko.ServerInterface):
    def get_allowed_auths(self, username):
        return "publickey,keyboard-interactive"

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key == USER_KEY else paramiko.AUTH_FAILED

    def check_auth_interactive(self, username, submethods):
        return paramiko.InteractiveQuery("", "", "Code: ")

    def check_auth_interactive_response(self, responses):
        return paramiko.AUTH_SUCCESSFUL if responses == ["42"] else paramiko.AUTH_FAILED


@pytest.fixture
def pair():
    """A `Wire` after the key exchange, its server, and the kinds of message that the server has got."""
    got = []

    class Recording(paramiko.Packetizer):
        def read_message(self):
            kind, message = super().read_message()
            got.append(kind)
            return kind, message

    ours, theirs = socket.socketpair()
    server = paramiko.Transport(
        theirs, packetizer_class=Recording, disabled_algorithms={"pubkeys": ["rsa-sha2-512"]}
    )
    server.add_server_key(HOST_KEY)
    server.start_server(threading.Event(), Server())
    client = wire.Wire(Link(ours, 30), SshConfig().route("node", ("-F", "none")), [HOST_KEY.get_name()], 30)
    client.start_client()
    client.ensure_session()
    yield client, server, got
    client.close()
    server.close()


def test_kex_info():
    route = SshConfig().route("node", ("-F", "none", "-o", "KexAlgorithms=curve25519-sha256"))
    with socket.socket() as unused:
        assert wire.Wire(Link(unused, 1), route, [], 1).preferred_kex == ("curve25519-sha256",)
    assert wire.Wire._kex_info["curve25519-sha256"] is paramiko.kex_curve25519.KexCurve25519


def test_closed(pair):
    client, _, _ = pair
    assert "self.sock._closed" in inspect.getsource(paramiko.Transport.stop_thread)
    client.close()
    client.join(30)
    assert not client.is_alive()


def test_parse_service_accept(pair):
    client, _, got = pair
    client.auth_none("ops")
    client.auth_publickey("ops", USER_KEY)
    assert client.is_authenticated()
    assert got.count(common.MSG_SERVICE_REQUEST) == 1


def test_handler_table(pair):
    client, _, _ = pair
    asked = []
    client.auth_interactive("ops", lambda *_: asked.append(threading.current_thread()) or ["42"])
    assert client.is_authenticated()
    assert asked == [threading.current_thread()]


def test_auth_only_handler(pair):
    client, server, _ = pair
    server.close()
    with pytest.raises(EOFError):  # by `abort`, and not after the deadline
        client.answers.wait_for_response()


def test_auth_handler(pair):
    client, _, _ = pair
    assert not client.is_authenticated()
    client.auth_publickey("ops", USER_KEY)
    assert client.is_authenticated() and client.get_username() == "ops"


def test_wait_for_response(pair):
    client, _, _ = pair
    assert client.auth_publickey("ops", HOST_KEY) == ["publickey", "keyboard-interactive"]
    assert not client.is_authenticated()


def test_send_auth_request(pair):
    client, _, _ = pair
    assert not client.answers.would_accept("ops", HOST_KEY)
    assert client.answers.would_accept("ops", USER_KEY)
    assert not client.is_authenticated()


def test_finalize_pubkey_algorithm(pair):
    client, _, _ = pair
    assert client.answers._finalize_pubkey_algorithm("ssh-rsa") == "rsa-sha2-256"


@pytest.mark.parametrize(
    ("version", "key", "named"),
    [
        ("7.4p1 Debian-10", "ssh-rsa", "rsa-sha2-512"),
        ("7.4", "ssh-ed25519", "ssh-ed25519"),
        ("7.2p2", "ssh-rsa-cert-v01@openssh.com", "ssh-rsa-cert-v01@openssh.com"),
        ("7.7", "ssh-rsa-cert-v01@openssh.com", "ssh-rsa-cert-v01@openssh.com"),
        ("7.8", "ssh-rsa-cert-v01@openssh.com", "rsa-sha2-256-cert-v01@openssh.com"),
        ("10.0p2", "ssh-rsa-cert-v01@openssh.com", "rsa-sha2-256-cert-v01@openssh.com"),
    ],
)
def test_what_a_key_is_called_for_each_openssh(pair, version, key, named):
    client, _, _ = pair
    client.remote_version = f"SSH-2.0-OpenSSH_{version}"
    assert client.answers._finalize_pubkey_algorithm(key) == named


def test_send_message(pair):
    client, server, got = pair
    client.auth_publickey("ops", USER_KEY)
    client.close()
    server.join(30)
    assert got[-1] == common.MSG_DISCONNECT


def test_parse_disconnect(pair):
    client, server, _ = pair
    farewell = Message().add_byte(common.cMSG_DISCONNECT).add_int(2).add_string("Too many").add_string("")
    server.packetizer.send_message(farewell)
    client.join(30)
    assert client.farewell == "Too many"


@pytest.fixture
def agent(tmp_path_factory):
    """A connection to an ssh-agent that holds a certificate, and not its bare key."""
    folder = tmp_path_factory.mktemp("agent")
    fill = """ssh-keygen -qt ed25519 -N '' -f key; ssh-keygen -qs key -I me key.pub
        ssh-add -q key; ssh-add -qkd key"""
    with subprocess.Popen(["ssh-agent", "-D", "-a", "socket"], cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()  # It listens.
            environment = os.environ | {"SSH_AUTH_SOCK": "socket"}
            subprocess.run(["sh", "-ec", fill], cwd=folder, env=environment, check=True)
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(folder / "socket"))
                yield connection
        finally:
            process.kill()


def test_connect(agent):
    assert [key.get_name() for key in wire.agent_keys(agent)] == ["ssh-ed25519-cert-v01@openssh.com"]


def test_inner_key(agent):
    [key] = wire.agent_keys(agent)
    signature = Message(key.sign_ssh_data(b"data"))
    assert paramiko.Ed25519Key(data=key.blob).verify_ssh_sig(b"data", signature)


@cache
def private_names():
    """Those with an underscore that stand anywhere in the libraries as attributes or definitions."""
    folders = [Path(library.__file__).parent for library in (paramiko, fabric, invoke)]
    text = "".join(path.read_text() for folder in folders for path in folder.glob("*.py"))
    return set(re.findall(r"(?:\.|def |class )(_[a-zA-Z]\w*)", text)) | UNDOCUMENTED


def private_use(path):
    """A class with no base from the libraries may use any name on itself."""
    source = path.read_text()
    used = set()

    def look(node, inherits):
        if isinstance(node, ast.ClassDef):
            inherits = any(re.match(r"paramiko|fabric|Auth|Packet", ast.unparse(base)) for base in node.bases)
        match node:
            case ast.Attribute(value=ast.Name("self")) if not inherits:
                pass
            case ast.Attribute(value=ast.Call(func=ast.Name("super"))) if not inherits:
                pass
            case ast.Attribute(attr=name) | ast.alias(name=name) | ast.keyword(arg=name):
                used.add(name)
            case ast.FunctionDef(name=name) | ast.Name(id=name) if inherits:
                used.add(name)
        for child in ast.iter_child_nodes(node):
            look(child, inherits)

    if "transport/ssh" in str(path) or re.search(r"(import|from) (paramiko|fabric|invoke)", source):
        look(ast.parse(source), False)
    return used & private_names()


def test_no_other_file_uses_a_private_name():
    found = {path.name: private_use(path) for path in (PROJECT / "remedy").rglob("*.py") if path != WIRE}
    assert {name: used for name, used in found.items() if used} == {}


def test_each_private_name_has_its_test():
    words = {re.sub("(?<=.)([A-Z])", r"_\1", name).lower().strip("_") for name in private_use(WIRE)}
    assert len(words) > 10
    assert {word for word in words if f"test_{word}" not in globals()} == set()
