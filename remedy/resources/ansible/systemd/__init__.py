"""systemd's units: running, enabled, masked."""

from remedy.resources.ansible.systemd.resource import Systemd

RESOURCE = Systemd
