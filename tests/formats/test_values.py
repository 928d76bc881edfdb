import pytest

from remedy.formats.firewall.openings import Openings
from remedy.node.files import File, FileState
from remedy.resources.ansible.modprobe import Load
from remedy.resources.fixes.mtu.live import InterfaceMtu


@pytest.mark.parametrize(
    ("value", "same", "other"),
    [
        (File("/a", "ops"), File("/a"), File("/b", "ops")),
        (FileState(mode=0o644, mtime=1, xattrs={}), FileState(mode=0o644), FileState(mode=0o600, mtime=1)),
        (InterfaceMtu("eth0", 5), InterfaceMtu("eth0"), File("eth0")),
        (Load(True, ("x=1",)), Load(True), Load(False, ("x=1",))),
        (Openings((), "a rule"), Openings(), ()),
    ],
)
def test_only_the_compared_fields_tell_values_apart(value, same, other):
    assert (value == same, value != same) == (True, False)
    assert (value == other, value != other) == (False, True)
    assert len({value, same, other}) == 2
