"""Draws random trials for an ordinary program in the simulator."""

from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, Self

from partita.engine.spec import Algorithm
from partita.model.choices import Preemption, Stream
from partita.runner.trial import Trial
from partita.search.programs.plan import ProgramConstraints, ProgramTrialGenerator, longest_delay_s

LONGEST_PAUSE_S = 0.04
"""The longest that a thread is held up: a few round trips on a calm network."""
_PAUSES_S = (0.002, 0.01, LONGEST_PAUSE_S)
_PAUSE_SHARE_OF_BOUND = 0.02
_GAPS, _GAPS_BY_LINE = (2, 5, 20), (4, 12, 60)
_BY_LINE_SHARE = 0.5
_LONGEST_LOSSY_STALL_S = 700.0


class SimulatedTrialGenerator(ProgramTrialGenerator):
    """Keeps delays as short as in real time, because a program's calls have deadlines."""

    def __init__(
        self, algorithm: Algorithm, choices: Stream, constraints: ProgramConstraints, **options: Any
    ) -> None:
        super().__init__(algorithm, choices, constraints, **{**options, "real": False})
        self.model = constraints.model_in(self.model)
        self._preempted_share = 0.0

    @property
    def longest_stall_s(self) -> float:
        """The longest stall. It is short on lossy links, where a program retries throughout."""
        return _LONGEST_LOSSY_STALL_S if "loss" in self.model.tolerates else inf

    def preempting(self, share: float) -> Self:
        """Returns a generator in that share of whose trials threads are held up now and then."""
        generator = copy(self)
        generator._preempted_share = share
        return generator

    def maybe_preempted(self, trial: Trial) -> Trial:
        choices = self.choices
        if not choices.chance(self._preempted_share):
            return trial
        longest_s, by_line = choices.pick(_PAUSES_S), choices.chance(_BY_LINE_SHARE)
        every = choices.pick(_GAPS_BY_LINE if by_line else _GAPS)
        return self.preempted(trial, Preemption(every, longest_s, by_line))

    def preempted(self, trial: Trial, preemption: Preemption) -> Trial:
        """Adds the preemption to a trial, with shorter pauses if the model bounds delay."""
        if bound := self.model.round_trip:
            most_s = _PAUSE_SHARE_OF_BOUND * trial.scenario.params[bound]
            preemption = replace(preemption, longest_s=min(preemption.longest_s, most_s))
        return Trial(trial.scenario, replace(trial.schedule, preemption=preemption))

    def _trial(self, *arguments: Any, **keywords: Any) -> Trial:
        trial = super()._trial(*arguments, **keywords)
        network, (least_s, most_s) = trial.scenario.network, trial.scenario.network.delay
        most_s = min(most_s, longest_delay_s(self.model, trial.scenario.params))
        network = replace(network, delay=(min(least_s, most_s), most_s))
        scenario = self.constraints.applied(replace(trial.scenario, network=network))
        return self.maybe_preempted(Trial(scenario, replace(trial.schedule, hasty=True)))
