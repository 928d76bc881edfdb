"""A host as it is written in an inventory: `gpu[01:16].cluster:2222`, `gpu[01-16,20]`, `[fd00::1]:22`."""

from __future__ import annotations

import ipaddress
import re
import string
from collections.abc import Sequence

from remedy.common import hostlist
from remedy.common.errors import InputError, Origin
from remedy.common.hints import look_alike

_NAME = re.compile(rf"\w(?:[\w.+-]|@(?=\w)){{0,{hostlist.MAX_NAME - 1}}}")
_RANGE = re.compile(r"([0-9]{0,18}|[a-zA-Z]):([0-9]{1,18}|[a-zA-Z])(?::([0-9]{1,18}))?")
_BRACKETED_WITH_PORT = re.compile(r"\[((?:[^\[\]]++|\[[^\[\]]*+\])++)\]:([0-9]+)")
_WITH_PORT = re.compile(r"((?:[^:\[\]]++|\[[^\[\]]*+\])++):([0-9]+)")


def is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return re.fullmatch(r"[\w:.%-]+", text) is not None


def split_number(written: str) -> tuple[str, str | None]:
    """`node:22` as the host and the digits after its colon."""
    match = _BRACKETED_WITH_PORT.fullmatch(written) or _WITH_PORT.fullmatch(written)
    return (match[1], match[2]) if match else (written, None)


def read_hosts(written: str, origin: Origin) -> tuple[list[str], int | None]:
    """The names that `written` stands for, and their port."""
    if hint := look_alike(written):
        raise InputError(f"{written[:60]!r} is not a host name or an address{hint}", origin)
    if _NAME.fullmatch(written):
        return [str(written)], None
    pattern, port = split_number(str(written))
    if port and not (len(port) <= 5 and 0 < int(port) < 65536):
        raise InputError(f"the port {port[:20]} is not between 1 and 65535", origin)
    try:
        names = hostlist.expand_name(pattern, _read_range)
    except InputError as error:
        raise InputError(error.cause, origin) from None
    for name in names:
        if not (_NAME.fullmatch(name) or is_ipv6(name)):
            raise InputError(f"{name[:60]!r} is not a host name or an address", origin)
    return names, int(port) if port else None


def _read_range(inside: str) -> Sequence[str]:
    if ":" not in inside:
        return hostlist.spans(inside)
    if is_ipv6(inside):
        return [inside]
    match = _RANGE.fullmatch(inside)
    if not match or match[1].isalpha() != match[2].isalpha() or not (step := int(match[3] or 1)):
        raise InputError(f"[{inside[:60]}] is not a range such as [01:16], [1:15:2] or [a:f]")
    first, last = match[1] or "0", match[2]
    if first.isalpha():
        letters = string.ascii_letters
        if found := letters[letters.index(first) : letters.index(last) + 1 : step]:
            return found
        raise InputError(f"the range from {first} to {last} runs backwards")
    if first != "0" and first.startswith("0") and len(first) != len(last):
        raise InputError(f"both ends of the padded range [{inside}] need the same number of digits")
    return hostlist.numbers(first, last, step)
