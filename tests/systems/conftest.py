"""Each test here runs once on each of the lab's systems: `./check -m slow tests/systems -k debian-11`."""

import pytest

from lab.systems import SYSTEMS
from tests.container.conftest import play  # noqa: F401
from tests.firewall.conftest import pair  # noqa: F401
from tests.shipped.conftest import job, leaves_alone, shell  # noqa: F401


# A virtual machine would take hours over these. It has cases of its own in tests/vm, each with a reboot.
@pytest.fixture(autouse=True, params=[name for name in SYSTEMS if name != "vm"])
def system(request, monkeypatch):
    """What `lab.start` starts. A test that needs what the system lacks is skipped."""
    chosen = SYSTEMS[request.param]
    needed = {word for mark in request.node.iter_markers("needs") for word in mark.args}
    if lacking := needed.intersection(chosen.lacks):
        pytest.skip(f"{chosen.name} runs no {' or '.join(sorted(lacking))}")
    monkeypatch.setenv("REMEDY_LAB_SYSTEM", chosen.name)
    return chosen
