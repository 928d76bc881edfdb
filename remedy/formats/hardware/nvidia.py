"""What NVIDIA's driver and tools say, and the PCI settings that matter to GPUDirect."""

from __future__ import annotations

import csv
import re
import struct
from typing import Any

GPU_FIELDS = "index,name,uuid,pci.bus_id,memory.total,persistence_mode,mig.mode.current"

_VERSION = r"(?<![\w.])(\d{3,4}\.\d+(?:\.\d+)?)(?![\w.])"
_EXTENDED_START, _ACS = 0x100, 0x000D
_REDIRECTS = 0x1 | 0x4 | 0x8  # source validation, request redirect, completion redirect


def driver_version(text: str) -> str | None:
    """In the first line of /proc/driver/nvidia/version, or of `nv-fabricmanager --version`."""
    found = re.search(_VERSION, text.strip().partition("\n")[0])
    return found[1] if found else None


def parse_gpus(text: str) -> list[dict[str, Any]]:
    """Of `nvidia-smi --query-gpu=GPU_FIELDS --format=csv,noheader,nounits`. ValueError on any other line."""
    gpus = []
    for row in csv.reader(
        filter(str.strip, text.splitlines()), skipinitialspace=True, quoting=csv.QUOTE_NONE
    ):
        if row[0].startswith("WARNING"):
            continue
        if len(row) < 7 or not row[0].isdecimal() or not row[-5].startswith("GPU-"):
            raise ValueError(", ".join(row)[:300])
        index, *name, uuid, bus_id, memory, persistence, mig = (cell.strip() for cell in row)
        switches = {"Enabled": True, "Disabled": False}
        gpus.append(
            {
                "index": int(index),
                "name": ", ".join(name),
                "uuid": uuid,
                "bus_id": bus_id[-12:].lower() if ":" in bus_id else None,
                "memory_mb": int(memory) if memory.isdecimal() else None,
                "persistence": switches.get(persistence),
                "mig": switches.get(mig),
            }
        )
    return gpus


def cached_library(listing: str, name: str) -> str | None:
    """The 64-bit library of that name in the output of `ldconfig -p`."""
    found = re.search(rf"^\s*{re.escape(name)} \([^)\n]*64[^)\n]*\) => (.+)$", listing, re.M)
    return found[1] if found else None


def library_version(path: str) -> str | None:
    found = re.search(r"\.so\.(\d+\.[\d.]+)$", path)
    return found[1] if found else None


def acs_redirects(config: bytes) -> bool:
    """Whether a PCI device's configuration space has ACS switched on."""
    offset, seen = _EXTENDED_START, set()
    while _EXTENDED_START <= offset <= len(config) - 8 and offset not in seen:
        seen.add(offset)
        header, control = struct.unpack_from("<I2xH", config, offset)
        if header & 0xFFFF == _ACS:
            return bool(control & _REDIRECTS)
        offset = header >> 20 & 0xFFC
    return False
