"""Two- and three-phase commit: costs, the famous failures, and what the checkers say."""

from dataclasses import replace

import pytest

from partita.engine.figures import Phase
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.engine.variants import reference_for
from partita.model.choices import Schedule
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Invoke, Log, Report, Send, Stall
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial
from partita.v1.commit.commit_pb2 import Decided, Vote, Work
from tests.known_solutions import mutant
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

TWO, THREE = "two-phase-commit", "three-phase-commit"
ONE = {"transactions": 1, "refusals": 0}


def reference(name):
    return read_solution(find(name).reference)


def run(name, workload=ONE, solution=None, **more):
    return simulate(trial(algorithm=name, workload=workload, **more), solution or reference(name))


def shipped(name):
    scenario = read_scenario(shipped_scenarios()[name], find)
    return simulate(Trial(scenario, Schedule(0)), reference_for(find(scenario.algorithm), scenario))


def decisions(outcome):
    return {report.node: parse(Decided, report.data).commit for report in of_kind(outcome, Report)}


def complaints(outcome, events):
    scenario = outcome.trial.scenario
    violations = find(scenario.algorithm).violations(History(scenario, events))
    return {violation.property: violation.message for violation in violations}


@pytest.mark.parametrize(("name", "each"), [(TWO, 4), (THREE, 6)])
def test_a_commit_costs_what_the_textbook_says(name, each):
    outcome = run(name)
    assert decisions(outcome) == dict.fromkeys(range(1, 6), True)
    assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", 4 * each)


@pytest.mark.parametrize("name", [TWO, THREE])
def test_one_refusal_aborts_everywhere(name):
    assert decisions(run(name, ONE | {"refusers": [4]})) == dict.fromkeys(range(1, 6), False)


@pytest.mark.parametrize(
    ("scenario", "decided"),
    [
        ("two-phase-commit-blocks", {}),
        ("two-phase-commit-recovery", {1: True, 2: True, 3: True, 4: True}),
        ("one-phase-commit", {1: True, 2: True, 3: False}),
        ("three-phase-commit-coordinator-crash", {2: False, 3: False, 4: False}),
        ("three-phase-commit-backup-crash", {3: True, 4: True, 5: True}),
        ("three-phase-commit-partition", {1: True, 2: True, 3: False, 4: False}),
    ],
)
def test_a_scenario_goes_as_its_comment_says(scenario, decided):
    assert decisions(shipped(scenario)) == decided


def test_a_participant_is_in_doubt_across_its_restart_until_the_coordinator_is_back():
    outcome = shipped("two-phase-commit-recovery")
    history = History(outcome.trial.scenario, outcome.events)
    phases = [f.text for f in find(TWO).illustrate(history) if isinstance(f, Phase) and f.node == 3]
    assert phases == ["in doubt", "in doubt", ""]
    assert 1000 < find(TWO).measure(history)["longest doubt (ms)"] < 1100


def test_the_decision_of_a_crashed_node_counts():
    hasty = mutant(f"{TWO}/decision_before_log").read()
    faults = [
        {"after": {"node": 1, "sends": "Decision"}, "crash": 1, "for": "100ms"},
        {"after": {"node": 2, "reports": "Decided"}, "crash": 2},
    ]
    (violation,) = run(TWO, solution=hasty, nodes=3, faults=faults).judgement.violations
    assert "Node 2 had crashed by then, but its decision counts" in violation.message


def test_a_recovery_that_rewrites_the_log_fails_only_with_a_second_crash():
    wrong = mutant(f"{TWO}/recovery_rewrites_the_log").read()
    first = {"after": {"node": 2, "sends": "Vote"}, "crash": 2, "for": "50ms"}
    second = {"after": {"node": 2, "writes": "1", "count": 2}, "crash": 2, "for": "50ms"}
    assert properties(run(TWO, solution=wrong, nodes=2, faults=[first])) == []
    assert properties(run(TWO, solution=wrong, nodes=2, faults=[first, second])) == ["durability"]


@pytest.mark.parametrize(
    ("kind", "data", "property", "words"),
    [
        (
            Report,
            Decided(transaction=1, commit=True).SerializeToString(),
            "durability",
            "no change",
        ),
        (Report, Decided(transaction=1), "finality", "and later committed"),
        (Report, b"\xff", "termination", "never reported a decision, though a Decision reached"),
        (Send, Vote(transaction=1), "validity", "no yes from nodes 2, 3, 4"),
        (Send, b"\xff", "validity", "no yes from nodes 2, 3, 4"),
    ],
)
def test_what_is_made_up_is_named(kind, data, property, words):
    outcome, data = run(TWO), data if isinstance(data, bytes) else data.SerializeToString()
    events = [replace(e, data=data) if isinstance(e, kind) else e for e in outcome.events]
    assert words in complaints(outcome, events)[property]


def test_a_stall_of_the_machine_excuses_an_abort():
    outcome = run(TWO, solution=mutant(f"{TWO}/does_nothing").read())
    assert "non-triviality" in properties(outcome)
    assert "non-triviality" not in complaints(outcome, [Stall(0.4, 0.3), *outcome.events])


TELLS_ITS_PROCESS = b"""

_start = TwoPhaseCommit.start


def start(self):
    with open("/proc/self/stat") as stat:
        print(stat.read().split()[21])  # When this process began.
    _start(self)


TwoPhaseCommit.start = start
"""


@pytest.mark.docker
def test_what_is_on_disk_survives_a_sigkill_in_containers():
    """Both nodes die before a Decision is sent, so only their disks know of the commit."""
    faults = [
        {"after": {"node": 2, "sends": "Vote"}, "crash": 2, "for": "100ms"},
        {"after": {"node": 1, "writes": "1"}, "crash": 1, "for": "100ms"},
    ]
    scenario = trial(algorithm=TWO, nodes=2, params={"timeout": 2}, workload=ONE, faults=faults)
    right = reference(TWO)
    telling = replace(right, files={right.main: right.files[right.main] + TELLS_ITS_PROCESS})
    outcome = run_trial(scenario, telling, "compose")
    assert outcome.judgement.verdict == "pass", outcome.judgement
    for node in (1, 2):
        assert len({log.text for log in of_kind(outcome, Log, node=node)}) == 2
    (work,) = (parse(Work, call.data) for call in of_kind(outcome, Invoke, rpc="Execute"))
    (report,) = of_kind(outcome, Report)
    assert parse(Decided, report.data) == Decided(transaction=1, commit=True, change=work.change)
