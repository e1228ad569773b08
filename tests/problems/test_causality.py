"""Happened-before, against the closure of its edges."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from partita.engine.causality import HappenedBefore

NO_EVENT = 99


@given(
    lanes=st.lists(st.integers(1, 3), max_size=9),
    arrows=st.lists(
        st.tuples(st.integers(0, 8) | st.just(NO_EVENT), st.integers(0, 8)), max_size=5
    ),
)
def test_it_agrees_with_the_definition(lanes, arrows):
    nodes = dict(enumerate(lanes))
    causes = {event: [a for a, b in arrows if b == event] for event in nodes}
    pairs = {(a, b) for a, b in arrows if b in nodes}
    pairs |= {(a, b) for a, b in product(nodes, nodes) if a < b and nodes[a] == nodes[b]}
    for via in nodes:
        pairs |= {(a, d) for (a, b), (c, d) in product(pairs, pairs) if b == c == via}
    bad = {a for a, b in pairs if a == b or a not in nodes}
    placed = nodes.keys() - {b for a, b in pairs if a in bad}

    happened = HappenedBefore(nodes, causes)
    assert sorted(happened.order) == sorted(placed)
    for a, b in product(placed, placed):
        assert happened.before(a, b) == ((a, b) in pairs)
    for event in placed:
        past = {a for a in placed if a == event or (a, event) in pairs}
        assert happened.latest_known(event) == {nodes[a]: a for a in sorted(past)}
        rest = {nodes[a]: a for a in sorted(placed - past, reverse=True)}
        rest.pop(nodes[event], None)
        assert set(happened.first_unknown(event)) == set(rest.values())

    cycle = happened.cycle()
    assert all((a, b) in pairs for a, b in product(cycle, cycle))
    if bad <= nodes.keys():
        assert bool(cycle) == bool(bad)
