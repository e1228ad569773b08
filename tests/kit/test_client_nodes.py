"""Roles, and the parts for labs whose clients are nodes."""

from types import SimpleNamespace

import pytest

from partita.kit import Stream
from partita.kit.client_nodes import CallSpan, OpenCalls, draw_think
from partita.kit.roles import assign_roles, star, with_role


def test_roles_after_the_first_ones_repeat():
    roles = assign_roles([9, 2, 7, 4, 5], ["registry"], ["server", "client"])
    assert roles[9] == "registry"
    assert (with_role(roles, "server"), with_role(roles, "client")) == ([2, 4], [7, 5])


def test_a_star_links_only_the_first_node_to_the_others():
    topology = star([5, 3, 1], "server", "worker")
    assert topology.peers == {5: (1, 3), 3: (5,), 1: (5,)}
    assert topology.roles == {5: "server", 3: "worker", 1: "worker"}


@pytest.mark.parametrize(("pause_s", "longest"), [(0.1, {0, 0.1, 0.4}), (5.0, {0, 5.0})])
def test_only_a_short_pause_is_stretched(pause_s, longest):
    choices = Stream("think")
    assert {draw_think(choices, pause_s) for _ in range(50)} == {(0, each) for each in longest}


def test_a_call_is_open_until_it_returns_or_its_node_makes_the_next():
    returned = SimpleNamespace(at=2, node=1, returned_at=4)
    aborted = SimpleNamespace(at=6, node=1, returned_at=None)
    last = SimpleNamespace(at=8, node=1, returned_at=None)
    calls = OpenCalls([returned, aborted, last])
    assert [calls.at(1, at) for at in (1, 3, 5, 7, 9)] == [None, returned, None, aborted, last]
    assert calls.at(2, 3) is None


def test_a_call_that_never_returns_lasts_for_ever_and_marks_only_its_start():
    returned, still_open = CallSpan(2, 1, returned_at=4), CallSpan(6, 1)
    assert (returned.until, returned.last, returned.marks) == (4, 4, (2, 4))
    assert (still_open.until, still_open.last, still_open.marks) == (float("inf"), 6, (6,))
    assert [returned.returned_before(at) for at in (4, 5)] == [False, True]
    assert not still_open.returned_before(99)
