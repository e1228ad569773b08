"""Berkeley and NTP: the textbook's figures, and what their checkers allow and refuse."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from partita.engine.figures import Reading
from partita.engine.history import History
from partita.engine.source import read_solution
from partita.model.trace import Epoch, Return, Send, Serve
from partita.problems import find
from partita.problems.clock_sync.text import format_seconds
from partita.runner.trial import judged
from partita.v1.clock_sync import berkeley_pb2, ntp_pb2
from partita.v1.clock_sync.clock_sync_pb2 import ReadResult, SyncResult
from tests.known_solutions import mutant
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

MINUTE = 60


def run(algorithm, **scenario):
    reference = read_solution(find(algorithm).reference)
    outcome = simulate(trial(algorithm=algorithm, **scenario), reference)
    assert outcome.judgement.verdict == "pass", outcome.judgement
    return outcome


def last_errors(outcome):
    epoch_s = of_kind(outcome, Epoch)[0].seconds
    reads = of_kind(outcome, Return, rpc="Read")
    return {e.node: ReadResult.FromString(e.data).seconds - epoch_s - e.time for e in reads}


def last_results(outcome):
    return {e.node: SyncResult.FromString(e.data) for e in of_kind(outcome, Return, rpc="Sync")}


def adjustments(outcome):
    sends = of_kind(outcome, Send, type="Adjust")
    return {send.to: berkeley_pb2.Adjust.FromString(send.data).seconds for send in sends}


def berkeley_round(offsets, **more):
    workload = {"rounds": 1, "drift": 0, "offsets": dict(enumerate(offsets, 1))}
    return run("berkeley", nodes=len(offsets), workload=workload, network={"delay": "5ms"}, **more)


def close_to(expected):
    return approx(expected, abs=1e-5)


def test_three_o_clock_3_25_and_2_50_meet_at_3_05():
    outcome = berkeley_round(["0m", "25m", "-10m"], params={"tolerance": "1h"})
    assert adjustments(outcome) == close_to({2: -20 * MINUTE, 3: 15 * MINUTE})
    assert last_errors(outcome) == close_to(dict.fromkeys([1, 2, 3], 5 * MINUTE))


def test_an_outlier_and_a_silent_member_do_not_count():
    crash = {"after": {"node": 5, "receives": "Poll"}, "crash": 5}
    outcome = berkeley_round([3600, 0.1, 0.2, 0.6, -0.1], faults=[crash])
    assert last_errors(outcome) == close_to({1: 0.3, 2: 0.3, 3: 0.3, 4: 0.3, 5: -0.1})


def test_the_one_way_form_leaves_each_member_behind_by_its_delay():
    outcome = berkeley_round([0, 30, -7], params={"mode": "utc"})
    assert last_errors(outcome) == close_to({1: 0, 2: -0.005, 3: -0.005})


@pytest.mark.parametrize("n", [1, 2, 6])
@pytest.mark.parametrize(("mode", "each"), [("average", 3), ("utc", 1)])
def test_a_berkeley_round_costs_what_its_formula_says(mode, each, n):
    outcome = run("berkeley", nodes=n, params={"mode": mode}, workload={"rounds": 2})
    assert outcome.judgement.messages == 2 * each * (n - 1)
    assert find("berkeley").formula.total(outcome.trial.scenario) == each * (n - 1)


def test_100_160_165_125_give_offset_50_and_delay_20():
    outcome = run(
        "ntp",
        nodes=2,
        params={"timeout": 30, "turnaround": 5},
        network={"delay": "10s"},
        workload={"rounds": 1, "drift": 0, "offsets": {2: -50}},
    )
    (poll,), (answer,) = (of_kind(outcome, Send, type=name) for name in ("Poll", "Answer"))
    (returned,) = of_kind(outcome, Return, rpc="Sync")
    t1 = of_kind(outcome, Epoch)[0].seconds + poll.time - 50
    stamps = ntp_pb2.Answer.FromString(answer.data)
    after_t1 = [stamps.t2 - t1, stamps.t3 - t1, returned.time - poll.time]
    assert [100 + seconds for seconds in after_t1] == close_to([160, 165, 125])
    assert dict(last_results(outcome)[2].round_trips) == close_to({1: 20})
    assert last_errors(outcome)[2] == close_to(-50 + 50)


def test_strata_follow_the_graph_and_rise_when_a_server_dies():
    def strata(**more):
        outcome = run("ntp", nodes=6, topology="ring", **more)
        return {node: result.stratum for node, result in last_results(outcome).items()}

    assert strata() == {2: 2, 3: 3, 4: 4, 5: 3, 6: 2}
    crash = {"after": {"node": 3, "returns": "Sync", "count": 4}, "crash": 2}
    assert strata(faults=[crash]) == {2: 2, 3: 5, 4: 4, 5: 3, 6: 2}


def test_stratum_15_is_the_last():
    results = last_results(run("ntp", nodes=17, topology="line"))
    assert [results[node].stratum for node in (14, 15, 16, 17)] == [14, 15, 16, 16]


def test_an_ntp_round_costs_what_its_formula_says():
    outcome = run("ntp", nodes=4, topology="line", workload={"rounds": 3})
    assert outcome.judgement.messages == 3 * find("ntp").formula.total(outcome.trial.scenario) == 30


def test_a_constant_asymmetry_passes_and_the_report_shows_what_it_costs():
    slow = {"after": {"node": 1, "returns": "Read"}, "delay": "90ms", "link": [1, 2]}
    workload = {"drift": 0, "offsets": {2: 2}}
    outcome = run("ntp", nodes=2, network={"delay": "10ms"}, workload=workload, faults=[slow])
    history = History(outcome.trial.scenario, outcome.events)
    expected = {"clock error (ms)": 40, "clock skew (ms)": 40}
    assert find("ntp").measure(history) == approx(expected, abs=0.01)
    points = [each for each in find("ntp").illustrate(history) if isinstance(each, Reading)]
    curve = [round(point.value) for point in points if point.series == "node 2"]
    assert (curve[0], curve[-1]) == (2000, -40)
    assert curve == sorted(curve, reverse=True) and len(set(curve)) > 2


@pytest.mark.parametrize("algorithm", ["berkeley", "ntp"])
def test_a_clock_that_a_scenario_sets_in_mid_run_is_put_right(algorithm):
    faults = [{"at": "1s", "clock": {"node": 2, "offset": "-3s", "drift": 0.001}}]
    errors = last_errors(run(algorithm, nodes=3, duration="20s", faults=faults))
    assert errors[2] == approx(errors[1], abs=0.02)


SLOWER = [{"after": {"node": 2, "returns": "Sync"}, "delay": "90ms", "link": [1, 2]}]
DRIFTING = [{"at": "0s", "clock": {"node": 2, "drift": 0.01}}, {"at": "1s", "delay": "3ms"}]


@pytest.mark.parametrize(
    ("name", "scenario", "words"),
    [
        (
            "ntp/impatient",
            {"params": {"turnaround": 0.2}, "network": {"delay": "200ms"}},
            "node 2 gave up on live node 1 too early: Sync returned 500.0 ms after the Poll",
        ),
        (
            "ntp/best_ever",
            {"network": {"delay": "1ms"}, "workload": {"pause": "5s"}, "faults": DRIFTING},
            "which has left the window of its last 4",
        ),
        ("ntp/latest_sample", {"faults": SLOWER}, "is not the lowest of its last 4"),
        (
            "berkeley/half_round_trips",
            {"network": {"delay": "5ms"}},
            "round trip of 5.0 ms to node 2, but the Poll and its Answer took 10.0 ms",
        ),
        (
            "berkeley/no_round_trips_of_outliers",
            {"nodes": 3, "workload": {"offsets": {3: "1h"}}},
            "node 1 gave no round trip to node 3, whose Answer came after",
        ),
    ],
)
def test_a_failure_names_its_cause(name, scenario, words):
    wrong = mutant(name)
    plan = trial(algorithm=wrong.algorithm, **{"nodes": 2, **scenario})
    outcome = simulate(plan, wrong.read())
    assert words in outcome.judgement.violations[0].message


def test_an_error_and_its_limit_never_read_the_same():
    assert format_seconds(0.00214, beside=0.00207) == "2.14 ms"
    assert format_seconds(0.00207, beside=-0.00214) == "2.07 ms"
    assert format_seconds(0.00214, beside=0.001) == format_seconds(0.00214) == "2.1 ms"


@pytest.fixture(scope="module", params=["berkeley", "ntp"])
def passed(request):
    return run(request.param, nodes=3, workload={"rounds": 2, "drift": 0})


def with_last_reading_off(outcome, seconds, *, late_s=0):
    events, last = list(outcome.events), of_kind(outcome, Return, rpc="Read", node=2)[-1]
    result = ReadResult(seconds=ReadResult.FromString(last.data).seconds + seconds)
    events[events.index(last)] = replace(
        last, data=result.SerializeToString(), time=last.time + late_s
    )
    return judged(outcome.trial, events, None)


@pytest.mark.parametrize("seconds", [0.03, float("inf"), float("nan")])
def test_one_wrong_reading_fails(passed, seconds):
    assert properties(with_last_reading_off(passed, seconds)) in (["skew"], ["accuracy"])


def test_a_reading_may_be_from_any_moment_of_its_call(passed):
    assert not properties(with_last_reading_off(passed, 0.3, late_s=0.3))


@pytest.mark.parametrize(
    ("step", "seconds", "broken"),
    [("answer = await self.call", 0.2, "round-trips"), ("return Answer", 0.6, "skew")],
    ids=["master", "member"],
)
def test_a_slow_node_fails_only_where_the_machine_cannot_have_slowed_it(step, seconds, broken):
    slow = {"def on_poll": "async def on_poll", step: f"await asyncio.sleep({seconds}); {step}"}
    outcome = simulate(trial(algorithm="berkeley", nodes=2), reference_with("berkeley", slow))
    assert properties(outcome) == [broken]
    in_real_time = [
        replace(event, time=event.time + 1e-6) if isinstance(event, Serve) else event
        for event in outcome.events
    ]
    assert not properties(judged(outcome.trial, in_real_time, None))


@settings(max_examples=60, deadline=None)
@given(data=st.data())
def test_no_mangled_trace_crashes_a_checker_or_a_figure(passed, data):
    events = list(passed.events)
    odd = st.floats()
    payloads = st.one_of(
        st.builds(ReadResult, seconds=odd),
        st.builds(ntp_pb2.Answer, t2=odd, t3=odd, stratum=st.integers(0, 17)),
        st.builds(
            SyncResult,
            round_trips=st.dictionaries(st.integers(0, 4), odd),
            server=st.integers(0, 4),
            stratum=st.integers(0, 17),
        ),
    )
    for _ in range(data.draw(st.integers(1, 8))):
        event = events.pop(at := data.draw(st.integers(0, len(events) - 1)))
        if isinstance(event, Return | Send):
            events.insert(at, replace(event, data=data.draw(payloads).SerializeToString()))
        else:
            events.insert(data.draw(st.integers(0, len(events))), event)
    algorithm, history = (
        find(passed.trial.scenario.algorithm),
        History(passed.trial.scenario, events),
    )
    assert all(0 <= at < len(events) for v in algorithm.violations(history) for at in v.events)
    algorithm.illustrate(history)
    algorithm.measure(history)
