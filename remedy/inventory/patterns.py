"""Host patterns: `a:b`, `a:&b`, `!a`, globs, `~regex`, `a[0:2]` and Slurm lists."""

from __future__ import annotations

import fnmatch
import re
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from remedy.common import hostlist
from remedy.common.errors import InputError, Origin
from remedy.common.hints import suggestion
from remedy.common.source import origin_of, read_text
from remedy.inventory.names import is_ipv6

LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")

_SUBSCRIPT = re.compile(r"(.+)\[(?:(-?[0-9]{1,9})|([0-9]{0,9}):([0-9]{0,9}))\]")
_SLURM_LIST = re.compile(r"[\w.-]*(\[[0-9][0-9,-]*\][\w.-]*)+")


class Patterns:
    def __init__(self, groups: Mapping[str, Sequence[str]], hosts: Collection[str]) -> None:
        self.groups = groups
        self.hosts = hosts  # in the order of first mention, which globs follow

    def select(self, pattern: str, strict: bool) -> list[str]:
        """The union of the plain terms, cut down by each `&term` and `!term`, whatever their order.

        A term that names nothing is an error if `strict`. So is a name after `!`, always: passing over a
        misspelt one would put in the run the very hosts that were to be spared.
        """
        terms = [(term[0], term[1:]) if term[0] in "!&" else ("", term) for term in _terms(pattern)]
        if not terms:
            raise InputError("the host pattern is empty", origin_of(pattern))
        chosen = dict.fromkeys(self.groups["all"] if all(sign for sign, _ in terms) else ())
        for sign, name in sorted(terms, key=lambda term: bool(term[0])):
            try:
                found = dict.fromkeys(self._match(name, strict, excluding=sign == "!"))
            except InputError as error:
                raise InputError(error.cause, error.origin or origin_of(pattern)) from None
            if not sign:
                chosen.update(found)
            elif sign == "&":
                chosen = {host: None for host in chosen if host in found}
            else:
                for host in found:
                    chosen.pop(host, None)
        return list(chosen)

    def _match(self, term: str, strict: bool, excluding: bool) -> Sequence[str]:
        if not term:
            raise InputError("a name must follow ! or & in a host pattern, with no space between")
        if term.startswith("@"):
            return self._from_file(term[1:])
        if not term.startswith("~") and (subscript := _SUBSCRIPT.fullmatch(term)):
            hosts = self._find(subscript[1])
            # `gpu[01]` is the host gpu01, even beside a group `gpu`.
            if hosts is not None and not re.match(r"0[0-9]", subscript[2] or ""):
                return _slice(hosts, subscript)
        if _SLURM_LIST.fullmatch(term):
            names = hostlist.expand(term)
            missing = [name for name in names if name not in self.hosts]
            if missing and (strict or excluding or term.partition("[")[0] in self.groups):
                raise InputError(f"the inventory lacks {hostlist.fold(missing)[:200]}, named by '{term}'")
            return [name for name in names if name in self.hosts]
        found = self._find(term)
        if found is None and (strict or (excluding and not re.search(r"^~|[*?]", term))):
            hint = suggestion(term, [*self.groups, *self.hosts])
            if excluding and not hint:
                hint = "; to leave out a group that may have no hosts, list it as an empty group"
            raise InputError(f"no host or group matches '{term[:200]}'{hint}")
        if found is None and (meant := self._loose_groups.get(_loose(term))):
            raise InputError(f"no host or group matches '{term}'; did you mean '{meant}'?")
        return found or []

    def _from_file(self, file: str) -> list[str]:
        """The hosts that a file's lines name, less those of its `!` lines."""
        kept: dict[str, None] = {}
        spared: dict[str, None] = {}
        for number, line in enumerate(read_text(Path(file)).split("\n"), 1):
            for term in _terms(line.partition("#")[0]):
                name = term.removeprefix("!")
                try:
                    if name.startswith(("@", "&")):
                        raise InputError(f"a file of hosts cannot hold a term that starts with {name[0]}")
                    hosts = self._match(name, strict=True, excluding=name != term)
                except InputError as error:
                    raise InputError(error.cause, Origin(file, number)) from None
                (kept if name == term else spared).update(dict.fromkeys(hosts))
        if not kept:
            raise InputError("names no host", Origin(file))
        return [host for host in kept if host not in spared]

    @cached_property
    def _loose_groups(self) -> dict[str, str]:
        return {_loose(name): name for name in self.groups}

    def _find(self, term: str) -> Sequence[str] | None:
        """The hosts of a name, glob or regular expression; None if it names no host and no group."""
        if term.startswith("~"):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return self._matching(re.compile(term[1:]).match)
            except (re.error, RecursionError, OverflowError) as error:
                raise InputError(f"'{term[:200]}' is not a valid regular expression: {error}") from None
        if term in self.hosts:
            return [term]
        if term in self.groups:
            return self.groups[term]
        if term in LOCAL_NAMES:
            return [next((host for host in self.hosts if host in LOCAL_NAMES), "localhost")]
        if re.search(r"[*?\[]", term):
            return self._matching(re.compile(fnmatch.translate(term)).match)
        return None

    def _matching(self, matches: Callable[[str], object]) -> list[str] | None:
        groups = [members for name, members in self.groups.items() if matches(name)]
        found = [host for members in groups for host in members] + list(filter(matches, self.hosts))
        return list(dict.fromkeys(found)) if groups or found else None


def _loose(name: str) -> str:
    return name.lower().replace("-", "_")


def _slice(hosts: Sequence[str], subscript: re.Match[str]) -> Sequence[str]:
    _, index, first, last = subscript.groups()
    if index is None:
        return hosts[int(first or 0) : int(last) + 1 if last else None]
    if hosts and not -len(hosts) <= int(index) < len(hosts):
        raise InputError(f"'{subscript[0]}' is past the end: '{subscript[1]}' has {len(hosts)}, from [0] on")
    return [hosts[int(index)]] if hosts else []


def _terms(pattern: str) -> list[str]:
    """Commas part the terms; so do colons, outside IPv6 addresses, brackets and file names."""
    terms: list[str] = []
    for part in re.findall(r"(?:\[[^\[\]]*\]|\{[0-9]*,[0-9]*\}|[^,])++", pattern):
        part = part.strip()
        bare = part.lstrip("!&")
        whole = bare.startswith("@") or is_ipv6(bare) or (bare.startswith("~") and "(?:" in bare)
        terms += [part] if whole else re.findall(r"(?:\[[^\[\]]*\]|[^\s:])++", part)
    return terms
