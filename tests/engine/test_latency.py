"""Latency is per request, with outages and the unanswered in it, and late messages are named."""

from dataclasses import replace

import pytest

from partita.engine.history import History
from partita.engine.requests import Latency, latency, requests_in
from partita.engine.workload import Request
from partita.model.trace import Deliver, End
from partita.problems import find
from partita.report.late_messages import late_messages
from partita.report.timing import timing_data, timing_lines
from partita.sweep.measures import details, measures, shown_as
from tests.support import trial
from tests.tampering import run


def history_of(algorithm, **scenario):
    outcome = run(algorithm, **scenario)
    return History(outcome.trial.scenario, outcome.events)


def test_percentiles_are_by_rank_and_count_the_unanswered_until_the_end():
    history = History(trial(algorithm="raft").scenario, [End(1_000, settled=True)])
    requests = [Request(10, 10 + wait) for wait in range(1, 100)] + [Request(400, None)]
    assert latency(requests, history) == Latency(100, 1, 50, 95, 99, 600)
    assert latency([], history) == Latency(0, 0, None, None, None, None)


def test_an_outage_shows_although_each_try_fails_at_once():
    outage = [{"at": "500ms", "crash": node, "for": "3s"} for node in (1, 2, 3)]
    workload = {"clients": 2, "requests": 8, "think": "100ms", "probes": False}
    history = history_of("raft", nodes=3, workload=workload, faults=outage)
    row = measures(find("raft"), history) | details(find("raft"), history)
    assert row["requests"] == 16
    assert row["p50 latency (s)"] < 0.5 < 2.9 < row["p95 latency (s)"]
    assert (
        max(value for name, value in row.items() if name[:7] in ("p95 Get", "p95 Put", "p95 Cas"))
        > 2.9
    )


def test_calls_that_never_return_are_counted():
    history = history_of("central-mutex", nodes=3, faults=[{"at": 0, "pause": 1}])
    waits = latency(requests_in(history), history)
    assert (waits.count, waits.unanswered) == (3, 3)


def test_every_latency_is_shown_in_one_unit():
    assert shown_as("median Get latency (s)", [0.02]) == ("median Get latency (ms)", 1000)
    assert shown_as("median Put latency (s)", [4.0]) == ("median Put latency (ms)", 1000)


@pytest.mark.parametrize("algorithm", ["lamport-mutex", "ricart-agrawala", "raft", "token-ring"])
def test_what_the_scenario_asks_for_is_not_late(algorithm):
    faults = [
        {"at": "10ms", "delay": "80ms", "for": "100ms"},
        {"at": "300ms", "partition": [[1]], "for": "50ms"},
        {"at": "500ms", "pause": 2, "for": "50ms"},
        {"at": "700ms", "reorder": 0.5, "for": "100ms"},
        {"at": "900ms", "duplicate": 0.5, "link": [1, 2], "for": "100ms"},
    ]
    history = history_of(algorithm, nodes=3, duration="1.2s", faults=faults)
    assert len(history.all(Deliver)) > 20
    assert late_messages(find(algorithm), history) is None


def test_a_message_that_a_stall_held_up_is_named():
    history = history_of("lcr", nodes=3, network={"delay": "5ms"})
    position, _ = history.all(Deliver)[-1]
    stalled = [replace(event, time=event.time + 0.03) for event in history.events[position:]]
    history = History(history.scenario, [*history.events[:position], *stalled])
    data = timing_data(find("lcr"), history, real_time=True)
    assert data["late_messages"] == {"count": 1, "delivered": 8, "took_s": 0.035, "link_s": 0.005}
    assert "a link of at most 5.0ms take 35.0ms" in list(timing_lines(data))[-1]
