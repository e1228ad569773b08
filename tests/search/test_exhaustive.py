from collections import defaultdict
from pathlib import Path

import pytest

from partita.engine.script import script_of
from partita.engine.source import read_solution
from partita.model.trace import Deliver, Invoke, Report, Return
from partita.problems import find
from partita.runner.simulator_worker import SimulatorWorker
from partita.search.exhaustive import Explorer, small_scenarios
from tests.support import ROOT, no_tie_break, partita, partita_json


def distinct_runs(runner, scenario, bound):
    """What each node was handed, and what clients saw, in every run."""
    runs = []
    for outcome in filter(None, Explorer(runner, scenario, bound).outcomes()):
        moves, by_node = script_of(outcome.events), defaultdict(list)
        for move in moves:
            if move.kind in (Deliver, Invoke):
                by_node[move.node].append(move)
        seen = tuple(
            move
            for move in moves
            if move.kind in (Return, Report)
            or (move.name in ("Release", "Elect") and move.kind is Invoke)
        )
        runs.append((seen, frozenset((node, tuple(own)) for node, own in by_node.items())))
    yield len(runs), set(runs)


@pytest.mark.parametrize(
    ("name", "index"),
    [("ricart-agrawala", 0), ("lamport-mutex", 0), ("central-mutex", 0), ("lcr", 9)],
)
def test_the_reduction_loses_no_order_that_brute_force_finds(name, index, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    scenario = list(small_scenarios(find(name), 3))[index]
    with SimulatorWorker(name, read_solution(find(name).reference)) as worker:
        ((few, reduced),) = worker.stream(distinct_runs, scenario, None)
        ((many, every),) = worker.stream(distinct_runs, scenario, 1000)
    assert reduced == every
    assert 1 < len(reduced) <= few < many


def test_it_says_what_it_covered():
    result = partita_json("check", "lcr", "--exhaustive")
    assert result["verdict"] == "pass"
    # One ring of two and two rings of three, each with every set of starters.
    assert [len(world["nodes"]) for world in result["covered"]] == [2] * 3 + [3] * 14
    assert all(world["complete"] for world in result["covered"])
    assert result["runs"] == sum(world["orders"] for world in result["covered"])
    assert "Not covered: faults" in partita("check", "lcr", "--exhaustive", "--nodes", 2).stdout


def test_a_search_that_did_not_finish_is_no_pass():
    result = partita_json("check", "ricart-agrawala", "--exhaustive", "--runs", 5, status=3)
    assert not result["covered"][-1]["complete"]


def test_a_world_too_large_is_covered_up_to_a_stated_bound():
    covered = partita_json("check", "ricart-agrawala", "--exhaustive", "--runs", 400)["covered"]
    assert [(w["complete"], w["out_of_turn"]) for w in covered] == [(True, None)] * 2 + [(False, 1)]


def test_what_it_finds_is_shrunk_and_replays():
    result = partita_json("check", "ricart-agrawala", no_tie_break(), "--exhaustive", status=1)
    assert result["counterexample"]["messages"] == 4
    assert partita_json("replay", result["counterexample"]["path"], status=1)["reproduced"]


def test_an_algorithm_that_needs_four_nodes_gets_them_and_never_passes_on_none():
    Path("broken.py").write_text("def (", encoding="utf-8")
    command = ("check", "byzantine-generals", "broken.py", "--exhaustive")
    assert "load-error" in partita(*command, status=1).stdout
    assert "4 or more nodes" in partita(*command, "--nodes", 3, status=2).stderr
