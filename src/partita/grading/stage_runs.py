"""Makes the runs of one stage of an exam: those of a default check, for each seed."""

from collections.abc import Callable, Iterable

from partita.grading.exam_log import Explain
from partita.grading.part import Part
from partita.problems import find
from partita.search.batch import Batch
from partita.search.check import BatchRunner, plan
from partita.search.explain import ShrinkSession, explain_in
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
    """Makes a stage's runs for each seed, until one fails. A program has `constraints`."""
    algorithm, params = find(part.algorithm), part.params
    plans = (
        plan(algorithm, stage, runs, seed, real=real, params=params, constraints=constraints)
        for seed in part.seeds
    )
    return run_plans(run_stage, plans)


def run_plans(run_stage: BatchRunner, plans: Iterable[tuple[list[Batch], float]]) -> Tally:
    """Makes the planned runs in order, up to the first that does not pass."""
    return until_stopped(tally for each in plans for tally in run_stage(*each))


def until_stopped(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.add(tally)
        if total.stopped_at:
            break
    return total


def explainer(
    part: Part, shrink_session: Callable[[], ShrinkSession], survey: str | None, *, real: bool
) -> Explain:
    """Returns what shrinks a failure, after a look for graver ones in the stage `survey`."""
    return lambda found: explain_in(shrink_session(), found, survey, real=real, params=part.params)
