"""Made-up fleets."""

from remedy.comparison.differences import between
from remedy.comparison.state import NodeState, Pool, Section, Subject


def fleet(topic, *values, unread=None):
    """Node N is nodeN at 10.0.0.N, and has the Nth of `values`. `unread` is the last node's."""
    pool = Pool()
    return {
        f"node{n}": NodeState(
            {Subject(topic): pool.shared(Section(each, (unread or {}) if n == len(values) else {}))},
            (f"node{n}",),
            (f"10.0.0.{n}",),
        )
        for n, each in enumerate(values, 1)
    }


def odd_ones(states, comparison=None):
    """By name: the odd nodes' numbers, each with its value."""
    comparison = comparison or between(states)
    return {
        each.name: {
            int(name.removeprefix("node")): variant.value
            for variant in each.variants[each.has_usual :]
            for name in comparison.names(variant.nodes)
        }
        for each in comparison.differences
    }


def large_fleet(count, *, day=0):
    """Like nodes with 2,000 packages. Each 100th was reimaged, and each 10th has a package of its own."""
    pool, states = Pool(), {}
    packages = {f"lib{n}": "1.0" for n in range(2000)}
    sysctls = {f"net.x.{n}": "0" for n in range(700)}
    for n in range(1, count + 1):
        name, address = f"node{n}", f"10.{day}.{n // 250}.{n % 250}"
        own = {f"lib{k}": f"2.{day}" for k in range(300)} | {"libnccl2": "2.18"} if n % 100 == 0 else {}
        sections = {
            Subject("packages"): packages | own | ({f"tool{n}": "1"} if n % 10 == 0 else {}),
            Subject("sysctl"): sysctls,
            Subject("hardware"): {"memory": f"{2015 + n % 7 / 100:.2f} GiB"},
            Subject("time", kind="clock"): {"clock": f"{n % 9 / 10 + 60 * (n == 7):+.1f} s ±0.1"},
            Subject("hosts"): {f"{name} at 127.0.1.1": "listed", "node1": "10.9.0.1"},
            Subject("variables", "ops", "command"): {
                "HOST_IP": address,
                "MASTER_ADDR": "node1",
                "SLOT": f"s{n}",
            },
        }
        shared = {subject: pool.shared(Section(values)) for subject, values in sections.items()}
        states[name] = NodeState(shared, (name,), (address,), 1_800_000_000)
    return states
