"""The names of the marks that a node keeps for the handlers that it is owed.

A mark is `owed-WHAT-WHERE-HOW`. WHAT is the playbook's file name, the play, the included role and the topic.
Between two runs the playbook may be moved (WHERE) or its handler mended (HOW), so one of those may differ;
where both do, the mark is another playbook's.

`-GIVEN-VALUES` follows where the handler shares variables with the tasks that notify: what `-e` gave those,
and their values. One of these may differ too; where both do, the playbook was run for something else.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache

from remedy.engine.journal.writer import short_key
from remedy.playbook.plays import Entry, Include, Play, Task, walk
from remedy.playbook.templating.scope import names_read

Subject = tuple[str, ...]  # GIVEN and VALUES, or nothing


def owed_mark(play: Play, handler: Task, topic: str, subject: Subject) -> str:
    return "-".join(["owed", *_parts(play, handler, topic), *subject])


def is_for(mark: str, subject: Subject) -> bool:
    theirs = mark.split("-")[4:]
    return not (theirs and subject) or any(map(str.__eq__, theirs, subject))


def subject_of(
    play: Play, handler: Task, extra: Mapping[str, object], inventory: Mapping[str, object]
) -> Subject:
    if not (own := _names_in(handler)):
        return ()
    read_by_notifiers, definitions = _notifiers(play)
    layers = [
        extra,
        handler.parameters,
        handler.variables,
        play.variables,
        inventory,
        handler.defaults,
        play.defaults,
    ]
    sources = [*layers, *definitions]
    shared = sorted(_behind(own, sources) & _behind(read_by_notifiers, sources))
    given = [f"{name}={extra[name]}" for name in shared if name in extra]
    values = [str(next((layer[name] for layer in layers if name in layer), "")) for name in shared]
    return (short_key(*given), short_key(*values)) if shared else ()


@lru_cache(256)
def _notifiers(play: Play) -> tuple[set[str], list[Mapping[str, object]]]:
    """The variables that decide what notifies, and the tables in which the play's tasks define variables."""
    names: set[str] = set()
    definitions: list[Mapping[str, object]] = []
    for entry in (*walk(play.steps), *play.handlers):
        if isinstance(entry, Include) or (isinstance(entry, Task) and entry.notify):
            names |= _names_in(entry)
            definitions += filter(None, (entry.parameters, entry.variables))
        if isinstance(entry, Task) and entry.resource.open_keys:
            definitions.append(entry.arguments)
    return names, definitions


@lru_cache(4096)
def _names_in(entry: Entry) -> set[str]:
    written = [entry.file] if isinstance(entry, Include) else []
    written += entry.arguments.values() if isinstance(entry, Task) else ()
    conditions = (name for condition in entry.when for name, _ in names_read(condition, condition=True))
    return {*_read_by([*written, entry.loop and entry.loop.items]), *conditions}


def _read_by(written: Iterable[object]) -> Iterator[str]:
    return (name for each in written for name, _ in names_read(each))


def _behind(names: Set[str], sources: Sequence[Mapping[str, object]]) -> set[str]:
    """These variables, and all that their definitions read."""
    found: set[str] = set()
    while names := names - found:
        found |= names
        names = set(_read_by(source[name] for name in names for source in sources if name in source))
    return found


def marks_among(marks: Set[str], play: Play, handler: Task, topic: str) -> tuple[set[str], set[str]]:
    """Those that are this handler's; and one of the older form, which names only the play and the topic."""
    what, where, how = _parts(play, handler, topic)
    alike = (mark for mark in marks if mark.startswith(f"owed-{what}-"))
    own = {mark for mark in alike if mark.startswith(f"owed-{what}-{where}-") or mark.split("-")[3] == how}
    return own, {f"owed-{short_key(play.name, topic)}"}.intersection(marks)


@lru_cache(4096)  # every node asks
def _parts(play: Play, handler: Task, topic: str) -> tuple[str, str, str]:
    written = repr((handler.action, handler.arguments, handler.loop and handler.loop.items))
    variables = {
        **play.defaults,
        **handler.defaults,
        **play.variables,
        **handler.variables,
        **handler.parameters,
    }
    used = [repr(variables[word]) for word in re.findall(r"\w+", written) if word in variables]
    return (
        short_key(os.path.basename(play.origin.file), play.name, handler.included_by, topic),
        short_key(os.path.realpath(play.folder), str(play.namesakes)),
        short_key(written, *used),
    )
