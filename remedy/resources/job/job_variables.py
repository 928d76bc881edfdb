from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

from pydantic import Field

from remedy.formats.config.port_ranges import parse_ports
from remedy.job.containers import NOT_NAMED
from remedy.job.libraries import HCCL_IFNAME, HCCL_IP
from remedy.job.places import Place, by_owner, where
from remedy.job.site import Site
from remedy.node.view import View
from remedy.resources.shared.job_resource import Lack, LocalResource
from remedy.resources.shared.place_changes import set_variables

XCCL_BACKEND, DEADLINE = "PADDLE_XCCL_BACKEND", "FLAGS_rpc_deadline"
PADDLE_DEADLINE, LONG_DEADLINE = 180_000, 300_000  # milliseconds


def _between(low: int, high: int) -> Callable[[str], bool]:
    return lambda text: bool(re.fullmatch(r"[0-9]{1,9}", text)) and low <= int(text) <= high


def _is_port_range(text: str) -> bool:
    try:
        return text == "auto" or bool(parse_ports(text))
    except ValueError:
        return False


# What HCCL accepts, in a test and in words; and its default.
_HCCL: Mapping[str, tuple[Callable[[str], bool], str, str]] = {
    # More than a card's memory is a count of bytes.
    "HCCL_BUFFSIZE": (_between(1, 65535), "a whole number of MiB", "200"),
    "HCCL_CONNECT_TIMEOUT": (_between(120, 7200), "120 to 7200", "120"),
    "HCCL_IF_BASE_PORT": (_between(1024, 65520), "1024 to 65520", "60000"),
    "HCCL_WHITELIST_DISABLE": (_between(0, 1), "0 or 1", "1"),
    "HCCL_HOST_SOCKET_PORT_RANGE": (_is_port_range, "ports, ranges or auto", "60000-60031"),
}


class JobVariables(LocalResource):
    """```yaml
    - name: HCCL accepts its variables
      job_variables: {of: hccl}
    ```

    Corrects a library's variables in the places that use it, shells and named training containers alike.
    """

    of: Literal["hccl", "paddle-npu", "paddle-ps"] = Field(
        description="`hccl`: a value that HCCL would refuse gives way to its default, and `hccl_env` holds. "
        "`paddle-npu`: a Paddle before 3.3 has `PADDLE_XCCL_BACKEND`. "
        "`paddle-ps`: no `FLAGS_rpc_deadline` is below Paddle's own."
    )

    def lacks(self, node: View, site: Site) -> Iterator[Lack]:
        rule = {"hccl": _of_hccl, "paddle-npu": _of_paddle_npu, "paddle-ps": _of_paddle_ps}[self.of]
        for places in by_owner(site.places if self.of == "paddle-ps" else site.npu_places):
            yield from rule(node, site, places)


def _of_hccl(node: View, site: Site, places: Sequence[Place]) -> Iterator[Lack]:
    wished, trainer = site.settings.hccl_env, places[0].container
    for name, (accepts, words, default) in _HCCL.items():
        wrong = [each for each in places if each.variables.get(name) and not accepts(each.variables[name])]
        if wrong and (name not in wished or (trainer and not trainer.named)):
            message = (
                f"{where(wrong)}, HCCL would refuse {name}={wrong[0].variables[name]:.40}: it takes {words}"
            )
            sound = [each.variables[name] for each in places if each not in wrong and name in each.variables]
            value = sound[0] if sound else default if trainer else None
            yield Lack("hccl-env", message, set_variables(node, site, wrong, {name: value}))
    for name, value in wished.items() if not trainer or trainer.named else ():
        if name in _HCCL and not _HCCL[name][0](value):
            yield Lack(
                "hccl-env",
                f"hccl_env has {name}={value:.40}, which HCCL would refuse: it takes {_HCCL[name][1]}",
            )
        elif name not in (HCCL_IFNAME, HCCL_IP) and (
            wrong := [each for each in places if each.variables.get(name) != value]
        ):
            message = f"{where(wrong)}, {name} is not as in hccl_env"
            yield Lack("hccl-env", message, set_variables(node, site, wrong, {name: value}), "wish")


def _of_paddle_npu(node: View, site: Site, places: Sequence[Place]) -> Iterator[Lack]:
    version, trainer = places[0].frameworks.get("paddle"), places[0].container
    no_longer_reads_it = [int(number) for number in re.findall(r"\d{1,9}", version or "")] >= [3, 3]
    if no_longer_reads_it or not (
        wrong := [each for each in places if each.variables.get(XCCL_BACKEND) != "npu"]
    ):
        return
    message = f"{where(wrong)}, Paddle cannot use several NPUs without {XCCL_BACKEND}=npu"
    if not trainer or trainer.named:
        cure = set_variables(node, site, wrong, {XCCL_BACKEND: "npu"})
        yield Lack("xccl-backend-unset", message, cure, "latent" if version is None else "fault")
    elif version is not None:
        yield Lack("xccl-backend-unset", f"{message}; {NOT_NAMED}", None, "advice")


def _of_paddle_ps(node: View, site: Site, places: Sequence[Place]) -> Iterator[Lack]:
    is_short = _between(0, PADDLE_DEADLINE - 1)
    trainer = places[0].container
    if (wrong := [each for each in places if is_short(each.variables.get(DEADLINE, ""))]) and (
        not trainer or trainer.named
    ):
        message = f"{where(wrong)}, {DEADLINE} is below Paddle's own {PADDLE_DEADLINE} ms"
        yield Lack("rpc-deadline", message, set_variables(node, site, wrong, {DEADLINE: str(LONG_DEADLINE)}))


RESOURCE = JobVariables
