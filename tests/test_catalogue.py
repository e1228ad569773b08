"""What "done" means for an algorithm, held for every one in the catalogue."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.setup import Solution
from partita.model.shipped import shipped_scenarios
from partita.problems import find, names
from partita.runner.experiment import as_expected, insist_on_faults, run_trial
from partita.runner.trial import Trial
from partita.search.check import check, usual_runs
from partita.search.stages import stages_of
from partita.starters import lab
from scripts import catalogue
from scripts.bench_mutants import catch
from tests.hunter import first_failure
from tests.loads import simulated_loads
from tests.simulator import shared_worker, simulate
from tests.support import DEEP, REAL_BACKENDS, ROOT, partita, some

ALGORITHMS = names()
SCENARIOS = {name: read_scenario(path, find) for name, path in shipped_scenarios().items()}


def files(kind, algorithm="*"):
    return sorted(ROOT.glob(f"tests/{kind}/{algorithm}/[!_]*.py"))


def each(paths):
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


def expected_properties(mutant: Path):
    """A mutant's docstring begins `property: `, or `one or another: `."""
    return set(ast.get_docstring(ast.parse(mutant.read_bytes())).partition(":")[0].split(" or "))


def telling_stage(mutant: Path):
    """Where runs are dear, a mutant says `# Stage: name`, and only that stage is searched."""
    named = re.search(r"^# Stage: (\w+)$", mutant.read_text(encoding="utf-8"), re.MULTILINE)
    return named and named[1]


def assert_passes(algorithm, path, **options):
    total = check(find(algorithm), read_solution(path), **options).total
    assert total.stopped_at is None, (total.stopped_at.judgement, total.stopped_at.trial)
    return total


def assert_caught(path, seeds):
    expected, stage = expected_properties(path), telling_stage(path)
    for seed in seeds:
        failures = list(
            shared_worker().stream(
                first_failure, path.parent.name, read_solution(path), seed, expected, None, stage
            )
        )
        assert failures, f"seed {seed} passes it"
        ((found, named),) = failures
        assert named & expected, (seed, found.judgement)


def assert_passes_briefly(name, path, runs):
    for found, _ in list(
        shared_worker().stream(first_failure, name, read_solution(path), 0, (), runs)
    ):
        pytest.fail(f"{found.judgement} in {found.trial}")


@pytest.mark.parametrize("name", ALGORITHMS)
def test_it_has_every_part(name):
    algorithm = find(name)
    assert algorithm.name == name
    assert {each.at_end for each in algorithm.properties} >= {True}
    assert len(files("mutants", name)) >= 5
    assert "does_nothing" in [path.stem for path in files("mutants", name)]
    assert files("solutions", name)
    handout = lab.handout(algorithm)
    for heading in ("Problem", "Model", "Rules", "Traps", "Properties", "Cost"):
        assert f"\n## {heading}\n" in handout
    assert all(f"`{message}`" in handout for message in algorithm.contract.peer_rpcs)
    for settings in (algorithm.params, algorithm.problem.settings):
        assert all(catalogue.meanings(settings).values()), "each key needs a docstring"
    own = [scenario for scenario in SCENARIOS.values() if scenario.algorithm == name]
    kinds = {(bool(algorithm.model.departures(s)), bool(s.violates)) for s in own}
    assert kinds >= {(False, False), (True, True)}


def test_the_manual_lists_them_as_they_are():
    assert catalogue.PAGE.read_text(encoding="utf-8") == catalogue.page(), catalogue.__doc__


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_reference_passes(name):
    assert_passes_briefly(name, find(name).reference, 100)


@pytest.mark.parametrize("name", ["abd", "chord"])
def test_a_reference_passes_in_real_time(name):
    """test_lockstep.py has every one in real processes, and the soak in real time too."""
    harshest = stages_of(find(name))[-1].name
    assert_passes(name, find(name).reference, backend="process", runs=3, only_stage=harshest)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_starter_fails_and_names_every_handler(name):
    algorithm = find(name)
    starter = Solution("/lab", "solution.py", {"solution.py": lab.starter(algorithm).encode()})
    ((found, _),) = shared_worker().stream(first_failure, name, starter, 0)
    (violation,) = found.judgement.violations
    assert all(rpc.handler in violation.message for rpc in algorithm.contract.rpcs)


@each(files("solutions"))
def test_a_solution_built_another_way_passes(path):
    assert_passes_briefly(path.parent.name, path, 30)


@each(files("mutants"))
def test_a_default_check_catches_the_mutant(path):
    assert_caught(path, [0])


def assert_ends_as_expected(outcome):
    assert as_expected(outcome := insist_on_faults(outcome)), outcome.judgement


def as_shipped(name):
    scenario = SCENARIOS[name]
    return Trial(scenario, Schedule(scenario.seed)), read_solution(
        find(scenario.algorithm).reference
    )


@pytest.mark.parametrize("name", SCENARIOS)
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
    @each(files("mutants"))
    def test_every_seed_catches_the_mutant(self, path):
        assert_caught(path, range(20 if DEEP else 10))

    @each([*files("solutions"), *sorted(ROOT.glob("tests/mutants/*/_right.py"))])
    def test_a_right_solution_passes(self, path):
        assert_passes(path.parent.name, path, runs=10_000 if DEEP else None, seed=1)

    @pytest.mark.parametrize("name", ALGORITHMS)
    def test_the_reference_passes_a_longer_search(self, name):
        reference = find(name).reference
        usual = sum(usual_runs(find(name), read_solution(reference), real=False).values())
        total = assert_passes(name, reference, runs=10_000 if DEEP else 2 * usual, seed=1)
        assert total.properties == {each.name: None for each in find(name).promises()}


@pytest.mark.soak
class TestOnRealNodes:
    @pytest.mark.parametrize("backend", REAL_BACKENDS)
    @pytest.mark.parametrize("name", ALGORITHMS)
    def test_the_reference_passes(self, name, backend):
        runs = {"process": (40, None), "compose": (8, 100)}[backend][DEEP]
        assert_passes(name, find(name).reference, backend=backend, runs=runs)

    @pytest.mark.parametrize("name", ALGORITHMS)
    def test_a_standing_reference_passes_one_load_after_another(self, name, cluster_name):
        assert_loads_pass(name)

    @each([path for name in ALGORITHMS for path in some(files("mutants", name), 1)])
    def test_real_processes_alone_catch_the_mutant(self, path):
        assert catch(find(path.parent.name), read_solution(path), "process", seed=0)

    @each(files("solutions"))
    def test_a_solution_built_another_way_passes(self, path):
        assert_passes(path.parent.name, path, backend="process", runs=10)

    @pytest.mark.parametrize("name", SCENARIOS)
    def test_the_scenario_ends_as_it_expects(self, name):
        assert_ends_as_expected(run_trial(*as_shipped(name), "process"))
