"""The token ring's cost, its checkers on traces written by hand, and its figures."""

from itertools import count, product

import pytest

from partita.engine.figures import Caption, Phase, Reading
from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.source import read_solution
from partita.model.faults import Fault
from partita.model.trace import Blame, Deliver, End, Failure, Inject, Invoke, Return, Send
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.simulator_worker import SimulatorWorker
from partita.v1.mutex.token_ring_pb2 import Election
from tests.known_solutions import mutant
from tests.support import ROOT, of_kind, properties, trial

RING = find("token-ring")
NUMBERS = count(1)


def run(path=RING.reference, **scenario):
    return run_trial(trial(algorithm=RING.name, **scenario), read_solution(ROOT / path), "sim")


def history(outcome):
    return History(outcome.trial.scenario, outcome.events)


def hop(node, to, type="Token", data=b""):
    number = next(NUMBERS)
    return [Send(0, node, to, number, type, data), Deliver(0, to, number)]


def laps(many):
    return [event for node in (1, 2, 3) * many for event in hop(node, node % 3 + 1)]


def comes_home(node):
    return hop(node - 1, node, "Election", Election(starter=node).SerializeToString())


def entry(node):
    first, second = next(NUMBERS), next(NUMBERS)
    return [
        *(kind(0, node, first, "Acquire", b"") for kind in (Invoke, Return)),
        *(kind(0, node, second, "Release", b"") for kind in (Invoke, Return)),
    ]


def crash(node):
    return Inject(0, Fault("crash", node))


def findings(*events, **scenario):
    scenario = trial(algorithm=RING.name, nodes=3, **scenario).scenario
    judgement = judge(RING, scenario, [*events, End(100, True)])
    return {violation.property: violation.message for violation in judgement.violations}


@pytest.mark.parametrize(
    ("path", "nodes", "per_lap"),
    [
        (RING.reference, 2, 4),
        (RING.reference, 7, 14),
        ("tests/solutions/token-ring/polling_without_acks.py", 5, 5),
    ],
)
def test_a_lap_costs_n_and_twice_that_with_acks(path, nodes, per_lap):
    outcome = run(path, nodes=nodes)
    assert outcome.judgement.verdict == "pass"
    made = RING.formula.units(history(outcome))
    assert made > 10
    assert (made - 1) * per_lap <= outcome.judgement.messages <= made * per_lap
    assert RING.formula.total(outcome.trial.scenario) == 2 * nodes


def test_passing_an_election_on_at_once_makes_two_tokens_on_two_nodes():
    scenario = {"nodes": 2, "params": {"hold": 1, "patience": 0.1}, "workload": {"hold": "1s"}}
    wrong = run(mutant("token-ring/election_passes_holder").save(), **scenario)
    assert properties(wrong) == ["mutual-exclusion", "single-token"]
    right = run(**scenario)
    assert right.judgement.verdict == "pass" and of_kind(right, Send, type="Election")


def test_a_token_that_never_pauses_is_no_storm():
    eager = "tests/solutions/token-ring/handlers_with_a_lock.py"
    outcome = run(eager, nodes=2, params={"timeout": 0.45}, network={"delay": "1ms"})
    assert outcome.judgement.verdict == "pass" and outcome.judgement.messages > 20_000


def test_the_reference_survives_a_crash_at_each_kind_of_step():
    steps = [
        *product(("sends", "receives"), ("Token", "Election", "Ack")),
        *product(("returns",), ("Acquire", "Release")),
    ]
    busy = {"params": {"patience": 0.05}, "workload": {"hold": "100ms", "entries": 2}}
    with SimulatorWorker(RING.name, read_solution(RING.reference)) as worker:
        for (step, name), node, nth in product(steps, (1, 3), (1, 2)):
            faults = [{"after": {"node": node, step: name, "count": nth}, "crash": node}]
            outcome = worker.simulate(trial(algorithm=RING.name, nodes=3, faults=faults, **busy))
            assert of_kind(outcome, Inject) and outcome.judgement.verdict == "pass", faults


def test_the_last_node_alive_still_lets_its_client_in():
    faults = [{"after": {"node": 1, "returns": "Acquire"}, "crash": 1}]
    assert run(nodes=2, faults=faults).judgement.verdict == "pass"


@pytest.mark.parametrize(
    ("scenario", "named"),
    [
        ({"workload": {"hold": "100ms"}}, []),
        ({"workload": {"hold": "1ms..101ms"}}, ["holding time"]),
        ({"nodes": 1}, ["a ring of one"]),
    ],
)
def test_what_leaves_the_model_is_named(scenario, named):
    assert RING.model.departures(trial(algorithm=RING.name, **scenario).scenario) == named


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([*hop(1, 2), *entry(3)], "node 3 used a token that it had never received"),
        ([*hop(1, 2), *hop(1, 3)], "node 1 used the token again after passing it on"),
        ([*hop(1, 2), *comes_home(3), *hop(3, 1)], "node 3 made a new token after its Election"),
    ],
)
def test_a_second_token_is_traced_to_its_cause(events, cause):
    message = findings(*events)["single-token"]
    assert cause in message and message.endswith("still at node 2")


def test_a_token_outlives_its_sender():
    sent, arrives = hop(1, 2)
    message = findings(sent, crash(1), *entry(3), arrives)["single-token"]
    assert message.endswith("on its way from node 1 to node 2")


@pytest.mark.parametrize(
    "events",
    [
        [crash(2), hop(1, 2)[0], *hop(1, 3)],
        [*hop(1, 2), crash(2), *hop(1, 3)],
        [*entry(1), crash(1), *comes_home(3), *entry(3)],
        [*comes_home(3), *hop(3, 3), *hop(3, 2), *hop(2, 1), *hop(1, 3)],
    ],
    ids=["skipped", "never acknowledged", "a higher id wins", "elected first, and backwards"],
)
def test_these_are_one_token(events):
    assert findings(*events) == {}


def test_a_lap_visits_everyone_and_a_visit_allows_one_entry():
    assert "without visiting node 3" in findings(*hop(1, 2), *hop(2, 1))["fairness"]
    assert "entered twice" in findings(*entry(1), *entry(1))["fairness"]
    assert findings(*entry(1), *laps(1), *entry(1)) == {}


def test_a_dead_starters_election_may_go_round_twice_and_no_more():
    data = Election(starter=1).SerializeToString()

    def round_trips(many):
        return [e for a, b in [(2, 3), (3, 2)] * many for e in hop(a, b, "Election", data)]

    begun = [*hop(1, 2, "Election", data), crash(1)]
    assert findings(*begun, *round_trips(2)) == {}
    assert "node 2 passed it on 3 times" in findings(*begun, *round_trips(3))["termination"]


def test_cost_is_judged_only_where_no_node_has_reason_to_elect():
    elections = [event for _ in range(10) for event in hop(1, 2, "Election")]
    events = [*laps(3), *elections]
    assert list(findings(*events)) == ["message-cost"]
    assert findings(*elections, *laps(3)) == {}
    assert findings(*events, crash(3)) == {}
    assert findings(*events, params={"patience": 0.5}) == {}
    assert findings(*events, network={"delay": "90ms"}) == {}


def test_a_client_that_is_stuck_learns_what_became_of_the_token():
    waits = Invoke(0, 3, 0, "Acquire", b"")
    assert "No node ever used a token" in findings(waits)["liveness"]
    assert "lost in the crash of node 2" in findings(waits, *hop(1, 2), crash(2))["liveness"]
    assert "sent to the crashed node 2" in findings(waits, crash(2), hop(1, 2)[0])["liveness"]
    assert "last seen at node 2" in findings(waits, *hop(1, 2))["liveness"]


def test_a_storm_does_not_hide_the_second_token_that_caused_it():
    storm = Failure(0, 1, Blame("message-storm", "many messages"))
    assert list(findings(*hop(1, 2), *hop(1, 3), storm)) == ["single-token", "message-storm"]


def test_phases_show_the_token_beside_the_lock():
    asks, enters, leaves, left = entry(2)
    events = [asks, *hop(1, 2), enters, leaves, left, *hop(2, 3)]
    figures = RING.illustrate(History(trial(algorithm=RING.name).scenario, events))
    shown = {(each.at, each.node): each.text for each in figures if isinstance(each, Phase)}
    assert sorted(shown.items()) == [
        ((0, 2), "waits"),
        ((1, 1), ""),
        ((2, 2), "has the token"),
        ((3, 2), "holds the lock"),
        ((4, 2), "has the token"),
        ((6, 2), ""),
        ((7, 3), "has the token"),
    ]


def test_a_report_shows_a_token_lost_and_made_anew():
    past = history(run(nodes=3, faults=[{"after": {"node": 1, "returns": "Acquire"}, "crash": 1}]))
    figures = RING.illustrate(past)
    assert [each.text for each in figures if isinstance(each, Caption)] == [
        "token lost",
        "new token",
    ]
    places = {(each.series, each.value) for each in figures if isinstance(each, Reading)}
    assert places == {("token 1", 1), ("token 2", 2), ("token 2", 3)}
    measured = RING.measure(past)
    assert (measured["tokens"], measured["elections"]) == (2, 2)
    assert measured["longest wait (ms)"] > 1500
