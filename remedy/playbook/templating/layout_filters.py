"""The filters that lay a value out for people: as a comment, or as a size."""

from __future__ import annotations

import re
from typing import Any

from remedy.playbook.templating.signatures import one_of, takes

_UNITS = "BKMGTPEZY"
_PREFIXES = ("", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta")
# What opens the comment, starts each line, and closes it.
_STYLES = {
    "plain": ("", "# ", ""),
    "erlang": ("", "% ", ""),
    "c": ("", "// ", ""),
    "cblock": ("/*", " * ", " */"),
    "xml": ("<!--", " - ", "-->"),
}


@takes(style=_STYLES)
def comment(
    text: str,
    style: str = "plain",
    *,
    decoration: str | None = None,
    beginning: str | None = None,
    end: str | None = None,
    prefix: str | None = None,
    postfix: str | None = None,
    prefix_count: int = 1,
    postfix_count: int = 1,
    newline: str = "\n",
) -> str:
    one_of("style", style, _STYLES)
    given = (beginning, decoration, end)
    opener, mark, closer = (
        usual if own is None else own for own, usual in zip(given, _STYLES[style], strict=True)
    )
    above, below = (mark.rstrip() if own is None else own for own in (prefix, postfix))
    *body, last = (mark + line for line in text.split(newline))
    lines = [opener] if opener else []
    lines += ["" if above == newline else above] * (int(prefix_count) if above else 0)
    lines += [line.removesuffix(mark) + mark.rstrip() if line.endswith(mark) else line for line in body]
    lines += [last, *[below] * postfix_count, *filter(None, [closer])]
    return newline.join(lines)


def human_to_bytes(size: Any, default_unit: str | None = None, isbits: bool = False) -> int:
    letter, word = ("b", "bit") if isbits else ("B", "byte")
    if match := re.fullmatch(r"\s*(\d*\.?\d+)\s*([A-Za-z]*)\s*", str(size)):
        unit = match[2] or default_unit or letter
        for power, (short, long) in enumerate(zip(_UNITS, _PREFIXES, strict=True)):
            if unit.lower() in (short.lower(), long + word) or (
                power and unit[0].upper() + unit[1:] == short + letter
            ):
                return round(float(match[1]) * int(1024**power))
    raise ValueError(f"'{size}' is not a size such as 16G or 16G{letter}")


def human_readable(size: float, isbits: bool = False, unit: str | None = None) -> str:
    if unit:
        one_of("unit", unit.upper(), tuple(_UNITS))
    fitting = max((power for power in range(len(_UNITS)) if size >= 1024**power), default=0)
    power = _UNITS.index(unit.upper()) if unit else fitting
    word = "bits" if isbits else "Bytes"
    return f"{size / 1024**power:.2f} {_UNITS[power] + word[0] if power else word}"
