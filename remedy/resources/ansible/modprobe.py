from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.common.values import PartlyCompared
from remedy.formats.config import module_conf
from remedy.formats.config.lines import Lines
from remedy.formats.config.module_conf import kernel_name, same_option
from remedy.node.changes import Change, Step, Target
from remedy.node.outcomes import Edit, Planned, Problem
from remedy.node.paths import NodePath
from remedy.node.reads import Command, Contents, Identity, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.drop_ins import drop_in_reads, drop_ins
from remedy.resources.shared.texts import settings_text
from remedy.resources.types import Str

AT_BOOT, OPTIONS = "modules-load.d", "modprobe.d"
COMMAND_LINE = Contents("/proc/cmdline")
LOAD_SECONDS = 300


class Load(PartlyCompared, frozen=True):
    loaded: bool
    options: tuple[str, ...] = ()

    def compared(self) -> object:
        return self.loaded


class Module(Target[Load], frozen=True):
    kind = "modprobe.module"
    name: str

    @property
    def label(self) -> str:
        return f"module {self.name}"

    @property
    def read(self) -> Contents:
        """A module that is built in has no such file."""
        return Contents(f"/sys/module/{self.name}/initstate")

    def observe(self, node: View) -> Load:
        return Load(node.get(self.read) is not None)

    def describe(self, state: Load) -> str:
        return " ".join(("loaded", *state.options)) + "\n" if state.loaded else "not loaded\n"

    def record(self, state: Load) -> str:
        return self.describe(Load(state.loaded))

    def change(self, node: View, before: Load, after: Load) -> Change:
        def modprobe(*words: str) -> Command:
            return Command(("modprobe", *words), node.user, timeout=LOAD_SECONDS)

        load, unload = modprobe(self.name, *after.options), modprobe("-r", self.name)
        if not after.loaded:
            notes = ("a rollback loads it with the options in modprobe.d",)
            return Change(steps=(Step(unload.expecting(), load.expecting()),), notes=notes)
        # `modprobe -r` fails for a module that does not exist, which may be why the load failed.
        script = '[ ! -e "$2" ] || modprobe -r "$1"'
        undo = Command(("sh", "-c", script, "sh", self.name, self.read.path), node.user, timeout=LOAD_SECONDS)
        return Change(steps=(Step(load.expecting(), undo.expecting()),))


class Modprobe(Resource):
    """```yaml
    - modprobe: {name: nvidia_peermem, persistent: present}
    ```

    Loads or unloads a kernel module. One that is built into the kernel is present. A rollback undoes the load
    and the files. Loading makes sysctls and devices appear, so an audit marks the tasks after it provisional.

    Vendors' files in /usr/lib/modprobe.d and the like count, and are never edited: `params` go into a file in
    /etc that is read after them. The task fails where a blacklist or the kernel's command line would win at
    boot. A module that the initramfs loads gets new parameters only once you have rebuilt that.
    """

    nature: ClassVar = "action"

    name: Annotated[Str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]*$")] = Field(description="The module.")
    state: Literal["present", "absent"] = Field("present", description="Whether it is loaded now.")
    params: Annotated[Str, Field(pattern=r'^ *(\w([^\s"\x00]|"[^"\n\r\x00]*")*( +|$))*$')] = Field(
        "", description="`NAME=VALUE` words. A module that is loaded already keeps its own."
    )
    persistent: Literal["disabled", "present", "absent"] = Field(
        "disabled",
        description="`present` has it loaded at boot, with `params`; `absent` comments its lines out of "
        "/etc/modules-load.d and /etc/modprobe.d, and overrides a vendor's file that loads it; "
        "`disabled` leaves both alone.",
    )

    def _built_in(self, node: View) -> Contents:
        return Contents(f"/lib/modules/{node.get(Identity()).kernel}/modules.builtin")

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield Module(kernel_name(self.name)).read
        if self.persistent != "disabled":
            yield COMMAND_LINE
            yield from drop_in_reads(node, _folders(AT_BOOT) + _folders(OPTIONS))

    def plan(self, node: View) -> Iterator[Planned]:
        module, options = Module(kernel_name(self.name)), module_conf.options_in(self.params)
        wanted = self.state == "present"
        if node.state(module).loaded or f"/{module.name}.ko\n" not in kernel_name(
            node.get(self._built_in(node)) or ""
        ):
            yield Edit(module, Load(wanted, tuple(options.values()) if wanted else ()))
        elif not wanted:
            raise TaskError(f"{self.name} is built into this kernel, and cannot be unloaded")
        if self.persistent == "present":
            yield from self._keep(node, options)
        elif self.persistent == "absent":
            yield from self._forget(node)

    def load_at_boot(self, node: View) -> Iterator[Planned]:
        if not any(module_conf.loading_lines(text, self.name) for _, text in self._files(node, AT_BOOT)):
            yield from self._append(node, AT_BOOT, [self.name])

    def _keep(self, node: View, options: dict[str, str]) -> Iterator[Planned]:
        yield from self.load_at_boot(node)
        last: dict[str, tuple[str, str]] = {}  # for each parameter, the word that wins and its file's name
        for file, text in self._files(node, OPTIONS):
            if _is_local(file):
                yield from file.write(text := module_conf.with_options(text, self.name, options))
            for line in module_conf.option_lines(text, self.name):
                last |= {
                    name: (word, _name(file)) for name, word in module_conf.options_in(line.words).items()
                }
        lost = [name for name in options if name not in last or not same_option(options[name], last[name][0])]
        if lost:
            behind = max((last[name][1] for name in lost if name in last), default="")
            yield from self._append(
                node, OPTIONS, [f"options {self.name} {options[name]}" for name in lost], behind
            )
        yield from self._overruled(node, options)

    def _overruled(self, node: View, options: dict[str, str]) -> Iterator[Problem]:
        for file, text in self._files(node, OPTIONS):
            if (at := module_conf.banning_line(text, self.name)) is not None:
                cure = (
                    "take it off there"
                    if _is_local(file)
                    else f"copy that file to /etc/{OPTIONS} without the line"
                )
                yield Problem(
                    f"at boot {self.name} is not loaded: {file.read.path}:{at + 1} blacklists it; {cure}"
                )
        for name, word in module_conf.on_command_line(node.get(COMMAND_LINE) or "", self.name).items():
            if not same_option(options.get(name, word), word):
                yield Problem(f"at boot the kernel's command line sets {self.name}.{word}; take it out there")

    def _append(self, node: View, kind: str, lines: list[str], behind: str = "") -> Iterator[Planned]:
        """To a file that is read after the one called `behind`, and hides no vendor's file of its name."""
        shipped = {_name(file) for file in drop_ins(node, _folders(kind)[1:])}
        stems = self.name, f"zz-{self.name}", f"{max({behind, *shipped}).removesuffix('.conf')}_{self.name}"
        name = next(name for stem in stems if (name := f"{stem}.conf") > behind and name not in shipped)
        file = NodePath(node, f"/etc/{kind}/{name}")
        yield from file.write(Lines(settings_text(file)).appended(lines), parents=True)

    def _forget(self, node: View) -> Iterator[Planned]:
        for file, text in self._files(node, AT_BOOT):
            if lines := module_conf.loading_lines(text, self.name):
                # An upgrade would undo an edit of the vendor's file. A copy in /etc hides it.
                local = NodePath(node, f"/etc/{AT_BOOT}/{_name(file)}")
                yield from local.write(module_conf.commented_out(text, lines), parents=True)
        for file, text in self._files(node, OPTIONS):
            if _is_local(file):
                lines = [each.line for each in module_conf.option_lines(text, self.name)]
                yield from file.write(module_conf.commented_out(text, lines))

    def _files(self, node: View, kind: str) -> list[tuple[NodePath, str]]:
        """Those that mention the module. How the others were saved is not this task's concern."""
        files = drop_ins(node, _folders(kind))
        return [
            (file, settings_text(file)) for file in files if kernel_name(self.name) in kernel_name(file.text)
        ]


def _folders(kind: str) -> list[str]:
    """/run is left out, since it is empty at the next boot."""
    return [f"{top}/{kind}" for top in ("/etc", "/usr/local/lib", "/usr/lib", "/lib")]


def _name(file: NodePath) -> str:
    return posixpath.basename(file.read.path)


def _is_local(file: NodePath) -> bool:
    return file.read.path.startswith("/etc/")


RESOURCE = Modprobe
