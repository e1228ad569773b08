"""Crashes around writes and sends, and during recovery."""

from functools import partial
from itertools import islice

from partita.engine.source import read_solution
from partita.model.choices import Stream
from partita.model.faults import Fault, Trigger
from partita.model.trace import Deliver, Inject, Report, Send, Serve, Write
from partita.problems import find
from partita.search.generator import TrialGenerator
from partita.search.strategies import crashes, recovery
from tests.simulator import simulate


def test_there_is_a_gap_before_and_after_each_write_and_send():
    events = [
        Serve(1, 1, 1),
        Write(1, 1, ("log/7", "term")),
        Send(1, 1, 2, 1, "Ask", b""),
        Deliver(2, 2, 1),
        Send(2, 2, 1, 2, "Tell", b""),
        Report(2, 2, "Done", b""),
        Deliver(3, 1, 2),
        Write(4, 1, ("term",)),
    ]
    assert [(gap.kind, gap.after or gap.at_s) for gap in recovery.gaps(events)] == [
        (("", "writes log/"), 0.99999),
        (("writes log/", "sends Ask"), Trigger(1, "writes", "log/7")),
        (("sends Ask", ""), Trigger(1, "sends", "Ask")),
        (("receives Ask", "sends Tell"), Trigger(2, "receives", "Ask")),
        (("sends Tell", "reports Done"), Trigger(2, "sends", "Tell")),
        (("", "writes term"), 3.99999),
        (("writes term", ""), Trigger(1, "writes", "term", 2)),
    ]
    torn = [gap.kind for gap in recovery.gaps(events) if gap.splits_a_write]
    assert torn == [("writes log/", "sends Ask")]


def test_a_second_crash_comes_after_the_restart_and_most_often_at_that_node():
    events = [
        Write(1, 1, ("log",)),
        Inject(1, Fault("crash", 1)),
        Inject(2, Fault("restart", 1)),
        Send(2, 2, 1, 1, "Tell", b""),
        Write(2, 1, ("log",)),
    ]
    own, other, choices = Trigger(1, "writes", "log", 2), Trigger(2, "sends", "Tell"), Stream("t")
    aimed = [gap.after for _ in range(100) for gap in recovery.in_recovery(events, choices)]
    assert set(aimed) == {own, other}
    assert aimed.count(own) > 2 * aimed.count(other)


def outcomes(strategy, name):
    run = partial(simulate, solution=read_solution(find(name).reference), detailed=False)
    campaign = strategy(TrialGenerator(find(name), Stream("test")))
    outcome = run(next(campaign))
    while True:
        yield outcome
        outcome = run(campaign.send(outcome))


def test_nodes_that_never_write_get_the_ordinary_restarts():
    mixed, ordinary = (
        [outcome.trial for outcome in islice(outcomes(each, "bully"), 10)]
        for each in (recovery.restarts, lambda generator: crashes.crashes(generator, restarts=True))
    )
    assert mixed == ordinary
