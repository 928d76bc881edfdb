import base64
import json
import shlex
from urllib.parse import quote

import pytest

from remedy.common.escapes import printable
from remedy.common.masking import is_secret_name, redact, secret_lines


@pytest.mark.parametrize(
    "name",
    ["ansible_password", "ansible_ssh_pass", "HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "apiKey"],
)
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    ["TOKENIZERS_PARALLELISM", "PWD", "max_tokens", "PasswordAuthentication", "bypass", "private_key_file"],
)
def test_plain_names(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ("+export HF_TOKEN='a b'", "+export HF_TOKEN=********"),
        (' "password": "x",', ' "password": ********'),
        ("-setenv API_KEY x", "-setenv API_KEY ********"),
        ("run --api-key x", "run --api-key ********"),
        ("+http_proxy=http://me:p@ss@proxy:3128", "+http_proxy=http://me:********@proxy:3128"),
        ("+NCCL_DEBUG=WARN", "+NCCL_DEBUG=WARN"),
        (" ops:$6$salt$abcdefghijklmnopqrstuvwxyz:1::", " ops:$6$********:1::"),
        ("+ops ALL=(ALL) NOPASSWD: /bin/ls", "+ops ALL=(ALL) NOPASSWD: /bin/ls"),
        ("-passwd:  files sss", "-passwd:  files sss"),
        ("+passwd: filesystem9", "+passwd: ********"),
        ("cat: /run/secret: Permission denied", "cat: /run/secret: Permission denied"),
        ("db:\n  password:\n    hunter2\n  port: 1", "db:\n  password:\n    ********\n  port: 1"),
        ("+token: |\n+  a: b\n+\n+  c\n next: 1", "+token: ********\n+  ********\n+\n+  ********\n next: 1"),
        ("- api_key: >-\r\n    abc\r\n- name: b", "- api_key: ********\n    ********\n- name: b"),
        (" secret:\n   name: pull\n   mode: 1", " secret:\n   name: pull\n   mode: 1"),
        ("keys:\n  first", "keys:\n  first"),
        ("get https://hub/token=abc", "get https://hub/token=********"),
        (
            "+-----BEGIN RSA PRIVATE KEY-----\n+abc\n+-----END RSA PRIVATE KEY-----\n+x",
            "+********\n" * 3 + "+x",
        ),
    ],
)
def test_redact(line, masked):
    assert redact(line) == masked


@pytest.mark.parametrize("quoted", [shlex.quote, json.dumps, repr])
def test_a_known_value_is_masked_when_quoted(quoted):
    secret = 'it\'s \\ "sécret"'
    assert redact(quoted(secret), [secret])[1:-1] == "********"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_known_value_is_masked_when_encoded(user):
    secret = "p@ss/word 1"
    assert redact(quote(secret), [secret]) == "********"
    start, _, end = redact(base64.b64encode(f"{user}:{secret}".encode()).decode(), [secret]).partition(
        "*" * 8
    )
    assert len(start) <= 6 and len(end.rstrip("=")) <= 1


def test_a_known_value_is_masked_in_another_case():
    assert (
        redact("HUNTER2-VALUE hunter2-value ADMIN", ["Hunter2-Value", "admin"]) == "******** ******** ADMIN"
    )


def test_a_switch_under_a_secret_name_garbles_nothing():
    assert redact("+restart=always none", ["always", "none"]) == "+restart=always none"


def test_known_values_are_masked_line_by_line():
    assert (
        redact("+first line\n+second line\n+no", ["first line\nsecond line", "no"])
        == "+********\n+********\n+no"
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[31mb", "ab"),
        ("a\rb", "a\\rb"),
        ("\udcb5\t训练\n", "\\xb5\t训练\n"),
        ("\x1bc\u202e", "\\x1bc\\u202e"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == shown


LETTERS = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"export {name}=SECRET"
            for name in ("OPENAI_KEY", "WANDB_KEY", "HF_TOKEN_WRITE", "DBPASS", "OBS_SK")
        ),
        "docker login -u ops -p SECRET registry",
        "sshpass -pSECRET ssh node2",
        "wandb login --relogin SECRET",
        "mysql -u ops -pSECRET",
        "redis-cli -h db -a SECRET ping",
        "  <password>SECRET</password>",
        '<server><apiKey type="x">SECRET</apiKey></server>',
        "curl -u ops:SECRET https://hub",
        "export http_proxy=u:SECRET@host:3128",
        "machine hub login ops password SECRET",
    ],
)
def test_a_secret_is_known_by_its_name_or_place(line):
    assert redact(line).startswith(line.partition("SECRET")[0] + "********")


@pytest.mark.parametrize("start", ["hf_", "ghp_", "glpat-", "sk-", "sk-proj-", "xoxb-", "dckr_pat_"])
def test_a_token_is_known_by_its_shape(start):
    assert redact(f"use {start}{LETTERS} here", by_name=False) == f"use {start}******** here"


@pytest.mark.parametrize(
    "line",
    [
        "export NCCL_IB_PKEY=0x8001 HCCL_IF_IP=10.0.0.1 NCCL_SOCKET_IFNAME==eth0",
        "HF_TOKEN_PATH=/home/ops/.cache/huggingface/token",
        "usage: login <token> [host]",
        "tls_key: /etc/ssl/private/node.key",
        "image: hub:5000/train@sha256:" + "0123456789abcdef" * 4,
        "export http_proxy=http://proxy:3128 no_proxy=10.0.0.1,fd00::1",
        '"eos_token": "</s>", "public_key": "AAAA", "sort_key": "name"',
        "hf_hub_download risk-assessment-for-the-whole-training-cluster",
        "docker run -p 8080:80 -u 1000:1000 train && ssh -p 22 ops@node2",
    ],
)
def test_what_operators_need_stays(line):
    assert redact(line, ["/etc/ssl/private/node.key"]) == line


def test_a_long_gap_behind_a_name_does_not_stall_the_report():
    text = "a token\nname:" + " " * 1_000_000 + "x"
    assert redact(text) == text


def test_every_one_of_a_fleets_secrets_is_masked():
    known = [f"value-{number:04}" for number in range(3000)]
    assert redact("a value-0007 b value-2999 value-x", known) == "a ******** b ******** value-x"


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        (f"X=hf_{LETTERS}", True),
        ("export DB_PASSWORD='swordfish'", True),
        ('  "password": "Sw0rdfish",', True),
        ("index-url = https://ops:swordfish@hub/simple", True),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\nabc", True),
        ("login known-value-1", True),
        ("deb http://mirror/ubuntu jammy", False),
        ("export HF_TOKEN=$(cat ~/token)", False),
        ("index-url = https://ops:${PASSWORD}@hub/simple", False),
        ("token = next_token", False),
        ("token = tokenizer.decode(ids[0])", False),
        ("password: changeme1", False),
        ('ROOT_KEY = "root1234"', False),
        ("    Token: '#d8dee9',", False),
        ("POLICY_CREATE_SECRET = 0x00000020", False),
        ("    private_key: PKCS7PrivateKeyTypes,", False),
        ("Url('https://foo:barbaz@bar.com')", False),
        ("aws_access_key_id = AKIAIOSFODNN7EXAMPLE", False),
        ("API_KEY=/run/secrets/key", False),
        ("PasswordAuthentication no", False),
    ],
)
def test_what_surely_holds_a_secret(text, holds):
    assert bool(secret_lines(text, ["ubuntu", "known-value-1"])) == holds
