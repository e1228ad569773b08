"""The strategies that choose a search's next run.

A strategy yields trials for ever and is sent each outcome, so it can aim at what a run just did.
One that does not suit the algorithm or the backend yields nothing. A pilot is a run without faults,
made only to aim the next ones. `scripts/bench_strategies.py` shows what each strategy is good for.
"""

from collections.abc import Callable, Generator

from partita.runner.trial import Outcome, Trial
from partita.search.generator import TrialGenerator

Campaign = Generator[Trial, Outcome, None]
"""A strategy that is under way."""
Strategy = Callable[[TrialGenerator], Campaign]

MOMENT_S = 1e-5
