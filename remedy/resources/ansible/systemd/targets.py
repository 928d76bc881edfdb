"""What can be changed of a unit, and of systemd itself."""

from __future__ import annotations

import posixpath

from msgspec.structs import replace

from remedy.common.errors import TaskError
from remedy.facts.container_engines import Docker
from remedy.node.changes import Change, Hold, Step, Target
from remedy.node.files import File
from remedy.node.reads import Command, Matches
from remedy.node.view import View
from remedy.resources.shared.reloads import reload_hold

JOB_SECONDS = 600
NOT_LOADED = 5  # the status of `systemctl stop` for a unit whose file is faulty or gone
BOOTED = Matches("/run/systemd/system")
ENGINES = ("docker.service", "docker.socket", "containerd.service")
UNIT_FOLDERS = tuple(
    f"{top}/systemd/system" for top in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib")
)

_PROPERTIES = "Id,LoadState,ActiveState,SubState,Type,RemainAfterExit"
_READ_AT_RELOAD = (*UNIT_FOLDERS, "/etc/systemd", "/etc/init.d", "/etc/fstab")
_STAMP = "/run/remedy-daemon-reload"
# systemd tells no time of its last reload, but each one makes the generators' folder anew unless it is empty.
_IS_CURRENT = f"""
for mark in /run/systemd/generator {_STAMP}; do
  [ -e $mark ] && [ -z "$(find -L "$@" -cnewer $mark ! -type c -print 2>/dev/null | head -n 1)" ] && exit
done
exit 1
"""
IS_CURRENT = Command(("sh", "-c", _IS_CURRENT, "sh", *_READ_AT_RELOAD), cwd="/")


def systemctl(*words: str, user: str | None = None) -> Command:
    """The last word is a unit."""
    argv = "systemctl", "--no-ask-password", *words[:-1], "--", words[-1]
    return Command(argv, user, cwd="/", timeout=JOB_SECONDS)


def showing(unit: str) -> Command:
    return replace(systemctl("show", f"--property={_PROPERTIES}", unit), timeout=30)


def asking_enabled(unit: str) -> Command:
    return replace(systemctl("is-enabled", unit), timeout=30)


def properties(node: View, unit: str) -> dict[str, str]:
    if not (ran := node.get(showing(unit))).ok:
        raise TaskError(f"systemctl cannot show {unit}: {ran.complaint}")
    return dict(line.partition("=")[::2] for line in ran.stdout.splitlines())


def _planned_files(node: View) -> list[str]:
    return [each.path for each in node.planned if isinstance(each, File)]


def is_planned(node: View, unit: str) -> bool:
    """Whether an earlier task of an audit would write the unit's file."""
    stem, _, suffix = unit.rpartition(".")
    names = unit, f"{stem.partition('@')[0]}@.{suffix}"
    return any(
        folder in UNIT_FOLDERS and name in names
        for folder, name in map(posixpath.split, _planned_files(node))
    )


def stop_hold(node: View, unit: str) -> Hold | None:
    """Docker stops its containers with itself, unless it has live-restore."""
    if unit not in ENGINES or not node.get(Matches(Docker().socket)):
        return None
    # A question on its socket would start a Docker that is stopped.
    if properties(node, ENGINES[0]).get("ActiveState") != "active":
        return None
    from remedy.resources.fixes.container.activity import busy

    docker = Docker()
    if not docker.answers(node, docker.listing) or docker.ask(
        node, replace(docker.listing, path="/info")
    ).get("LiveRestoreEnabled"):
        return None
    reasons = [hold.reason for each in docker.containers(node) if (hold := busy(node, docker, each))]
    return Hold(f"Docker's containers stop with {unit}: {'; '.join(reasons)}") if reasons else None


class Definitions(Target[bool], frozen=True):
    """Whether systemd has read its files since they last changed."""

    kind = "systemd.definitions"

    @property
    def label(self) -> str:
        return "systemd"

    def observe(self, node: View) -> bool:
        pending = any(
            f"{path}/".startswith(f"{top}/") for path in _planned_files(node) for top in _READ_AT_RELOAD
        )
        return not pending and node.get(IS_CURRENT).ok

    def describe(self, state: bool) -> str:
        return "systemctl daemon-reload\n" if state else ""

    def change(self, node: View, before: bool, after: bool) -> Change:
        script = f"systemctl --no-ask-password daemon-reload && touch {_STAMP}"
        reload = Command(("sh", "-c", script), node.user, timeout=JOB_SECONDS)
        return Change(steps=(Step(reload.expecting()),), hold=self.undo_hold(node), reversible=False)

    def undo_hold(self, node: View) -> Hold | None:
        return reload_hold(node, "the task reloads systemd")


class Running(Target[bool], frozen=True):
    kind = "systemd.running"
    unit: str

    @property
    def label(self) -> str:
        return f"unit {self.unit}"

    def observe(self, node: View) -> bool:
        return properties(node, self.unit).get("ActiveState") in ("active", "activating", "reloading")

    def describe(self, state: bool) -> str:
        return "running\n" if state else "stopped\n"

    def change(self, node: View, before: bool, after: bool) -> Change:
        start = systemctl("start", self.unit, user=node.user).expecting()
        stop = systemctl("stop", self.unit, user=node.user).expecting(0, NOT_LOADED)
        if not after:
            return Change(steps=(Step(stop, start),), hold=stop_hold(node, self.unit))
        return Change(steps=(Step(start, stop),), hold=start_hold(node, self.unit))

    def undo_hold(self, node: View) -> Hold | None:
        return stop_hold(node, self.unit) if self.observe(node) else None


class Enabled(Target[bool], frozen=True):
    kind = "systemd.enabled"
    unit: str

    @property
    def label(self) -> str:
        return f"unit {self.unit} at boot"

    def observe(self, node: View) -> bool:
        return enablement(node, self.unit) == "enabled"

    def describe(self, state: bool) -> str:
        return "enabled\n" if state else "disabled\n"

    def change(self, node: View, before: bool, after: bool) -> Change:
        do, undo = ("enable", "disable") if after else ("disable", "enable")
        # The links count from the next boot, with or without a reload; a rollback may meet a busier node.
        quietly = ("--no-reload",) if reload_hold(node, "") else ()
        step = Step(
            systemctl(do, *quietly, self.unit, user=node.user).expecting(),
            systemctl(undo, "--no-reload", self.unit, user=node.user).expecting(),
        )
        return Change(steps=(step,), hold=self.undo_hold(node) or _unmask_hold(node, self.unit))

    @property
    def init_script(self) -> Matches:
        return Matches(f"/etc/init.d/{self.unit.removesuffix('.service')}")

    def undo_hold(self, node: View) -> Hold | None:
        # systemctl hands an init script to update-rc.d, which knows no --no-reload.
        if not node.get(self.init_script):
            return None
        return reload_hold(node, f"{self.unit} has an init script, so this reloads systemd")


class Masked(Target[bool], frozen=True):
    kind = "systemd.masked"
    unit: str

    @property
    def label(self) -> str:
        return f"mask of unit {self.unit}"

    def observe(self, node: View) -> bool:
        return enablement(node, self.unit) == "masked"

    def describe(self, state: bool) -> str:
        return "masked\n" if state else "not masked\n"

    def change(self, node: View, before: bool, after: bool) -> Change:
        mask, unmask = (systemctl(verb, self.unit, user=node.user).expecting() for verb in ("mask", "unmask"))
        return Change(steps=(Step(mask, unmask) if after else Step(unmask, mask),), hold=self.undo_hold(node))

    def undo_hold(self, node: View) -> Hold | None:
        return reload_hold(node, "a change of mask reloads systemd")


def _unmask_hold(node: View, unit: str) -> Hold | None:
    return Masked(unit).undo_hold(node) if node.planned.get(Masked(unit)) is False else None


def start_hold(node: View, unit: str) -> Hold | None:
    """A start that waits for a reload is held with it."""
    return Definitions().undo_hold(node) if node.planned.get(Definitions()) else _unmask_hold(node, unit)


def enablement(node: View, unit: str) -> str:
    """The word of `systemctl is-enabled`; nothing where the unit has no file."""
    word = "".join(node.get(asking_enabled(unit)).stdout.split()[-1:])
    return "" if word == "not-found" else word
