"""The checkers on real processes: programs with their own protocols, and every lab's reference."""

import pytest

from partita.engine.scenario_file import parse_scenario, read_scenario
from partita.model.shipped import shipped_scenarios
from partita.problems import find, names
from tests.known_solutions import mutant
from tests.problems.programs import as_program, run, with_own_protocol
from tests.support import DEEP, properties

_MOST_NODES = 10
SCENARIOS = {name: read_scenario(path, find) for name, path in shipped_scenarios().items()}
soak = pytest.mark.soak


def crash_after(node, sends, **more):
    return [{"after": {"node": node, "sends": sends}, "crash": node, **more}]


ONE_TRANSACTION = {"nodes": 3, "workload": {"transactions": 1, "refusals": 0}}
REFUSED = {
    "algorithm": "two-phase-commit",
    "workload": {"transactions": 1, "refusals": 0, "refusers": [2]},
    "nodes": 3,
    "params": {"timeout": 30},
}
IN_DOUBT = {
    "algorithm": "two-phase-commit",
    **ONE_TRANSACTION,
    "params": {"timeout": 2},
    "faults": crash_after(2, "Vote reply", **{"for": "300ms"}),
}
BLOCKED = {
    "algorithm": "three-phase-commit",
    **ONE_TRANSACTION,
    "params": {"timeout": 2},
    "faults": crash_after(1, "Decision"),
}
TALK = {
    "algorithm": "lamport-multicast",
    "nodes": 3,
    "network": {"delay": "200ms"},
    "workload": {"multicasts": 2, "replies": 0},
}
RING = {"algorithm": "chord", "nodes": [3, 11, 19, 26], "params": {"timeout": 10}}
CHURN = {**RING, "workload": {"items": 4, "searches": 4, "joins": 1, "leaves": 1, "lookups": 4}}
CRASH = {**RING, "workload": {"items": 12, "searches": 0}, "faults": [{"at": "5s", "crash": 11}]}


@pytest.mark.parametrize(
    ("problem", "mistake", "data", "broken"),
    [
        ("commit", "", REFUSED, None),
        ("commit", "hasty", REFUSED, "validity"),
        ("multicast", "", TALK, None),
        ("dht", "", CHURN, None),
        pytest.param("commit", "", IN_DOUBT, None, marks=soak),
        pytest.param("commit", "forgets", IN_DOUBT, "termination", marks=soak),
        pytest.param("commit", "", BLOCKED, "non-blocking", marks=soak),
        pytest.param("multicast", "impatient", TALK, "total-order", marks=soak),
        pytest.param("dht", "", CRASH, None, marks=soak),
        pytest.param("dht", "one-copy", CRASH, "durability", marks=soak),
        pytest.param("dht", "late-owner", RING, "ring", marks=soak),
    ],
)
def test_a_program_with_its_own_protocol(problem, mistake, data, broken, tmp_path):
    scenario = parse_scenario({**data, "own_protocol": True}, find)
    outcome = run(scenario, with_own_protocol(problem, tmp_path / "lab", mistake))
    if broken:
        assert broken in properties(outcome), outcome.judgement
    else:
        assert outcome.judgement.verdict == "pass", outcome.judgement


def playable(name):
    """The lab's scenarios that keep to its model and that programs can play."""
    return [
        scenario
        for scenario in SCENARIOS.values()
        if scenario.algorithm == name and len(scenario.nodes) <= _MOST_NODES
        if not (scenario.violates or find(name).model.departures(scenario))
        if all(planned.fault.kind != "clock" for planned in scenario.faults)
    ]


@soak
@pytest.mark.parametrize("name", [each for each in names() if not find(each).why_no_programs])
def test_the_reference_passes_as_a_program(name):
    scenarios, algorithm = playable(name), find(name)
    assert scenarios
    for scenario in scenarios if DEEP else scenarios[:1]:
        judgement = run(scenario, as_program(algorithm, algorithm.reference)).judgement
        assert judgement.verdict == "pass", (scenario, judgement)


@soak
@pytest.mark.parametrize(
    ("name", "scenario", "broken"),
    [
        ("raft/stale_read", "raft-partitions", "quorum"),
        ("two-phase-commit/vote_not_logged", "two-phase-commit-recovery", "durability"),
        ("chord/ignores_its_fingers", "chord-example", "routing"),
    ],
)
def test_a_mutant_fails_as_a_program(name, scenario, broken):
    algorithm = find(SCENARIOS[scenario].algorithm)
    outcome = run(SCENARIOS[scenario], as_program(algorithm, mutant(name).save()))
    assert broken in properties(outcome), outcome.judgement
