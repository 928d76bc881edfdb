"""What `ctr containers info` says of a container, put in the form of Docker's `inspect`.

It is read from the OCI spec, which is the same whoever made it. nerdctl's own `inspect` long had no devices.
"""

from __future__ import annotations

import base64
import json
import re
from typing import Any

from remedy.formats.container.settings import NO_GPUS, Gpus, parse_size

Json = dict[str, Any]

NAME_LABEL = "nerdctl/name"
_OF_THE_ENGINE = ("/etc/hosts", "/etc/hostname", "/etc/resolv.conf")
_VOLUME = re.compile(r".*/[0-9a-f]{8}/volumes/[^/]+/([^/]+)/_data")
_GPU = re.compile(r"/dev/nvidia(\d+)")
_STATES = {"RUNNING": "running", "PAUSED": "paused", "PAUSING": "paused", "CREATED": "created"}


def inspections(listing: str) -> list[Json]:
    """Of records that end in a NUL: a namespace's name with its table of tasks, then its containers."""
    documents, namespace = [], ""
    tasks: dict[str, tuple[str, str]] = {}
    for record in listing.split("\0")[:-1]:
        if record.startswith("{"):
            info = json.loads(record)
            documents.append(_inspection(info, namespace, *tasks.get(info["ID"], ("0", ""))))
        else:
            namespace, _heading, *rows = record.splitlines()
            tasks = {name: (pid, status) for name, pid, status in map(str.split, rows)}
    return documents


def _inspection(info: Json, namespace: str, pid: str, status: str) -> Json:
    spec, labels = info["Spec"], info.get("Labels") or {}
    process, linux = spec["process"], spec["linux"]
    state = _STATES.get(status, "exited")
    shared = {"network": "host", "ipc": "host"}
    shared |= {each["type"]: "private" for each in linux.get("namespaces") or ()}
    rules = (linux.get("resources") or {}).get("devices") or ()
    is_privileged = not linux.get("maskedPaths") and any(map(_allows_all, rules))
    # The spec has a device's path inside, and not that on the node. Nobody chose those of a privileged one.
    devices = [each["path"] for each in linux.get("devices") or () if not is_privileged]
    shm: Json = next((each for each in spec["mounts"][::-1] if each["destination"] == "/dev/shm"), {})
    size = next((word[5:] for word in shm.get("options", ()) if word.startswith("size=")), None)
    gpus = _gpus(spec, devices)
    return {
        "Id": info["ID"],
        "Name": labels.get(NAME_LABEL) or info["ID"],
        "Namespace": namespace,
        "Created": info["CreatedAt"],
        "State": {"Status": state, "Pid": int(pid) * (state != "exited"), "StartedAt": info["CreatedAt"]},
        "Config": {
            "Image": info.get("Image") or "",
            "Hostname": spec.get("hostname"),
            "Labels": labels,
            "Env": process.get("env"),
            "WorkingDir": process.get("cwd"),
        },
        "HostConfig": {
            "NetworkMode": shared["network"],
            "IpcMode": shared["ipc"],
            "Privileged": is_privileged,
            "CapAdd": (process.get("capabilities") or {}).get("bounding"),
            "CapDrop": ["ALL"],
            "Devices": [{"PathOnHost": path, "PathInContainer": path} for path in devices],
            "DeviceRequests": [{"Driver": "nvidia", "Count": gpus.number, "DeviceIDs": gpus.ids}]
            * (gpus != NO_GPUS),
            "ShmSize": parse_size(size) if size else 0,
            "Ulimits": [
                {"Name": each["type"], "Soft": each["soft"], "Hard": each["hard"]}
                for each in process.get("rlimits") or ()
            ],
            "ExtraHosts": json.loads(labels.get("nerdctl/extraHosts") or "null"),
            "Runtime": _runtime(info["Runtime"]),
        },
        "Mounts": [_mount(each) for each in spec["mounts"] if _is_asked_for(each, labels)],
    }


def _allows_all(rule: Json) -> bool:
    return bool(rule["allow"]) and rule.get("type", "a") == "a" and rule.get("major") is None


def _gpus(spec: Json, devices: list[str]) -> Gpus:
    """`--gpus` is a hook that names them or, since nerdctl took to CDI, their device files."""
    hooks = (hook.get("args") or () for stage in (spec.get("hooks") or {}).values() for hook in stage)
    words = [word for args in hooks if any("nvidia-container-cli" in each for each in args) for word in args]
    named = [name for word in words if word.startswith("--device=") for name in word[9:].split(",")]
    if named:
        return Gpus.listed(named)
    numbers = [found[1] for path in devices if (found := _GPU.fullmatch(path))]
    return Gpus.listed(numbers)


def _runtime(runtime: Json) -> str:
    """A vendor's runtime is runc's shim with another binary, which is named in a protobuf message."""
    options = base64.b64decode((runtime.get("Options") or {}).get("value") or "")
    binary = re.search(rb"(?i)(nvidia|ascend)[\w-]*-runtime(?![\w/-])", options)
    return binary[0].decode() if binary else str(runtime["Name"])


def _is_asked_for(mount: Json, labels: Json) -> bool:
    is_bound = mount.get("type") == "bind" or bool({"bind", "rbind"} & set(mount.get("options") or ()))
    is_nerdctls = NAME_LABEL in labels and mount["destination"] in _OF_THE_ENGINE
    return is_bound and not (is_nerdctls and mount["source"] != mount["destination"])


def _mount(mount: Json) -> Json:
    volume, options = _VOLUME.fullmatch(mount["source"]), mount.get("options") or ()
    return {
        "Type": "volume" if volume else "bind",
        "Name": volume and volume[1],
        "Source": mount["source"],
        "Destination": mount["destination"],
        "RW": not {"ro", "rro"} & set(options),
        "Propagation": next((each for each in options if each.endswith(("shared", "slave"))), ""),
    }
