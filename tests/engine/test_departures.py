"""How a plan, and the run that it became, are held against a model."""

from dataclasses import replace

import pytest

from partita.engine.assumptions import Model
from partita.engine.spec_parts import Search
from partita.model.errors import InputError
from partita.model.faults import Fault
from partita.model.trace import End, Inject, Lift
from partita.problems import find
from tests.support import trial

MINORITY = Model(tolerates=frozenset({"crash", "restart"}), max_down=lambda nodes: (nodes - 1) // 2)
BOUNDED = Model(round_trip="timeout")
AT_ONCE = "too many nodes down at once"
STEP = {"node": 3, "sends": "Answer"}
END = End(99, settled=True)


def scenario(*faults, **more):
    return trial(algorithm="bully", nodes=3, faults=list(faults), **more).scenario


def fired(plan, *indexes):
    """The events of a run in which those of the plan's faults fire, one a second."""
    return [Inject(time_s, plan.faults[index].fault) for time_s, index in enumerate(indexes, 1)]


def test_a_restart_that_never_fires_leaves_too_many_down():
    plan = scenario(
        {"at": "1s", "crash": 1}, {"after": STEP, "restart": 1}, {"at": "3s", "crash": 2}
    )
    assert MINORITY.departures(plan) == []
    assert MINORITY.departures(plan, [*fired(plan, 0, 1, 2), END]) == []
    assert MINORITY.departure_positions(plan, [*fired(plan, 0, 2), END]) == {"crash": 1}
    assert MINORITY.departure_positions(plan, [*fired(plan, 0, 2, 1), END]) == {AT_ONCE: 1}


def test_a_model_that_survives_outages_limits_only_those_that_stay_down():
    model = replace(MINORITY, survives_outages=True)
    plan = scenario(
        {"at": "1s", "crash": 1}, {"after": STEP, "restart": 1}, {"at": "3s", "crash": 2}
    )
    assert model.departures(plan, [*fired(plan, 0, 2, 1), END]) == []
    assert model.departure_positions(plan, [*fired(plan, 0, 2), END]) == {"crash": 3}


@pytest.mark.parametrize(("second", "named"), [("1.2s", [AT_ONCE]), ("1.3s", [])])
def test_a_timetable_shows_how_many_are_down_at_once(second, named):
    crash = {"at": "1.1s", "crash": 1, "for": "200ms"}
    assert MINORITY.departures(scenario(crash, {"at": second, "crash": 2, "for": "1s"})) == named


def test_with_no_limit_declared_all_may_be_down_for_a_while():
    plan = scenario(*({"at": "1s", "crash": node, "for": "1s"} for node in (1, 2, 3)))
    assert find("bully").model.departures(plan) == []


@pytest.mark.parametrize(
    ("fault", "end", "kind"),
    [
        ({"pause": 1}, {"resume": 1}, "pause"),
        ({"partition": [[1]]}, {"heal": "all"}, "partition"),
        ({"cut": [1, 2]}, {"heal": "all"}, "cut"),
    ],
)
def test_a_fault_that_never_ends_leaves_the_model_only_as_the_run_ends(fault, end, kind):
    plan, model = scenario({"at": "1s", **fault}, {"after": STEP, **end}), Model()
    assert model.departures(plan) == model.departures(plan, [*fired(plan, 0, 1), END]) == []
    assert model.departure_positions(plan, [*fired(plan, 0), END]) == {kind: 2}
    assert model.departures(plan, [*fired(plan, 0), End(9, settled=False)]) == []


def test_an_end_that_comes_too_soon_or_for_another_node_ends_nothing():
    plan = scenario(
        {"after": STEP, "cut": [1, 2]},
        {"at": "1s", "heal": "all"},
        {"at": "1s", "pause": 1},
        {"at": "1s", "pause": 2},
        {"at": "2s", "resume": 2},
    )
    assert Model().departures(plan, [*fired(plan, 1, 0, 2, 3, 4), END]) == ["cut", "pause"]


def test_a_cut_ends_when_its_time_runs_out():
    plan = scenario({"at": "1s", "cut": [1, 2], "for": "1s"})
    assert Model().departures(plan, [*fired(plan, 0), Lift(2, plan.faults[0].fault), END]) == []


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"delay": "250ms"}, "delay"),
        ({"pause": 1, "for": "1s"}, "pause"),
        ({"loss": 0.5}, "loss"),
        ({"byzantine": 2}, "byzantine"),
    ],
)
def test_a_forbidden_fault_counts_only_if_it_fires(fault, named):
    plan = scenario({"after": STEP, **fault})
    assert BOUNDED.departures(plan) == BOUNDED.departures(plan, [*fired(plan, 0), END]) == [named]
    assert BOUNDED.departures(plan, [END]) == []


def test_messages_that_are_held_back_can_break_the_bound():
    assert BOUNDED.departures(scenario(network={"delay": "50ms"})) == []
    assert BOUNDED.departures(scenario(network={"delay": "50ms", "reorder": 0.1})) == ["delay"]


def test_a_crash_with_a_duration_is_also_a_restart():
    model, plan = Model(tolerates=frozenset({"crash"})), scenario({"at": 1, "crash": 1, "for": 1})
    events = [*fired(plan, 0), Inject(2, Fault("restart", 1)), END]
    assert model.departures(plan) == ["restart"]
    assert model.departure_positions(plan, events) == {"restart": 1}


def test_only_the_traitors_that_turned_count():
    model = Model(tolerates=frozenset({"byzantine"}), max_traitors=lambda scenario: 1)
    plan = scenario({"at": "1s", "byzantine": 1}, {"after": STEP, "byzantine": 2})
    assert model.departures(plan, [*fired(plan, 0), END]) == []
    assert model.departure_positions(plan, [*fired(plan, 0, 1), END]) == {"too many traitors": 1}


def test_a_labs_own_assumption_sees_the_faults_that_fired():
    def breaches(scenario):
        return ["the last node"] if any(p.fault.node == 3 for p in scenario.faults) else []

    model = replace(find("bully").model, breaches=breaches)
    plan = scenario({"at": "1s", "crash": 1}, {"after": STEP, "crash": 3})
    assert model.departures(plan, [*fired(plan, 0), END]) == []
    assert model.departure_positions(plan, [*fired(plan, 0, 1), END]) == {"the last node": 1}


def test_a_workloads_crashes_count_only_beside_the_scenarios():
    plan = scenario({"after": STEP, "crash": 1})
    own = [Inject(0.5, Fault("crash", node)) for node in (2, 3)]
    assert MINORITY.departures(plan, [*own, END]) == []
    assert MINORITY.departures(plan, [own[0], *fired(plan, 0), END]) == ["crash"]
    joining = replace(MINORITY, latecomers=lambda nodes: (2,))
    assert joining.departures(plan, [own[0], *fired(plan, 0), END]) == []


def test_a_search_has_no_fewer_nodes_than_the_model():
    def sizes(min_nodes, **search):
        model = Model(min_nodes=min_nodes)
        return replace(find("bully"), model=model, search=Search(**search)).search_nodes

    assert (sizes(3), sizes(7), sizes(4, nodes=(2, 6))) == ((3, 5), (7, 7), (4, 6))
    assert Model(min_nodes=4).departures(scenario()) == ["too few nodes"]
    with pytest.raises(InputError, match=r"Search\.nodes"):
        sizes(1, nodes=(5, 3))
