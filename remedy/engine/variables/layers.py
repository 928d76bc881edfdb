"""Which variables a host has in a play and a task, in Ansible's order of precedence."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, TypeVar

from remedy.common.errors import LeftOut, TaskError, Undetermined
from remedy.common.hostlist import fold
from remedy.engine.fleet.scheduler import FINISHED, Position
from remedy.engine.options import Options
from remedy.engine.variables.settable import Settable, not_yet_known
from remedy.facts.lazy import FactVariables, Look
from remedy.inventory import Inventory
from remedy.playbook.plays import Entry, Play
from remedy.playbook.templating.scope import Scope, names_at_hand
from remedy.transport.settings import default_connection

T = TypeVar("T")

UNKNOWN = object()  # the value of what an unrun action would have registered
LEFT_OUT = object()  # and of what a task that needs another node would have
_OF_THE_RUN = (
    *("hostvars", "ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch"),
    *("ansible_play_name", "ansible_check_mode", "ansible_failed_task", "ansible_failed_result"),
)


class Kept(Mapping[str, object]):
    """What `register` and `set_fact` gave a host. Peers may be behind it, so earlier values are kept too."""

    cheap_to_list = True

    def __init__(self) -> None:
        self._history: dict[str, list[tuple[Position, object]]] = {}
        self.end: tuple[Position, str] | None = None

    def cut_off(self, position: Position, who: str) -> None:
        """The host runs nothing from there on. `who` names it, and says why."""
        self.end = position, who

    def set(self, name: str, value: object, position: Position) -> None:
        self._history.setdefault(name, []).append((position, value))

    def begin_play(self) -> None:
        self._history = {name: [((), values[-1][1])] for name, values in self._history.items()}
        self.end = self.end and ((), self.end[1])

    def latest(self, names: Iterable[str]) -> dict[str, object]:
        return {name: self._history[name][-1][1] for name in names if name in self._history}

    def before(self, name: str, position: Position) -> list[object]:
        """The value that `name` had there, if it had one."""
        for since, value in reversed(self._history.get(name, ())):
            if since < position:
                if value is UNKNOWN:
                    raise Undetermined(f"'{name}' depends on an action that an audit does not run")
                if value is LEFT_OUT:
                    raise LeftOut(f"left out: '{name}' comes from a task that was left out")
                return [value]
        return []

    def __contains__(self, name: object) -> bool:
        return name in self._history

    def __getitem__(self, name: str) -> object:
        for value in self.before(name, FINISHED):
            return value
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._history))

    def __len__(self) -> int:
        return len(self._history)


class Computed(Mapping[str, T], Generic[T]):
    """A mapping whose values are made when asked for."""

    cheap_to_list = True

    def __init__(self, names: Mapping[str, object], make: Callable[[str], T]) -> None:
        self._names = names
        self._make = make

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> T:
        if name not in self._names:
            raise KeyError(name)
        return self._make(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Watched(Mapping[str, object]):
    """Tells `on_read` of each value that is taken from a layer."""

    def __init__(self, layer: Mapping[str, object], on_read: Callable[[str, object], None]) -> None:
        self._layer = layer
        self._on_read = on_read

    def names_at_hand(self) -> Iterator[str]:
        return names_at_hand(self._layer)

    def __contains__(self, name: object) -> bool:
        return name in self._layer

    def __getitem__(self, name: str) -> object:
        self._on_read(name, value := self._layer[name])
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._layer)

    def __len__(self) -> int:
        return len(self._layer)


class KeptByPeer(Mapping[str, object]):
    """Another host's `Kept`, as it stands when that host comes to where the reader is."""

    def __init__(
        self, kept: Kept, in_play: Settable, in_run: Settable, catch_up: Callable[[], Position]
    ) -> None:
        self._kept = kept
        self._in_play = in_play
        self._in_run = in_run
        self._catch_up = catch_up

    def _position(self, name: str) -> Position:
        return self._catch_up() if name in self._in_play else FINISHED

    def _values(self, name: str) -> list[object]:
        waits, position = name in self._in_play, self._position(name)
        values, end = self._kept.before(name, position), self._kept.end
        ended = end and (end[0] < position if waits else not end[0])
        if end and ended and not values and self._in_run.has_setter(name):
            raise TaskError(f"needs '{name}' of {end[1]}")
        return values

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._values(name))

    def __getitem__(self, name: str) -> object:
        for value in self._values(name):
            return value
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        if self._in_play:
            self._catch_up()  # or the names would depend on which host is the quicker
        return (name for name in self._kept if self._kept.before(name, self._position(name)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class KeptByAbsent(Mapping[str, object]):
    """The `Kept` of a host that takes no part. What a task might have set there is not known to be unset."""

    def __init__(self, host: str, settable: Sequence[Container[object]]) -> None:
        self._host = host
        self._settable = settable

    def __contains__(self, name: object) -> bool:
        if any(name in names for names in self._settable):
            raise LeftOut(f"left out: it needs '{name}' of {self._host}")
        return False

    def __getitem__(self, name: str) -> object:
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        raise LeftOut(f"left out: it needs {self._host}")

    def __len__(self) -> int:
        return 0


class _Unlisted(dict[str, object]):
    """A layer that a listing passes over: `hostvars[h]` would hold itself, without end."""

    def names_at_hand(self) -> Iterator[str]:
        return super().__iter__()

    def __iter__(self) -> Iterator[str]:
        return iter(())


class _Connection(_Unlisted):
    """What Ansible tells a task of its connection, where no variable does."""

    _MEANS: ClassVar = {
        "ansible_host": ("ansible_ssh_host", "inventory_hostname"),
        "ansible_ssh_host": ("ansible_host", "inventory_hostname"),
        "ansible_user": ("ansible_ssh_user", "-u"),
        "ansible_ssh_user": ("ansible_user", "-u"),
        "ansible_port": ("ansible_ssh_port",),
        "ansible_ssh_port": ("ansible_port",),
        "ansible_connection": ("-c",),
    }

    def __init__(self, layers: Sequence[Mapping[str, object]], user: str | None) -> None:
        self._layers, self._user = layers, user

    def _found(self, name: str) -> Iterator[object]:
        options = {"-u": self._user}
        scope = Scope([*self._layers, options])
        if name == "ansible_connection":
            options["-c"] = default_connection(str(scope.get("inventory_hostname")), scope.get)
        return (value for other in self._MEANS[name] if (value := scope.get(other)) is not None)

    def __contains__(self, name: Any) -> bool:
        return name in self._MEANS and next(self._found(name), None) is not None

    def __getitem__(self, name: str) -> object:
        return next(self._found(name))


class _CheckModeLeftOpen(Mapping[str, object]):
    """`ansible_check_mode` in an audit that stands for an apply.

    True would hide from the plan what the apply is going to do, and false would run probes that it guards.
    """

    def __contains__(self, name: object) -> bool:
        return name == "ansible_check_mode"

    def __getitem__(self, name: str) -> object:
        if name in self:
            raise Undetermined("it depends on ansible_check_mode, so only the apply will tell")
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


class RunVariables:
    """The layers that hold for a whole run."""

    def __init__(self, inventory: Inventory, options: Options) -> None:
        self.inventory = inventory
        self.options = options
        self.extra = options.extra_vars
        self._own: dict[str, Mapping[str, object]] = {}
        self.present: Sequence[str] | None = None  # with --local, the hosts that take part
        self.settable = Settable((), self.offline)  # by any play's tasks

    def require(self, hosts: Iterable[str], why: str = "it needs") -> None:
        if self.present is not None and (absent := [name for name in hosts if name not in self.present]):
            raise LeftOut(f"left out: {why} {fold(absent)}")

    def is_set_for_a_host(self, name: str) -> bool:
        hosts = (*self.hosts, "localhost")
        return self.settable.has_setter(name) or any(name in self.inventory.variables(each) for each in hosts)

    def fix(self, host: str, **values: object) -> None:
        """Gives the host variables that nothing overrides."""
        self._own[host] = {**self.own(host), **values}

    @cached_property
    def hosts(self) -> Mapping[str, None]:
        return dict.fromkeys(self.inventory.hosts)

    @cached_property
    def shared(self) -> Mapping[str, object]:
        return {"groups": {name: list(members) for name, members in self.inventory.groups.items()}}

    def own(self, host: str) -> Mapping[str, object]:
        if host not in self._own:
            self._own[host] = {
                "inventory_hostname": host,
                "inventory_hostname_short": host.partition(".")[0],
                "group_names": list(self.inventory.groups_of(host)),
            }
        return self._own[host]

    def without_play(self, host: str, play: Play | None = None) -> Scope:
        """What is known before any connection: enough for the `ansible_*` connection variables."""
        above, below = ([play.variables], [play.defaults]) if play else ([], [])
        hostvars = _Unlisted(hostvars=Computed(self.hosts, self.without_play))
        magic = self.own(host), self.shared, hostvars
        return Scope([*magic, self.extra, *above, self.inventory.variables(host), *below])

    def offline(self, play: Play, host: str, entry: Entry) -> Scope:
        """A task's variables, as far as no node is needed. Any other raises `Undetermined`."""
        known = self.own(host), self.shared, {"playbook_dir": str(play.folder)}, self.extra
        written = entry.parameters, entry.variables, play.variables, self.inventory.variables(host)
        unknown = Computed(dict.fromkeys(_OF_THE_RUN), not_yet_known), FactVariables(not_yet_known)
        return Scope([*known, *written, *unknown, entry.defaults, play.defaults], entry.folders)


class PlayVariables:
    def __init__(
        self, run: RunVariables, play: Play, hosts: Sequence[str], batch: Sequence[str], audit: bool | None
    ) -> None:
        """`audit` is None in one that makes a plan."""
        self.run = run
        self.play = play
        self.batch = batch
        self._magic = {
            **run.shared,
            "playbook_dir": str(play.folder),
            "ansible_play_name": str(play.name),
            "ansible_play_hosts_all": hosts,
            "ansible_play_hosts": hosts,
            "ansible_play_batch": batch,
            "ansible_verbosity": run.options.verbosity,
        }
        self._mode = _CheckModeLeftOpen() if audit is None else {"ansible_check_mode": audit}
        self.settable = Settable([(play, batch)], run.offline)

    def of_host(
        self, host: str, kept: Mapping[str, object], look: Look, hostvars: Mapping[str, Scope]
    ) -> Scope:
        """What `hostvars[host]` holds."""
        run = self.run
        magic = run.own(host), self._magic, self._mode, _Unlisted(hostvars=hostvars)
        facts = FactVariables(look, partial(self._gathering_user, host))
        return Scope([*magic, run.extra, kept, run.inventory.variables(host), facts])

    def _gathering_user(self, host: str) -> str:
        from remedy.engine.play.rendering import (
            gathering_user,  # brings pydantic, which `remedy facts` does without
        )

        return gathering_user(self.play, self.run.without_play(host, self.play), self.run.options.become)

    def in_task(self, host: Scope, entry: Entry | None) -> Scope:
        *magic, extra, kept, inventory, facts = host.layers
        play = self.play
        if entry is None:
            return Scope(
                [*magic, extra, kept, play.variables, inventory, facts, play.defaults], [play.folder]
            )
        written = entry.parameters, kept, entry.variables, play.variables
        layers = [*magic, extra, *written, inventory, facts, entry.defaults, play.defaults]
        return Scope([*layers, _Connection(layers, self.run.options.connection.user)], entry.folders)
