"""What "done" means for an algorithm, held for every one in the catalogue."""

import json
import subprocess
import sys

import pytest

from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.engine.variants import reference_for
from partita.model.choices import Schedule
from partita.model.setup import Solution
from partita.model.shipped import shipped_scenarios
from partita.problems import find, names
from partita.runner.experiment import as_expected, insist_on_faults, run_trial
from partita.runner.trial import Trial
from partita.search.check import check, usual_runs
from partita.search.stages import stages_of
from partita.starters.handouts import meanings
from scripts import catalogue
from scripts.bench_mutants import catch
from tests.known_solutions import mutants, right_solutions
from tests.loads import simulated_loads
from tests.simulator import assert_check_names, assert_check_passes, shared_check, simulate
from tests.support import DEEP, REAL_BACKENDS, handout_of, partita, some, starter_of

ALGORITHMS = names()
SCENARIOS = {name: read_scenario(path, find) for name, path in shipped_scenarios().items()}


def each(solutions):
    return pytest.mark.parametrize("known", solutions, ids=str)


def reference(name):
    return read_solution(find(name).reference)


def assert_passes_on(backend, name, solution, **options):
    total = check(find(name), solution, backend=backend, **options).total
    assert total.stopped_at is None, (total.stopped_at.judgement, total.stopped_at.trial)


def assert_caught(known, **options):
    assert_check_names(known.breaks, known.algorithm, known.read(), **options)


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.quick
def test_it_has_every_part(name):
    algorithm = find(name)
    assert algorithm.name == name
    assert {each.at_end for each in algorithm.properties} >= {True}
    assert len(mutants(name)) >= 5
    assert "does_nothing" in [known.path.stem for known in mutants(name)]
    assert right_solutions(name)
    handout = handout_of(algorithm)
    for heading in ("Problem", "Model", "Rules", "Traps", "Properties", "Cost"):
        assert f"\n## {heading}\n" in handout
    assert all(f"`{message}`" in handout for message in algorithm.contract.peer_rpcs)
    for settings in (algorithm.params, algorithm.problem.workload):
        assert all(meanings(settings).values()), "each key needs a docstring"
    own = [scenario for scenario in SCENARIOS.values() if scenario.algorithm == name]
    kinds = {(bool(algorithm.model.departures(s)), bool(s.violates)) for s in own}
    assert kinds >= {(False, False), (True, True)}


def test_the_manual_lists_them_as_they_are():
    assert catalogue.PAGE.read_text(encoding="utf-8") == catalogue.page(), catalogue.__doc__


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_reference_passes(name):
    assert_check_passes(name, reference(name), runs=100)


@pytest.mark.parametrize("name", ["abd", "chord"])
def test_a_reference_passes_in_real_time(name):
    """test_lockstep.py has one of each problem in real processes, and the soak has all."""
    harshest = stages_of(find(name))[-1].name
    assert_passes_on("process", name, reference(name), runs=3, only_stage=harshest)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_starter_fails_and_names_every_handler(name):
    algorithm = find(name)
    starter = Solution("/lab", "solution.py", {"solution.py": starter_of(algorithm).encode()})
    found = shared_check(name, starter).total.stopped_at
    (violation,) = found.judgement.violations
    assert all(rpc.handler in violation.message for rpc in algorithm.contract.rpcs)


@each(right_solutions())
def test_a_solution_built_another_way_passes(known):
    assert_check_passes(known.algorithm, known.read(), runs=30)


@each(mutants())
@pytest.mark.quick
def test_a_default_check_catches_the_mutant(known):
    """A stage makes the same runs alone as in a whole check, so those before it are left out."""
    assert_caught(known, only_stage=known.stage)


def assert_ends_as_expected(outcome):
    assert as_expected(outcome := insist_on_faults(outcome)), outcome.judgement


def as_shipped(name):
    scenario = SCENARIOS[name]
    return Trial(scenario, Schedule(scenario.seed)), reference_for(
        find(scenario.algorithm), scenario
    )


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.quick
def test_the_scenario_ends_as_it_expects(name):
    assert_ends_as_expected(simulate(*as_shipped(name)))


def assert_loads_pass(name):
    """The second begins amid what the first has left, and after a cut if the model has those."""
    partita("up", name, "--backend", "process")
    for cut in (False, "cut" in find(name).model.tolerates):
        if cut:
            partita("cut", 1, 2, "--both")
        command = [sys.executable, "-m", "partita", "load", "--duration", "2s", "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert not done.stderr and json.loads(done.stdout)["violations"] == []


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_reference_passes_one_load_after_another(name):
    for judgement in simulated_loads(name, duration="5s"):
        assert judgement.verdict == "pass" and judgement.kept, judgement


def test_a_load_knows_of_earlier_loads_and_faults(cluster_name):
    assert_loads_pass("reverse-path")


@pytest.mark.soak
class TestInTheSimulator:
    @each(mutants())
    def test_every_seed_catches_the_mutant(self, known):
        for seed in range(20 if DEEP else 10):
            try:
                assert_caught(known, seed=seed, only_stage=known.stage)
            except AssertionError:
                assert_caught(known, seed=seed)  # Under this seed another stage may be the one.

    @each(right_solutions())
    def test_a_right_solution_passes(self, known):
        assert_check_passes(known.algorithm, known.read(), runs=10_000 if DEEP else None, seed=1)

    @pytest.mark.parametrize("name", ALGORITHMS)
    def test_the_reference_passes_a_longer_search(self, name):
        usual = sum(usual_runs(find(name), reference(name), real=False).values())
        total = assert_check_passes(
            name, reference(name), runs=10_000 if DEEP else 2 * usual, seed=1
        )
        assert total.properties == {each.name: None for each in find(name).promises()}


@pytest.mark.soak
class TestOnRealNodes:
    @pytest.mark.parametrize("backend", REAL_BACKENDS)
    @pytest.mark.parametrize("name", ALGORITHMS)
    def test_the_reference_passes(self, name, backend):
        runs = {"process": (40, None), "compose": (8, 100)}[backend][DEEP]
        assert_passes_on(backend, name, reference(name), runs=runs)

    @pytest.mark.parametrize("name", ALGORITHMS)
    def test_a_standing_reference_passes_one_load_after_another(self, name, cluster_name):
        assert_loads_pass(name)

    @each([known for name in ALGORITHMS for known in some(mutants(name), 1)])
    def test_real_processes_alone_catch_the_mutant(self, known):
        assert catch(find(known.algorithm), known.read(), "process", seed=0)

    @each(right_solutions())
    def test_a_solution_built_another_way_passes(self, known):
        assert_passes_on("process", known.algorithm, known.read(), runs=10)

    @pytest.mark.parametrize("name", SCENARIOS)
    def test_the_scenario_ends_as_it_expects(self, name):
        assert_ends_as_expected(run_trial(*as_shipped(name), "process"))
