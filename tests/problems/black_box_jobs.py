"""Jobs for the simulator's process: a search in which only black-box properties are judged."""

from dataclasses import replace

from partita.node.program import Program
from partita.problems import find
from partita.search.batch import Batch, play
from partita.search.stages import stages_of


def first_failure(runner, name, solution, runs, changes):
    """Yields the first run that does not pass, of so many in each stage."""
    runner.program = Program(solution)

    def run(trial):
        scenario = replace(trial.scenario, own_protocol=True, **changes)
        return runner.simulate(replace(trial, scenario=scenario))

    for stage in stages_of(find(name)):
        for tally in play(Batch(name, stage.name, "0", runs, float("inf"), few_steps=True), run):
            if tally.stopped_at:
                yield tally.stopped_at
                return
