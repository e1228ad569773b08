"""Makes the runs of one stage of an exam: those of a default check, for each seed."""

from collections.abc import Iterable

from partita.grading.part import Part
from partita.problems import find
from partita.search.check import Hunt, plan
from partita.search.programs.plan import Terms
from partita.search.stages import Stage
from partita.search.tally import Tally


def search_stage(
    part: Part, stage: Stage, runs: int, hunt: Hunt, *, real: bool, terms: Terms | None = None
) -> Tally:
    """An ordinary program has `terms`."""
    plans = (
        plan(find(part.algorithm), stage, runs, seed, real=real, params=part.params, terms=terms)
        for seed in part.seeds
    )
    return until_stopped(tally for each in plans for tally in hunt(*each))


def until_stopped(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.add(tally)
        if total.stopped_at:
            break
    return total
