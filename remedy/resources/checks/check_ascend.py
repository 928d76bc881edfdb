from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from remedy.common.errors import TaskError
from remedy.common.hostlist import fold
from remedy.facts import ascend
from remedy.job.found import Unread
from remedy.node.outcomes import Note
from remedy.node.reads import Identity, Read
from remedy.node.view import View
from remedy.resources.shared.vendor_check import Fault, Findings, VendorCheck, known


class CheckAscend(VendorCheck):
    """```yaml
    - name: The firmware fits the driver, and all nodes have the same
      check_ascend: {topic: versions, group: ascend}
    ```

    Holds an Ascend node to one of the vendor's rules. In a comparison only the odd nodes fail. What cannot be
    read is a note. `register` gets `faults`, the ids that `remedy diagnose` has for what was found.
    """

    topic: Literal["chips", "versions", "links", "tls"] = Field(
        description="`chips`: every NPU is healthy. `versions`: the firmware fits the driver, and the group "
        "has one of each. `links`: every NPU's link is up, where jobs need it. `tls`: all NPUs have one TLS "
        "switch."
    )

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from ascend.FIRST_READS  # those of every topic, so that the next one needs a request less
        if self.topic == "chips":
            yield ascend.chips_command(node)

    def findings(self, node: View) -> Findings:
        topics = {"chips": _chips, "versions": self._versions, "links": self._links, "tls": self._tls}
        return topics[self.topic](node)

    def _versions(self, node: View) -> Findings:
        driver, firmware = ascend.driver_facts(node), ascend.firmware_facts(node)
        if firmware["firmware_compatible"] is False:
            ranges = " or ".join(" to ".join(ends) for ends in driver["firmware_ranges"] or ())
            yield Fault(
                "cann-version-mismatch",
                f"firmware {firmware['firmware_version']} does not fit driver {driver['driver_version']}"
                f"{ranges and f', which takes {ranges}'}; install the firmware of the driver's release",
            )
        elif firmware["firmware_compatible"] is None:
            why = driver["driver_unknown"] or firmware["firmware_unknown"] or "neither lists what it takes"
            yield Unread(f"cannot tell whether the firmware fits the driver: {why}")
        for what, look in (("the driver", _driver), ("the firmware", _firmware)):
            yield from self.compared(node, what, look, "cann-version-mismatch", "install one release on all")

    def _links(self, node: View) -> Findings:
        if self.is_alone(node):
            return
        facts = ascend.link_facts(node)
        if facts["links_unknown"]:
            yield Unread(f"the NPUs' links were not looked at: {facts['links_unknown']}")
        elif facts["links_down"]:
            down = f"the link of NPU {', '.join(map(str, facts['links_down']))} is down"
            cure = "check the cable, the optical module and the switch's port"
            if not self._is_one_super_pod(node):
                yield Fault("npu-links", f"{down}; {cure}")
            elif insisting := [
                n for n, does in self.of_group(node, ascend.insists_on_roce)[0].items() if does
            ]:
                why = f"{fold(insisting)} sets HCCL_INTER_HCCS_DISABLE, so HCCL needs it"
                yield Fault("npu-links", f"{down}, and {why}; unset that, or {cure}")

    def _is_one_super_pod(self, node: View) -> bool:
        """Servers that stand alone may all name the same pod, but then their chips' ids repeat."""
        if not _super_pod(node):
            return False
        found, _ = self.of_group(node, _super_pod)
        chips = [chip for each in found.values() for chip in each]
        return all(found.values()) and len({pod for pod, _ in chips}) == 1 and len(set(chips)) == len(chips)

    def _tls(self, node: View) -> Findings:
        facts = ascend.tls_facts(node)
        cure = "set every NPU alike with hccn_tool's `-tls`; the vendor advises on"
        if facts["tls_state"] == "mixed":
            off = ", ".join(device for device, on in facts["tls"].items() if not on)
            yield Fault("tls-mismatch", f"TLS is off on NPU {off} and on for the others; {cure}")
        elif facts["tls_unknown"] and self.is_alone(node):
            yield Unread(f"the TLS switches were not looked at: {facts['tls_unknown']}")
        else:
            yield from self.compared(node, "the NPUs' TLS switch", _tls, "tls-mismatch", cure)


def _chips(node: View) -> Findings:
    facts = ascend.chip_facts(node)
    if not ascend.device_numbers(node):
        yield Fault("device-fault", "there is no /dev/davinciN; load or install the driver, and read `dmesg`")
    elif facts["chips_unknown"] and not node.get(ascend.NPU_SMI):
        yield Unread("the chips' health was not looked at: npu-smi is not installed")
    elif facts["chips_unknown"] and node.get(Identity()).uid:
        yield Unread(f"the chips' health was not looked at: {facts['chips_unknown']}; say `become: true`")
    elif facts["chips_unknown"]:
        yield Fault("device-fault", f"{facts['chips_unknown']}; read `dmesg`, and load the driver again")
    else:
        cure = "`npu-smi info -t health -i NPU -c CHIP` gives the cause"
        # Warning is the lowest of the vendor's three levels of alarm, and jobs run on such a chip.
        minor = [chip for chip in facts["unhealthy"] if chip["health"].lower() == "warning"]
        if grave := [chip for chip in facts["unhealthy"] if chip not in minor]:
            yield Fault("device-fault", f"{_named(grave)}; {cure}; reset or replace the card")
        if minor:
            yield Note(f"{_named(minor)}; {cure}")


def _named(chips: list[dict[str, Any]]) -> str:
    return "; ".join(f"NPU {chip['npu']} chip {chip['chip']}: {chip['health']}" for chip in chips)


def _driver(node: View) -> str:
    return known(ascend.driver_facts(node), "driver_version", "driver_unknown")


def _firmware(node: View) -> str:
    return known(ascend.firmware_facts(node), "firmware_version", "firmware_unknown")


def _tls(node: View) -> str:
    return known(ascend.tls_facts(node), "tls_state", "tls_unknown")


def _super_pod(node: View) -> list[tuple[str, str]]:
    """Each chip's super pod and its id there; nothing where the node is in none, or does not tell."""
    with suppress(TaskError):
        chips = ascend.read_chips(node).chips
        if ascend.is_a3(chips):
            return list(ascend.super_pod(node, chips, [chip.device for chip in chips]).values())
    return []


RESOURCE = CheckAscend
