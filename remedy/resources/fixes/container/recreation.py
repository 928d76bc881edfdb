"""The steps that put a new container in the place of an old one, each with its way back.

Every undo may run where its step did not, and twice. So the old container is addressed by its id, the new one
by a spare name that only this change uses, and whatever has the real name is touched only if it bears this
change's label. Nothing that has run, or was written to, is deleted.

A restart policy is set only on a stopped container: with runc before 1.0, an update of a running one takes
away the GPUs that NVIDIA's hook gave it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct
from msgspec.structs import astuple, replace

from remedy.facts.container_engines import Docker
from remedy.formats.container.activity import COMMAND_COLUMN, SLEEP, STATE_COLUMN, Process, at_rest
from remedy.formats.container.inspect import (
    CHANGE_LABEL,
    IMAGE_LABEL,
    REPLACES_LABEL,
    SNAPSHOT_LABEL,
    SNAPSHOTS,
    WHOLE_LABEL,
    Container,
)
from remedy.formats.container.settings import ContainerSettings
from remedy.node.changes import Change, Step
from remedy.node.reads import Call, Command, Request
from remedy.node.view import View
from remedy.resources.fixes.container import activity, blueprint, holds, namespaces
from remedy.resources.fixes.container.blueprint import NO_RESTART, Json
from remedy.resources.fixes.container.interfaces import Attachments
from remedy.resources.fixes.container.layer import WritableLayer, amount, layer_of
from remedy.resources.fixes.container.start_files import FileEdit, StartFiles
from remedy.resources.fixes.container.state import Recipe

COPY_SECONDS = 4 * 3600  # a commit or a pull may move hundreds of gigabytes
CALL_SECONDS = 300
IDLE_GRACE = 2  # seconds from SIGTERM to SIGKILL, where nothing is at work
SETTLE_SECONDS = 1.0  # how long the new container must have stayed up, unless it is seen at rest
PASSING_SECONDS = 3  # how long to wait for a health check or a short `docker exec` to go

Condition = dict[str, Any]


class Temper(Struct, frozen=True):
    """How the old container behaves, and so the new one. A grace of None is the container's own."""

    grace: int | None  # as it is now
    later_grace: int | None  # whatever it may be doing by the time of a rollback
    resting: Sequence[str] = ()  # the commands that it runs once its start is over

    @classmethod
    def of(cls, old: Container, running: Sequence[Process], is_idle: bool) -> Temper:
        first = next((process for process in running if process.pid == old.pid), None)
        if first and first.only_waits:
            return cls(0, 0, at_rest([first]))
        if not is_idle:
            return cls(None, None)
        is_deaf = first and first.is_deaf_shell and old.config.get("StopSignal") in (None, "", "SIGTERM")
        return cls(0 if is_deaf else IDLE_GRACE, None, at_rest(running))


class Recreation:
    def __init__(self, node: View, docker: Docker, name: str, old: Container | None) -> None:
        self.node, self.docker, self.name, self.old = node, docker, name, old
        # A run may recreate one container twice, with a command in between.
        self.stamp = node.fleet.run_id + (f"-{old.id[:6]}" if old else "")
        self.spare = f"{name}-remedy-new-{self.stamp}"
        self.is_ours = self._holds(name, same=[(("Config", "Labels", CHANGE_LABEL), self.stamp)])

    def from_image(self, recipe: Recipe, settings: ContainerSettings) -> Change:
        labels = {CHANGE_LABEL: self.stamp, REPLACES_LABEL: "", WHOLE_LABEL: ""}
        body = blueprint.fresh(recipe) | {"Labels": labels}
        blueprint.add_settings(body, settings)
        steps, notes = [], []
        if self.docker.ask(self.node, self.docker.image(recipe.image)) is None:
            # The command line, since it knows the registry's credentials.
            pull = ("docker", "--host", f"unix://{self.docker.socket}", "pull", recipe.image)
            steps.append(Step(Command(pull, timeout=COPY_SECONDS).expecting()))
            notes.append(f"pulls {recipe.image}, which a rollback leaves")
        steps += [self._create(body), *self._take_over(Temper(IDLE_GRACE, IDLE_GRACE))]
        return Change(steps=tuple(steps), notes=tuple(notes))

    def with_more(self, added: ContainerSettings) -> Change:
        old, node = self.old, self.node
        assert old
        hold = holds.at_stake(node, self.docker, old, added)
        running = activity.processes(node, self.docker, old) or []
        temper = Temper.of(old, running, is_idle=not activity.work(node, self.docker, old))
        layer, files = layer_of(node, self.docker, old), StartFiles(node, self.docker, old)
        is_whole = isinstance(layer, WritableLayer) and not layer.stranded
        snapshot = f"{self.name[:64]}-{self.stamp}"

        networks = Attachments(node, self.docker, old, _stored_networks(node, old))
        endpoints = {each: networks.endpoints[each] for each in networks.by_create}
        body = blueprint.likeness(old, endpoints) | {"Image": f"{SNAPSHOTS}:{snapshot}"}
        body["Labels"] = old.labels | {
            CHANGE_LABEL: self.stamp,
            REPLACES_LABEL: ",".join([old.short_id, *old.forebears]),
            IMAGE_LABEL: old.original_image,
            SNAPSHOT_LABEL: snapshot,
            WHOLE_LABEL: f"{old.short_id},{old.labels.get(WHOLE_LABEL, '')}".rstrip(",") if is_whole else "",
        }
        blueprint.spare_volumes(body, layer.empty_volumes if isinstance(layer, WritableLayer) else ())
        blueprint.add_settings(body, added)
        aside = f"{self.name}-remedy-old-{self.stamp}"
        has_name = self._holds(old.id, same=[(("Name",), f"/{self.name}")])
        carry = Call("carry_attributes", {"socket": self.docker.socket, "old": old.id, "new": self.spare})
        restart = self._start(old.id, files.edits(), has_name)
        steps = (
            Step(self._unchanged(old)),
            *(self._still_idle(old, running) if running and not hold else ()),
            *([Step(self._stop(old.id, temper.grace), restart)] if old.is_up else []),
            *self._snapshot(old, snapshot),
            self._create(body),
            *([Step(carry)] if isinstance(layer, WritableLayer) and layer.is_open else []),
            *(() if added.network else self._attach(old, networks)),
            *self._retire(old, has_name),
            Step(
                self._rename(old.id, aside),
                self._rename(old.id, self.name, self._holds(old.id, same=[(("Name",), f"/{aside}")])),
            ),
            *self._take_over(temper, files.edits(added)),
            *(() if added.network else self._connect(self.name, networks.after_start, networks)),
        )
        return Change(steps=steps, notes=(*self._notes(old, added, layer), *files.notes(added)), hold=hold)

    def _unchanged(self, old: Container) -> Call:
        """A prompt may have stood between the plan and now."""
        same: list[tuple[tuple[str, ...], object]] = [(("Name",), f"/{self.name}")]
        same += [(("HostConfig", key), value) for key, value in old.host_config.items() if key != "Links"]
        if old.status != "restarting":
            same += [(("State", key), old.document["State"][key]) for key in ("Status", "StartedAt")]
            same += [(("NetworkSettings", "Networks"), old.networks)] if old.networks else []
        return self._require(self._holds(old.id, same), f"{self.name} has changed since the plan; run again")

    def _still_idle(self, old: Container, running: Sequence[Process]) -> Iterator[Step]:
        known = [re.escape(process.command) for process in running]
        commands = "|".join([*known, SLEEP, r".* <defunct>"])
        execs = "|".join(map(re.escape, old.document.get("ExecIDs") or ()))
        conditions: list[Condition] = [
            {
                "path": activity.top(self.docker, old.id).path,
                "like": [[["Processes", "*", COMMAND_COLUMN], commands]],
            },
            {"path": self.docker.inspection(old.id).path, "like": [[["ExecIDs", "*"], execs]]},
        ]
        complaint = f"{self.name} has become busy since the plan, and was left alone; run again"
        yield Step(self._require(conditions, complaint, patience=PASSING_SECONDS))
        yield Step(replace(activity.files_in_memory(self.node, self.docker, old), complaint=complaint).call())
        yield Step(replace(namespaces.KernelState.of(self.docker, old), complaint=complaint).call())

    def _retire(self, old: Container, has_name: list[Condition]) -> Iterator[Step]:
        if policy := _restart_policy(old.host_config):
            # Left on `always`, it would come back with the daemon and take the address.
            is_retired = self._holds(old.id, same=[(("HostConfig", "RestartPolicy", "Name"), "no")])
            back = self._set_policy(old.id, policy, has_name + is_retired)
            yield Step(self._set_policy(old.id, NO_RESTART), back)

    def _snapshot(self, old: Container, tag: str) -> Iterator[Step]:
        image = f"{SNAPSHOTS}:{tag}"
        config = blueprint.snapshot_config(
            old, self.docker.ask(self.node, self.docker.image(old.document["Image"]))
        )
        config["Labels"] = {IMAGE_LABEL: old.original_image, SNAPSHOT_LABEL: tag}
        # Its draft goes with it, and the old container keeps Docker from pruning further.
        # 409: the new container has run, and is kept.
        drop = self._call("DELETE", f"/images/{image}", (200, 404, 409), when=self._holds(old.id, same=[]))
        yield Step(self._commit(old.id, tag, config), drop)
        if config["Env"] != (old.config.get("Env") or []):
            # An image also records the container that it came from, values and all. So that one is a draft,
            # which loses the tag to the commit of a container without them. This adds no layer.
            blank = f"{self.name}-remedy-blank-{self.stamp}"
            create = self._call(
                "POST", f"/containers/create?name={blank}", (201,), blueprint.stand_in(old, image)
            )
            remove = self._call("DELETE", f"/containers/{blank}?v=1", (204, 404))
            yield from (Step(create, remove), Step(self._commit(blank, tag, config)), Step(remove))

    def _create(self, body: Json) -> Step:
        """With its restart policy, which Docker applies only once it has been started."""
        origin = self.old.id if self.old else ""
        return Step(
            self._call("POST", f"/containers/create?name={self.spare}", (201,), body),
            Call(
                "discard_container", {"socket": self.docker.socket, "container": self.spare, "origin": origin}
            ),
        )

    def _attach(self, old: Container, networks: Attachments) -> Iterator[Step]:
        first, who = blueprint.first_network(old), {"Container": self.spare}
        if first and first not in old.networks and first not in ("host", "none"):
            yield Step(self._call("POST", f"/networks/{quote(first, safe='')}/disconnect", (200,), who))
        yield from self._connect(self.spare, networks.before_start, networks)

    def _connect(self, container: str, names: Sequence[str], networks: Attachments) -> Iterator[Step]:
        for network in names:
            body = {"Container": container, "EndpointConfig": networks.endpoints[network]}
            yield Step(self._call("POST", f"/networks/{quote(network, safe='')}/connect", (200,), body))

    def _take_over(self, temper: Temper, edits: Sequence[FileEdit] = ()) -> Iterator[Step]:
        name, ours, old = self.name, self.is_ours, self.old
        if old:
            ours = ours + self._holds(old.id, same=[])  # with no way back, the new one had better stay
        yield Step(self._rename(self.spare, name), self._rename(name, self.spare, ours))
        there = self._require(ours, f"another container has taken the name {name}")
        restarts = {
            "path": self.docker.inspection(name).path,
            "like": [[["HostConfig", "RestartPolicy", "Name"], "(?!no$).+"]],
        }
        yield Step(there, self._set_policy(name, NO_RESTART, [*ours, restarts]))
        # Even one that is left stopped may be running by the time of a rollback.
        start = self._start(name, edits) if not old or old.is_up else there
        yield Step(start, self._stop(name, temper.later_grace, ours))
        if not old or old.has_processes:
            is_up = self._holds(name, same=[(("State", "Status"), "running"), (("RestartCount",), 0)])
            rests = self._rests(temper.resting)
            complaint = f"the new container ended at once; see `docker logs {self.spare}`"
            is_quicker = rests and temper.grace != temper.later_grace
            yield Step(
                self._require(is_up, complaint, delay=SETTLE_SECONDS, sooner=rests),
                self._stop(name, temper.grace, ours + rests) if is_quicker else None,
            )

    def _rests(self, commands: Sequence[str]) -> list[Condition]:
        """It runs these and nothing else, and all are asleep."""
        condition = {
            "path": activity.top(self.docker, self.name).path,
            "same": [[["Processes", row, COMMAND_COLUMN], command] for row, command in enumerate(commands)],
            "like": [[["Processes", "*", STATE_COLUMN], "S.*"], [["Processes", len(commands)], ""]],
            "may_answer": [500],  # to a container that ends meanwhile
        }
        return [condition] if commands else []

    def _notes(self, old: Container, added: ContainerSettings, layer: WritableLayer | str) -> Iterator[str]:
        yield "recreates it with its files and volumes; the old container stays, stopped, as the way back"
        if isinstance(layer, WritableLayer):
            yield f"the snapshot of its files takes {amount(layer.size)} of disk"
        yield from (f"{what} falls away" for what in blueprint.falling_away(old, added))
        npus = added.npus - old.settings.npus
        for other in self.docker.containers(self.node) if npus else ():
            if other.has_processes and npus & other.settings.npus:
                yield f"{other.name} has some of these NPUs too, and an NPU serves one container at a time"
                break
        if not old.has_processes or added.network:
            return
        for network, found in sorted(old.networks.items()):
            if found.get("IPAddress") and not (found.get("IPAMConfig") or {}).get("IPv4Address"):
                yield f"its address on the network {network} is dynamic, and may move"
        bindings = old.host_config.get("PortBindings") or {}
        for port, published in sorted((old.document["NetworkSettings"].get("Ports") or {}).items()):
            asked = [each.get("HostPort") or "0" for each in bindings.get(port) or [{}]]
            if published and any(number == "0" or "-" in number for number in asked):
                yield f"the node's port for {port} is a random one, and may move"

    def _holds(self, container: str, same: Sequence[tuple[tuple[str, ...], object]]) -> list[Condition]:
        return [{"path": self.docker.inspection(container).path, "same": [[list(at), it] for at, it in same]}]

    def _require(self, conditions: list[Condition], complaint: str, **timing: object) -> Call:
        arguments = {"socket": self.docker.socket, "conditions": conditions, "complaint": complaint}
        return Call("http_require", arguments | timing)

    def _call(
        self,
        method: str,
        path: str,
        ok: tuple[int, ...],
        body: Json | None = None,
        when: list[Condition] | None = None,
        timeout: float = CALL_SECONDS,
    ) -> Call:
        text = None if body is None else json.dumps(body)
        call = Request(self.docker.socket, path, method, text, timeout).expecting(*ok)
        return Call(call.op, call.arguments | {"when": when}) if when else call

    def _commit(self, container: str, tag: str, config: Json) -> Call:
        query = urlencode({"container": container, "repo": SNAPSHOTS, "tag": tag, "pause": 0})
        return self._call("POST", f"/commit?{query}", (201,), config, timeout=COPY_SECONDS)

    def _rename(self, container: str, name: str, when: list[Condition] | None = None) -> Call:
        return self._call("POST", f"/containers/{container}/rename?name={name}", (204,), when=when)

    def _start(self, container: str, edits: Sequence[FileEdit], when: Sequence[Condition] = ()) -> Call:
        arguments = {"socket": self.docker.socket, "container": container, "when": list(when)}
        return Call("start_container", arguments | {"edits": [list(astuple(edit)) for edit in edits]})

    def _stop(self, container: str, grace: int | None, when: list[Condition] | None = None) -> Call:
        """With no `grace`, the container's own stop timeout counts."""
        if grace == 0:  # one signal, where `stop` would send two; 409: it is not running
            return self._call("POST", f"/containers/{container}/kill", (204, 409), when=when)
        path = f"/containers/{container}/stop" + ("" if grace is None else f"?t={grace}")
        own = (self.old.config.get("StopTimeout") or 0) if self.old else 0
        return self._call("POST", path, (204, 304), when=when, timeout=CALL_SECONDS + max(own, 0))

    def _set_policy(self, container: str, policy: Json, when: list[Condition] | None = None) -> Call:
        return self._call("POST", f"/containers/{container}/update", (200,), {"RestartPolicy": policy}, when)


def with_policies_set_at_rest(calls: Sequence[Any]) -> list[Any]:
    """An undo from the first release sets restart policies ahead of the stop, and behind the start."""
    ordered = list(calls)
    for call in calls:
        container, _, verb = call[1].get("path", "").rpartition("/")
        if verb == "update":
            at = ordered.index(call)
            paths = [each[1].get("path", "").partition("?")[0] for each in ordered]
            if f"{container}/start" in paths[:at]:
                ordered.insert(paths.index(f"{container}/start"), ordered.pop(at))
            elif f"{container}/rename" in paths[at:]:
                ordered.insert(paths.index(f"{container}/rename", at) - 1, ordered.pop(at))
    return ordered


def _restart_policy(host_config: Json) -> Json | None:
    policy: Json = host_config.get("RestartPolicy") or {}
    return policy if policy.get("Name") not in (None, "", "no") else None


def _stored_networks(node: View, old: Container) -> Json | None:
    """None where the daemon's folder cannot be read."""
    try:
        (text,) = node.get(holds.daemon_record(old)).values()
        return dict(json.loads(text)["NetworkSettings"]["Networks"])
    except (ValueError, KeyError, TypeError):
        return None
