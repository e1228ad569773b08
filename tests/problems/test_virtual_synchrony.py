"""The reference in its scenarios, the failure detector, the figures, and the search's reach."""

import pytest

from partita.engine.figures import Phase
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule, Stream
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, Inject, Invoke, Report, Send
from partita.problems import find
from partita.problems.multicast.views import views_of
from partita.runner.experiment import run_trial
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Trial
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES
from partita.v1.multicast.dynamic_group_pb2 import Suspicion
from tests.support import of_kind, trial

ALGORITHM = find("virtual-synchrony")
REFERENCE = read_solution(ALGORITHM.reference)


@pytest.fixture(scope="module")
def worker():
    with SimulatorWorker(ALGORITHM.name, REFERENCE) as shared:
        yield shared


def played(worker, name):
    scenario = read_scenario(shipped_scenarios()[f"virtual-synchrony-{name}"], find)
    return History(scenario, worker.simulate(Trial(scenario, Schedule(0))).events)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("churn", "1234 12345 1345 135"),
        ("crash-in-flush", "1234 2345"),
        ("crash-with-answers", "1234 2345"),
        ("crash-in-propose", "1234 12345 2345"),
        ("crash-with-votes", "1234 12345 2345"),
        ("crash-in-install", "1234 12345 2345"),
        ("second-crash", "12345 1234 234"),
        ("member-crash", "12345 123"),
        ("minority", "12345 345"),
        ("late-joining", "123 1234 123 23"),
        ("three-coordinators", "12345 23"),
    ],
)
def test_a_scenario_has_the_views_that_it_describes(worker, name, expected):
    sequence = views_of(played(worker, name)).sequence.values()
    assert ["".join(map(str, sorted(view.members))) for view in sequence] == expected.split()


def test_last_words_outlive_their_origin_and_the_coordinator(worker):
    views = views_of(played(worker, "second-crash")).installed
    assert {(view.node, view.number) for view in views if view.delivered} == {
        (node, 1) for node in (1, 2, 3, 4)
    }


def test_the_report_shows_views_flushes_and_the_minority(worker):
    history = played(worker, "minority")
    phases = [each for each in ALGORITHM.illustrate(history) if isinstance(each, Phase)]
    first = "view 1 {1, 2, 3, 4, 5}"
    assert [each.text for each in phases if each.node == 2] == [first, "flushing", "no majority"]
    assert [e.text for e in phases if e.node == 4] == [first, "flushing", "view 2 {3, 4, 5}"]
    measures = ALGORITHM.measure(history)
    assert measures["views"] == 2 and 1 < measures["blocked in a flush (ms)"] < 100


@pytest.mark.parametrize("n", [3, 6])
def test_a_leave_and_a_multicast_cost_what_the_handout_says(worker, n):
    workload = {"leaves": {n: "1s"}, "script": [{"node": 1, "text": "a"}]}
    outcome = worker.simulate(trial(algorithm=ALGORITHM.name, nodes=n, workload=workload))
    data = leaving = n - 1
    assert outcome.judgement.messages == data + leaving + n * n + 3 * n - 4


@pytest.mark.parametrize("backend", ["sim", "process"])
def test_the_detector_hears_of_faults_before_and_after_the_workload(backend):
    faults = [{"at": 0, "crash": 4}, {"at": "300ms", "partition": [[3]]}]
    workload = {"script": [{"node": 1, "text": "a"}]}
    planned = trial(algorithm=ALGORITHM.name, nodes=4, workload=workload, faults=faults)
    calls = of_kind(run_trial(planned, REFERENCE, backend), Invoke, rpc="Suspect")
    told = sorted((call.node, parse(Suspicion, call.data).node) for call in calls)
    assert told == [(1, 3), (1, 4), (2, 3), (2, 4), (3, 1), (3, 2), (3, 4)]


def reach(worker, stage, wanted, seen_in):
    """What the stage's default runs leave of `wanted`."""
    outcomes = STAGES[stage].outcomes(TrialGenerator(ALGORITHM, Stream(stage)), worker.simulate)
    for _ in range(ALGORITHM.search.runs[stage]):
        outcome = next(outcomes)
        assert outcome.judgement.verdict == "pass"
        if not (wanted := wanted - set(seen_in(History(outcome.trial.scenario, outcome.events)))):
            break
    return wanted


def crashes_in_a_change(history):
    """The last step of each coordinator that died in its change, and each second crash in one."""
    last, leading, dead = {}, set(), 0
    for event in history.events:
        if isinstance(event, Send):
            last[event.node] = event.type
            leading |= {event.node} if event.type == "Flush" else set()
        elif isinstance(event, Deliver):
            last[event.node] = f"got {history.send_by_number[event.message].type}"
        elif isinstance(event, Report) and event.type == "View":
            leading.discard(event.node)
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            node = event.fault.node
            if node in leading:
                yield last[node]
            if dead and leading:
                yield "then the coordinator" if node in leading else "then a member"
            leading.discard(node)
            dead += 1


def test_the_search_kills_the_coordinator_at_each_step_and_a_second_node_in_the_flush(worker):
    steps = {"Flush", "got Flushed", "Propose", "got Accepted", "Install"}
    wanted = steps | {"then the coordinator", "then a member"}
    assert not reach(worker, "crashes", wanted, crashes_in_a_change)


def test_the_search_cuts_off_a_minority_for_good_and_for_a_while(worker):
    def splits(history):
        kinds = {event.fault.kind for _, event in history.all(Inject)}
        stopped = any(
            getattr(f, "text", "") == "no majority" for f in ALGORITHM.display.figures(history)
        )
        if stopped and "crash" not in kinds and len(views_of(history).sequence) > 1:
            yield "healed" if "heal" in kinds else "lasting"

    assert not reach(worker, "partitions", {"healed", "lasting"}, splits)
