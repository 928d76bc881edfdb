"""System packages, services, and the ids of accounts."""

from __future__ import annotations

import re
import sys
from functools import lru_cache

from remedy.common.escapes import printable
from remedy.comparison.readers.base import KEPT, Values, reader
from remedy.facts.devices import output_of
from remedy.node.reads import Command, Contents, Matches
from remedy.node.view import View

# Where there is no database, rpm would make one.
_PACKAGES = Command(
    (
        "sh",
        "-c",
        r"""
for db in /usr/lib/sysimage/rpm /var/lib/rpm; do
  if { [ -s $db/rpmdb.sqlite ] || [ -s $db/Packages ] || [ -s $db/Packages.db ]; }; then
    rpm --dbpath $db -qa --nodigest --nosignature --qf 'installed %{NAME} %{VERSION}-%{RELEASE}\n' || exit
    break
  fi
done
[ ! -s /var/lib/dpkg/status ] || exec dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n'
""",
    ),
    cwd="/",
)
_ENABLED = Matches("/etc/systemd/system/*.wants/*.service")
_STARTED = Matches("/run/systemd/units/invocation:*.service")
# Other services come and go with timers and logins.
_DAEMON = re.compile(
    r"nvidia-|docker\.|containerd\.|firewalld\.|ufw\.|nftables\.|iptables\.|slurmd|munge|openibd|chrony|ntpd?\."
    r"|systemd-timesyncd|irqbalance|tuned\.|sssd\.|autofs|kubelet"
)
_USERS, _GROUPS = Contents("/etc/passwd"), Contents("/etc/group")
_FIRST_ORDINARY_ID = 1000  # those below follow the order in which packages were installed
_SHARED_ACCOUNTS = ("slurm", "munge", "HwHiAiUser")


@lru_cache(KEPT)
def packages_in(listing: str) -> Values:
    versions: dict[str, set[str]] = {}
    for state, name, version in re.findall(r"^(\S+) (\S+) (\S+)$", printable(listing), re.M):
        if state not in ("config-files", "not-installed") and name != "gpg-pubkey":
            versions.setdefault(name, set()).add(version if state == "installed" else f"{version} ({state})")
    return {sys.intern(name): sys.intern(", ".join(sorted(each))) for name, each in versions.items()}


@reader("services")
def _services(node: View) -> Values:
    node.load([_ENABLED, _STARTED])
    enabled = {path.rpartition("/")[2] for path in node.get(_ENABLED)}
    started = {path.partition(":")[2] for path in node.get(_STARTED)}
    found = dict.fromkeys(enabled, "enabled")
    for name in filter(_DAEMON.match, enabled | started):
        found[name] = f"{found.get(name, 'not enabled')}, {'active' if name in started else 'inactive'}"
    return {printable(name.removesuffix(".service")): state for name, state in found.items()}


@reader("accounts", kind="local")
def _accounts(node: View) -> Values:
    node.load([_USERS, _GROUPS])
    return _parsed_accounts(node.get(_USERS) or "", node.get(_GROUPS) or "")


@lru_cache(KEPT)
def _parsed_accounts(users: str, groups: str) -> Values:
    def rows(table: str) -> list[tuple[str, str, str]]:
        found = re.findall(r"^([^:\s#]+):[^:\n]*:(\d{1,10}):(\d*)", printable(table), re.M)
        return [row for row in found if int(row[1]) >= _FIRST_ORDINARY_ID or row[0] in _SHARED_ACCOUNTS]

    found = {name: ids(uid, gid) for name, uid, gid in rows(users)}
    own = {(name, gid) for name, _, gid in rows(users)}  # a user's own group is told with the user
    return found | {f"group {name}": f"gid {gid}" for name, gid, _ in rows(groups) if (name, gid) not in own}


def ids(uid: object, gid: object) -> str:
    return f"uid {uid}, gid {gid}"


READERS = (
    reader("packages")(lambda node: packages_in(output_of("the package manager", node.get(_PACKAGES)))),
    _services,
    _accounts,
)
