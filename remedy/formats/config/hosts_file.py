"""Edits a hosts file as the resolver reads it: in bytes, names in any letter case, `#` anywhere."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

Address = IPv4Address | IPv6Address

_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)
_LOCALHOST = re.compile(r"localhost[46]?(\.localdomain[46]?)?|ip6-(localhost|loopback)", re.IGNORECASE)
_DATA = re.compile(rb"[^#\0]*")
_FIELD = re.compile(rb"\s*\S+")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and not text.replace(".", "").isdecimal()


def is_localhost(name: str) -> bool:
    return bool(_LOCALHOST.fullmatch(name))


def is_own_name(text: str) -> bool:
    """Whether a node can be known by it."""
    return is_name(text) and not is_localhost(text)


def parse_address(text: str) -> Address | None:
    """None for what the resolver would not take, so that it skips the line."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return None if "%" in text else getattr(address, "ipv4_mapped", None) or address


@lru_cache(maxsize=8)  # a fleet's files are alike
def addresses_by_name(content: bytes) -> dict[str, list[str]]:
    """Names in lower case, each with its addresses in the file's order."""
    found: dict[str, list[str]] = {}
    for line in content.split(b"\n"):
        first, *names = _DATA.findall(line)[0].decode("latin-1").lower().split() or [""]
        if address := parse_address(first):
            for name in names:
                found.setdefault(name, []).append(str(address))
    return found


class WantedNames:
    """Names with the address that each must have, and names that must have none.

    A fleet shares one, so what can be worked out without a file is worked out here, once.
    """

    def __init__(self, rows: Iterable[tuple[Address, Iterable[str]]], absent: Iterable[str] = ()) -> None:
        """Raises ValueError where the names contradict each other."""
        self.wanted: dict[bytes, Address | None] = {name.lower().encode(): None for name in absent}
        self.lines: dict[bytes, list[bytes]] = {}  # each row as it would be written, and its fields
        self.line_of: dict[bytes, bytes] = {}
        # Lines in other spellings that were found right: the names that each places, and those names' rows.
        # A fleet's files share most lines, so each is parsed once.
        self.approved: dict[bytes, tuple[set[bytes], set[bytes]]] = {}
        for address, names in rows:
            new = [name.encode() for name in names if self._add(name, address)]
            if new:
                fields = [str(address).encode(), *new]
                line = b" ".join(fields)
                self.lines[line] = fields
                self.line_of |= {name.lower(): line for name in new}

    def _add(self, name: str, address: Address) -> bool:
        key = name.lower().encode()
        is_new = key not in self.wanted
        if (other := self.wanted.setdefault(key, address)) != address:
            raise ValueError(f"{name} cannot be both {other or 'absent'} and {address}")
        return is_new

    def clash(self, other: WantedNames) -> str | None:
        """A name that no file could give as both want it."""
        few, many = sorted((self.wanted, other.wanted), key=len)
        for name, one in few.items():
            two = many.get(name, one)
            if one != two and (one is None or two is None or _rivals(one, two) or _rivals(two, one)):
                return name.decode()
        return None


@lru_cache(maxsize=8)
def with_names(content: bytes, goal: WantedNames) -> bytes:
    """The file with each name on one line that has its address, and on no rival line. All else stays."""
    lines = content.split(b"\n")
    standing = goal.lines.keys() & lines
    unmet = set(standing)
    placed: set[bytes] = set()
    managed = goal.wanted.keys()
    edited = []
    for number, line in enumerate(lines, 1):
        if line in unmet:
            unmet.remove(line)
        elif (
            (known := goal.approved.get(line))
            and placed.isdisjoint(known[0])
            and standing.isdisjoint(known[1])
        ):
            placed |= known[0]
        elif not managed.isdisjoint(line.lower().replace(b"#", b" ").replace(b"\0", b" ").split()):
            line = _without_rivals(line, goal, standing, placed)
            if not line and number < len(lines):  # an empty last piece keeps the end of the line above
                continue
        edited.append(line)
    result = b"\n".join(edited)
    complete = len(standing) == len(goal.lines) or len(placed) == len(goal.line_of)
    if complete or not (missing := list(_missing(goal, standing, placed))):
        return result
    end = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
    return result + (end if result and not result.endswith(b"\n") else b"") + end.join(missing) + end


def without_rivals(line: bytes, goal: WantedNames) -> bytes:
    """One line, less the names that must not be on it."""
    return _without_rivals(line, goal, set(), set())


def _rivals(found: Address, wanted: Address) -> bool:
    return found.version == wanted.version or found.is_loopback


def _without_rivals(line: bytes, goal: WantedNames, standing: set[bytes], placed: set[bytes]) -> bytes:
    """Takes off the names that must not be here, and adds to `placed` those that are right here."""
    data = _DATA.findall(line)[0]
    first, *names = _FIELD.findall(data.rstrip()) or [b""]
    address = parse_address(first.strip().decode("latin-1"))
    if address is None:
        return line
    right = set()

    def stays(name: bytes) -> bool:
        if name not in goal.wanted:
            return True
        if (wanted := goal.wanted[name]) is None:
            return False
        if address == wanted and name not in placed and goal.line_of[name] not in standing:
            placed.add(name)
            right.add(name)
            return True
        return not _rivals(address, wanted)

    kept = [name for name in names if stays(name.strip().lower())]
    if len(kept) == len(names):
        if len(goal.approved) < 4 * len(goal.wanted):
            goal.approved[line] = right, {goal.line_of[name] for name in right}
        return line
    rest = line[len(data.rstrip()) :]
    if not kept:
        return bytes(rest.lstrip())
    # The first name keeps its column.
    kept[0] = names[0][: -len(names[0].lstrip())] + kept[0].lstrip()
    return b"".join([first, *kept, rest])


def _missing(goal: WantedNames, standing: set[bytes], placed: set[bytes]) -> Iterator[bytes]:
    partly_placed = {goal.line_of[name] for name in placed}
    for line, fields in goal.lines.items():
        if line in partly_placed:
            if names := [name for name in fields[1:] if name.lower() not in placed]:
                yield b" ".join([fields[0], *names])
        elif line not in standing:
            yield line
