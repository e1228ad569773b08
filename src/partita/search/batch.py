"""A batch is the unit of work in a search: some runs of one stage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from partita.model.choices import Stream
from partita.problems import find
from partita.runner.trial import Outcome, Trial
from partita.search.generator import Params
from partita.search.programs.plan import ProgramConstraints
from partita.search.space import SearchSpace
from partita.search.tally import Tally


@dataclass(frozen=True, slots=True)
class Batch:
    """Some runs of a stage, which depend on nothing but these fields and the solution."""

    algorithm: str
    stage: str
    key: str
    runs: int
    steps: float
    """It ends early after this many."""
    real: bool = False
    """Its runs take real time."""
    few_steps: bool = False
    """Its runs are kept small, as for lockstep."""
    params: Params = None
    first: int = 0
    """How many runs of the stage come before it."""
    constraints: ProgramConstraints | None = None
    """Only an ordinary program in the simulator has them."""


def play(batch: Batch, run: Callable[[Trial], Outcome]) -> Iterator[Tally]:
    """Yields a tally for each run. One that was set aside does not count, and another is made."""
    space = SearchSpace(find(batch.algorithm), batch.params, batch.constraints)
    choices = Stream(f"{batch.stage}/{batch.key}")
    generator = space.generator(
        choices, real=batch.real, few_steps=batch.few_steps, first=batch.first
    )
    left = batch.runs
    for outcome in space.stage(batch.stage).outcomes(generator, space.judging(run)):
        yield (tally := Tally.of(outcome))
        left -= tally.runs
        if tally.stopped_at or left <= 0:
            return
