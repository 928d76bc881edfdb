"""Writing an HCCL rank table."""

from __future__ import annotations

import json
from collections.abc import Sequence

from msgspec import Struct


class RankDevice(Struct, frozen=True):
    number: int
    address: str | None
    super_id: str | None = None


class Server(Struct, frozen=True):
    id: str
    address: str | None
    devices: Sequence[RankDevice]
    super_pod: str | None = None


def table_text(servers: Sequence[Server]) -> str:
    """Version 1.2 where the servers are in super pods, else 1.0. A device has one line, for short diffs."""
    pods: dict[str | None, list[Server]] = {}
    for server in servers:  # HCCL wants the servers of a super pod side by side
        pods.setdefault(server.super_pod, []).append(server)
    entries, rank = [], 0
    for server in (server for members in pods.values() for server in members):
        devices = []
        for each in server.devices:
            device = {
                "device_id": each.number,
                "super_device_id": each.super_id,
                "device_ip": each.address,
                "rank_id": rank,
            }
            devices.append(
                json.dumps({key: str(value) for key, value in device.items() if value is not None})
            )
            rank += 1
        # HCCL takes only IPv4 for host_ip.
        host = (
            f', "host_ip": {json.dumps(server.address)}'
            if server.address and ":" not in server.address
            else ""
        )
        entries.append(f'{{"server_id": {json.dumps(server.id)}{host}, "device": {_list(devices, 2)}}}')
    fields = [
        '"status": "completed"',
        f'"version": "{"1.0" if None in pods else "1.2"}"',
        f'"server_count": "{len(servers)}"',
        f'"server_list": {_list(entries, 1)}',
    ]
    if None not in pods:
        listed = [
            f'{{"super_pod_id": {json.dumps(pod)}, "server_list": '
            + _list([json.dumps({"server_id": server.id}) for server in members], 2)
            + "}"
            for pod, members in pods.items()
        ]
        fields.append(f'"super_pod_list": {_list(listed, 1)}')
    return _list(fields, 0, "{}") + "\n"


def _list(items: Sequence[str], depth: int, brackets: str = "[]") -> str:
    indent = "\n" + "  " * depth
    return brackets[0] + ",".join(f"{indent}  {item}" for item in items) + indent + brackets[1]
