"""Openings in chains that no saved file brings back. A script adds them late in the boot."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from remedy.common.errors import TaskError
from remedy.formats.firewall import boot_script
from remedy.formats.firewall.boot_script import Place
from remedy.formats.firewall.openings import Opening, Openings
from remedy.formats.firewall.regions import Region
from remedy.node.outcomes import Edit
from remedy.node.reads import Command
from remedy.node.view import View
from remedy.resources.fixes.firewall.goal import Goal
from remedy.resources.fixes.firewall.iptables import IptablesChain
from remedy.resources.fixes.firewall.nftables import NftablesChain
from remedy.resources.fixes.firewall.survey import program
from remedy.resources.fixes.firewall.targets import ChainTarget, Live, Persisted
from remedy.resources.shared.boot_scripts import BootScript

Saved = dict[Place, Openings]


def script_of(node: View) -> BootScript:
    return BootScript(node, "firewall", "Open the ports that remedy opened")


def save(goal: Goal, running: Live) -> Iterator[Edit | Persisted]:
    """`running` has each chain's openings whole, at their places."""
    script = script_of(goal.node)
    try:
        found = boot_script.parse(script.file.text)
    except ValueError as error:
        raise TaskError(f"{script.file.read.path} cannot be read: {error}") from None
    saved = {place: goal.trimmed(openings) for place, openings in found.items()}
    targets = [each for each in running if type(each) in (IptablesChain, NftablesChain) and script.can_run]
    for target in targets:
        _add(goal, saved, target, running[target])
        yield Persisted(target)
    saved = {place: openings for place, openings in saved.items() if openings}
    if saved and (targets or saved != found):
        yield from script.keep(script.file.text if saved == found else boot_script.render(saved))
    elif found and not saved:
        yield from script.remove()


def _add(goal: Goal, saved: Saved, target: ChainTarget, running: Openings) -> None:
    """Where nothing else changes, the blocks' names stay too, so that a new rule of others is no drift."""
    chain, share = _chain(goal.node, target), goal.share_of(running)
    places = [place for place in saved if replace(place, block="") == chain]
    there = Openings.of(opening for place in places for opening in saved[place])
    wanted = goal.joined(there, share)
    if wanted == there and not running.cause:
        return
    for place in places:
        saved[place] = saved[place].changed(
            lambda each: each.region & _like(each, wanted) - _like(each, share)
        )
    for opening in running:
        if part := goal.share_of(Openings((opening,))):
            place = replace(chain, block=_block(goal.node, target, opening.at))
            saved[place] = Openings.of([*saved.get(place, ()), *part])


def _like(opening: Opening, among: Openings) -> Region:
    alike = (each for each in among if (each.tag, each.protocol) == (opening.tag, opening.protocol))
    return Region.of(box for each in alike for box in each.region.boxes)


def _chain(node: View, target: ChainTarget) -> Place:
    if isinstance(target, NftablesChain):
        return Place("add_nft", target.family, target.table, target.chain)
    return Place("add_iptables", program(node, target.table_id), target.table, target.chain)


def _block(node: View, target: ChainTarget, at: int) -> str:
    """The rule behind the opening, as its program lists it. A handle would not outlast the boot."""
    others = target.found(node).others
    if at == len(others):
        return ""
    if not isinstance(target, NftablesChain):
        return others[at].text
    listing = Command(
        ("nft", "--handle", "--stateless", "list", "chain", target.family, target.table, target.chain)
    )
    lines = (line.strip().rpartition(" # handle ") for line in node.get(listing).stdout.splitlines()[2:])
    return next((text for text, _, handle in lines if handle == others[at].key), "")
