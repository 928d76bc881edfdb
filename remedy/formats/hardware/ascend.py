"""What Ascend's tools print: `npu-smi`, `hccn_tool`, and the versions in its files."""

from __future__ import annotations

import re
from ipaddress import ip_address

from msgspec import Struct

from remedy.formats.config.key_values import key_values


class Chip(Struct, frozen=True):
    npu: int
    chip: int
    device: int  # N of /dev/davinciN
    name: str
    health: str
    bus_id: str | None


class Summary(Struct, frozen=True):
    version: str | None
    chips: list[Chip]


def parse_npu_smi(text: str) -> Summary:
    """Of `npu-smi info`. A chip has two rows. ValueError where one cannot be read: no chip goes missing."""
    version = re.search(r"\bVersion: *([^\s|]+)", text)
    rows = []
    for line in text.splitlines():
        if "Process id" in line:
            break
        if line.lstrip().startswith("|"):
            rows.append([cell.strip() for cell in line.strip()[1:].removesuffix("|").split("|")])
    heading = next((index for index, row in enumerate(rows) if "Health" in row), None)
    if heading is None:
        return Summary(version and version[1], [])
    health, body = rows[heading].index("Health"), rows[heading + 2 :]
    chips = [_chip(body[index : index + 2], health) for index in range(0, len(body), 2)]
    return Summary(version and version[1], chips)


def _chip(rows: list[list[str]], health: int) -> Chip:
    try:
        first, second = rows
        npu, name = " ".join(first[:health]).split(maxsplit=1)
        numbers = [int(word) for word in " ".join(second[:health]).split()]
        device = numbers[1] if len(numbers) > 1 else int(npu)
        bus_id = second[health] if ":" in second[health] else None
        return Chip(int(npu), numbers[0] if numbers else 0, device, name, first[health], bus_id)
    except (ValueError, IndexError):
        raise ValueError(f"cannot read the row '{' | '.join(rows[0])[:120]}'") from None


def parse_super_pod(text: str) -> tuple[str, str]:
    """Of `npu-smi info -t spod-info`: the super pod's id, and the chip's within it."""
    pod, chip = (re.search(rf"\b{name}[ \t]*:[ \t]*(\d+)", text) for name in ("Super Pod ID", "SDID"))
    if not (pod and chip):
        raise ValueError("no super pod")
    return pod[1], chip[1]


def parse_address(text: str) -> str | None:
    """Of `hccn_tool -ip -g`. None where it says that the device has none."""
    if "no ip was preset" in text.lower():
        return None
    address = ip_address(key_values(text, ":").get("ipaddr", ""))
    return None if address.is_unspecified else str(address)


def parse_link(text: str) -> str:
    return _field(text, "link status").upper()


def parse_ports(text: str) -> str:
    """Of Ascend 950's `hccn_tool -g -dev_info`. Unwired ports are down, so one that is up will do."""
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines()]
    heading = next((row for row in rows if "Link Status" in row), [])
    column = heading.index("Link Status")
    states = {row[column].upper() for row in rows if len(row) == len(heading) and row[1].isdecimal()}
    if not states:
        raise ValueError("no port")
    return "UP" if "UP" in states else "DOWN"


def parse_net_health(text: str) -> str:
    return _field(text, "net health status")


def parse_tls(text: str) -> bool:
    if not (switch := re.search(r"tls switch *\[([01])\]", text)):
        raise ValueError("no TLS switch")
    return switch[1] == "1"


def _field(text: str, name: str) -> str:
    if not (value := key_values(text, ":").get(name)):
        raise ValueError(f"no {name}")
    return value


def firmware_ranges(written: str) -> list[list[str]]:
    """Of `compatible_version_fw` or `compatible_version_drv`: `[7.0.0,7.1.99],[6.4.0]`."""
    found = (re.findall(r"[^,\s]+", inside) for inside in re.findall(r"\[([^\[\]]*)\]", written))
    return [[ends[0], ends[-1]] for ends in found if ends]


def is_in_range(version: str, low: str, high: str) -> bool:
    """As the driver compares: as text, cut to the length of the longer end."""
    return low <= version[: max(len(low), len(high))] <= high


def package_version(text: str) -> str | None:
    """Of CANN's install.info or version.cfg, or ATB's version.info."""
    if running := re.search(r"^(?:toolkit|runtime)_running_version=\[[^:\]\n]*:([^\]\n]+)\]", text, re.M):
        return running[1]
    named = key_values(text, ":")
    return (
        key_values(text).get("version")
        or named.get("ascend-cann-atb")
        or named.get("ascend-cann-atb version")
    )
