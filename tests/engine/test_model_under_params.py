"""A model whose faults follow the parameters."""

from dataclasses import replace
from itertools import islice

import pytest

from partita.engine.assumptions import Model
from partita.engine.spec_parts import Search
from partita.model.choices import Schedule, Stream
from partita.problems import find
from partita.runner.trial import judged
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES, stages_of
from tests.support import solution, trial

FAULTS = {"arrival": frozenset({"crash"}), "priority": frozenset({"loss"})}
MODEL = Model(
    tolerates=frozenset({"crash", "loss"}), tolerates_under=lambda params: FAULTS[params["policy"]]
)
ALGORITHM = replace(
    find("central-mutex"), model=MODEL, search=Search(params=[{}, {"policy": "priority"}])
)


@pytest.mark.parametrize(("policy", "beyond"), [("arrival", "loss"), ("priority", "crash")])
def test_a_scenario_has_the_model_of_its_parameters(policy, beyond):
    faults = [{"at": "1s", "crash": 1}, {"at": "1s", "loss": 0.5}]
    scenario = trial(algorithm="central-mutex", params={"policy": policy}, faults=faults).scenario
    assert MODEL.departures(scenario) == [beyond]
    assert ALGORITHM.setup(scenario, solution(""), Schedule()).lossy == (beyond != "loss")


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(
    ("stage", "policies"),
    [("calm", {"arrival", "priority"}), ("lossy", {"priority"}), ("crashes", {"arrival"})],
)
def test_a_stage_tries_the_parameters_that_tolerate_it(stage, policies, real):
    generator = TrialGenerator(ALGORITHM, Stream("test"), real=real)
    outcomes = STAGES[stage].outcomes(generator, lambda run: judged(run, [], {}))
    assert {each.trial.scenario.params["policy"] for each in islice(outcomes, 20)} == policies


def test_fixed_parameters_leave_out_the_stages_beyond_them():
    def harsh(params):
        return [stage.name for stage in stages_of(ALGORITHM, params)][3:]

    assert harsh(None) == ["lossy", "crashes"]
    assert harsh({"policy": "arrival"}) == ["crashes"]


def test_the_words_promise_only_what_always_holds():
    assert str(MODEL).endswith("no crashes; with some parameters, also crash, loss")
    assert str(MODEL.under({"policy": "priority"})) == str(Model(tolerates=FAULTS["priority"]))
