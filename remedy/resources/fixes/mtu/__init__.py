"""An interface's MTU: in the kernel under a watchdog, and then in the files of whatever sets it at boot."""

from remedy.resources.fixes.mtu.resource import Mtu

RESOURCE = Mtu
