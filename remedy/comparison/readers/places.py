"""What a job finds in each place: variables, programs, Python packages, limits and its own nccl.conf."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from remedy.common.errors import TaskError
from remedy.common.escapes import printable
from remedy.comparison.guard import Hangs, SessionLimits
from remedy.comparison.readers.base import KEPT, Found, Reader, Values
from remedy.comparison.readers.files import file_values
from remedy.comparison.readers.software import ids
from remedy.comparison.secrets import masked_variables
from remedy.comparison.state import OF, Section, Subject, unread
from remedy.facts.limits import OWN_LIMITS
from remedy.facts.shell import shell_reads
from remedy.formats.shell.runtime import PRIVATE
from remedy.job import probe
from remedy.job.places import Kind, account_probes
from remedy.job.settings import settings_of
from remedy.node.reads import LOGIN, Account, Command, Identity, Ran, User
from remedy.node.view import View

KINDS: tuple[Kind, ...] = ("command", "prompt")
TOPICS = ("variables", "programs", "python", "limits", "files")
PROGRAMS = ("python", "python3", *probe.LAUNCHERS, "mpirun", "pdsh", "nvcc", "gcc")

_MARK = "\0remedy:"
# It imports nothing that start-up has not, and suits Python 2.
_LIST_PACKAGES = """
import os, sys
print("python-%d.%d.%d.dist-info" % sys.version_info[:3])
for folder in sys.path:
    if folder and os.path.isdir(folder):
        print("\\n".join(sorted(n for n in os.listdir(folder) if n.endswith(("-info", ".egg", ".egg-link")))))
"""
_SCRIPT = rf"""
say() {{ printf '\0remedy:%s %s\0' "$1" "$2"; }}
unset {probe.VARIABLE}
say start
say environment; cat /proc/self/environ /dev/null
say limits; while IFS= read -r line; do echo "$line"; done </proc/self/limits
for name in {" ".join(PROGRAMS)}; do say program $name; command -v $name; done
file=${{NCCL_CONF_FILE:-$HOME/.nccl.conf}}
[ ! -f "$file" ] || {{ say file; cat "$file"; }}
[ -z "$_REMEDY_INSIDE" ] || [ ! -f /etc/nccl.conf ] || {{ say shared; cat /etc/nccl.conf; }}
for python in "${probe.PYTHON}" python3 python; do
  command -v "$python" >/dev/null || continue
  say interpreter; command -v "$python"
  [ -z "$_REMEDY_LATER" ] || break
  say python; "$python" -Bc {shlex.quote(_LIST_PACKAGES)} </dev/null || say failed
  break
done
"""
# Those that a job's script may activate.
_ENVIRONMENTS = r"""
for root in ~/*env* ~/.venv ~/*conda* ~/*conda*/envs/* ~/*forge*/envs/* ~/.conda/envs/* \
  /opt/*conda*/envs/*; do
  set -- "$root"/lib/python3*/site-packages/*-info
  [ ! -e "$1" ] || { say packages "$root"; printf '%s\n' "$@"; }
done
"""
_END = "say end\n"
SCRIPTS = {"command": _SCRIPT + _ENVIRONMENTS + _END, "prompt": f"_REMEDY_LATER=1\n{_SCRIPT}{_END}"}
IN_CONTAINER = f"_REMEDY_INSIDE=1\n{_SCRIPT}{_END}"

_OF_THE_SESSION = re.compile(
    rf"(?i:{PRIVATE}).*|_|(?:OLD)?PWD|SHLVL|TERM|HISTFILE|HOST(?:NAME)?|MOTD_SHOWN|KRB5CCNAME|PS1|COLUMNS|LINES"
    r"|(?:SSH|SUDO|TMUX|XDG_SESSION|GPG)_\w+|XDG_RUNTIME_DIR|DISPLAY|INVOCATION_ID|JOURNAL_STREAM|TMUX"
    r"|\w*(?:_SESSION(?:_\w+)?|_PID|_MULTISHELL_PATH)"
)
# What may lead one program, such as a version manager's shim, to other packages.
_STEERS_PYTHON = re.compile(r"_*(?:PY|CONDA|VIRTUAL|UV_|ASDF|MISE|LD_|HOME=)")
_RANK = re.compile(r"(?:\w+_)?RANK(?:_ID)?|PADDLE_TRAINER_ID|SLURM_NODEID|(?:MS_NODE|VC_TASK)_(?:ID|INDEX)")
_LIMITS = {
    "cpu time": "cpu",
    "file size": "fsize",
    "data size": "data",
    "stack size": "stack",
    "core file size": "core",
    "processes": "nproc",
    "open files": "nofile",
    "locked memory": "memlock",
    "address space": "as",
    "pending signals": "sigpending",
    "msgqueue size": "msgqueue",
    "nice priority": "nice",
    "realtime priority": "rtprio",
}
_DISTRIBUTION = re.compile(
    r"([^/\n-]+)(?:-([^/\n-]+?))?(?:-py[^/\n]*)?\.(?:dist-info|egg(?:-info|-link)?)$", re.M
)


class Run(Struct, frozen=True):
    """What one run of the script printed, by the kind and the subject of each record."""

    records: Mapping[tuple[str, str], str]

    def of(self, kind: str) -> str | None:
        return self.records.get((kind, ""))

    def each(self, kind: str) -> dict[str, str]:
        return {subject: body for (of, subject), body in self.records.items() if of == kind}


def runs_in(output: str) -> list[Run]:
    """Those that got to their end. What start-up files print is passed over."""
    runs = []
    for text in output.split(f"{_MARK}start ")[1:]:
        records = (record.partition("\0") for record in text.split(_MARK)[1:])
        run = Run({(head.partition(" ")[0], head.partition(" ")[2]): body for head, _, body in records})
        runs += [run] * (run.of("end") is not None)
    return runs


def with_script(command: Command, script: str) -> Command:
    """A place's probe, which then runs another script."""
    return replace(command, env=tuple((dict(command.env) | {probe.VARIABLE: script}).items()))


def why_silent(ran: Ran) -> str:
    """Never its output, which a start-up file may have filled with secrets."""
    if ran.timed_out:
        return "the shell does not get through its start-up files"
    return "a start-up file exits" if ran.ok else f"the shell ends with status {ran.status}"


def place_sections(owner: str, kind: str, run: Run) -> dict[Subject, Section]:
    programs = {name: printable(path.strip()) for name, path in run.each("program").items() if path}
    files = {"~/.nccl.conf": run.of("file"), "/etc/nccl.conf": run.of("shared")}
    values = {
        "variables": _variables(run.of("environment") or ""),
        "programs": programs | dict.fromkeys(map(printable, run.each("packages")), "a Python environment"),
        "python": python_packages(run.of("python") or ""),
        "limits": limits_in(run.of("limits") or ""),
        "files": {
            name: value
            for path, text in files.items()
            if text is not None
            for name, value in file_values(path, text, private=False).items()
        },
    }
    found = {Subject(topic, owner, kind): Section(each) for topic, each in values.items()}
    if run.of("failed") is not None:
        found[Subject("python", owner, kind)] = unread("its Python does not start")
    for root, listing in run.each("packages").items():
        found[Subject("python", printable(root))] = Section(python_packages(listing))
    return found


@lru_cache(KEPT)
def _variables(environment: str) -> Values:
    pairs = (pair.partition("=") for pair in environment.split("\0"))
    kept = {name: value for name, _, value in pairs if name and not _OF_THE_SESSION.fullmatch(name)}
    return masked_variables(kept | dict.fromkeys(filter(_RANK.fullmatch, kept), "<own rank>"))


@lru_cache(KEPT)
def python_packages(listing: str) -> Values:
    """From the names of their folders. The first on the path is the one that is imported."""
    found: dict[str, str] = {}
    for name, version in _DISTRIBUTION.findall(printable(listing)):
        found.setdefault(sys.intern(re.sub(r"[_.]+", "-", name).lower()), sys.intern(version or "installed"))
    return found


def limits_in(table: str) -> dict[str, str]:
    rows = re.findall(r"^Max (\D+?) +(\d+|unlimited) +(\d+|unlimited)", table, re.M)
    return {
        _LIMITS[row]: soft if soft == hard else f"{soft}:{hard}" for row, soft, hard in rows if row in _LIMITS
    }


def readers(node: View) -> Iterator[Reader]:
    settings = settings_of(node)
    for user in settings.users:
        name = user or LOGIN
        yield Reader(partial(_account, user=user), [Subject("accounts", kind=name)])
        yield Reader(
            partial(_shells, user=user, python=settings.training_python),
            [Subject(topic, name) for topic in TOPICS],
        )


def _account(node: View, user: str | None) -> Found:
    """By the name service, which knows the accounts of a directory too."""
    values = {}
    if account := node.get(Account(user)):
        values = {"": ids(account.uid, account.gid), f"{OF}home": account.home, f"{OF}shell": account.shell}
        if (ran := node.get(Command(("id", "-Gn", "--", account.name), cwd="/"))).stdout:
            values[f"{OF}groups"] = " ".join(sorted(ran.stdout.split()))
        values = {account.name + key: printable(value) for key, value in values.items()}
    return {Subject("accounts", kind=user or LOGIN): Section(values)}


def _shells(node: View, user: str | None, python: str | None) -> Found:
    home = Hangs(f"~{user or LOGIN}/.bashrc")
    node.load([home, *shell_reads(user), OWN_LIMITS, SessionLimits()])
    if not (account := node.get(Account(user))):
        raise TaskError("there is no such account")
    found = {Subject(topic, account.name, kind): Section() for kind in KINDS for topic in TOPICS}
    try:
        if node.get(home):  # each shell would wait for it again
            raise TaskError(f"{account.home} does not answer")
        commands = {
            k: with_script(each, SCRIPTS[k]) for k, each in account_probes(node, user, python).items()
        }
        node.announce(commands.values())
        session = _session_limits(node, account)
        answers = {kind: node.get(command) for kind, command in commands.items()}
        runs = {kind: each[0] for kind, ran in answers.items() if (each := runs_in(ran.stdout))}
        if "prompt" in runs:
            runs["prompt"] = _with_packages(node, account, runs["prompt"], runs.get("command"))
    except TaskError as error:
        return dict.fromkeys(found, unread(error))
    # The shells start with the agent's limits, which are sudo's. They tell only what a start-up file sets.
    inherited = limits_in(node.get(OWN_LIMITS) or "")
    for kind, ran in answers.items():
        if kind not in runs:
            found |= {Subject(topic, account.name, kind): unread(why_silent(ran)) for topic in TOPICS}
            continue
        found |= place_sections(account.name, kind, runs[kind])
        seen = found[subject := Subject("limits", account.name, kind)].values
        found[subject] = Section({**session.values, **dict(seen.items() - inherited.items())}, session.unread)
    return found


def _with_packages(node: View, account: User, run: Run, known: Run | None) -> Run:
    """Starting Python is the dearest read, so it is not done again for a shell that has `known`'s Python."""

    def pairs(of: Run) -> list[str]:
        return [pair for pair in (of.of("environment") or "").split("\0") if "=" in pair]

    def python(of: Run) -> tuple[str, set[str]]:
        path = (of.of("interpreter") or "").strip()
        is_shim = "/shims/" in path  # it may fall back on the next in PATH
        return path, {each for each in pairs(of) if is_shim or _STEERS_PYTHON.match(each)}

    if not (path := python(run)[0]):
        return run
    if known and python(known) == python(run):
        listing, failed = known.of("python") or "", known.of("failed") is not None
    else:
        env = tuple((name, value) for name, _, value in (pair.partition("=") for pair in pairs(run)))
        ran = node.get(Command((path, "-Bc", _LIST_PACKAGES), account.name, env, clean_env=True))
        listing, failed = ran.stdout, not ran.ok
    return Run({**run.records, ("failed" if failed else "python", ""): listing})


def _session_limits(node: View, account: User) -> Section:
    agent = node.get(Identity())
    if account.name == agent.login and (table := node.get(SessionLimits())):
        return Section(limits_in(table))
    if account.uid == agent.uid:
        return Section(limits_in(node.get(OWN_LIMITS) or ""))
    ran = node.get(Command(("runuser", "-u", account.name, "--", "cat", OWN_LIMITS.path), cwd="/"))
    return Section(limits_in(ran.stdout)) if ran.ok else unread(f"cannot open a session: {ran.complaint}")
