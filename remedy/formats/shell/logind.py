"""Shell text that tells what logind's `RemoveIPC` would take from an account.

When an account's last session ends, logind removes its shared memory, semaphores and message queues, also
those of jobs that a service or Slurm started. The text travels through a login shell of any family, so it is
one line with no single quote, backslash or exclamation mark. Its functions are about the uid in `$u`.
"""

from collections.abc import Sequence

MARK = "remedy-login"  # on the command line of a process in each of remedy's sessions


def _one_line(script: str) -> str:
    return " ".join(script.split())


FUNCTIONS = _one_line(
    """
    removes() {
        [ $u -gt 999 ] && [ -d /run/systemd/seats ] || return;
        [ -e "/var/lib/systemd/linger/$(id -un $u)" ] && return 1;
        c=/etc/systemd/logind.conf;
        { echo =yes; grep ^#RemoveIPC $c; grep -h "^ *RemoveIPC" $c $c.d/*.conf;
          loginctl show-session -p RemoveIPC; } | tail -n 1 | grep -qiE "= *(y|t|on|1)"; };
    segments() {
        find /dev/shm /dev/mqueue -mindepth 1 -maxdepth 2 -uid $u;
        grep -lE "^( *[^ ]+ +){7}$u " /proc/sysvipc/shm /proc/sysvipc/msg;
        grep -lE "^( *[^ ]+ +){4}$u " /proc/sysvipc/sem; };
    processes() {
        for p in $(find /proc -maxdepth 1 -uid $u -name "[0-9]*"); do
            [ $p/ns/ipc -ef /proc/$$/ns/ipc ] && echo $p/$1; done; };
    outside() {
        processes cgroup | xargs -r grep -L user-$u.slice |
            xargs -r grep -LxF "$(grep -m 1 -E "^0::|name=systemd" /proc/$$/cgroup)"; };
    sessions() { xargs -r grep -ho "user-$u.slice/session-.*scope" | sort -uV; };
    """
)

# A session lasts while any process is in it. Of those that are open, the first has the duty: a later one's
# end removes nothing, and so keepers do not pile up.
_KEEPER = _one_line(
    """
    u=$(id -u);
    [ $u -gt 999 ] || exit;
    while { segments; outside; } | grep -q . && removes &&
        [ "$(processes cgroup | sessions | head -n 1)" = "$(echo /proc/$$/cgroup | sessions)" ];
    do sleep 30; done
    """
)

# Runs the command in "$@". Whatever ends it, a keeper then holds the session open while jobs need it.
_KEEPING = _one_line(
    """
    [ -n "$XDG_SESSION_ID" ] || { shift; exec "$@"; };
    keeper=$1; shift; trap : HUP; "$@"; status=$?;
    trap "" HUP; cd /; /bin/sh -c "$keeper" "$0" </dev/null >/dev/null 2>&1 &
    exit $status
    """
)


def keeping_segments(argv: Sequence[str]) -> tuple[str, ...]:
    """A login's command, such that the logout after it removes nothing."""
    return "/bin/sh", "-c", _KEEPING, MARK, f"{FUNCTIONS} {_KEEPER}", *argv
