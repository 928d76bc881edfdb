"""The SSH connection that remedy came in by."""

from __future__ import annotations

from remedy.formats.firewall.regions import Box
from remedy.formats.firewall.spans import addresses, ports
from remedy.node.reads import Command
from remedy.node.view import View

# sudo drops SSH_CONNECTION, but the processes above it still have it.
_FIND = Command(
    (
        "sh",
        "-c",
        r"""
        process=$PPID
        while [ "${process:-0}" -gt 1 ]; do
            tr '\0' '\n' <"/proc/$process/environ" | grep '^SSH_CONNECTION=' && exit
            process=$(sed -n 's/^PPid:[^0-9]*//p' "/proc/$process/status")
        done
        """,
    )
)


def own_connection(node: View) -> Box | None:
    """The address that the node sees it come from, and the node's port."""
    try:
        client, _, _, port = node.get(_FIND).stdout.partition("=")[2].split()
        return addresses([client.partition("%")[0].removeprefix("::ffff:")]), ports([port])
    except ValueError:
        return None
