"""Where the settings are kept, which start-up files get a hook, and whose shells are tried."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from remedy.common.errors import CannotTell, TaskError
from remedy.facts.shell import PAM_ENVIRONMENT, shell_reads
from remedy.facts.shell_trace import SETTINGS_NAME
from remedy.formats.shell import settings as shell_settings
from remedy.formats.shell.hooks import (
    first_hook,
    format_1_hooks,
    later_hook,
    with_first,
    without,
    without_hooks,
)
from remedy.formats.shell.lines import restored, restored_for_pam
from remedy.formats.shell.runtime import OUTVOTES
from remedy.formats.shell.settings import ShellSettings
from remedy.node.outcomes import Edit
from remedy.node.paths import Attributes, NodePath, account_of
from remedy.node.reads import Account, Contents, Identity, Matches, MatchingContents, Read, User
from remedy.node.view import View

HOOKED_SHELLS = ("bash", "zsh")  # those that read a start-up file for a command
BASH_FILES = (".bashrc", ".bash_profile", ".bash_login", ".profile")
ZSH_FILES = (".zshenv", ".zprofile", ".zshrc", ".zlogin")
MAX_ACCOUNTS = 1000

_STOCK = {name: Contents(f"/etc/skel/{name}") for name in (".bashrc", ".profile", ".bash_profile")}
# Debian's names and Red Hat's.
_SYSTEM_BASH = ("/etc/profile", "/etc/bash.bashrc", "/etc/bashrc")
SYSTEM_ZSH = tuple(f"{folder}/{name[1:]}" for folder in ("/etc/zsh", "/etc") for name in ZSH_FILES)
_PROFILE_PARTS = MatchingContents("/etc/profile.d/*.sh")
_PASSWD, _HOMES = Contents("/etc/passwd"), Matches("/home/*")
_beats_a_hook = lru_cache(64)(re.compile(r"readonly|(?:declare|typeset) -\w*r|exec |exit\b").search)
_reads_more = lru_cache(256)(
    re.compile(
        r"""^(?:[^#\n]*[\s;&|])?(?:(?:source|\.|eval|module|conda)\s(?!.*bashrc)|export\s+"?[$`])""",
        re.MULTILINE,
    ).search
)


def shell_of(account: User) -> str:
    return posixpath.basename(account.shell) or "sh"


@lru_cache(maxsize=256)
def has_word(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w-]){name}\b", text))


def update(file: NodePath, text: str) -> Iterator[Edit]:
    if text != file.text:
        yield from file.write(text)


class ShellSetup:
    """The start-up files and remedy's settings file of one account, or of all.

    Making one reads nothing for a named user; for the login user it needs the first request's answer.
    """

    owner: str  # for messages and claims
    user: str | None  # with whose rights the files are read and written
    settings_path: str
    hook_word: str  # `settings_path` as a shell word
    memory: str
    mode: int

    def __init__(self, node: View) -> None:
        self.node = node
        self._files: dict[str, NodePath] = {}

    def reads(self) -> Iterator[Read[Any]]:
        raise NotImplementedError

    def startup_files(self) -> list[NodePath]:
        """Those that a shell may read at its start, whether they exist or not."""
        raise NotImplementedError

    def hooked_files(self) -> list[NodePath]:
        """Those that must read the settings, so that every kind of shell does."""
        raise NotImplementedError

    def homes(self, own: ShellSettings) -> list[Home]:
        """The accounts in whose shells these settings are tried."""
        raise NotImplementedError

    def is_stock(self, own: ShellSettings) -> bool:
        """Whether `ssh host cmd` tells as much about these variables as all kinds of shell would."""
        return False

    def file(self, path: str) -> NodePath:
        if path not in self._files:
            self._files[path] = NodePath(self.node, path, user=self.user)
        return self._files[path]

    def claim_on(self, what: str) -> str:
        return f"{what} in the shells of {self.owner}"

    @property
    def settings_file(self) -> NodePath:
        return self.file(self.settings_path)

    def settings(self) -> ShellSettings:
        return self.node.derive_as_planned(("shell settings", self.settings_path), self._parsed)

    def _parsed(self) -> ShellSettings:
        try:
            return shell_settings.parse(self.settings_file.text)
        except ValueError as error:
            raise TaskError(f"{self.settings_file.target.path} {error}") from None

    def is_outdated(self) -> bool:
        """Whether another release wrote the settings."""
        return self.settings_file.text not in ("", self._rendered(self.settings(), outvotes=False))

    def _rendered(self, settings: ShellSettings, *, outvotes: bool) -> str:
        outvotes |= OUTVOTES in self.settings_file.text
        return shell_settings.render(settings, self.memory, outvotes=outvotes)

    def store(self, settings: ShellSettings, *, outvotes: bool = False) -> Iterator[Edit]:
        """With their hooks. Where no setting is left, nothing of remedy's is."""
        file, old_hooks = self.settings_file, [*format_1_hooks(self.hook_word, self.memory)]
        first = first_hook(self.hook_word)
        if settings == ShellSettings():
            old_hooks += (first, later_hook(self.memory))
            yield from file.remove() if file.exists else ()
        elif (text := self._rendered(settings, outvotes=outvotes)) != file.text:
            yield from file.write(text, Attributes(mode=self.mode))
        for each in self.startup_files():
            yield from update(each, without(each.text, *old_hooks))
        # The file that `ssh host cmd` reads comes last, so a run that is cut off here leaves a visible lack.
        for each in reversed(self.hooked_files()) if settings != ShellSettings() else ():
            yield from update(each, with_first(each.text, first))

    def restore(self, name: str) -> Iterator[Edit]:
        """Gives the lines about a variable the text that they had before remedy mended them."""
        files = self.mendable_files()
        self.node.load(file.read for file in files)
        for file in files:
            with contextlib.suppress(CannotTell):  # what the user cannot read, remedy has not mended
                yield from update(file, restored(file.text, name)) if file.state.kind == "file" else ()

    def mendable_files(self) -> list[NodePath]:
        """The start-up files, and those of the same owner that they name."""
        return self.startup_files()


class Home(ShellSetup):
    hook_word = f'"$HOME/.{SETTINGS_NAME}"'
    memory = "_remedy_user"
    mode = 0o600  # a value may be a token
    user: str

    def __init__(self, node: View, user: str | None) -> None:
        super().__init__(node)
        self.user = user or node.get(Identity()).login
        self.settings_path = f"~{self.user}/.{SETTINGS_NAME}"

    @property
    def account(self) -> User:
        return account_of(self.node, self.user)

    @property
    def owner(self) -> str:  # type: ignore[override]
        return self.account.name

    def reads(self) -> Iterator[Read[Any]]:
        yield from (*shell_reads(self.user), *_STOCK.values(), *map(Contents, _SYSTEM_BASH), _PROFILE_PARTS)
        yield from (self.settings_file.read, System(self.node).settings_file.read)
        yield from (self.dot(name).read for name in (*BASH_FILES, ".bash_aliases"))
        yield from (file.read for file in self.startup_files())

    def startup_files(self) -> list[NodePath]:
        return [
            self.dot(name) for name in BASH_FILES + (ZSH_FILES if shell_of(self.account) == "zsh" else ())
        ]

    def hooked_files(self) -> list[NodePath]:
        # Bash reads only the first login file that it finds, so making one would hide .profile.
        login = [file for name in (".bash_profile", ".bash_login") if (file := self.dot(name)).exists][:1]
        files = [self.dot(".bashrc"), *login, self.dot(".profile")]
        if shell_of(self.account) == "zsh":
            return [self.dot(".zshenv"), *(file for file in files if file.exists)]
        return files

    def homes(self, own: ShellSettings) -> list[Home]:
        return [self]

    def is_stock(self, own: ShellSettings) -> bool:
        node, kept = self.node, self.settings()
        system = [*node.get(_PROFILE_PARTS).values(), *(node.get(Contents(at)) or "" for at in _SYSTEM_BASH)]
        # The system's files differ between the kinds of shell, and only settings that outvote them hide that.
        hidden = kept.values if OUTVOTES in self.settings_file.text else {}
        loose = [name for name in own.values if name not in hidden]
        texts = {name: self.dot(name).text for name in _STOCK}
        return (
            shell_of(self.account) == "bash"
            and "PATH" not in own.values  # stock files put ~/bin ahead at a login
            and not any(self.dot(name).exists for name in (".bash_login", ".bash_aliases"))
            and all(without_hooks(texts[name]) == (node.get(_STOCK[name]) or "") for name in _STOCK)
            and (
                kept == ShellSettings()
                or all(first_hook(self.hook_word) in each.text for each in self.hooked_files())
            )
            and not any(has_word(text, name) for name in own.values for text in texts.values())
            and not _reads_more(texts[".bash_profile"])
            and not any(map(_beats_a_hook, system))
            and not any(has_word(text, name) for name in loose for text in system)
            and not (loose and any(map(_reads_more, node.get(_PROFILE_PARTS).values())))
        )

    def may_differ(self, own: ShellSettings) -> bool:
        """Whether a line that this account added to the stock files could bear on these settings."""
        stock = {line for read in _STOCK.values() for line in (self.node.get(read) or "").split("\n")}
        words = [*own.values] + (["="] if own.scripts else [])
        added = [
            line
            for file in (*self.startup_files(), self.dot(".bash_aliases"))
            if file.state.kind == "file"
            for line in file.text.split("\n")
            if line not in stock and not line.lstrip().startswith("#")
        ]
        if any("/etc/bashrc" in line for line in stock) and "/etc/bashrc" not in self.dot(".bashrc").text:
            return True
        return any(_reads_more(line) or any(word in line for word in words) for line in added)

    def mendable_files(self) -> list[NodePath]:
        home = re.escape(self.account.home)
        sourced = rf"""(?:source|\.) +["']?(?:~|\$HOME|\$\{{HOME\}}|{home})["']?/([\w./-]+)"""
        files = self.startup_files()
        return files + [self.dot(name) for file in files for name in re.findall(sourced, file.text)]

    def dot(self, name: str) -> NodePath:
        return self.file(f"~{self.user}/{name}")


class System(ShellSetup):
    owner = "all users"
    user = None
    settings_path = hook_word = f"/etc/{SETTINGS_NAME}"
    memory = "_remedy_all"
    mode = 0o644

    def reads(self) -> Iterator[Read[Any]]:
        yield from (_PASSWD, _HOMES, self.settings_file.read, self.file(PAM_ENVIRONMENT).read, _PROFILE_PARTS)
        yield from (self.file(path).read for path in (*_SYSTEM_BASH, *SYSTEM_ZSH))
        yield from Home(self.node, None).reads()

    def startup_files(self) -> list[NodePath]:
        return [self.file(path) for path in (*_SYSTEM_BASH, *SYSTEM_ZSH)]

    def hooked_files(self) -> list[NodePath]:
        paths = "/etc/bash.bashrc", "/etc/bashrc", "/etc/zsh/zshenv", "/etc/zshenv"
        return [self.file("/etc/profile"), *(file for path in paths if (file := self.file(path)).exists)]

    def homes(self, own: ShellSettings) -> list[Home]:
        login, others = Home(self.node, None), self.other_homes()
        # Accounts with stock files are alike, if their shell is the same.
        alike = [home for home in (*reversed(others), login) if not home.may_differ(own)]
        samples = {shell_of(home.account): home for home in alike}.values()
        return [login, *(home for home in others if home in samples or home not in alike)]

    def other_homes(self) -> list[Home]:
        """Of the accounts in /etc/passwd, and of a directory's that have a folder in /home."""
        node = self.node
        if node.get(Identity()).uid:
            return []
        rows = [row for line in (node.get(_PASSWD) or "").split("\n") if len(row := line.split(":")) == 7]
        names = {row[0] for row in rows if posixpath.basename(row[6]) in HOOKED_SHELLS}
        names |= set(map(posixpath.basename, node.get(_HOMES))) - {row[0] for row in rows}
        names -= {node.get(Identity()).login}
        if len(names) > MAX_ACCOUNTS:
            raise TaskError(
                f"`user: all` looks at {MAX_ACCOUNTS:,} accounts at most: name those that run jobs"
            )
        homes = [Home(node, name) for name in sorted(names) if not name.isdecimal()]
        dots = (*BASH_FILES, *ZSH_FILES, ".bash_aliases", f".{SETTINGS_NAME}")
        node.load(read for home in homes for read in (Account(home.user), *(home.dot(n).read for n in dots)))
        return [
            home for home in homes if node.get(Account(home.user)) and shell_of(home.account) in HOOKED_SHELLS
        ]

    def restore(self, name: str) -> Iterator[Edit]:
        yield from super().restore(name)
        pam = self.file(PAM_ENVIRONMENT)
        yield from update(pam, restored_for_pam(pam.text, name))
        for path, text in self.node.get(_PROFILE_PARTS).items():
            if restored(text, name) != text:
                yield from update(self.file(path), restored(self.file(path).text, name))
        for home in (Home(self.node, None), *self.other_homes()):
            yield from home.restore(name)
