"""How one node's tasks see the other nodes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from msgspec import Struct, field

from remedy.common.errors import InputError, NodeLost, TaskError
from remedy.common.hints import suggestion
from remedy.common.hostlist import fold
from remedy.common.masking import is_secret_name
from remedy.engine.fleet.scheduler import FINISHED, Cohort, Position
from remedy.engine.host import Host
from remedy.engine.journal.writer import RunIdentity
from remedy.engine.options import Options
from remedy.engine.variables.layers import Computed, KeptByAbsent, KeptByPeer, PlayVariables, Watched
from remedy.engine.variables.secrets import leaves, secrets_in
from remedy.facts.lazy import Reader
from remedy.node.observations import Observations
from remedy.node.reads import Read
from remedy.node.view import View
from remedy.playbook.plays import Entry
from remedy.playbook.tags import selects, tags_in
from remedy.playbook.templating.scope import Scope

T = TypeVar("T")


class Stage:
    """One cohort in one play: what its nodes share."""

    def __init__(
        self,
        identity: RunIdentity,
        variables: PlayVariables,
        cohort: Cohort,
        host: Callable[[str], Host],
        whole: Sequence[str],
        options: Options,
    ) -> None:
        self.identity = identity
        self.variables = variables
        self.cohort = cohort
        self.scheduler = cohort.scheduler
        self.host = host
        self.tags = tags_in(variables.play, options.tags)
        self.skip_tags = options.skip_tags
        self._whole = whole  # the play's hosts, outside --limit too
        self._wanted_of: dict[Reader, set[str]] = {}
        self._scopes: dict[str, Scope] = {}
        self._reader = threading.local()
        self._hostvars = Computed(variables.run.hosts, self.scope_of)

    def read_as(self, host: Host, catch_up: Callable[[str], Position]) -> None:
        """Says how this thread's node waits for a peer, before it reads what that peer registered."""
        self._reader.catch_up, self._reader.secrets = catch_up, host.secrets

    def scope_of(self, name: str) -> Scope:
        """`hostvars[name]`. One scope serves every node that reads it."""
        if name not in self._scopes:
            kept = self._kept_by(name)
            whole = self.variables.of_host(name, kept, partial(self._fact, name), self._hostvars)
            *shared, kept, inventory, facts = whole.layers
            own = (Watched(layer, partial(self._hand_on_secrets, name)) for layer in (kept, inventory))
            self._scopes[name] = Scope([*shared, *own, facts])
        return self._scopes[name]

    def _hand_on_secrets(self, peer: str, name: str, value: object) -> None:
        """What is secret on a peer, in the run or not, is secret on the node that reads it."""
        learnt: set[str] = getattr(self._reader, "secrets", set())
        if isinstance(value, dict | list) or is_secret_name(name):
            learnt.update(secrets_in(self.variables.run.without_play(peer), [{name: value}]))
        if known := self.host(peer).secrets:
            learnt.update(leaf for leaf in leaves(value) if leaf in known)

    def _kept_by(self, name: str) -> Mapping[str, object]:
        run = self.variables.run
        if run.present is not None and name not in run.present:
            return KeptByAbsent(name, [run.settable, *(self.host(each).kept for each in run.present)])
        catch_up = partial(self._catch_up, name)
        return KeptByPeer(self.host(name).kept, self.variables.settable, run.settable, catch_up)

    def own_scope(self, host: Host, look: Callable[[Reader], object]) -> Scope:
        return self.variables.of_host(host.name, host.kept, look, self._hostvars)

    def _catch_up(self, name: str) -> Position:
        catch_up: Callable[[str], Position] = getattr(self._reader, "catch_up", lambda _: FINISHED)
        return catch_up(name)

    def _fact(self, name: str, reader: Reader) -> object:
        self.variables.run.require([name])
        wanted = self._wanted_of.setdefault(reader, set())
        if name not in wanted:
            wanted.add(name)
            if len(wanted) > 2:  # a loop over the fleet, which would otherwise read one node after another
                self.scheduler.once(
                    (self, "read ahead", reader), partial(self._read_ahead, reader, self.cohort.names)
                )
            # Others need a login of their own, so no more of them are guessed at than were asked for.
            if (asked := len(wanted)) >= 8 and asked.bit_count() == 1:
                self._read_ahead(reader, [each for each in self._whole if each not in wanted][:asked])
        return self._read_once(name, reader)

    def _read_once(self, name: str, reader: Reader) -> object:
        peers = Peers(self)
        return self.scheduler.once((self, name, reader), lambda: peers.gather([name], reader)[name])

    def _read_ahead(self, reader: Reader, names: Sequence[str]) -> None:
        pool = ThreadPoolExecutor(self.scheduler.forks)
        for name in names:
            pool.submit(self._read_once, name, reader)
        pool.shutdown(wait=False)


class Peers(Struct, frozen=True):
    """The `Fleet` of one turn."""

    stage: Stage
    entry: Entry | None = None
    loop_values: Mapping[str, object] = field(default_factory=dict)
    turn: int = 0
    position: Position = ()

    @property
    def run_id(self) -> str:
        return self.stage.identity.id

    @property
    def meeting(self) -> Hashable:
        return self.stage.cohort, self.position, self.turn

    def asks_for(self, tag: str) -> bool:
        return tag in self.stage.tags

    def selects(self, tag: str) -> bool:
        return selects(tag, self.stage.tags, self.stage.skip_tags)

    def takes_part(self, host: str) -> bool:
        return host in self.stage.cohort and not self.stage.host(host).out

    def members(self, group: str) -> Sequence[str]:
        inventory = self.stage.variables.run.inventory

        def select() -> Sequence[str]:
            if members := inventory.select(group):
                return members
            raise TaskError(f"the inventory has no host in '{group}'{suggestion(group, inventory.groups)}")

        return self.stage.scheduler.once(("members", group), select)

    def variables(self, host: str) -> Scope:
        return self.stage.variables.in_task(self.stage.scope_of(host), self.entry).over(self.loop_values)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        # What is computed may depend on the play's and the task's variables.
        entry = self.entry
        own = entry if entry and (entry.variables or entry.parameters) else None
        return self.stage.scheduler.once((self.stage.variables.play, own, key), compute)

    def until_written(self, hosts: Sequence[str], key: Hashable, compute: Callable[[], T]) -> T:
        writes = sum(self.stage.host(name).journal.writes for name in hosts)
        return self.stage.scheduler.once((tuple(hosts), writes, key), compute)

    def fixed(self, key: Hashable, compute: Callable[[], T]) -> T:
        known = self.stage.identity.fixed
        value: T = known[key] if key in known else known.setdefault(key, compute())
        return value

    def can_log_in_again(self, host: str) -> bool:
        return self.stage.host(host).journal.link.can_log_in_again()

    def read_in_new_login(self, host: str, read: Read[T]) -> T:
        try:
            return Observations(self.stage.host(host).journal.link.ask_as_after_login).get(read)
        except NodeLost as error:
            if self.stage.scheduler.interrupted:
                raise
            raise TaskError(f"a second login failed: {error}") from None

    def look_at(self, host: str, look: Callable[[View], T]) -> T:
        return look(self.fresh_view(host))

    def gather(self, hosts: Sequence[str], look: Callable[[View], T]) -> dict[str, T]:
        self.stage.variables.run.require(hosts)
        found: dict[str, T] = {}
        troubles: dict[str, list[str]] = {}

        def visit(name: str) -> None:
            try:
                found[name] = look(self.fresh_view(name))
            except (NodeLost, TaskError, InputError) as error:
                troubles.setdefault(str(error), []).append(name)

        with self.stage.scheduler.idle(), contextlib.ExitStack() as stack:
            spread = (
                stack.enter_context(ThreadPoolExecutor(self.stage.scheduler.forks)).map
                if len(hosts) > 1
                else map
            )
            list(spread(visit, hosts))
        if troubles:
            missing = [name for name in hosts if name not in found]
            cause = next(cause for cause, names in troubles.items() if missing[0] in names)
            raise TaskError(f"needs {fold(missing)}, which could not be read: {cause}")
        return {name: found[name] for name in hosts}

    def fresh_view(self, name: str) -> View:
        host = self.stage.host(name)
        seen = host.seen.branch(partial(host.journal.link.ask, become=host.journal.become))

        def look(reader: Reader) -> object:
            return view.derive(reader, lambda: reader(view))

        scope = self.stage.variables.in_task(self.stage.own_scope(host, look), self.entry)
        view = View(name, seen, scope.over(self.loop_values), self)
        return view
