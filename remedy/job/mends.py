"""The changes that could put a library on a network, the least first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from remedy.formats.config.hosts_file import is_own_name
from remedy.formats.config.nccl import setting
from remedy.job.flaws import Mend
from remedy.job.libraries import (
    GLOO_IFNAME,
    HCCL_IFNAME,
    HCCL_IP,
    HOST_IP,
    NCCL_IFNAME,
    SYSTEM_CONF,
    Surroundings,
    hccl_picks,
    nccl_picks,
    nccl_setting,
)
from remedy.job.namespace import Namespace
from remedy.job.settings import Library

IFNAME: Mapping[Library, str] = {"gloo": GLOO_IFNAME, "nccl": NCCL_IFNAME, "hccl": HCCL_IFNAME}


def mended(around: Surroundings, mend: Mend) -> Surroundings:
    variables = {
        name: value for name, value in {**around.variables, **mend.variables}.items() if value is not None
    }
    confs = {**around.confs, **{path: f"{NCCL_IFNAME}={value}\n" for path, value in mend.confs.items()}}
    own = [mend.own_name] if mend.own_name else around.own_addresses
    return replace(around, variables=variables, confs=confs, own_addresses=own)


def spelling(library: Library, names: Mapping[str, str], namespaces: Mapping[str, Namespace]) -> str | None:
    """One value that picks just each node's interface in `names`, so that a launcher may hand it on.

    The bare name comes first, because scripts copy NCCL's value into Gloo's variable.
    """
    distinct = list(dict.fromkeys(names.values()))
    if library not in ("nccl", "hccl") or not distinct:
        return distinct[0] if len(distinct) == 1 else None
    picks = nccl_picks if library == "nccl" else hccl_picks
    for value in (",".join(distinct), "=" + ",".join(distinct)):
        if all(
            [each.name for each in picks(Surroundings(namespaces[node]), value)] == [name]
            for node, name in names.items()
        ):
            return value
    return None


def names_on(addresses: Mapping[str, str], namespaces: Mapping[str, Namespace]) -> dict[str, str]:
    entries = {node: namespaces[node].entry(address) for node, address in addresses.items()}
    return {node: held.name if held else "lo" for node, held in entries.items()}


def mends(
    library: Library,
    places: Sequence[Surroundings],
    address: str,
    shared: Sequence[str],
    own: str | None,
    *,
    in_container: bool,
) -> Iterator[Mend]:
    """For one owner's places. `shared` are values that suit every node, and `own` suits this one."""
    if library in HOST_IP:
        candidates = [Mend({HOST_IP[library]: None}), Mend({HOST_IP[library]: address}, is_per_node=True)]
    elif library == "gloo":
        candidates = _for_gloo(places, address, shared, own)
    elif library == "nccl":
        candidates = _for_nccl(places, shared, own, in_container)
    elif library == "hccl":
        candidates = _for_hccl(address, shared, own)
    else:
        candidates = []
    for mend in candidates:
        unset = {name for name, value in mend.variables.items() if value is None}
        idle = {name for name in unset if not any(name in around.variables for around in places)}
        if not (in_container and unset - idle):  # a container's variable can only be given another value
            yield replace(
                mend, variables={name: value for name, value in mend.variables.items() if name not in idle}
            )


def _for_gloo(
    places: Sequence[Surroundings], address: str, shared: Sequence[str], own: str | None
) -> list[Mend]:
    around = places[0]
    by_name = [Mend(own_name=address), Mend({GLOO_IFNAME: None}, address)] * is_own_name(around.hostname)
    # A host name that leads to a real address may be what other programs rely on.
    is_spare = not any(
        (held := around.namespace.entry(each)) and held.is_routable for each in around.own_addresses[:1]
    )
    return [
        Mend({GLOO_IFNAME: None}),
        *by_name[:is_spare],
        *(Mend({GLOO_IFNAME: value}) for value in shared),
        *by_name,
        *(Mend({GLOO_IFNAME: value}, is_per_node=True) for value in [own] if value),
    ]


def _for_nccl(
    places: Sequence[Surroundings], shared: Sequence[str], own: str | None, in_container: bool
) -> list[Mend]:
    exports = [Mend({NCCL_IFNAME: value}) for value in shared]
    exports += [Mend({NCCL_IFNAME: own}, is_per_node=True)] if own else []
    if in_container:
        return exports
    # A file serves srun and systemd too, and no launcher hands it on.
    around = replace(places[0], variables={})
    _, file = nccl_setting(around, NCCL_IFNAME)
    # A dead value in the other file would stop the node's other accounts.
    values = {path: setting(text, NCCL_IFNAME) for path, text in around.confs.items()}
    files = [
        file or SYSTEM_CONF,
        *(path for path, value in values.items() if value and not nccl_picks(around, value)),
    ]
    confs = [dict.fromkeys(files, value) for value in (*shared, own) if value]
    in_files = [Mend(variables, confs=each) for each in confs for variables in ({}, {NCCL_IFNAME: None})]
    is_exported = any(NCCL_IFNAME in around.variables for around in places)
    middle = [*exports[: len(shared)], *in_files] if is_exported and not file else in_files
    return [Mend({NCCL_IFNAME: None}), *middle, *exports]


def _for_hccl(address: str, shared: Sequence[str], own: str | None) -> list[Mend]:
    return [
        Mend({HCCL_IP: None}),
        Mend({HCCL_IP: None, HCCL_IFNAME: None}),
        *(Mend({HCCL_IP: None, HCCL_IFNAME: value}) for value in shared),
        *(Mend({HCCL_IP: None, HCCL_IFNAME: value}, is_per_node=True) for value in [own] if value),
        Mend({HCCL_IP: address}, is_per_node=True),
    ]
