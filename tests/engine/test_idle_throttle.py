"""Idle messages are slowed down while nothing else happens, and only then."""

from heapq import heappop
from itertools import pairwise
from types import SimpleNamespace

import pytest

from partita.engine.event_queue import EventQueue
from partita.engine.idle_throttle import IdleThrottle
from partita.model.choices import Schedule
from partita.model.trace import Invoke, Log, Send

HOP_S = 0.01


class Ring:
    """Three nodes that pass a Token on at once. Its first two laps are free."""

    def __init__(self):
        self.queue, self.arrived = EventQueue(), []
        setup = SimpleNamespace(
            idle_messages=("Token",), views=[1, 2, 3], schedule=Schedule(idle_laps=2)
        )
        self.throttle = IdleThrottle(setup, self.queue, lambda event: None, self.arrive)
        self.send("Token")

    def send(self, type):
        now_s = self.queue.now
        self.queue.add(now_s + HOP_S, self.throttle.catch, Send(now_s, 1, 2, 0, type, b""))

    def arrive(self, entry):
        self.arrived.append((entry[3].type, self.queue.now))
        if entry[3].type == "Token":
            self.send("Token")

    def run(self, until_s):
        """Gives what arrives meanwhile."""
        queue, self.arrived = self.queue, []
        while queue.entries[0][0] <= until_s:
            entry = heappop(queue.entries)
            queue.now = max(queue.now, entry[0])
            entry[2](entry)
        queue.now = until_s
        return self.arrived


def gaps_s(arrived):
    return [later - earlier for (_, earlier), (_, later) in pairwise(arrived)]


def test_a_day_takes_a_few_laps_of_which_the_first_are_at_full_speed():
    arrived = Ring().run(86_400)
    assert gaps_s(arrived[:6]) == pytest.approx([HOP_S] * 5)
    assert len(arrived) < 40 and arrived[-1][1] > 86_400 / 4


@pytest.mark.parametrize(("event", "hops"), [(Invoke(0, 1, 1, "Any", b""), 6), (Log(0, 1, ""), 0)])
def test_a_call_lets_the_token_go_at_once_and_a_log_line_does_not(event, hops):
    ring = Ring()
    ring.run(3_600)
    ring.throttle.record(event)
    assert len(ring.run(3_600 + 5.5 * HOP_S)) == hops


def test_another_message_does_not_pass_one_that_waits():
    ring = Ring()
    ring.run(3_600)
    ring.send("Data")
    assert ring.run(3_601)[:2] == [("Token", 3_600 + HOP_S), ("Data", 3_600 + HOP_S)]


def test_on_a_calm_network_waits_are_brief_for_a_minute_and_hours_stay_cheap():
    ring = Ring()
    ring.run(3_600)
    ring.throttle.calm()
    arrived = ring.run(3_660)
    assert arrived[0][1] == 3_600 and max(gaps_s(arrived)) == pytest.approx(0.5 + HOP_S)
    assert len(ring.run(86_400)) < 50
