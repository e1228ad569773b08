from dataclasses import replace
from functools import partial
from itertools import islice

import psutil
import pytest

from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.engine.source import read_solution
from partita.model.choices import Stream
from partita.model.trace import End
from partita.problems import find, names
from partita.report.searches import of_stages
from partita.runner.trial import judged
from partita.search.check import check
from partita.search.generator import TrialGenerator
from partita.search.result import SearchResult
from partita.search.stages import stages_of
from partita.search.strategies.timing import _STALLS_S
from partita.search.tally import Tally
from tests.known_solutions import mutant
from tests.simulator import simulate
from tests.support import trial


def reference(name):
    return read_solution(find(name).reference)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("name", names())
def test_every_world_is_a_scenario_inside_the_model(name, real):
    algorithm = find(name)
    run = partial(simulate, solution=reference(name), detailed=False)
    for stage in stages_of(algorithm):
        generator = TrialGenerator(algorithm, Stream("test"), real=real)
        for outcome in islice(stage.outcomes(generator, run), 4 if real else 8):
            scenario = outcome.trial.scenario
            assert algorithm.model.departures(scenario) == []
            assert parse_scenario(scenario_data(scenario), find) == scenario


@pytest.mark.parametrize("name", [name for name in names() if not find(name).model.round_trip])
def test_a_world_with_the_longest_stall_can_be_saved(name):
    generator = TrialGenerator(find(name), Stream("test"))
    for _ in range(100):
        scenario = generator.calm(pause_s=max(_STALLS_S)).scenario
        assert parse_scenario(scenario_data(scenario), find) == scenario


@pytest.mark.parametrize("runs", [1, 2, 7, 101])
def test_runs_is_the_total_over_all_stages(runs):
    assert check(find("lcr"), reference("lcr"), runs=runs).total.runs == runs


def test_the_result_depends_on_the_seed_and_not_on_the_jobs():
    def total(**options):
        return check(find("bully"), reference("bully"), runs=200, **options).total

    assert total(jobs=1) == total(jobs=3) != total(seed=1)


def test_polling_hides_no_self_invented_timeout():
    lease = mutant("central-mutex/lease_of_ten_minutes").read()
    ticker = b"""
    async def start(self):
        while True:
            await asyncio.sleep(0.01)
"""
    polling = replace(lease, files={**lease.files, lease.main: lease.files[lease.main] + ticker})
    found = check(find("central-mutex"), polling, only_stage="stalled").total.stopped_at
    assert found.breaks("mutual-exclusion")


def test_a_bare_except_does_not_hang_the_search():
    stubborn = b"""
    async def start(self):
        while True:
            try:
                await asyncio.wait_for(asyncio.Event().wait(), 1)
            except:
                pass
"""
    lcr = reference("lcr")
    solution = replace(lcr, files={lcr.main: b"import asyncio\n" + lcr.files[lcr.main] + stubborn})
    assert check(find("lcr"), solution, runs=60).total.verdict == "pass"


def test_stages_follow_from_the_model(course):
    def stages(name):
        return [stage.name for stage in stages_of(find(name))]

    assert stages("lcr") == ["calm", "reordered", "stalled"]
    assert stages("bully") == ["calm", "reordered", "crashes", "restarts"]
    assert "lossy" in stages("commit-sketch")


def test_runs_in_which_nothing_finishes_neither_stop_a_search_nor_pass_it():
    assert check(find("central-mutex"), reference("central-mutex"), runs=400).total.empty > 0
    wrong = mutant("central-mutex/does_nothing").read()
    empty = judged(trial(algorithm="central-mutex"), [End(5, settled=True)], {})
    search = SearchResult({"calm": Tally.of(empty)}, {"calm": 1}, Tally.of(empty))
    assert of_stages(find("central-mutex"), search, "sim").unless_stopped.verdict == "inconclusive"
    assert check(find("central-mutex"), wrong).total.verdict == "fail"


def test_a_search_that_stops_early_leaves_no_worker():
    wrong, before = mutant("lcr/does_nothing").read(), children()
    for _ in range(5):
        check(find("lcr"), wrong, jobs=2)
    assert children() <= before


def children():
    return {child.pid for child in psutil.Process().children()}
