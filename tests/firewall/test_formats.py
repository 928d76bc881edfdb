"""Sets, the walk where the kernel cannot be asked, and the edits of files."""

import random
from ipaddress import collapse_addresses, ip_address

import pytest

from remedy.formats.firewall import firewalld, iptables, ufw
from remedy.formats.firewall.nft_script import NftScript
from remedy.formats.firewall.openings import Opening, Openings, separate
from remedy.formats.firewall.regions import Region
from remedy.formats.firewall.routes import ways_in
from remedy.formats.firewall.rules import Packet
from remedy.formats.firewall.spans import ALL_PORTS, ANYONE, IPV4, Spans, address, addresses, blocks, ports
from remedy.formats.firewall.walk import walk

SEEDS = range(40)


def some_spans(rng, first=0):
    return Spans.of((start, start + rng.randint(0, 4)) for start in rng.sample(range(first, first + 60), 12))


def numbers(spans):
    return {number for start, end in spans for number in range(start, end)}


def pairs(region):
    return {
        (peer, port) for peers, spans in region.boxes for peer in numbers(peers) for port in numbers(spans)
    }


def some_openings(rng, places=1, everyone=IPV4):
    def box():
        peers = rng.choice([everyone, *[some_spans(rng, address("10.0.0.0"))] * 3])
        return peers, rng.choice([ALL_PORTS, ports(["6174"]), ports(["5-9"]), some_spans(rng, 1)])

    return Openings.of(
        Opening(rng.randrange(places), tag, rng.choice(["tcp", "udp"]), Region.of([box(), box()]))
        for tag in rng.sample(["remedy", "remedy:a", "remedy:b.c"], 2)
    )


def test_regions_behave_as_sets_of_pairs():
    for rng in map(random.Random, SEEDS):
        a, b = (Region.of((some_spans(rng), some_spans(rng)) for _ in range(3)) for _ in range(2))
        assert pairs(a | b) == pairs(a) | pairs(b)
        assert pairs(a & b) == pairs(a) & pairs(b)
        assert pairs(a - b) == pairs(a) - pairs(b)
        assert (a - b) | (a & b) == a


@pytest.mark.parametrize("first", ["0.0.0.0", "10.0.0.250", "::", "fd77::fff0"])
def test_blocks_are_the_fewest_and_hold_no_other_address(first):
    for rng in map(random.Random, SEEDS):
        chosen = [ip_address(first) + number for number in numbers(some_spans(rng))]
        assert list(blocks(addresses(map(str, chosen)))) == list(map(str, collapse_addresses(chosen)))


@pytest.mark.parametrize(
    ("rules", "is_open"),
    [
        ("-A INPUT -m limit --limit 1/s -j ACCEPT", False),
        ("-A INPUT -m time --timestart 01:00 -j DROP|-A INPUT -j ACCEPT", False),
        ("-A INPUT -m limit --limit 1/s -j LOG|-A INPUT -j ACCEPT", True),
        ("-A INPUT -j sub|-A sub -m recent --rcheck -j RETURN|-A sub -j ACCEPT", False),
        ("-A INPUT -m set --match-set unread src -j ACCEPT", False),
        ("-A INPUT -s 10.0.0.0/255.0.255.0 -j ACCEPT", False),
        ("-A INPUT -p tcp --sport 40000 -j ACCEPT", False),
        ("-A INPUT -m rpfilter --validmark --invert -j DROP|-A INPUT -j ACCEPT", True),
        ("-A INPUT -j DROP|-I INPUT --protocol tcp --destination-port ssh -j ACCEPT", True),
        ("[5:300] -A INPUT   -s 10.0.0.0/255.0.0.0\t-j ACCEPT", True),
    ],
)
def test_only_what_is_sure_to_pass_is_open(rules, is_open):
    table = iptables.parse("*filter\n:INPUT DROP\n" + rules.replace("|", "\n") + "\nCOMMIT\n", 4)["filter"]
    traffic = [(Packet("tcp", "eth0", addresses(["10.0.0.1"])), [(addresses(["10.0.0.2"]), ports(["22"]))])]
    assert (not walk(table.chains, table.hooks[0], traffic).dropped) == is_open


def test_chains_in_a_loop_are_refused():
    table = iptables.parse("*filter\n-A INPUT -j a\n-A a -j a\nCOMMIT\n", 4)["filter"]
    with pytest.raises(ValueError, match="nested"):
        walk(table.chains, table.hooks[0], [(Packet("tcp", "eth0", IPV4), [(IPV4, ALL_PORTS)])])


def test_the_longest_prefix_of_an_ipset_decides():
    saved = "create s hash:net family inet\nadd s 10.0.0.1\nadd s 10.0.0.0/25 nomatch\nadd s 10.0.0.0/24\n"
    assert list(blocks(iptables.parse_set(saved))) == ["10.0.0.1/32", "10.0.0.128/25"]
    assert iptables.parse_set("create s hash:ip,port\nadd s 10.0.0.1,tcp:22\n") is None
    assert iptables.parse_set("") is None


@pytest.mark.parametrize(
    ("peer", "interface", "local"),
    [("10.1.0.9", "ib0", "10.1.0.2"), ("8.8.8.8", "eth0", "10.0.0.2"), ("10.0.0.9", "eth0", "10.0.0.2")],
)
def test_a_peer_comes_in_by_the_route_back_to_it(peer, interface, local):
    routes = """Iface Destination Gateway Flags RefCnt Use Metric Mask
        ib0 00000000 0100010A 0003 0 0 200 00000000
        eth0 00000000 0100000A 0003 0 0 100 00000000
        eth0 0000000A 00000000 0001 0 0 0 00FFFFFF
        ib0 0000010A 00000000 0001 0 0 0 00FFFFFF"""
    (way,) = [way for way in ways_in(["10.0.0.2", "10.1.0.2"], routes, "") if address(peer) in way.peers]
    assert (way.interface, way.local) == (interface, addresses([local]))


RESTORE_FILE = """# \udcb7\udcc0 remedy is not named here
*nat
-A INPUT -j ACCEPT
COMMIT

*filter
:INPUT DROP [0:0]
-A INPUT -p tcp --dport 22 -m comment --comment "not remedy" -j ACCEPT
-A FORWARD -j DROP
  -A INPUT -m comment --comment remedy -j REJECT
COMMIT"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_edits_of_a_restore_file_read_back_and_keep_every_other_byte(line_end):
    def chain_of(text):
        return separate(iptables.parse(text, 4)["filter"].chains["INPUT"], IPV4)

    text = start = RESTORE_FILE.replace("\n", line_end)
    for openings in [*(some_openings(random.Random(seed), 3) for seed in SEEDS), Openings()]:
        text = iptables.with_openings(text, "filter", "INPUT", chain_of(text), openings)
        assert chain_of(text).openings == openings
        assert iptables.with_openings(text, "filter", "INPUT", chain_of(text), openings) == text
        assert text.count("\n") == text.count(line_end)
    assert text == start


USER_RULES = """*filter
:ufw-user-input - [0:0]
### RULES ###

### tuple ### allow tcp 22 0.0.0.0/0 any 0.0.0.0/0 in comment=6869
-A ufw-user-input -p tcp --dport 22 -j ACCEPT

### tuple ### deny tcp 6174 0.0.0.0/0 any 0.0.0.0/0 in
-A ufw-user-input -p tcp --dport 6174 -j DROP

### END RULES ###
COMMIT
"""


def test_edits_of_ufws_file_read_back_and_keep_every_other_byte():
    text = USER_RULES
    for openings in [*(some_openings(random.Random(seed), 3) for seed in SEEDS), Openings()]:
        text = ufw.with_openings(text, 4, ufw.parse(text, 4), openings)
        assert ufw.parse(text, 4).openings == openings
        assert ufw.with_openings(text, 4, ufw.parse(text, 4), openings) == text
    assert text == USER_RULES


NFT_FILES = [
    "table inet t {\n\tchain in {\n\t\ttype filter hook input priority 0; # }\n\t\tdrop\n\t}\n}\n",
    "table inet t {\r\n chain in {\r\n  type filter hook input priority 0;\r\n\r\n  policy drop\r\n }\r\n}",
    "table ip t { chain in { }; }\ntable inet t { chain in { type filter hook input priority 0; drop; }; }",
    'table inet t {\n set s { type ipv4_addr; }\n chain in {\n  log prefix "# }"\n }\n}\n',
    'table inet t {\n chain in {\n  iif lo tcp dport 1 accept comment "remedy"\n }\n}\n',
    'table inet t {\n chain in {\n  # tcp dport 1 accept comment "remedy"\n }\n}\n',
    "add table inet t\nadd chain inet t in { type filter hook input priority 0; }\nadd rule inet t in drop\n",
]


@pytest.mark.parametrize("start", NFT_FILES)
def test_edits_of_an_nft_file_read_back_and_keep_every_other_byte(start):
    where, text = ("inet", "t", "in"), start
    assert NftScript(start).defines(where) and not NftScript(start).defines(("inet", "t", "out"))
    for openings in [*(some_openings(random.Random(seed), everyone=ANYONE) for seed in SEEDS), Openings()]:
        text = NftScript(text).with_openings(where, openings)
        assert NftScript(text).openings(where) == openings
        assert NftScript(text).with_openings(where, openings) == text
    assert text == start


def test_nft_loads_the_edited_files_with_remedys_rules_first(node):
    openings = some_openings(random.Random(1), everyone=ANYONE)
    for start in (text for text in NFT_FILES if "\r" not in text):
        edited = NftScript(start).with_openings(("inet", "t", "in"), openings)
        load = "nft flush ruleset && nft -f /dev/stdin && nft list table inet t"
        listed = node.run(load, input=edited + "\n").stdout
        assert NftScript(listed).openings(("inet", "t", "in")) == openings
        assert listed.rfind("remedy:") < (listed + "\tdrop").find("\tdrop")


def test_firewallds_list_reads_back():
    for rng in map(random.Random, SEEDS):
        openings = some_openings(rng, everyone=ANYONE)
        listed = firewalld.parse_list(firewalld.list_text(firewalld.entries_of(openings)))
        assert firewalld.openings_of(listed) == openings
