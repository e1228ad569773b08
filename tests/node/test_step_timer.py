"""A step that never ends gets the same name on an idle machine and on a busy one."""

import pytest

from partita.node.watchdog import StepTimer

TICK_S = 0.25


def first_complaint(ticks):
    """`ticks` has the seconds for which the thread ran and queued in each. Gives the time, too."""
    step = StepTimer()
    for count, (ran_s, queued_s) in enumerate(ticks, 1):
        if complaint := step.add(TICK_S, ran_s, queued_s):
            return complaint, count * TICK_S
    return "", None


@pytest.mark.parametrize("share", [1, 0.3, 0.05, 0.002])
def test_a_busy_loop_is_one_with_any_share_of_a_processor(share):
    complaint, _ = first_complaint([(share * TICK_S, (1 - share) * TICK_S)] * 5_000)
    assert "without giving way" in complaint


def test_it_is_one_too_where_the_system_does_not_say_how_long_it_queued():
    assert "without giving way" in first_complaint([(0.05 * TICK_S, 0)] * 500)[0]


def test_the_time_in_the_queue_may_be_told_late():
    seldom = [(0, 0)] * 11 + [(0.004, 12 * TICK_S)]
    assert "without giving way" in first_complaint(seldom * 600)[0]


def test_a_short_step_that_is_starved_is_not_blamed():
    assert first_complaint([(0.001, 0.249)] * 1_000) == ("", None)


@pytest.mark.parametrize("before", [[], [(TICK_S, 0)] * 6], ids=["at once", "after some work"])
def test_a_blocking_call_is_named_after_five_seconds(before):
    complaint, time_s = first_complaint([*before, *[(0, 0)] * 100])
    assert "blocked the whole node" in complaint
    assert time_s == len(before) * TICK_S + 5.25
