"""The `firewall` resource. One module a back end; `planning` decides, and `survey` finds what filters."""

from remedy.resources.fixes.firewall import firewalld, iptables, nftables, ufw
from remedy.resources.fixes.firewall.resource import Firewall

# A rollback finds the back ends' targets by importing this package.
__all__ = ["RESOURCE", "firewalld", "iptables", "nftables", "ufw"]

RESOURCE = Firewall
