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
