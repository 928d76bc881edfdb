"""A shell's start-up files: which it reads, and the commands in one that run when it is read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from remedy.formats.shell.words import ShellSyntaxError, Word, redirections_of

# The distributions' and vendors' own, which set variables by means too many to follow.
STOCK_FILES = re.compile(
    r".*/(conda\.sh|mamba\.sh|bin/activate|nvm\.sh|bash_completion)|/etc/shinit_v2"
    r"|.*/(Ascend|cann)\b.*/(set_env\.sh|setenv\.bash)|/opt/intel/.*vars\.sh|/opt/hpcx/hpcx-init\S*\.sh"
    r"|/etc/profile\.d/(01-locale-fix|256term|bash_completion|color(ls|(xz|z)?grep)|debuginfod|gawk|lang|less"
    r"|modules|system-info|vim|which2)\.sh"
)
# They change the shell alone, or only print.
LOOKING = frozenset(
    """alias unalias shopt set bind complete hash history local declare typeset readonly read return break
    continue shift case esac type which tput tty stty mesg clear locale dircolors lesspipe groups uname arch
    nproc basename readlink realpath grep cut tr head wc ls df free uptime""".split()  # noqa: SIM905
)
LOOKING_PHRASES = re.compile(
    r"command -[vV] .*|run-parts --list .*|(/usr/bin/)?hostnamectl( --\w+)*|"
    r"(\S*/)?(conda|mamba|micromamba) (shell[. ]\S+( .*)?|deactivate)"
)
# What `eval` is given in stock files, and by `conda init`.
STOCK_EVAL = re.compile(
    r"""eval\s+"?(\$__(conda|mamba)_setup|(\$\(|`)(SHELL=\S+ )?\S*"""
    r"""(dircolors|lesspipe|conda['"]? ['"]?shell\.)[^;&|()`]*[)`])"?"""
)
_FILES = {  # always, at a login, and at a prompt
    "bash": (
        "$BASH_ENV",
        "/etc/profile ~/.bash_profile ~/.bash_login ~/.profile",
        "/etc/bash.bashrc ~/.bashrc",
    ),
    "zsh": (
        "/etc/zshenv /etc/zsh/zshenv ~/.zshenv",
        "/etc/zprofile /etc/zsh/zprofile /etc/zlogin /etc/zsh/zlogin ~/.zprofile ~/.zlogin",
        "/etc/zshrc /etc/zsh/zshrc ~/.zshrc",
    ),
    "csh": ("/etc/csh.cshrc ~/.cshrc", "/etc/csh.login ~/.login", ""),
    "tcsh": ("/etc/csh.cshrc ~/.tcshrc ~/.cshrc", "/etc/csh.login ~/.login", ""),
    "fish": ("/etc/fish/config.fish ~/.config/fish/config.fish", "", ""),
    "ksh": ("", "/etc/profile ~/.profile", "$ENV ~/.kshrc"),
    "sh": ("", "/etc/profile ~/.profile", "$ENV"),
}
_PATTERNS = re.compile(r"(?:;;&?|;&|\bcase\s[^\n]*?\sin)(?:\s|#[^\n]*+)*+(?!esac\b)\(?([^()\n;]*)\)")
_TESTS = re.compile(r"\[\[ (?:(?!\$\(|`|\]\]|;).)* \]\]")
_DEFINITION = re.compile(r"(?:function\s+([\w:.-]+)\s*(?:\(\s*\))?|([\w:.-]+)\s*\(\s*\))\s*\{")
_NO_FILE = re.compile(r"[0-9-]|/dev/(null|stdout|stderr|tty)")
_LEADS = ("then", "do", "else", "{")


def files_of(shell: str, env: Mapping[str, str], *, is_login: bool, has_prompt: bool) -> list[str]:
    always, login, prompt = (each.split() for each in _FILES.get(shell, _FILES["sh"]))
    named = [*always, *login * is_login, *prompt * has_prompt]
    return list(filter(None, (env.get(each[1:]) if each[0] == "$" else each for each in named)))


def writers(text: str, commands: Sequence[list[Word]]) -> Iterator[tuple[int | None, int]]:
    """For each redirection to a file, the index of its command, if it follows one, and its position."""
    for sign, target in redirections_of(text):
        if ">" in sign and not _NO_FILE.fullmatch("".join(part.text for part in target.parts)):
            start = max(text.rfind(end, 0, target.start) for end in "\n;")
            before = [at for at, each in enumerate(commands) if each and start < each[0].start < target.start]
            yield before[-1] if before else None, target.start


def home_of(user: str, passwd: str) -> str:
    """As Docker finds it for `--user`."""
    name = user.partition(":")[0] or "0"
    rows = (line.split(":") for line in passwd.splitlines())
    homes = (row[5] for row in rows if len(row) > 5 and name in (row[0], row[2]))
    return next(homes, "/root" if name in ("0", "root") else "/")


def by_function(text: str, commands: Sequence[list[Word]]) -> Iterator[tuple[str, list[Word]]]:
    """Each command, after the name of the function that it stands in, if any. No patterns of a `case`."""
    patterns = [range(*found.span(1)) for found in _PATTERNS.finditer(text)]
    tests = [range(*found.span()) for found in _TESTS.finditer(text)]  # where && parts no commands
    function, body, depth = "", 0, 0
    for words in commands:
        if any(words[0].start in span for span in tests + patterns * (len(words) == 1)):
            continue
        written = [text[word.start : word.end] for word in words]
        lead = next((at for at, each in enumerate(written) if each not in _LEADS), len(words))
        if not function and words[lead:] and (found := _DEFINITION.match(text, words[lead].start)):
            function, body, depth = found[1] or found[2], found.end(), 1
        if not function:
            yield "", words
            continue
        depth += sum(word.start >= body for word, each in zip(words, written, strict=True) if each == "{")
        depth -= written[0] == "}"
        yield function, [word for word in words if word.start >= body]
        function = function if depth else ""
    if function:
        raise ShellSyntaxError("a function is never closed", body)
