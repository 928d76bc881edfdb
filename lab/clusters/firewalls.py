"""One firewall, as each of five back ends spells it."""

from dataclasses import dataclass, field

from lab.node import LabNode

BANNED_PORT = 2375


@dataclass
class Firewall:
    backend: str
    closed: bool = True  # to all but SSH, `sources` and `ports`
    sources: list[str] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)  # N or N-M
    rejects: bool = False
    ban: bool = False  # of BANNED_PORT, for everyone


def start_firewall(node: LabNode, firewall: Firewall) -> None:
    BACKENDS[firewall.backend](node, firewall)


def add_marks(node: LabNode) -> None:
    """What Calico and the kubelet leave: a drop of a mark that no packet of a job has."""
    node.run("""set -e
        iptables -t mangle -A PREROUTING -j MARK --set-xmark 0x0/0xf0000
        iptables -I INPUT -m mark --mark 0x8000/0x8000 -j DROP
    """)


def drop_outgoing(node: LabNode, addresses: list[str]) -> None:
    for address in addresses:
        node.run(f"ip{'6' * _is_ipv6(address)}tables -I OUTPUT -d {address} -p tcp --syn -j DROP")


def _is_ipv6(address: str) -> bool:
    return ":" in address


def _iptables(node: LabNode, firewall: Firewall) -> None:
    for ipv6 in (False, True):
        rules = [f"-p tcp --dport {BANNED_PORT} -j DROP"] * firewall.ban
        if firewall.closed:
            admitted = [
                *("-i lo", "-m conntrack --ctstate RELATED,ESTABLISHED"),
                "-p ipv6-icmp" if ipv6 else "-p icmp",
                *(f"-p tcp --dport {port.replace('-', ':')}" for port in ("22", *firewall.ports)),
                *(f"-s {source}" for source in firewall.sources if _is_ipv6(source) == ipv6),
            ]
            rules += [f"{match} -j ACCEPT" for match in admitted] + ["-j REJECT"] * firewall.rejects
        policy = "DROP" if firewall.closed and not firewall.rejects else "ACCEPT"
        lines = ["*filter", f":INPUT {policy} [0:0]", *(f"-A INPUT {rule}" for rule in rules), "COMMIT", ""]
        program = f"ip{'6' * ipv6}tables{'-legacy' * (firewall.backend == 'legacy')}-restore"
        node.run([program, "--noflush", "--wait"], input="\n".join(lines))


def _nftables(node: LabNode, firewall: Firewall) -> None:
    policy = "drop" if firewall.closed and not firewall.rejects else "accept"
    rules = [f"type filter hook input priority filter; policy {policy};"]
    rules += [f"tcp dport {BANNED_PORT} drop"] * firewall.ban
    if firewall.closed:
        admitted = [
            *('iifname "lo"', "ct state established,related", "meta l4proto { icmp, ipv6-icmp }"),
            f"tcp dport {{ {', '.join(['22', *firewall.ports])} }}",
            *(f"ip{'6' * _is_ipv6(source)} saddr {source}" for source in firewall.sources),
        ]
        rules += [f"{match} accept" for match in admitted] + ["reject"] * firewall.rejects
    body = "".join(f"\t\t{rule}\n" for rule in rules)
    node.write(
        "/etc/nftables.conf", f"flush ruleset\n\ntable inet filter {{\n\tchain input {{\n{body}\t}}\n}}\n"
    )
    node.run("nft -f /etc/nftables.conf")


def _ufw(node: LabNode, firewall: Firewall) -> None:
    commands = [f"deny {BANNED_PORT}/tcp"] * firewall.ban
    if firewall.closed:
        commands += [f"allow {port.replace('-', ':')}/tcp" for port in ("22", *firewall.ports)]
        commands += [f"allow from {source}" for source in firewall.sources]
        commands += ["default reject incoming"] * firewall.rejects
    else:
        commands.append("default allow incoming")
    node.run(" && ".join(f"ufw {command}" for command in (*commands, "--force enable")))


def _firewalld(node: LabNode, firewall: Firewall) -> None:
    entries = ['<service name="ssh"/>', *(f'<port port="{port}" protocol="tcp"/>' for port in firewall.ports)]
    for source in firewall.sources:
        family = "ipv6" if _is_ipv6(source) else "ipv4"
        entries.append(f'<rule family="{family}"><source address="{source}"/><accept/></rule>')
    entries += [f'<rule><port port="{BANNED_PORT}" protocol="tcp"/><drop/></rule>'] * firewall.ban
    target = "" if firewall.closed else ' target="ACCEPT"'
    body = "".join(f"  {entry}\n" for entry in entries)
    zone = f'<?xml version="1.0" encoding="utf-8"?>\n<zone{target}>\n{body}</zone>\n'
    node.write("/etc/firewalld/zones/public.xml", zone)
    node.start_firewalld()


BACKENDS = {
    "iptables": _iptables,
    "legacy": _iptables,
    "nftables": _nftables,
    "ufw": _ufw,
    "firewalld": _firewalld,
}
