"""The bodies of `commit` and `create`: the old container's own documents, changed as little as can be."""

from __future__ import annotations

import copy
import ipaddress
from collections.abc import Callable, Collection, Iterator
from typing import Any

from msgspec.structs import replace

from remedy.formats.container.inspect import Container, device_of, gpus_of
from remedy.formats.container.settings import (
    NO_GPUS,
    ContainerSettings,
    Mount,
    capability,
    clean_path,
    parse_host,
)
from remedy.resources.fixes.container.state import Recipe

Json = dict[str, Any]

NO_RESTART = {"Name": "no", "MaximumRetryCount": 0}
_CHOSEN_FOR_ENDPOINT = ("IPAMConfig", "Links", "DriverOpts", "GwPriority")


def snapshot_config(old: Container, image: Json) -> Json:
    """A commit takes over each variable that it is not given, so those from `-e` are given, empty."""
    from_image = set((image.get("Config") or {}).get("Env") or ())
    return {
        "Env": [each if each in from_image else f"{_name(each)}=" for each in old.config.get("Env") or ()]
    }


def stand_in(old: Container, image: str) -> Json:
    """A container that is never started. With a tmpfs at each volume's place, Docker copies nothing."""
    places = {path: "" for path in old.config.get("Volumes") or () if path.startswith("/")}
    return {"Image": image, "HostConfig": {"NetworkMode": "none", "Tmpfs": places}}


def fresh(recipe: Recipe) -> Json:
    """With a terminal, so that an image whose command is a shell stays up."""
    policy = {"Name": recipe.restart_policy, "MaximumRetryCount": 0}
    return {
        "Image": recipe.image,
        "Cmd": list(recipe.command) or None,
        "Tty": True,
        "OpenStdin": True,
        "HostConfig": {"NetworkMode": recipe.network or "default", "RestartPolicy": policy},
    }


def likeness(old: Container, endpoints: Json) -> Json:
    body = copy.deepcopy(old.config | {"HostConfig": old.host_config})
    host = body["HostConfig"]
    # `inspect` shows these, though `create` refuses them.
    if host.get("NetworkMode", "").startswith("container:"):
        body |= {"Hostname": "", "ExposedPorts": None}
    if host.get("UTSMode") == "host":
        body["Hostname"] = ""
    _name_anonymous_volumes(old, host)
    if endpoints:
        body["NetworkingConfig"] = {"EndpointsConfig": endpoints}
    return body


def spare_volumes(body: Json, places: Collection[str]) -> None:
    """`create` gives an empty volume the files, owner and mode that the image has at its place."""
    host = body["HostConfig"]
    for entry in host.get("Mounts") or ():
        if clean_path(entry["Target"]) in places:
            entry["VolumeOptions"] = (entry.get("VolumeOptions") or {}) | {"NoCopy": True}
    for at, mount in enumerate(map(Mount.parse, host.get("Binds") or ())):
        if mount.target in places and "nocopy" not in mount.options:
            # Where it is given no option, Docker assumes `z`.
            host["Binds"][at] = str(replace(mount, options=(*(mount.options or ("z",)), "nocopy")))


def first_network(old: Container) -> str | None:
    """The one that the container was made with."""
    mode: str = old.host_config.get("NetworkMode") or "default"
    if mode.startswith("container:"):
        return None
    by_id = (name for name, each in old.networks.items() if (each.get("NetworkID") or "").startswith(mode))
    return "bridge" if mode == "default" else mode if mode in old.networks else next(by_id, mode)


def attached_by_create(old: Container) -> list[str]:
    """`create` takes one network before Docker 25, which brought DNSNames; `connect` long ignored a MAC."""
    first = first_network(old)
    if first not in old.networks:
        return []
    return list(old.networks) if "DNSNames" in old.networks[first] else [first]


def endpoint(old: Container, network: str, stored: Json | None) -> Json:
    """What was chosen for the container on a network, without what Docker assigned.

    Only the daemon's own record, `stored`, tells a chosen MAC address from a random one. Without it, any
    is kept but one that follows from the IP address, which would clash with that address's next holder.
    """
    found = old.networks[network]
    chosen = {key: found[key] for key in _CHOSEN_FOR_ENDPOINT if found.get(key) is not None}
    if aliases := [alias for alias in found.get("Aliases") or () if alias != old.short_id]:
        chosen["Aliases"] = aliases
    if stored is not None:
        mac = (stored.get(network) or {}).get("DesiredMacAddress")
    else:
        mac = (
            found.get("MacAddress")
            if found.get("MacAddress") != _derived_mac(found.get("IPAddress"))
            else None
        )
    return chosen | {"MacAddress": mac} if mac else chosen


def add_settings(body: Json, added: ContainerSettings) -> None:
    host = body["HostConfig"]

    def put(where: Json, key: str, is_replaced: Callable[[Any], bool], new: list[Any]) -> None:
        old = where.get(key) or []
        if (entries := [entry for entry in old if not is_replaced(entry)] + new) != old:
            where[key] = entries

    devices = [
        {"PathOnHost": each.source, "PathInContainer": each.target, "CgroupPermissions": each.access}
        for each in added.devices.values()
    ]
    put(host, "Devices", lambda entry: device_of(entry).target in added.devices, devices)
    binds = [str(mount) for mount in added.mounts.values()]
    put(host, "Binds", lambda entry: Mount.parse(entry).target in added.mounts, binds)
    put(host, "Mounts", lambda entry: clean_path(entry["Target"]) in added.mounts, [])
    for path in [path for path in host.get("Tmpfs") or () if clean_path(path) in added.mounts]:
        del host["Tmpfs"][path]
    limits = [{"Name": name, "Soft": each.soft, "Hard": each.hard} for name, each in added.ulimits.items()]
    put(host, "Ulimits", lambda entry: entry["Name"] in added.ulimits, limits)
    hosts = [f"{each.name}:{address}" for each, address in added.hosts.items()]
    put(host, "ExtraHosts", lambda entry: parse_host(entry)[0] in added.hosts, hosts)
    variables = [f"{name}={value}" for name, value in added.env.items()]
    put(body, "Env", lambda entry: _name(entry) in added.env, variables)
    if added.shm_size:
        host["ShmSize"] = added.shm_size
    if added.gpus != NO_GPUS:
        former = [each for each in host.get("DeviceRequests") or () if gpus_of(each) != NO_GPUS]
        request = {"Driver": "", "Capabilities": [["gpu"]], "Options": {}}
        request |= next((each for each in former if each.get("Driver") != "cdi"), {})
        request |= {"Count": added.gpus.number, "DeviceIDs": list(added.gpus.ids) or None}  # type: ignore[dict-item]
        put(host, "DeviceRequests", former.__contains__, [request])
    put(host, "CapAdd", lambda entry: capability(entry) in added.capabilities, sorted(added.capabilities))
    put(host, "CapDrop", lambda entry: capability(entry) in added.capabilities, [])
    if added.privileged:
        # `inspect` spells out the defaults of an unprivileged container, and they would go on holding.
        host |= {"Privileged": True, "MaskedPaths": None, "ReadonlyPaths": None}
    if added.ipc:
        host["IpcMode"] = added.ipc
    if added.workdir:
        body["WorkingDir"] = added.workdir
    if added.network:
        host |= {"NetworkMode": added.network, "PortBindings": {}, "PublishAllPorts": False, "Links": None}
        # It takes the node's name. Its own would not resolve there, and Gloo looks it up.
        body |= {"Hostname": "", "Domainname": "", "MacAddress": "", "NetworkingConfig": None}
    for name in [name for name in host.get("Sysctls") or () if added.excludes_sysctl(name)]:
        del host["Sysctls"][name]


def falling_away(old: Container, added: ContainerSettings) -> Iterator[str]:
    """What `add_settings` takes from it, since it has no place in a namespace of the node's."""
    yield from (
        f"the sysctl {name}" for name in old.host_config.get("Sysctls") or () if added.excludes_sysctl(name)
    )
    if not added.network:
        return
    for port, bindings in sorted((old.host_config.get("PortBindings") or {}).items()):
        for binding in bindings or ():
            outside = ":".join(filter(None, (binding.get("HostIp"), binding.get("HostPort")))) or "any port"
            yield f"the publishing of {port} as {outside}"
    if old.host_config.get("PublishAllPorts"):
        yield "the publishing of its exposed ports"
    yield from (f"the link to {link.partition(':')[0].lstrip('/')}" for link in old.listed("Links"))
    own_name = old.config.get("Hostname")
    for name in sorted(old.networks.keys() - {"none"}):
        chosen = endpoint(old, name, {})
        marks = [*(chosen.get("IPAMConfig") or {}).values(), *chosen.get("Aliases", ())]
        own = ", ".join(mark for mark in marks if isinstance(mark, str) and mark not in ("", own_name))
        yield f"its place on the network {name}" + (f" as {own}" if own else "")
    if own_name and own_name not in (old.short_id, *old.forebears):
        yield f"the host name {own_name}"


def _name(variable: str) -> str:
    return variable.partition("=")[0]


def _derived_mac(address: str | None) -> str | None:
    return f"02:42:{ipaddress.ip_address(address).packed.hex(':')}" if address else None


def _name_anonymous_volumes(old: Container, host: Json) -> None:
    """Only the top-level `Mounts` knows them. Left unnamed, they would come back empty."""
    volumes = {clean_path(each["Destination"]): each for each in old.mounts if each.get("Type") == "volume"}
    for entry in host.get("Mounts") or ():
        if (volume := volumes.pop(clean_path(entry["Target"]), None)) and not entry.get("Source"):
            entry["Source"] = volume["Name"]
    binds = [bind for bind in host.get("Binds") or () if Mount.parse(bind).source]
    for bind in binds:
        volumes.pop(Mount.parse(bind).target, None)
    if volumes:
        named = [
            f"{each['Name']}:{path}{'' if each['RW'] else ':ro'}" for path, each in sorted(volumes.items())
        ]
        host["Binds"] = binds + named
