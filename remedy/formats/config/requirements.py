"""What pip is asked for, and whether an environment has it already."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion

_ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar")
_OPTION = re.compile(r"(-[rce]|--requirement|--constraint|--editable)[ \t=]*(.+)")


class InstalledPackage(Struct, frozen=True):
    version: str
    requires: list[str]
    origin: str  # the URL that it was installed from, if not from an index
    record: str = ""  # a file as old as that installation, where it is a copy of a path on the node


class Line(Struct, frozen=True):
    """Of a requirements file."""

    kind: str  # "package", or the letter of its option: "r", "c" or "e"
    text: str


def split_names(entries: Iterable[str]) -> list[str]:
    """Commas separate packages, but not the parts of `a[x,y]>=1,<2`."""
    parts = (part for entry in entries for part in re.split(r",(?!\s*[<>=!~]|[^\[\]]*\])", entry))
    return [part.strip() for part in parts if part.strip()]


def requirement_of(text: str) -> Requirement | None:
    """None for a path or a bare URL. A wheel's file name says its package and version."""
    if (file := unquote(text.partition("#")[0].rpartition("/")[2])).endswith(".whl"):
        try:
            name, version, _, _ = parse_wheel_filename(file)
        except (InvalidWheelFilename, InvalidVersion):
            return None
        return Requirement(f"{name}=={version}")
    try:
        return None if text.endswith(_ARCHIVES) and "@" not in text else Requirement(text)
    except InvalidRequirement:
        return None


def lines_of(text: str) -> Iterator[Line]:
    """Options that only say where to look are left out."""
    for line in re.sub(r"\\\r?\n", " ", text.removeprefix("\ufeff")).splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if option := _OPTION.fullmatch(line):
            yield Line(option[1].lstrip("-")[0], option[2].strip("\"'"))
        elif line and not line.startswith("-"):
            yield Line("package", re.split(r"\s--", line)[0].strip())


def has_option(arguments: str, *names: str) -> bool:
    return any(word.partition("=")[0] in names for word in shlex.split(arguments))


class Environment(Struct, frozen=True):
    distributions: Mapping[str, InstalledPackage]
    markers: Mapping[str, str]

    @classmethod
    def of(cls, listing: Any) -> Environment:
        """Of two with one name, Python imports the first."""
        found: dict[str, InstalledPackage] = {
            canonicalize_name(name): InstalledPackage(*rest) for name, *rest in reversed(listing["found"])
        }
        return cls(found, dict(listing["markers"]))

    def find(self, requirement: Requirement) -> InstalledPackage | None:
        return self.distributions.get(canonicalize_name(requirement.name))

    def came_from(self, url: str) -> bool:
        return _bare(url) in {_bare(each.origin) for each in self.distributions.values() if each.origin}

    def copies_of(self, urls: Iterable[str]) -> list[InstalledPackage]:
        bare = set(map(_bare, urls))
        return [each for each in self.distributions.values() if each.record and _bare(each.origin) in bare]

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        marker = requirement.marker
        return not marker or any(marker.evaluate({**self.markers, "extra": each}) for each in ("", *extras))

    def meets(self, requirement: Requirement) -> bool:
        if (found := self.find(requirement)) is None:
            return False
        if requirement.url:
            return _bare(found.origin) == _bare(requirement.url)
        try:
            return not requirement.specifier or requirement.specifier.contains(
                found.version, prereleases=True
            )
        except InvalidVersion:
            return False

    def meets_all(self, requirements: Iterable[Requirement], *, dependencies: bool) -> bool:
        pending = [each for each in requirements if self.applies(each)]
        seen = set()
        while pending:
            if not self.meets(requirement := pending.pop()):
                return False
            key = canonicalize_name(requirement.name), frozenset(requirement.extras)
            if dependencies and key not in seen:
                seen.add(key)
                needed = filter(None, map(requirement_of, self.distributions[key[0]].requires))
                pending += [each for each in needed if self.applies(each, requirement.extras)]
        return True


def _bare(url: str) -> str:
    """pip records a URL without its password and its fragment."""
    return unquote(re.sub(r"://[^/]*@", "://", url.partition("#")[0])).rstrip("/")
