"""Netplan, which renders the files of networkd or NetworkManager below /run at each boot."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from remedy.formats.container.edits import Unusable
from remedy.formats.network import netplan
from remedy.formats.network.ini import Setting
from remedy.resources.fixes.mtu.drafts import Drafts, Telling
from remedy.resources.fixes.mtu.keeper import Keeper, NotStored, file_name, is_cloud_inits, paths_in

FOLDERS = ("/run/netplan", "/etc/netplan", "/lib/netplan")
_RENDERED = re.compile(r"/run/.*/(?:10-)?netplan-([^/]+)\.(?:network|nmconnection)")


def keeper(
    drafts: Drafts,
    rendered: str,
    setting: Setting,
    leased: int | None,
    shared_with: Sequence[str],
    telling: Callable[[], Telling],
) -> Keeper | None:
    """`rendered` is the file that the running manager goes by, and `telling` makes it read that again."""
    if not (match := _RENDERED.fullmatch(rendered)):
        return None
    name = unquote(match[1])

    def definitions() -> dict[str, netplan.Definition]:
        found = {}
        for path in paths_in(drafts.node, FOLDERS, ".yaml"):
            try:
                if each := netplan.definition(drafts.text(path), name):
                    found[path] = each
            except Unusable as error:
                raise NotStored(f"{path}{error.place}: {error}") from None
        return found

    if not (found := definitions()):
        return None
    path = max(reversed(found), key=lambda each: found[each].mtu is not None)

    def store(mtu: int) -> None:
        text, told, before = drafts.text(path), telling(), setting.mtu(drafts.text(rendered))
        told = Telling(
            _rendering(rendered, setting, mtu) + told.written,
            _rendering(rendered, setting, before) + told.restored,
            told.note,
        )
        is_users = path.startswith("/etc/") and not is_cloud_inits(path, text)
        if edited := is_users and netplan.with_mtu(text, definitions()[path], mtu):
            drafts.write(path, edited, told)
            return
        own = f"{file_name(name)}.yaml"
        if own < posixpath.basename(max(found, key=posixpath.basename)):
            raise NotStored(f"set it for {name} in {path}, which remedy cannot edit or outrank")
        drafts.write(f"/etc/netplan/{own}", netplan.overlay(found[path].section, name, mtu), told, 0o600)

    return Keeper(found[path].mtu or leased, store, f"{name} in {path}", shared_with)


def _rendering(path: str, setting: Setting, mtu: int | None) -> str:
    """`netplan generate` would also render edits that nobody has applied yet, and may reload systemd."""
    file, section, key = shlex.quote(path), setting.sections[0], setting.key
    adding = f"printf '\\n[{section}]\\n{key}={mtu}\\n' >>{file}\n" if mtu else ""
    return f"if [ -e {file} ]; then\nsed -i '/^\\[{section}\\]/,/^$/{{/^{key}=/d}}' {file}\n{adding}fi\n"
