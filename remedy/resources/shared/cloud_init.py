"""What cloud-init writes again at each boot, and the edits that make hosts entries outlive it."""

from __future__ import annotations

import contextlib
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from remedy.common.errors import CannotTell
from remedy.formats.config import cloud_config
from remedy.formats.config.hosts_file import WantedNames, without_rivals
from remedy.formats.container.yaml_splices import Node
from remedy.node.outcomes import Held, Note, Planned
from remedy.node.paths import Attributes, NodePath
from remedy.node.reads import Contents, Identity, Program, Read, bytes_of
from remedy.node.view import View
from remedy.resources.shared.drop_ins import drop_in_reads, drop_ins

MAIN = Contents("/etc/cloud/cloud.cfg")
PARTS = "/etc/cloud/cloud.cfg.d"
OWN_PART = f"{PARTS}/zz-remedy-hosts.cfg"
OFF_SWITCH = "/etc/cloud/cloud-init.disabled"
PROGRAM = Program("cloud-init")
KERNEL_LINE = Contents("/proc/cmdline")
INSTANCE = Contents("/run/cloud-init/instance-data.json")  # the copy that holds no secret
DATASOURCE = Contents("/var/lib/cloud/instance/datasource")
# From the vendor's and the user's data. Each outranks those before it, and all outrank /etc.
OF_INSTANCE = tuple(
    Contents(f"/var/lib/cloud/instance/{whose}cloud-config.txt") for whose in ("vendor-", "vendor2-", "")
)
_MODULE_LISTS = ("cloud_init_modules", "cloud_config_modules", "cloud_final_modules")
_FAMILIES = {"debian|ubuntu|raspberry.*": "debian", ".*suse.*|sle.*": "suse", ".*": "redhat"}


class Settings:
    """cloud-init's, as they will be after the edits so far."""

    def __init__(self, node: View) -> None:
        self.node = node
        self.is_whole = True  # without root, user data cannot be read
        self.texts: dict[str, str] = {}
        for file in (NodePath(node, MAIN.path), *drop_ins(node, [PARTS], ".cfg")):
            with self._if_readable():
                self.texts[file.read.path] = file.text
        for read in OF_INSTANCE:
            with self._if_readable():
                self.texts[read.path] = node.get(read) or ""

    @contextlib.contextmanager
    def _if_readable(self) -> Iterator[None]:
        try:
            yield
        except CannotTell:
            self.is_whole = False

    def find(self, key: str, *below: str) -> tuple[str, Node] | None:
        """The value that wins, and its file."""
        for path, text in reversed(self.texts.items()):
            value = cloud_config.settings(text).get(key)
            if value := value.at(*below) if value and below else value:
                return path, value
        return None

    def text(self, *keys: str) -> str:
        return found[1].text if (found := self.find(*keys)) else ""

    def own_names(self) -> dict[str, str]:
        said = {key: value for key in ("hostname", "fqdn") if (value := self.text(key))}
        try:
            given = str(json.loads(self.node.get(INSTANCE) or "")["ds"]["meta_data"]["local-hostname"])
        except (ValueError, LookupError, TypeError, CannotTell):
            given = None
        return cloud_config.own_names(said, given, self.node.get(Identity()).hostname)

    def templates(self) -> list[NodePath]:
        """The distribution's own, and its family's."""
        folder = self.text("system_info", "paths", "templates_dir") or "/etc/cloud/templates"
        distro = self.text("system_info", "distro").lower() or "ubuntu"
        family = next(family for names, family in _FAMILIES.items() if re.fullmatch(names, distro))
        return [
            NodePath(self.node, posixpath.join(folder, f"hosts.{name}.tmpl")) for name in (distro, family)
        ]


def reads(node: View) -> Iterator[Read[Any]]:
    yield MAIN
    if node.get(MAIN) is not None:
        yield from (PROGRAM, KERNEL_LINE, INSTANCE, *OF_INSTANCE)
        yield from (NodePath(node, path).read for path in (MAIN.path, OFF_SWITCH))
        yield from drop_in_reads(node, [PARTS], ".cfg")
        yield from (file.read for file in Settings(node).templates())


def _runs(node: View) -> bool:
    return (
        node.get(MAIN) is not None
        and node.get(PROGRAM) is not None
        and not NodePath(node, OFF_SWITCH).exists
        and "cloud-init=disabled" not in (node.get(KERNEL_LINE) or "").split()
    )


def rewrites_network(node: View) -> bool:
    """Most data sources write the network's files for a new instance only."""
    if not _runs(node):
        return False
    settings = Settings(node)
    if settings.text("network", "config") == "disabled":
        return False
    if events := settings.find("updates", "network", "when"):
        return any(each.text in ("boot", "boot-legacy") for each in events[1].items)
    return bool(re.match(r"DataSource(Azure|Scaleway|SmartOS|RbxCloud)", node.get(DATASOURCE) or ""))


def keep_names(node: View, hosts: bytes, goals: Sequence[WantedNames]) -> Iterator[Planned]:
    """`hosts` is what /etc/hosts holds."""
    if not _runs(node):
        return
    settings = Settings(node)
    lists = {key: found for key in _MODULE_LISTS if (found := settings.find(key))}
    running = {key: path for key, (path, value) in lists.items() if cloud_config.hosts_modules(value)}
    said = settings.find("manage_etc_hosts")
    mode = cloud_config.hosts_mode(said[1]) if said else None
    if not settings.is_whole:
        if mode or b"manage_etc_hosts" in hosts[:2048]:  # the header of its template
            yield Note("cloud-init may rewrite /etc/hosts at boot: say `become: true` to have the names kept")
    elif running and mode == "template":
        for file in [each for each in settings.templates() if each.exists][:1]:
            yield from file.write(
                cloud_config.with_names_in_template(file.content, settings.own_names(), goals)
            )
    elif running and said and mode == "localhost":
        line = bytes_of("127.0.1.1 {fqdn} {hostname}".format_map(settings.own_names()))
        if reduce(without_rivals, goals, line) != line:
            yield from _stop_own_line(node, said[0], running)


def _stop_own_line(node: View, source: str, running: dict[str, str]) -> Iterator[Planned]:
    """With `localhost`, cloud-init does nothing else than put the node's name on a loopback line."""
    if source == MAIN.path or (source.startswith(PARTS) and source <= OWN_PART):
        text = "# cloud-init would put this node's name back on a loopback line.\nmanage_etc_hosts: false\n"
        yield from NodePath(node, OWN_PART).write(text, Attributes(mode=0o644), parents=True)
    elif all(path.startswith("/etc/") for path in running.values()):
        for key, path in running.items():  # user data outranks any setting, but needs the module
            file = NodePath(node, path)
            yield from file.write(cloud_config.without_hosts_module(file.text, key))
    else:
        yield Held(
            "cloud-init puts the node's name back on a loopback line at each boot: "
            "set manage_etc_hosts to false in the instance's user data"
        )
