"""Ways to choose the next run. `scripts/bench_strategies.py` shows what each of them is good for.

A strategy yields trials for ever and is sent each outcome, so it can aim at what a run just did.
One that does not suit the algorithm or the backend yields nothing.
"""

from collections.abc import Callable, Generator

from partita.runner.trial import Outcome, Trial
from partita.search.generator import TrialGenerator

Campaign = Generator[Trial, Outcome, None]
Strategy = Callable[[TrialGenerator], Campaign]

MOMENT_S = 1e-5
