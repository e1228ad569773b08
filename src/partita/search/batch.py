"""Some runs of one stage of a search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from partita.model.choices import Stream
from partita.problems import find
from partita.runner.trial import Outcome, Trial
from partita.search.programs.plan import Terms
from partita.search.space import Space
from partita.search.tally import Tally
from partita.search.worlds import Params


@dataclass(frozen=True, slots=True)
class Batch:
    """Its runs depend on nothing but these fields and the solution."""

    algorithm: str
    stage: str
    key: str
    runs: int
    steps: float
    """It ends early after this many."""
    real: bool = False
    """Its runs take real time."""
    frugal: bool = False
    params: Params = None
    first: int = 0
    """How many runs of the stage come before it."""
    terms: Terms | None = None
    """Those of an ordinary program in the simulator."""


def play(batch: Batch, run: Callable[[Trial], Outcome]) -> Iterator[Tally]:
    """A tally for each run. One that was set aside does not count, so another takes its place."""
    space = Space(find(batch.algorithm), batch.params, batch.terms)
    choices = Stream(f"{batch.stage}/{batch.key}")
    worlds = space.worlds(choices, real=batch.real, frugal=batch.frugal, first=batch.first)
    left = batch.runs
    for outcome in space.stage(batch.stage).outcomes(worlds, space.judging(run)):
        yield (tally := Tally.of(outcome))
        left -= tally.runs
        if tally.stopped_at or left <= 0:
            return
