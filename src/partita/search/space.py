"""The trials and stages that a search draws from, which differ for an ordinary program."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from partita.engine.spec import Algorithm
from partita.model.choices import Stream
from partita.model.scenario import Scenario
from partita.problems import find
from partita.runner.trial import Outcome, Trial
from partita.search.generator import Params, TrialGenerator
from partita.search.programs.plan import ProgramConstraints
from partita.search.simulated.budget import fully_counted
from partita.search.simulated.fairness import run_in_search
from partita.search.simulated.generator import SimulatedTrialGenerator
from partita.search.simulated.stages import PROGRAM_STAGES
from partita.search.stages import STAGES, Stage


@dataclass(frozen=True, slots=True)
class SearchSpace:
    algorithm: Algorithm
    params: Params = None
    constraints: ProgramConstraints | None = None
    """Only an ordinary program has them, and they then hold the parameters."""

    @classmethod
    def around(cls, scenario: Scenario, params: Params = None) -> Self:
        """Returns the space in which a search found that scenario."""
        constraints = ProgramConstraints(scenario.own_protocol, scenario.settle_s, params, scenario)
        return cls(find(scenario.algorithm), params, constraints if scenario.program else None)

    def generator(self, choices: Stream, **options: Any) -> TrialGenerator:
        """Returns the space's generator. `options` are those of `TrialGenerator`."""
        if self.constraints:
            return SimulatedTrialGenerator(self.algorithm, choices, self.constraints, **options)
        return TrialGenerator(self.algorithm, choices, params=self.params, **options)

    def judging(self, run: Callable[[Trial], Outcome]) -> Callable[[Trial], Outcome]:
        """Wraps a way to make runs, so that a program's are judged and counted as they must be."""
        if not self.constraints:
            return run
        return lambda trial: fully_counted(run_in_search(run, trial))

    def stage(self, name: str) -> Stage:
        return PROGRAM_STAGES[name] if self.constraints else STAGES[name]
