"""Decides what each table needs. Back ends stack and any drop wins, so every hook must let the peers in."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial, reduce
from operator import or_

from msgspec.structs import replace

from remedy.formats.firewall.bans import bans_addresses
from remedy.formats.firewall.openings import Opening, Openings
from remedy.formats.firewall.regions import Box, Region
from remedy.formats.firewall.rules import ALL, ANY, DOCKER_USER, PUBLISHED, Hook, RuleTable
from remedy.formats.firewall.spans import Spans, port_words
from remedy.formats.firewall.walk import Counts, Traffic, Walk
from remedy.node.outcomes import Edit, Held, Note, Planned, Problem
from remedy.resources.fixes.firewall import at_boot, firewalld, iptables, nftables, ufw
from remedy.resources.fixes.firewall.connection import own_connection
from remedy.resources.fixes.firewall.goal import Chains, Goal, walked
from remedy.resources.fixes.firewall.listeners import listening
from remedy.resources.fixes.firewall.survey import TableId, tables
from remedy.resources.fixes.firewall.targets import ChainTarget, Persisted, RuleKeeper, chains_with_tags
from remedy.resources.fixes.firewall.wishes import PortWish

States = dict[ChainTarget, Openings]


class Plan:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.node = node = goal.node
        self.tables = tables(node)
        self._walks: dict[Hashable, Walk] = {}
        targets = [target for table_id in self.tables for target in self._targets(table_id)]
        targets += [target for target in node.planned if isinstance(target, ChainTarget)]
        self.before: States = {target: node.state(target) for target in targets}
        self.after: States = dict(self.before)
        for wish in self._opening():
            self._region(wish)
        self.after = {target: goal.trimmed(openings) for target, openings in self.before.items()}
        for wish in goal.opening(ANY):
            if self._overridden(wish):  # it is then made anew, behind the bans if that will do
                self._take_out(wish)

    def outcomes(self) -> Iterator[Planned]:
        if takes_away := self.after != self.before:
            self.goal.uphold_other_tasks()
        notes: list[Note] = []
        for wish in self._opening():
            traffic = self._traffic(wish.protocol, self._region(wish).boxes)
            notes += self._exposure(wish, traffic) if wish.kind == ALL else ()
            for table_id, hook in self._hooks():
                if cause := self._open(wish, table_id, hook, traffic):
                    yield Held(
                        f"blocked by {cause}, and no rule of remedy's can get ahead of it; change that"
                    )
                    return
            if wish.kind == ANY:
                if banned := self._overridden(wish):
                    self._take_out(wish, banned)
                notes += self._left_out(wish, traffic)
        if takes_away and self._shuts_out_own_connection():
            yield Held(
                "this would shut out remedy's own SSH connection; first open its port to the controller"
            )
            return
        # A rule that ufw loaded is known by its line in the file, so the running rules change first.
        yield from (Edit(target, openings) for target, openings in self.after.items())
        yield from dict.fromkeys(notes)
        yield from self._saved()
        yield from self._lost_replies()

    def _opening(self) -> list[PortWish]:
        return self.goal.to_open if self.tables else []

    def _region(self, wish: PortWish) -> Region:
        """What the wish asks for, less what it leaves banned."""
        bans = self.goal.bans
        if wish.kind == ALL and wish not in bans:
            traffic = self._traffic(wish.protocol, wish.region.boxes)
            nothing = dict.fromkeys(self.before, Openings())
            own = {target: wish.alone_in(openings) for target, openings in self.before.items()}
            bans[wish] = overridden = Region()
            for table_id, hook in self._hooks():
                seen = _seen_by(self.tables[table_id], traffic)
                if meant := self.goal.bans_in(wish, self._chains(table_id, nothing), hook, seen):
                    bans[wish] |= meant
                    overridden |= meant - self.goal.bans_in(wish, self._chains(table_id, own), hook, seen)
            self.goal.overridden[wish] = overridden
        return wish.region - bans[wish] if wish in bans else wish.region

    def _overridden(self, wish: PortWish) -> Region:
        """The bans of addresses that an opening for anyone stands ahead of."""
        rest = {target: wish.taken_out_of(openings) for target, openings in self.after.items()}
        found = Region()
        for table_id, hook in self._hooks() if rest != self.after else ():
            traffic = self._traffic(wish.protocol, wish.region.boxes)
            before, after = (
                self._walk(table_id, hook, traffic, states, counts=bans_addresses)
                for states in (rest, self.after)
            )
            found |= before.blocked - after.blocked
        return found

    def _take_out(self, wish: PortWish, part: Region | None = None) -> None:
        self.after = {target: wish.taken_out_of(openings, part) for target, openings in self.after.items()}

    def _left_out(self, wish: PortWish, traffic: Traffic) -> Iterator[Note]:
        for table_id, hook in self._hooks():
            if ban := self._walk(table_id, hook, traffic, self.after, counts=wish.counts).passed_by:
                yield Note(f"bans of addresses stay in force, such as {ban}; `sources` would get past them")
                return

    def _exposure(self, wish: PortWish, traffic: Traffic) -> Iterator[Note]:
        """What opening all ports comes to."""
        walks = (self._walk(table_id, hook, traffic, self.after) for table_id, hook in self._hooks())
        if not (shut := Spans.union(ports for walk in walks for _, ports in walk.dropped)):
            return
        if services := listening(self.node, wish.protocol, shut):
            yield Note(f"the peers will newly reach {wish.protocol} {', '.join(services)}")
        if banned := Spans.union(ports for _, ports in self.goal.bans[wish].boxes):
            yield Note(f"the ban of {wish.protocol} {','.join(port_words(banned))} stays in force")

    def _hooks(self, *, outgoing: bool = False) -> list[tuple[TableId, Hook]]:
        return [
            (table_id, hook)
            for table_id, table in self.tables.items()
            for hook in table.hooks
            if hook.kind != "nat"
            and (hook.kind == "outgoing") == outgoing
            and (hook.drops or table.chains.get(hook.chain))
        ]

    def _targets(self, table_id: TableId) -> list[ChainTarget]:
        """Those that may hold rules of remedy's."""
        table = self.tables[table_id]
        managed = [*ufw.targets(table_id, table), *firewalld.targets(self.node, table_id, table)]
        names = [name for name in chains_with_tags(table) if all(name != target.chain for target in managed)]
        return [*managed, *(_plain_chain(table_id, name) for name in names)]

    def _keepers(
        self, wish: PortWish, table_id: TableId, table: RuleTable, hook: Hook
    ) -> Iterator[RuleKeeper]:
        yield from ufw.keepers(table_id, table, hook)
        yield from firewalld.keepers(self.node, table_id, table, late=bool(wish.kind))
        if hook.kind == "forward" and DOCKER_USER in table.chains:
            # Docker puts its own rules back at the top of FORWARD whenever it starts.
            yield RuleKeeper(lambda _: [[_plain_chain(table_id, DOCKER_USER)]])
        if not firewalld.owns(table_id):
            yield RuleKeeper(lambda _: [[_plain_chain(table_id, hook.chain)]])

    def _traffic(self, protocol: str, boxes: Sequence[Box], *, replies: bool = False) -> Traffic:
        traffic = self.goal.traffic(protocol, boxes, replies=replies)
        hooks = [
            (table_id, hook)
            for table_id, hook in self._hooks(outgoing=replies)
            if self.tables[table_id].alters
        ]
        marks, untracked = 0, False
        while True:  # one mark may lead to a rule that sets another
            walks = [self._walk(table_id, hook, traffic, self.after) for table_id, hook in hooks]
            bits = reduce(or_, (walk.marks for walk in walks), marks)
            found = bits, untracked or any(walk.untracked for walk in walks)
            if found == (marks, untracked):
                return traffic
            marks, untracked = found
            traffic = [(replace(packet, marks=marks, untracked=untracked), each) for packet, each in traffic]

    def _chains(self, table_id: TableId, states: States) -> Chains:
        own = {
            target.chain: target.found(self.node).holding(openings)
            for target, openings in states.items()
            if target.table_id == table_id
        }
        return {**self.tables[table_id].chains, **own}

    def _walk(
        self,
        table_id: TableId,
        hook: Hook,
        traffic: Traffic,
        states: States,
        alone: Chains | None = None,
        counts: Counts | None = None,
    ) -> Walk:
        def work_out() -> Walk:
            chains = {**self._chains(table_id, states), **(alone or {})}
            return walked(chains, hook, _seen_by(self.tables[table_id], traffic), counts)

        if alone:
            return work_out()
        key = table_id, hook, counts, *states.items(), *((packet, *boxes) for packet, boxes in traffic)
        if key not in self._walks:
            self._walks[key] = work_out()
        return self._walks[key]

    def _blocker(self, protocol: str, boxes: Sequence[Box], states: States) -> str:
        traffic = self._traffic(protocol, boxes)
        walks = ((table_id, self._walk(table_id, hook, traffic, states)) for table_id, hook in self._hooks())
        return next((_cause(table_id, walk) for table_id, walk in walks if walk.dropped), "")

    def _open(self, wish: PortWish, table_id: TableId, hook: Hook, traffic: Traffic) -> str:
        """Returns what still blocks."""
        walk = partial(self._walk, table_id, hook, traffic, counts=wish.counts)
        real = walk(self.after)
        if not real.dropped:
            return ""
        for keeper in self._keepers(wish, table_id, self.tables[table_id], hook):
            blocked = walk(self.after, keeper.alone) if keeper.alone else real
            for targets in keeper.options(blocked) if blocked.dropped else ():
                trial = self.after | {target: self._opened(target, wish, hook, blocked) for target in targets}
                tried = walk(trial, keeper.alone)
                if not tried.dropped:
                    self.after = trial
                    real = walk(trial) if keeper.alone else tried
                    break
        return _cause(table_id, real) if real.dropped else ""

    def _opened(self, target: ChainTarget, wish: PortWish, hook: Hook, blocked: Walk) -> Openings:
        node = self.node
        openings = self.after[target] if target in self.after else node.state(target)
        region = self._region(wish).among(self.tables[target.table_id].peers)
        new = Opening(target.index_for(node, blocked), wish.tag + target.tag_suffix, wish.protocol, region)
        if hook.kind == "forward":
            published = Region.of((wish.peers, ports) for _, ports in blocked.dropped)
            new = replace(new, tag=wish.tag + PUBLISHED, region=region & published)
        return replace(openings.adding(new, target.observe(node)), cause=blocked.cause)

    def _shuts_out_own_connection(self) -> bool:
        if (connection := own_connection(self.node)) is None:
            return False
        loses_a_rule = any(
            (_tcp(openings) - _tcp(self.after[target])) & Region((connection,))
            for target, openings in self.before.items()
        )
        return loses_a_rule and bool(self._blocker("tcp", [connection], self.after))

    def _saved(self) -> Iterator[Edit | Note]:
        goal = self.goal
        live = {
            target: share for target, openings in self.after.items() if (share := goal.share_of(openings))
        }
        if not live and not goal.may_take_away:
            return
        unsaved, caveats = dict(live), {}
        for back_end in (firewalld, ufw, iptables, nftables):
            for outcome in back_end.save(goal, dict(unsaved)):
                if not isinstance(outcome, Persisted):
                    yield outcome
                elif outcome.caveat:
                    caveats[outcome.target] = outcome.caveat
                else:
                    unsaved.pop(outcome.target, None)
        for outcome in at_boot.save(goal, {target: self.after[target] for target in unsaved}):
            if isinstance(outcome, Persisted):
                del unsaved[outcome.target]
            else:
                yield outcome
        if nowhere := [target.label for target in unsaved if target not in caveats]:
            yield Note(f"until reboot: no file that is loaded at boot has {' or '.join(nowhere)}")
        yield from map(Note, dict.fromkeys(caveats[target] for target in unsaved if target in caveats))

    def _lost_replies(self) -> Iterator[Problem]:
        for wish in self._opening() if self._hooks(outgoing=True) else ():
            traffic = self._traffic(wish.protocol, self._region(wish).boxes, replies=True)
            for table_id, hook in self._hooks(outgoing=True):
                if (walk := self._walk(table_id, hook, traffic, {})).dropped and not walk.guessed:
                    cause = _cause(table_id, walk)
                    yield Problem(f"the answers are dropped by {cause}; remedy changes no outgoing rule")
                    return


def _seen_by(table: RuleTable, traffic: Traffic) -> Traffic:
    return [(packet, boxes) for packet, boxes in traffic if packet.local & table.peers]


def _tcp(openings: Openings) -> Region:
    return Region.of(box for each in openings if each.protocol == "tcp" for box in each.region.boxes)


def _plain_chain(table_id: TableId, name: str) -> ChainTarget:
    kind = nftables.NftablesChain if table_id.tool == "nft" else iptables.IptablesChain
    return kind(table_id.tool, table_id.family, table_id.table, name)


def _cause(table_id: TableId, walk: Walk) -> str:
    return f"{walk.cause} ({table_id.tool.removesuffix('-nft')}, table {table_id.family} {table_id.table})"
