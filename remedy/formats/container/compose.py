"""Adds settings to one service of a compose file, and leaves every other byte and service alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from remedy.common.hints import suggestion
from remedy.formats.container import yaml_splices as yaml
from remedy.formats.container.edits import (
    UNKNOWN,
    Ambiguous,
    Splice,
    StatedOption,
    Unusable,
    falls_away,
    line_at,
    refuse_unreadable,
    settings_of,
    spliced,
    standing_for,
)
from remedy.formats.container.settings import ContainerSettings, Gpus, Mount, Option, Ulimit, parse_host
from remedy.formats.container.yaml_splices import Node

_PATHS = {
    "--device": ("devices",),
    "--volume": ("volumes",),
    "--shm-size": ("shm_size",),
    "--ulimit": ("ulimits",),
    "--env": ("environment",),
    "--add-host": ("extra_hosts",),
    "--gpus": ("deploy", "resources", "reservations", "devices"),
    "--cap-add": ("cap_add",),
    "--privileged": ("privileged",),
    "--ipc": ("ipc",),
    "--network": ("network_mode",),
    "--workdir": ("working_dir",),
}
_SCALARS = ("--shm-size", "--privileged", "--ipc", "--network", "--workdir")
# Keys that go as a whole where the service moves to the node's network.
_OF_OWN_NETWORK = {
    "ports": "--publish",
    "links": "--link",
    "external_links": "--link",
    "networks": "--network-alias",
    "mac_address": "--mac-address",
    "hostname": "--hostname",
    "domainname": "--domainname",
}
_INTERPOLATION = re.compile(r"\$(?:\$|\{(?:[^{}]|\{[^{}]*\})*+\}|\w+)")


class ComposeService(Struct, frozen=True):
    text: str
    root: Node
    name: str
    node: Node

    @property
    def step(self) -> int:
        """The file's own indentation."""
        services = self.root.table["services"].real
        return yaml.column(self.text, services.children[0].start) if not services.style else 2

    def doubt(self, cause: str, node: Node) -> Ambiguous:
        return Ambiguous(cause, line_at(self.text, node.start))


def with_settings(
    text: str, name: str | None, wanted: ContainerSettings, default_runtime: str = "", override: str = ""
) -> str:
    """`override` is the text of the file that compose lays over this one by itself."""
    refuse_unreadable(text)
    service = _service(text, name)
    later = _overrides(override, service.name)
    lacking = settings_of([*_entries(service.node), *later], default_runtime).lacking(wanted)
    missing = list(lacking.options())
    try:
        for option in missing:
            service = _service(spliced(service.text, _splices(service, option)), name)
            service = _with_volume_declared(service, option)
        while entry := next((each for each in _entries(service.node) if falls_away(each, lacking)), None):
            service = _service(spliced(service.text, [_removal(service, entry)]), name)
        still = settings_of([*_entries(service.node), *later], default_runtime).lacking(wanted)
        if still or any(falls_away(each, lacking) for each in later):
            cause = "its override file has the last word" if later else "the settings would not take effect"
            raise service.doubt(cause, service.node)
    except Ambiguous as error:
        raise _about_the_original(error, _service(text, name), lacking) from None
    return service.text


def _overrides(text: str, name: str) -> list[StatedOption]:
    if not re.search(r"^[ \t]*[^#\s]", text, re.M):
        return []
    try:
        refuse_unreadable(text)
        service = yaml.parse(text).at("services", name)
    except Unusable as error:
        raise Unusable(f"its override file{error.place}: {error}") from None
    return _entries(service) if service else []


def _about_the_original(error: Ambiguous, service: ComposeService, lacking: ContainerSettings) -> Ambiguous:
    """Edits made on the way have moved the lines, so the doubt is sought again in the file as it is."""
    missing = list(lacking.options())
    try:
        for option in missing:
            _splices(service, option)
        for entry in _entries(service.node):
            if falls_away(entry, lacking):
                _removal(service, entry)
    except Ambiguous as first:
        error = first
    edit: dict[str, Any] = {}
    for option in missing:
        ((key, value),) = _nested(_PATHS[option.flag], _addition(option, None)).items()
        edit[key] = (
            value if key not in edit else edit[key] + value if isinstance(value, list) else edit[key] | value
        )
    error.edit = yaml.block(edit)
    return error


def _service(text: str, name: str | None) -> ComposeService:
    root = yaml.parse(text)
    services = found.table if (found := root.at("services")) else {}
    if not services:
        raise Unusable("has no services")
    if name is None and len(services) > 1:
        raise Unusable(f"has several services; say which with service: {', '.join(list(services)[:10])}")
    name = next(iter(services)) if name is None else name
    if name not in services:
        raise Unusable(f"has no service {name}{suggestion(name, services)}")
    if services[name].real.kind != "table":
        raise Unusable(f"the service {name} is not a mapping", line_at(text, services[name].start))
    return ComposeService(text, root, name, services[name])


def _said(node: Node | None) -> str:
    """A scalar after compose has put variables in."""
    known = {"$$": "$", "$PWD": "/$PWD", "${PWD}": "/$PWD", "$HOME": "/$HOME", "${HOME}": "/$HOME"}
    return _INTERPOLATION.sub(lambda found: known.get(found[0], UNKNOWN), node.text) if node else ""


def _entries(service: Node) -> list[StatedOption]:
    return [StatedOption(flag, value, node.start, node) for flag, value, node in _said_by(service)]


def _said_by(service: Node) -> Iterator[tuple[str, str, Node]]:
    keys, nothing = service.table, Node("scalar", 0, 0)
    scalars = {_PATHS[flag][0]: flag for flag in _SCALARS} | {"runtime": "--runtime"}
    for key, flag in (scalars | _OF_OWN_NETWORK).items():
        if not keys.get(key, nothing).is_null:
            yield flag, _said(keys[key]), keys[key]
    for key, flag in (("cap_add", "--cap-add"), ("cap_drop", "--cap-drop"), ("sysctls", "--sysctl")):
        yield from ((flag, _said(item), item) for item in keys.get(key, nothing).items)
    yield from (("--sysctl", name, value) for name, value in keys.get("sysctls", nothing).table.items())
    for item in keys.get("devices", nothing).items:
        parts = (_said(item.at(key)) for key in ("source", "target", "permissions"))
        yield "--device", _said(item) or ":".join(filter(None, parts)), item
    for item in keys.get("volumes", nothing).items:
        options = (
            "ro" * (_said(item.at("read_only")).lower() == "true"),
            _said(item.at("bind", "propagation")),
        )
        mount = Mount(_said(item.at("source")), _said(item.at("target")), tuple(filter(None, options)))
        yield "--volume", _said(item) or str(mount), item
    for item in keys.get("tmpfs", nothing).items or filter(None, [keys.get("tmpfs")]):
        yield "--volume", _said(item).partition(":")[0], item
    for name, limit in keys.get("ulimits", nothing).table.items():
        yield (
            "--ulimit",
            f"{name}={_said(limit) or _said(limit.at('soft')) + ':' + _said(limit.at('hard'))}",
            limit,
        )
    for key, flag in (("environment", "--env"), ("extra_hosts", "--add-host")):
        for item in keys.get(key, nothing).items:
            is_passed_on = flag == "--env" and "=" not in item.text
            yield flag, _said(item) + f"={UNKNOWN}" * is_passed_on, item
        for name, value in keys.get(key, nothing).table.items():
            for each in value.items or [value]:
                yield flag, f"{name}={UNKNOWN if each.is_null else _said(each)}", each
    if keys.get("gpus", nothing).text:
        yield "--gpus", _said(keys["gpus"]), keys["gpus"]
    reserved = [item for item in (service.at(*_PATHS["--gpus"]) or nothing).items if _is_gpu(item)]
    for item in (*keys.get("gpus", nothing).items, *reserved):
        ids = ",".join(map(_said, (item.at("device_ids") or nothing).items))
        yield "--gpus", f"device={ids}" if ids else _said(item.at("count")) or "all", item


def _is_gpu(request: Node) -> bool:
    capabilities = request.at("capabilities")
    return capabilities is not None and any(item.text == "gpu" for item in capabilities.items)


def _addition(option: Option, into: Node | None) -> Any:
    """The option as a value of its key, in the form of what is already there."""
    value = option.value.replace("$", "$$")
    as_table = into is not None and into.real.kind == "table"
    if option.flag in _SCALARS:
        return option.flag == "--privileged" or value
    if option.flag == "--ulimit":
        limit = Ulimit.parse(value.partition("=")[2])
        return {option.key: limit.soft if limit.soft == limit.hard else asdict(limit)}
    if option.flag == "--gpus":
        gpus = Gpus.parse(value)
        which = {"device_ids": list(gpus.ids)} if gpus.ids else {"count": int(value) if gpus.names else "all"}
        return [{"driver": "nvidia", **which, "capabilities": ["gpu"]}]
    if as_table and option.flag == "--env":
        return {option.key: value.partition("=")[2]}
    if as_table and option.flag == "--add-host":
        host, address = parse_host(value)
        return {host.name: address}
    return [value]


def _nested(path: tuple[str, ...], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _splices(service: ComposeService, option: Option) -> list[Splice]:
    text, path = service.text, _PATHS[option.flag]
    _refuse_entanglement(service)
    entry = standing_for(option, _entries(service.node), text)
    table = service.node
    for depth, key in enumerate(path):
        node = table.own.get(key)
        if node is None:
            inherited = table.table.get(key)
            value = _nested(path[depth + 1 :], _addition(option, inherited))
            if inherited and not inherited.is_null and option.flag not in _SCALARS:
                value = _overriding(service, inherited, value, entry, is_last=not path[depth + 1 :])
            elif entry and option.flag not in _SCALARS:
                break
            return [yaml.appended(text, table, {key: value}, service.step)]
        _refuse_sharing(service, node, key)
        if node.is_null and not entry:
            return yaml.filled(
                text, table, node, _nested(path[depth + 1 :], _addition(option, None)), service.step
            )
        table = node
    else:
        return [_within(service, table, option, entry)]
    raise service.doubt(f"another key already sets this {option.flag}", entry.source)


def _within(service: ComposeService, node: Node, option: Option, entry: StatedOption | None) -> Splice:
    text, addition = service.text, _addition(option, node)
    if option.flag in _SCALARS:
        return yaml.replaced(text, node, addition)
    if node.kind != ("list" if isinstance(addition, list) else "table"):
        raise Unusable(
            f"{_PATHS[option.flag][-1]} has a form that compose does not take", line_at(text, node.start)
        )
    is_merged = entry is not None and node.kind == "table" and entry.source in node.table.values()
    if entry is None or (is_merged and entry.source not in node.children):
        if isinstance(addition, dict) and addition.keys() & node.own.keys():
            raise service.doubt(f"it has another value for {next(iter(addition))}", node)
        return yaml.appended(text, node, addition, service.step)
    old: Node = entry.source
    new = addition[0] if isinstance(addition, list) else next(iter(addition.values()))
    if option.flag == "--gpus" and "count" in old.own and "count" in new and not old.is_shared:
        old, new = old.own["count"], new["count"]
    elif old not in node.children or (old.kind != "scalar" and option.flag != "--ulimit"):
        raise service.doubt(f"this {option.flag} is set in a form that says more than the task does", old)
    _refuse_sharing(service, old, option.flag)
    return yaml.replaced(text, old, new)


def _removal(service: ComposeService, entry: StatedOption) -> Splice:
    for key, value in service.node.own.items():
        if entry.source is value or (key != "<<" and entry.source in value.children):
            _refuse_sharing(service, value, key)
            _refuse_sharing(service, entry.source, key)
            if entry.source is value or len(value.items or value.own) == 1:
                return yaml.removed(service.text, service.node, value)
            return yaml.removed(service.text, value, entry.source)
    raise service.doubt(f"{service.name} inherits a {entry.flag} that must go", entry.source)


def _overriding(
    service: ComposeService, inherited: Node, addition: Any, entry: StatedOption | None, is_last: bool
) -> Any:
    """A key of the service's own hides the merged one whole, so it must repeat what that one says."""
    kept = yaml.copy_of(inherited, service.text)
    is_plain_entry = entry is None or (entry.source.real.kind == "scalar" and entry.source in inherited.items)
    if is_last and isinstance(addition, list) and isinstance(kept, list) and is_plain_entry:
        return [
            each
            for each, item in zip(kept, inherited.items, strict=True)
            if not entry or item is not entry.source
        ] + addition
    if is_last and isinstance(addition, dict) and isinstance(kept, dict):
        return kept | addition
    raise service.doubt(f"{service.name} inherits this from an anchor that others may share", inherited)


def _refuse_sharing(service: ComposeService, node: Node, what: str) -> None:
    if node.alias_of or node.is_shared:
        raise service.doubt(f"{what} is shared through an anchor, so an edit would reach others too", node)


def _refuse_entanglement(service: ComposeService) -> None:
    services = service.root.table["services"]
    for node in (services, service.node):
        _refuse_sharing(service, node, service.name)
    if service.name not in services.own:
        raise service.doubt(f"{service.name} comes from an anchor", service.node)
    if base := service.node.at("extends"):
        raise service.doubt(f"{service.name} extends another service, which may already say this", base)
    for name, other in services.table.items():
        base = other.at("extends")
        if base and not base.at("file") and (base.at("service") or base).text == service.name:
            raise service.doubt(f"{name} extends {service.name}, so an edit would reach it too", base)


def _with_volume_declared(service: ComposeService, option: Option) -> ComposeService:
    """A named volume must be declared, and under its own name, or compose puts the project's in front."""
    name = Mount.parse(option.value).source if option.flag == "--volume" else "/"
    if name.startswith("/") or service.root.at("volumes", name):
        return service
    text, root, declared = service.text, service.root, {name: {"name": name}}
    if (volumes := root.own.get("volumes")) is None:
        splices = [yaml.appended(text, root, {"volumes": declared}, service.step)]
    elif volumes.is_null:
        splices = yaml.filled(text, root, volumes, declared, service.step)
    elif volumes.kind == "table" and not volumes.is_shared:
        splices = [yaml.appended(text, volumes, declared, service.step)]
    else:
        raise service.doubt(f"the volume {name} cannot be declared here", volumes)
    return _service(spliced(text, splices), service.name)
