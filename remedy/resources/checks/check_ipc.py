from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field

from remedy.common.errors import CannotTell
from remedy.formats.shell import logind
from remedy.job.found import REPORTED
from remedy.node.outcomes import Planned
from remedy.node.paths import account_of
from remedy.node.reads import Account, Command, Identity, Read
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.job_resource import Lack, settle
from remedy.resources.types import Line, OneOrMore

_CAUSE = "ipc-removed"
# Without pam_systemd a login is no session, as on many a Slurm node.
_SURVEY = f"""{logind.FUNCTIONS}
mark='[{logind.MARK[0]}]{logind.MARK[1:]}'  # spelt so as not to find this script
u=$(id -u -- "${{1:-${{SUDO_UID:-$(id -u)}}}}") && removes && cd /etc/pam.d || exit 0
grep -qs '^[^#]*pam_systemd' sshd *-session *-auth system-* || exit 0
echo removes yes
segments | head -n 1 | sed 's/^/segment /'
for p in $(outside); do
    p=${{p%/*}}
    grep -qsE ' /(dev/shm/|SYSV)' $p/maps && echo "job $(cat $p/comm) (pid ${{p##*/}})" && break
done
processes cgroup | sessions | sed 's/^/session /'
processes cmdline | xargs -r grep -l "$mark" | sed s/cmdline/cgroup/ | sessions | sed 's/^/own /'
"""


class CheckIpc(Resource):
    """```yaml
    - name: A logout does not take a job's shared memory
      check_ipc: {user: [ops, train]}
    ```

    With `RemoveIPC=yes`, logind removes an account's shared memory and semaphores when its last login ends,
    though a job that a service or Slurm started may still use them. The check fails where such a process has
    shared memory mapped now, or where segments belong to no login. Otherwise it gives advice. It is silent
    for system users, accounts that linger, and nodes whose logins logind does not track.
    """

    nature: ClassVar = "probe"
    reported: ClassVar = REPORTED

    user: OneOrMore[Line] = Field([], description="The accounts that run jobs. Default: the login user.")

    @property
    def _users(self) -> list[str | None]:
        return [*dict.fromkeys(self.user)] or [None]

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from map(Account, self._users)
        yield from map(_survey, self._users)

    def plan(self, node: View) -> Iterator[Planned | Resource]:
        return settle(node, self._lacks(node))

    def _lacks(self, node: View) -> Iterator[Lack]:
        node.load(self.reads(node))
        faults, exposed = [], []
        for user in self._users:
            account, ran = account_of(node, user), node.get(_survey(user))
            if ran.timed_out or ran.missing:
                raise CannotTell(f"logind could not be asked: {ran.complaint}")
            found: dict[str, set[str]] = {}
            for line in ran.stdout.splitlines():
                kind, _, what = line.partition(" ")
                found.setdefault(kind, set()).add(what)
            # A segment may be that of a job in a session, which keeps it.
            in_session = found.get("session", set()) - found.get("own", set())
            if found and node.get(Identity()).uid not in (0, account.uid):
                raise CannotTell(f"only root can see the jobs of {account.name}: say `become: true`")
            if at_stake := found.get("job") or (not in_session and found.get("segment")):
                faults.append(
                    f"logind removes the shared memory of {account.name} at its next logout, and "
                    f"{min(at_stake)} is outside any login; {_cure(account.name)}"
                )
            elif found:
                exposed.append(account.name)
        yield from (Lack(_CAUSE, message) for message in faults)
        if exposed and not faults:
            message = "a logout would remove the shared memory of a job that a service or Slurm starts"
            yield Lack(_CAUSE, f"{message}; {_cure(' '.join(exposed))}", grade="advice")


def _survey(user: str | None) -> Command:
    return Command(("/bin/sh", "-c", _SURVEY, "check_ipc", user or ""))


def _cure(users: str) -> str:
    return f"run `loginctl enable-linger {users}`, or set RemoveIPC=no in /etc/systemd/logind.conf"


RESOURCE = CheckIpc
