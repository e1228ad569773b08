"""The stream of faults, without a cluster."""

from dataclasses import replace

import pytest

from partita.engine.scenario_file import parse_scenario
from partita.model.errors import InputError
from partita.model.faults import NODE_MOVES, Clock, Planned
from partita.problems import find
from partita.standing.chaos import KINDS, Chaos, parse_kinds


def chaos_for(name, seed=0, kinds=None, nodes=5, model=None, **options):
    algorithm = find(name)
    algorithm = replace(algorithm, model=replace(algorithm.model, **model or {}))
    scenario = parse_scenario({"algorithm": name, "nodes": nodes}, find)
    return Chaos(algorithm, scenario, seed, kinds, **options)


def play(chaos, states=None):
    """Each fault, with how many nodes are down after it. All must be possible, and be undone."""
    before = dict.fromkeys(range(1, 6), "running") | (states or {})
    states, played, holding = dict(before), [], set()

    def apply(fault):
        if fault.kind in NODE_MOVES:
            needs, becomes = NODE_MOVES[fault.kind]
            assert states[fault.node] in needs
            states[fault.node] = becomes
        elif fault.clock:
            (holding.remove if fault.clock == Clock() else holding.add)(fault.node)
        elif fault.strategy:
            (holding.remove if fault.mends else holding.add)(f"traitor {fault.node}")
        elif fault.kind == "heal":
            holding.remove("network")
        else:
            holding.add("network")
        chaos.applied(fault)
        played.append((fault, list(states.values()).count("crashed")))

    for _ in range(200):
        if fault := chaos.next(states):
            apply(fault)
    for fault in chaos.endings(states):
        apply(fault)
    assert (states, holding) == (before, set())
    return played


def test_a_seed_fixes_the_stream():
    first, again, other = (play(chaos_for("bully", seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("bully", "crash clock delay"),
        ("lcr", "pause clock partition cut delay"),
        ("central-mutex", "pause clock partition cut delay reorder"),
    ],
)
def test_by_default_it_uses_all_that_the_model_tolerates_and_no_more(name, kinds):
    faults = [fault for fault, _ in play(chaos_for(name))]
    assert {fault.kind for fault in faults} - {"restart", "resume", "heal"} == set(kinds.split())
    scenario = parse_scenario({"algorithm": name}, find)
    assert find(name).model.departures(replace(scenario, faults=tuple(map(Planned, faults)))) == []


def test_the_traitors_of_a_whole_stream_stay_within_the_model():
    faults = [fault for fault, _ in play(chaos_for("active-replication")) if fault.strategy]
    assert len(faults) > 4 and len({fault.node for fault in faults}) == 2
    assert "byzantine" not in chaos_for("active-replication", has_traitors=True).kinds


def test_named_faults_may_leave_the_model():
    assert {fault.kind for fault, _ in play(chaos_for("lcr", kinds=KINDS))} >= set(KINDS)


def test_nodes_that_were_down_count_and_are_left_alone():
    chaos = chaos_for("bully", model={"max_down": lambda nodes: 2}, wrong_clocks={3})
    played = play(chaos, {1: "crashed", 2: "paused"})
    assert max(down for _, down in played) == 2
    assert not [f for f, _ in played if f.node in (1, 2) or (f.clock and f.node == 3)]


def test_where_nodes_crash_for_good_none_restarts_before_the_end():
    chaos = chaos_for("bully", model={"tolerates": frozenset({"crash"})})
    kinds = [fault.kind for fault, _ in play(chaos) if fault.kind in NODE_MOVES]
    assert kinds == ["crash"] * (len(kinds) // 2) + ["restart"] * (len(kinds) // 2) != []


def test_a_network_that_has_faults_is_left_alone():
    assert chaos_for("lcr", network_has_faults=True).kinds == ["pause", "clock"]
    with pytest.raises(InputError, match="partita heal"):
        chaos_for("lcr", kinds=["cut"], network_has_faults=True)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ("crahs", "Did you mean crash"),
        ("heal,", "one or more of"),
        ("partition", "no links"),
        ("crash", "may be down"),
    ],
)
def test_faults_that_cannot_be_are_refused(kinds, message):
    with pytest.raises(InputError, match=message):
        chaos_for("bully", kinds=parse_kinds(kinds), nodes=1)
