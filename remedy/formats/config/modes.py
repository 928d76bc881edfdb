"""File modes as chmod takes them: octal, or symbolic such as `u=rwX,go-w`."""

from __future__ import annotations

import re

_OCTAL = re.compile(r"(?:0o)?0*([0-7]{1,4})")
_CLAUSE = re.compile(r"([ugoa]*)((?:[-+=](?:[ugo]|[rwxXst]*))+)")
_ACTION = re.compile(r"([-+=])([ugo]|[rwxXst]*)")
_WHO = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_SHIFT = {"u": 6, "g": 3, "o": 0}
_BITS = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}


def is_mode(text: str) -> bool:
    return bool(_OCTAL.fullmatch(text)) or all(_CLAUSE.fullmatch(clause) for clause in text.split(","))


def apply_mode(text: str, mode: int, is_folder: bool, umask: int = 0o022) -> int:
    """`umask` limits a clause that names nobody. Unlike GNU chmod, `=` clears a folder's setgid bit too."""
    if octal := _OCTAL.fullmatch(text):
        return int(octal[1], 8)
    for who, actions in _CLAUSE.findall(text):
        affected = 0
        for letter in who or "a":
            affected |= _WHO[letter]
        for operator, letters in _ACTION.findall(actions):
            bits = _bits(letters, mode, is_folder) & affected & (0o7777 if who else ~umask)
            mode = mode & ~bits if operator == "-" else (mode & ~affected if operator == "=" else mode) | bits
    return mode


def _bits(letters: str, mode: int, is_folder: bool) -> int:
    if letters in _SHIFT:
        return (mode >> _SHIFT[letters] & 0o7) * 0o111
    bits = 0
    for letter in letters:
        bits |= _BITS.get(letter, 0o111 if is_folder or mode & 0o111 else 0)
    return bits
