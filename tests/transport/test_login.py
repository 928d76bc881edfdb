"""Keys, agents, certificates and passwords."""

import pytest


def authorise(node, *keys):
    node.write("/home/ops/.ssh/authorized_keys", "".join(key.with_suffix(".pub").read_text() for key in keys))


def names(count, **variables):
    return {f"name{number}": {"ansible_host": "node1", **variables} for number in range(count)}


def in_agent(*commands):
    """A prefix that runs the driver under an ssh-agent of its own, after these commands."""
    return ["ssh-agent", "sh", "-c", f'({"; ".join(commands)}) </dev/null 2>/dev/null; exec "$@"', "sh"]


def test_every_kind_of_key_file(lab, node, visit, keygen):
    keys = [
        keygen("rsa", "-b", "2048", kind="rsa"),
        keygen("pem", "-b", "2048", "-m", "PEM", kind="rsa"),
        keygen("pkcs8", "-m", "PKCS8", kind="ecdsa"),
        keygen("p521", "-b", "521", kind="ecdsa"),
        keygen("crlf"),
    ]
    keys[-1].write_bytes(keys[-1].read_bytes().replace(b"\n", b"\r\n"))
    authorise(node, *keys)
    (lab.home / "junk").write_text("not a key\n")
    paths = {key.name: f"~/.ssh/{key.name}" for key in keys} | {"junk": "~/junk", "default": None}
    hosts = {
        name: {"ansible_host": "node1", "ansible_ssh_private_key_file": path} for name, path in paths.items()
    }
    errors = visit(hosts).errors()
    # One host's key must not be offered for another.
    assert list(errors) == ["junk", "default"]
    assert "junk is not an Ed25519, ECDSA or RSA private key" in errors["junk"]
    assert f"node1 refused the login as ops (tried {lab.home}/.ssh/id_ed25519); check" in errors["default"]


def test_one_passphrase_for_the_fleet_and_none_for_a_key_that_would_not_do(node, visit, keygen, configure):
    useless, wanted = (keygen(name, "-a", "1", passphrase="open sesame") for name in ("useless", "wanted"))
    wanted_text = wanted.with_suffix(".pub").read_text()
    wanted.with_suffix(".pub").unlink()
    node.write("/home/ops/.ssh/authorized_keys", wanted_text)
    configure(f"IdentityFile /nowhere\nIdentityFile {useless}\nIdentityFile ~/.ssh/wanted")
    found = visit(names(6), secrets=["typo", "open sesame"])
    assert found.errors() == {}
    assert found.questions == [f"Passphrase for {wanted}"] * 2
    assert "needs its passphrase; add it to ssh-agent" in visit(["node1"])["node1"]["error"]


def test_one_agent_serves_many_logins_at_once(lab, node, visit, keygen):
    keys = [keygen("spare"), keygen("rsa", "-b", "2048", kind="rsa")]
    authorise(node, keys[1])
    agent = in_agent(f"ssh-add {keys[0]} {keys[1]}", f"mv {keys[1]} {lab.home}")
    hosts = names(12) | {
        "only": {"ansible_host": "node1", "ansible_ssh_extra_args": "-o IdentitiesOnly=yes"},
        "public": {
            "ansible_host": "node1",
            "ansible_ssh_extra_args": f"-o IdentitiesOnly=yes -i {keys[1]}.pub",
        },
        "none": {"ansible_host": "node1", "ansible_ssh_extra_args": "-o IdentityAgent=none"},
    }
    assert list(visit(hosts, prefix=agent).errors()) == ["only", "none"]


def test_too_many_keys_in_the_agent(node, visit, keygen):
    node.configure_sshd("MaxAuthTries 2")
    agent = in_agent(*(f"ssh-add {keygen(f'spare{number}')}" for number in range(3)))
    assert "too many keys" in visit(["node1"], prefix=agent)["node1"]["error"]
    assert visit(["node1"], prefix=agent, private_key="~/.ssh/id_ed25519").errors() == {}
    assert visit(["node1"], env={"SSH_AUTH_SOCK": "/nowhere"}).errors() == {}


def test_user_certificates(lab, node, visit, keygen):
    authority = keygen("ca")
    node.write("/etc/ssh/user_ca.pub", authority.with_suffix(".pub").read_bytes())
    node.configure_sshd("TrustedUserCAKeys /etc/ssh/user_ca.pub")
    authorise(node)
    keys = [keygen("beside"), keygen("apart", "-b", "2048", kind="rsa"), keygen("held")]
    for key in keys:
        lab.run(f"ssh-keygen -q -s {authority} -I me -n ops {key}.pub", check=True)
    lab.run("mv ~/.ssh/apart-cert.pub ~/certificate", check=True)
    options = {
        "beside": f"-o IdentityAgent=none -i {keys[0]}",
        "apart": f"-o IdentityAgent=none -i {keys[1]} -o CertificateFile={lab.home}/certificate",
        "held": "",
        "bare": f"-o IdentityAgent=none -i {keys[1]}",
    }
    hosts = {name: {"ansible_host": "node1", "ansible_ssh_args": args} for name, args in options.items()}
    only_the_certificate = in_agent(f"ssh-add {keys[2]}", f"ssh-add -k -d {keys[2]}")
    assert list(visit(hosts, prefix=only_the_certificate).errors()) == ["bare"]


def test_an_rsa_certificate_opens_an_sshd_that_knows_only_its_old_name(lab, node, visit, keygen):
    authority, key = keygen("ca"), keygen("user", "-b", "2048", kind="rsa")
    lab.run(f"ssh-keygen -q -s {authority} -I me -n ops {key}.pub", check=True)
    node.write("/etc/ssh/user_ca.pub", authority.with_suffix(".pub").read_bytes())
    node.run(r"sed -i -E 's/OpenSSH_9\.[0-9]/OpenSSH_7.4/g' /usr/sbin/sshd")
    node.configure_sshd(
        "TrustedUserCAKeys /etc/ssh/user_ca.pub\nPubkeyAcceptedAlgorithms ssh-rsa-cert-v01@openssh.com"
    )
    hosts = {
        "file": {"ansible_host": "node1", "ansible_ssh_args": f"-o IdentityAgent=none -i {key}"},
        "agent": {"ansible_host": "node1"},
    }
    assert visit(hosts, prefix=in_agent(f"ssh-add {key}")).errors() == {}


@pytest.mark.parametrize(
    "settings",
    [
        "PasswordAuthentication yes",
        "PasswordAuthentication no\nKbdInteractiveAuthentication yes",
        "KbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive",
        "AuthenticationMethods password,publickey",
    ],
)
def test_passwords(node, visit, settings):
    node.run("chpasswd -c SHA256 -s 1000", input="ops:pässword 1\n")
    node.run("sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth")
    node.configure_sshd(settings)
    if "publickey" not in settings:
        authorise(node)
    hosts = {
        "option": {"ansible_host": "node1"},
        "wrong": {"ansible_host": "node1", "ansible_ssh_pass": "not-it"},
    }
    errors = visit(hosts, password="pässword 1").errors()
    assert list(errors) == ["wrong"]
    assert "check the user and the password" in errors["wrong"] and "not-it" not in errors["wrong"]
    assert "-k" in visit(["node1"])["node1"]["error"]


def test_a_question_that_is_not_utf_8(node, visit):
    node.run("chpasswd -c SHA256 -s 1000", input="ops:sesame\n")
    node.write("/etc/welcome", "欢迎".encode("gbk"))
    node.run("sed -i '1i auth optional pam_echo.so file=/etc/welcome' /etc/pam.d/sshd")
    node.configure_sshd("KbdInteractiveAuthentication yes\nAuthenticationMethods keyboard-interactive")
    assert visit(["node1"], password="sesame").errors() == {}


def early_commands(node):
    """How many sshd got before the login was through. 90 is the message that asks for a channel."""
    node.run("while pgrep -f '^sshd: .*\\[(net|priv)\\]' >/dev/null; do sleep 0.01; done")  # all is logged
    return node.read("/var/log/sshd.log").count(b"type 90 ")


def test_no_command_is_sent_behind_a_key_that_is_refused(node, visit, keygen):
    authorise(node, keygen("stranger"))
    assert "refused the login as ops" in visit(["node1"])["node1"]["error"]
    assert early_commands(node) == 0


def test_a_server_that_wants_two_keys(node, visit, keygen, configure):
    keys = [keygen(name, "-a", "1", passphrase="open sesame") for name in ("first", "second")]
    authorise(node, *keys)
    node.configure_sshd("AuthenticationMethods publickey,publickey")
    node.write("/home/ops/.bashrc", "echo started >> ~/starts\n")
    configure("\n".join(f"IdentityFile {key}" for key in keys))
    assert visit(["node1"], secrets=["open sesame"] * 2, become=True)["node1"]["uid"] == 0
    assert (early_commands(node), node.read("/home/ops/starts")) == (0, b"started\n")
