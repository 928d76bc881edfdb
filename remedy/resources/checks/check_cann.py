from __future__ import annotations

import re

from remedy.common.errors import TaskError
from remedy.facts import ascend
from remedy.job.cann import cann_version
from remedy.job.found import Unread
from remedy.job.site import site_of
from remedy.node.view import View
from remedy.resources.shared.vendor_check import Fault, Findings, VendorCheck

OLDEST = [5, 0, 4]
_CAUSE = "cann-version-mismatch"


class CheckCann(VendorCheck):
    """```yaml
    - name: All nodes use one CANN
      check_cann: {group: ascend}
    ```

    The CANN that jobs use is 5.0.4 or newer, and the same on every node. What counts is the one in force in
    the named training containers, else in the training accounts' shells, else the installed one.
    """

    def findings(self, node: View) -> Findings:
        try:
            version = _version(node)
        except TaskError as error:
            yield Unread(f"CANN's version was not looked at: {error}")
            return
        if [int(number) for number in re.findall(r"\d{1,9}", version)] < OLDEST:
            yield Fault(_CAUSE, f"CANN is {version}; HCCL across nodes needs 5.0.4 or newer")
        yield from self.compared(node, "CANN", _version, _CAUSE, "use one release on all")


def _version(node: View) -> str:
    places = [place for place in site_of(node).npu_places if not place.container or place.container.named]
    for group in ([each for each in places if each.container], places):
        if versions := sorted(set(filter(None, map(cann_version, group)))):
            return " and ".join(versions)
    facts = ascend.cann_facts(node)
    if not facts["cann_version"]:
        hint = "; training_containers names a container to look in" * bool(site_of(node).roster.trainers)
        raise TaskError(facts["cann_unknown"] + hint)
    return str(facts["cann_version"])


RESOURCE = CheckCann
