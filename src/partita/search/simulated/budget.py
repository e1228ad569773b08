"""The budget of a program's search. It counts steps, so it is the same on every machine."""

from dataclasses import replace

from partita.engine.spec import Algorithm
from partita.model.trace import Inject, Write
from partita.runner.trial import Outcome

_USUAL_STEPS = 2_000_000
_STEPS_BY_PROBLEM = {"mutex": 1_000_000, "election": 1_000_000, "store": 5_000_000}
"""Of a default check. A store has longer runs, and mistakes that take more faults to show."""
_STEPS_PER_BOOT, _STEPS_PER_WRITE = 100, 15
"""These take as long as so many of a thread's turns."""
_FEWEST_STEPS_PER_RUN = 250


def most_runs(algorithm: Algorithm) -> int:
    """Returns how many runs a default check makes if all are as short as can be."""
    return _STEPS_BY_PROBLEM.get(algorithm.problem.name, _USUAL_STEPS) // _FEWEST_STEPS_PER_RUN


def steps_for(runs: int) -> int:
    """Returns the budget that goes with that upper bound on runs."""
    return runs * _FEWEST_STEPS_PER_RUN


def fully_counted(outcome: Outcome) -> Outcome:
    """Adds steps for starting processes and for writing files."""
    steps = outcome.steps + _STEPS_PER_BOOT * len(outcome.trial.scenario.nodes)
    for event in outcome.events:
        if type(event) is Write:
            steps += _STEPS_PER_WRITE
        elif type(event) is Inject and event.fault.kind == "restart":
            steps += _STEPS_PER_BOOT
    return replace(outcome, steps=steps)
