"""The index of stretches of time."""

from math import inf

import pytest

from partita.kit.quiet import Spans


@pytest.mark.parametrize(("time_s", "over_s"), [(0, -inf), (1, 5), (2.5, 5), (6, 5), (7, 8)])
def test_spans_are_over_when_all_that_have_begun_have_ended(time_s, over_s):
    assert Spans([(7, 8), (1, 5), (2, 3)]).over_at(time_s) == over_s
