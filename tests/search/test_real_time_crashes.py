"""The few runs that real time allows are spent well. The simulator plays them here."""

from functools import partial
from itertools import islice

import pytest

from partita.model.choices import Stream
from partita.problems import find
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES
from tests.known_solutions import mutant
from tests.simulator import simulate


@pytest.mark.parametrize("seed", range(5))
def test_a_dozen_runs_find_a_bug_that_takes_two_crashes(seed):
    wrong = mutant("bully/no_second_timer").read()
    generator = TrialGenerator(
        find("bully"), Stream(f"crashes/{seed}/0"), real=True, few_steps=True
    )
    outcomes = STAGES["crashes"].outcomes(
        generator, partial(simulate, solution=wrong, detailed=False)
    )
    assert any(outcome.judgement.verdict == "fail" for outcome in islice(outcomes, 12))
