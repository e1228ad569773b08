"""A counterexample is cut off at its violation, so no start of a right run may look wrong."""

from dataclasses import replace

import pytest

from partita.engine.judge import judge
from partita.engine.source import read_reference
from partita.model.choices import Stream
from partita.problems import built_in, find
from partita.search.cut import whole_steps
from partita.search.generator import TrialGenerator
from tests.simulator import simulate


@pytest.mark.parametrize("name", built_in())
def test_no_start_of_a_right_run_breaks_a_property(name):
    algorithm, choices = find(name), Stream(name)
    events = []
    while not events:  # A drawn workload may ask for nothing.
        trial = TrialGenerator(algorithm, choices).smallest().calm()
        *events, end = simulate(trial, read_reference(algorithm), detailed=False).events
    for _ in range(100):
        start = events[: whole_steps(events, choices.between(1, min(len(events), 400)))]
        cut_end = replace(end, time=max(event.time for event in start), settled=False, idle=False)
        assert not judge(algorithm, trial.scenario, [*start, cut_end]).violations
