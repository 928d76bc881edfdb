"""NetworkManager. It says itself which profile is active on an interface, and in which file that is."""

from __future__ import annotations

import re
import shlex

from remedy.common.errors import CannotTell
from remedy.formats.hardware.links import Link
from remedy.formats.network import ifcfg
from remedy.formats.network.ini import SHADOWED_FILE, default_mtu, profile_mtu
from remedy.node.reads import Command, Matches
from remedy.node.view import View
from remedy.resources.fixes.mtu import netplan
from remedy.resources.fixes.mtu.drafts import SILENT, Drafts, Telling
from remedy.resources.fixes.mtu.keeper import (
    Keeper,
    NotStored,
    file_name,
    paths_in,
    plain_name,
    refuse_if_gone,
    refuse_if_rewritten,
)

NOT_RUNNING = 8
HAS_RUN = Matches("/run/NetworkManager")
FOLDERS = tuple(f"{top}/NetworkManager/conf.d" for top in ("/etc", "/run", "/usr/lib"))


# Without CHARSET, nmcli prints "?" for each letter of a file's name that is not ASCII.
# LC_ALL=C.UTF-8 would not do, since not every node has that locale.
_LOCALE = (("LC_ALL", "C"), ("CHARSET", "UTF-8"))


def _nmcli(fields: str, *words: str) -> Command:
    return Command(("nmcli", "-t", "-f", fields, *words), env=_LOCALE, cwd="/")


PROFILES = _nmcli("DEVICE,TYPE,FILENAME", "connection", "show", "--active")
DEVICES = _nmcli("GENERAL.DEVICE,GENERAL.STATE,DHCP4", "device", "show")


def _answer(node: View, command: Command) -> str:
    if not node.get(HAS_RUN):
        return ""
    node.load((PROFILES, DEVICES))
    ran = node.get(command)
    if not (ran.ok or ran.missing or ran.status == NOT_RUNNING):
        raise CannotTell(f"nmcli: {ran.complaint}")
    return ran.stdout if ran.ok else ""


def _if_running(command: str) -> Telling:
    script = f"{command} || [ $? = {NOT_RUNNING} ]\n"
    return Telling(script, script)


def keeper(drafts: Drafts, link: Link) -> Keeper | None:
    node = drafts.node
    rows = (line.split(":", 2) for line in _answer(node, PROFILES).splitlines() if line.count(":") > 1)
    profiles = {device: (kind, re.sub(r"\\(.)", r"\1", path)) for device, kind, path in rows}
    blocks = _answer(node, DEVICES).split("GENERAL.DEVICE:")
    device = next((block for block in blocks if block.startswith(f"{link.name}\n")), "")
    if link.name not in profiles or "(externally)" in device:
        return None
    kind, path = profiles[link.name]
    others = [name for name, (_, each) in profiles.items() if path and each == path and name != link.name]
    setting, text = profile_mtu(kind), drafts.text(path) if path else ""
    settings = paths_in(node, FOLDERS, ".conf")
    settings.sort(key=lambda each: each.startswith("/etc/"))
    settings.insert(
        sum(not each.startswith("/etc/") for each in settings), "/etc/NetworkManager/NetworkManager.conf"
    )
    lease = re.search(r":interface_mtu = ([0-9]{1,6})$", device, re.MULTILINE)
    otherwise = default_mtu(list(map(drafts.text, settings)), kind, link.name, link.mac)
    otherwise = otherwise or (int(lease[1]) if lease else None)
    # It keeps the link as it is, and goes by the profile from its next activation on.
    load = _if_running(f"nmcli connection load {shlex.quote(path)}")
    temporary = None
    if saved := path.startswith("/run/") and SHADOWED_FILE.value(text):
        # After `nmcli connection modify --temporary`. To load the saved file would end those changes.
        temporary, path, text, load = setting.mtu(text), saved, drafts.text(saved), SILENT
    if found := netplan.keeper(drafts, path, setting, otherwise, others, lambda: load):
        return found
    is_ifcfg = "/network-scripts/ifcfg-" in path
    stated = ifcfg.mtu(text) if is_ifcfg else setting.mtu(text)

    def edit(mtu: int) -> None:
        refuse_if_gone(node, path, "NetworkManager")
        refuse_if_rewritten(node, path, text)
        if temporary not in (None, mtu):
            raise NotStored(f"a temporary change of {path} sets {temporary}: save it, or take it back")
        drafts.write(path, ifcfg.with_mtu(text, mtu) if is_ifcfg else setting.with_mtu(text, mtu), load)

    def set_default(mtu: int) -> None:
        if stated:
            raise NotStored(f"its profile, {path}, is not below /etc: set it where that comes from")
        lines = (
            f"[connection-{file_name(link.name)}]",
            f"match-device=interface-name:{plain_name(link.name)}",
            f"{setting.sections[0]}.mtu={mtu}",
        )
        reload = "systemctl kill --kill-who=main -s HUP NetworkManager || :\n"  # reads the settings alone
        own = f"{FOLDERS[0]}/{file_name(link.name)}.conf"
        drafts.write(own, "\n".join(lines) + "\n", Telling(reload, reload))

    if path.startswith("/etc/") and (stated or not others):
        return Keeper(stated or otherwise, edit, path, others)
    return Keeper(stated or otherwise, set_default, path)
