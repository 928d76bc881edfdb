"""The address that each library would offer its peers in a place, by that library's own rules."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from remedy.formats.config import nccl
from remedy.formats.config.hosts_file import parse_address
from remedy.formats.config.port_ranges import parse_ports
from remedy.formats.firewall.spans import NONE, Spans
from remedy.job.namespace import HeldAddress, Namespace, family, is_link_local
from remedy.job.places import Place
from remedy.job.settings import Library
from remedy.job.site import Site

GLOO_IFNAME, NCCL_IFNAME, HCCL_IFNAME = (f"{name}_SOCKET_IFNAME" for name in ("GLOO", "NCCL", "HCCL"))
HCCL_IP = "HCCL_IF_IP"
HOST_IP: Mapping[Library, str] = {"vllm": "VLLM_HOST_IP", "sglang": "SGLANG_HOST_IP"}
SYSTEM_CONF = "/etc/nccl.conf"
TITLES: Mapping[Library, str] = {
    "gloo": "Gloo",
    "nccl": "NCCL",
    "hccl": "HCCL",
    "vllm": "vLLM",
    "sglang": "SGLang",
    "ray": "Ray",
    "paddle-ps": "Paddle",
}
HCCL_BASE_PORT, HCCL_PORTS = 60000, 32


class Surroundings(Struct, frozen=True):
    """All that a choice depends on. A cure is tried on a changed copy."""

    namespace: Namespace
    variables: Mapping[str, str] = {}
    hostname: str = ""
    own_addresses: Sequence[str] = ()  # what the host name resolves to
    confs: Mapping[str, str] = {}  # NCCL's files, in the order in which it reads them
    rdma: bool = False
    cluster_address: str | None = None


class Choice(Struct, frozen=True):
    addresses: tuple[str, ...] = ()  # peers dial them all; none where the library cannot start
    basis: str = "by default"  # what decided, in words
    variable: str = ""  # the one that decided, if any
    file: str = ""  # where it stands, unless that is the environment
    error: str = ""


def surroundings(site: Site, place: Place, own_addresses: Sequence[str]) -> Surroundings:
    return Surroundings(
        place.namespace,
        place.variables,
        place.hostname,
        own_addresses,
        {path: place.sight.files.get(path, "") for path in (own_conf(place), SYSTEM_CONF)},
        site.rdma and (not place.resolver or "/dev/infiniband" in place.sight.paths),
        site.stated_address or site.login_address,
    )


def own_conf(place: Place) -> str:
    return place.variables.get("NCCL_CONF_FILE") or posixpath.join(
        place.variables.get("HOME", ""), ".nccl.conf"
    )


def libraries_in(site: Site, place: Place) -> list[Library]:
    """Those that a job in the place would use. Gloo is in all: every framework's launcher relies on it."""
    if (stated := site.settings.training_libraries) is not None:
        return stated
    speaks_of_nccl = NCCL_IFNAME in {**place.variables, **site.settings.wished} or any(
        NCCL_IFNAME in place.sight.files.get(path, "") for path in (own_conf(place), SYSTEM_CONF)
    )
    used: dict[Library, bool] = {
        "gloo": True,
        "nccl": site.gpus or (speaks_of_nccl and not site.ascend),
        "hccl": place in site.npu_places,
        "vllm": "vllm" in place.frameworks,
        "sglang": "sglang" in place.frameworks,
        "ray": "ray" in place.frameworks,
    }
    return [library for library, is_used in used.items() if is_used]


def choose(library: Library, around: Surroundings) -> Choice:
    if library in HOST_IP:
        return _host_ip(HOST_IP[library], around)
    return _RULES[library](around)


def _set(name: str, value: str, file: str = "") -> Choice:
    shown = value.replace("\r", " with a Windows line end")
    return Choice(basis=f"by {name}={shown}", variable=name, file=file)


def _with(choice: Choice, addresses: Sequence[str] = (), error: str = "") -> Choice:
    return Choice(tuple(addresses), choice.basis, choice.variable, choice.file, "" if addresses else error)


def _firsts(held: Sequence[HeldAddress]) -> dict[str, HeldAddress]:
    """Each name's first address, which is the only one that a library takes."""
    firsts: dict[str, HeldAddress] = {}
    for each in held:
        firsts.setdefault(each.name, each)
    return firsts


def _gloo(around: Surroundings) -> Choice:
    value = around.variables.get(GLOO_IFNAME, "")
    if len(value) > 1:  # PyTorch takes a value of one character for none
        firsts, names = _firsts(around.namespace.held), value.removesuffix(",").split(",")
        if unknown := [name for name in names if name not in firsts]:
            return _with(_set(GLOO_IFNAME, value), error=f"{unknown[0]!r} is no interface with an address")
        return _with(_set(GLOO_IFNAME, value), [firsts[name].address for name in names])
    own = [address for address in around.own_addresses if around.namespace.holds(address)]
    tail = "" if own else ", which leads to no address of its own"
    return Choice((own[0] if own else "127.0.0.1",), f"by the host name {around.hostname}{tail}")


def nccl_setting(around: Surroundings, name: str) -> tuple[str | None, str]:
    """A variable's value, and the file that gives it unless the environment does."""
    if name in around.variables:
        return around.variables[name], ""
    values = ((nccl.setting(text, name), path) for path, text in around.confs.items())
    return next((found for found in values if found[0] is not None), (None, ""))


def nccl_picks(around: Surroundings, value: str | None) -> list[HeldAddress]:
    wanted = {"AF_INET": 4, "AF_INET6": 6}.get(nccl_setting(around, "NCCL_SOCKET_FAMILY")[0] or "")
    usable = [
        each
        for each in around.namespace.held
        if each.running and each.address != "::1" and wanted in (None, family(each.address))
    ]
    firsts = _firsts(usable)
    return [firsts[name] for name in nccl.picked_interfaces(list(firsts), value)]


def _nccl(around: Surroundings) -> Choice:
    value, file = nccl_setting(around, NCCL_IFNAME)
    choice = _set(NCCL_IFNAME, value, file) if value and len(value) > 1 else Choice()
    if not (picks := nccl_picks(around, value)):
        return _with(choice, error="that matches no interface that runs and has an address")
    first, *others = picks
    if around.rdma and nccl_setting(around, "NCCL_IB_DISABLE")[0] != "1":
        return _with(choice, [first.address])
    # The first is for the bootstrap, and the data goes by the fastest. A NIC that has only the address
    # that the kernel gives it is left out: whether that works depends on the interfaces' numbers.
    fastest = max(each.speed for each in picks)
    data = [
        each for each in others if each.speed == fastest and (each.bridged or not is_link_local(each.address))
    ]
    return _with(choice, [each.address for each in (first, *data)])


def hccl_picks(around: Surroundings, value: str | None) -> list[HeldAddress]:
    """Those that match, the one that it takes first."""
    wanted = 6 if around.variables.get("HCCL_SOCKET_FAMILY") == "AF_INET6" else 4
    held = [each for each in around.namespace.held if not is_link_local(each.address)]
    has_wanted = any(each.is_routable and family(each.address) == wanted for each in held)
    firsts = _firsts([each for each in held if family(each.address) == wanted or not has_wanted])
    names = sorted(firsts, key=lambda name: (name.startswith("lo"), name.startswith("docker"), name))
    return [firsts[name] for name in (nccl.matching(names, value) if value else names)]


def _hccl(around: Surroundings) -> Choice:
    if around.variables.get(HCCL_IP):
        return _host_ip(HCCL_IP, around)
    value = around.variables.get(HCCL_IFNAME)
    choice = _set(HCCL_IFNAME, value) if value else Choice()
    picks = hccl_picks(around, value)
    return _with(choice, [each.address for each in picks[:1]], "that matches no interface with an address")


def _host_ip(name: str, around: Surroundings) -> Choice:
    if not (value := around.variables.get(name)):
        return _by_default_route(around)
    address = parse_address(value)
    if address is None and value.lower() == around.hostname.lower() and name != HCCL_IP:
        return _with(_set(name, value), around.own_addresses[:1], "that name does not resolve")
    is_own = address is not None and around.namespace.holds(str(address))
    return _with(_set(name, value), [str(address)] * is_own, "that is no address of this node")


def _by_default_route(around: Surroundings) -> Choice:
    return Choice((around.namespace.default_address or "127.0.0.1",), "by the default route")


def _by_inventory(around: Surroundings) -> Choice:
    return Choice((around.cluster_address or "127.0.0.1",), "as the cluster address")


_RULES: Mapping[Library, Callable[[Surroundings], Choice]] = {
    "gloo": _gloo,
    "nccl": _nccl,
    "hccl": _hccl,
    "ray": _by_default_route,
    "paddle-ps": _by_inventory,
}


def hccl_ports(variables: Mapping[str, str]) -> Spans:
    """Those that HCCL listens on; none where it lets the kernel choose."""
    if written := variables.get("HCCL_HOST_SOCKET_PORT_RANGE"):
        try:
            return NONE if written == "auto" else parse_ports(written)
        except ValueError:
            pass  # a fault of its own, after whose cure the base port counts
    base = variables.get("HCCL_IF_BASE_PORT", "")
    first = int(base) if base.isdecimal() and 1024 <= int(base) <= 65520 else HCCL_BASE_PORT
    return Spans((first, min(first + HCCL_PORTS, 65536)))
