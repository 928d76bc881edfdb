from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, Field, model_validator

from remedy.common.errors import TaskError
from remedy.formats.config.port_ranges import parse_ports, ports_text
from remedy.formats.config.sysctl_conf import (
    RESERVED_PORTS,
    Setting,
    kernel_spelling,
    key_path,
    settings_of,
    with_setting,
    without_setting,
)
from remedy.node.changes import Change, Step, Target
from remedy.node.outcomes import Edit, Finding, Note, Planned, Problem
from remedy.node.paths import NodePath
from remedy.node.reads import Command, Contents, Matches, Read
from remedy.node.view import View
from remedy.resources.ansible.modprobe import Modprobe, Module
from remedy.resources.base import Resource
from remedy.resources.shared.drop_ins import drop_in_reads, drop_ins
from remedy.resources.shared.expansion import located
from remedy.resources.shared.texts import settings_text
from remedy.resources.types import Line, Str

MAIN_FILE = "/etc/sysctl.conf"
IN_ITS_PLACE = "/etc/sysctl.d/99-sysctl.conf"  # where a system that has it links to it
FOLDERS = tuple(f"{top}/sysctl.d" for top in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"))
SYSTEMD_SYSCTL = Matches("/lib/systemd/systemd-sysctl")

# Keys that exist only once a module is loaded. The boot sets keys right after it has read modules-load.d.
_MODULES = {
    ("net/netfilter/nf_conntrack_", "net/nf_conntrack_max"): "nf_conntrack",
    ("net/bridge/",): "br_netfilter",
    ("net/ipv4/vs/",): "ip_vs",
    ("net/rdma_ucm/",): "rdma_ucm",
    ("net/sctp/",): "sctp",
    ("sunrpc/",): "sunrpc",
}
_SWITCHES = dict.fromkeys(("y", "yes", "on", "t", "true"), "1") | dict.fromkeys(
    ("n", "no", "off", "f", "false"), "0"
)
# tee names the kernel's reason for a refusal, which a shell's own printf does not.
_SET = '[ "$(tr "\\t" " " <"$1")" = "$2" ] || printf "%s\\n" "$2" | tee "$1" >/dev/null'


class LiveValue(Target[str | None], frozen=True):
    kind = "sysctl.live"
    path: str  # below /proc/sys

    @property
    def label(self) -> str:
        return f"sysctl {self.path.translate(str.maketrans('./', '/.'))}"

    @property
    def read(self) -> Contents:
        return Contents(f"/proc/sys/{self.path}")

    def observe(self, node: View) -> str | None:
        text = node.get(self.read)
        return None if text is None else text.removesuffix("\n").replace("\t", " ")

    def describe(self, state: str | None) -> str:
        return f"{state}\n" if state else ""

    def change(self, node: View, before: str | None, after: str | None) -> Change:
        do, undo = (
            Command(("sh", "-c", _SET, "sh", self.read.path, value or ""), node.user).expecting()
            for value in (after, before)
        )
        return Change(steps=(Step(do, undo),))


def _key(text: str) -> str:
    parts = key_path(text).split("/")
    if len(parts) < 2 or any(not re.fullmatch(r"\w[\w.:@+-]*", part, re.ASCII) for part in parts):
        raise ValueError("not a key such as net.core.somaxconn")
    return text


def _value(text: str) -> str:
    text = text.strip()
    if re.search(r"[\r\n\0]", text):
        raise ValueError("must be one line, without NUL")
    return _SWITCHES.get(text.lower(), text)


class Sysctl(Resource):
    """```yaml
    - sysctl: {name: net.core.somaxconn, value: 4096, sysctl_file: /etc/sysctl.d/90-training.conf}
    - sysctl: {name: net.ipv4.ip_local_reserved_ports, value: 60000-60031, append: true}
    ```

    Sets a kernel parameter now, and in a file for the next boot. No other key of that file is loaded. The
    task fails if the boot would not read the file, or would go on to one that sets another value. A rollback
    restores both the file and the live value. A file with lines that end in CR alone is not edited, since
    systemd and `sysctl` read it differently. A line behind a BOM does not count, as it does not at boot.

    The boot cannot set a key whose module comes later. So for the keys of `nf_conntrack`, `br_netfilter`,
    `ip_vs`, `rdma_ucm`, `sctp` and `sunrpc`, that module goes into /etc/modules-load.d if it is loaded now.
    """

    name: Annotated[Line, AfterValidator(str.strip), AfterValidator(_key)] = Field(
        validation_alias=AliasChoices("name", "key"), description="The key, with dots or slashes."
    )
    value: Annotated[Str, AfterValidator(_value)] | None = Field(
        None, validation_alias=AliasChoices("value", "val"), description="`true` is 1, and `false` 0."
    )
    state: Literal["present", "absent"] = Field(
        "present", description="`absent` takes the key out of the file, and leaves the live value."
    )
    sysctl_file: Line = Field(
        MAIN_FILE,
        description=f"Made where it is missing. On a node with systemd and no {MAIN_FILE}, such as "
        f"Debian 13, the default is {IN_ITS_PLACE}.",
    )
    reload: bool = Field(True, description="Set the live value too.")
    sysctl_set: bool = Field(False, description="Set the live value even with `reload: false`.")
    ignoreerrors: bool = Field(False, description="Write the file even if this kernel has no such key.")
    append: bool = Field(
        False,
        description="remedy's own, for `net.ipv4.ip_local_reserved_ports`: add these ports to those reserved "
        "now, and to those reserved at boot. A file in /etc that is read later gets them instead.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.state == "present" and not self.value:
            raise ValueError("value is required")
        if self.append and (self._path != RESERVED_PORTS or self.state != "present"):
            raise ValueError("append is for adding to net.ipv4.ip_local_reserved_ports")
        if self._path == RESERVED_PORTS:
            parse_ports(self.value or "")
        return self

    @property
    def _path(self) -> str:
        return key_path(self.name)

    @property
    def _module(self) -> Modprobe | None:
        names = (name for starts, name in _MODULES.items() if self._path.startswith(starts))
        return next((Modprobe(name=name, persistent="present") for name in names), None)

    @property
    def _sets_live(self) -> bool:
        return self.state == "present" and (self.reload or self.sysctl_set)

    def _file_name(self, node: View) -> str:
        if "sysctl_file" in self.model_fields_set:
            return self.sysctl_file
        main = NodePath(node, MAIN_FILE)
        node.load((main.read, SYSTEMD_SYSCTL))
        return IN_ITS_PLACE if node.get(SYSTEMD_SYSCTL) and not main.exists else MAIN_FILE

    def _file(self, node: View) -> NodePath:
        return NodePath(node, located(node, self._file_name(node)))

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from (self._file(node).read, NodePath(node, MAIN_FILE).read, SYSTEMD_SYSCTL)
        if self._sets_live:
            yield LiveValue(self._path).read
        if self.state == "present":
            yield from drop_in_reads(node, FOLDERS)
            yield from self._module.reads(node) if self._module else ()

    def plan(self, node: View) -> Iterator[Planned]:
        file = self._file(node)
        if self.state == "absent":
            if file.exists:
                yield from file.write(without_setting(settings_text(file), self.name))
            return
        if self._sets_live:
            yield from self._live(node)
        if self.append:
            yield from self._add_lasting(node, file)
        else:
            yield from file.write(with_setting(settings_text(file), self.name, self.value or ""))
        if self._module and node.state(Module(self._module.name)).loaded:
            yield from self._module.load_at_boot(node)
        # An audit verifies nothing that is still to be written, and should say this too.
        yield from (Note(finding.message) for finding in self._at_boot(node))

    def verify(self, node: View) -> Iterator[Finding]:
        if self.state == "present":
            node.load(self.reads(node))
            yield from self._at_boot(node)

    def _wanted(self, found: str) -> str:
        if not self.append:
            return kernel_spelling(self._path, self.value or "")
        try:
            return ports_text(parse_ports(f"{found},{self.value}"))
        except ValueError as error:
            raise TaskError(f"{self.name} on the node: {error}; correct that line first") from None

    def _accepts(self, found: str) -> bool:
        return kernel_spelling(self._path, found) == self._wanted(found)

    def _live(self, node: View) -> Iterator[Planned]:
        live = LiveValue(self._path)
        if (found := node.state(live)) is None:
            if not self.ignoreerrors:
                raise TaskError(f"this kernel has no {self.name}; load its module, or say ignoreerrors: true")
        elif not self._accepts(found):
            yield Edit(live, self._wanted(found))

    def _add_lasting(self, node: View, file: NodePath) -> Iterator[Planned]:
        order = _boot_order(node)
        found = ""
        if last := self._last_word(order):
            found = last[1].value
            if self._accepts(found) and not last[0].target.path.startswith("/run/"):
                return
            if _is_later(last[0], file, order) and last[0].target.path.startswith("/etc/"):
                file = last[0]
        if last is None or last[0].target != file.target:
            found = ",".join([found, *(own.value for own in settings_of(file.text, self._path)[-1:])])
        yield from file.write(with_setting(settings_text(file), self.name, self._wanted(found)))

    def _last_word(self, order: list[NodePath]) -> tuple[NodePath, Setting] | None:
        said = [(file, setting) for file in order for setting in settings_of(_as_read(file), self._path)]
        return said[-1] if said else None

    def _at_boot(self, node: View) -> Iterator[Finding]:
        file, name, order = self._file(node), self._file_name(node), _boot_order(node)
        last = self._last_word(order)
        if last and self._accepts(last[1].value):
            return
        is_read = any(each.target == file.target for each in order)
        if is_read and (last is None or not _is_later(last[0], file, order)):
            return  # a later task has set it again, or taken it out
        if last and is_read:
            yield Problem(
                f"at boot, {last[0].target.path}:{last[1].line + 1} sets {self.name} to {last[1].value} "
                f"after {name} is read; take the key out there, or name that file as sysctl_file"
            )
        else:
            # A file that is kept elsewhere is loaded by some means of the user's own.
            finding = Problem if name.startswith("/etc/sysctl.") else Note
            yield finding(f"{name} is not read at boot; use a file in /etc/sysctl.d")


def _boot_order(node: View) -> list[NodePath]:
    """systemd reads sysctl.conf only through a link in sysctl.d; `sysctl --system` reads it last."""
    main = NodePath(node, MAIN_FILE)
    return drop_ins(node, FOLDERS) + ([] if node.get(SYSTEMD_SYSCTL) or not main.exists else [main])


def _as_read(file: NodePath) -> str:
    """To systemd, a lone CR ends a line."""
    return re.sub(r"\r\n?", "\n", file.text) if file.node.get(SYSTEMD_SYSCTL) else file.text


def _is_later(one: NodePath, other: NodePath, order: list[NodePath]) -> bool:
    """`other` may not exist yet; then its name gives its place."""
    names = {each.target: each.read.path for each in order}
    paths = names[one.target], names.get(other.target, other.read.path)
    first, second = ((path == MAIN_FILE, path.rpartition("/")[2]) for path in paths)
    return first > second


RESOURCE = Sysctl
