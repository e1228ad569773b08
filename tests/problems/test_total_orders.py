"""The four total orders: their costs and latencies, their sweep, and the token."""

import csv
import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from partita.engine.figures import Phase
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, Report, Send
from partita.problems import find
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Trial, judged
from partita.search.exhaustive import exhaust
from partita.v1.multicast.abcast_pb2 import Final
from partita.v1.multicast.multicast_pb2 import Delivery
from tests.support import of_kind, partita_json, properties, trial

COST = {
    "sequencer": lambda n: 2 * (n - 1),
    "token-sequencer": lambda n: n - 1,
    "lamport-multicast": lambda n: n * n - 1,
    "abcast": lambda n: 3 * (n - 1),
}
LATENCY, WITH_TOKEN = "delivery latency (ms)", "messages per multicast, token included"


@pytest.fixture(scope="module")
def run():
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(SimulatorWorker(name, read_solution(find(name).reference)))
            for name in COST
        }
        yield lambda trial: workers[trial.scenario.algorithm].simulate(trial)


def measure(outcome):
    scenario = outcome.trial.scenario
    return find(scenario.algorithm).measure(History(scenario, outcome.events))


@pytest.mark.parametrize(
    ("name", "delivered_after_ms", "messages"),
    [
        ("sequencer", [10, 20, 20, 20, 20], 8),
        # The token is 25 ms from node 4 at the call, and is passed on three times from then on.
        ("token-sequencer", [35, 35, 35, 25, 35], 4 + 3),
        ("lamport-multicast", [20, 20, 20, 20, 20], 24),
        ("abcast", [30, 30, 30, 20, 30], 12),
    ],
)
def test_one_multicast_on_five_nodes(run, name, delivered_after_ms, messages):
    script = [{"node": 4, "text": "news", "at": "5ms"}]
    outcome = run(trial(algorithm=name, network={"delay": "10ms"}, workload={"script": script}))
    assert outcome.judgement.verdict == "pass"
    reports = sorted(of_kind(outcome, Report), key=lambda report: report.node)
    assert [1000 * each.time - 5 for each in reports] == pytest.approx(delivered_after_ms)
    assert measure(outcome)[LATENCY] == pytest.approx(sum(delivered_after_ms) / 5)
    assert measure(outcome)[WITH_TOKEN] == messages


def test_the_command_in_the_ready_scenario_compares_all_four():
    text = shipped_scenarios()["total-order-cost"].read_text(encoding="utf-8")
    *command, sizes = shlex.split(text.partition("partita ")[2].splitlines()[0])
    assert sizes.startswith("nodes=")
    result = partita_json(*command, "nodes=3,7", "--seeds", 1, "--jobs", 1)
    assert {"messages-per-multicast", "delivery-latency"} <= {Path(p).stem for p in result["plots"]}
    rows = list(csv.DictReader(Path(result["csv"]).read_text(encoding="utf-8").splitlines()))
    assert [(row["algorithm"], row["nodes"]) for row in rows] == [
        (name, n) for name in COST for n in "37"
    ]
    for row in rows:
        name, n = row["algorithm"], int(row["nodes"])
        assert float(row["messages per multicast"]) == float(row["formula"]) == COST[name](n)
        assert (float(row[WITH_TOKEN]) > COST[name](n)) == (name == "token-sequencer")
        # In hops. Only the sequencer's does not depend on when the clients call.
        hops, tolerance = {
            "sequencer": (2 * (n - 1) / n, 1e-6),
            "token-sequencer": (n / 2 + (n - 1) / n, 0.15),
            "lamport-multicast": (2, 0.1),
            "abcast": (3 - 1 / n, 0.1),
        }[name]
        assert float(row[LATENCY]) == pytest.approx(10 * hops, rel=tolerance)


def test_abcast_breaks_a_tie_by_proposer(run):
    """Nodes 1 and 2 each propose 1 for their own message, and 2 for the other's."""
    script = [{"node": 1, "text": "a"}, {"node": 2, "text": "b"}]
    outcome = run(
        trial(algorithm="abcast", nodes=2, network={"delay": "10ms"}, workload={"script": script})
    )
    finals = {e.node: parse(Final, e.data) for e in of_kind(outcome, Send, type="Final")}
    assert finals == {1: Final(id=1, stamp=2, proposer=2), 2: Final(id=1, stamp=2, proposer=1)}
    for node in (1, 2):
        assert [parse(Delivery, e.data).text for e in of_kind(outcome, Report, node=node)] == [
            *"ba"
        ]


def test_a_reordered_multicast_leaves_lamports_model():
    scenario = read_scenario(shipped_scenarios()["lamport-multicast-reorder"], find)
    assert find("lamport-multicast").model.departures(scenario) == ["a reordered multicast"]


@pytest.mark.parametrize("pause", [0, "50ms"])
@pytest.mark.parametrize(
    "wait",
    [
        {"workload": {"script": [{"node": 1, "text": "late", "at": "10h"}]}},
        {"faults": [{"at": 0, "cut": [1, 3], "for": "10h"}]},
    ],
    ids=["client", "link off the ring"],
)
def test_a_token_that_never_rests_is_cheap_for_hours(run, wait, pause):
    keys = {"workload": {"script": [{"node": 1, "text": "late"}]}} | wait
    outcome = run(trial(algorithm="token-sequencer", nodes=3, params={"pause": pause}, **keys))
    assert outcome.judgement.verdict == "pass"
    assert 36_000 <= of_kind(outcome, Report)[-1].time < 36_001
    assert outcome.judgement.messages < 4_000


def test_a_token_on_links_with_no_delay_is_no_storm(run):
    keys = {"network": {"delay": 0}, "workload": {"multicasts": 1}}
    assert run(trial(algorithm="token-sequencer", nodes=2, **keys)).judgement.verdict == "pass"


def test_every_order_can_be_visited_though_the_token_never_stops():
    algorithm = find("token-sequencer")
    covered = exhaust(algorithm, read_solution(algorithm.reference), 2, 20, 1)
    assert [each.tally.verdict for each in covered] == ["pass"] * 3


@pytest.fixture
def laps(run):
    scenario = read_scenario(shipped_scenarios()["token-sequencer-laps"], find)
    return run(Trial(scenario, Schedule()))


def test_a_second_token_is_named_with_the_send_before_it(laps):
    first, *_ = of_kind(laps, Send, type="Token")
    at = laps.events.index(first) + 1
    events = [*laps.events[:at], replace(first, node=3, to=1, message=-1), *laps.events[at:]]
    (violation,) = judged(laps.trial, events, None).judgement.violations
    assert (violation.property, violation.events) == ("single-token", (at - 1, at))
    assert violation.message.startswith("node 3 sent a Token that it did not have")


def test_token_hops_are_free_and_one_more_data_is_not(laps):
    assert laps.judgement.verdict == "pass" and laps.judgement.messages > 100
    extra = replace(of_kind(laps, Send, type="Data")[0], message=-1)
    events = [*laps.events[:-1], extra, laps.events[-1]]
    assert properties(judged(laps.trial, events, None)) == ["message-cost"]


def test_the_report_shows_who_has_the_token(laps):
    figures = find("token-sequencer").illustrate(History(laps.trial.scenario, laps.events))
    held = [each for each in figures if isinstance(each, Phase) and each.text == "token"]
    assert [each.node for each in held[:6]] == [2, 3, 1, 2, 3, 1]
    assert all(isinstance(laps.events[each.at], Deliver) for each in held)
