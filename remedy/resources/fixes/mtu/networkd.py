"""systemd-networkd. It says itself which file it matched to an interface."""

from __future__ import annotations

import posixpath
import shlex

from remedy.facts.network import Links
from remedy.formats.config.key_values import key_values
from remedy.formats.hardware.links import Link
from remedy.formats.network.ini import LINK_MTU, NETDEV_MTU, NETDEV_NAME, takes_leased_mtu
from remedy.formats.network.text import number
from remedy.node.reads import Contents, MatchingContents
from remedy.resources.fixes.mtu import netplan
from remedy.resources.fixes.mtu.drafts import SILENT, Drafts, Telling
from remedy.resources.fixes.mtu.keeper import (
    Keeper,
    NotStored,
    file_name,
    is_cloud_inits,
    paths_in,
    refuse_if_gone,
)

FOLDERS = tuple(f"{top}/systemd/network" for top in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"))
STATE = "/run/systemd/netif"
LINKS, LEASES = MatchingContents(f"{STATE}/links/*"), MatchingContents(f"{STATE}/leases/*")

# A reload drops the lease, and whatever was added by hand. All of it is put back at once, with the time that
# the lease had left, so that the node stays reachable even where no server answers.
_RELOAD = r"""if systemctl -q is-active systemd-networkd && networkctl --help | grep -q '^ *reload'; then
kept=$(mktemp -d)
ip address save >"$kept/addresses"
for v in 4 6; do
  ip -$v route save table all >"$kept/routes$v" || :
  ip -$v rule show >"$kept/rules$v" || :
done
networkctl reload
settled=0
for turn in $(seq 30); do
  sleep 0.3
  if grep -qx ADMIN_STATE=configured %(state)s; then settled=$((settled + 1)); fi
  ip address restore <"$kept/addresses" || :
  for v in 4 6; do
    ip -$v route restore <"$kept/routes$v" || :
    ip -$v rule show | grep -vxFf - "$kept/rules$v" | tr -d '\t' | sed 's/^/rule add priority /; s/:/ /' |
      ip -$v -force -batch - || :
  done
  [ $settled -lt 2 ] || break
done >/dev/null 2>&1
rm -r "$kept"
fi
"""


def _with_drop_ins(drafts: Drafts, path: str) -> list[str]:
    folders = [f"{folder}/{posixpath.basename(path)}.d" for folder in FOLDERS]
    return [path, *paths_in(drafts.node, folders, ".conf")]


def keeper(drafts: Drafts, link: Link) -> Keeper | None:
    node = drafts.node
    matched = {
        each.name: key_values(node.get(LINKS).get(f"{STATE}/links/{each.number}"))
        for each in node.get(Links()).values()
    }
    main = matched[link.name].get("network_file")
    if not main or matched[link.name].get("admin_state") == "unmanaged":
        return None
    others = [name for name, state in matched.items() if state.get("network_file") == main]
    others.remove(link.name)
    texts = {path: drafts.text(path) for path in _with_drop_ins(drafts, main)}
    lease = node.get(LEASES).get(f"{STATE}/leases/{link.number}")
    follows_lease = lease is not None and takes_leased_mtu(*texts.values())
    leased = (number(key_values(lease).get("mtu", "0")) or None) if follows_lease else None
    stating = next((path for path in reversed(texts) if LINK_MTU.value(texts[path]) is not None), main)

    def telling() -> Telling:
        """networkd sets an MTU of its own accord only as a lease comes or goes."""
        if not follows_lease:
            return SILENT
        # Before version 250, a reload looks at the time of this file alone.
        state = f"$(printf {STATE}/links/; cat {shlex.quote(f'/sys/class/net/{link.name}/ifindex')})"
        script = f"touch -c {shlex.quote(main)} || :\n" + _RELOAD % {"state": state}
        return Telling(script, script, f"networkd asks for {link.name}'s lease again")

    def store(mtu: int) -> None:
        refuse_if_gone(node, main, "networkd")
        path = stating
        if not path.startswith("/etc/") or is_cloud_inits(path, texts[path]):
            path = f"{FOLDERS[0]}/{posixpath.basename(main)}.d/{file_name(link.name)}.conf"
            if stating != main and posixpath.basename(path) < posixpath.basename(stating):
                raise NotStored(f"set it in {stating}, which remedy cannot edit or outrank")
        drafts.write(path, LINK_MTU.with_mtu(drafts.text(path), mtu), telling())

    if stating == main and (found := netplan.keeper(drafts, main, LINK_MTU, leased, others, telling)):
        return found
    is_passing = main.startswith("/run/") and stating == main  # the initrd's, or a script's
    mtu = LINK_MTU.mtu(*texts.values()) or leased
    return None if is_passing and not mtu else Keeper(mtu, store, main, others)


def mtu_when_made(drafts: Drafts, link: Link) -> int | None:
    """From the .netdev file that makes the interface, or the .link file that udev matched to it."""
    node = drafts.node
    for path in paths_in(node, FOLDERS, ".netdev") if link.kind else ():
        texts = [drafts.text(each) for each in _with_drop_ins(drafts, path)]
        if NETDEV_NAME.value(*texts) == link.name and not _is_netplans(path):
            return NETDEV_MTU.mtu(*texts)
    matched = key_values(node.get(Contents(f"/run/udev/data/n{link.number}"))).get("e:id_net_link_file")
    if not matched or _is_netplans(matched):
        return None
    return LINK_MTU.mtu(*map(drafts.text, _with_drop_ins(drafts, matched)))


def _is_netplans(path: str) -> bool:
    return path.startswith("/run/systemd/network/10-netplan-")
