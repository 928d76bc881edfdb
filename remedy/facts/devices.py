"""What the two vendors' sections share: signs of presence, the user's access, and running their tools."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from remedy.common.errors import TaskError
from remedy.facts.parts import Facts, get_or
from remedy.node.paths import account_of
from remedy.node.reads import Command, Matches, Program, Ran, Read
from remedy.node.view import View

ASCEND_SIGNS = (
    Matches("/dev/davinci*"),
    Matches("/etc/ascend_install.info"),
    Matches("/usr/local/Ascend/driver/version.info"),
    Program("npu-smi"),
)
NVIDIA_SIGNS = (Matches("/dev/nvidia*"), Matches("/proc/driver/nvidia/version"), Program("nvidia-smi"))
TOOL_SECONDS = 20

# Opening a device may claim it, so the kernel is only asked.
_CLOSED = 'for device; do [ -r "$device" ] && [ -w "$device" ] || echo "$device"; done'


def shows(node: View, signs: Sequence[Read[Any]]) -> bool:
    node.load(signs)
    return any(get_or(node, sign, None) for sign in signs)


def training_user(node: View) -> str | None:
    """The first of them. None stands for whoever logged in."""
    written = node.variables.get("training_user") or ""
    first = written[0] if isinstance(written, list | tuple) else written
    return str(first).partition(",")[0].strip() or None


def numbered(paths: Iterable[str], stem: str) -> dict[int, str]:
    """Those of `paths` that are `stem` and a number, by that number, in order."""
    matches = (re.fullmatch(rf"{stem}(\d{{1,6}})", path) for path in paths)
    return dict(sorted((int(match[1]), match[0]) for match in matches if match))


def access(node: View, devices: Sequence[str]) -> Facts:
    if not devices:
        raise TaskError("the node has no such devices")
    closed = closed_devices(node, account_of(node, training_user(node)).name, devices)
    return {"user_can_open": not closed, "closed_devices": closed}


def closed_devices(node: View, user: str, devices: Sequence[str]) -> list[str]:
    ran = node.get(Command(("sh", "-c", _CLOSED, "sh", *devices), user=user))
    if not ran.ok:
        raise TaskError(f"cannot try the devices as {user}: {ran.complaint}")
    return ran.stdout.split()


def tool_seconds(node: View) -> float:
    written = node.variables.get("vendor_tool_timeout") or TOOL_SECONDS
    try:
        if 0 < (seconds := float(str(written))) <= 3600:
            return seconds
    except ValueError:
        pass
    raise TaskError(f"vendor_tool_timeout is {written}, which is no number of seconds up to 3600")


def output_of(name: str, ran: Ran) -> str:
    if ran.missing:
        raise TaskError(f"{name} is not installed")
    if not ran.ok:
        said = "" if ran.timed_out else one_line(f"{ran.stdout}\n{ran.stderr}")
        raise TaskError(f"{name} failed: {said or ran.complaint}")
    return ran.stdout


def one_line(output: str) -> str:
    return "; ".join(" ".join(line.split()) for line in output.splitlines() if line.strip())[-400:]
