from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.common.values import PartlyCompared
from remedy.formats.config import module_conf
from remedy.formats.config.lines import Lines
from remedy.formats.config.module_conf import kernel_name
from remedy.node.changes import Change, Step, Target
from remedy.node.outcomes import Edit, Planned
from remedy.node.paths import NodePath
from remedy.node.reads import Command, Contents, Identity, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.drop_ins import drop_in_reads, drop_ins
from remedy.resources.shared.texts import settings_text
from remedy.resources.types import Str

AT_BOOT, OPTIONS = "/etc/modules-load.d", "/etc/modprobe.d"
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
        "/etc/modules-load.d and /etc/modprobe.d; `disabled` leaves both alone.",
    )

    def _built_in(self, node: View) -> Contents:
        return Contents(f"/lib/modules/{node.get(Identity()).kernel}/modules.builtin")

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield Module(kernel_name(self.name)).read
        if self.persistent != "disabled":
            yield from drop_in_reads(node, [AT_BOOT, OPTIONS])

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

    def _keep(self, node: View, options: dict[str, str]) -> Iterator[Planned]:
        if not any(module_conf.loading_lines(text, self.name) for _, text in self._files(node, AT_BOOT)):
            yield from self._append(node, AT_BOOT, [self.name])
        there: dict[str, str] = {}
        for file, text in self._files(node, OPTIONS):
            yield from file.write(module_conf.with_options(text, self.name, options))
            for line in module_conf.option_lines(text, self.name):
                there |= module_conf.options_in(line.words)
        if missing := [f"options {self.name} {word}" for name, word in options.items() if name not in there]:
            yield from self._append(node, OPTIONS, missing)

    def _append(self, node: View, folder: str, lines: list[str]) -> Iterator[Planned]:
        file = NodePath(node, f"{folder}/{self.name}.conf")
        yield from file.write(Lines(settings_text(file)).appended(lines), parents=True)

    def _forget(self, node: View) -> Iterator[Planned]:
        for file, text in self._files(node, AT_BOOT):
            yield from file.write(module_conf.commented_out(text, module_conf.loading_lines(text, self.name)))
        for file, text in self._files(node, OPTIONS):
            lines = [each.line for each in module_conf.option_lines(text, self.name)]
            yield from file.write(module_conf.commented_out(text, lines))

    def _files(self, node: View, folder: str) -> list[tuple[NodePath, str]]:
        """Those that mention the module. How the others were saved is not this task's concern."""
        files = (
            file for file in drop_ins(node, [folder]) if kernel_name(self.name) in kernel_name(file.text)
        )
        return [(file, settings_text(file)) for file in files]


RESOURCE = Modprobe
