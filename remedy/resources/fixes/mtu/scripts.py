"""ifupdown, network-scripts, udev's rules, and the operator's own scripts."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator

from remedy.formats.hardware.links import Link
from remedy.formats.network import ifcfg, ifupdown
from remedy.formats.network.scripts import leased_mtu, mtus_of_script, settings_in
from remedy.formats.network.text import UNCLEAR
from remedy.node.paths import NodePath
from remedy.node.reads import Command, Contents, Matches, MatchingContents
from remedy.resources.fixes.mtu.drafts import Drafts
from remedy.resources.fixes.mtu.keeper import (
    Keeper,
    NotStored,
    file_name,
    is_cloud_inits,
    paths_in,
    plain_name,
    refuse_if_rewritten,
)

INTERFACES = "/etc/network/interfaces"
RULES = "/etc/udev/rules.d"
NETWORKING = Matches("/etc/systemd/system/*.wants/networking.service")
IFSTATE = Contents("/run/network/ifstate")
NETWORK_SCRIPTS = Matches("/etc/rc.d/rc[35].d/S[0-9][0-9]network")
IFCFG_FILES = Matches("/etc/sysconfig/network-scripts/ifcfg-*")
UDEV = Matches("/run/udev/control")
# Prints, as grep does, the lines that the boot runs, and all of each script that it runs and that has an MTU.
# It follows no path into a folder that is often mounted from the network, where it could hang.
_SEARCH = r"""
for file in /etc/rc.local /etc/rc.d/rc.local /sbin/ifup-local /etc/network/if-up.d/* \
    /etc/NetworkManager/dispatcher.d/* /etc/networkd-dispatcher/*/* /var/lib/cloud/scripts/per-boot/*; do
  [ -x "$file" ] && set -- "$@" "$file"
done
starts=$(
  grep -asHnE '^[[:space:]]*(ExecStart|[^#;=[:space:]][^=]*$)' /etc/systemd/system/*.wants/*.service
  grep -asHn '^@reboot' /etc/crontab /etc/cron.d/* /var/spool/cron/root /var/spool/cron/crontabs/root
)
printf '%s\n' "$starts" | grep -a mtu
named=$(
  { printf '%s\n' "$starts" | cut -d: -f3-; grep -ash '' "$@" /dev/null; } |
    sed 's/#.*//' | grep -aoE '/[[:alnum:]_./+-]+' | grep -E '^/(etc|usr|opt|root|s?bin)/' | sort -u
)
for file in $named; do
  [ -f "$file" ] && { [ "${file%.sh}" != "$file" ] || [ "$(head -c2 "$file" | tr -cd '#!')" = '#!' ]; } &&
    set -- "$@" "$file"
done
for file; do grep -qs mtu "$file" && grep -aHn '' "$file"; done
"""
BOOT_LINES = Command(("sh", "-c", _SEARCH), cwd="/")


def _mtus_in(line: str, link: Link) -> Iterator[int]:
    return (int(line[start:end]) for start, end in settings_in(line, (link.name, link.mac or link.name)))


def set_by_scripts(drafts: Drafts, link: Link) -> dict[str, int]:
    """What the operator's own lines set after the manager has, by file and line."""
    files: dict[str, dict[str, str]] = {}
    for path, at, line in re.findall(
        r"^(.+?):([0-9]+):(.*)", drafts.node.get(BOOT_LINES).stdout, re.MULTILINE
    ):
        files.setdefault(path, {})[f"{path}:{at}"] = line
    return {place: mtu for lines in files.values() for place, mtu in mtus_of_script(lines, link.name).items()}


def udev_keeper(drafts: Drafts, link: Link) -> Keeper | None:
    """A rule acts as the interface appears, so any manager that states an MTU overrides it."""
    if not drafts.node.get(UDEV):
        return None
    own = f"{RULES}/{file_name(link.name)}.rules"
    lines = (
        line for path in paths_in(drafts.node, [RULES], ".rules") for line in drafts.text(path).split("\n")
    )
    mtus = [mtu for line in lines for mtu in _mtus_in(line, link)]

    def store(mtu: int) -> None:
        name = plain_name(link.name)
        names = f'NAME=="{name}"', f'NAME=="", KERNEL=="{name}"'  # with a new name, and with the kernel's
        rules = (f'ACTION=="add", SUBSYSTEM=="net", {each}, ATTR{{mtu}}="{mtu}"\n' for each in names)
        drafts.write(own, "".join(rules))

    return Keeper(mtus[-1] if mtus else None, store, own)


def _with_dhclient(
    drafts: Drafts, link: Link, stated: int | None, edit: Callable[[int], None], path: str
) -> Keeper:
    """dhclient's script sets a lease's MTU whenever it is bound, unless a hook gives it another."""
    node, hook = drafts.node, f"/etc/dhcp/dhclient-enter-hooks.d/{file_name(link.name)}"
    leases = [MatchingContents(f"/var/lib/dhc*/dhclient*[.-]{link.name}.lease*")]
    node.load([*leases, NodePath(node, hook).read])
    leased = next(filter(None, map(leased_mtu, node.get(leases[0]).values())), None)
    hooked = re.search(r"new_interface_mtu=([0-9]{1,6})", drafts.text(hook))

    def store(mtu: int) -> None:
        if hooked or leased not in (None, mtu):
            if "dhclient-enter-hooks.d" not in (node.get(Contents("/sbin/dhclient-script")) or ""):
                raise NotStored(
                    f"its lease sets {leased}: add `supersede interface-mtu {mtu};` to dhclient.conf"
                )
            line = f'[ "$interface" != {plain_name(link.name)} ] || new_interface_mtu={mtu}\n'
            drafts.write(hook, line, mode=0o755)
        if stated not in (None, mtu) or not (stated or hooked or leased):
            edit(mtu)

    return Keeper(int(hooked[1]) if hooked else leased or stated, store, path)


def _interfaces_files(drafts: Drafts) -> list[str]:
    node, paths = drafts.node, [INTERFACES]
    for path in paths:
        for pattern, is_folder in ifupdown.sources(path, drafts.text(path)):
            files = [NodePath(node, each) for each in node.get(Matches(pattern)) if each not in paths]
            node.load(file.read for file in files)
            paths += [
                file.read.path
                for file in files
                if file.state.kind == "file"
                and (not is_folder or re.fullmatch(r"[\w-]+", posixpath.basename(file.read.path), re.ASCII))
            ]
    return paths


def ifupdown_keeper(drafts: Drafts, link: Link) -> Keeper | None:
    node = drafts.node
    started = dict(re.findall(r"^(\S+)=(\S+)$", node.get(IFSTATE) or "", re.MULTILINE))
    if link.name not in started and not node.get(NETWORKING):
        return None
    texts = {path: drafts.text(path) for path in _interfaces_files(drafts)}
    names = [link.name, *(each for text in texts.values() for each in ifupdown.aliases(text, link.name))]
    keepers = [
        keeper
        for name in dict.fromkeys(names)
        if name in started or any(ifupdown.starts_at_boot(text, name) for text in texts.values())
        if (keeper := _stanzas_keeper(drafts, link, texts, started.get(name, name), name))
    ]
    if len(keepers) < 2:
        return next(iter(keepers), None)
    stating = [each for each in keepers if each.mtu] or keepers[:1]

    def store(mtu: int) -> None:
        for each in stating:
            if each.mtu != mtu:
                each.store(mtu)

    mtus = {each.mtu for each in stating}
    return Keeper(mtus.pop() if len(mtus) == 1 else UNCLEAR, store, stating[0].source)


def _stanzas_keeper(
    drafts: Drafts, link: Link, texts: dict[str, str], name: str, interface: str
) -> Keeper | None:
    """`interface` is the link or an alias of it, and `name` is that of its stanzas."""
    methods = {path: found for path, text in texts.items() if (found := ifupdown.methods(text, name))}
    if not methods:
        return None
    mtus = {path: mtu for path, text in texts.items() if (mtu := ifupdown.mtu(text, name, interface))}
    # remedy's own stanza stands at the end of the main file, and so behind those that it reads in.
    stating = sorted(mtus, key=lambda path: path == INTERFACES)
    source = stating[-1] if stating else next(iter(methods))

    def edit(mtu: int) -> None:
        for path in stating or [source]:
            is_users = path.startswith("/etc/") and not is_cloud_inits(path, texts[path])
            own = path if is_users else INTERFACES
            refuse_if_rewritten(drafts.node, own, texts[own])
            drafts.write(own, ifupdown.with_mtu(drafts.text(own), name, interface, mtu))

    stated = mtus.get(source)
    if not any("inet dhcp" in each for each in methods.values()):
        return Keeper(stated, edit, source)
    keeper = _with_dhclient(drafts, link, stated, edit, source)
    # At boot the stanza has the last word, and after that each lease.
    return keeper if stated in (None, keeper.mtu) else Keeper(UNCLEAR, keeper.store, source)


def network_scripts_keeper(drafts: Drafts, link: Link) -> Keeper | None:
    node = drafts.node
    files = [NodePath(node, path) for path in node.get(IFCFG_FILES)] if node.get(NETWORK_SCRIPTS) else []
    node.load(file.read for file in files)
    texts = {file.read.path: file.text for file in files if file.state.kind == "file"}
    mac = None if link.parent else link.mac
    paths = [path for path in texts if ifcfg.brings_up(posixpath.basename(path), texts[path], link.name, mac)]
    if not paths:
        return None
    path = max(reversed(paths), key=lambda each: ifcfg.mtu(texts[each]) is not None)

    def edit(mtu: int) -> None:
        refuse_if_rewritten(node, path, texts[path])
        drafts.write(path, ifcfg.with_mtu(texts[path], mtu))

    if ifcfg.settings(texts[path]).get("BOOTPROTO") in ("dhcp", "bootp"):
        return _with_dhclient(drafts, link, ifcfg.mtu(texts[path]), edit, path)
    return Keeper(ifcfg.mtu(texts[path]), edit, path)
