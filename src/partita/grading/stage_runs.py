"""Makes the runs of one stage of an exam: those of a default check, for each seed."""

from collections.abc import Iterable

from partita.grading.part import Part
from partita.problems import find
from partita.search.check import BatchRunner, plan
from partita.search.programs.plan import ProgramConstraints
from partita.search.stages import Stage
from partita.search.tally import Tally


def search_stage(
    part: Part,
    stage: Stage,
    runs: int,
    run_stage: BatchRunner,
    *,
    real: bool,
    constraints: ProgramConstraints | None = None,
) -> Tally:
    """Makes a stage's runs for each seed, until one fails. An ordinary program has `terms`."""
    plans = (
        plan(
            find(part.algorithm),
            stage,
            runs,
            seed,
            real=real,
            params=part.params,
            constraints=constraints,
        )
        for seed in part.seeds
    )
    return until_stopped(tally for each in plans for tally in run_stage(*each))


def until_stopped(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.add(tally)
        if total.stopped_at:
            break
    return total
