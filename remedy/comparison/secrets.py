"""Masking what is read, so that two secrets can still be told apart.

A masked line ends in a seal: a digest of what it was. Seals are never shown, and are saved only under a key.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b

from remedy.common.escapes import printable
from remedy.common.masking import MASK, PATH, is_secret_name, redact
from remedy.comparison.topics import JOB_VARIABLE

_SEAL = re.compile(r"\0\w+")
_SERIAL = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{2}(?::[0-9a-f]{2}){5,19}\b", re.I
)
# A whole environment is shown, and not only the lines around an edit, so more is masked than elsewhere.
_TELLING_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CRED|AUTH|COOKIE|WEBHOOK|DSN|(?:^|_)[AS]K(?:_|$)", re.I)
_HARMLESS_VALUE = re.compile(r"|true|false|\d{1,3}", re.I)
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]{0,200}\d)(?=\d{0,200}[A-Za-z])[A-Za-z0-9]{20,}")
# A registry's `auth = "..."`, `AccountKey=...` and a URL's `sig=...`. A mere word, as in
# `HandlePowerKey=poweroff`, and a path stay.
_CREDENTIAL = re.compile(
    r"""((?i:auth|key|sig|signature|cookie)["']?[ \t]{0,4}[=:][ \t]{0,4}["']?)"""
    rf"""(?!{PATH.pattern}|[a-z-]+(?![\w+/=%.-])|0x)[\w+/=%.-]{{8,}}"""
)
# A token in the place of a URL's user, and the password in a CIFS share's name.
_USER_INFO = re.compile(r"(https?://|(?<!:)//[^\s/:@]{1,200}:)[^\s/:@]{1,400}(?=@)")
# The rest of a chat service's webhook, and `-u user:password` for any program. Docker's `-u 1000:1000` stays.
_GRANTS_ACCESS = re.compile(
    r"(https?://(?:hooks\.[^\s/]{1,200}|[^\s\"']{1,200}?/(?:web)?hooks?)/"
    r"|(?<![\w-])(?:-u|--user)[ =]{1,4}[\"']?(?![\d$])[^\s:]{1,80}:)[^\s\"']+"
)
_SETTING = re.compile(r"[\w./-]{1,80} ?(?:=|: )")


def sealed(shown: str, real: str) -> str:
    if shown == real:
        return printable(shown)
    return printable(shown) + _seal(real)


def _seal(text: str, key: bytes = b"") -> str:
    return "\0" + blake2b(text.encode(errors="surrogatepass"), key=key, digest_size=8).hexdigest()


def resealed(value: str, key: bytes) -> str:
    return _SEAL.sub(lambda seal: _seal(seal[0], key), value)


def unsealed(value: str) -> str:
    return _SEAL.sub("", value) if "\0" in value else value


def told_apart(values: Sequence[str | None]) -> list[str | None]:
    """Without seals. Lines that look the same and are not, are numbered."""
    if not any(value and "\0" in value for value in values):
        return list(values)
    lines = [line for value in values if value for line in value.split("\n") if "\0" in line]
    numbers: dict[str, dict[str, int]] = {}
    for line in lines:
        alike = numbers.setdefault(unsealed(line), {})
        alike.setdefault(line, len(alike) + 1)

    def shown(line: str) -> str:
        alike = numbers.get(plain := unsealed(line), {})
        return f"{plain} (secret {alike[line]})" if len(alike) > 1 and line in alike else plain

    return [value and "\n".join(map(shown, value.split("\n"))) for value in values]


def without_serials(text: str) -> str:
    """UUIDs and MAC addresses differ between like machines."""
    return _SERIAL.sub("<id>", text)


def _masked(shown: str, real: str) -> str:
    if shown == real:
        return printable(without_serials(real))
    return sealed(without_serials(shown), real)


def _redacted(text: str, known: Iterable[str] = ()) -> str:
    text = redact(text, known)
    for secret in (_USER_INFO, _GRANTS_ACCESS, _CREDENTIAL):
        text = secret.sub(rf"\1{MASK}", text)
    return text


def masked_text(text: str) -> str:
    """Without indentation, which serves only to find a value below its name."""
    lines = zip(_unindented(_redacted(text)), _unindented(text), strict=True)
    return "\n".join(_masked(_RANDOM.sub(MASK, shown), real) for shown, real in lines)


def _unindented(text: str) -> list[str]:
    return [line.lstrip(" \t") for line in text.split("\n")]


def private_text(text: str) -> str:
    """Of a file that others cannot read only the settings' names are shown, and a job's own settings."""

    def line_of(line: str) -> str:
        if not (setting := _SETTING.match(line)):
            return sealed(MASK, line)
        return masked_text(line) if re.match(JOB_VARIABLE, line) else sealed(redact(setting[0]) + MASK, line)

    return "\n".join(map(line_of, _unindented(text)))


def masked_setting(name: str, value: str, known: Iterable[str] = ()) -> str:
    if _is_secret(name, value):
        return sealed(MASK, value)
    lead = "proxy=" * name.lower().endswith("proxy")  # by which `user:password@host` is known
    shown = _redacted(lead + value, known).removeprefix(lead)
    if not re.match(JOB_VARIABLE, name):
        shown = _RANDOM.sub(MASK, shown)
    return _masked(shown.replace("\n", "\\n"), value.replace("\n", "\\n"))


def masked_variables(variables: Mapping[str, str]) -> dict[str, str]:
    known = [value for name, value in variables.items() if is_secret_name(name) and len(value) >= 8]
    return {printable(name): masked_setting(name, value, known) for name, value in variables.items()}


def _is_secret(name: str, value: str) -> bool:
    if is_secret_name(name):
        return bool(value)
    return bool(_TELLING_NAME.search(name)) and not (_HARMLESS_VALUE.fullmatch(value) or "_IB_PKEY" in name)
