"""Unquoted scalars such as `3.10`, `0644` and `1.0e-4`: numbers to Ansible, and text here.

Text prints as it was written. Used as a number it would be repeated, joined or found unequal without a word.
"""

from __future__ import annotations

import re

from remedy.common.errors import Unsupported

_LIKE_A_NUMBER = re.compile(
    r"[-+]?(0x[\da-fA-F_]+|0b[01_]+|\d[\d_]*(:[0-5]?\d)*|(\d[\d_]*\.|\.\d)[\d_]*([eE][-+]\d+)?)"
)
# They stay plain `str`, which can go anywhere, and are told from equal quoted text by identity.
_noted: dict[str, str] = {}


def noted(unquoted: str) -> str:
    return _noted.setdefault(unquoted, unquoted) if _LIKE_A_NUMBER.fullmatch(unquoted) else unquoted


def is_numeral(value: object) -> bool:
    return isinstance(value, str) and _noted.get(value) is value


def refuse_as_number(left: object, right: object, *, with_text: bool = True) -> None:
    """Without `with_text`, two of them may meet: they are equal or not as text."""
    for one, other in ((left, right), (right, left)) if _noted else ():
        if is_numeral(one) and (type(other) in (int, float) or (with_text and is_numeral(other))):
            raise not_a_number(one)


def not_a_number(numeral: object) -> Unsupported:
    return Unsupported(
        f"the unquoted {numeral} is text, since as a number it would print otherwise; "
        "write it as a plain decimal, or quote it and what it meets"
    )
