"""Lists of ports such as `6174,60000-60031`."""

from __future__ import annotations

import re

from remedy.formats.firewall.spans import Spans, port_words


def parse_ports(text: str) -> Spans:
    ranges = []
    for word in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"([0-9]{1,5})(?: *[-:] *([0-9]{1,5}))?", word)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not low <= high <= 65535:
            raise ValueError(f"{word!r} is no port or range such as 60000-60031")
        ranges.append((low, high + 1))
    return Spans.of(ranges)


def ports_text(ports: Spans) -> str:
    """As the kernel prints them."""
    return ",".join(port_words(ports))
