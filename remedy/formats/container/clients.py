"""Which of Docker's clients hang on a container. Docker does not say, so it is inferred."""

from __future__ import annotations

import json
import re

from msgspec import Struct

from remedy.formats.container.inspect import Container

AGENT = "<remedy:"  # in the command line of remedy's agent
KEPT_EVENTS = 256  # by the daemon, of all its containers together
_WATCHER = re.compile(
    r"exporter|device-plugin|dcgm|cadvisor|telegraf|netdata|datadog|kubelet|cri-dockerd|traefik|promtail"
    r"|fluent|filebeat|metricbeat|zabbix",
    re.I,
)
_COMMAND_LINE = re.compile(r"(?:\S*/)?docker(?: -\S+(?: \S*[:/]\S*)?)*(?: container)? ([a-z]+)\b(.*)", re.S)
_WAITING_VERBS = ("run", "start", "attach", "wait", "cp", "commit", "export")


class Client(Struct, frozen=True):
    """Something that has a connection to Docker open."""

    command: str
    place: str  # "pid 7", or wherever else it is

    def __str__(self) -> str:
        cli = _COMMAND_LINE.match(self.command)
        what = f"docker {cli[1]}" if cli else self.command[:60] + "..." * bool(self.command[60:])
        return f"{what} ({self.place})"

    def hangs_on(self, container: Container) -> bool | None:
        """None where its command line does not tell."""
        if AGENT in self.command:
            return False
        cli = _COMMAND_LINE.match(self.command)
        if not cli or cli[1] in ("system", "compose"):  # `system dial-stdio` serves a client over SSH
            if _WATCHER.search(self.command):
                return False
            return any(map(container.is_called, re.findall(r"/containers/([\w.-]+)", self.command))) or None
        if cli[1] not in _WAITING_VERBS:
            return False
        if names := names_in_command(cli[1], cli[2]):
            return any(map(container.is_called, names))
        return None if container.config.get("AttachStdout") else False  # made by a `run` in the foreground


def names_in_command(verb: str, arguments: str) -> list[str]:
    """The containers that `docker VERB ARGUMENTS` makes, starts or works on."""
    if verb in ("run", "create"):
        return re.findall(r"--name[= \t]+[\"']?([\w.-]+)", arguments)[:1]
    return [word.strip("\"'").partition(":")[0] for word in arguments.split() if not word.startswith("-")]


def may_be_attached(container: Container, events: str) -> bool:
    """From the daemon's last events. A client that just goes away leaves none, so this errs towards yes."""
    lines = events.splitlines()
    attached = 0 if len(lines) < KEPT_EVENTS else None
    for event in map(json.loads, lines):
        if (event.get("Actor") or {}).get("ID") != container.id:
            continue
        if event["Action"] in ("create", "die"):
            attached = 0
        elif attached is not None:
            attached = max(0, attached + (event["Action"] == "attach") - (event["Action"] == "detach"))
    return attached != 0
